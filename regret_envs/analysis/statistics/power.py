"""How large a difference some episodes could find, and how many more would find a smaller one."""

from typing import Any

import numpy as np
from scipy.special import ndtri, poch

from regret_envs._checks import Floats
from regret_envs.analysis.statistics.intervals import Estimate, critical_t

POWER = 0.8


@np.errstate(divide="ignore", invalid="ignore")
def detectable(estimate: Estimate, level: Any, times: Any = 1.0) -> Floats:
    """The difference that gets a p-value below `level` with probability `POWER`.

    With `times`, it is that for so many times the episodes, if they vary as these do.
    """
    error, freedom = np.sqrt(estimate.variance / times), (estimate.freedom + 1) * times - 1
    t = critical_t(freedom, level)
    # A difference is found if it exceeds t times the sample's error. That error, over the true one, has this
    # mean. Taking it to be normal comes within 3% of the noncentral t distribution.
    typical = np.sqrt(2 / freedom) * poch(freedom / 2, 0.5)
    by_student = error * (t * typical + ndtri(POWER) * np.sqrt(1 + t**2 * (1 - typical**2)))
    allowance = np.maximum(estimate.below, estimate.above)
    allowance = np.where(allowance > estimate.margin(), allowance, 0.0)
    allowance /= estimate.unseen + times * (1 - estimate.unseen)
    found: Floats = np.maximum(by_student, allowance * t / critical_t(freedom) + ndtri(POWER) * error)
    return found


@np.errstate(divide="ignore", invalid="ignore")
def episodes_to_halve(estimate: Estimate, level: Any, episodes: Floats) -> Floats:
    """How many episodes, in place of `episodes`, halve the `detectable` difference. NaN if that is 0."""
    wanted = detectable(estimate, level) / 2
    too_few, enough = np.floor(episodes), np.ceil(4 * episodes)
    while (enough - too_few > 1).any():
        middle = np.ceil((too_few + enough) / 2)
        is_enough = detectable(estimate, level, middle / episodes) <= wanted
        too_few, enough = np.where(is_enough, too_few, middle), np.where(is_enough, middle, enough)
    return np.where(wanted > 0, enough, np.nan)
