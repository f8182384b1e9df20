"""The references other than the default, against their formulas."""

import numpy as np
import pytest
from scipy.special import softmax

from regret_envs import CustomReference, OpponentSoftmax, PrintedSoftmax, certify

CHICKEN = [[3, 2], [4, 0]]


def test_the_softmax_of_the_opponents_distribution():
    found = certify(CHICKEN, [0.1, 0.9], [0.7, 0.3], [0, 1], OpponentSoftmax(0.4))
    s, believed_s = softmax([0.25, 2.25]), softmax([1.75, 0.75])
    assert (found.prediction_error, found.policy_error, found.policy_mismatch) == pytest.approx(
        (0.6 / (2 * 0.4), s[1], believed_s[0])
    )


def test_as_printed_only_the_first_best_action_is_right():
    found = certify([[1, 0], [0, 1]], [0.5, 0.5], None, [0, 1], PrintedSoftmax(1))
    assert (found.regret, found.policy_error) == (0, 0.5)


def test_as_printed_no_bound_is_valid_even_where_nothing_is_at_stake():
    assert not certify(np.ones((2, 2)), [1, 0], None, [1, 0], PrintedSoftmax(1)).bound_valid


def test_as_printed_each_table_of_a_batch_has_the_simultaneous_constant():
    tables, answers = [[[0, 9], [0, 8]], [[0, 9], [0, 6]]], np.full((2, 2, 2), 0.5)
    assert certify(tables, answers, None, np.eye(2), PrintedSoftmax(1)).lipschitz.tolist() == [1, 3]


@pytest.mark.parametrize(("constant", "is_valid"), [(1 - 1e-12, True), (0.99, False)])
def test_a_rule_may_exceed_its_constant_by_rounding_alone(constant, is_valid):
    found = certify(CHICKEN, [0.1, 0.9], [0.9, 0.1], [0, 1], CustomReference(lambda mu: mu, constant))
    assert found.bound_valid is is_valid
