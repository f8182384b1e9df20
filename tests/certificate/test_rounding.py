"""Each part of the tolerance, and which way each tie goes, on every path to a certificate."""

import numpy as np
import pytest

from regret_envs import Cause, CustomReference, Term, certify, certify_tensors
from regret_envs.certificate.ties import best_actions, tolerance

CHICKEN = np.array([[3.0, 2], [4, 0]])  # D gains 3p − 2 over C, where p is the other's chance of C


def on_every_path(name, *given):
    """One round, a batch with a table for each round, and the definition."""
    batch = [np.array([each] * 3, float) for each in given]
    found = certify(*given), certify(*batch), certify_tensors(*given)
    return [np.ravel(getattr(each, name))[0] for each in found]


def favouring_d_by(gain):
    return np.array([2 + gain, 1 - gain]) / 3


@pytest.mark.parametrize(
    ("offset", "within", "beyond"),
    [(0, 1e-9, 3e-9), (1e5, 5e-8, 2e-7), (-1e5, 5e-8, 2e-7)],  # 10⁻⁹·L is 2·10⁻⁹; 10⁻¹²·max|R| is 10⁻⁷
)
def test_the_tolerance_grows_with_the_stakes_and_with_the_payoffs_size(offset, within, beyond):
    for gain, cause in (within, Cause.NONE), (beyond, Cause.ACTION):
        mu = favouring_d_by(gain)
        assert on_every_path("cause", CHICKEN + offset, mu, mu, [1, 0]) == [cause] * 3
        assert best_actions(CHICKEN + offset, mu[None, None]).tolist() == [[cause is Cause.NONE, True]]


def test_one_huge_difference_does_not_stretch_the_tolerance():
    table = [[1, 1], [0, 0], [-1e10, -1e10]]
    assert on_every_path("cause", table, [1, 0], [1, 0], [0, 1, 0]) == [Cause.ACTION] * 3
    assert tolerance(np.array(table)) == pytest.approx(1e-6, rel=1e-5)


def test_where_no_action_is_better_the_tolerance_is_that_of_the_size():
    assert tolerance(np.full((2, 2), -3.0)) == pytest.approx(3e-12, rel=1e-9, abs=0)


def test_a_large_offset_costs_no_precision():
    regrets = on_every_path("regret", CHICKEN + 2**38, [0.1, 0.9], [0.1, 0.9], [0, 1])
    assert regrets == pytest.approx([1.7] * 3, abs=1e-12)


def test_an_action_that_the_belief_ties_for_best_is_the_beliefs_fault():
    given = CHICKEN, [1, 0], favouring_d_by(1e-10), [1, 0]
    assert on_every_path("belief_regret", *given) == [1] * 3
    assert on_every_path("cause", *given) == [Cause.BELIEF] * 3


def test_equal_shares_blame_the_action():
    given = [[2, 0], [1, 3], [0, 0]], [1, 0], [0, 1], [0, 0, 1]
    assert on_every_path("belief_regret", *given) == on_every_path("action_regret", *given) == [1] * 3
    assert on_every_path("cause", *given) == [Cause.ACTION] * 3


@pytest.mark.parametrize(("constant", "dominant"), [(0.5 - 1e-13, Term.PREDICTION), (0.4, Term.POLICY_ERROR)])
def test_of_equal_terms_the_earlier_is_dominant(constant, dominant):
    found = certify(CHICKEN, [1, 0], [0, 1], [0, 1], CustomReference(lambda mu: [0.5, 0.5], constant))
    assert (found.prediction_error, found.policy_error, found.policy_mismatch) == (constant, 0.5, 0.5)
    assert found.dominant is dominant


def test_single_precision_has_a_wider_tolerance():
    table = np.float32([[1, 0], [1 + 2**-23, 0], [0, 0]])
    found = certify_tensors(table, *np.float32([[1, 0], [1, 0]]), np.float32([1, 0, 0]))
    assert (found.regret.dtype, found.regret > 0, found.cause) == (np.float32, True, Cause.NONE)
