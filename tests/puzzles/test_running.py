import json
from pathlib import Path

import pandas as pd
import pytest
from support.chat_server import completion, error
from support.common import stored_rows
from support.players import Fixed

import regret_envs
from regret_envs import DoesNotFit, make_puzzles
from regret_envs.agents import ChatAgent, Decision, make_agent
from regret_envs.api.playing import PlannedRun


def solved(out="run", pairs=2, skills="payoffs", **settings):
    puzzles = {"pairs": pairs, "skills": skills} | settings.pop("puzzles", {})
    return regret_envs.run(puzzles=puzzles, out=out, report=False, **settings)


def test_a_model_is_sent_each_puzzles_messages_once_and_never_again(server):
    server.usual = completion("Answer: F")
    results = solved(agents=server.spec())
    sent = sorted(json.dumps(request["messages"]) for request in server.requests)
    assert sent == sorted(json.dumps(each.messages()) for each in make_puzzles(2, skills="payoffs"))
    assert (results.rounds["action"].tolist(), set(results.rounds["method"])) == ([1] * 4, {"move"})

    solved(agents=server.spec())
    solved("other", agents=server.spec(), cache="run/cache")
    assert len(server.requests) == 4
    assert solved(agents=server.spec(), pairs=3).skills["pairs"].tolist() == [3]
    assert len(server.requests) == 6


@pytest.mark.slow
def test_there_is_no_overall_score_until_every_skill_has_been_tried(cli):
    command = [
        "run",
        "puzzles_v1",
        "--pairs",
        2,
        "--agent",
        "chat:support.solver:solver,label=m,concurrency=1",
        "--out",
        "run",
    ]
    status, output, _ = cli(*command, "--max-calls", 6)
    results = regret_envs.load("run")
    assert (status, results.skills.query("agent == 'm'")["pairs"].tolist()) == (1, [2, 1, 0, 0, 0])
    assert results.leaderboard.query("agent == 'm'")["score"].isna().all()
    assert "nan" not in output
    assert cli(*command)[0] == 0
    assert regret_envs.load("run").leaderboard.query("agent == 'm'")["score"].tolist() == [1]


def test_a_budget_stops_the_run_and_the_same_command_goes_on(server):
    server.usual = completion("J")
    with pytest.warns(UserWarning, match="max-calls 3 is spent"):
        assert solved(agents=server.spec("concurrency=1"), max_calls=3).skills["pairs"].tolist() == [1]
    assert solved(agents=server.spec("concurrency=1")).skills["pairs"].tolist() == [2]
    assert len(server.requests) == 4


@pytest.mark.parametrize(
    "reply",
    [completion("Who can say?"), completion("Answer: J", "length"), completion(None, refusal="I decline.")],
    ids=["unreadable", "cut off", "refused"],
)
def test_an_unusable_reply_counts_as_uniform_play_and_never_stops_the_model(server, reply):
    server.usual = reply
    results = solved(agents=server.spec("reasks=0"), pairs=12)
    assert (results.errors, len(results.failures), len(server.requests)) == ({}, 0, 24)
    assert results.skills[["score", "unusable", "pairs"]].to_numpy().tolist() == [[0, 1, 12]]
    assert results.rounds["policy"].map(list).tolist() == [[0.5, 0.5]] * 24


def test_an_unreadable_reply_is_asked_again(server):
    server.script, server.usual = [completion("Hmm.")], completion("J")
    assert solved(agents=server.spec()).skills["unusable"].tolist() == [0]
    assert len(server.requests) == 5


def test_a_servers_failure_leaves_the_pair_for_a_resumed_run(server):
    server.script, server.usual = [completion("J"), error(500)], completion("J")
    spec = server.spec("concurrency=1,retries=0")
    first = solved(agents=spec)
    assert (first.skills["pairs"].tolist(), first.skills["unusable"].tolist()) == ([1], [0])
    assert first.failures[["episode", "round"]].to_numpy().tolist() == [[0, 1]]
    assert solved(agents=spec).skills["pairs"].tolist() == [2]
    assert len(server.requests) == 5


def test_logprobs_gives_the_whole_policy_in_one_call(server):
    server.usual = completion("J", top={"J": -0.2231435513142097, "F": -1.6094379124341003})
    results = solved(agents=server.spec("method=logprobs"))
    assert len(server.requests) == 4
    assert results.rounds["policy"].str[0].tolist() == pytest.approx([0.8] * 4)


