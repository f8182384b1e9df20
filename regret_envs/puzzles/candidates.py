"""Drawing many pairs of positions at once, each pair on its own. Few of them will turn out to be puzzles."""

from typing import Any, NamedTuple

import numpy as np

from regret_envs._checks import Bools, Ints
from regret_envs.games.strategy import pooled
from regret_envs.puzzles.position import LARGEST_PAYOFF, MEMBERS, SKILLS, Position, Skill, member
from regret_envs.puzzles.recipe import Difficulty

LONGEST_HISTORY = 3


class Candidates(NamedTuple):
    """Positions, with a row for each in every array.

    Attributes:
        payoffs: (n, 2, 2, 2), the row player's table and the column player's.
        order: (n, all members), a shuffle of `MEMBERS`. The pool is its first `size`.
        history: (n, LONGEST_HISTORY, 2), of which the first `played` rounds count.
    """

    payoffs: Ints
    order: Ints
    size: Ints
    history: Ints
    played: Ints
    rounds_left: Ints
    seed: Ints

    def take(self, rows: Any) -> "Candidates":
        return Candidates(*(column[rows] for column in self))

    def in_pool(self) -> Bools:
        """(n, all members), in the order of `order`."""
        return np.arange(len(MEMBERS)) < self.size[:, None]

    def is_possible(self) -> Bools:
        """Whether some member of the pool could have played the history."""
        everyone = pooled(list(map(member, MEMBERS)))
        states, could = everyone.starts[self.order], self.in_pool()
        for round, (own, other) in enumerate(self.history.transpose(1, 2, 0)[..., None]):
            could &= (everyone.policy[states, other] > 0) | (round >= self.played[:, None])
            states = everyone.transitions[states, other, own]
        return np.asarray(could.any(axis=1))

    def position(self, row: int, skill: Skill, pair: int) -> Position:
        payoffs, order, size, history, played, rounds_left, seed = (each[row].tolist() for each in self)
        own, other = (((cc, cd), (dc, dd)) for (cc, cd), (dc, dd) in payoffs)
        members, moves = tuple(MEMBERS[each] for each in order[:size]), tuple(map(tuple, history[:played]))
        return Position(skill, pair, own, other, members, moves, rounds_left, seed)


class CandidateDrawer:
    """The pairs of one skill. NumPy promises a generator's raw bits for ever, so it uses nothing else."""

    def __init__(self, seed: int, skill: Skill, difficulty: Difficulty) -> None:
        self._bits = np.random.PCG64([seed, SKILLS.index(skill)])
        self._skill, self._difficulty = skill, difficulty

    def pairs(self, count: int) -> tuple[Candidates, Candidates]:
        """Up to `count` positions and their twins, without those in which a history is not possible."""
        first = self._positions(count)
        second = self._twins(first)
        is_swapped = self._from(0, 1, count) == 1
        for one, other in zip(first, second, strict=True):
            one[is_swapped], other[is_swapped] = other[is_swapped], one[is_swapped]
        kept = first.is_possible() & second.is_possible()
        return first.take(kept), second.take(kept)

    def _positions(self, count: int) -> Candidates:
        order = self._from(0, 2**32 - 1, count, len(MEMBERS)).argsort(axis=1, kind="stable")
        size = self._from(*self._difficulty.members, count)
        return Candidates(
            payoffs=self._from(0, LARGEST_PAYOFF, count, 2, 2, 2),
            order=order,
            size=size,
            history=self._histories(order, size),
            played=self._from(0, LONGEST_HISTORY, count),
            rounds_left=self._from(*self._difficulty.rounds_left, count),
            seed=self._from(0, 2**32 - 1, count),
        )

    def _twins(self, positions: Candidates) -> Candidates:
        """Each with one thing drawn again. Where that changes nothing, the best move stays too."""
        count = len(positions.size)
        twins = positions.take(rows := np.arange(count))
        if self._skill == "payoffs":
            own, other = self._from(0, 1, 2, count)
            twins.payoffs[rows, 0, own, other] = self._from(0, LARGEST_PAYOFF, count)
        elif self._skill == "history":
            twins.history[:] = self._histories(twins.order, twins.size)
        elif self._skill == "horizon":
            twins.rounds_left[:] = self._from(*self._difficulty.rounds_left, count)
        else:
            twins.order[rows, self._from(0, twins.size - 1, count)] = twins.order[rows, twins.size]
        return twins

    def _histories(self, order: Ints, size: Ints) -> Ints:
        """Uniform moves for the agent, and one member's moves for the other."""
        everyone, count = pooled(list(map(member, MEMBERS))), len(size)
        state = everyone.starts[order[np.arange(count), self._from(0, size - 1, count)]]
        rounds = []
        for own in self._from(0, 1, LONGEST_HISTORY, count):
            other = 1 * (self._from(0, 2**32 - 1, count) >= everyone.policy[state, 0] * 2**32)
            state = everyone.transitions[state, other, own]
            rounds.append((own, other))
        return np.ascontiguousarray(np.transpose(rounds, (2, 0, 1)))

    def _from(self, least: int, most: Any, *shape: int) -> Ints:
        """Whole numbers, both ends included."""
        drawn: Ints = least + (self._bits.random_raw(shape) >> np.uint64(1)).astype(np.int64) % (
            most - least + 1
        )
        return drawn
