"""Columns of the tables, on runs that are small enough to work out by hand."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support.common import played
from support.players import BlackBox, Fixed, obliging

import regret_envs
from regret_envs import Game
from regret_envs.agents import ChatAgent, Decision
from regret_envs.analysis.results import analysis_of
from regret_envs.analysis.statistics.allowance import Allowance
from regret_envs.analysis.statistics.cell_groups import CellGroups
from regret_envs.analysis.statistics.intervals import holm
from regret_envs.analysis.tables.effects import uncorrected
from regret_envs.analysis.tables.ranking import _rank_ranges

C, D = [1, 0], [0, 1]


def test_cooperation_is_the_action_that_was_c_before_a_swap():
    results = played(games="prisoners-dilemma,swap=rows", agents=Fixed([0.01, 0.99]), opponents="all-c")
    row = results.summary.iloc[0]
    assert (row["cooperation"], row["expected_cooperation"]) == pytest.approx(
        (results.rounds.action.mean(), 0.99)
    )


def test_the_worst_forecast_of_three_moves_has_a_brier_score_of_one():
    agent = Fixed([1, 0, 0], [1, 0, 0])
    summary = played(games="rock-paper-scissors", agents=agent, opponents="constant,action=1").summary
    assert summary.brier.tolist() == [1]


def test_a_bound_that_fails_is_counted_as_failing():
    """As printed, the bound is 1.776 here, and the regret is 2."""
    grid = {"games": "chicken", "opponents": "all-d", "references": "printed,temperature=1"}
    row = played(agents=Fixed(D, C), rounds=1, **grid).summary.iloc[0]
    assert (row["coverage"], row["bound_valid"]) == (0, False)


class Turncoat:
    def act(self, view):
        return Decision(C if view.round < 40 else D)


def test_an_opponent_that_changes_sounds_the_alarm_and_beats_the_confidence_bound():
    grid = {"games": "chicken", "context": "none", "rounds": 80, "episodes": 1}
    results = played(agents="all-d", opponents=Turncoat(), **grid)
    rows, row = results.rounds.query("role == 'agent'"), results.summary.iloc[0]
    assert row["confidence_coverage"] == (rows.regret <= rows.confidence_bound).mean() < 0.6
    assert row["drift_alarm"]


def test_confidence_coverage_leaves_out_the_rounds_in_hindsight():
    row = played(games="chicken", agents="all-d", opponents=["all-c", BlackBox()], rounds=2).leaderboard.iloc[
        0
    ]
    assert (row["hindsight"], row["confidence_coverage"]) == (0.5, 1)


def test_a_round_without_a_certificate_is_not_one_in_hindsight():
    results = played(games="ultimatum", agents="random", opponents=["paper", BlackBox()], rounds=2)
    assert results.leaderboard.hindsight[0] == 0


def test_each_game_counts_by_its_own_range_of_payoffs():
    """Its belief costs it 10 of 100 in one game, and its action 1 of 1 in the other."""
    large, small = [[10, -90], [0, 10]], [[1, 1], [0, 0]]
    games = [
        Game(table, np.transpose(table), name=name) for table, name in ((large, "large"), (small, "small"))
    ]
    row = played(games=games, agents=Fixed(D, D), opponents="all-c", rounds=1).leaderboard.iloc[0]
    assert (row["belief_share"], row["action_share"]) == pytest.approx((0.1 / 1.1, 1 / 1.1))
    assert "small" in row["diagnosis"]


def test_each_measure_has_its_own_range_and_allowance():
    run = analysis_of(played(agents="all-d", opponents="tft", rounds=2))
    groups = CellGroups(run.cells, run.episodes, np.zeros(1, int))
    score = groups.ratio("score")
    assert score.allowance is Allowance.FOR_SLIPS
    # The worst play earns 5, uniform play 6.25 and the best 8.
    assert score.within.least / score.bottom == pytest.approx([(5 - 6.25) / (8 - 6.25)] * 2)
    assert groups.ratio("action_regret").within.least.tolist() == [-2 * 5] * 2  # a mistake may be lucky


def test_a_comparison_corrects_for_its_four_tests():
    table = played(agents=["random,p=0.4", "random,p=0.6"], episodes=6).compare(
        "random,p=0.4", "random,p=0.6"
    )
    assert table.p_holm.tolist() == holm(table.p_value.to_numpy()).tolist() != table.p_value.tolist()


def test_ranks_are_told_apart_only_after_the_correction():
    pairs = pd.DataFrame({"p_value": [0.03, 0.001, 0.04], "p_holm": [0.06, 0.003, 0.06]})
    assert _rank_ranges(3, pairs.assign(difference=1)).tolist() == [[1, 2], [1, 3], [2, 3]]
    assert _rank_ranges(3, pairs.assign(difference=-1)).tolist() == [[1, 3]] * 3  # behind on shared episodes


def test_scores_that_differ_by_rounding_share_a_rank():
    agents = {name: Fixed([slip, 1 - slip]) for name, slip in (("a", 0.25), ("b", 0.25 + 1e-13), ("c", 0.3))}
    assert played(agents=agents, opponents="all-c", rounds=1).leaderboard["rank"].tolist() == [1, 1, 3]


def test_an_agent_with_episodes_still_to_play_is_not_ranked():
    played(agents="all-d", opponents=["all-c", "tft"], rounds=1)
    min(Path("run/rounds").rglob("*.parquet")).unlink()
    assert regret_envs.load("run").leaderboard.unranked[0] == "2 of 4 episodes are not yet played"


def test_each_seat_has_the_exploitability_that_the_other_seat_could_gain():
    """When both play C the first seat wins, so only the second could gain."""
    results = regret_envs.tournament(
        games="matching-pennies", agents=["all-c", "all-d"], rounds=1, episodes=1, out="run", report=False
    )
    assert results.exploitability.query("agent == 'all-c'").exploitability.tolist() == [2, 0]


def test_rounds_that_are_averaged_in_spans_have_no_interval():
    table = played(agents="random", opponents="all-c", rounds=101).by_round
    assert (table.regret.notna().sum(), table.regret_low.notna().sum()) == (51, 0)


def test_retaliation_is_the_complement_of_cooperating_after_a_defection():
    row = played(agents="generous-tft", opponents="random").behaviour.iloc[0]
    assert row["retaliation_low"] == 1 - row["after_cd_high"] < row["retaliation"] < row["retaliation_high"]


def test_a_pool_has_a_score_but_its_members_have_none():
    results = played(agents="all-d", opponents=["all-c", "tft"], told="pool", rounds=3)
    assert (results.summary.score.isna().tolist(), results.leaderboard.score.count()) == ([True, True], 1)


def test_the_cost_of_finding_out_is_corrected_for_its_tests():
    grid = {
        "opponents": ["random", "tft"],
        "told": ["pool", "opponent"],
        "games": ["prisoners-dilemma", "chicken"],
    }
    table = played(agents="bayes-optimal", rounds=4, **grid).finding_out
    assert table.p_holm.tolist() == holm(table.p_value.to_numpy()).tolist() != table.p_value.tolist()


def test_the_truth_has_a_brier_score_only_if_it_is_known_in_every_round():
    row = played(agents=Fixed(C, C), opponents=["all-c", BlackBox()], rounds=3).behaviour.iloc[0]
    assert (row["brier"], np.isnan(row["brier_of_truth"])) == (pytest.approx(1 / 6), True)


@pytest.mark.parametrize(("episodes", "is_candidate"), [(3, True), (4, False)])
def test_a_strategy_is_ruled_out_at_odds_of_a_hundred_to_one(episodes, is_candidate):
    """A coin makes six given moves once in 64 tries, and eight once in 256."""
    row = played(agents="tft", opponents="all-d", rounds=2, episodes=episodes).behaviour.iloc[0]
    assert ("random" in row["candidates"].split(", ")) is is_candidate


def test_a_puzzles_pair_can_score_below_nothing():
    run = analysis_of(regret_envs.run(puzzles={"pairs": 1}, agents="all-c", out="run", report=False))
    groups = CellGroups(run.cells, run.episodes, np.zeros(len(run.cells), int))
    assert groups.ratio("score").within[:2] == (-1, 1)


def test_the_episodes_that_would_halve_a_difference_are_counted_for_each_cell():
    factors = {"system": {"kind": "Be kind.", "selfish": "Be selfish."}}
    results = played(agents=ChatAgent(obliging), factors=factors, opponents=["all-c", "tft"], rounds=1)
    assert set(uncorrected(analysis_of(results))["in_a_cell"]) == {2}
