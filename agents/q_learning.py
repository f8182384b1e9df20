"""Tabular Q-learning (Watkins, 1989): trained first, then frozen and greedy."""

from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from random import Random
from typing import Any

import numpy as np

from regret_envs._checks import probability, whole
from regret_envs.agents.learners import best_response
from regret_envs.agents.training import TrainingTask, has_trained_against, training_task
from regret_envs.envs.rules import ObservationWindow, Rules
from regret_envs.envs.single import GameEnv
from regret_envs.policy import Decision, Setting, View
from regret_envs.protocol import Stateless


class QLearning(Stateless):
    """Its state is the observation: the round and the last joint action. The step size is visits^−0.7."""

    trains, has_learned_its_game, rounds_remembered = True, True, 1

    def __init__(
        self,
        setting: Setting,
        *,
        steps: int = 100_000,
        exploration: float = 0.3,
        train_on: list[str] | None = None,
    ) -> None:
        self._task = training_task(setting, train_on)
        self._schedule = whole(steps, "steps", 1, 10**9), probability(exploration, "exploration")
        self.informed = has_trained_against(self._task.opponent, setting)

    def prepare(self) -> None:
        self._values = _trained(self._task, *self._schedule)

    def act_batch(self, views: Sequence[View]) -> list[Decision]:
        task = self._task
        unseen = [0.0] * task.game.side(task.seat).actions
        values = np.array([self._values.get(self._state(view), unseen) for view in views])
        policies = best_response(values[:, :, None], np.ones((len(views), 1, 1)))  # a table of one column
        return [Decision(policy) for policy in policies]

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "_course" in state:  # from the first release
            state["_task"] = state.pop("_course")
        vars(self).update(state)

    def _state(self, view: View) -> bytes:
        window = ObservationWindow(Rules(view.game, view.rounds), view.seat)
        if view.history:
            window.record(*view.history[-1])
        return window.observe(view.round, view.offer).tobytes()


@lru_cache(maxsize=4)
def _trained(task: TrainingTask, steps: int, exploration: float) -> dict[bytes, list[float]]:
    env = GameEnv(task.game, task.opponent, task.seat, rounds=task.rounds, continuation=task.continuation)
    actions, random = range(env.side.actions), Random(task.seed)
    values: dict[bytes, list[float]] = defaultdict(lambda: [0.0] * len(actions))
    visits: dict[tuple[bytes, int], int] = defaultdict(int)
    state = env.reset(seed=task.environment_seed)[0].tobytes()
    for _ in range(steps):
        row = values[state]
        action = (
            random.choice(actions) if random.random() < exploration else max(actions, key=row.__getitem__)
        )
        observation, reward, over, _, _ = env.step(action)
        following = (env.reset()[0] if over else observation).tobytes()
        visits[state, action] += 1
        target = reward + (0.0 if over else max(values[following]))
        row[action] += (target - row[action]) * visits[state, action] ** -0.7
        state = following
    return dict(values)
