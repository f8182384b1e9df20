"""A puzzle as a policy meets it."""

from dataclasses import replace

from regret_envs.envs.rules import Episode, Rules, ViewBuilder
from regret_envs.policy import View
from regret_envs.puzzles.position import Position


def view_of(position: Position) -> View:
    """The view that seat 0 would have, had it played the position's history."""
    builder = ViewBuilder(Episode(Rules(position.game, position.rounds), 0, 0), 0, position.pool)
    for own, other in position.history:
        builder = builder.after(own, other)
    return replace(builder.view(), seed=position.seed)