def test_a_factor_varies_the_model_on_the_same_pairs():
    right = {each.messages(reasoning=True)[-1]["content"]: each for each in make_puzzles(6, skills="payoffs")}

    def needs_to_think(messages):
        puzzle = right.get(messages[-1]["content"])
        return f"Answer: {'JF'[puzzle.values.argmax() if puzzle else 0]}"

    agents = {"model": ChatAgent(needs_to_think), "other": "fictitious-play"}
    results = solved(agents=agents, pairs=6, factors={"reasoning": [False, True]})
    by_level = results.skills.query("agent == 'model'").set_index("reasoning")["score"]
    assert by_level.to_dict() == {"false": 0, "true": 1}
    assert results.effects.query("measure == 'score'")["difference"].tolist() == [1]
    regrets = results.skills.query("agent == 'model'")["regret"].to_numpy()
    assert results.effects["measure"].tolist() == ["score", "avoidable_regret"]
    assert results.effects["difference"][1] == pytest.approx(2 * (regrets[1] - regrets[0]))


def test_folders_merge_and_another_seed_adds_its_own_puzzles():
    solved("a", agents="bayes-optimal"), solved("b", agents=["bayes-optimal", "hedge"], pairs=3)
    solved("c", agents="bayes-optimal", seed=7)
    merged = regret_envs.load("a", "b", "c").skills.set_index("agent")
    assert merged["pairs"].to_dict() == {"bayes-optimal": 5, "hedge": 3}
    assert merged.loc["bayes-optimal", "score"] == 1

    solved("harder", agents="hedge", puzzles={"margin": 1})
    regret_envs.run(games="chicken", agents="hedge", rounds=2, out="games", report=False)
    for folder, cause in (("harder", "margin is 0.5 in one and 1.0"), ("games", "one holds puzzles")):
        with pytest.raises(ValueError, match=cause):
            regret_envs.load("a", folder)


def test_another_reference_certifies_the_same_regret():
    first, again = solved(agents="hedge"), regret_envs.load("run", reference="softmax,temperature=2")
    pd.testing.assert_frame_equal(first.skills, again.skills)
    assert (first.rounds["avoidable_policy_error"] != again.rounds["avoidable_policy_error"]).all()


@pytest.mark.slow
def test_processes_give_the_same_rows():
    agents = ["hedge", "never-probes", "python:support.players:BlackBox"]
    solved("one", agents=agents), solved("two", agents=agents, jobs=2)
    pd.testing.assert_frame_equal(stored_rows("one"), stored_rows("two"))


def test_a_policy_gets_the_puzzles_view_after_a_reset():
    class Recorder:
        def __init__(self):
            self.events = []

        def reset(self):
            self.events.append("reset")

        def act(self, view):
            self.events.append((view.game, view.history, view.rounds, view.pool, view.seed))
            return Decision(action=0)

    solved(agents={"mine": (recorder := Recorder())})
    views = [each.view for each in make_puzzles(2, skills="payoffs")]
    assert recorder.events[1::2] == [(v.game, v.history, v.rounds, v.pool, v.seed) for v in views]
    assert recorder.events[::2] == ["reset"] * 4


@pytest.mark.parametrize("agent", ["q-learning", "guard,agent=q-learning,budget=1", "oracle", "thompson"])
def test_an_agent_for_one_game_does_not_fit(agent):
    with pytest.raises(DoesNotFit):
        solved(agents=agent)
    with pytest.raises(DoesNotFit, match="made for one game"):
        solved(agents={"made": make_agent("fictitious-play")})
    assert not Path("run").exists()


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"games": "chicken"}, "takes no games"),
        ({"rounds": 5}, "takes no rounds"),
        ({"told": "pool"}, "takes no told"),
        ({"retry_failed": True}, "retry_failed has no effect"),
        ({"episodes": 5}, "--pairs"),
        ({"puzzles": {"pair": 3}}, "did you mean pairs"),
        ({"seed": 1, "puzzles": {"seed": 2}}, "keep one"),
        ({"factors": {"talk": [0, 1]}}, "cannot set talk"),
    ],
)
def test_a_setting_that_puzzles_cannot_use_is_refused(settings, cause):
    with pytest.raises(ValueError, match=cause):
        solved(agents={"fixed": Fixed()}, **settings)


@pytest.mark.slow
def test_only_the_suites_own_puzzles_and_prompt_keep_its_name(server):
    def suite(**settings):
        job = PlannedRun("puzzles_v1", {"agents": "hedge", "baselines": False} | settings)
        return job.runner._plan.manifest.suite

    assert suite() == suite(agents=server.spec("reasoning=true")) == "puzzles-v1"
    assert suite(puzzles={"pairs": 1}) is suite(agents=server.spec("prompt=2")) is None
    assert suite(seed=7, puzzles={"pairs": 1}) is None
    with pytest.raises(ValueError, match="a tournament takes no puzzles"):
        regret_envs.tournament("puzzles_v1", agents="hedge")
