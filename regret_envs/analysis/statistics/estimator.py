"""Means over cells, with 95% intervals in which each episode counts as one sample.

Every figure is a ratio Σ_cells mean(top) / Σ_cells mean(bottom). Its variance comes from each episode's
influence on it, and the interval is Student's. Three things add to that:

- Episodes that met the same random numbers are one sample in all cells. Cells of different streams met
  different numbers, so their variances add, as does the variance between training seeds.
- An interval is at least wide enough for the episodes that the sample may have missed: see `slips.py`.
- It is cut to the range that the figure can take.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import stdtr, stdtrit

from regret_envs._checks import Floats, Ints
from regret_envs.analysis.measures.slips import MOST_UNSEEN


class Estimate(NamedTuple):
    mean: Floats
    low: Floats
    high: Floats


class Difference(NamedTuple):
    difference: Floats
    low: Floats
    high: Floats
    p_value: Floats

    def negated(self) -> "Difference":
        return Difference(0.0 - self.difference, -self.high, -self.low, self.p_value)


class Range(NamedTuple):
    """The values that a figure can take. Where an end is infinite, `size` is the scale of a large change."""

    least: Any = -np.inf
    most: Any = np.inf
    size: Any = 1.0

    def room(self, mean: Floats) -> tuple[Floats, Floats]:
        """How far an episode could lie below the mean, and above it."""
        large = np.maximum(np.abs(mean), self.size)
        below, above = (
            np.where(np.isinf(gap), large, gap).clip(0) for gap in (mean - self.least, self.most - mean)
        )
        return below, above

    def interval(self, mean: Floats, below: Floats, above: Floats) -> tuple[Floats, Floats]:
        """A sample's mean may lie outside the range by luck, and its interval still holds it."""
        low = np.maximum(mean - below, np.minimum(self.least, mean))
        return low, np.minimum(mean + above, np.maximum(self.most, mean))


ANY, SHARE = Range(), Range(0.0, 1.0)


def half_width(variance: Any, freedom: Any) -> Any:
    return stdtrit(freedom, 0.975) * np.sqrt(variance)


def widened(mean: Floats, margin: Floats, unseen: Any, within: Range) -> Estimate:
    """Student's `margin`, or room for the share `unseen` of episodes to lie at an end of the range."""
    below, above = (np.maximum(margin, unseen * room) for room in within.room(mean))
    return Estimate(mean, *within.interval(mean, below, above))


