"""Every mean and difference in the tables, with its uncertainty. Each episode counts as one sample.

A group's mean is a ratio, Σ_cells mean(top) / Σ_cells mean(bottom). Its variance comes from each episode's
influence on it. Episodes that met the same random numbers are one sample, so a difference between groups that
share samples is paired. The variance between training seeds adds to that.
"""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from regret_envs._checks import Bools, Floats
from regret_envs.analysis.statistics.allowance import unseen_share
from regret_envs.analysis.statistics.intervals import ANY, Estimate, PossibleRange
from regret_envs.analysis.statistics.sampling import EpisodeKeys, Sampling
from regret_envs.analysis.statistics.variance import Contrasts, VarianceSource

_ROWS_AT_ONCE = 1_000_000  # about how many episodes the contrasts of one batch hold between them


class Ratio(NamedTuple):
    """A measure. `top` has a value for each episode, and `bottom`, its weight, may be one number for all.

    An episode in which either is NaN is left out. A limit in `within` is the ratio's own if it is one number,
    and otherwise each episode's limit for `top`.
    """

    top: Any
    bottom: Any = 1.0
    within: PossibleRange = ANY

    def is_known(self) -> Bools:
        known: Bools = ~np.isnan(self.top + self.bottom)
        return known

    def take(self, rows: Bools) -> "Ratio":
        top, bottom, *within = (each[rows] if np.ndim(each) else each for each in (*self[:2], *self.within))
        return self._replace(top=top, bottom=bottom, within=PossibleRange(*within))


