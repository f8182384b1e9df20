"""The match that plays each kind of game."""

from collections.abc import Sequence

from regret_envs.envs.match import Match, Occupant
from regret_envs.envs.trees.hand import Hand
from regret_envs.games import Side
from regret_envs.games.trees.side import TreeSide


def new_match(sides: Sequence[Side], occupants: Sequence[Occupant]) -> Match:
    return (Hand if isinstance(sides[0], TreeSide) else Match)(sides, occupants)
