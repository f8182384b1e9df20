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
from regret_envs.envs.making import make_env
from regret_envs.envs.rules import ObservationWindow, Rules
from regret_envs.envs.trees.single import HandEnv
from regret_envs.games.trees.tree import END
from regret_envs.policy import Decision, Setting, View
from regret_envs.protocol import Stateless

_State = bytes | int


class QLearning(Stateless):
    """Its state is the round and the last joint action or, in a game of turns, the information set.

    The step size is visits^−0.7.
    """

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
        actions = self._task.game.side(self._task.seat).actions
        values = np.array([self._values.get(self._state(view), [0.0] * actions) for view in views])
        for row, view in zip(values, views, strict=True):
            if view.legal:
                row[np.isin(range(actions), view.legal, invert=True)] = row.min() - 1 - np.ptp(row)
        policies = best_response(values[:, :, None], np.ones((len(views), 1, 1)))  # a table of one column
        return [Decision(policy) for policy in policies]

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "_course" in state:  # from the first release
            state["_task"] = state.pop("_course")
        vars(self).update(state)

    def _state(self, view: View) -> _State:
        if view.information_set is not None:
            return view.information_set
        window = ObservationWindow(Rules(view.game, view.rounds), view.seat)
        if view.history:
            window.record(*view.history[-1])
        return window.observe(view.round, view.offer).tobytes()


@lru_cache(maxsize=4)
def _trained(task: TrainingTask, steps: int, exploration: float) -> dict[_State, list[float]]:
    env = make_env(task.game, task.opponent, task.seat, rounds=task.rounds, continuation=task.continuation)
    actions, random = range(env.side.actions), Random(task.seed)
    values: dict[_State, list[float]] = defaultdict(lambda: [0.0] * len(actions))
    visits: dict[tuple[_State, int], int] = defaultdict(int)

    def choice(observation: Any) -> tuple[_State, Sequence[int]]:
        """The state, and the legal actions."""
        if not isinstance(env, HandEnv):
            return observation.tobytes(), actions
        if env.side.tree.mover[env.history] == END:  # the hand ended before the seat had a move
            return -1, [0]
        return env.information_set(), np.flatnonzero(env.action_masks()).tolist()

    state, legal = choice(env.reset(seed=task.environment_seed)[0])
    for _ in range(steps):
        row = values[state]
        action = random.choice(legal) if random.random() < exploration else max(legal, key=row.__getitem__)
        observation, reward, over, _, _ = env.step(action)
        following, legal = choice(env.reset()[0] if over else observation)
        visits[state, action] += 1
        target = reward + (0.0 if over else max(map(values[following].__getitem__, legal)))
        row[action] += (target - row[action]) * visits[state, action] ** -0.7
        state = following
    return dict(values)
