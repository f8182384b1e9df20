"""The values of `values.py` for many payoff tables against one machine.

A *node* is a round and a state that the machine can be in then. A pool's states of knowledge seldom recur, so
there are hardly more nodes than states, and V is kept for the nodes alone.
"""

from typing import Any

import numpy as np

from regret_envs._checks import Floats, Ints, require_within_limit
from regret_envs._compiled import Pointer, compiled, compiled_without_allocation, inlined, pointer
from regret_envs.games.strategy import Strategy
from regret_envs.games.values import state_value

_TOO_LARGE = "lookahead over these tables, rounds and opponent states"


class ManyTablesLookahead:
    """`tables` is (T, A, Y). `sees_reply` is true for a second mover."""

    def __init__(
        self, tables: Floats, opponent: Strategy, rounds: int, continuation: float, sees_reply: bool
    ) -> None:
        self._tables, self._continuation = tables, continuation
        following = np.ascontiguousarray(opponent.transitions.transpose(0, 2, 1))
        require_within_limit(rounds * max(len(following), len(tables)), _TOO_LARGE)
        reached = _reached(following, opponent.starts, rounds)
        round, state = np.nonzero(reached[:-1])
        require_within_limit((len(state) + 1) * max(len(tables), tables[0].size), _TOO_LARGE)
        self._nodes = np.full(reached.shape, len(state))  # one last node stands for the episode's end
        self._nodes[round, state] = np.arange(len(state))
        self._following = self._nodes[round[:, None, None] + 1, following[state]]
        np.minimum(self._nodes, len(state) - 1, out=self._nodes)  # a slot that is over may still ask
        mu = opponent.policy.reshape(len(following), -1, tables.shape[2])
        # By NumPy, which asks for huge pages. Slots crowd into few nodes, so a node's values lie together.
        self._values = np.empty((len(state) + 1, len(tables)))
        _write_values(tables, mu, state.copy(), self._following, continuation, sees_reply, self._values)

    def payoffs(self, round: Any, state: Any, table: Any) -> Floats:
        """R_t for one round, state and table, or for arrays of them."""
        if isinstance(round, int):
            later = self._values[self._following[self._nodes[round, state]], table]
            one: Floats = self._tables[table] + self._continuation * later
            return one
        out = np.empty((len(round), *self._tables.shape[1:]))
        kept = self._tables, self._values, self._nodes, self._following
        _write_tables(*kept, self._continuation, round, state, table, out)
        return out


@compiled
def _reached(following: Ints, starts: Ints, rounds: int) -> Any:
    reached = np.zeros((rounds + 1, len(following)), np.bool_)
    for state in starts:
        reached[0, state] = True
    for round in range(rounds):
        for state in range(len(following)):
            if reached[round, state]:
                for after in following[state].flat:
                    reached[round + 1, after] = True
    return reached


@compiled
def _write_values(
    tables: Floats,
    mu: Floats,
    states: Ints,
    following: Ints,
    continuation: float,
    sees_reply: bool,
    values: Floats,
) -> None:
    own = np.zeros(len(values))
    for table, payoffs in enumerate(tables):
        for node in range(len(states) - 1, -1, -1):
            chances = mu[states[node]]
            own[node] = state_value(payoffs, chances, following[node], own, continuation, sees_reply, False)
        for node, value in enumerate(own):
            values[node, table] = value


@inlined
def _write_sized(size: int, kept: Any, continuation: float, places: Any, out: Pointer) -> None:
    """The values are fetched in a short loop of their own, so that many of its cache misses overlap."""
    (tables, values, nodes, following), (round, state, table) = kept, places
    payoffs, later, node_at, after = pointer(tables), pointer(values), pointer(nodes), pointer(following)
    for i in range(len(round)):
        node = node_at[round[i] * nodes.shape[1] + state[i]]
        for cell in range(size):
            out[i * size + cell] = after[node * size + cell] * len(tables) + table[i]  # where its value is
    for at in range(len(round) * size):
        out[at] = later[int(out[at])]
    for i in range(len(round)):
        for cell in range(size):
            out[i * size + cell] = payoffs[table[i] * size + cell] + continuation * out[i * size + cell]


@compiled_without_allocation
def _write_tables(
    tables: Floats,
    values: Floats,
    nodes: Ints,
    following: Ints,
    continuation: float,
    round: Ints,
    state: Ints,
    table: Ints,
    out: Floats,
) -> None:
    kept, size = (tables, values, nodes, following), tables.size // len(tables)
    if size == 4:  # the compiler unrolls a constant size
        _write_sized(4, kept, continuation, (round, state, table), pointer(out))
    else:
        _write_sized(size, kept, continuation, (round, state, table), pointer(out))
