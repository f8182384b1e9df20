"""A game of turns, as a `Game`."""

from collections.abc import Sequence
from typing import NoReturn

import numpy as np

from regret_envs import limits
from regret_envs._checks import Ints, require_within_limit
from regret_envs.errors import DoesNotFit
from regret_envs.games.game import Game
from regret_envs.games.kinds import Kind
from regret_envs.games.sides import numbered
from regret_envs.games.trees.side import TreeSide
from regret_envs.games.trees.tree import CHANCE, Tree


class Turns(Kind):
    """An episode is one hand. Each seat moves when the rules say so."""

    name, is_repeated = "turns", False
    sides: tuple[TreeSide, ...]

    def __init__(self, sides: Sequence[TreeSide]) -> None:
        self.sides = tuple(sides)

    def most_rounds(self, rounds: int) -> int:
        return int(self.sides[0].tree.turns_taken.max())

    def parallel_sides(self) -> NoReturn:
        raise ValueError(f"in {self.sides[0].game.name} the players take turns: use PettingZoo's AEC form")


class TreeGame(Game):
    """Any game of OpenSpiel that fits. y is the hidden history. A subclass has a plainer y."""

    sequential = True
    kind: Turns

    def __init__(self, tree: Tree, name: str) -> None:
        self.tree, self.name, self.labels = tree, name, (self._action_labels(tree),) * 2
        self.kind = Turns([self._side(seat) for seat in (0, 1)])
        self.row_payoffs = self.column_payoffs = self.kind.sides[0].payoffs

    def payoffs(self, seat: int) -> NoReturn:
        raise DoesNotFit(f"{self.name} has no one payoff table: each decision has its own")

    def side(self, seat: int) -> TreeSide:
        return self.kind.sides[super().side(seat).seat]

    def move_name(self, history: int) -> str:
        """The deal or the action that led to this history. It is empty for a formality."""
        return self.tree.names[int(self.tree.name[history])]

    def chance_move(self, history: int) -> str:
        """What chance decided in the move that led to this history."""
        return "chance"

    def action_names(self, seat: int, information_set: int) -> dict[int, str]:
        """The legal actions."""
        first, end = self.tree.first_child[self.kind.sides[seat].example[information_set] + np.arange(2)]
        return {int(self.tree.move[child]): self.move_name(child) for child in range(first, end)}

    def hidden_names(self, seat: int, information_set: int) -> dict[int, str]:
        """The values of y that the seat cannot rule out."""
        histories = self.kind.sides[seat].histories[information_set].tolist()
        return {y: self._hidden_name(seat, y, history) for y, history in enumerate(histories) if history >= 0}

    def _hidden_name(self, seat: int, y: int, history: int) -> str:
        tree = self.tree
        movers = {CHANCE: "chance", seat: "you", 1 - seat: "the other player"}
        moves = [
            f"{movers[tree.mover[tree.parent[each]]]}: {self.move_name(each)}" for each in tree.path(history)
        ]
        return "; ".join(moves) or "nothing"

    def _action_labels(self, tree: Tree) -> tuple[str, ...]:
        """OpenSpiel may name an action differently in each history."""
        return numbered(tree.actions)

    def _hidden(self, seat: int, own: Ints) -> tuple[Ints, tuple[str, ...]]:
        """The y of each of the seat's histories, and a label for each y."""
        sets = self.tree.information_set[own]
        order = np.argsort(sets, kind="stable")
        y = np.empty(len(own), np.int64)
        y[order] = np.arange(len(own)) - np.searchsorted(sets[order], sets[order])
        if y.max() >= limits.TOTALS:
            raise ValueError(
                f"in {self.name} a player cannot tell {y.max() + 1:,} histories apart, "
                f"and the limit is {limits.TOTALS:,}"
            )
        return y, tuple(f"history {number + 1}" for number in range(y.max() + 1))

    def _side(self, seat: int) -> TreeSide:
        tree, own = self.tree, np.flatnonzero(self.tree.mover == seat)
        y, labels = self._hidden(seat, own)
        require_within_limit(len(tree.information[seat]) * tree.actions * len(labels), self.name)
        histories = np.full((len(tree.information[seat]), len(labels)), -1)
        histories[tree.information_set[own], y] = own
        shape = np.full((tree.actions, len(labels)), np.nan)
        return TreeSide(
            shape, shape, self.labels[seat], labels, seat, role="turns", game=self, histories=histories
        )

    def _identity(self) -> tuple[object, ...]:
        return type(self).__name__, self.tree.digest

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.tree.source!r}, name={self.name!r})"
