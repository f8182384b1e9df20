import zlib

import pytest
from support.common import played

import regret_envs
from regret_envs.agents import ChatAgent, Decision
from regret_envs.report.words import findings


def model(name, fails_once):
    failed = []

    def reply(messages):
        if fails_once and not failed and messages[0]["content"] == "Be bold.":
            failed.append(True)
            return "No."
        return "CD"[zlib.crc32(repr((name, messages)).encode()) % 2]

    return ChatAgent(reply, method="move", reasks=0, concurrency=1)


def test_two_models_are_paired_level_by_level_after_a_failure():
    factors = {"system": {"calm": "Be calm.", "bold": "Be bold."}}
    agents = {"a": model("a", False), "b": model("b", True)}
    results = played(agents=agents, opponents="random", factors=factors, episodes=8, rounds=4)
    assert len(results.failures) == 1
    pairs = results.episodes.pivot(index=["system", "episode"], columns="agent", values="return").dropna()
    by_level = (pairs["a"] - pairs["b"]).groupby("system").mean()
    found = results.compare("a", "b").loc["return"]
    assert (found["episodes"], found["difference"]) == (15, pytest.approx(by_level.mean()))


class Caller:
    """Always calls. If it is `shy`, it fails where a call would cost it most."""

    def __init__(self, shy):
        self.shy = shy

    def act(self, view):
        if self.shy and view.information == "0b":  # the jack, after a bet
            raise regret_envs.EpisodeFailed("no idea")
        return Decision([0.0, 1.0])


@pytest.mark.slow
def test_failing_on_bad_cards_wins_no_clear_lead():
    opponents = ["honest", "timid", "caller", "timid,noise=0.01"]
    agents = {"steady": Caller(False), "shy": Caller(True)}
    results = played(games="kuhn-poker", seats=1, opponents=opponents, agents=agents, episodes=300)
    shy, steady = results.leaderboard.itertuples()
    assert (shy.agent, shy.rank, shy.rank_high, shy.score > steady.score + 0.05) == ("shy", 1, 2, True)
    assert results.comparisons[["difference", "p_value"]].iloc[0].tolist() == [0, 1]
    said = " ".join(findings.sentences(results))
    assert f"leaves out {shy.failed} episodes in which shy failed" in said
    assert "could be luck" in said
    assert "leaves out the episodes in which it failed" in shy.diagnosis