class Estimator:
    """`cells` has a row for each cell, in the order of their numbers, with its `group` and `unseen`."""

    def __init__(self, keys: EpisodeKeys, cells: pd.DataFrame, groups: int) -> None:
        self._keys, self._cells, self.groups = keys, cells, groups
        self._known: dict[bytes, _KnownEpisodes] = {}

    def __call__(self, ratio: Ratio, contrasts: Contrasts | None = None) -> Estimate:
        """Each group's mean or, if they are given, the contrasts between the groups."""
        if (found := self._known_in(ratio)) is None:
            return Estimate(*np.full((7, len(contrasts.groups) if contrasts else self.groups), np.nan))
        known, ratio = found
        with np.errstate(divide="ignore", invalid="ignore"):
            fit = _fitted(known.sampling, ratio)
            if contrasts is None:
                return known.means.estimate(fit)
            rows = len(ratio.top) * contrasts.groups.size // self.groups
            batches = np.array_split(contrasts.groups, 1 + rows // _ROWS_AT_ONCE)
            sums = (_SumsOfMeans(known.sampling, contrasts._replace(groups=batch)) for batch in batches)
            return Estimate(*np.concatenate([each.estimate(fit) for each in sums], axis=1))

    @np.errstate(divide="ignore", invalid="ignore")
    def mean(self, ratio: Ratio) -> Floats:
        if (found := self._known_in(ratio)) is None:
            return np.full(self.groups, np.nan)
        return _fitted(found[0].sampling, found[1]).mean

    def is_complete(self, ratio: Ratio) -> Bools:
        """For each group, whether all its episodes have the measure."""
        lacking = self._keys.cell[np.broadcast_to(~ratio.is_known(), self._keys.cell.shape)]
        complete: Bools = np.bincount(self._cells["group"].to_numpy()[lacking], minlength=self.groups) == 0
        return complete

    def _known_in(self, ratio: Ratio) -> tuple["_KnownEpisodes", Ratio] | None:
        """Most measures are known in all episodes, or in the same ones as the measure before."""
        if not (rows := ratio.is_known()).any():
            return None
        name = b"" if rows.all() else np.packbits(rows).tobytes()
        if name not in self._known:
            keys = EpisodeKeys(*(each[rows] for each in self._keys)) if name else self._keys
            self._known = {key: each for key, each in self._known.items() if not (key and name)}
            self._known[name] = _KnownEpisodes(Sampling(keys, self._cells, self.groups))
        return self._known[name], ratio.take(rows) if name else ratio


class _Fit(NamedTuple):
    """Each group's mean and range, and how far each of the sampling's influences moves that mean."""

    mean: Floats
    within: PossibleRange
    amounts: tuple[Floats, ...]


def _fitted(sampling: Sampling, ratio: Ratio) -> _Fit:
    scale = sampling.group_sums(sampling.cell_means(ratio.bottom))
    scale[scale == 0] = np.nan

    def over_the_bottom(top: Any) -> Floats:
        return sampling.group_sums(sampling.cell_means(top)) / scale

    mean = over_the_bottom(ratio.top)
    excess = ratio.top - np.nan_to_num(mean)[sampling.group][sampling.cell] * ratio.bottom
    of_its_cell = sampling.cell_means(excess)
    # This second pass takes out the rounding, so that twenty returns of 20 have a mean of exactly 20.
    mean += sampling.group_sums(of_its_cell) / scale
    limits = (over_the_bottom(each) if np.ndim(each) else np.full(len(mean), each) for each in ratio.within)
    excess -= of_its_cell[sampling.cell]
    return _Fit(mean, PossibleRange(*limits), sampling.amounts(excess, scale))


class _SumsOfMeans:
    """What the estimates of some contrasts have in common, whatever is measured."""

    def __init__(self, sampling: Sampling, contrasts: Contrasts) -> None:
        self._groups, self._signs = contrasts.groups, np.array(contrasts.signs)
        self._sources = [VarianceSource(each, contrasts) for each in sampling.influences()]
        self._unseen = unseen_share(sampling)
        self._is_untestable = (sampling.group_sums(sampling.samples == 1) > 0)[self._groups].any(axis=1)

    def estimate(self, fit: _Fit) -> Estimate:
        parts = [source(amounts) for source, amounts in zip(self._sources, fit.amounts, strict=True)]
        variance, spent = np.sum(parts, axis=0)
        is_added, sides = self._signs > 0, fit.mean[self._groups]
        mean, room = (sides * self._signs).sum(axis=1), np.array(fit.within.room(fit.mean))
        rounding = 1e-12 * (np.abs(fit.mean) + room.sum(axis=0))[self._groups].sum(axis=1)
        variance[variance <= rounding**2] = 0.0
        freedom = np.where(variance > 0, variance**2 / spent, self._sources[0].fewest)
        if len(self._signs) > 1:
            mean[np.abs(mean) <= rounding] = 0.0
        variance[self._is_untestable | np.isnan(mean)] = np.nan
        # The sides miss different episodes, so their allowances add as independent errors do.
        down, up = (room * self._unseen)[:, self._groups]
        below, above = (
            np.linalg.norm(np.where(is_added, *each), axis=1) for each in ((down, up), (up, down))
        )
        low, high = fit.within.least[self._groups], fit.within.most[self._groups]
        least, most = (
            np.where(is_added, own, -other).sum(axis=1) for own, other in ((low, high), (high, low))
        )
        return Estimate(mean, variance, freedom, below, above, least, most)


class _KnownEpisodes:
    """The episodes that have a measure."""

    def __init__(self, sampling: Sampling) -> None:
        self.sampling = sampling

    @cached_property
    def means(self) -> _SumsOfMeans:
        return _SumsOfMeans(self.sampling, Contrasts.means(self.sampling.groups))


@np.errstate(divide="ignore", invalid="ignore")
def from_sums(sums: Floats, cell: Any, unseen: Floats, within: PossibleRange) -> Estimate:
    """For cells whose episodes were too many to keep, so that only their sums are left.

    `sums` is (training seeds of all cells, count / sum / sum of squares, measures). `cell` numbers the cell
    of each, in rising order. The results, like `unseen`, are (cells, measures).
    """
    starts, seeds = np.unique(cell, return_index=True, return_counts=True)[1:]
    count, total, squares = np.add.reduceat(sums, starts).transpose(1, 0, 2)
    mean, seeds = total / count, seeds[:, None]
    episodes = count / seeds  # the seeds all meet the same draws
    on_draws = np.where(episodes > 1, (squares / count - mean**2).clip(0) / (episodes - 1), np.nan)
    apart = (sums[:, 1] / sums[:, 0] - mean[cell]) ** 2
    on_seeds = np.where(seeds > 1, np.add.reduceat(apart, starts) / (seeds * (seeds - 1)), 0.0)
    freedom = np.minimum(episodes, np.where(seeds > 1, seeds, np.inf)) - 1
    below, above = (unseen * room for room in within.room(mean))
    return Estimate(mean, on_draws + on_seeds, freedom, below, above, within.least, within.most)
