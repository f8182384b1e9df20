"""Room in an interval for the episodes that did not come up.

An agent that rarely slips may give twenty equal episodes, and Student's interval then has width 0. So we
imagine that c more episodes had gone as badly as possible, or as well. The more the episodes differ, the
less is hidden, and the lower c is. docs/statistics.md has the recipe.
"""

from enum import Enum, auto
from typing import Any, NamedTuple

import numpy as np

from regret_envs._checks import Floats, Ints
from regret_envs.analysis.measures.slips import ENOUGH, FIRST_EPISODES, MOST_UNSEEN
from regret_envs.analysis.statistics.grouping import Grouping, totals
from regret_envs.analysis.statistics.sampling import Sampling
from regret_envs.analysis.statistics.variance import Contrasts


class Allowance(Enum):
    NONE = auto()  # the measure's range is not known
    FOR_CHANCE = auto()
    FOR_SLIPS = auto()  # as for chance, and one slip may change the measure for a whole episode


class Unseen(NamedTuple):
    """What the episodes of each group may have missed. `slips.py` explains the counts.

    Attributes:
        episodes: how many the group has, in effect. Cells that share their luck do not add to them.
    """

    episodes: Any
    at_most: Any
    slips_expected: Any
    slips_seen: Any

    @classmethod
    def of(cls, sampling: Sampling) -> "Unseen":
        """The cells of one stream miss the same episodes, and those of different streams miss others."""
        played = np.flatnonzero(sampling.samples)
        cells, group = sampling.cells, sampling.group[played]
        streams = Grouping(group, sampling.stream[played])
        in_its_stream = 1 / streams.counts()[streams.number]

        def total(values: Any) -> Floats:
            return totals(group, np.broadcast_to(values, len(group)), sampling.groups)

        return cls(
            total(1.0) / total(1 / sampling.samples[played]) * total(in_its_stream),
            total(cells.unseen[played] * in_its_stream),
            total(cells.slips_expected[played] * in_its_stream),
            total(cells.slips_seen[played]),
        )

    def share(self, allowance: Allowance, differing: Any) -> Floats:
        """The weight of the imagined episodes, among the real ones."""
        imagined = np.minimum(self.at_most, MOST_UNSEEN * _still_lacking(differing))
        if allowance is Allowance.FOR_SLIPS:
            for_slips = np.minimum(self.slips_expected, MOST_UNSEEN) * _still_lacking(self.slips_seen)
            imagined = np.maximum(imagined, for_slips)
        share: Floats = imagined / (self.episodes + imagined) * (allowance is not Allowance.NONE)
        return share


def _still_lacking(found: Any) -> Any:
    return np.maximum(1 - found / ENOUGH, 0.0)


class ValueSets:
    """Values that each belong to a set. NaN is no value."""

    def __init__(self, owner: Ints, sets: int) -> None:
        self._owner, self._sets = owner, sets
        order, sizes = np.argsort(owner, kind="stable"), np.bincount(owner, minlength=sets)
        places = np.arange(FIRST_EPISODES)[:, None]
        self._is_there = places < sizes
        self._first = order[(sizes.cumsum() - sizes + places)[self._is_there]]

    def differing(self, values: Floats, tolerance: Floats) -> Floats:
        """For each set, how many values differ from its most common one. It is exact up to `ENOUGH`."""
        first = np.full(self._is_there.shape, np.nan)
        first[self._is_there] = values[self._first]
        apart = np.abs(values - most_common(first, tolerance)[self._owner])
        return totals(self._owner, apart > tolerance[self._owner], self._sets)


def most_common(first: Floats, tolerance: Any) -> Floats:
    """Along the first axis. Unless enough differ from it, it is among the first few."""
    matches = [(np.abs(first - value) <= tolerance).sum(axis=0) for value in first[:ENOUGH]]
    values: Floats = np.take_along_axis(first, np.argmax(matches, axis=0)[None], axis=0)[0]
    return values


class DifferingEpisodes:
    """Counts, for each estimate, the episodes that differ from the most common value in their cell.

    In a contrast the values are the paired differences, and a cell is a matchup. Episodes that lack a partner
    are counted among themselves. A game's cells with one value count as one cell.
    """

    def __init__(self, sampling: Sampling, contrasts: Contrasts) -> None:
        self._estimates = len(contrasts.groups)
        self._draw, estimate, side = contrasts.members(sampling.group[sampling.draw_cell])
        cell = sampling.draw_cell[self._draw]
        self._pairs: tuple[Grouping, Floats] | None = None
        if len(contrasts.signs) == 1:
            kind, estimate, game = cell, sampling.group, sampling.cells.game
        else:
            matchup = sampling.cells.matchup[cell]
            pairs = Grouping(estimate, matchup, sampling.draw_sample[self._draw])
            sides = Grouping(pairs.number, side)  # a side has several cells in a matchup if factors vary it
            self._pairs = pairs, np.array(contrasts.signs)[side] / sides.counts()[sides.number]
            present = np.bincount(sides.shared(pairs.number), 2 ** sides.shared(side)).astype(np.int64)
            kinds = Grouping(pairs.shared(estimate), pairs.shared(matchup), present)
            game = Grouping(pairs.shared(sampling.cells.game[cell]), present).number
            kind, estimate, game = kinds.number, kinds.shared(pairs.shared(estimate)), kinds.shared(game)
        is_alone = np.bincount(kind, minlength=len(game)) == 1
        joined = Grouping(estimate, is_alone, np.where(is_alone, game, np.arange(len(game))))
        self._sets, self._estimate = ValueSets(joined.number[kind], joined.size), joined.shared(estimate)

    def __call__(self, by_draw: Floats, tolerance: Floats) -> Floats:
        values = by_draw[self._draw]
        if self._pairs:
            values = self._pairs[0].sums(values * self._pairs[1])
        return totals(
            self._estimate, self._sets.differing(values, tolerance[self._estimate]), self._estimates
        )
