"""The payoff tables from which an environment draws one for each episode."""

from collections.abc import Iterable, Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from regret_envs._checks import Floats, require_within_limit
from regret_envs.games import Game, Side
from regret_envs.specs.build import build_games

GameArgument: TypeAlias = str | Game | Iterable[str | Game]


def named_games(game: GameArgument) -> Game | tuple[Game, ...]:
    """An environment's `game=`, as `Rules` takes it. A list of one game is still a list."""
    games = build_games(game)
    return games[0] if isinstance(game, str | Game) and len(games) == 1 else games


def require_one_shape(games: Sequence[Game]) -> None:
    if not games:
        raise ValueError("game must name at least one game")
    shape = _shape(games[0])
    for game in games[1:]:
        if _shape(game) != shape:
            raise ValueError(
                f"the games of one environment must have one shape, but {games[0].name} is {shape} "
                f"and {game.name} is {_shape(game)}"
            )


def _shape(game: Game) -> str:
    if not game.kind.is_repeated:
        return "a game of turns"
    (actions, replies), first = game.row_payoffs.shape, game.kind.sides[0]
    role = f", whose first mover is a {first.role}" if game.sequential and first.role != "first" else ""
    return f"a {game.kind.name} game of {len(game.players)} players with a {actions}×{replies} table{role}"


def stacked_payoffs(sides: Sequence[Side]) -> Floats:
    """(tables, A, Y)."""
    require_within_limit(len(sides) * sides[0].payoffs.size, "this many games")
    return np.array([side.payoffs for side in sides])


def shown_payoffs(sides: Sequence[Side]) -> NDArray[np.float32]:
    """For each table, what `observe_payoffs` shows: the seat's own payoffs and then the other's.

    Both are indexed [own action, other's action], and scaled to [0, 1]. In a group all have the same table,
    so it is shown once.
    """
    tables = stacked_payoffs(sides).reshape(len(sides), 1, -1)
    if not np.isnan(sides[0].other_payoffs).any():
        tables = np.hstack([tables, np.array([side.other_payoffs for side in sides]).reshape(tables.shape)])
    span = np.ptp(tables, axis=2, keepdims=True)
    scaled: Floats = (tables - tables.min(axis=2, keepdims=True)) / np.where(span > 0, span, 1)
    return scaled.reshape(len(sides), -1).astype(np.float32)
