"""The variance of sums of groups' means, from the influence that each sample has on its group's."""

from typing import NamedTuple

import numpy as np

from regret_envs._checks import Floats, Ints
from regret_envs.analysis.statistics.grouping import Grouping, least, members, totals


class Contrasts(NamedTuple):
    """Estimate i is Σ_j signs[j] · (the mean of the group `groups[i, j]`). Each j is a side.

    With one side, the estimates are all the groups' means, in order.
    """

    groups: Ints
    signs: tuple[int, ...]

    @classmethod
    def means(cls, groups: int) -> "Contrasts":
        return cls(np.arange(groups)[:, None], (1,))

    def members(self, group: Ints) -> tuple[Ints | slice, Ints, Ints]:
        """Of rows that each have a `group`: those in each estimate, with that estimate and their side."""
        if len(self.signs) == 1:
            return slice(None), group, np.zeros(len(group), np.int8)
        row, place = members(group, self.groups.ravel())
        return (row, *np.divmod(place, len(self.signs)))


class Influences(NamedTuple):
    """Things that each move one group's mean by chance.

    Attributes:
        part: the influences of one part show one variance, and have `freedom` degrees of freedom for it.
        sample: within a part, those with the same number move together, and the others are independent.
    """

    group: Ints
    part: Ints
    sample: Ints
    freedom: Floats


class VarianceSource:
    """Adds up one kind of influences, for any measure.

    Attributes:
        fewest: for each estimate, the least freedom of any of its parts.
    """

    def __init__(self, influences: Influences, contrasts: Contrasts) -> None:
        self._row, estimate, side = contrasts.members(influences.group)
        self._signs, self._estimates = np.array(contrasts.signs, np.int8)[side], len(contrasts.groups)
        parts = Grouping(estimate, influences.part[self._row])
        self._samples = Grouping(parts.number, influences.sample[self._row])
        self._part, self._estimate = self._samples.shared(parts.number), parts.shared(estimate)
        self._freedom = least(parts.number, influences.freedom[self._row], parts.size)
        self.fewest = least(self._estimate, self._freedom, self._estimates)

    def __call__(self, amounts: Floats) -> tuple[Floats, Floats]:
        """The variance, and the sum of each part's variance² / freedom, which Satterthwaite's rule needs."""
        by_sample = self._samples.sums(amounts[self._row] * self._signs)
        by_part = totals(self._part, by_sample**2, len(self._freedom))
        return (
            totals(self._estimate, by_part, self._estimates),
            totals(self._estimate, by_part**2 / self._freedom, self._estimates),
        )
