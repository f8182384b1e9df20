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
    ours = partial(run, ROUNDS // 200, 200, agents="generous-tft", opponents="random")
    yield compare("run, 10⁶ rounds / Axelrod's Match", ours, _matches, 10, turns=1, seconds=0)


def run(episodes: int, rounds: int, **settings: Any) -> int:
    with TemporaryDirectory() as out:
        regret_envs.run(
            games="prisoners-dilemma", episodes=episodes, rounds=rounds, out=out, report=False, **settings
        )
    return episodes * rounds


def _matches() -> int:
    match = axelrod.Match((axelrod.GTFT(), axelrod.Random()), turns=200, seed=0)
    return sum(len(match.play()) for _ in range(ROUNDS // 200))
