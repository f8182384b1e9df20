"""The same table with a player's actions in the other order, or played in sequence.

Strategies are defined by action numbers, so a swap changes which of them are friendly. A 2×2 table and its
three swaps add up to a constant table. So over all four, an agent that ignores the payoffs earns the same as
uniform play.
"""

from regret_envs.errors import unknown
from regret_envs.games.game import Game, Relabelling

SWAPS = ("none", "rows", "columns", "both")
EVERY_SWAP = "all"


def relabelled(game: Game, swap: object) -> Game:
    """`game` with its rows, its columns or both in reverse order. Labels stay with their actions."""
    if swap == EVERY_SWAP:
        raise ValueError("swap=all stands for four tables, but one is needed: choose rows, columns or both")
    if not isinstance(swap, str) or swap not in SWAPS:
        raise unknown("swap", swap, [*SWAPS, EVERY_SWAP])
    if game.kind.name != "simultaneous":
        raise ValueError(f"swap is for games in which two players move at once, and {game.name} is not one")
    if swap == "none":
        return game
    if game._relabelling:
        raise ValueError(f"{game.name} is swapped already")
    relabelling = Relabelling(game.name, swap)
    rows, columns = (slice(None, None, -1 if relabelling.reverses(seat) else 1) for seat in (0, 1))
    swapped = Game(
        game.row_payoffs[rows, columns],
        game.column_payoffs[rows, columns],
        f"{game.name},swap={swap}",
        (game.labels[0][rows], game.labels[1][columns]),
    )
    swapped._relabelling = relabelling
    swapped._meanings = game._meanings and (game._meanings[0][rows], game._meanings[1][columns])
    return swapped


def in_sequence(game: Game) -> Game:
    """`game` with the column player seeing the row player's move."""
    if game.sequential:
        return game
    if game.kind.name != "simultaneous":
        raise ValueError(f"sequential is for games of two players, and {game.name} is not one")
    labels = game.labels[0], game.labels[1]
    two_step = Game(game.row_payoffs, game.column_payoffs, f"{game.name},sequential=true", labels, True)
    two_step._meanings = game._meanings
    return two_step


def original_name(game: Game) -> str:
    """The name that a game shares with its relabellings."""
    return game._relabelling.of if game._relabelling else game.name


def cooperative_action(game: Game, seat: int) -> int:
    """In a 2×2 game, the action that was C before any swap."""
    return int(game._relabelling is not None and game._relabelling.reverses(seat))
