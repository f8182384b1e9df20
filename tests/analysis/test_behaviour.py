"""Planted strategies are named, and play that cannot tell strategies apart names none."""

import numpy as np
import pandas as pd
import pytest
from support.common import played
from support.players import Fixed

import regret_envs
from regret_envs.analysis.measures.situations import STRATEGIES


def behaviour(**settings):
    return played(**{"opponents": "random", "episodes": 20} | settings).behaviour.set_index("agent")


def test_each_planted_strategy_is_named_against_random():
    table = behaviour(agents={name: f"{name},noise=0.05" for name in STRATEGIES[:-1]}, episodes=30)
    assert list(table["strategy"]) == list(table.index) == list(STRATEGIES[:-1])
    assert table["error_rate"].to_numpy() == pytest.approx(0.05, abs=0.03)
    reactions = table.loc[["tft", "grim", "all-c"], ["retaliation", "forgiveness"]]
    assert reactions.round().to_numpy().tolist() == [[1, 1], [1, 0], [0, 1]]
    assert table["description"]["tft"].startswith("It plays like tft")


def test_a_planner_that_mostly_defects_is_not_said_to_play_like_all_d():
    """It cooperates with those who pay it back. Those few Cs follow a rule, so they are no slips."""
    pool = ["all-c", "all-d", "tft", "alternator", "random,p=0.25", "random,p=0.75"]
    table = behaviour(
        games="prisoners-dilemma,swap=all", agents="bayes-optimal", opponents=pool, told="pool", episodes=2
    )
    row = table.iloc[0]
    assert (row["best_fit"], row["error_rate"] < 0.2, row["after_cc"] > 0.5) == ("all-d", True, True)
    assert pd.isna(row["strategy"])
    assert f"after CC it departs from that in {row['after_cc']:.0%} of its moves" in row["description"]


def test_rates_and_errors_equal_a_count_by_hand():
    results = played(agents="grim,noise=0.1", opponents=["random,p=0.9", "tft"], seats=[0, 1], episodes=10)
    rows, (found,) = results.rounds, results.behaviour.to_dict("records")
    episodes = rows.groupby(["opponent", "seat", "episode"])
    last = episodes[["action", "opponent_action"]].shift()
    assert found["opening"] == pytest.approx((rows["action"][rows["round"] == 0] == 0).mean())
    for name, (own, other) in zip(("cc", "cd", "dc", "dd"), np.ndindex(2, 2), strict=True):
        after = rows["action"][(last["action"] == own) & (last["opponent_action"] == other)]
        assert found[f"after_{name}"] == pytest.approx((after == 0).mean())
    provoked = episodes["opponent_action"].cumsum() - rows["opponent_action"] > 0
    assert found["error_rate"] == pytest.approx((rows["action"] != provoked).mean())


def test_play_that_never_provokes_cannot_tell():
    row = behaviour(agents="tft", opponents="all-c").iloc[0]
    assert pd.isna(row["strategy"])
    assert set(row["candidates"].split(", ")) == {
        "tft",
        "all-c",
        "grim",
        "wsls",
        "tit-for-two-tats",
        "generous-tft",
    }
    assert np.isnan(row["retaliation"])
    assert "cannot tell" in row["description"]


def test_play_unlike_any_strategy_is_not_named():
    table = behaviour(agents={"coin": "random", "biased": "random,p=0.7", "mixed": "pool,of=[all-c,all-d]"})
    assert table["strategy"].isna().tolist() == [True] * 3
    assert table["description"].str.startswith("No built-in strategy").all()


def test_c_is_the_action_that_was_c_before_a_swap():
    table = behaviour(games="prisoners-dilemma,swap=rows", agents="constant,action=1")
    assert (table["strategy"].item(), table["game"].item()) == ("all-c", "prisoners-dilemma")


def test_an_episode_longer_than_a_chunk_is_followed_through():
    row = behaviour(agents="alternator", rounds=70_001, episodes=2).iloc[0]
    assert (row["strategy"], row["error_rate"], row["moves"]) == ("alternator", 0, 140_002)


def test_a_belief_is_scored_beside_the_truth():
    agents = {"right": Fixed(belief=(0.8, 0.2)), "wrong": Fixed(belief=(0.3, 0.7)), "silent": Fixed()}
    table = behaviour(agents=agents, opponents="random,p=0.8")
    assert table["belief_error"].tolist() == pytest.approx([0, 0.5, np.nan], nan_ok=True)
    assert table["brier"]["right"] == pytest.approx(table["brier_of_truth"]["wrong"])
    assert table["brier"].tolist()[:2] == pytest.approx([0.16, 0.16 + 0.25], abs=0.03)


def test_an_audit_finds_what_the_run_did(tmp_path):
    results = played(agents="wsls,noise=0.05", opponents="random", episodes=20)
    columns = ["agent", "opponent", "episode", "round", "action", "opponent_action"]
    results.rounds[columns].replace({name: {0: "C", 1: "D"} for name in columns[-2:]}).to_csv(
        "log.csv", index=False
    )
    audited = regret_envs.audit("log.csv", game="prisoners-dilemma", out="audit", report=False).behaviour
    pd.testing.assert_frame_equal(audited[:1], results.behaviour)


def test_other_games_have_no_behaviour():
    assert behaviour(games="ultimatum", agents="random", opponents="human", episodes=2).empty
