"""`played_regret` in every flavour, against max Q − Q[a] from the certificate's own table and μ."""

import gymnasium as gym
import numpy as np
import pettingzoo
import pytest
from support.common import PD

from regret_envs import PrintedSoftmax, Softmax
from regret_envs.wrappers import CertificateWrapper

POOLS = {
    "chicken": ["generous-tft", "random"],
    "rock-paper-scissors": ["cycle,noise=0.3", "random"],
    "ultimatum": ["human", "threshold"],
    "public-goods": ["matcher", "trigger"],
}
PREFIXES = "", "lookahead_", "avoidable_"


def by_hand(payoffs, mu, action):
    values = (payoffs * mu).sum(axis=1)
    return values.max() - values[action]


@pytest.mark.parametrize("game", POOLS)
def test_single(game):
    env = gym.make("RegretEnvs/Matrix-v0", game=game, opponent=POOLS[game], rounds=4)
    env = CertificateWrapper(env, lookahead=True, avoidable=True)
    env.reset(seed=0)
    actions, sums = env.action_space.n, dict.fromkeys(PREFIXES, 0.0)
    for round in range(4):
        env.declare(np.full(actions, 1 / actions))
        info = env.step(round % actions)[-1]
        for prefix in PREFIXES:
            found = info[f"{prefix}certificate"]
            expected = by_hand(found["payoffs"], found["opponent_policy"], round % actions)
            assert found["played_regret"] == pytest.approx(expected, abs=1e-9)
            sums[prefix] += expected
    for prefix, expected in sums.items():
        assert info["certificate_totals"][f"{prefix}played_regret"] == pytest.approx(expected)


@pytest.mark.parametrize("game", POOLS)
@pytest.mark.parametrize("reference", [Softmax(), PrintedSoftmax(1)])
def test_vector(game, reference):
    envs = gym.make_vec("RegretEnvs/Matrix-v0", 9, game=game, opponent=POOLS[game], rounds=4)
    envs = CertificateWrapper(envs, lookahead=True, avoidable=True, reference=reference)
    envs.reset(seed=0)
    envs.action_space.seed(0)
    width, sums = envs.single_action_space.n, dict.fromkeys(PREFIXES, 0.0)
    for _ in range(4):
        envs.declare(np.full((9, width), 1 / width))
        info = envs.step(actions := envs.action_space.sample())[-1]
        for prefix in PREFIXES:
            found = info[f"{prefix}certificate"]
            expected = np.array(list(map(by_hand, found["payoffs"], found["opponent_policy"], actions)))
            assert found["played_regret"] == pytest.approx(expected, abs=1e-9)
            sums[prefix] += expected
    for prefix, expected in sums.items():
        assert info["certificate_totals"][f"{prefix}played_regret"] == pytest.approx(expected)


def test_it_depends_on_the_action_drawn_where_regret_does_not():
    env = CertificateWrapper(pettingzoo.make("parallel", PD))
    env.reset()
    for agent in env.agents:
        env.declare([0.5, 0.5], agent=agent)
    infos = env.step({"player_0": 0, "player_1": 1})[-1]
    found = [(info["certificate"]["regret"], info["certificate"]["played_regret"]) for info in infos.values()]
    assert found == [(0.75, 1.5), (0.75, 0)]
