"""The record of play from which rows are made, whether it comes from a run, a puzzle or a log."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import reduce
from typing import Any, Protocol, TypeVar

import numpy as np

from regret_envs._checks import Floats, Ints
from regret_envs.games import Side, Strategy
from regret_envs.games.worth import PoolWorth
from regret_envs.policy import Message

Item = TypeVar("Item")


@dataclass
class Moves:
    """What one place did in n steps. A row of NaN is a distribution that is not known."""

    action: Ints
    policy: Floats | None = None
    belief: Floats | None = None  # in the shape of μ
    plan: Floats | None = None
    has_plan: bool = True  # false if it is known only in hindsight
    state: Ints | None = None  # a strategy's
    infos: Sequence[Mapping[str, Any]] = ()
    reaction: Floats | None = None


@dataclass
class Steps:
    """One seat's decisions in the order of play. An episode may go on in the next chunk.

    Attributes:
        left: the rounds to the episode's cap, this one included. None where there is no such cap.
        rewards: its own, and the other's.
        mu: None where only a scripted opponent's `Worth` could tell it.
        is_exact: false if `mu` is known only in hindsight.
        node: where each decision stands in that `Worth`, if there is one.
        columns: more for the rows, by name.
    """

    episode: Ints
    round: Ints
    left: Ints | None
    own: Moves
    reply: Ints
    rewards: tuple[Floats, Floats]
    mu: Floats | None = None
    is_exact: bool = True
    node: Ints | None = None
    messages: Sequence[Sequence[Message]] | None = None
    columns: Mapping[str, Any] = field(default_factory=dict)


class PlayRecord(Protocol):
    """What all the places did in some episodes."""

    def begun(self) -> Ints:
        """The episodes that begin here."""

    def steps(self, side: Side, place: int) -> Steps: ...

    def follow(self, place: int, tabulated: PoolWorth) -> tuple[Ints, Floats | None]:
        """Take the policy that `place` faces to be a machine. Returns its states, and the plans given."""


@dataclass
class Rounds:
    """A `PlayRecord` in which every place moves once in each round."""

    episode: Ints
    round: Ints
    left: Ints
    places: Sequence[Moves]
    messages: Sequence[Sequence[Message]] | None = None

    def begun(self) -> Ints:
        begun: Ints = self.episode[self.round == 0]
        return begun

    def steps(self, side: Side, place: int) -> Steps:
        own, others = self.places[place], others_of(self.places, place)
        moves = [other.action for other in others]
        reply = reduce(np.add, moves)
        return Steps(
            self.episode,
            self.round,
            self.left,
            own,
            reply,
            (side.payoffs[own.action, reply], side.other_payoffs[own.action, reply]),
            side.mu_from_plans([other.plan for other in others], moves),
            all(other.has_plan for other in others),
            others[0].state,
            self.messages,
        )

    def follow(self, place: int, tabulated: PoolWorth) -> tuple[Ints, Floats | None]:
        own, rival = self.places[place], self.places[1 - place]
        rival.state = tabulated.states(self.round, own.action, rival.action)
        return rival.state, rival.plan


def moves_of(strategy: Strategy, side: Side, state: Ints, action: Ints, actions: Any) -> Moves:
    """`actions` has a row for each place."""
    plan = strategy.policy.take(state, axis=0)
    return Moves(action, side.policy_in(plan, side.seen(actions)), plan=plan, state=state)


def others_of(items: Sequence[Item], place: int) -> list[Item]:
    return [*items[:place], *items[place + 1 :]]
