"""Estimates for each round of a cell. Its episodes are too many to keep round by round, so sums stand in."""

import numpy as np

from regret_envs._checks import Floats, Ints
from regret_envs.analysis.statistics.allowance import Allowance, Unseen, most_common
from regret_envs.analysis.statistics.intervals import Estimate, PossibleRange

_ALIKE = 1e-6  # of a measure's range; the first episodes are kept in single precision


@np.errstate(divide="ignore", invalid="ignore")
def from_sums(
    sums: Floats, cell: Ints, first: Floats, unseen: Unseen, within: PossibleRange, allowance: Allowance
) -> Estimate:
    """The result is (cells, rounds).

    `sums` is (training seeds of all cells, count / sum / sum of squares, rounds), and `cell` numbers the cell
    of each, in rising order. `first` has the values of the first few episodes, as (episodes, cells, rounds).
    Only those are searched for episodes that differ, which errs on the wide side.
    """
    starts, seeds = np.unique(cell, return_index=True, return_counts=True)[1:]
    count, total, squares = np.add.reduceat(sums, starts).transpose(1, 0, 2)
    mean, seeds = total / count, seeds[:, None]
    episodes = count / seeds  # the seeds all meet the same draws
    on_draws = np.where(episodes > 1, (squares / count - mean**2).clip(0) / (episodes - 1), np.nan)
    apart = (sums[:, 1] / sums[:, 0] - mean[cell]) ** 2
    on_seeds = np.where(seeds > 1, np.add.reduceat(apart, starts) / (seeds * (seeds - 1)), 0.0)
    freedom = np.minimum(episodes, np.where(seeds > 1, seeds, np.inf)) - 1

    below, above = within.room(mean)
    tolerance = _ALIKE * (below + above)
    share = unseen.share(allowance, (np.abs(first - most_common(first, tolerance)) > tolerance).sum(axis=0))
    return Estimate(mean, on_draws + on_seeds, freedom, below * share, above * share, share, *within[:2])
