"""What the wrappers need of an environment of ours in which the caller plays one seat."""

from typing import Any

import gymnasium
from gymnasium.vector import VectorEnv

from regret_envs._checks import Floats, Ints
from regret_envs.envs.match import Match
from regret_envs.envs.prospects import Prospects
from regret_envs.envs.rules import Episode, Observation, Situation
from regret_envs.games import Side

AnyVectorEnv = VectorEnv[Any, Any, Any]


class SeatEnv(gymnasium.Env[Observation, Any]):
    """A step's `info` holds `round`, `action` and `opponent_action`.

    Attributes:
        side: the shapes of what the seat states. The wrappers take no payoffs from it.
        prospects: None unless the opponents are scripted.
        match, place: needed only if an opponent may be a policy, which gets a certificate of its own.
    """

    side: Side
    prospects: Prospects | None
    episode: Episode | None = None
    match: Match | None = None
    place: int

    def coming(self) -> tuple[Floats, Floats | None]:
        """The coming step's payoffs and μ, for the caller to keep. This is asked on every step."""
        raise NotImplementedError

    def position(self) -> tuple[int, ...]:
        """Where the coming step is, for `prospects`."""
        raise NotImplementedError

    def information_set(self) -> int | None:
        """That of the coming step, where `side` has any. It decides which actions are legal."""
        return None

    def follow_pool(self) -> None:
        """From now on, give positions for which `prospects.avoidable` can answer."""

    def situation(self, agent: str | None = None) -> Situation:
        """The payoffs and the opponent's true distribution for the coming step, if there is one."""
        return Situation(*self.coming())

    def lookahead_payoffs(self) -> Floats | None:
        """The coming step's payoffs plus the value of the best play after it; None if that is unknowable."""
        return None if self.prospects is None else self.prospects.lookahead(self.position())


class SeatVectorEnv(AnyVectorEnv):
    """As `SeatEnv`, for many slots against scripted opponents. A slot that is over keeps a position."""

    side: Side
    prospects: Prospects

    def position(self) -> Ints:
        """A column for each slot. The array changes with the next step."""
        raise NotImplementedError

    def follow_pool(self) -> None:
        """As `SeatEnv.follow_pool`."""

    def situation(self, agent: str | None = None) -> Situation:
        """The payoffs, and μ for each slot. A slot whose episode is over has a μ that means nothing."""
        return Situation(*self.prospects.situation(self.position()))

    def lookahead_payoffs(self) -> Floats:
        """For each slot, the coming step's payoffs plus the value of the best play after it."""
        return self.prospects.lookahead(self.position())


def owner_if_ours(situation: Any) -> SeatEnv | None:
    """The environment of a `situation` method, unless that is a user's own, and so needs checking."""
    return situation.__self__ if getattr(situation, "__func__", None) is SeatEnv.situation else None
