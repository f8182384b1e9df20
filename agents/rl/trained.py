"""Baselines that Stable-Baselines3 trains on the spot."""

import random
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Any, Literal, NamedTuple

import numpy as np
import torch
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.utils import LinearSchedule

from regret_envs import _lazy, limits
from regret_envs._checks import real, whole
from regret_envs.agents.rl.network import NetworkPolicy, require_playable
from regret_envs.agents.rl.presets import PRESETS, preset_for
from regret_envs.agents.rl.rewards import TrainingReward
from regret_envs.agents.training import (
    TrainingTask,
    fitting_games,
    has_trained_against,
    training_regret,
    training_task,
)
from regret_envs.certificate.scored import RegretKind
from regret_envs.games import Game
from regret_envs.policy import Setting
from regret_envs.specs.options import passes_on
from regret_envs.wrappers.count_belief import CountBelief, OpponentCounts
from regret_envs.wrappers.sb3_env import NativeVecEnv


class TrainingConfig(NamedTuple):
    """Everything on which a trained network depends.

    Attributes:
        games: those of `train_games`, if it is given. The network then sees the payoffs.
        regret: the kind that it trains on, in place of the points.
    """

    name: str
    task: TrainingTask
    steps: int
    memory: int
    counts: bool
    learning_rate: float | None
    games: tuple[Game, ...] = ()
    regret: RegretKind | None = None


class Trained(NetworkPolicy):
    """A network that the algorithm `name` trains in `prepare`.

    Args:
        memory: the past rounds that the network sees.
        belief: "counts" shows it a count-based prediction of the opponent, which is then its belief.
        train_on: a pool of strategies to train against, in place of the opponent.
        train_games: tables to train on, in place of the one that it plays. It then sees the payoffs.
        reward: "regret" trains it on minus the played regret, of the kind on which it is scored.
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
        train_games: list[str] | None = None,
        reward: Literal["points", "regret"] = "points",
    ) -> None:
        require_playable(
            setting.side,
            masks=name == "maskable-ppo",
            memory=memory != 1,
            belief=belief != "none",
            train_games=train_games is not None,
        )
        games = () if train_games is None else fitting_games(setting.game, train_games)
        preset = preset_for(name, bool(games), reward == "regret")
        _lazy.load(preset.algorithm)
        memory = whole(memory, "memory", 0, limits.MEMORY)
        super().__init__(memory, belief == "counts", name == "recurrent-ppo", observe_payoffs=bool(games))
        if self._counts:
            OpponentCounts(setting.side)  # refuses a seat with nothing to predict
        steps = preset.steps if steps is None else whole(steps, "steps", 1, 10**10)
        rate = None if learning_rate is None else real(learning_rate, "learning_rate", 1e-12, 1)
        task = training_task(setting, train_on)
        if games:  # so that the configuration is the same for every table that it plays
            task = task._replace(game=games[0])
        regret = training_regret(task, setting) if reward == "regret" else None
        self.training_config = TrainingConfig(name, task, steps, memory, self._counts, rate, games, regret)
        self.informed = has_trained_against(task.opponent, setting)
        self.has_learned_its_game = True

    def prepare(self) -> None:
        self._network = _network(self.training_config)


def _builder(name: str) -> Any:
    @passes_on(Trained)
    def build(setting: Setting, **options: Any) -> Trained:
        return Trained(name, setting, **options)

    return build


ppo, a2c, dqn, recurrent_ppo, maskable_ppo = map(_builder, PRESETS)


def train(config: TrainingConfig, callback: Any = None) -> Any:
    preset, task = preset_for(config.name, bool(config.games), bool(config.regret)), config.task
    is_repeated = task.game.kind.is_repeated
    games, centred = config.games or [task.game], is_repeated and task.continuation == 1
    wrappers: list[Any] = [lambda env: TrainingReward(env, games, task.seat, config.regret, centred)]
    if config.counts:
        wrappers.append(CountBelief)
    env = NativeVecEnv(
        "RegretEnvs/Matrix-v0",
        preset.environments,
        wrappers,
        game=config.games or task.game,
        opponent=task.opponent,
        seat=task.seat,
        rounds=task.rounds,
        memory=config.memory,
        continuation=task.continuation,
        observe_payoffs=bool(config.games),
    )
    settings = preset.settings
    if config.learning_rate:
        settings["learning_rate"] = config.learning_rate
    if preset.anneals:
        settings["learning_rate"] = LinearSchedule(first := settings["learning_rate"], first / 100, 1.0)
    layers = "MlpLstmPolicy" if config.name == "recurrent-ppo" else "MlpPolicy"
    with _isolated():
        model = _lazy.load(preset.algorithm)(layers, env, seed=task.seed % 2**32, device="cpu", **settings)
        model.set_logger(Logger(None, []))  # the default makes a temporary folder for each model
        env.seed(task.environment_seed)
        masking = {"use_masking": not is_repeated} if config.name == "maskable-ppo" else {}
        model.learn(config.steps, callback, **masking)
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
