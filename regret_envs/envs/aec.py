"""A game as a PettingZoo turn-based (AEC) environment."""

from typing import Any

from pettingzoo import AECEnv

from regret_envs.envs.rules import Observation, checked_action, running, started
from regret_envs.envs.two_player import TwoPlayerGame


class AECGameEnv(TwoPlayerGame, AECEnv):  # type: ignore[misc]
    """Seat 0 moves, then seat 1. Only the Ultimatum's responder sees the move before its own."""

    turn_based = True

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        self._begin(seed)
        self._opening: int | None = None
        self.agent_selection = self.agents[0]
        self.rewards = dict.fromkeys(self.agents, 0.0)
        self._cumulative_rewards = dict.fromkeys(self.agents, 0.0)
        self.terminations = dict.fromkeys(self.agents, False)
        self.truncations = dict.fromkeys(self.agents, False)
        self.infos: dict[str, dict[str, Any]] = {agent: {} for agent in self.agents}

    def observe(self, agent: str) -> Observation:
        episode = started(self.episode)
        offer = self._opening if self.sides[agent].responds else None
        return self._windows[self.possible_agents.index(agent)].observe(episode.round, offer)

    def step(self, action: Any) -> None:
        if self.agents and self.terminations[self.agent_selection]:
            self._was_dead_step(action)
            return
        episode = running(self.episode)
        agent, (first, second) = self.agent_selection, self.possible_agents
        action = checked_action(action, self.sides[agent].actions, self._actions_of[agent])
        self._cumulative_rewards[agent] = 0.0
        if self._opening is None:
            self._opening, self.agent_selection = action, second
            self._clear_rewards()
        else:
            self.rewards, self.infos = self._play(episode, self._opening, action)
            self._opening, self.agent_selection = None, first
            self.terminations = dict.fromkeys(self.agents, episode.over)
        self._accumulate_rewards()
