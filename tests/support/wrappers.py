"""Environments and wrappers as other people write them."""

import gymnasium as gym
import numpy as np

from regret_envs import Situation


class Twice(gym.Wrapper):
    def step(self, action):
        self.env.step(action)
        return self.env.step(action)


class Weather(gym.Env):
    """Sunny on the first day and rainy after it. It changes its μ in place."""

    action_space, observation_space = gym.spaces.Discrete(2), gym.spaces.Discrete(1)
    payoffs = ((2, -3), (1, 1))

    def reset(self, *, seed=None, options=None):
        self.day, self.mu = 0, np.array([1.0, 0.0])
        return 0, {}

    def step(self, action):
        self.day, self.mu[:] = self.day + 1, [0, 1]
        return 0, 0.0, False, False, {}

    def situation(self, agent=None):
        return Situation(self.payoffs, self.mu)
