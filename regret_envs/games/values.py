"""Exact values against a finite-state opponent, by backward induction.

R_t[a, y] = R[a, y] + γ·V_{t+1}(next state) and V_t = max_a Σ_y μ(y)·R_t[a, y], with V = 0 after the last
round. A second mover sees y first, so for it the max is inside the sum. Certified on R_t, a round's regret is
what it costs over the rest of the episode.
"""

import math
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from regret_envs._checks import Floats, Ints, require_within_limit
from regret_envs._compiled import compiled, inlined
from regret_envs.games.sides import Side
from regret_envs.games.strategy import Strategy

_BLOCK = 2**14  # to save memory, V is stored once in this many rounds and recomputed for those in between


def expected_rounds(cap: Any, continuation: float) -> Any:
    return cap if continuation == 1 else (1 - continuation**cap) / (1 - continuation)


def kept_rounds(rounds: int) -> int:
    """How many rounds of values are in memory at once."""
    return min(rounds, _BLOCK) + 1


class Lookahead:
    """A seat's `Worth` against a fitted strategy, whose states are the nodes. γ is the continuation."""

    def __init__(self, side: Side, opponent: Strategy, rounds: int, continuation: float = 1.0) -> None:
        self._side, self.opponent, self._rounds, self._continuation = side, opponent, rounds, continuation
        self._following = np.ascontiguousarray(opponent.transitions.transpose(0, 2, 1))
        self._window, self.start = (0, np.empty((0, 0))), int(opponent.starts[0])

    def payoffs(self, round: Any, state: Any) -> Floats:
        """R_t for one round and state, or for arrays of them."""
        if isinstance(round, int):
            first, values = self._values(round, round + 1)
            later = values[round + 1 - first].take(self._following[state])
            table: Floats = self._side.payoffs + self._continuation * later
            return table
        first, values = self._values(int(round.min()), int(round.max()) + 1)
        return _tables(
            self._side.payoffs,
            self._continuation,
            values,
            self._following,
            round + 1 - first,
            state.astype(np.int64),
        )

    def one_step_payoffs(self, round: Ints, state: Ints) -> Floats:
        return self._side.payoffs

    def greedy_payoffs(self, state: Ints) -> Floats:
        return self._side.payoffs

    def prediction(self, state: Ints) -> Floats:
        return self.opponent.policy.take(state, axis=0)

    def legal(self, state: Ints) -> None:
        """Every action is."""

    def endings(self, state: Ints) -> None:
        """No action ends the episode."""

    def has(self, round: Ints, state: Ints) -> bool:
        states = len(self._following)
        return bool(
            min(round.min(), state.min()) >= 0 and round.max() < self._rounds and state.max() < states
        )

    def best_return(self) -> float:
        """V*: the expected return of the best play by an agent that is told the opponent."""
        return float(self._best[0][self.opponent.starts].mean())

    def uniform_return(self) -> float:
        """The expected return of uniform play."""
        return float(self._checkpoints(uniform=True)[0][self.opponent.starts].mean())

    def worst_return(self) -> float:
        """The expected return of the worst play."""
        reverse = replace(self._side, payoffs=-self._side.payoffs)
        return -Lookahead(reverse, self.opponent, self._rounds, self._continuation).best_return()

    def constant_returns(self) -> Floats:
        """For each action, the expected return of playing it in every round."""
        side, machine, returns = self._side, self.opponent, []
        for action in range(side.actions):
            only = replace(side, payoffs=side.payoffs[[action]], labels=side.labels[action : action + 1])
            policy = side.mu_for_actions(machine.policy, np.full(len(machine.policy), action))
            facing = Strategy(policy, machine.transitions[:, :, [action]], machine.starts.tolist())
            returns.append(Lookahead(only, facing, self._rounds, self._continuation).best_return())
        return np.array(returns)

    def reactions(self, state: Ints) -> Floats:
        """(n, A, Y): the chance of each next move by a simultaneous opponent, after each action now."""
        policy = self.opponent.policy
        distinct, places = np.unique(state, return_inverse=True)
        reactions: Floats = np.einsum("ny,nayz->naz", policy[distinct], policy[self._following[distinct]])
        return reactions[places]

    @cached_property
    def _best(self) -> dict[int, Floats]:
        return self._checkpoints(uniform=False)

    def _checkpoints(self, uniform: bool) -> dict[int, Floats]:
        kept, end = {self._rounds: np.zeros(len(self._following))}, self._rounds
        has_settled = False  # with a continuation below 1, V converges far from the last round
        for start in reversed(range(0, self._rounds, _BLOCK)):
            if not has_settled:
                values = self._induce(kept[end], end - start, uniform)
                first, has_settled = values[0].copy(), np.array_equal(values[0], values[1])
            kept[start], end = first, start
        return kept

    def _values(self, low: int, high: int) -> tuple[int, Floats]:
        """V for whole blocks that cover rounds `low` to `high`. Returns their first round, and V."""
        first, values = self._window
        if low < first or high >= first + len(values):
            first, end = low - low % _BLOCK, min(math.ceil(high / _BLOCK) * _BLOCK, self._rounds)
            values = self._induce(self._best[end], end - first, uniform=False)
            self._window = first, values
        return first, values

    def _induce(self, final: Floats, rounds: int, uniform: bool) -> Floats:
        require_within_limit((rounds + 1) * len(final), "lookahead over these rounds and opponent states")
        side, policy = self._side, self.opponent.policy
        mu = policy.reshape(len(policy), -1, policy.shape[-1])
        values = np.zeros((rounds + 1, len(final)))
        values[-1] = final
        _fill_backwards(
            values, side.payoffs, mu, self._following, self._continuation, not side.predicts, uniform
        )
        return values


@compiled
def _tables(
    payoffs: Floats, continuation: float, values: Floats, following: Ints, later: Ints, state: Ints
) -> Floats:
    tables = np.empty((len(state), *payoffs.shape))
    for i in range(len(state)):
        for a in range(payoffs.shape[0]):
            for y in range(payoffs.shape[1]):
                tables[i, a, y] = payoffs[a, y] + continuation * values[later[i], following[state[i], a, y]]
    return tables


@inlined
def state_value(
    payoffs: Floats,
    mu: Floats,
    following: Ints,
    later: Floats,
    continuation: float,
    sees_reply: bool,
    uniform: bool,
) -> float:
    """V in one state. `following` (A, Y) holds the places in `later` of the next round's V."""
    actions, replies = payoffs.shape
    total = 0.0
    if sees_reply and not uniform:
        for y in range(replies):
            best = -np.inf
            for a in range(actions):
                best = max(best, payoffs[a, y] + continuation * later[following[a, y]])
            total += mu[0, y] * best
        return total
    best = -np.inf
    for a in range(actions):
        value = 0.0
        for y in range(replies):
            value += mu[a if len(mu) > 1 else 0, y] * (payoffs[a, y] + continuation * later[following[a, y]])
        best, total = max(best, value), total + value
    return total / actions if uniform else best


@compiled
def _fill_backwards(
    values: Floats,
    payoffs: Floats,
    mu: Floats,
    following: Ints,
    continuation: float,
    sees_reply: bool,
    uniform: bool,
) -> None:
    states = len(following)
    for t in range(len(values) - 2, -1, -1):
        for state in range(states):
            values[t, state] = state_value(
                payoffs, mu[state], following[state], values[t + 1], continuation, sees_reply, uniform
            )
        if continuation < 1.0 and (values[t] == values[t + 1]).all():
            for earlier in range(t):  # assigning a slice would take seconds to compile
                for state in range(states):
                    values[earlier, state] = values[t, state]
            return
