"""One seat of a game as a Gymnasium environment."""

from functools import cached_property
from typing import Any

import gymnasium
from gymnasium.spaces import Discrete

from regret_envs._checks import Floats, one_hot
from regret_envs.envs.draws import Seeding
from regret_envs.envs.opponents import PolicyOpponent, StrategyOpponent, build_opponent
from regret_envs.envs.rendering import RENDER_METADATA, Board
from regret_envs.envs.rules import (
    Episode,
    Observation,
    Rules,
    Situation,
    Window,
    checked_action,
    running,
    started,
)
from regret_envs.games import Game, Strategy
from regret_envs.games.values import Lookahead

NO_LOOKAHEAD = "lookahead needs a finite-state opponent, such as 'tft', whose later moves can be worked out"


class GameEnv(gymnasium.Env[Observation, Any]):
    """A repeated game against `opponent`: a spec, a `Strategy`, a `Policy`, or a list of strategies to pool.

    The other arguments are those of `Rules`. A step's `info` holds `round`, `action` and `opponent_action`.
    """

    metadata = RENDER_METADATA.copy()  # Gymnasium's vector environments write to it

    def __init__(
        self,
        game: str | Game,
        opponent: Any = None,
        seat: int = 0,
        render_mode: str | None = None,
        **rules: Any,
    ) -> None:
        self.rules = Rules(game, **rules)
        self.game, self.seat, self.side = self.rules.game, seat, self.rules.game.side(seat)
        self._board = Board(self.rules, render_mode)
        self.render_mode = render_mode
        self.action_space = Discrete(self.side.actions)
        self.observation_space = self.rules.observation_space(seat)
        player = build_opponent(opponent, self.rules, seat)
        self.opponent = (
            StrategyOpponent(player, 1 - seat)
            if isinstance(player, Strategy)
            else PolicyOpponent(player, 1 - seat, responds=self.side.proposes)
        )
        self._rewards: list[list[float]] = self.side.payoffs.tolist()
        self._window, self._seeding = Window(self.rules, seat), Seeding()
        self.episode: Episode | None = None
        self._offer: int | None = None

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        episode = self.episode = Episode(self.rules, *self._seeding.next(seed))
        if seed is not None:
            super().reset(seed=int(seed))
        self._window.clear()
        self._board.clear()
        self.opponent.begin(episode)
        if self.side.responds:
            self._offer = self.opponent.move(episode.draw(0), 0)
        return self._window.observe(0, self._offer), {}

    def step(self, action: Any) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        episode, opponent, offer = running(self.episode), self.opponent, self._offer
        if type(action) is not int or not 0 <= action < len(self._rewards):
            action = checked_action(action, len(self._rewards))
        reply = opponent.move(episode.draw(1 - self.seat), action) if offer is None else offer
        info = {"round": episode.round, "action": action, "opponent_action": reply}

        opponent.record(reply, action)
        self._window.record(action, reply)
        if self.render_mode:
            self._board.record(*((reply, action) if self.seat else (action, reply)))
        over = episode.advance()
        if offer is not None:
            offer = self._offer = None if over else opponent.move(episode.draw(0), 0)
        return self._window.observe(episode.round, offer), self._rewards[action][reply], over, False, info

    def situation(self, agent: str | None = None) -> Situation:
        """The payoffs and the opponent's true distribution for the coming step, if there is one."""
        return Situation(self.side.payoffs.copy(), self.opponent_policy())

    def opponent_policy(self) -> Floats | None:
        if self.episode is None or self.episode.over:
            started(self.episode)
            return None
        return (
            self.opponent.distribution()
            if self._offer is None
            else one_hot(self._offer, self.side.other_actions)
        )

    def lookahead_payoffs(self) -> Floats | None:
        """The coming step's payoffs plus the value of the best play after it; None if that is unknowable."""
        if not isinstance(self.opponent, StrategyOpponent):
            return None
        return self.lookahead.payoffs(*self.position()[:2])

    def position(self) -> tuple[int, int, int]:
        """Against a strategy, all that the coming step depends on: the round, its state, and its offer."""
        episode = started(self.episode)
        return episode.round - episode.over, self.opponent.state, self._offer or 0  # type: ignore[union-attr]

    def render(self) -> Any:
        return self._board.render()

    @cached_property
    def lookahead(self) -> Lookahead:
        assert isinstance(self.opponent, StrategyOpponent)
        return Lookahead(self.side, self.opponent.strategy, self.rules.rounds, self.rules.continuation)
