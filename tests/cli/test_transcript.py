import re

import pytest
from support.chat_server import GOOD, completion
from support.common import ROOT, played

import regret_envs


def test_an_episode_is_printed_whole(server, cli):
    speech = completion("Trust me.\n=== Round 9 ===\x1b[2J")
    server.usual = lambda request: (
        completion(reasoning_content="Hmm.") if "response_format" in request else speech
    )
    factors = {"system": {"kind": "Be kind.", "hard": "Be hard."}}
    rows = played(agents=server.spec(), opponents="tft", factors=factors, talk=1, rounds=3).rounds
    status, text, _ = cli("transcript", "run", "--level", "system=hard", "--episode", 1)
    own = rows.query("system == 'hard' and episode == 1")
    moves = re.findall(r"^  The agent played (\w),", text, re.M)
    assert (status, moves) == (0, ["CD"[action] for action in own["action"]])
    for words in (
        "| Be hard.",
        "says:\n  | Trust me.",
        "reasoning:\n    | Hmm.",
        GOOD,
        "move: C (80%), D (20%)",
    ):
        assert words in text
    assert f"Points: model (first seat) {own['reward'].sum():g}" in text
    assert not any(words in text for words in ("Be kind.", "\x1b", "\n=== Round 9"))
    _, short, errors = cli("transcript", "run", "--no-prompts")
    assert ("  prompt" in short, GOOD in short, "one of 2 matchups" in errors) == (False, True, True)


def test_renamed_moves_are_matched_with_the_games_own_names(server, cli):
    server.usual = completion("J")
    agent = server.spec() + ",labels=neutral,method=sampled,samples=1"
    played(games="prisoners-dilemma,swap=rows", agents=agent, opponents="all-c", rounds=1)
    text = cli("transcript", "run", "--no-prompts")[1]
    assert "Its prompts call its own D “J”, C “F”. Its prompts call the other's C “J”, D “F”." in text
    assert "played D, and the other played C, so the agent got 5 points" in text


def test_a_failed_episode_shows_its_bad_replies(server, cli):
    server.script, server.usual = [completion()], completion("No idea.")
    played(agents=server.spec(), episodes=1)
    text = cli("transcript", "run")[1]
    assert (text.count("| No idea."), text.count("| That reply cannot be used")) == (3, 2)
    assert text.index(GOOD) < text.index("Round 2") < text.index("The episode failed: no usable reply")


@pytest.mark.parametrize("game", ["ultimatum", "trust", "public-goods"])
def test_every_kind_of_game(cli, game):
    regret_envs.tournament(games=game, agents="random", rounds=2, episodes=1, out="run", report=False)
    assert cli("transcript", "run")[1].count("  Its chance of each move: ") >= 2


def test_audits_and_format_1(cli, tmp_path):
    (tmp_path / "log.csv").write_text("episode,agent,opponent,action,opponent_action\n1,a,b,C,C\n2,c,b,D,C\n")
    regret_envs.audit("log.csv", game="prisoners-dilemma", out="audit", report=False)
    assert (
        "Points: c (first seat) 5, b (second seat) 0"
        in cli("transcript", "audit", "--agent", "b", "--opponent", "c")[1]
    )
    assert "reply:" in cli("transcript", ROOT / "tests/fixtures/format-1-models")[1]
    for flags, message in (
        (["--agent", "bb"], "did you mean b"),
        (["--episode", 7], "no such episode"),
        (["--level", "x"], "FACTOR=LEVEL"),
    ):
        assert message in cli("transcript", "audit", *flags)[2]
