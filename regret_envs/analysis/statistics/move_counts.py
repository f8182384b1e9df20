"""The kinds of move that groups of players made in 2×2 games, and their rates."""

from typing import Any

import numpy as np
import pandas as pd

from regret_envs._checks import Bools, Floats, Ints
from regret_envs.analysis.measures.situations import KINDS_OF_MOVE
from regret_envs.analysis.measures.sums_by_level import SumsByLevel
from regret_envs.analysis.statistics.estimator import Estimator, Ratio
from regret_envs.analysis.statistics.grouping import Grouping
from regret_envs.analysis.statistics.intervals import Interval
from regret_envs.analysis.statistics.sampling import CellFacts, EpisodeKeys


class MoveCounts:
    """How often each group made each kind of move, split into independent samples for the intervals.

    A sample is all of a group's episodes that share their random draws. Where a group has several training
    seeds, a sample is instead all the episodes of one seed.

    Attributes:
        counts: of shape (groups, kinds of move).
    """

    def __init__(self, sums_by_level: SumsByLevel, group: Ints, groups: int) -> None:
        self._table, self._kept, self._groups = sums_by_level.table, group >= 0, groups
        self._samples = _samples(self._table, group)
        self._group_of_sample = self._samples.shared(group[self._kept])
        sample: Any = np.arange(self._samples.size, dtype=np.int32)
        keys = EpisodeKeys(self._group_of_sample, sample, np.broadcast_to(-1, len(sample)))
        self._estimate = Estimator(keys, CellFacts.unrelated(groups), groups)
        segment, kind, self._times = sums_by_level.moves[:, self._kept[sums_by_level.moves[0]]]
        self._sample_of_move = self._samples.number[(self._kept.cumsum() - 1)[segment]]
        self._slot = group[segment] * KINDS_OF_MOVE + kind  # each move's place in the flattened `counts`
        self.counts = np.bincount(self._slot, self._times, groups * KINDS_OF_MOVE).reshape(-1, KINDS_OF_MOVE)

    def sum_of_moves(self, weights: Any) -> Any:
        """Each sample's sum, from a weight for each kind of move, or for each group and kind."""
        flat = np.broadcast_to(weights, self.counts.shape).ravel()
        return np.bincount(self._sample_of_move, flat[self._slot] * self._times, len(self._group_of_sample))

    def sum_of_column(self, name: str) -> Any:
        """Each sample's sum of a column of the segments. What is missing counts as 0."""
        if name not in self._table:
            return np.zeros(len(self._group_of_sample))
        return self._samples.sums(np.nan_to_num(self._table[name].to_numpy()[self._kept]))

    def total(self, by_sample: Any) -> Any:
        """Each group's sum over its samples."""
        return np.bincount(self._group_of_sample, by_sample, self._groups).astype(float)

    def rate(self, hits: Any, trials: Any) -> Interval:
        return self.share(self.sum_of_moves(hits), self.sum_of_moves(trials))

    def share(self, hits: Floats, trials: Floats) -> Interval:
        """A sample without a trial is left out."""
        estimate = self._estimate(Ratio(hits, np.where(trials > 0, trials, np.nan)))
        return estimate.binomial_interval(self.total(trials))

    def is_significantly_positive(self, weights: Floats) -> Bools:
        """A one-sided t-test of each group's sum, at 5%. A group with one sample has no test, and passes."""
        estimate = self._estimate(Ratio(self.sum_of_moves(weights)))
        sure: Bools = np.isnan(estimate.variance) | ((estimate.mean > 0) & (estimate.p_value() < 0.1))
        return sure


def _samples(segments: pd.DataFrame, group: Ints) -> Grouping:
    """Of the segments that have a group."""
    seed, episode = (segments[name].to_numpy()[group >= 0] for name in ("training_seed", "episode_id"))
    group = group[group >= 0]
    trained = pd.Series(seed[seed >= 0]).groupby(group[seed >= 0]).nunique()
    has_seeds = np.isin(group, trained.index[trained > 1])
    return Grouping(group, Grouping(np.where(has_seeds, seed, episode)).number)
