"""The words of the games that we know, and choosing the words for a seat.

A run folder keeps a game's table and labels, and the game may have any name. So a game is recognised by
reading its numbers off the table, building it again, and comparing. Its rules are then true of that table.
"""

from collections.abc import Sequence
from contextlib import suppress
from functools import cache, lru_cache

import numpy as np

from regret_envs.games import catalogue
from regret_envs.games.economic import PublicGoods, Trust, Volunteer
from regret_envs.games.game import Game
from regret_envs.games.relabelling import SWAPS, relabelled
from regret_envs.games.sides import FirstMover, GroupSide, SecondMover, Side
from regret_envs.games.trees.side import TreeSide
from regret_envs.games.trees.words import turn_words
from regret_envs.games.words import (
    Chances,
    FirstMoverWords,
    GroupWords,
    SeatWords,
    SecondMoverWords,
    amount,
    points,
)

_STORIES = {
    "prisoners-dilemma": "C is to cooperate, and D to defect. D pays more whatever the other does, but two "
    "Cs pay both players more than two Ds.",
    "win-win": "C is to cooperate, and D to defect. C pays more whatever the other does.",
    "chicken": "C is to swerve, and D to drive straight on. D pays most against C, but two Ds are a crash.",
    "unfair": "C and D are two places to meet. Both players gain by meeting, and the first seat gains more.",
    "biased": "C and D are two places to meet. Both players gain by meeting, and they prefer different "
    "places.",
    "stag-hunt": "C is to hunt the stag, which pays most but needs both players. D is to hunt a hare alone.",
    "battle-of-the-sexes": "C and D are two outings. The players must go together, and prefer different "
    "ones.",
    "matching-pennies": "C is heads, and D tails. The first seat wins if they are the same, and otherwise "
    "the second.",
    "rock-paper-scissors": "Rock beats scissors, scissors beat paper, and paper beats rock.",
}


class _Bargaining(SeatWords):
    """Either seat of the Ultimatum."""

    def __init__(self, side: Side) -> None:
        super().__init__(side)
        self._offers = side.other_labels if side.seat else side.labels
        self._proposer, self._responder = _who(side)

    @property
    def rules(self) -> str:
        return (
            f"In each round there are {self._offers[-1]} points to share. {self._proposer.capitalize()}, who "
            f"is the proposer, offers some of them to {self._responder}, who is the responder. If the "
            "responder accepts, it gets the offer and the proposer keeps the rest. If it rejects, both get "
            "nothing."
        )

    def sentence(self, action: int, reply: int) -> str:
        offer, answer = (reply, action) if self.side.seat else (action, reply)
        return (
            f"{self._proposer.capitalize()} offered {self._offers[offer]} of the {self._offers[-1]} points, "
            f"and {self._responder} {'accepted' if answer else 'rejected'} that, so "
            f"{self._earned(action, reply)}."
        )


class _Proposer(_Bargaining, FirstMoverWords):
    own_heading = "points it offered"


class _Responder(_Bargaining, SecondMoverWords):
    other_heading = "points offered to it"


class _Trusting(SeatWords):
    """Either seat of the trust game."""

    def __init__(self, side: Side, multiplier: float) -> None:
        super().__init__(side)
        self._amounts, percents = (side.labels, side.other_labels)[:: -1 if side.seat else 1]
        self._shares, self._multiplier = [f"{percent}%" for percent in percents], multiplier
        self._sender, self._receiver = _who(side)

    @property
    def rules(self) -> str:
        return (
            f"In each round {self._sender}, who is the sender, gets {self._amounts[-1]} points. It sends "
            f"some of them, and keeps the rest. What it sends is multiplied by {amount(self._multiplier)}. "
            f"Then {self._receiver}, who is the receiver, returns a share of what arrived, and keeps the "
            "rest."
        )

    def sentence(self, action: int, reply: int) -> str:
        sent, share = (reply, action) if self.side.seat else (action, reply)
        arrived = int(self._amounts[sent]) * self._multiplier
        returned = arrived * int(self._shares[share][:-1]) / 100
        return (
            f"{self._sender.capitalize()} sent {self._amounts[sent]} of its {self._amounts[-1]} points, "
            f"which became {amount(arrived)}. {self._receiver.capitalize()} returned {self._shares[share]} "
            f"of that, which is {amount(returned)}, so {self._earned(action, reply)}."
        )


class _Sender(_Trusting, FirstMoverWords):
    own_heading, other_heading = "points it sent", "share returned"

    @property
    def replies(self) -> Sequence[str]:
        return self._shares

    def expectation(self, stated: Sequence[float], action: int) -> Chances:
        labels, chances = [f"{share} back" for share in self._shares], super().expectation(stated, action)[2]
        return f"the answer to sending {self._amounts[action]}", labels, chances


