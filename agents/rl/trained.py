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
from regret_envs.agents.training import TrainingTask, has_trained_against, training_task
from regret_envs.policy import Setting
from regret_envs.specs.options import passes_on
from regret_envs.wrappers.count_belief import CountBelief, OpponentCounts
from regret_envs.wrappers.sb3_env import NativeVecEnv


class _Preset(NamedTuple):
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
_PRESETS = {
    "ppo": _Preset("stable_baselines3:PPO", 40_000, 16, _PPO),
    "a2c": _Preset(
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
    "dqn": _Preset(
        "stable_baselines3:DQN",
        30_000,
        8,
        {
            "learning_rate": 2e-3,
            "target_update_interval": 200,
            "train_freq": 1,
            "batch_size": 128,
            "exploration_fraction": 0.4,
            "buffer_size": 50_000,
        },
    ),
    "recurrent-ppo": _Preset(
        "sb3_contrib:RecurrentPPO", 40_000, 16, _PPO | {"policy_kwargs": {"lstm_hidden_size": 32}}
    ),
}


class TrainingConfig(NamedTuple):
    """Everything on which a trained network depends."""

    name: str
    task: TrainingTask
    steps: int
    memory: int
    counts: bool
    learning_rate: float | None


class Trained(NetworkPolicy):
    """A network that the algorithm `name` trains in `prepare`.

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
        _lazy.load(_PRESETS[name].algorithm)
        super().__init__(
            whole(memory, "memory", 0, limits.MEMORY), belief == "counts", name == "recurrent-ppo"
        )
        if self._counts:
            OpponentCounts(setting.side)  # refuses a seat with nothing to predict
        steps = _PRESETS[name].steps if steps is None else whole(steps, "steps", 1, 10**10)
        rate = None if learning_rate is None else real(learning_rate, "learning_rate", 1e-12, 1)
        self.training_config = TrainingConfig(
            name, training_task(setting, train_on), steps, memory, self._counts, rate
        )
        self.informed = has_trained_against(self.training_config.task.opponent, setting)

    def prepare(self) -> None:
        self._network = _network(self.training_config)


def _builder(name: str) -> Any:
    @passes_on(Trained)
    def build(setting: Setting, **options: Any) -> Trained:
        return Trained(name, setting, **options)

    return build


ppo, a2c, dqn, recurrent_ppo = map(_builder, _PRESETS)


def train(config: TrainingConfig, callback: Any = None) -> Any:
    """A trained model. It learns from payoffs scaled to a range of 1, so one preset serves every game."""
    preset, task = _PRESETS[config.name], config.task
    payoffs = task.game.payoffs(task.seat)
    # Rewards are centred only where every episode has the same length.
    middle = payoffs.mean() if task.continuation == 1 else 0.0
    scale = np.ptp(payoffs) or 1.0
    wrappers: list[Any] = [lambda env: TransformReward(env, lambda rewards: (rewards - middle) / scale)]
    if config.counts:
        wrappers.append(CountBelief)
    env = NativeVecEnv(
        "RegretEnvs/Matrix-v0",
        preset.environments,
        wrappers,
        game=task.game,
        opponent=task.opponent,
        seat=task.seat,
        rounds=task.rounds,
        memory=config.memory,
        continuation=task.continuation,
    )
    settings = deepcopy(preset.settings)
    if config.learning_rate:
        settings["learning_rate"] = config.learning_rate
    layers = "MlpLstmPolicy" if config.name == "recurrent-ppo" else "MlpPolicy"
    with _isolated():
        model = _lazy.load(preset.algorithm)(layers, env, seed=task.seed % 2**32, device="cpu", **settings)
        model.set_logger(Logger(None, []))  # the default makes a temporary folder for each model
        env.seed(task.environment_seed)
        model.learn(config.steps, callback)
    model.policy.set_training_mode(False)
    return model


@lru_cache(maxsize=16)
def _network(config: TrainingConfig) -> Any:
    """Cached, so that an agent that trains on a pool does so once, and not for each opponent."""
    return train(config).policy


@contextmanager
def _isolated() -> Iterator[None]:
    """One thread, so that the weights do not depend on the cores. It restores the random generators."""
    threads, python_state, numpy_state = torch.get_num_threads(), random.getstate(), np.random.get_state()
    torch.set_num_threads(1)
    try:
        with torch.random.fork_rng(devices=[]):
            yield
    finally:
        torch.set_num_threads(threads)
        random.setstate(python_state)
        np.random.set_state(numpy_state)
