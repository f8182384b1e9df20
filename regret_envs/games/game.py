"""Games as payoff tables: for two players, and for groups."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from numpy.typing import ArrayLike

from regret_envs import limits
from regret_envs._checks import Floats, payoff_table, whole
from regret_envs.games.kinds import Group, Kind, Simultaneous, TwoStep
from regret_envs.games.sides import Side, numbered


class Relabelling(NamedTuple):
    """How a table was made from the game called `of`: `swap` is "rows", "columns" or "both"."""

    of: str
    swap: str

    def reverses(self, seat: int) -> bool:
        return self.swap in (("rows", "columns")[seat], "both")


class Game:
    """A two-player game.

    Args:
        row_payoffs: seat 0's payoffs, indexed [row's action, column's action].
        column_payoffs: seat 1's, indexed the same way. If omitted, the game is symmetric.
        name: what results call the game.
        labels: the names of seat 0's actions and of seat 1's.
        sequential: whether seat 1 sees seat 0's move before it makes its own. By default both move at once.
    """

    sequential = False
    players: tuple[str, ...] = ("player_0", "player_1")
    _parameters: Mapping[str, Any] = {}  # the numbers that define it, such as the Ultimatum's pie and step
    # Set by the catalogue and by `relabelled`.
    _meanings: tuple[tuple[str, ...], ...] | None = None  # for each seat, its actions in everyday words
    _relabelling: Relabelling | None = None
    _made_sequential = False  # by the argument `sequential=True`, rather than by a subclass's attribute

    def __init__(
        self,
        row_payoffs: ArrayLike,
        column_payoffs: ArrayLike | None = None,
        name: str = "matrix",
        labels: tuple[Sequence[str], Sequence[str]] | None = None,
        sequential: bool = False,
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
            labels = ("CD", "CD") if row.shape == (2, 2) else (numbered(len(row)), numbered(len(row.T)))
        self.labels = tuple(tuple(str(label) for label in seat) for seat in labels)
        if tuple(map(len, self.labels)) != row.shape or tuple(len(set(s)) for s in self.labels) != row.shape:
            raise ValueError(f"labels must be {row.shape[0]} and {row.shape[1]} distinct names")
        if sequential not in (True, False):
            raise ValueError(f"sequential must be true or false, not {sequential!r:.40}")
        row.flags.writeable = column.flags.writeable = False
        self.row_payoffs, self.column_payoffs, self.name = row, column, name
        if sequential and not self.sequential:
            self.sequential = self._made_sequential = True

    @cached_property
    def kind(self) -> Kind:
        return self._kind()

    def payoffs(self, seat: int) -> Floats:
        """A seat's payoffs, indexed [own action, other's action], as `certify` takes them."""
        return self.side(seat).payoffs.copy()

    def side(self, seat: int) -> Side:
        return self.kind.sides[whole(seat, "seat", 0, len(self.kind.sides) - 1)]

    def _kind(self) -> Kind:
        tables = self.row_payoffs, self.column_payoffs, self.labels
        if not self.sequential:
            return Simultaneous(*tables)
        # The Ultimatum's strategies can also play a subclass that sets `sequential` and has two answers.
        return TwoStep(*tables, bargains=not self._made_sequential and len(self.labels[1]) == 2)

    def _with(self, **parameters: Any) -> "Game":
        return type(self)(**{**self._parameters, **parameters})

    def _default_opponent(self, seat: int) -> str:
        return "paper" if self.side(seat).bargains and seat == 0 else "random"

    def _identity(self) -> tuple[object, ...]:
        return self.kind.name, self.labels, self.row_payoffs.tobytes(), self.column_payoffs.tobytes()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Game) and self._identity() == other._identity()

    def __hash__(self) -> int:
        return hash(self._identity())

    def __repr__(self) -> str:
        tables = f"{self.row_payoffs.tolist()}, {self.column_payoffs.tolist()}"
        sequential = ", sequential=True" if self.sequential else ""
        return f"Game({tables}, name={self.name!r}{sequential})"


class GroupGame(Game):
    """A game in which several players move at once, and all have the same table.

    Args:
        payoffs: indexed [own action, sum of the others' action numbers].
        players: how many play. The attribute of that name holds their names.
        labels: the names of a player's actions.

    >>> GroupGame([[0, 10, 10], [6, 6, 6]], players=3).players
    ('player_0', 'player_1', 'player_2')
    """

    _unit = 1  # the amount that one action number stands for
    _rule: str | None = None

    def __init__(
        self, payoffs: ArrayLike, players: int = 4, name: str = "group", labels: Sequence[str] | None = None
    ) -> None:
        self.players = tuple(f"player_{seat}" for seat in range(checked_players(players)))
        table = payoff_table(payoffs, "payoffs")
        if table.ndim != 2 or not 2 <= len(table) <= limits.ACTIONS:
            raise ValueError(f"payoffs must have 2 to {limits.ACTIONS} rows, not the shape {table.shape}")
        if table.shape[1] != (totals := count_totals(len(table), players)):
            raise ValueError(
                f"payoffs must have a column for each sum of the others' actions, "
                f"which for {players} players with {len(table)} actions is {totals}, not {table.shape[1]}"
            )
        names = numbered(len(table), self._unit) if labels is None else tuple(map(str, labels))
        if not len(names) == len(set(names)) == len(table):
            raise ValueError(f"labels must be {len(table)} distinct names")
        table.flags.writeable = False
        self.row_payoffs = self.column_payoffs = table
        self.name, self.labels = name, (names,) * players
        self.kind = Group(table, players, names, numbered(totals, self._unit), self._rule)

    def __repr__(self) -> str:
        return f"GroupGame({self.row_payoffs.tolist()}, players={len(self.players)}, name={self.name!r})"


def checked_players(players: int) -> int:
    return whole(players, "players", 2, limits.PLAYERS)


def count_totals(actions: int, players: int) -> int:
    """How many sums the others' actions can have."""
    totals = (checked_players(players) - 1) * (actions - 1) + 1
    if actions > limits.ACTIONS or totals > limits.TOTALS:
        raise ValueError(
            f"{players} players with {actions:,} actions have {totals:,} possible totals. The limits are "
            f"{limits.ACTIONS} actions and {limits.TOTALS:,} totals: use fewer players or actions"
        )
    return totals
