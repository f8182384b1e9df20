"""`methods.md` says what this run did, and what it did not record."""

import json
import re
from pathlib import Path

import pandas as pd
import pytest
from markdown_it import MarkdownIt
from support.chat_server import completion
from support.common import played
from support.players import obliging

import regret_envs
from regret_envs.agents import ChatAgent
from regret_envs.report.words.methods import methods


def named(model, *arguments):
    answer = completion(*arguments)
    return answer | {"body": answer["body"] | {"model": model}}


def assert_says(results, *phrases, but_not=()):
    text = methods(results)
    assert [phrase for phrase in phrases if phrase not in text] == [], text
    assert [phrase for phrase in but_not if phrase in text] == [], text


def test_a_served_model_with_its_dated_names_and_its_failures(server):
    server.usual, server.script = named("any-2026-03-01"), [named("any-2026-01-15", "No.")] * 3
    spec = server.spec("concurrency=1,temperature=0.5,system=Be kind.")
    results = played(agents=[spec, "oracle"], opponents="tft", episodes=3, rounds=2, seed=4, suite="mine-v3")
    facts = (
        "the suite `mine-v3`",
        "`prisoners-dilemma` from the first seat, against `tft`",
        "3 episodes of 2 rounds, with random draws from the seed 4",
        "given version `1` of the prompt and a system prompt of our own, and stated its probabilities",
        "temperature=0.5",
        "asked again, at most 2 times",
        "its name as `any-2026-01-15` and `any-2026-03-01`.",
        "left out of all means, for every player in them: 1 of 3 for `model`",
        "We rank `oracle` apart",
        "95% t-intervals, with each episode as one sample.",
    )
    assert_says(results, *facts, but_not=["127.0.0.1", "Be kind", "training seed"])
    assert_says(regret_envs.load(regret_envs.export("run")), *facts, "from the file `run.export.tar.xz`")


def test_an_export_keeps_the_stand_ins_and_its_own_number_of_episodes(server):
    spec = f"openai:any,base_url={server.url}"
    stand_in = re.search(r"hidden-\w+", methods(played(agents=spec, episodes=3, rounds=1)))[0]
    played(agents="hedge", episodes=2, rounds=1, out="other")
    assert_says(
        regret_envs.load("other", regret_envs.export("run")), stand_in, "That is 2 for `hedge`; 3 for"
    )


def test_replies_without_a_name_are_owned_up_to(server):
    server.script = [named("any-2026-01-15")]
    assert_says(
        played(agents=server.spec(), rounds=2), "`any-2026-01-15`; for some replies no name was recorded"
    )


@pytest.mark.slow
def test_a_study_of_an_object():
    results = played(
        agents={"mine": ChatAgent(obliging)}, factors={"reasoning": [False, True]}, rounds=2, told="pool"
    )
    assert_says(
        results,
        "no fixed suite",
        "told the pool of possible opponents",
        "`mine` was given version `2` of the prompt",
        "No name from a server was recorded",
        "We varied `reasoning` (`false` and `true`)",
        "No episode is recorded as failed",
        "The primary measure is `score`",
        but_not=["It played with `reasoning=true`"],
    )


@pytest.mark.parametrize(
    ("option", "words"), [("", "a prompt whose version was not recorded"), (",prompt=2", "version `2` of")]
)
def test_a_folder_that_did_not_record_the_prompt(option, words):
    played(agents=f"chat:support.players:obliging{option}", rounds=1)
    stored = json.loads((path := Path("run/run.json")).read_text())
    path.write_text(json.dumps(stored | {"model_settings": {}, "format_version": 2}))
    assert_says(regret_envs.load("run"), f"was given {words}", "earlier release, in format 2")


@pytest.mark.slow
def test_merged_tournaments():
    for seed in (0, 1):
        agents = ["tft", "q-learning,steps=20"]
        settings = {"games": "chicken", "episodes": 2, "rounds": 3, "training_seeds": [0, 1], "report": False}
        regret_envs.tournament(agents=agents, seed=seed, out=str(seed), **settings)
    assert_says(
        regret_envs.load("0", "1"),
        "In a tournament",
        "4 episodes of 3 rounds, with random draws from the seeds 0 and 1",
        "2 training seeds",
        "variance between training seeds",
        but_not=["The score is", "language model"],
    )


def test_puzzles_with_unusable_replies():
    agents = {"mute": ChatAgent(lambda messages: "Hm.")}
    assert_says(
        regret_envs.run(puzzles={"pairs": 2, "skills": "payoffs"}, agents=agents, out="run", report=False),
        "2 pairs for each of the skills `payoffs`",
        "version `3` of the prompt, and gave its move alone",
        "random move: 4 of 4 for `mute`",
        "each pair as one sample",
    )


def test_an_audit():
    rows = {"match": [0, 0, 1, 1], "round": [0, 1, 0, 1], "player": "ann", "opponent": "bot"}
    pd.DataFrame(rows | {"action": list("CDCC"), "opponent_action": list("CCCC")}).to_csv(
        "log.csv", index=False
    )
    assert_says(
        regret_envs.audit("log.csv", game="chicken", strategies={"bot": "tft"}, out="run", report=False),
        "2 recorded matches of `chicken` among 2 players",
        "`bot` to be `tft`",
        "does not record prompts",
        "each match as one sample",
        but_not=["suite", "random draws"],
    )


def test_one_episode_has_no_intervals():
    assert_says(played(agents="hedge", episodes=1), "too few episodes for intervals", but_not=["95%"])


@pytest.mark.slow
def test_names_stay_text(server):
    name = "`a`` <b>*c*</b> [d](e) | $f$\n# g`"
    server.usual = named(name + "!")
    played(agents={name: server.spec().removesuffix(",label=model")}, rounds=1, report=True, max_figures=0)
    blocks = MarkdownIt().parse(Path("run/methods.md").read_text())
    assert [block.type for block in blocks if block.nesting == 1] == ["heading_open", "paragraph_open"]
    parts = blocks[-2].children
    assert {part.type for part in parts} == {"text", "code_inline"}
    assert {name.replace("\n", " ") + end for end in ("", "!")} <= {part.content for part in parts}


def test_an_episode_of_poker_is_a_hand():
    pytest.importorskip("pyspiel")
    results = played(games="kuhn-poker", agents="random", opponents="random", seats=[0, 1])
    assert_says(
        results,
        "from the first seat and the second seat",
        "In `kuhn-poker` an episode is one hand.",
        but_not=["rounds"],
    )
