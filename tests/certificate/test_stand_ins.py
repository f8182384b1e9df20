"""What is certified, and what is admitted to be unknown, where an input was not given."""

import numpy as np
import pytest

from regret_envs import Cause, PrintedSoftmax, Softmax, certify_tensors, make_game
from regret_envs.certificate.certifying import RoundCertifier
from regret_envs.certificate.stand_ins import Decisions

CHICKEN, PROPOSER = make_game("chicken").side(0), make_game("ultimatum,step=50").side(0)
NOT_GIVEN = [np.nan, np.nan]


def test_without_the_truth_the_move_made_stands_in_and_the_cause_is_unknown():
    actions, replies, belief = np.array([0, 1, 1]), np.array([0, 1, 0]), np.full((3, 2), 0.5)
    found = Decisions(CHICKEN, actions, replies, None, belief, None).certify(CHICKEN.payoffs, Softmax())
    assert found["regret"].tolist() == [1, 2, 0]
    assert found["cause"].tolist() == [Cause.UNKNOWN, Cause.UNKNOWN, Cause.NONE]


def test_a_single_round_in_hindsight_has_an_unknown_cause_too():
    mu, belief, policy = np.array([[1.0, 0], [0, 1], [1, 0]])
    found = RoundCertifier(Softmax()).certify(CHICKEN.payoffs, mu, belief, policy, True, True, False, 0)
    assert (found["regret"], found["cause"]) == (1, Cause.UNKNOWN)


def test_the_definition_needs_a_belief_to_give_a_cause():
    causes = certify_tensors(CHICKEN.payoffs, [1, 0], None, np.eye(2)).cause
    assert causes.tolist() == [Cause.UNKNOWN, Cause.NONE]


def test_a_truth_that_is_known_only_in_hindsight_is_used_but_not_called_the_truth():
    moves, mu = np.array([0, 0]), np.array([[0.9, 0.1], [0.9, 0.1]])
    decisions = Decisions(CHICKEN, moves, moves, None, None, mu, has_mu=np.array([True, False]))
    found = decisions.certify(CHICKEN.payoffs, Softmax())
    assert found["regret"] == pytest.approx([0.7, 0.7])
    assert found["has_opponent_policy"].tolist() == [True, False]


def test_one_answer_does_not_certify_a_first_mover():
    moves, mu = np.array([1, 1]), np.array([[[0.5, 0.5]] * 3, [NOT_GIVEN] * 3])
    assert Decisions(PROPOSER, moves, moves, None, None, mu, gaps=True).certified.tolist() == [True, False]


def test_gaps_are_filled_afresh_under_another_truth():
    moves, belief = np.array([0, 0]), np.array([[0.5, 0.5], NOT_GIVEN])
    decisions = Decisions(CHICKEN, moves, moves, None, belief, None, gaps=True)
    again = decisions.against(np.array([[0.2, 0.8]] * 2))
    assert (again.belief.tolist(), again.has_belief.tolist()) == ([[0.5, 0.5], [0.2, 0.8]], [True, False])


@pytest.mark.parametrize("game", ["chicken", "rock-paper-scissors"])
@pytest.mark.parametrize("reference", [Softmax(), PrintedSoftmax(1)])
def test_played_regret_is_each_rounds_own_under_the_truth(game, reference):
    """The rounds fill several blocks."""
    side, rng = make_game(game).side(0), np.random.default_rng(0)
    policy, belief, mu = rng.dirichlet([1] * side.actions, (3, 300))
    actions, values = rng.integers(side.actions, size=300), mu @ side.payoffs.T
    found = Decisions(side, actions, None, policy, belief, mu).certify(side.payoffs, reference)
    assert found["played_regret"] == pytest.approx(values.max(axis=1) - values[range(300), actions])
