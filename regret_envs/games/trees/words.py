"""A game of turns in a reader's words. Each decision has its own moves, its own table and its own story."""

from collections.abc import Sequence
from copy import copy
from functools import cached_property
from typing import Self

from regret_envs._checks import Floats
from regret_envs.games.trees.named import RANKS, KuhnPoker, LeducPoker, LiarsDice, Poker, TicTacToe
from regret_envs.games.trees.side import TreeSide
from regret_envs.games.trees.tree import CHANCE, END
from regret_envs.games.words import Chances, PayoffsInWords, SeatWords, amount

_MOST_COLUMNS = 20
_PAST = {"check": "checked", "bet": "bet", "fold": "folded", "call": "called", "raise": "raised"}


class TurnWords(SeatWords):
    """Any game of turns, in OpenSpiel's names for its moves."""

    side: TreeSide
    other_heading, has_one_step_regret = "what was hidden", False
    without_payoffs = (
        "Each decision has its own payoffs: what each move is worth by the end, with the best play after it."
    )
    _history = _last = 0
    _table: Floats | None = None

    def episode(self, rounds: str) -> str:
        return "one game from its start to its end, and a round is one of the agent's decisions in it"

    @property
    def rules(self) -> str:
        least, most = map(amount, self.side.reward_range)
        return (
            f"This is OpenSpiel's game {self.side.tree.source}. Two players take turns. At the end the agent "
            f"gets from {least} to {most} points. Moves and positions have OpenSpiel's names."
        )

    def at(self, history: int | None, last_history: int | None, table: Floats | None) -> Self:
        assert history is not None
        assert last_history is not None
        words = copy(self)
        words._history, words._last, words._table = history, last_history, table
        return words

    @cached_property
    def moves(self) -> dict[int, str]:
        names = self.side.game.action_names(self.side.seat, self._set)
        return {action: name or "nothing, for the game was over" for action, name in names.items()}

    @cached_property
    def replies(self) -> Sequence[str]:
        """Each hidden history is named by the moves that it does not share with all the others."""
        histories = self.side.histories[self._set].tolist()
        paths = {
            y: [self._told([each]) for each in self.side.tree.path(histories[y])] for y in self._possible
        }
        shared = set.intersection(*(set(enumerate(path)) for path in paths.values()))
        return [
            " and ".join(move for place, move in enumerate(paths.get(y, ())) if (place, move) not in shared)
            for y in range(len(histories))
        ]

    def payoffs(self) -> PayoffsInWords | None:
        if self._table is None or not 1 < len(self._possible) <= _MOST_COLUMNS:
            return None
        key = (
            f"Each entry is what the move of its row is worth in {self.unit}, if {self.other_heading} is "
            "that of its column, and the agent plays its best from then on."
        )
        rows: list[tuple[str, list[tuple[float, ...]]]] = [
            (name, [(round(float(self._table[action, y]), 2),) for y in self._possible])
            for action, name in self.moves.items()
        ]
        columns = [self.replies[y] for y in self._possible]
        return PayoffsInWords(key, f"{self.own_heading} \\ {self.other_heading}", columns, rows)

    def seen(self) -> str:
        return " ".join(self.side.information[self._set].split()) or "nothing yet"

    def sentence(self, action: int, reply: int) -> str:
        tree, path = self.side.tree, self.side.tree.path(self._last)
        move, *later = path[len(tree.path(self._history)) :]
        until = next((n for n, each in enumerate([move, *later]) if tree.mover[each] == self.side.seat), None)
        sentences = [self._opening(self._told([move]) or "the game was over before the agent's turn", reply)]
        if following := self._told(later[:until]):
            sentences.append(f"Then {following}.")
        if until is None and tree.mover[self._last] == END:
            sentences.append(self._result(float(tree.returns[self._last, self.side.seat])))
        return " ".join(sentences)

    def expectations(self, stated: Sequence[float]) -> list[Chances]:
        return [(self.other_heading, self.replies, stated)] if len(self._possible) > 1 else []

    @property
    def _set(self) -> int:
        return int(self.side.tree.information_set[self._history])

    @cached_property
    def _possible(self) -> list[int]:
        possible: list[int] = self.side.possible[self._set].nonzero()[0].tolist()
        return possible

    def _opening(self, move: str, reply: int) -> str:
        return f"{move[0].upper()}{move[1:]}."

    def _result(self, won: float) -> str:
        return f"At the end the agent got {amount(won)} {self.unit.removesuffix('s' * (abs(won) == 1))}."

    def _told(self, histories: Sequence[int]) -> str:
        """The moves that led to these histories."""
        tree, game, seat = self.side.tree, self.side.game, self.side.seat
        movers = {CHANCE: "chance", seat: "the agent", 1 - seat: "the other"}
        moves = ((movers[tree.mover[tree.parent[each]]], game.move_name(each)) for each in histories)
        return ", ".join(self._move(mover, name) for mover, name in moves if name)

    def _move(self, mover: str, name: str) -> str:
        return f"chance gave {name}" if mover == "chance" else f"{mover} played {name}"


