"""Playing, certifying and storing rounds, against Axelrod's playing them."""

from collections.abc import Iterator
from functools import partial
from tempfile import TemporaryDirectory
from typing import Any

import axelrod

import regret_envs

from .timing import compare

ROUNDS = 10**6


def measure() -> Iterator[str]:
    run(1, 20, agents="tft")
    for length in (20, 200):  # our usual length, and Axelrod's
        ours = partial(run, ROUNDS // length, length, agents="generous-tft", opponents="random")
        name = f"run, 10⁶ rounds in episodes of {length} / Axelrod's Match"
        yield compare(name, ours, partial(_matches, length), 10, turns=3, seconds=0)


def run(episodes: int, rounds: int, **settings: Any) -> int:
    with TemporaryDirectory() as out:
        regret_envs.run(
            games="prisoners-dilemma", episodes=episodes, rounds=rounds, out=out, report=False, **settings
        )
    return episodes * rounds


def _matches(length: int) -> int:
    match = axelrod.Match((axelrod.GTFT(), axelrod.Random()), turns=length, seed=0)
    return sum(len(match.play()) for _ in range(ROUNDS // length))
