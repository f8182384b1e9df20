"""A game of turns as a PettingZoo turn-based (AEC) environment."""

from typing import Any

import numpy as np
from gymnasium.spaces import Discrete
from pettingzoo import AECEnv

from regret_envs.envs.draws import Seeding
from regret_envs.envs.rendering import RENDER_METADATA, checked_render_mode
from regret_envs.envs.rules import (
    Episode,
    Observation,
    Rules,
    checked_action,
    refuse_reset_options,
    require_running,
    require_started,
)
from regret_envs.envs.trees.hand import Caller, Hand
from regret_envs.envs.trees.prospects import HandProspects
from regret_envs.envs.trees.rendering import rendered
from regret_envs.envs.trees.spaces import LegalActions, WithItsMasks, observation_space
from regret_envs.games import Strategy
from regret_envs.games.trees.game import TreeGame


class AECHandEnv(AECEnv):  # type: ignore[misc]
    """An episode is one hand. Each `info` holds `action_mask`, which is 0 for the agent that waits.

    Once an agent has moved, its `info` also holds the `round` and the `action` of its latest move.
    """

    def __init__(self, rules: Rules, render_mode: str | None) -> None:
        assert isinstance(rules.game, TreeGame)
        self.rules, self.game, self.render_mode = rules, rules.game, checked_render_mode(render_mode)
        self.metadata = RENDER_METADATA | {"name": self.game.name, "is_parallelizable": False}
        self.possible_agents = list(self.game.players)
        self.agents: list[str] = []
        self.sides = dict(zip(self.possible_agents, self.game.kind.sides, strict=True))
        self.action_spaces = {agent: LegalActions(side.actions) for agent, side in self.sides.items()}
        self.observation_spaces = {agent: observation_space(self.game) for agent in self.sides}
        self._callers, self._seeding = [Caller(), Caller()], Seeding()
        self._hand = Hand(self.game.kind.sides, self._callers)
        self.episode: Episode | None = None

    def __getstate__(self) -> dict[str, Any]:
        spaces = {agent: WithItsMasks(space) for agent, space in self.action_spaces.items()}
        return vars(self) | {"action_spaces": spaces}

    def action_space(self, agent: str) -> "Discrete[Any]":
        return self.action_spaces[agent]

    def observation_space(self, agent: str) -> Any:
        return self.observation_spaces[agent]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        refuse_reset_options(options)
        self.episode, self.agents = (
            Episode(self.rules, *self._seeding.next(seed)),
            self.possible_agents.copy(),
        )
        self._hand.begin(self.episode)
        self.rewards, self._cumulative_rewards = (dict.fromkeys(self.agents, 0.0) for _ in range(2))
        self.terminations, self.truncations = (dict.fromkeys(self.agents, False) for _ in range(2))
        self.infos: dict[str, dict[str, Any]] = {agent: {} for agent in self.agents}
        self._show_the_turn()

    def observe(self, agent: str) -> Observation:
        require_started(self.episode)
        return self._hand.observe(self.sides[agent].seat)

    def step(self, action: Any) -> None:
        if self.agents and self.terminations[self.agent_selection]:
            self._was_dead_step(action)
            return
        episode, agent, hand = require_running(self.episode), self.agent_selection, self._hand
        round = self.position(agent)[0]
        hand.apply(action := checked_action(action, self.sides[agent].actions, f"the action of {agent}"))
        hand.end_round()
        self.infos[agent] = {"round": round, "action": action}
        self._show_the_turn()
        if episode.over:
            self.rewards = dict(zip(self.agents, self.game.tree.returns[hand.history].tolist(), strict=True))
            self.terminations = dict.fromkeys(self.agents, True)
            self._accumulate_rewards()

    def prospects_against(self, agent: str, strategy: Strategy) -> HandProspects:
        """An agent's, if the other plays this fitted strategy."""
        return HandProspects(self.sides[agent], strategy, 1)

    def information_set(self, agent: str) -> int:
        """Of the agent's latest decision."""
        return self._callers[self.sides[agent].seat].information_set

    def position(self, agent: str) -> tuple[int, ...]:
        """The same, for those prospects."""
        known = self.information_set(agent)
        return int(self.sides[agent].round[known]), known, known, 0

    def render(self) -> Any:
        return rendered(self.game, self._hand.history, self.render_mode)

    def close(self) -> None:
        """There is nothing to release."""

    def _show_the_turn(self) -> None:
        mover = self._hand.mover
        self.agent_selection = self.possible_agents[max(mover, 0)]
        for agent, side in self.sides.items():
            mask = side.legal[self.information_set(agent)] & (side.seat == mover)
            self.action_spaces[agent].legal = mask.astype(np.int8)
            self.infos[agent] = self.infos[agent] | {"action_mask": mask.astype(np.int8)}
