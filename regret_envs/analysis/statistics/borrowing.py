"""A cell with one episode shows no variance, so it borrows one from its player's other cells."""

from typing import Any, NamedTuple

import numpy as np

from regret_envs._checks import Bools, Floats, Ints
from regret_envs.analysis.statistics.grouping import Grouping, totals
from regret_envs.analysis.statistics.sampling import Sampling
from regret_envs.analysis.statistics.variance import Influences


class CellMeans(NamedTuple):
    """For each cell. `variance` is that of one of its episodes, and `size` is the scale of the measure."""

    top: Floats
    bottom: Floats
    variance: Floats
    size: Floats


class Loans:
    """A cell takes the first of these that there is, in its own game and then in all its player's games:

    1. the mean variance of the cells that have several episodes;
    2. the variance between the cells, which errs on the wide side.

    Attributes:
        is_refused: for each cell, whether it has one episode and nobody to borrow from.
    """

    def __init__(self, sampling: Sampling) -> None:
        cells, self._sampling = sampling.cells, sampling
        self._borrows, self._lends = sampling.samples == 1, sampling.samples > 1
        self._pools = Grouping(cells.player, cells.game).number, Grouping(cells.player).number
        freedoms = []
        for pool in self._pools:
            freedoms += [_in(pool, (sampling.samples - 1).clip(0)), _in(pool, self._borrows) - 1]
        is_offered = np.array(freedoms) > 0
        self.is_refused: Bools = self._borrows & ~is_offered.any(axis=0)
        self._draw = np.flatnonzero((self._borrows & ~self.is_refused)[sampling.draw_cell])
        self._cell = sampling.draw_cell[self._draw]
        self._choice = is_offered.argmax(axis=0)[self._cell]
        self._freedom = np.array(freedoms)[self._choice, self._cell]

    def __len__(self) -> int:
        return len(self._cell)

    def influences(self) -> Influences:
        """We cannot see how alike the cells are that met the same luck, so we take them to move together."""
        part = Grouping(self._choice, np.array(self._pools)[self._choice // 2, self._cell]).number
        sampling = self._sampling
        return Influences(sampling.group[self._cell], part, sampling.draw_sample[self._draw], self._freedom)

    def amounts(self, means: CellMeans, scale: Floats) -> Floats:
        """As `Sampling.amounts`. Between games, a variance goes with the square of their payoffs."""
        offers, sizes = [], (np.ones(len(means.size)), np.where(means.size > 0, means.size, 1.0))
        for pool, size in zip(self._pools, sizes, strict=True):
            within = _in(pool, means.variance / size**2) / _in(pool, self._lends)
            top, bottom = means.top / size * self._borrows, means.bottom * self._borrows
            excess = top - np.nan_to_num(_in(pool, top) / _in(pool, bottom), posinf=0.0, neginf=0.0) * bottom
            between = _in(pool, excess**2) / (_in(pool, self._borrows) - 1)
            offers += [within * size**2, between * size**2]
        deviation = np.sqrt(np.array(offers)[self._choice, self._cell])
        amounts: Floats = deviation / scale[self._sampling.group[self._cell]]
        return amounts


def _in(pool: Ints, values: Any) -> Floats:
    """For each cell, the sum over its pool."""
    return totals(pool, values, 0)[pool]
