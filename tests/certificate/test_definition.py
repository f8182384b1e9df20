"""The kernel against the definition, on each of its paths."""

import os
import subprocess
import sys

import numpy as np
import pytest
from support import by_hand

from regret_envs import Softmax, certify
from regret_envs.certificate.definition import define


def situations(actions, replies, rows, one_table, count=300):
    """Small integers give ties and tables in which no action is better."""
    rng = np.random.default_rng([actions, replies, rows])
    payoffs = rng.integers(3, size=(1 if one_table else count, actions, replies)) * rng.choice([1e-6, 1, 1e6])
    mu, belief = rng.dirichlet([0.5] * replies, (2, count, rows))
    mu[::3] = np.eye(replies)[rng.integers(replies, size=mu[::3].shape[:2])]
    belief[::4] = mu[::4]
    return payoffs, mu, belief, rng.dirichlet([0.5] * actions, count)


@pytest.mark.parametrize("shape", [(2, 2, 1), (2, 2, 2), (5, 13, 1), (11, 2, 11), (6, 5, 6), (3, 1, 1)])
@pytest.mark.parametrize("one_table", [True, False])
@pytest.mark.parametrize("temperature", [None, 0.7])
def test_the_kernel_gives_the_definitions_numbers(shape, one_table, temperature):
    payoffs, mu, belief, policy = situations(*shape, one_table)
    given = [each[:, 0] if shape[2] == 1 else each for each in (mu, belief)]
    certificate = certify(payoffs[0] if one_table else payoffs, *given, policy, Softmax(temperature))
    for name, expected in define(payoffs, mu, belief, policy, temperature).items():
        size = (
            np.abs(expected).max() + payoffs.max() * ("error" not in name and "mismatch" not in name) + 1e-300
        )
        assert getattr(certificate, name) == pytest.approx(np.broadcast_to(expected, 300), abs=1e-8 * size), (
            name
        )


def test_the_definition_gives_the_numbers_worked_out_by_hand():
    given = [[3.0, 0], [5, 1]], [0.5, 0.5], [0.8, 0.2], [0.25, 0.75]
    payoffs, mu, belief, policy = map(np.array, given)
    numbers = define(payoffs, mu[None], belief[None], policy)
    assert numbers == pytest.approx(by_hand.certificate(*given))
    assert numbers["bound"] == pytest.approx(1.250859, abs=1e-6)


PLAY = """
import gymnasium as gym, numpy as np, regret_envs
from regret_envs.wrappers import CertificateWrapper
for game in ("chicken", "public-goods"):
    envs = CertificateWrapper(gym.make_vec("RegretEnvs/Matrix-v0", 3, game=game, rounds=2))
    envs.reset(seed=0)
    for _ in range(4):
        envs.declare(np.full((3, envs.single_action_space.n), 1 / envs.single_action_space.n))
        observations, *_, info = envs.step([0, 1, 1])
        print(observations.tolist(), info["certificate"]["bound"].round(9).tolist())
print(regret_envs._compiled._VARIANT)
"""


def test_the_loops_work_without_the_private_parts_of_numba():
    moved = "import sys; sys.modules['regret_envs._intrinsics'] = None  # so importing it fails\n"
    environment = {name: value for name, value in os.environ.items() if name != "NUMBA_BOUNDSCHECK"}
    usual, plain = (
        subprocess.check_output([sys.executable, "-c", script], text=True, env=environment).splitlines()
        for script in (PLAY, moved + PLAY)
    )
    assert (plain[:-1], plain[-1]) == (usual[:-1], "_plain")