class _Receiver(_Trusting, SecondMoverWords):
    own_heading, other_heading = "share it returned", "points sent to it"

    @property
    def moves(self) -> dict[int, str]:
        return dict(enumerate(self._shares))


class _Contributor(GroupWords):
    own_heading, other_heading = "points it gave", "points that the others gave"

    def __init__(self, side: Side, multiplier: float) -> None:
        super().__init__(side)
        self._multiplier = multiplier

    @property
    def rules(self) -> str:
        players = self.side.players
        return (
            f"In each round each of the {players} players gets {self.side.labels[-1]} points. All at once, "
            "they give some of them to a common pot, and keep the rest. The pot is multiplied by "
            f"{amount(self._multiplier)}, and shared equally. So each point that a player gives brings "
            f"{amount(self._multiplier / players)} to every player, itself included."
        )

    def sentence(self, action: int, reply: int) -> str:
        side = self.side
        given, others, endowment = map(int, (side.labels[action], side.other_labels[reply], side.labels[-1]))
        pot = (given + others) * self._multiplier
        return (
            f"The agent gave {given} of its {endowment} points, and the others gave {others} in all. The pot "
            f"of {given + others} became {amount(pot)}, or {amount(pot / side.players)} each. With the "
            f"{endowment - given} that it kept, the agent got {points(side.payoffs[action, reply])}."
        )


class _Bystander(GroupWords):
    other_heading = "number of other volunteers"

    @property
    def rules(self) -> str:
        benefit, left = self.side.payoffs[:, 1]
        return (
            f"In each round all {self.side.players} players choose at once whether to volunteer or to wait. "
            f"If anyone volunteers, every player gets {points(benefit)}, and otherwise nothing. Each "
            f"volunteer pays {points(benefit - left)}."
        )

    def sentence(self, action: int, reply: int) -> str:
        return (
            f"The agent {'volunteered' if action else 'waited'}, and {reply or 'none'} of the others "
            f"volunteered, so the agent got {points(self.side.payoffs[action, reply])}."
        )


def seat_words(game: Game, seat: int) -> SeatWords:
    return _words(game.side(seat), game)


@lru_cache(maxsize=256)
def _words(side: Side, game: Game) -> SeatWords:
    if isinstance(side, TreeSide):
        return turn_words(side)
    if side.role in ("proposer", "responder"):
        return (_Responder if side.seat else _Proposer)(side)
    for recognised in (_in_public_goods, _in_volunteer) if isinstance(side, GroupSide) else (_in_trust,):
        with suppress(ValueError, IndexError):  # the labels are no amounts, or make no such game
            if words := recognised(side, game):
                return words
    kinds = {GroupSide: GroupWords, FirstMover: FirstMoverWords, SecondMover: SecondMoverWords}
    return kinds.get(type(side), SeatWords)(side, _stories().get(_tables(game), ""))


def _in_trust(side: Side, game: Game) -> SeatWords | None:
    step, endowment = int(game.labels[0][1]), int(game.labels[0][-1])
    multiplier = float(game.column_payoffs[-1, 0]) / (endowment or 1)
    known = Trust(endowment=endowment, step=step, multiplier=multiplier)
    return (_Receiver if side.seat else _Sender)(side, multiplier) if _is_in(side, known) else None


def _in_public_goods(side: Side, game: Game) -> SeatWords | None:
    step, endowment = int(side.labels[1]), int(side.labels[-1])
    multiplier = float(side.payoffs[-1, -1]) / (endowment or 1)
    known = PublicGoods(players=side.players, endowment=endowment, step=step, multiplier=multiplier)
    return _Contributor(side, multiplier) if _is_in(side, known) else None


def _in_volunteer(side: Side, game: Game) -> SeatWords | None:
    benefit, left = side.payoffs[:2, 1].tolist()
    known = Volunteer(players=side.players, benefit=benefit, cost=benefit - left)
    return _Bystander(side) if _is_in(side, known) else None


def _is_in(side: Side, game: Game) -> bool:
    known = game.side(side.seat)
    return (type(side), side.labels, side.other_labels) == (
        type(known),
        known.labels,
        known.other_labels,
    ) and (
        np.allclose([side.payoffs, side.other_payoffs], [known.payoffs, known.other_payoffs], 1e-9, 0, True)
    )


@cache
def _stories() -> dict[tuple[object, ...], str]:
    return {
        _tables(relabelled(catalogue.named(name), swap)): story
        for name, story in _STORIES.items()
        for swap in SWAPS
    }


def _tables(game: Game) -> tuple[object, ...]:
    return game.labels, game.row_payoffs.tobytes(), game.column_payoffs.tobytes()


def _who(side: Side) -> tuple[str, str]:
    """The first mover, and the second."""
    return ("the other", "the agent") if side.seat else ("the agent", "the other")
