"""The puzzles behind the rows of one or several runs."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from regret_envs._checks import Floats, Ints
from regret_envs.games import Game
from regret_envs.puzzles.position import LARGEST_PAYOFF, TWINS, Position
from regret_envs.store.manifest import Manifest
from regret_envs.store.records import PuzzleSet


class PuzzlesFaced(NamedTuple):
    """As `MachineFaced`, for rows that each have a pool and a table of their own."""

    positions: Sequence[Position]

    def payoffs(self) -> Floats:
        return np.array([each.outlook.payoffs for each in self.positions])

    def one_step_payoffs(self) -> Floats:
        return np.array([each.row_payoffs for each in self.positions], float)

    def prediction(self) -> Floats:
        return np.array([each.outlook.prediction for each in self.positions])

    def legal(self) -> None:
        """Every action is."""

    def endings(self) -> None:
        """No action ends the episode."""

    def reactions(self, rows: Ints) -> Floats:
        return np.array([self.positions[row].outlook.reaction for row in rows])


class StoredPuzzles:
    """Folders with one origin drew their puzzles from one seed.

    Attributes:
        games: for each skill, a table with the shape, the labels and the range of its puzzles' tables.
    """

    def __init__(self, manifests: Sequence[Manifest], origins: Sequence[int]) -> None:
        self._sets: dict[int, PuzzleSet] = {}
        for manifest, origin in zip(manifests, origins, strict=True):
            if own := manifest.puzzles:
                self._sets[origin] = self._sets.get(origin, own).joined(own)
        skills = (skill for each in self._sets.values() for skill in each.positions)
        self.games = {str(skill): Game(LARGEST_PAYOFF * np.eye(2), name=skill) for skill in skills}

    def __bool__(self) -> bool:
        return bool(self._sets)

    def twins(self, origin: int, skill: str, pair: int) -> Sequence[Position]:
        twins = self._of(origin, skill)[TWINS * pair : TWINS * (pair + 1)]
        if len(twins) < TWINS:
            raise ValueError(f"the rows of the skill {skill} do not fit the puzzles in run.json")
        return twins

    def scales(self, skill: str) -> dict[str, float]:
        """What uniform play and the worst play lose in a pair, on average; and the most that any play can."""
        margins = [np.ptp(each.values) for origin in self._sets for each in self._of(origin, skill)]
        worst = TWINS * float(np.mean(margins))
        return {
            "best": np.nan,
            "gap": worst / 2,
            "worst": worst,
            "most_regret": TWINS * max(LARGEST_PAYOFF, *margins),
        }

    def _of(self, origin: int, skill: Any) -> Sequence[Position]:
        return self._sets[origin].positions.get(skill, [])
