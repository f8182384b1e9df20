"""A game as a PettingZoo turn-based (AEC) environment."""

from typing import Any

from pettingzoo import AECEnv

from regret_envs.envs.multi_agent import MultiAgentGame
from regret_envs.envs.rules import Observation, checked_action, require_running


class AECGameEnv(MultiAgentGame, AECEnv):  # type: ignore[misc]
    """The seats move in order. Only the second mover of a two-step game sees the move before its own."""

    turn_based = True

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        self.infos = self._begin(seed, options)
        self.agent_selection = self.agents[0]
        self.rewards = dict.fromkeys(self.agents, 0.0)
        self._cumulative_rewards = dict.fromkeys(self.agents, 0.0)
        self.terminations = dict.fromkeys(self.agents, False)
        self.truncations = dict.fromkeys(self.agents, False)

    def observe(self, agent: str) -> Observation:
        return self._observe(self.sides[agent].seat)

    def step(self, action: Any) -> None:
        if self.agents and (
            self.terminations[self.agent_selection] or self.truncations[self.agent_selection]
        ):
            self._was_dead_step(action)
            return
        episode, agent, moves = require_running(self.episode), self.agent_selection, self._match.moves
        moves.append(checked_action(action, self.sides[agent].actions, self._actions_of[agent]))
        self._cumulative_rewards[agent] = 0.0
        self.agent_selection = self.possible_agents[len(moves) % len(self.sides)]
        if len(moves) < len(self.sides):
            self._clear_rewards()
        else:
            self.rewards, self.infos = self._end_round()
            self.terminations = dict.fromkeys(self.agents, episode.terminated)
            self.truncations = dict.fromkeys(self.agents, episode.truncated)
        self._accumulate_rewards()
