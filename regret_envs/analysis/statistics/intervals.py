"""From a mean and its uncertainty to a 95% interval and a p-value."""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import betaincinv, stdtr, stdtrit

from regret_envs._checks import Floats

LEVEL = 0.05


class Interval(NamedTuple):
    mean: Floats
    low: Floats
    high: Floats

    def columns(self, name: str) -> dict[str, Floats]:
        return dict(zip((name, f"{name}_low", f"{name}_high"), self, strict=True))

    def where(self, is_known: Any) -> "Interval":
        return Interval(*(np.where(is_known, each, np.nan) for each in self))


class PossibleRange(NamedTuple):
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


ANY, SHARE = PossibleRange(), PossibleRange(0.0, 1.0)


class Estimate(NamedTuple):
    """Means, or differences of means, with what is known of their errors.

    Attributes:
        variance: that of the mean. It is NaN where the episodes cannot tell, and then there is no interval.
        freedom: the variance's degrees of freedom.
        below, above: the allowance, which is how far the episodes that did not come up could move the mean.
        unseen: the weight of those episodes.
    """

    mean: Floats
    variance: Floats
    freedom: Floats
    below: Floats
    above: Floats
    unseen: Floats
    least: Floats
    most: Floats

    def interval(self) -> Interval:
        """Student's or, on a side where that is longer, the allowance. It is cut to the possible range."""
        below, above = self._reach()
        # A sample's mean may lie outside the range by luck, and its interval still holds it.
        low = np.maximum(self.mean - below, np.minimum(self.least, self.mean))
        return Interval(self.mean, low, np.minimum(self.mean + above, np.maximum(self.most, self.mean)))

    @np.errstate(divide="ignore", invalid="ignore")
    def p_value(self) -> Floats:
        """The level at which the interval would just reach 0."""
        reach = np.where(self.mean > 0, *self._reach())
        t = np.abs(self.mean) / reach * critical_t(self.freedom)
        p_value: Floats = 2 * stdtr(self.freedom, -np.where((self.mean == 0) & (reach == 0), 0.0, t))
        return p_value

    @np.errstate(divide="ignore", invalid="ignore")
    def binomial_interval(self, trials: Floats) -> Interval:
        """For a share of `trials` moves, of which there may be too few for Student's interval.

        It is Korn and Graubard's: Clopper and Pearson's, for as many independent moves as have this variance.
        """
        mean, samples = self.mean, self.freedom + 1
        independent = (
            mean * (1 - mean) / self.variance * (critical_t(trials - 1) / critical_t(self.freedom)) ** 2
        )
        # Samples that all agree do not show whether their moves are independent, so each is one trial.
        independent = np.where(self.variance > 1e-20, np.clip(independent, samples, trials), samples)
        hits = np.where(np.isnan(self.variance), np.nan, mean * independent)
        misses = independent - hits
        low = np.where(hits == 0, 0.0, betaincinv(hits, misses + 1, 0.025))
        return Interval(mean, low, np.where(misses == 0, 1.0, betaincinv(hits + 1, misses, 0.975)))

    def margin(self) -> Floats:
        """Half the width of Student's interval."""
        return critical_t(self.freedom) * np.sqrt(self.variance)

    def _reach(self) -> tuple[Floats, Floats]:
        margin = self.margin()
        return np.maximum(margin, self.below), np.maximum(margin, self.above)


def critical_t(freedom: Floats, level: Any = LEVEL) -> Floats:
    t: Floats = stdtrit(freedom, 1 - level / 2)
    return t


def holm(p_values: Floats) -> Floats:
    """Holm's correction: below 0.05 anywhere by chance in at most 5% of runs. NaN is no test."""
    order = np.argsort(p_values)[: np.count_nonzero(~np.isnan(p_values))]
    corrected = np.full(len(p_values), np.nan)
    corrected[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1)).clip(max=1)
    return corrected
