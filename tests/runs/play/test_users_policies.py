"""Other people's policies, as they really come."""

import json

import numpy as np
import pytest
from support.common import played
from support.players import Fixed

import regret_envs
from regret_envs.agents import Decision, Guard


class Counter:
    """Alternates by a count of its own, and hands out a list that it goes on to change."""

    caveats = bindings = ("not ours",)

    def reset(self):
        self.counts = [0]

    def act(self, view):
        self.counts[0] += 1
        return Decision(np.eye(2)[1 - self.counts[0] % 2], info={"counts": self.counts})


def test_one_policy_in_two_seats_keeps_a_memory_for_each():
    agents = {"bare": (own := Counter()), "guarded": Guard(own, 1e9)}
    rows = regret_envs.tournament(
        games="chicken", agents=agents, rounds=4, episodes=1, out="run", report=False
    ).rounds
    assert set(rows.groupby(["agent", "opponent", "seat"]).action.agg(tuple)) == {(0, 1, 0, 1)}


def test_a_guards_own_act_is_the_one_played():
    class Defecting(Guard):
        def act(self, view):
            return Decision([0, 1])

    agents = {"once": Defecting(Counter(), 9), "twice": Guard(Defecting(Counter(), 9), 9)}
    assert set(played(agents=agents).rounds.action) == {1}


def test_each_row_holds_its_own_info():
    rows = played(agents=Counter(), rounds=3, episodes=1).rounds
    assert [json.loads(info)["counts"] for info in rows["info"]] == [[1], [2], [3]]


def test_any_info_is_kept_as_json():
    info = {"q": np.arange(2), "method": 3, "text": "\ud800", (0, 1): 1, np.int64(2): 2, "calls": np.int64(3)}
    rows = played(agents=Fixed(info=info)).rounds
    kept = {"q": [0, 1], "method": 3, "text": "\ud800", "(0, 1)": 1, "2": 2, "calls": 3}
    assert (json.loads(rows["info"][0]), rows.calls[0]) == (kept, 3)


def test_no_info_is_none_and_a_circular_one_stops_only_its_agent():
    silent, circular = Fixed(), Fixed(info=(loop := {"first": 1}))
    silent.decision, loop["self"] = Decision([1, 0], info=None), loop
    with pytest.warns(UserWarning, match="circular was stopped.*info is circular"):
        rows = played(agents={"circular": circular, "silent": silent}).rounds
    assert (set(rows.agent), rows["info"].isna().all()) == ({"silent"}, True)
