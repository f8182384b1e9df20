"""Every mean and difference in the tables, with its uncertainty. Each episode counts as one sample.

A group's mean is a ratio, Σ_cells mean(top) / Σ_cells mean(bottom). Its variance comes from each episode's
influence on it. Episodes that met the same random numbers are one sample, so a difference between groups that
share samples is paired, and any other is Welch's. The variance between training seeds adds to that, and so
does the variance that a cell with one episode borrows.
"""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from regret_envs._checks import Bools, Floats
from regret_envs.analysis.statistics.allowance import Allowance, DifferingEpisodes, Unseen
from regret_envs.analysis.statistics.borrowing import CellMeans, Loans
from regret_envs.analysis.statistics.grouping import totals
from regret_envs.analysis.statistics.intervals import ANY, Estimate, PossibleRange
from regret_envs.analysis.statistics.sampling import CellFacts, EpisodeKeys, Sampling
from regret_envs.analysis.statistics.variance import Contrasts, VarianceSource

_ROWS_AT_ONCE = 1_000_000  # about how many episodes the contrasts of one batch hold between them
_ROUNDING, _ALIKE = 1e-12, 1e-9  # shares of a measure's range: no difference of means, and none of episodes


class Ratio(NamedTuple):
    """A measure. `top` has a value for each episode, and `bottom`, its weight, may be one number for all.

    An episode in which either is NaN is left out. A limit in `within` is the ratio's own if it is one number,
    and otherwise each episode's limit for `top`.
    """

    top: Any
    bottom: Any = 1.0
    within: PossibleRange = ANY
    allowance: Allowance = Allowance.FOR_CHANCE

    def is_known(self) -> Bools:
        known: Bools = ~np.isnan(self.top + self.bottom)
        return known

    def take(self, rows: Bools) -> "Ratio":
        top, bottom, *within = (each[rows] if np.ndim(each) else each for each in (*self[:2], *self.within))
        return self._replace(top=top, bottom=bottom, within=PossibleRange(*within))


