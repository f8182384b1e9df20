"""Baselines that Stable-Baselines3 trains on the spot."""

import random
from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from functools import lru_cache
from typing import Any, Literal, NamedTuple

import numpy as np
import torch
from gymnasium.wrappers.vector import TransformReward
from stable_baselines3.common.logger import Logger

from regret_envs import _lazy, limits
from regret_envs._checks import real, whole
from regret_envs.agents.rl.network import NetworkPolicy
from regret_envs.agents.training import Course, course, has_met
from regret_envs.policy import Setting
from regret_envs.specs.options import passes_on
from regret_envs.wrappers.count_belief import CountBelief, Counts
from regret_envs.wrappers.sb3_env import NativeVecEnv


class _Recipe(NamedTuple):
    algorithm: str
    steps: int
    environments: int
    settings: dict[str, Any]


_PPO = {
    "n_steps": 40,
    "batch_size": 320,
    "n_epochs": 4,
    "learning_rate": 3e-3,
    "gae_lambda": 0.8,
    "ent_coef": 0.01,
}
_RECIPES = {
    "ppo": _Recipe("stable_baselines3:PPO", 40_000, 16, _PPO),
    "a2c": _Recipe(
        "stable_baselines3:A2C",
        100_000,
        16,
        {
            "n_steps": 10,
            "learning_rate": 3e-3,
            "gae_lambda": 0.8,
            "ent_coef": 0.03,
            "normalize_advantage": True,
        },
    ),
    "dqn": _Recipe(
        "stable_baselines3:DQN",
        30_000,
        8,
        {"learning_rate": 2e-3, "target_update_interval": 200, "train_freq": 1, "batch_size": 128}
        | {"exploration_fraction": 0.4, "buffer_size": 50_000},
    ),
    "recurrent-ppo": _Recipe(
        "sb3_contrib:RecurrentPPO", 40_000, 16, _PPO | {"policy_kwargs": {"lstm_hidden_size": 32}}
    ),
}


class Lesson(NamedTuple):
    """Everything on which a trained network depends."""

    name: str
    course: Course
    steps: int
    memory: int
    counts: bool
    learning_rate: float | None


class Trained(NetworkPolicy):
    """
    Args:
        memory: the past rounds that the network sees.
        belief: "counts" shows it a count-based prediction of the opponent, which is then its belief.
        train_on: a pool of strategies to train against, in place of the opponent.
    """

    trains = True

    def __init__(
        self,
        name: str,
        setting: Setting,
        *,
        steps: int | None = None,
        memory: int = 1,
        belief: Literal["none", "counts"] = "none",
        train_on: list[str] | None = None,
        learning_rate: float | None = None,
    ) -> None:
        _lazy.load(_RECIPES[name].algorithm)
        super().__init__(
            whole(memory, "memory", 0, limits.MEMORY), belief == "counts", name == "recurrent-ppo"
        )
        if self._counts:
            Counts(setting.side)  # refuses a seat with nothing to predict
        steps = _RECIPES[name].steps if steps is None else whole(steps, "steps", 1, 10**10)
        rate = None if learning_rate is None else real(learning_rate, "learning_rate", 1e-12, 1)
        self.lesson = Lesson(name, course(setting, train_on), steps, memory, self._counts, rate)
        self.informed = has_met(self.lesson.course.opponent, setting)

    def prepare(self) -> None:
        self._network = _network(self.lesson)


def _builder(name: str) -> Any:
    @passes_on(Trained)
    def build(setting: Setting, **options: Any) -> Trained:
        return Trained(name, setting, **options)

    return build


ppo, a2c, dqn, recurrent_ppo = map(_builder, _RECIPES)


def train(lesson: Lesson, callback: Any = None) -> Any:
    """A trained model. It learns from payoffs scaled to a range of 1, so one recipe serves every game."""
    recipe, taught = _RECIPES[lesson.name], lesson.course
    payoffs = taught.game.payoffs(taught.seat)
    middle, scale = payoffs.mean() if taught.continuation == 1 else 0.0, np.ptp(payoffs) or 1.0
    wrappers: list[Any] = [lambda env: TransformReward(env, lambda rewards: (rewards - middle) / scale)]
    env = NativeVecEnv(
        "RegretEnvs/Matrix-v0",
        recipe.environments,
        wrappers + [CountBelief] * lesson.counts,
        game=taught.game,
        opponent=taught.opponent,
        seat=taught.seat,
        rounds=taught.rounds,
        memory=lesson.memory,
        continuation=taught.continuation,
    )
    settings = deepcopy(recipe.settings) | (
        {"learning_rate": lesson.learning_rate} if lesson.learning_rate else {}
    )
    layers = "MlpLstmPolicy" if lesson.name == "recurrent-ppo" else "MlpPolicy"
    with _isolated():
        model = _lazy.load(recipe.algorithm)(layers, env, seed=taught.seed % 2**32, device="cpu", **settings)
        model.set_logger(Logger(None, []))  # the default makes a temporary folder for each model
        env.seed(taught.training_draws)
        model.learn(lesson.steps, callback)
    model.policy.set_training_mode(False)
    return model


@lru_cache(maxsize=16)
def _network(lesson: Lesson) -> Any:
    """Cached, so that a generalist trains once for all the opponents that it meets."""
    return train(lesson).policy


@contextmanager
def _isolated() -> Iterator[None]:
    """One thread, so that the weights do not depend on the cores. The caller's generators are kept."""
    threads, python_state, numpy_state = torch.get_num_threads(), random.getstate(), np.random.get_state()
    torch.set_num_threads(1)
    try:
        with torch.random.fork_rng(devices=[]):
            yield
    finally:
        torch.set_num_threads(threads)
        random.setstate(python_state)
        np.random.set_state(numpy_state)
