"""A game as a PettingZoo parallel environment."""

from collections.abc import Mapping
from typing import Any

from pettingzoo import ParallelEnv

from regret_envs.envs.multi_agent import MultiAgentGame
from regret_envs.envs.rules import Observation, checked_action, require_running

MAPPINGS = (dict, Mapping)  # dict first, because the abstract class is slow to test


def require_every_action(actions: Any, agents: dict[str, Any]) -> None:
    if not isinstance(actions, MAPPINGS) or actions.keys() != agents.keys():
        raise ValueError(f"step needs a dict with an action for each of {list(agents)}, not {actions!r:.80}")


class ParallelGameEnv(MultiAgentGame, ParallelEnv):  # type: ignore[misc]
    """All players move at once. The second mover of a two-step game commits to its answers beforehand."""

    turn_based = False

    def reset(
        self, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[dict[str, Observation], dict[str, dict[str, Any]]]:
        infos = self._begin(seed, options)
        windows = zip(self.agents, self._windows, strict=True)
        return {agent: window.observe(0) for agent, window in windows}, infos

    def step(self, actions: Mapping[str, Any]) -> tuple[dict[str, Any], ...]:
        episode, sides = require_running(self.episode), self.sides
        require_every_action(actions, sides)
        moves: list[int] = []
        chosen = {}
        for agent, side in sides.items():
            if type(action := actions[agent]) is not int or not 0 <= action < side.actions:
                action = checked_action(action, side.actions, self._actions_of[agent])
            moves.append(int(side.move_of(action, moves)))
            chosen[agent] = action
        self._match.moves = moves
        rewards, infos = self._end_round()
        observations, terminations, truncations = {}, {}, {}
        for seat, agent in enumerate(sides):
            infos[agent]["action"] = chosen[agent]  # for a second mover, its commitment and not its answer
            terminations[agent], truncations[agent] = episode.terminated, episode.truncated
            observations[agent] = self._windows[seat].observe(episode.round)
        if episode.over:
            self.agents = []
        return observations, rewards, terminations, truncations, infos
