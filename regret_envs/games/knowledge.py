"""A pool of opponents as the agent knows it: one finite-state machine over states of knowledge.

A state of knowledge is a posterior over the pool's members, with each member's own state. Its policy is the
posterior's prediction of the next move, and each round leads to one new state of knowledge. The best play
against this machine is the Bayes-optimal policy, and lookahead regret against it is avoidable regret.
"""

from functools import lru_cache

import numpy as np

from regret_envs import limits
from regret_envs._checks import Bools, Floats, Ints
from regret_envs._compiled import compiled
from regret_envs.games.sides import Side
from regret_envs.games.strategy import Strategy
from regret_envs.games.values import Lookahead, kept_rounds

_DIGITS = 9  # posteriors count as equal if their logarithms agree to this many decimals


def knowledge_machine(pool: Strategy, rounds: int) -> Strategy:
    """The machine for the first `rounds` rounds against `pool`, a fitted strategy with several starts."""
    return _explored(pool, rounds)[0]


def posteriors(pool: Strategy, rounds: int, members: int) -> Floats:
    """For each state of that machine, the chance of each member. They share the pool's starts in order."""
    _, places, shares = np.unique(pool.starts, return_inverse=True, return_counts=True)
    of_each_start = _explored(pool, rounds)[1].take(places, axis=1) / shares[places]
    chances: Floats = of_each_start.reshape(len(of_each_start), members, -1).sum(axis=2)
    return chances


@lru_cache(maxsize=8)
def _explored(pool: Strategy, rounds: int) -> tuple[Strategy, Floats]:
    """The machine, and in each of its states the chance of each distinct start."""
    starts, shares = np.unique(pool.starts, return_counts=True)
    if len(starts) == 1:
        return pool, np.ones((len(pool.policy), 1))
    _, replies, actions = pool.transitions.shape
    most = min(
        limits.KNOWLEDGE_ENTRIES // (replies * actions * len(starts)),
        limits.KNOWLEDGE_MOVES // (replies * actions),
        limits.TABLE_ENTRIES // kept_rounds(rounds),
    )
    # The newest states of knowledge: for each member, its state and its log-probability up to a constant.
    states, logs = starts[None], np.log(shares / shares.max())[None]
    numbers = {_keys(states, logs)[0]: 0}
    chances, policies, transitions = [], [], []
    for round in range(rounds):
        if len(numbers) > most:
            raise ValueError(
                f"this pool has more than {most:,} states of knowledge by round {round + 1:,}, which is too "
                "many to work out the best play against it. Use fewer rounds, or fewer members that play "
                "at random or with noise"
            )
        chances.append(_normalised(logs))
        policies.append(_prediction(pool, states, chances[-1]))
        states, logs = _after_each_round(pool, states, logs)
        known = len(numbers)
        following = np.array([numbers.setdefault(key, len(numbers)) for key in _keys(states, logs)])
        transitions.append(following.reshape(-1, replies, actions))
        found, places = np.unique(following, return_index=True)
        states, logs = states[places[found >= known]], logs[places[found >= known]]
        if not len(states):
            break
    # The remaining states are reached only after the last round, so each may simply lead to itself.
    chances.append(_normalised(logs))
    policies.append(_prediction(pool, states, chances[-1]))
    last = np.arange(len(numbers) - len(states), len(numbers))
    transitions.append(np.broadcast_to(last[:, None, None], (len(last), replies, actions)))
    return Strategy(np.concatenate(policies), np.concatenate(transitions)), np.concatenate(chances)


def _normalised(logs: Floats) -> Floats:
    weights = np.exp(logs)
    chances: Floats = weights / weights.sum(axis=1, keepdims=True)
    return chances


def _prediction(pool: Strategy, states: Ints, chances: Floats) -> Floats:
    mixed: Floats = np.einsum("nk,nk...->n...", chances, pool.policy[states])
    return mixed


def _after_each_round(pool: Strategy, states: Ints, logs: Floats) -> tuple[Ints, Floats]:
    """Bayes' rule, with a row for each state of knowledge, move of the opponent and move of the agent."""
    count, members = states.shape
    following = pool.transitions[states].transpose(0, 2, 3, 1)
    chances = pool.policy[states].reshape(count, members, -1, following.shape[1]).transpose(0, 3, 2, 1)
    with np.errstate(divide="ignore"):
        updated = logs[:, None, None] + np.log(chances)
    # A move that no member makes leaves the posterior as it is. An agent may wrongly expect such a move.
    updated = np.where(np.isneginf(updated).all(axis=-1, keepdims=True), logs[:, None, None], updated)
    updated = np.broadcast_to(updated - updated.max(axis=-1, keepdims=True), following.shape)
    return following.reshape(-1, members), updated.reshape(-1, members)


def _keys(states: Ints, logs: Floats) -> list[bytes]:
    """A hashable key for each state of knowledge. It ignores the states of members that are ruled out."""
    rounded = logs.round(_DIGITS)
    rounded[rounded == 0] = 0.0  # -0.0 has other bytes than 0.0
    rows = np.hstack([np.where(np.isneginf(logs), -1, states), rounded])
    keys: list[bytes] = np.ascontiguousarray(rows).view(f"V{rows[0].nbytes}").ravel().tolist()
    return keys


class Knowledge(Lookahead):
    """A seat's values against a fitted pool. Its `opponent` is the machine of states of knowledge."""

    def __init__(self, side: Side, pool: Strategy, rounds: int, continuation: float = 1.0) -> None:
        super().__init__(side, knowledge_machine(pool, rounds), rounds, continuation)
        self._state = self.start

    def states(self, round: Ints, action: Ints, reply: Ints, told: object = None) -> Ints:
        """The state of knowledge before each round. The rounds continue those of the previous call."""
        actions, replies = self._side.payoffs.shape
        if not ((action >= 0) & (action < actions) & (reply >= 0) & (reply < replies)).all():
            raise ValueError("these rounds hold a move that the game does not have")
        moves = action.astype(np.int64), reply.astype(np.int64)
        states, self._state = follow(self._following, self.start, self._state, round == 0, *moves)
        return states


@compiled
def follow(
    following: Ints, start: int, state: int, begins: Bools, action: Ints, reply: Ints
) -> tuple[Ints, int]:
    """Run a machine over recorded rounds. Returns its state before each, and its state after the last."""
    states = np.empty(len(begins), np.int64)
    for i in range(len(begins)):
        states[i] = start if begins[i] else state
        state = following[states[i], action[i], reply[i]]
    return states, state
