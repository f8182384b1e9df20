"""A seat in a reader's words: its rules, its table, and a sentence on each round.

These classes need only the payoff table. `known_words.py` has those of the games that we know more about.
"""

from collections.abc import Sequence
from typing import NamedTuple, Self

from regret_envs._checks import Floats
from regret_envs.games.sides import Side

Chances = tuple[str, Sequence[str], Sequence[float]]  # a distribution's subject, its labels and its numbers
_MOST_ROWS, _MOST_COLUMNS = 25, 41
_ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth", "tenth")


class PayoffsInWords(NamedTuple):
    """An entry has the agent's points and, where the table settles them, the other player's."""

    key: str
    corner: str
    columns: Sequence[str]
    rows: list[tuple[str, list[tuple[float, ...]]]]


class SeatWords:
    """Two players who move at once. "The agent" is whoever has the seat.

    Attributes:
        story: what the game is about, if that is known.
        own_heading, other_heading: what the two moves of a round are called, with their units.
        has_one_step_regret: false where it is the same as lookahead regret.
    """

    own_heading, other_heading = "its move", "other's move"
    unit, has_one_step_regret = "points", True
    without_payoffs = "Its payoff table is too large to show. It is in run.json."
    _order = "In each round both players move at once, and neither sees the other's move first."

    def __init__(self, side: Side, story: str = "") -> None:
        self.side, self.story = side, story

    @property
    def rules(self) -> str:
        return f"{self.story} {self._order} Each player wants the most points over all rounds.".strip()

    def episode(self, rounds: str) -> str:
        """What an episode is. `rounds` says how long the run's settings make it."""
        return f"a series of {rounds}"

    def at(self, history: int | None, last_history: int | None, table: Floats | None) -> Self:
        """The words for one round, from those columns of its row and its own table, if it has them."""
        return self

    @property
    def moves(self) -> dict[int, str]:
        """The names of the legal actions, by their numbers."""
        return dict(enumerate(self.side.labels))

    @property
    def replies(self) -> Sequence[str]:
        """The names of the values of y."""
        return self.side.other_labels

    def payoffs(self) -> PayoffsInWords | None:
        """None if there is no table, or it is too large to read."""
        side = self.side
        if side.actions > _MOST_ROWS or side.other_actions > _MOST_COLUMNS:
            return None
        own, others = side.payoffs.tolist(), side.other_payoffs.tolist()
        rows = [
            (name, [_known(pair) for pair in zip(own[action], others[action], strict=True)])
            for action, name in self.moves.items()
        ]
        whose = ", and then the other's" * (len(rows[0][1][0]) > 1)
        key = (
            f"The rows are “{self.own_heading}”, and the columns are “{self.other_heading}”. "
            f"Each entry gives the agent's points for the round{whose}."
        )
        return PayoffsInWords(key, f"{self.own_heading} \\ {self.other_heading}", self.replies, rows)

    def seen(self) -> str:
        """Where the agent stood when it moved, if the earlier rounds do not say."""
        return ""

    def sentence(self, action: int, reply: int) -> str:
        moves = f"The agent played {self.moves[action]}, and the other played {self.replies[reply]}"
        return f"{moves}, so {self._earned(action, reply)}."

    def expectations(self, stated: Sequence[float]) -> list[Chances]:
        """All of a belief or a truth, as the rows hold it."""
        return [("the other's move", self.replies, stated)]

    def expectation(self, stated: Sequence[float], action: int) -> Chances:
        """The part that bears on the move that was made."""
        return next(iter(self.expectations(stated)), ("", (), ()))

    def _earned(self, action: int, reply: int) -> str:
        own, other = self.side.payoffs[action, reply], self.side.other_payoffs[action, reply]
        return f"the agent got {points(own)} and the other {amount(other)}"


class FirstMoverWords(SeatWords):
    other_heading = "other's answer"
    _order = "In each round the agent moves first. The other player sees that move, and answers it."

    def sentence(self, action: int, reply: int) -> str:
        moves = f"The agent played {self.moves[action]}, and the other answered {self.replies[reply]}"
        return f"{moves}, so {self._earned(action, reply)}."

    def expectations(self, stated: Sequence[float]) -> list[Chances]:
        if self.side.belief_is_a_curve:
            return [(f"the answer “{self.replies[1]}” to each move", list(self.moves.values()), stated)]
        return [self.expectation(stated, action) for action in self.moves]

    def expectation(self, stated: Sequence[float], action: int) -> Chances:
        width, subject = len(self.replies), f"the answer to {self.moves[action]}"
        if self.side.belief_is_a_curve:
            return subject, self.replies, (1 - stated[action], stated[action])
        return subject, self.replies, stated[action * width : (action + 1) * width]


class SecondMoverWords(SeatWords):
    own_heading = "its answer"
    _order = "In each round the other player moves first. The agent sees that move, and answers it."

    def sentence(self, action: int, reply: int) -> str:
        moves = f"The other played {self.replies[reply]}, and the agent answered {self.moves[action]}"
        return f"{moves}, so {self._earned(action, reply)}."


class GroupWords(SeatWords):
    other_heading = "others' total"

    @property
    def rules(self) -> str:
        counts = ", ".join(
            f"{name} as {action}" for action, name in self.moves.items() if name != str(action)
        )
        return (
            f"In each round all {self.side.players} players move at once. A player's points depend on its "
            "own move, and on the total of the others' moves."
        ) + f" The total counts {counts}." * bool(counts)

    def sentence(self, action: int, reply: int) -> str:
        return (
            f"The agent played {self.moves[action]}, and the others' total was {self.replies[reply]}, "
            f"so the agent got {points(self.side.payoffs[action, reply])}."
        )

    def expectations(self, stated: Sequence[float]) -> list[Chances]:
        return [(f"the {self.other_heading}", self.replies, stated)]


def seat_name(seat: int) -> str:
    """Flags and columns count seats from 0. A reader does not.

    >>> seat_name(0), seat_name(10), seat_name(20)
    ('first seat', '11th seat', '21st seat')
    """
    if seat < len(_ORDINALS):
        return f"{_ORDINALS[seat]} seat"
    ending = {0: "st", 1: "nd", 2: "rd"}.get(seat % 10, "th") if seat // 10 % 10 != 1 else "th"
    return f"{seat + 1}{ending} seat"


def amount(value: float) -> str:
    """Exact where it is short, and never in powers of ten unless it is tiny or huge."""
    return f"{float(f'{value:.6g}') + 0.0:g}" if abs(value) < 1e5 else f"{value:.12g}"


def points(value: float) -> str:
    return f"{amount(value)} point{'s' * (amount(abs(value)) != '1')}"


def _known(values: tuple[float, ...]) -> tuple[float, ...]:
    return tuple(value for value in values if value == value)
