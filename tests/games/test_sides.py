"""What each kind of seat makes of beliefs, plans and counts."""

import numpy as np
import pytest

from regret_envs import make_game

OFFERS = make_game("ultimatum,step=50")  # of 0, 50 and 100
PROPOSER, RESPONDER = OFFERS.side(0), OFFERS.side(1)
ANSWERS = np.array([[[0.9, 0.1], [0.4, 0.6], [0, 1]]])


def test_a_proposers_forecast_is_the_chance_that_its_own_offer_is_accepted():
    forecast, came_true = PROPOSER.forecasts(ANSWERS, np.array([1]), np.array([1]))
    assert (forecast.tolist(), came_true.tolist()) == ([[0.6]], [[1]])


def test_in_hindsight_a_proposer_values_each_offer_by_its_estimate():
    counts = np.array([[[1.0, 2], [0, 1], [0, 0]]])
    assert PROPOSER.hindsight_payoffs(counts, ANSWERS).tolist() == [[[30, 90, 0], [10, 30, 0], [0, 0, 0]]]


def test_in_hindsight_a_responder_counts_only_the_offer_that_it_sees():
    counts, seeing_50 = np.array([[[1.0, 2, 3], [0, 1, 5]]]), np.array([[[0.0, 1, 0]]])
    assert RESPONDER.hindsight_payoffs(counts, seeing_50).tolist() == [[[0, 100], [0, 50]]]


def test_each_plan_of_a_batch_answers_its_own_offer():
    assert RESPONDER.policy_in(ANSWERS.repeat(2, axis=0), np.array([2, 1])).tolist() == [[0, 1], [0.4, 0.6]]


def test_a_groups_total_is_unknown_if_one_members_plan_is():
    side, half = make_game("volunteer,players=3").side(0), np.array([0.5, 0.5])
    assert side.mu_from_plans([half, half], ()) == pytest.approx([0.25, 0.5, 0.25])
    assert side.mu_from_plans([half, None], ()) is None
