"""Checks of `certify_tensors` that hold in every array library."""

import numpy as np
import pytest

from regret_envs import Softmax, certify, certify_tensors
from regret_envs.certificate.fields import FIELDS, NUMBERS

# Actions, the opponent's actions, and the rows of μ.
SHAPES = [(2, 2, 1), (2, 2, 2), (5, 13, 1), (11, 2, 11), (6, 5, 6), (3, 1, 1)]


def situations(actions, replies, rows, one_table, count=300):
    """Small integers give ties and tables in which no action is better."""
    rng = np.random.default_rng([actions, replies, rows])
    payoffs = rng.integers(3, size=(count, actions, replies)) * rng.choice([1e-6, 1, 1e6])
    mu, belief = rng.dirichlet([0.5] * replies, (2, count, rows))
    mu[::3] = np.eye(replies)[rng.integers(replies, size=mu[::3].shape[:2])]
    belief[::4] = mu[::4]
    mu, belief = (each[:, 0] if rows == 1 else each for each in (mu, belief))
    return payoffs[0] if one_table else payoffs, mu, belief, rng.dirichlet([0.5] * actions, count)


def assert_as_the_kernel(found, given, temperature=None):
    expected = certify(*given, Softmax(temperature))
    for name in FIELDS:
        ours, theirs = np.asarray(getattr(found, name)).ravel(), getattr(expected, name)
        if name not in NUMBERS:
            np.testing.assert_array_equal(ours, theirs, name)
            continue
        size = abs(theirs).max() + given[0].max() * ("error" not in name and "mismatch" not in name)
        assert ours == pytest.approx(theirs, abs=1e-8 * size + 1e-300), name


def smooth_situation(rows):
    """With no ties, so that every number has a gradient."""
    rng = np.random.default_rng(rows)
    mu, belief = rng.dirichlet([3] * 4, (2, 5, 3) if rows > 1 else (2, 5))
    return rng.normal(size=(3, 4)), mu, belief, rng.dirichlet([3] * 3, 5)


def finite_differences(name, given, place, step=1e-6):
    gradient = np.zeros_like(given[place])
    for index in np.ndindex(gradient.shape):
        for sign in (1, -1):
            moved = [each.copy() for each in given]
            moved[place][index] += sign * step
            gradient[index] += sign * getattr(certify_tensors(*moved), name).sum() / (2 * step)
    return gradient
