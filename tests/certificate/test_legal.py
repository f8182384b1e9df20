import dataclasses

import numpy as np
import pytest

from regret_envs import CustomReference, PrintedSoftmax, Softmax, certify


@pytest.mark.parametrize("reference", [Softmax(), Softmax(0.5), PrintedSoftmax(1.0)])
@pytest.mark.parametrize("shape", [(2, 2), (5, 3), (4, 1)])
def test_it_is_the_certificate_of_the_legal_rows_alone(reference, shape):
    rng, count = np.random.default_rng(0), 300
    legal = rng.random((count, shape[0])) < 0.7
    legal[legal.sum(axis=1) < 2] = True
    payoffs = np.where(legal[:, :, None], rng.integers(-4, 5, (count, *shape)), -1e6)
    mu, belief = rng.dirichlet(np.ones(shape[1]), (2, count))
    policy = rng.random(legal.shape) * legal
    policy /= policy.sum(axis=1, keepdims=True)
    batch = dataclasses.asdict(certify(payoffs, mu, belief, policy, reference, legal))
    for i, mask in enumerate(legal):
        alone = certify(payoffs[i, mask], mu[i], belief[i], policy[i, mask], reference)
        assert {name: each[i] for name, each in batch.items()} == pytest.approx(dataclasses.asdict(alone))


def test_every_number_of_a_forced_move_is_0():
    found = certify([[3, 0], [5, 1]], [0.5, 0.5], [1, 0], [1, 0], legal=[True, False])
    assert dataclasses.astuple(found)[:11] == (0,) * 11


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"policy": [0.9, 0.1, 0]}, r"0.1 to action 1, which is not legal. The legal actions are \[0, 2\]"),
        ({"legal": [0, 2]}, "legal must be a mask"),
        ({"legal": [0, 1, 2]}, "legal must be a mask"),
        ({"legal": [0, 0, 0]}, "not legal"),
        ({"reference": CustomReference(lambda mu: [1, 0, 0], 0)}, "must be a softmax"),
    ],
)
def test_bad_input_is_named(changes, message):
    usual = {"opponent_policy": [0.5, 0.5], "belief": None, "policy": [1, 0, 0], "legal": [1, 0, 1]}
    with pytest.raises(ValueError, match=message):
        certify([[1, 2], [3, 4], [5, 6]], **usual | changes)