class Estimator:
    """Takes episodes that each belong to a cell, and cells that each count towards one of `groups`."""

    def __init__(self, keys: EpisodeKeys, cells: CellFacts, groups: int) -> None:
        self._keys, self._cells, self.groups = keys, cells, groups
        self._known: tuple[bytes, _KnownEpisodes] | None = None

    @np.errstate(divide="ignore", invalid="ignore")
    def __call__(self, ratio: Ratio, contrasts: Contrasts | None = None) -> Estimate:
        """Each group's mean or, if they are given, the contrasts between the groups."""
        if (fit := self._fit(ratio)) is None:
            size = len(contrasts.groups) if contrasts else self.groups
            return Estimate(*np.full((len(Estimate._fields), size), np.nan))
        if contrasts is None:
            return fit.episodes.means.estimate(fit)
        rows = len(fit.ratio.top) * contrasts.groups.size // self.groups
        batches = np.array_split(
            contrasts.groups, max(min(1 + rows // _ROWS_AT_ONCE, len(contrasts.groups)), 1)
        )
        sums = (_SumsOfMeans(fit.episodes, contrasts._replace(groups=batch)) for batch in batches)
        return Estimate(*np.concatenate([each.estimate(fit) for each in sums], axis=1))

    @np.errstate(divide="ignore", invalid="ignore")
    def mean(self, ratio: Ratio) -> Floats:
        return fit.mean if (fit := self._fit(ratio)) else np.full(self.groups, np.nan)

    def is_complete(self, ratio: Ratio) -> Bools:
        """For each group, whether all its episodes have the measure."""
        lacking = self._keys.cell[np.broadcast_to(~ratio.is_known(), self._keys.cell.shape)]
        complete: Bools = np.bincount(self._cells.group[lacking], minlength=self.groups) == 0
        return complete

    def _fit(self, ratio: Ratio) -> "_Fit | None":
        """Most measures are known in the same episodes as the one before."""
        if not (rows := ratio.is_known()).any():
            return None
        if not self._known or self._known[0] != np.packbits(rows).tobytes():
            self._known = None  # its memory is needed for the next
            keys = self._keys if rows.all() else EpisodeKeys(*(each[rows] for each in self._keys))
            self._known = (
                np.packbits(rows).tobytes(),
                _KnownEpisodes(Sampling(keys, self._cells, self.groups)),
            )
        return _Fit(self._known[1], ratio if rows.all() else ratio.take(rows))


class _KnownEpisodes:
    """The episodes that have a measure."""

    def __init__(self, sampling: Sampling) -> None:
        self.sampling, self.loans, self.unseen = sampling, Loans(sampling), Unseen.of(sampling)

    @cached_property
    def means(self) -> "_SumsOfMeans":
        return _SumsOfMeans(self, Contrasts.means(self.sampling.groups))


class _Fit:
    """Each group's mean and range, and how far the draws, the training seeds and the loans move that mean."""

    def __init__(self, episodes: _KnownEpisodes, ratio: Ratio) -> None:
        self.episodes, self.ratio, sampling = episodes, ratio, episodes.sampling
        top, bottom, *limits = map(sampling.cell_means, (*ratio[:2], *ratio.within))
        scale = sampling.group_sums(bottom)
        scale[scale == 0] = np.nan
        self.mean = sampling.group_sums(top) / scale
        excess = ratio.top - np.nan_to_num(self.mean)[sampling.group][sampling.cell] * ratio.bottom
        of_its_cell = sampling.cell_means(excess)
        # This second pass takes out the rounding, so that twenty returns of 20 have a mean of exactly 20.
        self.mean += sampling.group_sums(of_its_cell) / scale
        self.within = PossibleRange(
            *(
                sampling.group_sums(by_cell) / scale if np.ndim(limit) else np.full(len(scale), limit)
                for limit, by_cell in zip(ratio.within, limits, strict=True)
            )
        )
        excess -= of_its_cell[sampling.cell]
        on_draws, on_seeds = sampling.amounts(excess, scale)
        borrowed = np.zeros(0)
        if len(episodes.loans):
            of_a_mean = totals(sampling.draw_cell, on_draws**2, len(top)) * scale[sampling.group] ** 2
            means = CellMeans(top, bottom, np.nan_to_num(of_a_mean) * sampling.samples, limits[-1])
            borrowed = episodes.loans.amounts(means, scale)
        self.amounts = on_draws, on_seeds, borrowed

    @cached_property
    def by_draw(self) -> Floats:
        """Each draw's own ratio."""
        draws = self.episodes.sampling.draws
        top, bottom = (draws.sums(np.broadcast_to(each, len(draws.number))) for each in self.ratio[:2])
        values: Floats = top / np.where(bottom == 0, 1.0, bottom)
        return values


class _SumsOfMeans:
    """What the estimates of some contrasts have in common, whatever is measured."""

    def __init__(self, episodes: _KnownEpisodes, contrasts: Contrasts) -> None:
        self._sampling, self._contrasts, self._groups = episodes.sampling, contrasts, contrasts.groups
        self._is_added = np.array(contrasts.signs) > 0
        influences = *self._sampling.influences(), episodes.loans.influences()
        self._sources = [VarianceSource(each, contrasts) for each in influences]
        self._unseen = Unseen(*(each[self._groups] for each in episodes.unseen))
        self._is_untestable = self._sampling.group_sums(episodes.loans.is_refused)[self._groups].any(axis=1)

    def estimate(self, fit: _Fit) -> Estimate:
        room = np.array(fit.within.room(fit.mean))[:, self._groups]
        size = (np.abs(fit.mean)[self._groups] + room.sum(axis=0)).sum(axis=1)
        mean = self._sum(fit.mean, fit.mean)
        if len(self._is_added) > 1:
            mean[np.abs(mean) <= _ROUNDING * size] = 0.0
        variance, freedom = self._variance(fit, _ROUNDING * size)
        variance[self._is_untestable | np.isnan(mean)] = np.nan
        least, most = self._sum(*fit.within[:2]), self._sum(*fit.within[1::-1])

        def with_allowance(differing: Any) -> Estimate:
            share = self._unseen.share(fit.ratio.allowance, differing)
            # The sides miss different episodes, so their allowances add as independent errors do.
            down, up = np.where(self._is_added, room, room[::-1]) * share
            below, above = np.linalg.norm(down, axis=1), np.linalg.norm(up, axis=1)
            return Estimate(mean, variance, freedom, below, above, share.max(axis=1), least, most)

        widest = with_allowance(0)
        if not (np.maximum(widest.below, widest.above) > widest.margin()).any():
            return widest  # counting could change nothing, and it is slow
        # Episodes that differ show nothing if they always cancel, as two seats' returns on one deal may.
        return with_allowance((self._differing(fit.by_draw, _ALIKE * size) * (variance > 0))[:, None])

    def _sum(self, if_added: Floats, if_taken: Floats) -> Floats:
        total: Floats = np.where(self._is_added, if_added[self._groups], -if_taken[self._groups]).sum(axis=1)
        return total

    def _variance(self, fit: _Fit, rounding: Floats) -> tuple[Floats, Floats]:
        """With its degrees of freedom, by Welch and Satterthwaite's rule."""
        parts = np.array(
            [source(amounts) for source, amounts in zip(self._sources, fit.amounts, strict=True)]
        )
        variance, (draws, seeds, loans) = parts[:, 0].sum(axis=0), parts[:, 1]
        spent = (np.sqrt(draws) + np.sqrt(loans)) ** 2 + seeds  # a loan repeats its lenders' error
        fewest = np.minimum(self._sources[0].fewest, self._sources[2].fewest)
        variance[variance <= rounding**2] = 0.0
        return variance, np.where(variance > 0, variance**2 / spent, fewest)

    @cached_property
    def _differing(self) -> DifferingEpisodes:
        return DifferingEpisodes(self._sampling, self._contrasts)
