"""A game of turns as flat arrays.

A *history* is all that has happened so far: the deals and the moves. Histories are numbered by their length,
so a parent comes before its children, and those stand side by side. An *information set* is the histories
that the seat to move cannot tell apart.
"""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from regret_envs._checks import Floats, Ints

CHANCE, END = -1, -2  # in place of a seat


class TreeObservations(NamedTuple):
    """`distinct` has a row for each observation, and `of_history` (histories, 2) the row that a seat gets."""

    distinct: NDArray[np.float32]
    of_history: Ints


@dataclass(frozen=True, eq=False)
class Tree:
    """Each array has an entry for each history.

    Every seat moves in every hand. One that would not gets a forced move at the end, with action 0.

    Attributes:
        source: OpenSpiel's name for the game.
        mover: a seat, `CHANCE` or `END`.
        first_child: it has one more entry, so that history h's children end where those of h + 1 begin.
        move: the action, or chance's outcome, that led here.
        chance: that outcome's probability; 1 after an action.
        name: that move's place in `names`.
        returns: (histories, 2), what each seat has won where the hand ends.
        information_set: the mover's, as a place in its `information`.
        observations: None in a tree that comes from a run folder, for a report needs none.
    """

    source: str
    actions: int
    mover: Ints
    first_child: Ints
    move: Ints
    chance: Floats
    name: Ints
    returns: Floats
    information_set: Ints
    names: tuple[str, ...]
    information: tuple[tuple[str, ...], ...]
    observations: TreeObservations | None = None

    def arrays(self) -> dict[str, Any]:
        names = "mover", "first_child", "move", "chance", "name", "returns", "information_set"
        return {name: getattr(self, name) for name in names}

    @cached_property
    def digest(self) -> str:
        """Of the rules alone, and not of the words for them."""
        parts = [array.astype("<f8") for name, array in self.arrays().items() if name != "name"]
        return hashlib.sha256(b"".join(part.tobytes() for part in parts)).hexdigest()[:16]

    @cached_property
    def parent(self) -> Ints:
        """The first history is its own."""
        return np.append(0, np.repeat(np.arange(len(self.mover)), np.diff(self.first_child)))

    @cached_property
    def levels(self) -> list[slice]:
        """The histories of each length, from 1."""
        edges = [1]
        while edges[-1] < len(self.mover):
            edges.append(int(self.first_child[edges[-1]]))
        return list(map(slice, edges, edges[1:]))

    @cached_property
    def turns_taken(self) -> Ints:
        """(3, histories): how often each seat, and then chance, has moved before."""
        counts = np.zeros((3, len(self.mover)), np.int64)
        for level in self.levels:
            parent = self.parent[level]
            counts[:, level] = counts[:, parent] + (self.mover[parent] == np.array([[0], [1], [CHANCE]]))
        return counts

    @cached_property
    def turn(self) -> Ints:
        """How often the one who moves here has moved before."""
        turns: Ints = self.turns_taken[self.mover.clip(CHANCE), np.arange(len(self.mover))]
        return turns

    @cached_property
    def luck(self) -> Floats:
        """The probability of all of chance's outcomes so far."""
        luck = np.ones(len(self.mover))
        for level in self.levels:
            luck[level] = luck[self.parent[level]] * self.chance[level]
        return luck

    @cached_property
    def last_own_move(self) -> Ints:
        """(2, histories): each seat's latest move, as 1 + set × actions + action; 0 before its first."""
        latest = np.zeros((2, len(self.mover)), np.int64)
        for level in self.levels:
            parent = self.parent[level]
            made = 1 + self.information_set[parent] * self.actions + self.move[level]
            latest[:, level] = np.where(self.mover[parent] == np.array([[0], [1]]), made, latest[:, parent])
        return latest

    @cached_property
    def thresholds(self) -> Floats:
        """A draw from [0, 1) selects the first of chance's outcomes whose threshold exceeds it."""
        thresholds, parents = np.zeros(len(self.mover)), np.flatnonzero(self.mover == CHANCE)
        child, end, total = self.first_child[parents], self.first_child[parents + 1], np.zeros(len(parents))
        while len(child):
            total, goes_on = total + self.chance[child], child + 1 < end
            thresholds[child] = np.where(goes_on, total, 2.0)  # rounding may leave the total just under 1
            child, end, total = child[goes_on] + 1, end[goes_on], total[goes_on]
        return thresholds

    def path(self, history: int) -> list[int]:
        """The histories on the way to this one, itself included and the empty one left out."""
        path = []
        while history:
            path.append(history)
            history = int(self.parent[history])
        return path[::-1]

    def move_number(self, number: int) -> Ints:
        """For each history, its move of this number, counted from 0. -1 if it is shorter."""
        moves = np.full(len(self.mover), -1)
        moves[self.levels[number]] = self.move[self.levels[number]]
        for level in self.levels[number + 1 :]:
            moves[level] = moves[self.parent[level]]
        return moves
