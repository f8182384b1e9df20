"""The best play over the whole episode, by an agent that is told the opponent."""

from collections.abc import Sequence

import numpy as np

from regret_envs._checks import one_hot
from regret_envs.agents.make import Stateless
from regret_envs.errors import DoesNotFit
from regret_envs.games import Strategy
from regret_envs.games.values import Lookahead
from regret_envs.policy import Decision, Running, Setting, View


class Oracle(Stateless):
    informed = True

    def __init__(self, setting: Setting) -> None:
        if not isinstance(setting.opponent, Strategy) or len(setting.opponent.starts) > 1:
            raise DoesNotFit("it must be told its opponent, which must be one finite-state strategy")
        self._side, self._opponent = setting.side, setting.opponent
        self._lookahead = Lookahead(setting.side, setting.opponent, setting.rounds, setting.continuation)
        self._rounds = setting.rounds
        self._state = Running(self._first_state, self._next_state)

    def act_batch(self, views: Sequence[View]) -> list[Decision]:
        if views[0].rounds != self._rounds:
            raise ValueError(f"this oracle was made for {self._rounds} rounds, not {views[0].rounds}")
        side, states = self._side, np.array([self._state(view) for view in views])
        tables = self._lookahead.payoffs(np.array([view.round for view in views]), states)
        if side.responds:
            values = tables[np.arange(len(views)), :, [view.offer or 0 for view in views]]
            return [Decision(policy) for policy in one_hot(values.argmax(axis=1), side.actions)]
        mu = self._opponent.policy[states]
        values = (tables * mu.reshape(len(views), -1, side.other_actions)).sum(axis=2)
        beliefs = mu[..., 1] if side.proposes else mu
        return [
            Decision(*pair)
            for pair in zip(one_hot(values.argmax(axis=1), side.actions), beliefs, strict=True)
        ]

    def _first_state(self, view: View) -> int:
        return int(self._opponent.starts[0])

    def _next_state(self, state: int, own: int, other: int) -> int:
        return int(self._opponent.transitions[state, other, own])
