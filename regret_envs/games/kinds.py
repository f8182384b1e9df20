"""The kinds of game. A kind says who sits where; each `Side` says what its seat sees and states.

In every kind here the seats move in order of their numbers. A seat's y is the sum of the others' action
numbers. With one other player, that sum is its action.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np

from regret_envs import limits
from regret_envs._checks import Floats, Ints
from regret_envs.games.sides import CommittedMover, FirstMover, GroupSide, SecondMover, Side

Labels = tuple[str, ...]
# A commitment is an answer to every first move. This holds one in each row, and then their labels.
Commitments = tuple[Ints, Sequence[str]]


class Kind:
    name: str
    sides: tuple[Side, ...]
    is_repeated = True  # whether an episode is rounds of one table, as many as the rules say

    def most_rounds(self, rounds: int) -> int:
        """How often a seat can decide in an episode, where the rules ask for `rounds`."""
        return rounds

    def opposite(self, seat: int) -> Side:
        """All the others as one player, whose actions are the values of y."""
        return self.sides[1 - seat]

    def facing(self, seat: int) -> tuple[Side, Side]:
        """A seat and its opposite, in order of play."""
        return (self.opposite(seat), self.sides[seat]) if seat else (self.sides[seat], self.opposite(seat))

    def parallel_sides(self) -> tuple[Side, ...]:
        """The seats of the parallel form, in which nobody sees a move before making its own."""
        return self.sides


class Simultaneous(Kind):
    name = "simultaneous"

    def __init__(self, row: Floats, column: Floats, labels: Sequence[Labels]) -> None:
        self.sides = Side(*_seated(row, column, labels, 0)), Side(*_seated(row, column, labels, 1))


class TwoStep(Kind):
    """`commitments` are the second mover's actions in the parallel form. The default is all of them."""

    name = "two-step"

    def __init__(
        self,
        row: Floats,
        column: Floats,
        labels: Sequence[Labels],
        commitments: Commitments | None = None,
        roles: Sequence[str] = ("first", "second"),
        rules: Sequence[str | None] = (None, None),
        **facts: Any,
    ) -> None:
        self._commitments = commitments
        self.sides = tuple(
            mover(*_seated(row, column, labels, seat), role=roles[seat], rule=rules[seat], **facts)
            for seat, mover in enumerate((FirstMover, SecondMover))
        )

    def parallel_sides(self) -> tuple[Side, ...]:
        first, second = self.sides
        return first, CommittedMover.of(second, *(self._commitments or self._every_commitment()))

    def _every_commitment(self) -> Commitments:
        second = self.sides[1]
        if second.actions**second.other_actions > limits.ACTIONS:
            raise ValueError(
                f"in the parallel form the second mover commits to an answer to each first move, and this "
                f"game has more than {limits.ACTIONS} ways to do so: use the AEC form"
            )
        rows = list(product(range(second.actions), repeat=second.other_actions))
        return np.array(rows), ["/".join(second.labels[answer] for answer in row) for row in rows]


class Group(Kind):
    name = "group"

    def __init__(
        self, payoffs: Floats, players: int, labels: Labels, totals: Labels, rule: str | None
    ) -> None:
        unknown = np.full(payoffs.shape, np.nan)  # the others' total does not say what each of them earns
        first = GroupSide(payoffs.copy(), unknown, labels, totals, 0, players, "member", rule, amounts=True)
        self.sides = tuple(replace(first, seat=seat) for seat in range(players))

    def opposite(self, seat: int) -> Side:
        own = self.sides[seat]
        return Side(
            own.other_payoffs.T, own.payoffs.T, own.other_labels, own.labels, int(seat == 0), own.players
        )


def _seated(
    row: Floats, column: Floats, labels: Sequence[Labels], seat: int
) -> tuple[Floats, Floats, Labels, Labels, int]:
    own, other = (column.T, row.T) if seat else (row, column)
    return own.copy(), other.copy(), labels[seat], labels[1 - seat], seat
