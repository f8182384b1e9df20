"""Means over cells, with 95% intervals whose units are whole episodes and whole training seeds.

Every figure is a ratio Σ_cells mean(top) / Σ_cells mean(bottom). Its variance is the one that resampling
the units converges to, worked out exactly from each unit's influence, and the interval is Student's.
Episodes with one draw are one unit in all cells, for they met the same random numbers.
"""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from regret_envs._checks import Floats, Ints


class Estimate(NamedTuple):
    mean: Floats
    low: Floats
    high: Floats


def half_width(variance: Any, freedom: Any) -> Any:
    return stdtrit(freedom, 0.975) * np.sqrt(variance)


class _Units:
    """The distinct pairs of an owner and a unit."""

    def __init__(self, owner: Ints, unit: Ints, owners: int) -> None:
        units = pd.factorize(unit)[0]
        width = units.max(initial=0) + 1
        codes, pairs = pd.factorize(owner * width + units)
        self._code, self._owner, self._owners = (
            codes.astype(np.int32),
            (pairs // width).astype(np.int32),
            owners,
        )

    def count(self, present: Any) -> Any:
        return np.bincount(self._owner, np.bincount(self._code, present) > 0, self._owners)

    def squares(self, influence: Floats) -> Any:
        return np.bincount(self._owner, np.bincount(self._code, influence) ** 2, self._owners)


class Estimator:
    """For episodes with a `cell`, a `draw` and a `training_seed`. Cell c counts towards `groups[c]`."""

    def __init__(self, episodes: pd.DataFrame, groups: Ints) -> None:
        self._cell, draw, seed = (episodes[name].to_numpy() for name in ("cell", "draw", "training_seed"))
        self._groups, self._size = groups, int(groups.max(initial=-1)) + 1
        self._group, self._trained = groups[self._cell], seed >= 0
        self._draws_in_cell = _Units(self._cell, draw, len(groups))
        self._draws = _Units(self._group, draw, self._size)
        self._seeds_in_cell = _Units(self._cell, seed, len(groups)) if self._trained.any() else None
        self._seeds = _Units(self._group, seed, self._size) if self._trained.any() else None

    @np.errstate(divide="ignore", invalid="ignore")
    def __call__(self, top: Any, bottom: Any = 1.0) -> Estimate:
        """An episode in which either is NaN is left out. A cell with one episode leaves no interval."""
        known = np.broadcast_to(~np.isnan(np.add(top, bottom)), self._cell.shape)
        if not known.any():
            return Estimate(*np.full((3, self._size), np.nan))
        cell, group = self._cell, self._group
        weight = known / np.bincount(cell, known, len(self._groups)).clip(1)[cell]
        top, bottom = np.where(known, top, 0.0), np.where(known, bottom, 0.0)
        scale = np.bincount(group, weight * bottom, self._size)
        mean = np.where(scale == 0, np.nan, np.bincount(group, weight * top, self._size) / scale)

        excess = top - mean[group] * bottom
        influence = weight * (excess - np.bincount(cell, weight * excess)[cell]) / scale[group]
        draws = self._draws_in_cell.count(known)
        variance, fewest = self._spread(self._draws, influence, draws), self._fewest(draws, least=1)
        freedom = fewest - 1
        if self._seeds and self._seeds_in_cell:
            seeds = self._seeds_in_cell.count(known & self._trained)
            between = self._spread(self._seeds, influence, seeds)
            share = np.nan_to_num(between / (variance + between))
            # Welch and Satterthwaite
            freedom = 1 / ((1 - share) ** 2 / freedom + share**2 / (self._fewest(seeds, least=2) - 1))
            variance = variance + between
        margin = np.where(fewest > 1, half_width(variance, freedom), np.nan)
        return Estimate(mean, mean - margin, mean + margin)

    def everywhere(self, values: Any) -> Any:
        """For each group, whether none of its episodes has NaN."""
        missing = np.broadcast_to(np.isnan(values), self._cell.shape)
        return np.bincount(self._group, missing, self._size) == 0

    def _spread(self, units: _Units, influence: Floats, counts: Floats) -> Any:
        """The variance between units, with Bessel's correction for each cell's count of them."""
        return units.squares(influence * np.where(counts > 1, np.sqrt(counts / (counts - 1)), 0)[self._cell])

    def _fewest(self, counts: Floats, least: int) -> Floats:
        fewest = np.full(self._size, np.inf)
        np.minimum.at(fewest, self._groups, np.where(counts >= least, counts, np.inf))
        return fewest


def columns(name: str, estimate: Estimate) -> dict[str, Floats]:
    return dict(zip((name, f"{name}_low", f"{name}_high"), estimate, strict=True))