class _Samples:
    """Numbers the distinct pairs of an owner and a sample."""

    def __init__(self, owner: Ints, sample: Ints, owners: int) -> None:
        samples = pd.factorize(sample)[0]
        width = samples.max(initial=0) + 1
        codes, pairs = pd.factorize(owner * width + samples)
        self._code, self._owner, self._owners = (
            codes.astype(np.int32),
            (pairs // width).astype(np.int32),
            owners,
        )

    def count(self, present: Any) -> Any:
        return np.bincount(self._owner, np.bincount(self._code, present) > 0, self._owners)

    def squares(self, influence: Floats) -> Any:
        return np.bincount(self._owner, np.bincount(self._code, influence) ** 2, self._owners)


class _Fit(NamedTuple):
    """A ratio for each group. The influences are each episode's, with Bessel's correction."""

    mean: Floats
    on_draws: Floats
    on_seeds: Floats
    draws: Floats  # the fewest in a cell of each block
    seeds: Floats  # the fewest training seeds in a cell of each group, of those with several
    unseen: Floats  # the share of each group's episodes that may have been missed


class Estimator:
    """For episodes with a `cell`, a `episode_id` and a `training_seed`. Cell c counts towards `groups[c]`.

    `cells` has each cell's `stream` and `unseen`, in the order of their numbers. A block is a group's cells
    of one stream.
    """

    def __init__(self, episodes: pd.DataFrame, groups: Ints, cells: pd.DataFrame | None = None) -> None:
        self._cell, self._draw, self._seed = (
            episodes[name].to_numpy() for name in ("cell", "episode_id", "training_seed")
        )
        self._groups, self._size = groups, int(groups.max(initial=-1)) + 1
        self._group, self._trained = groups[self._cell], self._seed >= 0
        self._streams = np.zeros_like(groups) if cells is None else cells["stream"].to_numpy()
        self._unseen = np.zeros(len(groups)) if cells is None else cells["unseen"].to_numpy()
        width = self._streams.max(initial=0) + 1
        blocks, self._blocks = np.unique(groups * width + self._streams, return_inverse=True)
        self._block_group, self._block_stream = np.divmod(blocks, width)
        self._draws_in_cell = _Samples(self._cell, self._draw, len(groups))
        self._draws = _Samples(self._blocks[self._cell], self._draw, len(blocks))
        self._seeds_in_cell = _Samples(self._cell, self._seed, len(groups)) if self._trained.any() else None
        self._seeds = _Samples(self._group, self._seed, self._size) if self._trained.any() else None

    @np.errstate(divide="ignore", invalid="ignore")
    def __call__(self, top: Any, bottom: Any = 1.0, within: Range = ANY) -> Estimate:
        """An episode in which either is NaN is left out. A cell with one episode leaves no interval."""
        if (fit := self._fit(top, bottom)) is None:
            return Estimate(*np.full((3, self._size), np.nan))
        by_block, between = self._draws.squares(fit.on_draws), np.zeros(self._size)
        if self._seeds:
            between = self._seeds.squares(fit.on_seeds)
        variance = self._over_blocks(by_block) + between
        spent = self._over_blocks(by_block**2 / (fit.draws - 1)) + between**2 / (fit.seeds - 1)
        fewest = _least(fit.draws, self._block_group, self._size)
        return widened(fit.mean, half_width(variance, _freedom(variance, spent, fewest)), fit.unseen, within)

    def mean(self, top: Any, bottom: Any = 1.0) -> Floats:
        return self._weighted(top, bottom)[0]

    def everywhere(self, values: Any) -> Any:
        """For each group, whether none of its episodes has NaN."""
        missing = np.broadcast_to(np.isnan(values), self._cell.shape)
        return np.bincount(self._group, missing, self._size) == 0

    def differences(self, top: Any, bottom: Any = 1.0, within: Range = ANY) -> Difference:
        """Each group less each later one, ordered as `np.triu_indices`. Equal draws and seeds pair up."""
        with np.errstate(divide="ignore", invalid="ignore"):
            fit = self._fit(top, bottom)
            if fit is None or self._size < 2:
                return Difference(*np.full((4, self._size * (self._size - 1) // 2), np.nan))
            variance, freedom = np.concatenate(list(self._paired_variances(fit)), axis=1)
            first, second = np.triu_indices(self._size, 1)
            difference, margin = fit.mean[first] - fit.mean[second], half_width(variance, freedom)
            rounding = 1e-12 * (np.abs(fit.mean[first]) + np.abs(fit.mean[second]))
            difference[np.abs(difference) <= rounding] = 0.0
            lower, higher = (fit.unseen * room for room in within.room(fit.mean))
            below = np.maximum(margin, np.hypot(lower[first], higher[second]))
            above = np.maximum(margin, np.hypot(higher[first], lower[second]))
            # The level at which the interval would just reach 0.
            t = np.abs(difference) / np.where(difference > 0, below, above) * stdtrit(freedom, 0.975)
            p_value = 2 * stdtr(freedom, -np.where(difference == 0, 0.0, t))
            least, most = (np.broadcast_to(end, self._size) for end in within[:2])
            span = Range(least[first] - most[second], most[first] - least[second])
            return Difference(difference, *span.interval(difference, below, above), p_value)

    def _paired_variances(self, fit: _Fit) -> Iterator[Floats]:
        """For each group, the variances and degrees of freedom of its differences from later groups."""
        streams, stream = np.unique(self._block_stream, return_inverse=True)
        draws = np.full((self._size, len(streams)), np.inf)
        draws[self._block_group, stream] = fit.draws
        draw = pd.factorize(self._draw)[0]
        samples, sample = np.unique(
            stream[self._blocks[self._cell]] * (draw.max() + 1) + draw, return_inverse=True
        )
        played, starts = np.unique(samples // (draw.max() + 1), return_index=True)
        on_draws, on_seeds = (
            self._by_group(fit.on_draws, sample),
            self._by_group(fit.on_seeds, pd.factorize(self._seed)[0]),
        )
        for group in range(self._size - 1):
            by_stream = np.add.reduceat((on_draws[group] - on_draws[group + 1 :]) ** 2, starts, axis=1)
            between = ((on_seeds[group] - on_seeds[group + 1 :]) ** 2).sum(axis=1)
            fewest = np.minimum(draws[group], draws[group + 1 :])[:, played]
            seeds = np.minimum(fit.seeds[group], fit.seeds[group + 1 :])
            variance = by_stream.sum(axis=1) + between
            spent = (by_stream**2 / (fewest - 1)).sum(axis=1) + between**2 / (seeds - 1)
            yield np.array([variance, _freedom(variance, spent, fewest.min(axis=1))])

    def _by_group(self, influence: Floats, sample: Ints) -> Floats:
        width = int(sample.max()) + 1
        sums: Any = np.bincount(self._group * width + sample, influence, self._size * width)
        return np.reshape(sums, (self._size, width))

    @np.errstate(divide="ignore", invalid="ignore")
    def _weighted(self, top: Any, bottom: Any) -> tuple[Floats, Floats, Floats, Floats]:
        """Each group's ratio and its denominator; each episode's weight, and its excess over the ratio."""
        known = np.broadcast_to(~np.isnan(np.add(top, bottom)), self._cell.shape)
        weight = known / np.bincount(self._cell, known, len(self._groups)).clip(1)[self._cell]
        top, bottom = np.where(known, top, 0.0), np.where(known, bottom, 0.0)
        scale = np.bincount(self._group, weight * bottom, self._size).astype(float)
        mean = np.where(scale == 0, np.nan, np.bincount(self._group, weight * top, self._size) / scale)
        # A second pass takes out the rounding, so that twenty returns of 20 have a mean of exactly 20.
        mean += np.bincount(self._group, weight * (top - mean[self._group] * bottom), self._size) / scale
        return mean, scale, weight, top - mean[self._group] * bottom

    def _fit(self, top: Any, bottom: Any) -> _Fit | None:
        if np.isnan(np.add(top, bottom)).all() or not len(self._cell):
            return None
        mean, scale, weight, excess = self._weighted(top, bottom)
        cell, known = self._cell, weight > 0
        influence = weight * (excess - np.bincount(cell, weight * excess)[cell]) / scale[self._group]
        draws, seeds = self._draws_in_cell.count(known), np.zeros(len(self._groups))
        if self._seeds_in_cell:
            seeds = self._seeds_in_cell.count(known & self._trained)
        on_draws, on_seeds = (
            influence * np.where(n > 1, np.sqrt(n / (n - 1)), 0)[cell] for n in (draws, seeds)
        )
        return _Fit(
            mean,
            on_draws,
            on_seeds,
            _least(np.where(draws > 0, draws, np.inf), self._blocks, len(self._block_group)),
            _least(np.where(seeds > 1, seeds, np.inf), self._groups, self._size),
            self._unseen_share(draws),
        )

    def _unseen_share(self, draws: Floats) -> Floats:
        """Cells of one stream miss the same episodes. Over several streams, few can be missed in all."""
        played, blocks = draws > 0, len(self._block_group)
        unseen = self._unseen * played
        in_block = np.bincount(self._blocks, unseen, blocks) / np.bincount(self._blocks, played, blocks).clip(
            1
        )
        shares = np.bincount(self._groups, (unseen / draws.clip(1)).clip(max=1), self._size)
        capped = MOST_UNSEEN / self._over_blocks(in_block).clip(MOST_UNSEEN)
        share: Floats = shares / np.bincount(self._groups, played, self._size) * capped
        return share

    def _over_blocks(self, values: Floats) -> Any:
        return np.bincount(self._block_group, values, self._size)


def _least(values: Floats, owner: Ints, owners: int) -> Floats:
    least = np.full(owners, np.inf)
    np.minimum.at(least, owner, values)
    return least


def _freedom(variance: Floats, spent: Floats, fewest: Floats) -> Floats:
    """Welch and Satterthwaite's, from the sum of each part's variance² / freedom. NaN for one episode."""
    return np.where(fewest > 1, np.where(spent > 0, variance**2 / spent, fewest - 1), np.nan)


def holm(p_values: Floats) -> Floats:
    """Holm's correction: below 0.05 anywhere by chance in at most 5% of runs. NaN is no test."""
    order = np.argsort(p_values)[: np.count_nonzero(~np.isnan(p_values))]
    corrected = np.full(len(p_values), np.nan)
    corrected[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1)).clip(max=1)
    return corrected


def columns(name: str, estimate: Estimate) -> dict[str, Floats]:
    return dict(zip((name, f"{name}_low", f"{name}_high"), estimate, strict=True))
