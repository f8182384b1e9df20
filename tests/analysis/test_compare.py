import zlib

import pytest
from support.common import played

from regret_envs.agents import ChatAgent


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
