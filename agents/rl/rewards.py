"""The rewards on which the built-in networks train."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium.vector import VectorWrapper

from regret_envs.certificate.scored import AVOIDABLE, LOOKAHEAD, RegretKind
from regret_envs.games import Game
from regret_envs.wrappers.certificate import CertificateWrapper
from regret_envs.wrappers.situations import of_the_round


class TrainingReward(VectorWrapper):
    """The points, or minus a kind of played regret, as a share of the range of the episode's rewards.

    So one set of hyperparameters serves every game, and every table counts alike.

    Args:
        centred: subtract the table's mean from the points. That changes the best play unless every episode
            has the same length.
    """

    def __init__(
        self, env: Any, games: Sequence[Game], seat: int, regret: RegretKind | None, centred: bool
    ) -> None:
        if regret:
            env = CertificateWrapper(env, lookahead=regret == LOOKAHEAD, avoidable=regret == AVOIDABLE)
        super().__init__(env)
        centred = centred and not regret
        self._middle = np.array([game.payoffs(seat).mean() if centred else 0.0 for game in games])
        self._range = np.array([np.ptp(game.side(seat).reward_range) or 1.0 for game in games])
        self._regret = regret

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        observations, rewards, terminated, truncated, info = self.env.step(actions)
        table = of_the_round(info, "table") if len(self._range) > 1 else 0
        if self._regret:
            rewards = -info[self._regret.info_key]["played_regret"]
            # Stable-Baselines3 needs a dict for each slot, and the certificates would make those slow.
            info = {key: value for key, value in info.items() if "certificate" not in key}
        return observations, (rewards - self._middle[table]) / self._range[table], terminated, truncated, info
