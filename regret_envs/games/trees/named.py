"""The games of turns that we have our own words for, and the builders behind their specs."""

from functools import cached_property

import numpy as np

from regret_envs._checks import Ints, whole
from regret_envs.games.trees.game import TreeGame
from regret_envs.games.trees.openspiel import walk
from regret_envs.games.trees.tree import CHANCE, Tree

RANKS = "jack", "queen", "king"
FOLD, CALL, RAISE = WEAK, MIDDLING, STRONG = range(3)


class _DealtGame(TreeGame):
    """Chance first deals one thing to each seat, in order. y is the other's."""

    @property
    def faces(self) -> tuple[str, ...]:
        """The names of what can be dealt."""
        raise NotImplementedError

    @cached_property
    def dealt(self) -> Ints:
        """(2, histories): what each seat holds."""
        return np.array([self.tree.move_number(seat) for seat in (0, 1)])

    def move_name(self, history: int) -> str:
        tree = self.tree
        is_a_deal = tree.mover[tree.parent[history]] == CHANCE
        return (self.faces if is_a_deal else self.labels[0])[int(tree.move[history])]

    def chance_move(self, history: int) -> str:
        dealt_before = int(self.tree.turns_taken[CHANCE, history]) - 1
        return f"{self.players[dealt_before]} holds" if dealt_before < 2 else "the board"

    def _hidden(self, seat: int, own: Ints) -> tuple[Ints, tuple[str, ...]]:
        return self.dealt[1 - seat, own], self.faces

    def _hidden_name(self, seat: int, y: int, history: int) -> str:
        return self.faces[y]


class Poker(_DealtGame):
    faces = RANKS
    _wishes: tuple[tuple[int, ...], ...]  # the actions that fold, call and raise: freely, and facing a bet

    def move_name(self, history: int) -> str:
        tree, before = self.tree, self.tree.parent[history]
        if tree.mover[before] == CHANCE:
            return RANKS[int(tree.move[history])]
        faces_a_bet = int(self.faces_a_bet[before])
        names = ("fold", "call", "raise") if faces_a_bet else ("check", "check", "bet")
        return names[self._wishes[faces_a_bet].index(tree.move[history])]

    @cached_property
    def faces_a_bet(self) -> Ints:
        """For each history in which a seat moves, 1 if the last move was a bet or a raise."""
        tree = self.tree
        facing: Ints = ((tree.mover[tree.parent] != CHANCE) & (tree.move == tree.actions - 1)).astype(
            np.int64
        )
        return facing

    @cached_property
    def board(self) -> Ints:
        """For each history, the rank of the card on the table; -1 for none."""
        tree, board = self.tree, np.full(len(self.tree.mover), -1)
        for level in tree.levels[2:]:
            parent = tree.parent[level]
            board[level] = np.where(tree.mover[parent] == CHANCE, tree.move[level], board[parent])
        return board

    def strengths(self, seat: int) -> Ints:
        """For each information set. With a board, a pair is strong, and the higher other rank middling."""
        histories = self.side(seat).example
        card, board = self.dealt[seat, histories], self.board[histories]
        return np.where(board < 0, card, np.where(card == board, STRONG, card - (card > board)))

    def actions_for(self, seat: int, wishes: Ints) -> Ints:
        """For each information set. A wish that is not legal becomes a check or a call."""
        side = self.side(seat)
        options = np.array(self._wishes)[self.faces_a_bet[side.example]]
        wanted = options[np.arange(len(wishes)), wishes]
        return np.where(side.legal[np.arange(len(wishes)), wanted], wanted, options[:, CALL])


class KuhnPoker(Poker):
    _wishes = (0, 0, 1), (0, 1, 1)

    def _action_labels(self, tree: Tree) -> tuple[str, ...]:
        return "pass", "bet"


class LeducPoker(Poker):
    _wishes = (1, 1, 2), (0, 1, 2)

    def _action_labels(self, tree: Tree) -> tuple[str, ...]:
        return "fold", "call", "raise"


class LiarsDice(_DealtGame):
    """A bid such as 2x3 claims that at least two dice show 3. The highest face is wild."""

    @property
    def faces(self) -> tuple[str, ...]:
        return tuple(str(face + 1) for face in range(self.tree.actions // 2))

    @property
    def _parameters(self) -> dict[str, int]:  # type: ignore[override]
        return {"sides": len(self.faces)}

    def _with(self, **parameters: int) -> TreeGame:
        return liars_dice(**parameters)

    def _action_labels(self, tree: Tree) -> tuple[str, ...]:
        return *(f"{count}x{face + 1}" for count in (1, 2) for face in range(tree.actions // 2)), "liar"


class TicTacToe(TreeGame):
    """A square is named by its column, a to c from the left, and its row, 1 to 3 from the top."""

    def move_name(self, history: int) -> str:
        return self.labels[0][int(self.tree.move[history])]

    def _action_labels(self, tree: Tree) -> tuple[str, ...]:
        return tuple(column + row for row in "123" for column in "abc")

    def _hidden(self, seat: int, own: Ints) -> tuple[Ints, tuple[str, ...]]:
        return np.zeros(len(own), np.int64), ("nothing",)

    def _hidden_name(self, seat: int, y: int, history: int) -> str:
        return "nothing"


# A run folder names a game's class by its key here.
CLASSES: dict[str, type[TreeGame]] = {
    "openspiel": TreeGame,
    "kuhn-poker": KuhnPoker,
    "leduc-poker": LeducPoker,
    "liars-dice": LiarsDice,
    "tic-tac-toe": TicTacToe,
}


def _built(name: str, source: str) -> TreeGame:
    return CLASSES[name](walk(source), name)


def kuhn_poker() -> TreeGame:
    return _built("kuhn-poker", "kuhn_poker")


def leduc_poker() -> TreeGame:
    return _built("leduc-poker", "leduc_poker(suit_isomorphism=True)")


def liars_dice(*, sides: int = 4) -> TreeGame:
    return _built("liars-dice", f"liars_dice(dice_sides={whole(sides, 'sides', 2, 6)})")


def tic_tac_toe() -> TreeGame:
    return _built("tic-tac-toe", "tic_tac_toe")


def openspiel(*, game: str) -> TreeGame:
    return _built("openspiel", game)
