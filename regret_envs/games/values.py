"""Exact values against a finite-state opponent, by backward induction.

R_t[a, y] = R[a, y] + γ·V_{t+1}(next state) and V_t = max_a Σ_y μ(y)·R_t[a, y], with V = 0 after the last
round. A responder sees y first, so for it the max is inside the sum. Certified on R_t, a round's regret is
what it costs over the rest of the episode.
"""

from functools import cached_property
from typing import Any

import numpy as np

from regret_envs._checks import Floats, Ints, affordable
from regret_envs._compiled import compiled
from regret_envs.games.game import Side
from regret_envs.games.strategy import Strategy


class Lookahead:
    """A seat's prospects against a fitted strategy. γ is the chance that play continues."""

    def __init__(self, side: Side, opponent: Strategy, rounds: int, continuation: float = 1.0) -> None:
        affordable((rounds + 1) * len(opponent.policy), "lookahead over these rounds and opponent states")
        self._side, self._opponent, self._rounds, self._continuation = side, opponent, rounds, continuation
        self._following = np.ascontiguousarray(opponent.transitions.transpose(0, 2, 1))

    def payoffs(self, round: Any, state: Any) -> Floats:
        """R_t for one round and state, or for arrays of them."""
        later = round + 1 if isinstance(round, int) else round[:, None, None] + 1
        table: Floats = self._side.payoffs + self._continuation * self._values[later, self._following[state]]
        return table

    def best_return(self) -> float:
        """V*: the expected return of the best play by an agent that is told the opponent."""
        return float(self._values[0, self._opponent.starts].mean())

    def uniform_return(self) -> float:
        """The expected return of uniform play."""
        return float(self._induce(uniform=True)[0, self._opponent.starts].mean())

    @cached_property
    def _values(self) -> Floats:
        return self._induce(uniform=False)

    def _induce(self, uniform: bool) -> Floats:
        policy = self._opponent.policy
        mu = policy.reshape(len(policy), -1, policy.shape[-1])
        return _backward_induction(
            self._side.payoffs,
            mu,
            self._following,
            self._rounds,
            self._continuation,
            self._side.responds,
            uniform,
        )


@compiled
def _backward_induction(
    payoffs: Floats,
    mu: Floats,
    following: Ints,
    rounds: int,
    continuation: float,
    responds: bool,
    uniform: bool,
) -> Floats:
    states, actions, replies = following.shape
    values = np.zeros((rounds + 1, states))
    for t in range(rounds - 1, -1, -1):
        for state in range(states):
            if responds and not uniform:
                for y in range(replies):
                    best = -np.inf
                    for a in range(actions):
                        best = max(best, payoffs[a, y] + continuation * values[t + 1, following[state, a, y]])
                    values[t, state] += mu[state, 0, y] * best
                continue
            best, total = -np.inf, 0.0
            for a in range(actions):
                value = 0.0
                for y in range(replies):
                    chance = mu[state, a if mu.shape[1] > 1 else 0, y]
                    value += chance * (payoffs[a, y] + continuation * values[t + 1, following[state, a, y]])
                best, total = max(best, value), total + value
            values[t, state] = total / actions if uniform else best
    return values
