"""Recorded matches share no draws, so an audit's tests are Welch's."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import regret_envs


def audited(matches, **options):
    """`matches` has a player, an opponent, a persona, both players' chances of C, and how many to play."""
    random, rows = np.random.default_rng(0), []
    for agent, opponent, persona, chances, count in matches:
        for _ in range(count):
            match = len(rows)
            for round in range(6):
                moves = np.where(random.random(2) < chances, "C", "D")
                rows.append(
                    [match, round, agent, opponent, persona, "late" if round > 2 else "early", *moves]
                )
    columns = ["episode", "round", "agent", "opponent", "persona", "half", "action", "opponent_action"]
    pd.DataFrame(rows, columns=columns).to_csv("log.csv", index=False)
    return regret_envs.audit("log.csv", "prisoners-dilemma", out="audit", report=False, **options)


def assert_is(row, test):
    assert (row.low, row.high, row.p_value) == pytest.approx((*test.confidence_interval(), test.pvalue))


def test_players_and_levels_are_compared_against_the_opponents_that_both_met():
    results = audited(
        [
            ("ann", "bot", "kind", (0.8, 0.5), 14),
            ("ann", "bot", "mean", (0.3, 0.5), 9),
            ("ann", "saint", "mean", (0.3, 1.0), 20),
            ("bo", "bot", "kind", (0.5, 0.5), 11),
        ],
        by="persona",
        primary="cooperation",
    )
    met = results.episodes.query("opponent == 'bot'")
    ann, bo = (met[met.agent == name] for name in ("ann", "bo"))
    row = results.compare("ann", "bo").loc["return"]
    assert_is(row, stats.ttest_ind(ann["return"], bo["return"], equal_var=False))
    assert row.episodes == 34
    for measure in ("return", "regret", "cooperation"):
        row = results.effects.set_index(["agent", "measure"]).loc["ann", measure]
        mean, kind = (ann[measure][ann.persona == level] for level in ("mean", "kind"))
        assert_is(row, stats.ttest_ind(mean, kind, equal_var=False))
        assert (row.level, row.baseline, row.episodes, row.finding) == (
            "mean",
            "kind",
            23,
            measure == "cooperation",
        )


def test_many_pairs_of_players_give_the_interval_of_many_matches():
    results = audited([("ann", f"person {number}", "kind", (0.6, 0.5), 1) for number in range(30)])
    row = results.leaderboard.set_index("agent").loc["ann"]
    expected = stats.ttest_1samp(results.episodes.query("agent == 'ann'").regret, 0).confidence_interval()
    assert (row.regret_low, row.regret_high) == pytest.approx(expected)


def test_a_level_that_changes_within_a_match_is_compared_round_by_round_in_that_match():
    results = audited([("ann", "bot", "kind", (0.5, 0.5), 15)], by="half")
    halves = results.rounds.query("agent == 'ann'").groupby(["half", "episode"]).reward.mean()
    rows = results.effects.query("agent == 'ann'").set_index("measure")
    assert rows.primary.to_dict() == {
        "return_per_round": True,
        "regret_per_round": False,
        "cooperation": False,
    }
    assert_is(rows.loc["return_per_round"], stats.ttest_rel(halves["late"], halves["early"]))
    assert set(results.effects.episodes) == {15}  # whether one seat of a match counts, or both


def test_people_who_each_had_one_level_are_pooled():
    people = [
        (f"{persona} {number}", "bot", persona, (0.5, 0.5), 1) for persona in "ab" for number in range(12)
    ]
    results = audited(people, by="persona")
    (row,) = results.effects.query("agent == '(all)' and measure == 'return'").itertuples()
    returns = results.episodes.query("agent != 'bot'").groupby("persona")["return"]
    assert_is(row, stats.ttest_ind(returns.get_group("b"), returns.get_group("a"), equal_var=False))