class _DealtWords(TurnWords):
    """The first two moves deal one thing to each seat."""

    def episode(self, rounds: str) -> str:
        return "one hand, and a round is one of the agent's decisions in it"

    @cached_property
    def replies(self) -> Sequence[str]:
        return self.side.other_labels

    @property
    def _own(self) -> str:
        return self.side.game.move_name(self.side.tree.path(self._history)[self.side.seat])

    @property
    def _so_far(self) -> list[int]:
        return self.side.tree.path(self._history)[2:]


class _PokerWords(_DealtWords):
    other_heading, unit = "the other's card", "chips"
    _bets: tuple[int, ...]  # before the board card, and after it

    def seen(self) -> str:
        tree, game, seat, paid = self.side.tree, self.side.game, self.side.seat, [1, 1]
        assert isinstance(game, Poker)
        for each in self._so_far:
            mover, name = tree.mover[tree.parent[each]], game.move_name(each)
            if mover != CHANCE:
                paid[mover] = max(paid) + self._bets[int(game.board[each] >= 0)] * (name in ("bet", "raise"))
        board = f", and the board is a {self._board}" * bool(self._board)
        betting = f" So far {self._told(self._so_far)}." if self._so_far else ""
        to_call = f", and it costs {owed} to call" if (owed := max(paid) - paid[seat]) else ""
        return f"It holds a {self._own}{board}.{betting} The pot is {sum(paid)}{to_call}."

    def _opening(self, move: str, reply: int) -> str:
        board = f", with a {self._board} on the board" * bool(self._board)
        return f"Holding a {self._own} against a hidden {self.replies[reply]}{board}, {move}."

    @property
    def _board(self) -> str:
        assert isinstance(self.side.game, Poker)
        rank = int(self.side.game.board[self._history])
        return RANKS[rank] if rank >= 0 else ""

    def _result(self, won: float) -> str:
        if not won:
            return "They split the pot."
        return f"The agent {'won' if won > 0 else 'lost'} {amount(abs(won))} chip{'s' * (abs(won) != 1)}."

    def _move(self, mover: str, name: str) -> str:
        if mover == "chance":
            return f"a {name} came on the board"
        return f"{mover} {_PAST[name]}"


class _KuhnWords(_PokerWords):
    _bets = (1,)
    rules = (
        "The deck has three cards: a jack, a queen and a king. Each player puts 1 chip in the pot, and gets "
        "one card, which the other cannot see. The first seat starts. A player may check, or bet 1 chip. "
        "Facing a bet, it may call or fold. If nobody folds, the higher card wins the pot. A point is one "
        "chip. In an opponent's rule, a jack is weak, a queen middling and a king strong. A player that "
        "would fold checks if nobody has bet."
    )


class _LeducWords(_PokerWords):
    _bets = (2, 4)
    rules = (
        "The deck has two jacks, two queens and two kings. Each player puts 1 chip in the pot, and gets one "
        "card, which the other cannot see. They bet, a card is dealt face up on the board, and they bet "
        "again. The first seat starts each time. A bet or a raise is 2 chips before the board card and 4 "
        "after it, and a bet can be raised once. If nobody folds, a pair with the board wins the pot, or "
        "else the higher card. A point is one chip. In an opponent's rule, a jack is weak, a queen middling "
        "and a king strong. With a board, a pair is strong, and the higher of the other two ranks middling. "
        "A player that would fold checks if nobody has bet."
    )


class _DiceWords(_DealtWords):
    other_heading = "the other's die"

    @property
    def rules(self) -> str:
        sides = self.side.other_actions
        return (
            f"Each player rolls one die of {sides} sides, which the other cannot see. They take turns to "
            "bid, and the first seat starts. The bid 2x1 claims that at least two dice show a 1. "
            f"A {sides} counts as any face. Each bid needs more dice than the last, or as many with a higher "
            "face. A player may call the other a liar instead. If the last bid was true the caller loses, "
            "and otherwise it wins. The winner gets 1 point, and the loser -1."
        )

    def seen(self) -> str:
        return f"Its die shows {self._own}." + f" So far {self._told(self._so_far)}." * bool(self._so_far)

    def _opening(self, move: str, reply: int) -> str:
        return f"With a {self._own} against a hidden {self.replies[reply]}, {move}."

    def _move(self, mover: str, name: str) -> str:
        return f"{mover} called “liar”" if name == "liar" else f"{mover} bid {name}"


class _TicTacToeWords(TurnWords):
    rules = (
        "The players take turns to mark a square of a 3×3 board, and the first seat starts. Three in a line "
        "win. The winner gets 1 point and the loser -1, and a draw gives both 0. A square is named by its "
        "column, a to c from the left, and its row, 1 to 3 from the top."
    )

    def seen(self) -> str:
        squares = [self.side.game.move_name(each) for each in self.side.tree.path(self._history)]
        own, other = (
            ", ".join(sorted(squares[seat::2])) or "no square"
            for seat in (self.side.seat, 1 - self.side.seat)
        )
        return f"It has {own}. The other has {other}."

    def _move(self, mover: str, name: str) -> str:
        return f"{mover} took {name}"


_WORDS: dict[type, type[TurnWords]] = {
    KuhnPoker: _KuhnWords,
    LeducPoker: _LeducWords,
    LiarsDice: _DiceWords,
    TicTacToe: _TicTacToeWords,
}


def turn_words(side: TreeSide) -> TurnWords:
    return _WORDS.get(type(side.game), TurnWords)(side)
