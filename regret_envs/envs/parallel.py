"""A game as a PettingZoo parallel environment."""

from collections.abc import Mapping
from typing import Any

from pettingzoo import ParallelEnv

from regret_envs.envs.rules import Observation, checked_action, running
from regret_envs.envs.two_player import TwoPlayerGame

MAPPINGS = (dict, Mapping)  # dict first, because the abstract class is slow to test


class ParallelGameEnv(TwoPlayerGame, ParallelEnv):  # type: ignore[misc]
    """Both players move at once. In the Ultimatum the responder names the least offer that it accepts."""

    turn_based = False

    def reset(
        self, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[dict[str, Observation], dict[str, dict[str, Any]]]:
        self._begin(seed)
        return self._observations(0), {agent: {} for agent in self.agents}

    def step(self, actions: Mapping[str, Any]) -> tuple[dict[str, Any], ...]:
        episode = running(self.episode)
        first, second = self.possible_agents
        row, choice = self.checked_actions(actions)
        rewards, infos = self._play(episode, row, int(row >= choice) if self.game.sequential else choice)
        infos[second]["action"] = choice
        over = episode.over
        if over:
            self.agents = []
        ended, cut_short = {first: over, second: over}, {first: False, second: False}
        return self._observations(episode.round), rewards, ended, cut_short, infos

    def checked_actions(self, actions: Mapping[str, Any]) -> list[int]:
        if not isinstance(actions, MAPPINGS) or actions.keys() != self.sides.keys():
            raise ValueError(
                f"step needs a dict with an action for each of {self.possible_agents}, not {actions!r:.80}"
            )
        return [
            checked_action(actions[agent], side.actions, self._actions_of[agent])
            for agent, side in self.sides.items()
        ]

    def _observations(self, round: int) -> dict[str, Observation]:
        first, second = self.possible_agents
        return {first: self._windows[0].observe(round), second: self._windows[1].observe(round)}
