"""How episodes fall into cells, groups and samples. Nothing here depends on what is measured."""

from typing import Any, NamedTuple

import numpy as np

from regret_envs._checks import Floats, Ints
from regret_envs.analysis.statistics.grouping import Grouping, totals
from regret_envs.analysis.statistics.variance import Influences


class EpisodeKeys(NamedTuple):
    """Episodes with the same `sample` met the same luck, in one cell or in several. -1 is no seed."""

    cell: Ints
    sample: Ints
    training_seed: Ints


class CellFacts(NamedTuple):
    """A value for each cell, in the order of their numbers. `slips.py` explains the last three.

    Attributes:
        group: the one that it counts towards.
        player, game: a cell with one episode borrows a variance from cells with the same numbers.
        matchup: in a contrast, the episodes of one sample pair up if their cells have the same number.
    """

    group: Ints
    player: Ints
    game: Ints
    matchup: Ints
    unseen: Floats
    slips_expected: Floats
    slips_seen: Floats

    @classmethod
    def unrelated(cls, cells: int) -> "CellFacts":
        """Each is a group of its own, and misses nothing."""
        own, none = np.arange(cells), np.zeros(cells)
        return cls(own, own, own, own, none, none, none)


class Sampling:
    """A draw is a cell's episodes of one sample: one episode, or one for each training seed.

    A stream is a set of cells that samples link together. Different streams are independent.

    Attributes:
        weight: each cell's weight for one of its episodes. So all the cells of a group count the same.
        draws: the number of each episode's draw. `draw_cell` and `draw_sample` say whose that is.
        samples: how many each cell has.
    """

    def __init__(self, keys: EpisodeKeys, cells: CellFacts, groups: int) -> None:
        self.cell, self.cells, self.groups = keys.cell, cells, groups
        self.group: Ints = cells.group.astype(np.int32)
        self.weight = 1 / np.bincount(keys.cell, minlength=len(self.group)).clip(1)
        sample = Grouping(keys.sample).number
        self.draws = Grouping(keys.cell, sample)
        self.draw_cell, self.draw_sample = self.draws.shared(keys.cell), self.draws.shared(sample)
        self.samples = np.bincount(self.draw_cell, minlength=len(self.group))
        self.stream = _streams(self.draw_cell, self.draw_sample, len(self.group))

        self._trained = np.flatnonzero(keys.training_seed >= 0)
        cell, seed = keys.cell[self._trained], Grouping(keys.training_seed[self._trained]).number
        self._trainings = Grouping(cell, seed)
        self._training_cell, self._training_seed = self._trainings.shared(cell), self._trainings.shared(seed)
        self._seeds = np.bincount(self._training_cell, minlength=len(self.group))

    def cell_means(self, values: Any) -> Floats:
        """0 for a cell without episodes. `values` may be one number for all."""
        if np.ndim(values) == 0:
            return np.where(self.samples > 0, float(values), 0.0)
        means: Floats = totals(self.cell, values, len(self.group)) * self.weight
        return means

    def group_sums(self, by_cell: Any) -> Floats:
        return totals(self.group, by_cell, self.groups)

    def influences(self) -> tuple[Influences, Influences]:
        """Those of the draws, and those of the training seeds."""
        cell, trained = self.draw_cell, self._training_cell
        return (
            Influences(self.group[cell], self.stream[cell], self.draw_sample, _freedom(self.samples)[cell]),
            Influences(self.group[trained], 0 * trained, self._training_seed, _freedom(self._seeds)[trained]),
        )

    def amounts(self, residuals: Floats, scale: Floats) -> tuple[Floats, Floats]:
        """How far each of `influences` moves its group's sum of means, over that group's `scale`.

        `residuals` has each episode's distance from its cell's mean.
        """
        weight, by_training = self.weight / scale[self.group], self._trainings.sums(residuals[self._trained])
        return (
            self.draws.sums(residuals) * (weight * _bessel(self.samples))[self.draw_cell],
            by_training * (weight * _bessel(self._seeds))[self._training_cell],
        )


def _freedom(samples: Ints) -> Floats:
    """A lone sample shows no variance, so it must not lower the freedom of those that do."""
    return np.where(samples > 1, samples - 1, np.inf)


def _bessel(samples: Ints) -> Floats:
    correction: Floats = np.sqrt(samples / (samples - 1).clip(1)) * (samples > 1)
    return correction


def _streams(cell: Ints, sample: Ints, cells: int) -> Any:
    """For each cell, the lowest cell to which a chain of shared samples leads."""
    stream: Any = np.arange(cells, dtype=np.int32)
    while True:
        lowest, linked = np.full(sample.max(initial=0) + 1, cells, np.int32), stream.copy()
        np.minimum.at(lowest, sample, stream[cell])
        np.minimum.at(linked, cell, lowest[sample])
        if (linked == stream).all():
            return stream
        stream = linked[linked]
