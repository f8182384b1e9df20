"""A warning for when a user's environment pays other rewards than its payoff table says."""

import warnings
from numbers import Real
from typing import Any

import gymnasium
import numpy as np
from pettingzoo.utils import wrappers as pettingzoo_wrappers

from regret_envs._checks import Floats

# Wrappers that are known to leave rewards as they are. Behind any other we cannot tell.
_PASSIVE = (
    gymnasium.wrappers.OrderEnforcing,
    gymnasium.wrappers.PassiveEnvChecker,
    gymnasium.wrappers.RecordEpisodeStatistics,
    gymnasium.wrappers.TimeLimit,
    pettingzoo_wrappers.AssertOutOfBoundsWrapper,
    pettingzoo_wrappers.OrderEnforcingWrapper,
)


def rewards_are_unchanged(env: Any, situation: Any) -> bool:
    """Whether only passive wrappers lie between `env` and the environment that owns `situation`."""
    while type(env) in _PASSIVE:
        env = env.env
    return env is getattr(situation, "__self__", None)


def warn_if_reward_differs(reward: Any, payoffs: Floats, action: int, reply: Any) -> bool:
    """Warn if the reward is not the table's. Returns whether it did, so that the caller can stop asking."""
    if (
        not isinstance(reply, int | np.integer)
        or not 0 <= reply < payoffs.shape[1]
        or not isinstance(reward, Real)
    ):
        return False
    due = payoffs[action, reply]
    if abs(reward - due) <= 1e-5 * abs(payoffs).max():  # rewards are often float32
        return False
    warnings.warn(
        f"the environment paid a reward of {float(reward):g} for action {action} against {reply}, but its "
        f"situation's table has {due:g} there. Regret is in the table's payoffs: check that it is indexed "
        "[own action, other's action], and its scale. If the table holds expected rewards, ignore this",
        stacklevel=4,
    )
    return True
