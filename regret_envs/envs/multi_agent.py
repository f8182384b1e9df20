"""What the parallel and the AEC environment share: two seats, both played from outside."""

from typing import Any

import numpy as np
from gymnasium.spaces import Discrete

from regret_envs.envs.draws import Seeding
from regret_envs.envs.rendering import RENDER_METADATA, Board
from regret_envs.envs.rules import Episode, Rules, Situation, Window, running
from regret_envs.errors import unknown
from regret_envs.games import Game
from regret_envs.games.game import threshold_side


class TwoPlayerGame:
    """The arguments are those of `Rules`. `max_cycles`, PettingZoo's word, is another name for `rounds`."""

    turn_based: bool

    def __init__(
        self, game: str | Game, render_mode: str | None = None, max_cycles: int | None = None, **rules: Any
    ) -> None:
        if max_cycles is not None and rules.setdefault("rounds", max_cycles) != max_cycles:
            raise ValueError("rounds and max_cycles mean the same, and they disagree: give one")
        self.rules = Rules(game, **rules)
        self.game, self.render_mode = self.rules.game, render_mode
        self._board = Board(self.rules, render_mode)
        # Played at once, the Ultimatum would hide the offer from the responder.
        self.metadata = RENDER_METADATA | {
            "name": self.game.name,
            "is_parallelizable": not self.game.sequential,
        }
        self.possible_agents = list(self.game.players)
        self.agents: list[str] = []
        first, second = self.game.side(0), self.game.side(1)
        if second.responds and not self.turn_based:
            second = threshold_side(second)
        self.sides = dict(zip(self.possible_agents, (first, second), strict=True))
        self._actions_of = {agent: f"the action of {agent}" for agent in self.sides}
        self.action_spaces = {agent: Discrete(side.actions) for agent, side in self.sides.items()}
        self.observation_spaces = {
            agent: self.rules.observation_space(seat, self.turn_based)
            for seat, agent in enumerate(self.sides)
        }
        self._windows = [Window(self.rules, seat, self.turn_based) for seat in (0, 1)]
        self._rewards = self.game.row_payoffs.tolist(), self.game.column_payoffs.tolist()
        self._seeding, self.np_random = Seeding(), np.random.default_rng()  # the second is for wrappers
        self.episode: Episode | None = None

    def action_space(self, agent: str) -> "Discrete[Any]":
        return self.action_spaces[agent]

    def observation_space(self, agent: str) -> Any:
        return self.observation_spaces[agent]

    def situation(self, agent: str | None = None) -> Situation:
        """An agent's payoffs. The environment cannot know μ: that is the other player's to declare."""
        running(self.episode)
        if agent not in self.sides:
            raise unknown("agent", agent, self.sides)
        return Situation(self.sides[agent].payoffs.copy())

    def render(self) -> Any:
        return self._board.render()

    def close(self) -> None:
        """There is nothing to release."""

    def _begin(self, seed: int | None) -> None:
        self.episode = Episode(self.rules, *self._seeding.next(seed))
        self.agents = self.possible_agents.copy()
        if seed is not None:
            self.np_random = np.random.default_rng(seed)
        self._board.clear()
        for window in self._windows:
            window.clear()

    def _play(
        self, episode: Episode, row: int, column: int
    ) -> tuple[dict[str, float], dict[str, dict[str, Any]]]:
        """Play a round. Returns the rewards and the infos."""
        first, second = self.possible_agents
        infos = {
            first: {"round": episode.round, "action": row, "opponent_action": column},
            second: {"round": episode.round, "action": column, "opponent_action": row},
        }
        self._windows[0].record(row, column)
        self._windows[1].record(column, row)
        if self.render_mode:
            self._board.record(row, column)
        episode.advance()
        return {first: self._rewards[0][row][column], second: self._rewards[1][row][column]}, infos
