"""Many copies of one seat against a policy, which is asked once a step for all of them."""

from collections.abc import Callable, Sequence
from typing import Any, cast

import numpy as np
from gymnasium.vector import AutoresetMode, SyncVectorEnv

from regret_envs.envs.players import PolicyPlayer
from regret_envs.envs.single import GameEnv
from regret_envs.protocol import innermost


class PolicyVectorEnv(SyncVectorEnv):
    """A policy without `act_batch` may have memory, so each environment asks a copy of its own."""

    def __init__(self, makers: Sequence[Callable[[], GameEnv]], mode: AutoresetMode) -> None:
        super().__init__(makers, autoreset_mode=mode)
        self._games = cast(list[GameEnv], self.envs)
        together: dict[tuple[int, int], list[PolicyPlayer]] = {}
        for game in self._games:
            game.shows_first_move = False  # the first moves are made together, once every copy has stepped
            for place, player in enumerate(game.match.occupants):
                if isinstance(player, PolicyPlayer) and player.agent.decides_from_the_view:
                    player.peers = together.setdefault((place, id(innermost(player.agent))), [])
                    player.peers.append(player)

    def reset(self, *, seed: Any = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        observations, info = super().reset(seed=seed, options=options)
        return self._with_first_moves(observations), info

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        observations, *others = super().step(actions)
        return self._with_first_moves(observations), *others  # type: ignore[return-value]

    def _with_first_moves(self, observations: Any) -> Any:
        if not self._games[0].side.visible:
            return observations
        return np.array([game.observe(with_first_move=True) for game in self._games])
