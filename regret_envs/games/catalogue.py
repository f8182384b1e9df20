"""The games that have names, and payoff tables written as text."""

from collections.abc import Callable
from functools import cache
from itertools import permutations, product
from random import Random

import numpy as np

from regret_envs import limits
from regret_envs._checks import Floats, whole
from regret_envs.games.economic import Ultimatum
from regret_envs.games.game import Game

_Payoffs = list[list[int]]
_THROWS = ("rock", "paper", "scissors")

# The row player's table, then the column player's where the game is not symmetric.
_TABLES: dict[str, tuple[_Payoffs, _Payoffs | None]] = {
    "prisoners-dilemma": ([[3, 0], [5, 1]], None),
    "win-win": ([[4, 3], [2, 0]], None),
    "chicken": ([[3, 2], [4, 0]], None),
    "unfair": ([[6, 0], [1, 4]], [[5, 0], [1, 3]]),
    "biased": ([[4, 1], [2, 3]], [[3, 1], [2, 4]]),
    "stag-hunt": ([[4, 0], [3, 2]], None),
    "battle-of-the-sexes": ([[10, 0], [0, 7]], [[7, 0], [0, 10]]),
    "matching-pennies": ([[1, -1], [-1, 1]], [[-1, 1], [1, -1]]),
    "rock-paper-scissors": ([[0, -1, 1], [1, 0, -1], [-1, 1, 0]], None),
    # As the paper prints them. These lack the equilibria that its text gives them.
    "prisoners-dilemma-printed": ([[5, 3], [1, 0]], None),
    "unfair-printed": ([[4, 0], [6, 1]], [[3, 5], [0, 1]]),
    "biased-printed": ([[4, 1], [3, 2]], None),
}
NAMED = tuple(_TABLES)
IN_SUITES = ("prisoners-dilemma", "win-win", "chicken", "unfair", "biased")
# C and D in everyday words. "NAME-printed" uses the words of "NAME".
_MEANINGS = {
    "prisoners-dilemma": ("cooperate", "defect"),
    "win-win": ("cooperate", "defect"),
    "chicken": ("swerve", "straight"),
    "unfair": ("market", "harbour"),  # two places to meet
    "biased": ("market", "harbour"),
    "stag-hunt": ("stag", "hare"),
    "battle-of-the-sexes": ("football", "ballet"),
    "matching-pennies": ("heads", "tails"),
}


def named(name: str) -> Game:
    if name in _TABLES:
        game = Game(*_TABLES[name], name=name, labels=(_THROWS, _THROWS) if "scissors" in name else None)
        if words := _MEANINGS.get(name.removesuffix("-printed")):
            game._meanings = words, words
        return game
    row, column = (np.reshape([int(rank) for rank in ranks], (2, 2)) for ranks in name.split("-")[1:])
    return Game(row, column, name=name)


@cache
def ordinal_names() -> dict[str, str]:
    """Maps the name of every strict ordinal 2×2 table to its canonical name.

    A name gives each player's ranks at CC, CD, DC and DD. Swapping rows or columns gives four tables of the
    same game. The canonical one has the largest sum at CC, and the largest name if that is tied. This leaves
    the 144 games of Robinson and Goforth (2005).
    """
    canonical = {}
    for row in permutations("1234"):
        for column in permutations("1234"):
            # Swapping a player's two actions flips one bit of each cell's index.
            relabelled = [
                (int(row[flip]) + int(column[flip]), _ordinal_name(row, column, flip)) for flip in range(4)
            ]
            canonical[_ordinal_name(row, column, flip=0)] = max(relabelled)[1]
    return canonical


def _ordinal_name(row: tuple[str, ...], column: tuple[str, ...], flip: int) -> str:
    return "-".join(
        ["ordinal", *("".join(ranks[cell ^ flip] for cell in range(4)) for ranks in (row, column))]
    )


def ultimatum(*, pie: float = 100, step: float = 10) -> Game:
    return Ultimatum(pie, step)


def generated(*, seed: int) -> Game:
    """A 2×2 game in which each player has four different payoffs from 0 to 9."""
    return Game(*_generated_tables(seed))


def unseen_seeds(*, count: int, seed: int = 0) -> list[int]:
    """The seeds of `count` different generated games, on which a network can train and not meet a suite's.

    A network sees payoffs scaled to [0, 1]. So a game is left out if, after that scaling, either player's own
    payoffs are those of a player in a suite, in any relabelling. A larger count only adds to the list.
    """
    count, draw = whole(count, "count", 1, limits.TABLES), _draws(seed)
    in_suites = {
        _scaled(game.payoffs(seat)[::rows, ::columns])
        for game in map(named, IN_SUITES)
        for seat, rows, columns in product((0, 1), (1, -1), (1, -1))
    }
    found: dict[bytes, int] = {}
    while len(found) < count:
        row, column = _generated_tables(candidate := int(draw() * 10**9))
        if in_suites.isdisjoint([_scaled(row), _scaled(column.T)]):
            found.setdefault(row.tobytes() + column.tobytes(), candidate)
    return list(found.values())


def _draws(seed: int) -> Callable[[], float]:
    # Of Random's methods, only `random` is promised to give the same numbers in every version of Python.
    return Random(whole(seed, "seed", 0, 2**53)).random


def _generated_tables(seed: int) -> tuple[Floats, Floats]:
    draw = _draws(seed)
    row, column = (np.reshape(sorted(range(10), key=lambda _: draw())[:4], (2, 2)) for _ in range(2))
    return row.astype(float), column.astype(float)


def _scaled(table: Floats) -> bytes:
    # Division is correctly rounded, so equal ratios of small integers give equal bytes.
    return bytes(((table - table.min()) / np.ptp(table)).tobytes())


def matrix(*, payoffs: str, column_payoffs: str | None = None) -> Game:
    """A game from text such as "8,0;10,5". It is symmetric unless the column player's table is given."""
    return Game(parse_payoffs(payoffs), None if column_payoffs is None else parse_payoffs(column_payoffs))


def parse_payoffs(text: str) -> list[list[float]]:
    """Semicolons separate the rows, and commas separate the payoffs in a row."""
    rows = [row.split(",") for row in text.replace("−", "-").strip().removesuffix(";").split(";")]
    if max(len(rows), *map(len, rows)) > limits.ACTIONS:
        raise ValueError(f"payoffs may have at most {limits.ACTIONS} actions a side")
    try:
        table = [[float(cell) for cell in row] for row in rows]
    except ValueError:
        table = []
    if len({len(row) for row in table}) != 1 or len(table) == len(table[0]) == 1:
        raise ValueError(
            f'payoffs must be equal rows of numbers, quoted, such as "8,0;10,5", not {text[:80]!r}'
        )
    return table
