"""A game's payoff tables, and how it looks from each seat."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from regret_envs import limits
from regret_envs._checks import Floats, answers, distribution, floats, payoff_table, whole


@dataclass(frozen=True, eq=False)
class Side:
    """A game from one seat. Both tables are indexed [own action, other's action]."""

    payoffs: Floats
    other_payoffs: Floats
    labels: tuple[str, ...]
    other_labels: tuple[str, ...]
    proposes: bool = False  # the other player answers this seat's move
    responds: bool = False  # this seat sees the other's move before its own

    @cached_property
    def actions(self) -> int:
        return len(self.labels)

    @cached_property
    def other_actions(self) -> int:
        return len(self.other_labels)

    @property
    def mu_shape(self) -> tuple[int, ...]:
        return self.payoffs.shape if self.proposes else self.payoffs.shape[1:]

    def checked_belief(self, belief: ArrayLike, batch: tuple[int, ...] = ()) -> Floats:
        """A belief in the shape of μ. A proposer gives an acceptance curve."""
        if self.responds:
            raise ValueError("a responder sees the offer, so it has no belief to give")
        if self.proposes and self.other_actions == 2 and floats(belief, "belief").ndim <= len(batch) + 1:
            return answers(belief, "belief", (*batch, self.actions))
        return distribution(belief, "belief", (*batch, *self.mu_shape))

    def checked_reaction(self, reaction: ArrayLike) -> Floats:
        if self.proposes or self.responds:
            raise ValueError("a reaction is for games in which both move at once")
        return distribution(reaction, "reaction", self.payoffs.shape)


class Relabelling(NamedTuple):
    """How a table was made from the game called `of`: `swap` is "rows", "columns" or "both"."""

    of: str
    swap: str

    def reverses(self, seat: int) -> bool:
        return self.swap in (("rows", "columns")[seat], "both")


class Game:
    """A two-player game in which both move at once.

    Args:
        row_payoffs: seat 0's payoffs, indexed [row's action, column's action].
        column_payoffs: seat 1's, indexed the same way. If omitted, the game is symmetric.
        name: what results call the game.
        labels: the names of seat 0's actions and of seat 1's.
    """

    sequential = False
    players = ("player_0", "player_1")
    # Set by the catalogue and by `relabelled`.
    _meanings: tuple[tuple[str, ...], ...] | None = None  # for each seat, its actions in everyday words
    _relabelling: "Relabelling | None" = None

    def __init__(
        self,
        row_payoffs: ArrayLike,
        column_payoffs: ArrayLike | None = None,
        name: str = "matrix",
        labels: tuple[Sequence[str], Sequence[str]] | None = None,
    ) -> None:
        row = payoff_table(row_payoffs, "row_payoffs")
        if row.ndim != 2 or not 1 <= min(row.shape) <= max(row.shape) <= limits.ACTIONS:
            raise ValueError(
                f"row_payoffs must have 1 to {limits.ACTIONS} rows and columns, not the shape {row.shape}"
            )
        if column_payoffs is None and row.shape[0] != row.shape[1]:
            raise ValueError("a table that is not square needs the column player's payoffs too")
        column = row.T.copy() if column_payoffs is None else payoff_table(column_payoffs, "column_payoffs")
        if column.shape != row.shape:
            raise ValueError(f"column_payoffs must have shape {row.shape}, not {column.shape}")
        if labels is None:
            labels = ("CD", "CD") if row.shape == (2, 2) else (_numbered(len(row)), _numbered(len(row.T)))
        self.labels = tuple(tuple(str(label) for label in seat) for seat in labels)
        if tuple(map(len, self.labels)) != row.shape or tuple(len(set(s)) for s in self.labels) != row.shape:
            raise ValueError(f"labels must be {row.shape[0]} and {row.shape[1]} distinct names")
        row.flags.writeable = column.flags.writeable = False
        self.row_payoffs, self.column_payoffs, self.name = row, column, name
        self._sides = (
            Side(row.copy(), column.copy(), self.labels[0], self.labels[1], proposes=self.sequential),
            Side(column.T.copy(), row.T.copy(), self.labels[1], self.labels[0], responds=self.sequential),
        )

    def payoffs(self, seat: int) -> Floats:
        """A seat's payoffs, indexed [own action, other's action], as `certify` takes them."""
        return self.side(seat).payoffs.copy()

    def side(self, seat: int) -> Side:
        return self._sides[whole(seat, "seat", 0, 1)]

    def _identity(self) -> tuple[object, ...]:
        return self.sequential, self.labels, self.row_payoffs.tobytes(), self.column_payoffs.tobytes()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Game) and self._identity() == other._identity()

    def __hash__(self) -> int:
        return hash(self._identity())

    def __repr__(self) -> str:
        return f"Game({self.row_payoffs.tolist()}, {self.column_payoffs.tolist()}, name={self.name!r})"


class Ultimatum(Game):
    """Seat 0 offers a share of the pie. Seat 1 sees the offer, and rejects (0) or accepts (1)."""

    sequential = True
    players = ("proposer", "responder")

    def __init__(self, pie: int = 100, step: int = 10) -> None:
        self.pie = whole(pie, "pie", 1, 10**12)
        self.step = whole(step, "step", 1, self.pie)
        if pie % step:
            raise ValueError(f"step must divide the pie, and {step} does not divide {pie}")
        if pie // step >= limits.ACTIONS:
            raise ValueError(f"pie/step gives {pie // step + 1:,} offers; the limit is {limits.ACTIONS}")
        self.offers = tuple(range(0, pie + 1, step))
        super().__init__(
            [[0, pie - offer] for offer in self.offers],
            [[0, offer] for offer in self.offers],
            name="ultimatum" if (pie, step) == (100, 10) else f"ultimatum,pie={pie},step={step}",
            labels=([str(offer) for offer in self.offers], ["reject", "accept"]),
        )

    def __repr__(self) -> str:
        return f"Ultimatum(pie={self.pie}, step={self.step})"


def bare_side(payoffs: Floats, conditional: bool) -> Side:
    """A seat of someone else's game, of which only the payoff table is known."""
    actions, replies = payoffs.shape
    return Side(payoffs, payoffs, tuple(_numbered(actions)), tuple(_numbered(replies)), proposes=conditional)


def threshold_side(responder: Side) -> Side:
    """The responder's seat under the strategy method: it names the least offer that it accepts, or none."""
    offers = responder.other_actions
    accepted = np.triu(np.ones((offers + 1, offers)))
    return Side(
        accepted * responder.payoffs[1],
        accepted * responder.other_payoffs[1],
        (*responder.other_labels, "none"),
        responder.other_labels,
    )


def threshold_answers(thresholds: Floats) -> Floats:
    """The proposer's μ that a distribution over least acceptable offers implies."""
    accept = thresholds[..., :-1].cumsum(axis=-1)
    return answers(accept, "thresholds", accept.shape)


def _numbered(actions: int) -> list[str]:
    return [str(action) for action in range(actions)]
