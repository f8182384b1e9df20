"""Agents that work out their play from the opponent's machine: the oracle, and those told only a pool."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from regret_envs._checks import Floats, Ints, one_hot
from regret_envs.agents.learners import best_response, decisions_with_beliefs
from regret_envs.errors import DoesNotFit
from regret_envs.games import Strategy
from regret_envs.games.strategies import constant
from regret_envs.games.strategy import pool_machine
from regret_envs.games.worth import told_the_opponent, told_the_pool
from regret_envs.policy import Decision, RunningSummary, Setting, View
from regret_envs.protocol import Stateless


class _Planner(Stateless):
    """Plans against a pool, which may have one member. Its belief and reaction are the true ones."""

    plays_one_game = True

    def __init__(self, setting: Setting, pool: Strategy) -> None:
        self._side, self._rounds = setting.side, setting.rounds
        self._worth = told_the_pool(setting.side, pool, setting.rounds, setting.continuation)
        self._state = RunningSummary(self._first_state, self._next_state)

    def act_batch(self, views: Sequence[View]) -> list[Decision]:
        if views[0].rounds != self._rounds:
            raise ValueError(f"this agent was made for {self._rounds} rounds, not {views[0].rounds}")
        side, nodes = (
            self._side,
            np.array([self._state(view) + (view.information_set or 0) for view in views]),
        )
        rounds = np.array([view.round for view in views])
        mu = side.rows(side.mu_after_seeing(self._worth.prediction(nodes), [view.offer for view in views]))
        return decisions_with_beliefs(
            views, self._policies(rounds, nodes, mu), mu, lambda _: self._worth.reactions(nodes)
        )

    def _policies(self, rounds: Ints, nodes: Ints, mu: Floats) -> Floats:
        """The best move over the rest of the episode. μ is (n, 1 or A, Y)."""
        values = (self._worth.payoffs(rounds, nodes) * mu).sum(axis=2)
        return one_hot(values.argmax(axis=1), self._side.actions)

    def _first_state(self, view: View) -> int:
        return self._worth.start

    def _next_state(self, state: int, own: int, other: int) -> int:
        return int(self._worth.opponent.transitions[state, other, own])


class Oracle(_Planner):
    """The best play by an agent that is told its opponent."""

    informed = True

    def __init__(self, setting: Setting) -> None:
        if not isinstance(setting.opponent, Strategy) or len(setting.opponent.starts) > 1:
            raise DoesNotFit(
                "it must be told its opponent, as it is in a run against one finite-state strategy"
            )
        super().__init__(setting, setting.opponent)


class BayesOptimal(_Planner):
    """The best play by an agent that is told only the pool. It has no avoidable regret."""

    def __init__(self, setting: Setting) -> None:
        super().__init__(setting, told_pool(setting))


class BayesGreedy(BayesOptimal):
    """Knows all that `BayesOptimal` knows, and takes the best move for this round alone.

    In a hand, that is the best move if it were to play at random afterwards.
    """

    def _policies(self, rounds: Ints, nodes: Ints, mu: Floats) -> Floats:
        return best_response(self._worth.greedy_payoffs(nodes), mu, self._worth.legal(nodes))


class BestConstant(Stateless):
    """Reads the payoffs and ignores the history: it plays the one action that earns most against the pool."""

    plays_one_game = True

    def __init__(self, setting: Setting) -> None:
        self._side = setting.side
        self._worth = told_the_opponent(
            setting.side, told_pool(setting), setting.rounds, setting.continuation
        )

    def act_batch(self, views: Sequence[View]) -> list[Decision]:
        return [Decision(self._policy[view.information_set or 0]) for view in views]

    @cached_property
    def _policy(self) -> Floats:
        best = constant(self._side, action=int(self._worth.constant_returns().argmax()))
        return best.fitted(self._side).policy.reshape(-1, self._side.actions)


def told_pool(setting: Setting) -> Strategy:
    if setting.pool:
        return pool_machine(setting.pool)
    if setting.pool is None and isinstance(setting.opponent, Strategy):  # made by `make_agent`
        return setting.opponent
    raise DoesNotFit("it must be told a pool of finite-state strategies, as a run does with --told pool")
