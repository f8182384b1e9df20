"""The confidence bound's evidence, against counts kept in a dictionary and intervals found by bisection."""

from collections import defaultdict
from functools import cache

import numpy as np
import pytest
from scipy.optimize import brentq
from scipy.special import betaln, xlog1py, xlogy

from regret_envs import ConfidenceBound, make_game
from regret_envs.certificate.confidence import ConfidenceTracker, confidence_tracker

PAYOFFS = np.array([[3.0, 0, 1], [1, 2, 0]])


@cache
def interval(hits, visits, level):
    least = betaln(hits + 0.5, visits - hits + 0.5) - betaln(0.5, 0.5) + np.log(level)

    def excess(p):
        return xlogy(hits, p) + xlog1py(visits - hits, -p) - least

    low = brentq(excess, 1e-300, hits / visits, xtol=1e-13) if hits else 0.0
    return low, brentq(excess, hits / visits, 1 - 1e-16, xtol=1e-13) if hits < visits else 1.0


@pytest.mark.parametrize(("context", "depth", "contexts"), [("last-round", 1, 7), ("last-two-rounds", 2, 43)])
def test_each_context_has_its_own_counts_and_a_share_of_the_risk(context, depth, contexts):
    rng, evidence = np.random.default_rng(0), ConfidenceBound(PAYOFFS, 0.9, context)
    history, counts = [], defaultdict(lambda: np.zeros(3, int))
    for _ in range(200):
        seen = counts[tuple(history[-depth:])]
        shares = seen / seen.sum() if seen.any() else np.full(3, 1 / 3)
        assert evidence.frequencies() == pytest.approx(shares)
        if seen.any():
            exact = np.array([interval(hits, seen.sum(), 0.1 / (3 * contexts)) for hits in seen]).T
            outward = (exact - evidence.interval()) * [[1], [-1]]
            assert 0 <= outward.min() <= outward.max() < 1e-8
        history.append((int(rng.integers(2)), int(rng.integers(3))))
        evidence.observe(*history[-1])
        seen[history[-1][1]] += 1


@pytest.mark.parametrize(
    "replies",
    [
        [0, 1] * 30 + [2] * 60,
        [2] * 30 + [0, 1] * 45,
        [0, 1, 2] * 30 + [0] * 200,
        [0, 1, 2] * 60 + [0, 1] * 300,
    ],
)
def test_the_alarm_sounds_when_no_value_lies_in_all_the_intervals_so_far(replies):
    evidence, seen, ends = (
        ConfidenceBound(PAYOFFS, context="none"),
        np.zeros(3, int),
        np.array([[0.0, 1]] * 3),
    )
    for reply in replies:
        assert not evidence.alarm
        evidence.observe(0, reply)
        seen[reply] += 1
        low, high = np.array([interval(hits, seen.sum(), 0.05 / 3) for hits in seen]).T
        ends = np.stack([np.maximum(ends[:, 0], low), np.minimum(ends[:, 1], high)], axis=1)
        if (ends[:, 0] > ends[:, 1]).any():
            break
    assert evidence.alarm
    evidence.reset(keep_evidence=True)
    assert evidence.alarm
    evidence.reset()
    assert not evidence.alarm


def in_turn(tracker, payoffs, policy, belief, moves, starts=()):
    rounds = np.arange(len(moves))
    policies = np.tile(np.array(policy, float), (len(moves), 1))
    return tracker.bound_rounds(
        payoffs, policies, belief, 0 * rounds, np.isin(rounds, starts), np.array(moves)
    )


def test_a_new_episode_silences_the_alarm():
    moves = [(0, 0)] * 40 + [(0, 1)] * 41
    found = in_turn(ConfidenceTracker((2, 3), False, 0.95, "none"), PAYOFFS, [1, 0], None, moves, [80])
    assert found["drift_alarm"][-2:].tolist() == [True, False]


def test_the_plug_in_estimate_takes_each_rounds_own_table_and_belief():
    tables, beliefs = np.array([PAYOFFS, 10 * PAYOFFS]), np.array([[0, 0.5, 0.5], [0, 1, 0]])
    found = in_turn(ConfidenceTracker((2, 3), False, 0.95, None), tables, [1, 0], beliefs, [(0, 0)] * 2)
    assert found["plug_in_estimate"].tolist() == [0.5, 20]


def test_a_first_mover_learns_each_answer_apart_and_from_the_offer_alone():
    evidence = ConfidenceBound(PAYOFFS, conditional=True)
    for moves in (0, 1), (1, 0), (1, 1):
        evidence.observe(*moves)
    assert (evidence.context, evidence.plug_in_estimate([1, 0])) == ("offer", 1.5)


def test_a_second_movers_bound_is_its_regret_on_the_offer_that_it_saw():
    side = make_game("ultimatum,step=50").side(1)
    found = in_turn(confidence_tracker(side, 0.95, None), side.payoffs, [1, 0], None, [(0, 1), (0, 2)])
    assert found["confidence_bound"].tolist() == [50, 100]
