"""The one loop that plays a round, for any number of seats. Gymnasium, PettingZoo and runs adapt it."""

from collections.abc import Sequence
from typing import Any, Self, TypeAlias

import numpy as np

from regret_envs._checks import Floats
from regret_envs.envs.players import PolicyPlayer, StrategyPlayer
from regret_envs.envs.rendering import Board
from regret_envs.envs.rules import Episode, ObservationWindow
from regret_envs.envs.steps import Moves, PlayRecord, Rounds, others_of
from regret_envs.games import Side
from regret_envs.policy import Message

# A seat whose actions come from the caller of `step` needs only its `ObservationWindow`.
Occupant: TypeAlias = StrategyPlayer | PolicyPlayer | ObservationWindow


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
        for occupant in self.occupants:
            occupant.begin(episode)
        self.start(episode)

    def start(self, episode: Episode) -> None:
        """Call this once every occupant has begun the episode."""
        self.episode, self.moves, self.messages = episode, [], []
        if self.board:
            self.board.clear()

    def speak(self, place: int) -> None:
        """Let the policy in this place send a message to every policy, itself included."""
        if text := self.occupants[place].say():
            self.messages.append(message := Message(self.episode.round, self.sides[place].seat, text))
            for occupant in self.occupants:
                if isinstance(occupant, PolicyPlayer):
                    occupant.hear(message)

    @property
    def mover(self) -> int:
        """The place that moves next. It is no place once the round needs no more moves."""
        return len(self.moves)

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
        for _ in range(len(self.moves), place):
            self.play()

    def play(self) -> int:
        """Let the mover move. Returns its action."""
        mover = len(self.moves)
        self.moves.append(action := self.occupants[mover].move(self.episode.draw(mover), self.seen(mover)))
        return int(action)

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

    @classmethod
    def record(
        cls,
        matches: Sequence[Self],
        places: Sequence[Moves],
        messages: Sequence[Sequence[Sequence[Message]]],
        has_talk: bool,
    ) -> PlayRecord:
        """The latest rounds of several matches, end to end. `messages` has those of each match and round."""
        episodes, lengths = [match.episode for match in matches], list(map(len, messages))
        ends = [episode.round for episode in episodes]
        round = np.concatenate(
            [np.arange(end - length, end) for end, length in zip(ends, lengths, strict=True)]
        )
        numbers = np.repeat([episode.number for episode in episodes], lengths)
        said = [each for own in messages for each in own] if has_talk else None
        return Rounds(numbers, round, episodes[0].rules.rounds - round, places, said)
