"""One seat of a game as a Gymnasium environment."""

from functools import cached_property
from typing import Any

import gymnasium
from gymnasium.spaces import Discrete

from regret_envs._checks import Floats
from regret_envs.envs.draws import Seeding
from regret_envs.envs.match import Match, Occupant
from regret_envs.envs.players import StrategyPlayer, seated
from regret_envs.envs.rendering import RENDER_METADATA, board
from regret_envs.envs.rules import (
    Episode,
    Observation,
    ObservationWindow,
    Rules,
    Situation,
    checked_action,
    refuse_reset_options,
    require_running,
    require_started,
)
from regret_envs.games import Game, Strategy
from regret_envs.games.values import Lookahead
from regret_envs.policy import Player
from regret_envs.protocol import as_agent
from regret_envs.specs.others import as_machine, build_others, seating

NO_LOOKAHEAD = (
    "lookahead needs a finite-state opponent, such as 'tft' or what regret_envs.tabulate makes of a policy. "
    "An environment of your own needs a lookahead_payoffs() method"
)


class PreparedOpponents(list[Player]):
    """The players of the other seats, built and ready, so that copies of an environment can share them."""


def prepared_opponents(opponent: Any, rules: Rules, seat: int) -> PreparedOpponents:
    if isinstance(opponent, PreparedOpponents):
        return opponent
    others = PreparedOpponents(build_others(opponent, rules.setting(seat)))
    for player in others:
        if not isinstance(player, Strategy):
            as_agent(player).prepare()
    return others


class GameEnv(gymnasium.Env[Observation, Any]):
    """A repeated game against `opponent`: a spec, a `Strategy`, a `Policy`, or a list of strategies to pool.

    In a group it plays every other seat, unless it is a `lineup`. The other arguments are those of `Rules`.
    A step's `info` holds `round`, `action` and `opponent_action`.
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
        self.render_mode = render_mode
        self.action_space = Discrete(self.side.actions)
        self.observation_space = self.rules.observation_space(seat)
        others = prepared_opponents(opponent, self.rules, seat)
        sides = seating(self.rules.setting(seat), others)
        self.place, self._window = sides.index(self.side), ObservationWindow(self.rules, seat)
        places = [place for place in range(len(sides)) if place != self.place]
        occupants: list[Occupant] = [
            StrategyPlayer(player, place)
            if isinstance(player, Strategy)
            else seated(as_agent(player), sides[place])
            for place, player in zip(places, others, strict=True)
        ]
        # One `StrategyPlayer` for all the others, if they are scripted.
        self.machine: Any = occupants[0] if as_machine(others) else None
        occupants.insert(self.place, self._window)
        self.match = Match(sides, occupants, board(self.rules, sides, render_mode))
        self._has_short_path = self.machine is not None and not self.side.visible and not render_mode
        self._opponent_sees_action = bool(sides[1 - self.place].visible) if self._has_short_path else False
        self._rewards: list[list[float]] = self.side.payoffs.tolist()
        self._seeding, self.shows_first_move = Seeding(), True
        self.episode: Episode | None = None

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        refuse_reset_options(options)
        self.episode = Episode(self.rules, *self._seeding.next(seed))
        if seed is not None:
            super().reset(seed=int(seed))
        self.match.begin(self.episode)
        return self.observe(self.shows_first_move), {}

    def step(self, action: Any) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        episode = require_running(self.episode)
        if type(action) is not int or not 0 <= action < len(self._rewards):
            action = checked_action(action, len(self._rewards))
        round = episode.round
        if self._has_short_path:  # what the match would do, without its loops over seats
            seen = action if self._opponent_sees_action else None
            reply = self.machine.move(episode.draw(1 - self.place), seen)
            self.machine.record(reply, action)
            self._window.record(action, reply)
            episode.advance()
            observation = self._window.observe(episode.round)
        else:
            reply, observation = self._play(action), self.observe(self.shows_first_move)
        info = {"round": round, "action": action, "opponent_action": reply}
        return observation, self._rewards[action][reply], episode.terminated, episode.truncated, info

    def observe(self, with_first_move: bool) -> Observation:
        """With `with_first_move`, the first mover of a two-step game moves now, unless it has already."""
        match = self.match
        if with_first_move and self.side.visible and not match.episode.over:
            match.play_until(self.place)
        return self._window.observe(match.episode.round, match.seen(self.place))

    def situation(self, agent: str | None = None) -> Situation:
        """The payoffs and the opponent's true distribution for the coming step, if there is one."""
        return Situation(self.side.payoffs.copy(), self.opponent_policy())

    def opponent_policy(self) -> Floats | None:
        if self.episode is None or self.episode.over:
            require_started(self.episode)
            return None
        mu: Floats | None = (
            self.machine.plan() if self._has_short_path else self.match.opponent_policy(self.place)
        )
        return mu

    def lookahead_payoffs(self) -> Floats | None:
        """The coming step's payoffs plus the value of the best play after it; None if that is unknowable."""
        return None if self.machine is None else self.lookahead.payoffs(*self.position()[:2])

    def position(self) -> tuple[int, int, int]:
        """Against a strategy, all that the coming step depends on: the round, its state, the move seen."""
        episode, moves = require_started(self.episode), self.match.moves
        round = episode.round - 1 if episode.over else episode.round
        return round, self.machine.state, moves[0] if moves else 0

    def render(self) -> Any:
        return self.match.board and self.match.board.render()

    @cached_property
    def lookahead(self) -> Lookahead:
        return Lookahead(self.side, self.machine.strategy, self.rules.rounds, self.rules.continuation)

    def _play(self, action: int) -> int:
        match = self.match
        match.play_until(self.place)
        match.moves.append(action)
        try:
            match.play_until(len(match.sides))
        except BaseException:
            del match.moves[self.place :]  # so that the step can be tried again
            raise
        return match.end_round() - action
