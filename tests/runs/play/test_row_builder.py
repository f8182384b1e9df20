"""That each of a run's settings reaches its rows, and that each column is the right player's."""

import json
from pathlib import Path

import numpy as np
import pytest
from support.common import played
from support.players import Fixed

from regret_envs import ConfidenceBound, make_game
from regret_envs.envs.steps import Moves, Rounds
from regret_envs.runs.play.rows import RowBuilder
from regret_envs.store.records import Settings


def test_the_confidence_bound_takes_the_runs_level_and_context_and_the_agents_belief():
    grid = {"games": "chicken", "opponents": "all-c", "episodes": 1}
    rows = played(agents=Fixed([0, 1], [0.5, 0.5]), confidence=0.6, context="none", **grid).rounds
    evidence, bounds = ConfidenceBound([[3, 2], [4, 0]], 0.6, "none"), []
    for _ in range(20):
        bounds.append(evidence.bound([0, 1]))
        evidence.observe(1, 0)
    assert rows.confidence_bound.tolist() == pytest.approx(bounds)
    assert (set(rows.plug_in_estimate), set(rows.reward), set(rows.opponent_reward)) == ({0.5}, {4}, {2})


def test_lookahead_against_a_recorded_policy_allows_for_an_early_end():
    """Against tit-for-tat, D gains 2 now, and loses 4 in the last round if there is one."""
    Path("tft.json").write_text(json.dumps({"": "C", "C": "C", "D": "D"}))
    rows = played(agents="all-c", opponents="table:tft.json", rounds=2, continuation=0.25).rounds
    assert rows.query("role == 'agent' and round == 0").lookahead_regret.tolist() == [2 - 0.25 * 4] * 2


@pytest.mark.parametrize("has_plan", [True, False])
def test_a_plan_that_is_known_only_in_hindsight_is_not_called_the_truth(has_plan):
    settings = Settings.of("run", ["softmax"], rounds=1, continuation=1, seed=0, confidence=0.9, context=None)
    zero, side = np.zeros(1, np.int64), make_game("chicken").side(0)
    places = Moves(zero), Moves(zero, plan=np.array([[1.0, 0]]), has_plan=has_plan)
    (row,) = (
        RowBuilder(side, settings, None)
        .table(Rounds(zero, zero, zero + 1, places).steps(side, 0))
        .to_pylist()
    )
    assert (row["regret"], row["has_opponent_policy"]) == (1, has_plan)
