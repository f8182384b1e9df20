"""The one loop that plays a round, for any number of seats. Gymnasium, PettingZoo and runs adapt it."""

from collections.abc import Sequence
from typing import Any, TypeAlias, TypeVar

from regret_envs._checks import Floats
from regret_envs.envs.players import PolicyPlayer, StrategyPlayer
from regret_envs.envs.rendering import Board
from regret_envs.envs.rules import Episode, ObservationWindow
from regret_envs.games import Side
from regret_envs.policy import Message

# A seat whose actions come from the caller of `step` needs only its `ObservationWindow`.
Occupant: TypeAlias = StrategyPlayer | PolicyPlayer | ObservationWindow
Item = TypeVar("Item")


class Match:
    """Seats move in order. A seat's y is the sum of the others' moves.

    A *place* is an index into `sides`. It equals the seat, unless one machine plays all of a group's others.

    Attributes:
        moves: those made so far in this round.
        messages: those of this round.
        last: the moves of the last whole round.
    """

    episode: Episode

    def __init__(
        self, sides: Sequence[Side], occupants: Sequence[Occupant], board: Board | None = None
    ) -> None:
        self.sides, self.board = sides, board
        self.occupants: Sequence[Any] = occupants
        self.moves: list[int] = []
        self.last: list[int] = []
        self.messages: list[Message] = []

    def begin(self, episode: Episode) -> None:
        self.episode, self.moves, self.messages = episode, [], []
        for occupant in self.occupants:
            occupant.begin(episode)
        if self.board:
            self.board.clear()

    def speak(self, place: int) -> None:
        """Let the policy in this place send a message to every policy, itself included."""
        if text := self.occupants[place].say():
            self.messages.append(message := Message(self.episode.round, self.sides[place].seat, text))
            for occupant in self.occupants:
                if isinstance(occupant, PolicyPlayer):
                    occupant.hear(message)

    def seen(self, place: int) -> int | None:
        """What this place sees of the round so far."""
        seen: int | None = self.sides[place].seen(self.moves) if self.moves else None
        return seen

    def opponent_policy(self, place: int) -> Floats | None:
        """μ for the caller's place, from the plans of all the others."""
        plans = [occupant.plan() for occupant in others_of(self.occupants, place)]
        return self.sides[place].mu_from_plans(plans, self.moves)

    def play_until(self, place: int) -> None:
        """Let the players before this place, who have not yet moved, move."""
        for mover in range(len(self.moves), place):
            self.moves.append(self.occupants[mover].move(self.episode.draw(mover), self.seen(mover)))

    def end_round(self) -> int:
        """Call this once every seat has moved. Returns the sum of all the moves."""
        moves, total = self.moves, sum(self.moves)
        for place, occupant in enumerate(self.occupants):
            occupant.record(moves[place], total - moves[place])
        if self.board:
            self.board.record(moves)
        self.last, self.moves, self.messages = moves, [], []
        self.episode.advance()
        return total


def others_of(items: Sequence[Item], place: int) -> list[Item]:
    return [*items[:place], *items[place + 1 :]]
