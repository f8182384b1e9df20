"""`lookahead_payoffs()` of a user's game with state, in every flavour of the wrapper."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode, SyncVectorEnv, VectorEnv
from pettingzoo import ParallelEnv
from pettingzoo.utils.conversions import parallel_to_aec

from regret_envs import Situation
from regret_envs.wrappers import CertificateWrapper

# Two seasons. Harvesting pays 1 now; planting pays nothing, but adds 3 to the next season.
NOW = np.array([[1.0], [0.0]])
AHEAD = [np.array([[2.0], [4.0]]), NOW]
SPACE = gym.spaces.Discrete(2)


def assert_harvesting_twice_costs_two(certificates, totals):
    assert [np.ravel(each["regret"])[0] for each in certificates] == [2, 0]
    assert [np.ravel(totals[name])[0] for name in ("regret", "lookahead_regret")] == [0, 2]


class Farm(gym.Env):
    action_space = observation_space = SPACE

    def situation(self, agent=None):
        return Situation(NOW, [1])

    def lookahead_payoffs(self):
        return AHEAD[self.season % 2]

    def reset(self, *, seed=None, options=None):
        self.season = 0
        return 0, {}

    def step(self, action):
        self.season += 1
        return 0, NOW[action, 0], self.season == 2, False, {}


class Farms(VectorEnv):
    """A vector environment of the user's own, with no separate environments inside."""

    num_envs, single_action_space, single_observation_space = 3, SPACE, SPACE

    def __init__(self):
        self.metadata = {"autoreset_mode": AutoresetMode.NEXT_STEP}

    def situation(self, agent=None):
        return Situation(NOW, np.ones((3, 1)))

    def lookahead_payoffs(self):
        return [AHEAD[self.season]] * 3

    def reset(self, *, seed=None, options=None):
        self.season = 0
        return np.zeros(3, int), {}

    def step(self, actions):
        self.season += 1
        return np.zeros(3, int), NOW[actions, 0], np.full(3, self.season == 2), np.zeros(3, bool), {}


class Village(ParallelEnv):
    def __init__(self):
        self.possible_agents, self.metadata, self.render_mode = ["east", "west"], {}, None

    def action_space(self, agent):
        return SPACE

    observation_space = action_space

    def situation(self, agent=None):
        return Situation(NOW, [1])

    def lookahead_payoffs(self, agent):
        return AHEAD[self.season] * (1 if agent == "east" else 10)

    def reset(self, seed=None, options=None):
        self.season, self.agents = 0, self.possible_agents.copy()
        return dict.fromkeys(self.agents, 0), {agent: {} for agent in self.agents}

    def step(self, actions):
        self.season += 1
        self.agents = self.agents * (self.season < 2)
        rewards = {agent: NOW[action, 0] for agent, action in actions.items()}
        seen, ended, cut = (dict.fromkeys(actions, each) for each in (0, self.season == 2, False))
        return seen, rewards, ended, cut, {agent: {} for agent in actions}


@pytest.mark.parametrize(
    ("make", "action"), [(Farm, 0), (lambda: SyncVectorEnv([Farm] * 3), [0, 0, 0]), (Farms, [0, 0, 0])]
)
def test_gymnasium(make, action):
    env = CertificateWrapper(make(), lookahead=True)
    env.reset()
    infos = [env.step(action)[-1] for _ in range(2)]
    assert_harvesting_twice_costs_two(
        [info["lookahead_certificate"] for info in infos], infos[-1]["certificate_totals"]
    )


@pytest.mark.parametrize("in_turns", [False, True])
def test_pettingzoo(in_turns):
    env = CertificateWrapper(parallel_to_aec(Village()) if in_turns else Village(), lookahead=True)
    env.reset()
    infos = [
        (env.step(0), env.step(0), env.infos)[-1] if in_turns else env.step({"east": 0, "west": 0})[-1]
        for _ in range(2)
    ]
    east = [info["east"] for info in infos]
    assert_harvesting_twice_costs_two(
        [info["lookahead_certificate"] for info in east], east[-1]["certificate_totals"]
    )
    assert infos[-1]["west"]["certificate_totals"]["lookahead_regret"] == 20


def test_a_table_of_another_shape_is_refused(monkeypatch):
    monkeypatch.setattr(Farms, "lookahead_payoffs", lambda self: NOW)
    envs = CertificateWrapper(Farms(), lookahead=True)
    envs.reset()
    with pytest.raises(ValueError, match=r"lookahead_payoffs must have shape \(3, 2, 1\)"):
        envs.step([0, 0, 0])
