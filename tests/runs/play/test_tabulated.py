"""Lookahead against a policy that a run has tabulated, and a tournament's exploitability."""

import json
import math
from itertools import product
from pathlib import Path

import pandas as pd
import pytest
from support.common import played, stored_rows

import regret_envs
from regret_envs.agents import Decision, make_agent

DILEMMA = "prisoners-dilemma"
NETWORK = "ppo,steps=640"


@pytest.fixture
def tit_for_tat():
    """As a recorded table, for five rounds."""
    histories = ("".join(moves) for length in range(5) for moves in product("CD", repeat=length))
    Path("tft.json").write_text(json.dumps({history: history[-1:] or "C" for history in histories}))
    return "table:tft.json,label=recorded"


def test_a_table_is_scored_against_as_the_strategy_that_it_records(tit_for_tat):
    results = played(agents="random", opponents=[tit_for_tat, "tft"], rounds=5, episodes=4)
    summary = results.summary.query("role == 'agent'").set_index("opponent")
    names = ["score", "score_low", "lookahead_regret", "gap", "short_sightedness_share"]
    assert summary.loc["recorded", names].tolist() == pytest.approx(summary.loc["tft", names].tolist())
    rows = stored_rows("run").query("role == 'agent'").groupby("opponent")["lookahead_regret"].agg(list)
    assert rows["recorded"] == pytest.approx(rows["tft"])
    again = regret_envs.load("run", reference="softmax,temperature=1").summary
    assert again["lookahead_regret"].tolist() == pytest.approx(results.summary["lookahead_regret"].tolist())


@pytest.mark.slow
@pytest.mark.parametrize("game", ["unfair", "ultimatum,pie=4,step=2"])
def test_a_tournament_gives_each_networks_exploitability(game):
    settings = {"games": game, "agents": [NETWORK, "random", "hedge"], "rounds": 4, "episodes": 2}
    results = regret_envs.tournament(**settings, training_seeds=[0, 1], out="run", report=False)
    table = results.exploitability.set_index(["agent", "training_seed", "seat"]).sort_index()
    assert set(table.index.get_level_values("agent")) == {NETWORK, "random"}
    foreseen = results.summary.groupby("opponent")["lookahead_regret"].count()
    assert (foreseen[NETWORK], foreseen["hedge"]) == (6, 0)
    for seed in (0, 1):
        # Against an opponent that is no strategy, a network trains as it does in a tournament.
        networks = [make_agent(NETWORK, game, "hedge", seat, 4, seed) for seat in (0, 1)]
        expected = regret_envs.exploitability(game, *networks, rounds=4)
        found = table.loc[NETWORK, seed]
        assert found["best_reply_return"].tolist() == pytest.approx(expected.best_returns[::-1])
        assert found["exploitability"].tolist() == pytest.approx(expected.gaps[::-1])
        assert found["nash_conv"].tolist() == pytest.approx([expected.nash_conv] * 2)


class Stated:
    """It says how much it remembers. Its chance of C falls with the other's Ds in the last `looks` rounds."""

    def __init__(self, rounds_remembered, looks, when=range(10**9)):
        self.rounds_remembered, self.looks, self.when = rounds_remembered, looks, when

    def act(self, view):
        chance = 1 / (2 + sum(other for _, other in view.history[-self.looks :]) * (view.round in self.when))
        return Decision([chance, 1 - chance])


def test_too_large_a_machine_leaves_a_run_without_lookahead_and_it_says_so():
    with pytest.warns(
        UserWarning, match="long: Against it there is no lookahead regret, because its machine"
    ):
        results = played(agents="all-d", opponents={"long": Stated(math.inf, 20)})
    row = results.summary.iloc[0]
    assert (row["episodes"], math.isnan(row["lookahead_regret"])) == (2, True)
    assert "no lookahead regret" in Path("run/run.json").read_text()


def test_a_policy_that_remembers_more_than_it_states_gets_no_wrong_number():
    with pytest.warns(UserWarning, match="depends on more than the last 1 round"):
        early = played("early", agents="all-d", opponents={"rival": Stated(1, 3)})
    with pytest.warns(UserWarning, match="more than the rounds_remembered"):
        late = played("late", agents="all-d", opponents={"rival": Stated(1, 3, when=[30])}, rounds=40)
    assert (math.isnan(early.summary["lookahead_regret"][0]), late.summary["episodes"][0]) == (True, 0)


def test_episodes_from_before_a_policy_was_tabulated_are_not_mixed_with_later_ones(tit_for_tat, monkeypatch):
    grid = {"agents": "random", "opponents": tit_for_tat, "rounds": 5}
    with monkeypatch.context() as older:
        older.setattr("regret_envs.agents.table.Table.rounds_remembered", None)
        played("resumed", **grid)
        expected = played("older", **grid, episodes=4).summary
    pd.testing.assert_frame_equal(played("resumed", **grid, episodes=4).summary, expected)


def test_a_policy_that_was_never_trained_is_one_machine_whatever_its_rivals_seeds(tit_for_tat):
    agents = [tit_for_tat, "q-learning,steps=20"]
    grid = {"rounds": 2, "episodes": 1, "training_seeds": [0, 1]}
    results = regret_envs.tournament(games="chicken", agents=agents, out="run", report=False, **grid)
    own = results.exploitability.query("agent == 'recorded'")
    assert own.training_seed.isna().tolist() == [True, True]
    assert own.best_reply_return.tolist() == [3 + 4] * 2
