"""What the parallel and the AEC environment share: a match in which the caller plays every seat."""

from typing import Any

import numpy as np
from gymnasium.spaces import Discrete

from regret_envs.envs.draws import Seeding
from regret_envs.envs.match import Match
from regret_envs.envs.rendering import RENDER_METADATA, board
from regret_envs.envs.rules import (
    Episode,
    Observation,
    ObservationWindow,
    Rules,
    Situation,
    refuse_reset_options,
    require_running,
    require_started,
    state_space,
)
from regret_envs.envs.tables import GameArgument, named_games
from regret_envs.errors import unknown
from regret_envs.games import Game, Side


class MultiAgentGame:
    """The arguments are those of `Rules`. `max_cycles`, PettingZoo's word, is another name for `rounds`.

    With several games, each `info` also holds `table`, and `game` and `sides` are those of the episode.
    """

    turn_based: bool

    def __init__(
        self, game: GameArgument, render_mode: str | None = None, max_cycles: int | None = None, **rules: Any
    ) -> None:
        if max_cycles is not None and rules.setdefault("rounds", max_cycles) != max_cycles:
            raise ValueError("rounds and max_cycles mean the same, and they disagree: give one")
        self.rules = Rules(named_games(game), **rules)
        self.game, self.render_mode = self.rules.game, render_mode
        kind = self.game.kind
        # PettingZoo's conversion to the parallel form would hide a two-step game's first move.
        self.metadata = RENDER_METADATA | {
            "name": self.game.name,
            "is_parallelizable": not self.game.sequential,
        }
        self.possible_agents = list(self.game.players)
        self.agents: list[str] = []
        self.sides = self.sides_in(self.game)
        self._actions_of = {agent: f"the action of {agent}" for agent in self.sides}
        self.action_spaces = {agent: Discrete(side.actions) for agent, side in self.sides.items()}
        self.observation_spaces = {
            agent: self.rules.observation_space(seat, self.turn_based)
            for seat, agent in enumerate(self.sides)
        }
        self.state_space = state_space(self.observation_spaces.values())
        self._windows = [
            ObservationWindow(self.rules, seat, self.turn_based) for seat in range(len(self.sides))
        ]
        self._match = Match(kind.sides, self._windows, board(self.rules, kind.sides, render_mode))
        self._rewards = [side.payoffs.tolist() for side in kind.sides]
        self._seeding = Seeding()
        self.np_random = np.random.default_rng()  # we do not use it, but SuperSuit's wrappers do
        self.episode: Episode | None = None

    def sides_in(self, game: Game) -> dict[str, Side]:
        sides = game.kind.sides if self.turn_based else game.kind.parallel_sides()
        return dict(zip(self.possible_agents, sides, strict=True))

    def action_space(self, agent: str) -> "Discrete[Any]":
        return self.action_spaces[agent]

    def observation_space(self, agent: str) -> Any:
        return self.observation_spaces[agent]

    def situation(self, agent: str | None = None) -> Situation:
        """An agent's payoffs. The environment cannot know μ: that is for the other players to declare."""
        require_running(self.episode)
        if agent not in self.sides:
            raise unknown("agent", agent, self.sides)
        return Situation(self.sides[agent].payoffs.copy())

    def state(self) -> Observation:
        """Every agent's observation, end to end, as a centralised critic takes it."""
        return np.concatenate([self._observe(seat) for seat in range(len(self.sides))])

    def render(self) -> Any:
        return self._match.board and self._match.board.render()

    def close(self) -> None:
        """There is nothing to release."""

    def _observe(self, seat: int) -> Observation:
        return self._windows[seat].observe(require_started(self.episode).round, self._match.seen(seat))

    def _begin(self, seed: int | None, options: dict[str, Any] | None) -> dict[str, dict[str, Any]]:
        """Returns the infos."""
        refuse_reset_options(options)
        episode = self.episode = Episode(self.rules, *self._seeding.next(seed))
        if episode.game is not self.game:
            self._take_table(episode.game)
        self.agents = self.possible_agents.copy()
        if seed is not None:
            self.np_random = np.random.default_rng(seed)
        self._match.begin(episode)
        return {agent: {"table": episode.table} if self.rules.draws_table else {} for agent in self.agents}

    def _take_table(self, game: Game) -> None:
        self.game, self.sides, self._match.sides = game, self.sides_in(game), game.kind.sides
        self._rewards = [side.payoffs.tolist() for side in game.kind.sides]
        if self._match.board:
            self._match.board.take_table(game, game.kind.sides)

    def _end_round(self) -> tuple[dict[str, float], dict[str, dict[str, Any]]]:
        """Call this once every seat has moved. Returns the rewards and the infos."""
        match, rewards, infos = self._match, {}, {}
        round, moves, total = match.episode.round, match.moves, match.end_round()
        for seat, agent in enumerate(self.sides):
            move = moves[seat]
            rewards[agent] = self._rewards[seat][move][total - move]
            infos[agent] = {"round": round, "action": move, "opponent_action": total - move}
            if self.rules.draws_table:
                infos[agent]["table"] = match.episode.table
        return rewards, infos
