"""Each cell's sums in each round, behind the curves. They do not grow with the number of episodes."""

import math
from collections import defaultdict
from typing import Any

import numpy as np

from regret_envs._checks import Floats, Ints
from regret_envs.analysis.measures.kept_episodes import CHARTED_CELLS
from regret_envs.analysis.measures.per_round import BOUNDS, TERMS
from regret_envs.analysis.measures.row_chunk import RowChunk
from regret_envs.analysis.measures.slips import FIRST_EPISODES

CURVES = (
    "regret",
    "lookahead_regret",
    *BOUNDS,
    *TERMS,
    "avoidable_regret",
    "cooperation",
    "expected_cooperation",
)
_MOST_POINTS = 100


class SumsByRound:
    """
    Attributes:
        span: how many rounds make one point of a curve.
        sums: for each cell and training seed, (`CURVES`, count / sum / sum of squares, points).
        first: for each cell, (`CURVES`, its first few episodes, points), if a point is one round.
    """

    def __init__(self, longest_episode: int) -> None:
        self.span = math.ceil(longest_episode / _MOST_POINTS)
        self.points = math.ceil(longest_episode / self.span)
        self.sums: dict[tuple[int, int], Floats] = defaultdict(
            lambda: np.zeros((len(CURVES), 3, self.points))
        )
        self.first: dict[int, Any] = defaultdict(
            lambda: np.full((len(CURVES), FIRST_EPISODES, self.points), np.nan, np.float32)
        )
        self._begun: dict[int, tuple[int, int]] = {}  # each cell's first training seed, and episodes so far

    def add(self, chunk: RowChunk, cells: Ints, local: Ints, seed: int, values: dict[str, Floats]) -> None:
        """`local` is each row's place in `cells`."""
        slot = local * self.points + chunk.round // self.span
        sums = np.zeros((len(CURVES), 3, len(cells) * self.points))
        for curve, name in enumerate(CURVES):
            if name in values and (known := ~np.isnan(values[name])).any():
                column = values[name][known]
                sums[curve] = [
                    np.bincount(slot[known], each, sums.shape[2]) for each in (None, column, column**2)
                ]
        for place in np.flatnonzero(cells < CHARTED_CELLS):
            self.sums[cells[place], seed] += sums[:, :, place * self.points : (place + 1) * self.points]
        if self.span == 1:
            self._keep_the_first(chunk, cells, local, seed, values)

    def _keep_the_first(
        self, chunk: RowChunk, cells: Ints, local: Ints, seed: int, values: dict[str, Floats]
    ) -> None:
        for place in np.flatnonzero(cells < CHARTED_CELLS):
            first_seed, begun = self._begun.get(cells[place], (seed, 0))
            if first_seed != seed or begun >= FIRST_EPISODES:
                continue
            rows = np.flatnonzero(local == place)[: FIRST_EPISODES * self.points]
            episode = begun + (np.diff(chunk.episode_id[rows], prepend=-1) != 0).cumsum() - 1
            self._begun[cells[place]] = seed, episode[-1] + 1
            rows, episode = rows[episode < FIRST_EPISODES], episode[episode < FIRST_EPISODES]
            for curve, name in enumerate(CURVES):
                if name in values:
                    self.first[cells[place]][curve, episode, chunk.round[rows]] = values[name][rows]
