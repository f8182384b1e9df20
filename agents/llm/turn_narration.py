"""What each game of turns supplies to the frame in `prompt-3.jinja`: its rules, history and questions.

All of it is made from the seat's information set. The other's card is in the history that stands for that
set, so only public moves are read from there.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import ClassVar

from regret_envs.agents.llm.labels import ordered
from regret_envs.agents.llm.narration import Narrator, one_of
from regret_envs.games.trees.game import TreeGame
from regret_envs.games.trees.named import KuhnPoker, LeducPoker, LiarsDice, TicTacToe
from regret_envs.games.trees.tree import CHANCE
from regret_envs.policy import View

_MOST_LISTED = 20  # histories that a seat cannot tell apart
_SEATS = "first", "second"


@dataclass(frozen=True)
class TurnNarrator(Narrator):
    """For a game of which we know only what OpenSpiel says."""

    takes_turns, knows_the_rules = True, False
    goal = "Your goal is the highest expected points at the end of the game."
    start, before_the_start, now = "its first move", "before the game", "now"
    move_question = "What is your move?"
    predicted = "which possibility is the true one"
    prediction_key = "is the probability that each possibility is the true one; these sum to 1"
    terms: ClassVar[str] = ""  # what the words in a style's description mean

    @property
    def game(self) -> TreeGame:
        assert isinstance(self.view.game, TreeGame)
        return self.view.game

    @property
    def information_set(self) -> int:
        assert self.view.information_set is not None
        return self.view.information_set

    @classmethod
    def own_labels(cls, names: Iterable[str]) -> tuple[str, ...]:
        return tuple(names)

    @classmethod
    def hidden_labels(cls, hidden: Sequence[str]) -> tuple[str, ...]:
        return cls.own_labels(hidden) if cls.knows_the_rules else tuple(map(str, range(1, len(hidden) + 1)))

    def introduction(self) -> str:
        return f"You play OpenSpiel's game {self.game.tree.source} once, with one other player."

    def rules(self) -> list[str]:
        least, most = self.side.reward_range
        return [
            f"The players take turns. OpenSpiel numbers them 0 and 1, and you are player {self.view.seat}.",
            f"Your points at the end are from {least:.15g} to {most:.15g}.",
        ]

    def position(self) -> list[str]:
        """All that the seat knows, and then its legal moves."""
        names = self.game.action_names(self.view.seat, self.information_set).values()
        moves = [
            label if label.casefold() == name.casefold() else f"{label} means {name}"
            for label, name in zip(self.labels.own, names, strict=True)
        ]
        return [
            *self._known(),
            f"It is your turn. Your legal moves: {', '.join(ordered(moves, self.reverse))}.",
        ]

    def situation(self, seat: int, information_set: int) -> str:
        """What a seat knows, as the start of a sentence on what it does then."""
        return f"With the information state {self.game.side(seat).information[information_set]!r}"

    def belief_question(self, own_move: str | None) -> str:
        return "Which possibility is the true one?"

    def _known(self) -> list[str]:
        lines = [
            "This is all that you know, as OpenSpiel's information state:",
            self.view.information or "(empty)",
        ]
        hidden = self.view.hidden or ()
        if len(hidden) == 1:
            return [*lines, f"What has happened so far: {hidden[0]}"]
        listed = [
            f"Possibility {number}: {each}" for number, each in zip(self.labels.other, hidden, strict=True)
        ]
        heading = "What has happened so far is one of these, and you cannot see which:"
        return [*lines, heading, *ordered(listed, self.reverse)] if len(hidden) <= _MOST_LISTED else lines

    def _path(self, seat: int, information_set: int) -> list[tuple[int, str]]:
        """Who made each move so far, and its name."""
        tree, history = self.game.tree, self.game.side(seat).example[information_set]
        return [
            (int(tree.mover[tree.parent[each]]), self.game.move_name(each)) for each in tree.path(history)
        ]

    def _who(self, mover: int) -> str:
        return "you" if mover == self.view.seat else "it"


class DealtNarrator(TurnNarrator):
    """Chance first deals one thing to each seat. Every later move is public."""

    knows_the_rules = True
    holds: ClassVar[tuple[str, str]]  # the words before what is dealt, for this seat and for the other

    def situation(self, seat: int, information_set: int) -> str:
        path = self._path(seat, information_set)
        return f"When it {self.holds[1]} {path[seat][1]}, and {self._in_words(path[2:])}"

    def _known(self) -> list[str]:
        path = self._path(self.view.seat, self.information_set)
        return [f"You {self.holds[0]} {path[self.view.seat][1]}.", f"So far: {self._in_words(path[2:])}."]

    def _in_words(self, moves: list[tuple[int, str]]) -> str:
        return ", then ".join(self._move(*move) for move in moves) or "nobody has moved"

    def _move(self, mover: int, name: str) -> str:
        raise NotImplementedError


class KuhnNarrator(DealtNarrator):
    goal = "Your goal is the highest expected points: the chips that you take, less those that you put in."
    before_the_start = "before the deal"
    holds = "hold the", "holds the"
    predicted = "its card"
    prediction_key = "is the probability of each card that the other player may hold; these sum to 1"
    terms = (
        "The jack is a weak hand, the queen a middling hand, and the king a strong hand. "
        'With no bet to answer, "folds" and "calls" mean that it checks, and "raises" that it bets. '
        'With a bet to answer, "raises" means that it calls.'
    )

    @classmethod
    def own_labels(cls, names: Iterable[str]) -> tuple[str, ...]:
        """A model begins its answer with a capital, and a local one is scored on the exact label."""
        return tuple(map(str.capitalize, names))

    def introduction(self) -> str:
        return "You play one hand of Kuhn poker with one other player."

    def rules(self) -> list[str]:
        return [
            "The deck has 3 cards. From low to high they are a jack, a queen and a king.",
            "Each player puts 1 chip in the pot, and is dealt one card, which the other cannot see.",
            "There is one betting round, and the first player opens it. A bet is 1 chip. Nobody may raise.",
            "With no bet to answer, a player checks or bets. With a bet to answer, it folds, or calls by "
            "matching the bet. The round ends when both have checked, or a bet is called.",
            "If a player folds, the other takes the pot. Otherwise the higher card takes it.",
            f"You are the {_SEATS[self.view.seat]} player.",
        ]

    def belief_question(self, own_move: str | None) -> str:
        return "Which card does the other player hold?"

    def _known(self) -> list[str]:
        chips, has_board = [1, 1], False
        for mover, name in self._path(self.view.seat, self.information_set)[2:]:
            if mover == CHANCE:
                has_board = True
            else:
                chips[mover] = chips[1 - mover] + self._bet(has_board) * (name in ("bet", "raise"))
        own, other = ordered(chips, self.view.seat == 1)
        return [*super()._known(), f"Chips in the pot: {own} from you, and {other} from it."]

    def _bet(self, has_board: bool) -> int:
        return 1

    def _move(self, mover: int, name: str) -> str:
        if mover == CHANCE:
            return f"the board card was the {name}"
        return f"{self._who(mover)} {name if name == 'bet' else name.removesuffix('e') + 'ed'}"


class LeducNarrator(KuhnNarrator):
    terms = (
        "Before the board card is shown, a jack is a weak hand, a queen a middling hand, and a king a strong "
        "hand. After that, a pair is a strong hand. Of the two ranks that make no pair, the higher is then a "
        "middling hand, and the lower a weak hand. "
        'With no bet to answer, "folds" and "calls" mean that it checks, and "raises" that it bets. '
        'Where no more raises are allowed, "raises" means that it calls.'
    )

    def introduction(self) -> str:
        return "You play one hand of Leduc poker with one other player."

    def rules(self) -> list[str]:
        return [
            "The deck has 6 cards. From low to high they are two jacks, two queens and two kings.",
            "Each player puts 1 chip in the pot, and is dealt one card, which the other cannot see.",
            "There are two betting rounds, and the first player opens both. Between them, one board card is "
            "dealt from the deck and shown to both.",
            "With no bet to answer, a player checks or bets. With a bet to answer, it folds, calls by "
            "matching the bet, or raises by matching it and adding more. A round allows one bet and one "
            "raise. It ends when both have checked, or a bet or a raise is called.",
            f"A bet or a raise adds {self._bet(False)} chips in the first round, and {self._bet(True)} in "
            "the second.",
            "If a player folds, the other takes the pot. Otherwise, after the second round, a card of the "
            "board card's rank makes a pair and takes the pot. Without a pair the higher card takes it, and "
            "equal cards split it.",
            f"You are the {_SEATS[self.view.seat]} player.",
        ]

    def _bet(self, has_board: bool) -> int:
        return 4 if has_board else 2


class DiceNarrator(DealtNarrator):
    holds = "rolled a", "rolled a"
    predicted = "its die"
    prediction_key = "is the probability of each face that the other player's die may show; these sum to 1"

    def introduction(self) -> str:
        return "You play one game of liar's dice with one other player."

    def rules(self) -> list[str]:
        faces, bids = self.side.other_labels, self.side.labels[:-1]
        return [
            f"Each player rolls one fair die, which the other cannot see. It shows {one_of(faces)}.",
            "The players bid in turn, and the first player opens. A bid such as 2x1 claims that at least 2 "
            f"of the two dice show a 1. A {faces[-1]} is wild: it also counts as any other face.",
            f"Each bid must be higher than the one before. From low to high the bids are {', '.join(bids)}.",
            "After any bid, the player whose turn it is may say liar in place of bidding, which ends the "
            "game. The last bidder wins if its claim is true, and otherwise the player who said liar wins.",
            "The winner gets 1 point, and the loser -1.",
            f"You are the {_SEATS[self.view.seat]} player.",
        ]

    def belief_question(self, own_move: str | None) -> str:
        return "Which face does the other player's die show?"

    def _move(self, mover: int, name: str) -> str:
        return f"{self._who(mover)} bid {name}"


class TicTacToeNarrator(TurnNarrator):
    knows_the_rules = True

    def introduction(self) -> str:
        return "You play one game of tic-tac-toe with one other player."

    def rules(self) -> list[str]:
        return [
            "The players take turns to mark an empty square of a 3 by 3 board. X moves first, and then O.",
            "A square is named by its column, a to c from the left, and its row, 1 to 3 from the top.",
            "The first to have three marks in a row, a column or a diagonal wins, and gets 1 point. The "
            "loser gets -1. If the board is full and nobody has won, both get 0.",
            f"You are {'XO'[self.view.seat]}.",
        ]

    def _known(self) -> list[str]:
        path = self._path(self.view.seat, self.information_set)
        moves = ", then ".join(f"{self._who(mover)} marked {square}" for mover, square in path)
        marks = {square: "XO"[mover] for mover, square in path}
        rows = [f"{row} {' '.join(marks.get(column + row, '.') for column in 'abc')}" for row in "123"]
        return [f"So far: {moves or 'nobody has moved'}.", "  a b c", *rows]


_BY_GAME: dict[type, type[TurnNarrator]] = {
    KuhnPoker: KuhnNarrator,
    LeducPoker: LeducNarrator,
    LiarsDice: DiceNarrator,
    TicTacToe: TicTacToeNarrator,
}


def narrator_class(view: View) -> type[TurnNarrator]:
    return _BY_GAME.get(type(view.game), TurnNarrator)
