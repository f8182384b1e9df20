"""One seat of a game as a Gymnasium environment."""

from typing import Any

from gymnasium.spaces import Discrete

from regret_envs._checks import Floats, Ints
from regret_envs.envs.draws import Seeding
from regret_envs.envs.match import Match, Occupant
from regret_envs.envs.opponents import prepared_opponents
from regret_envs.envs.players import StrategyPlayer, seated
from regret_envs.envs.prospects import NOT_FOLLOWED, MachineProspects
from regret_envs.envs.rendering import RENDER_METADATA, board
from regret_envs.envs.rules import (
    Episode,
    Observation,
    ObservationWindow,
    Rules,
    checked_action,
    refuse_reset_options,
    require_running,
    require_started,
)
from regret_envs.envs.seat import SeatEnv
from regret_envs.envs.tables import GameArgument, named_games
from regret_envs.games import Game, Strategy
from regret_envs.protocol import as_agent
from regret_envs.specs.others import as_machine, count_members, seating

NO_LOOKAHEAD = (
    "lookahead needs a finite-state opponent, such as 'tft' or what regret_envs.tabulate makes of a policy. "
    "An environment of your own needs a lookahead_payoffs() method"
)


class GameEnv(SeatEnv):
    """A repeated game against `opponent`: a spec, a `Strategy`, a `Policy`, or a list of strategies to pool.

    In a group it plays every other seat, unless it is a `lineup`. The other arguments are those of `Rules`.
    With several games, `info` also holds `table`, and `game` and `side` are those of the episode.
    """

    metadata = RENDER_METADATA.copy()  # Gymnasium's vector environments write to it
    match: Match
    prospects: MachineProspects | None

    def __init__(
        self,
        game: GameArgument,
        opponent: Any = None,
        seat: int = 0,
        render_mode: str | None = None,
        **rules: Any,
    ) -> None:
        self.rules = Rules(named_games(game), **rules)
        self.game, self.seat, self.side = self.rules.game, seat, self.rules.game.side(seat)
        self.opponent, self.render_mode = opponent, render_mode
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
        scripted = as_machine(others)
        self.machine: Any = occupants[0] if scripted else None  # one `StrategyPlayer` for all the others
        self.prospects = None
        if scripted:
            self.prospects = MachineProspects(self.rules, seat, scripted, count_members(opponent, scripted))
        occupants.insert(self.place, self._window)
        self.match = Match(sides, occupants, board(self.rules, sides, render_mode))
        self._has_short_path = self.machine is not None and not self.side.visible and not render_mode
        self._opponent_sees_action = bool(sides[1 - self.place].visible) if self._has_short_path else False
        self._rewards: list[list[float]] = self.side.payoffs.tolist()
        self._seeding, self.shows_first_move = Seeding(), True
        self._learning: Ints | None = None  # the transitions between states of knowledge, once followed
        self._known = self._first_known = NOT_FOLLOWED

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        refuse_reset_options(options)
        episode = self.episode = Episode(self.rules, *self._seeding.next(seed))
        if seed is not None:
            super().reset(seed=int(seed))
        if episode.game is not self.game:
            self._take_table(episode.game)
        self._known = self._first_known
        self.match.begin(episode)
        return self.observe(self.shows_first_move), {"table": episode.table} if self.rules.draws_table else {}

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
        if self._learning is not None and self._known != NOT_FOLLOWED:
            self._known = self._learning.item(self._known, reply, action)
        info = {"round": round, "action": action, "opponent_action": reply}
        if self.rules.draws_table:
            info["table"] = episode.table
        return observation, self._rewards[action][reply], episode.terminated, episode.truncated, info

    def observe(self, with_first_move: bool) -> Observation:
        """With `with_first_move`, the first mover of a two-step game moves now, unless it has already."""
        match = self.match
        if with_first_move and self.side.visible and not match.episode.over:
            match.play_until(self.place)
        return self._window.observe(match.episode.round, match.seen(self.place))

    def coming(self) -> tuple[Floats, Floats | None]:
        if self.episode is None or self.episode.over:
            require_started(self.episode)
            return self.side.payoffs.copy(), None
        mu = self.machine.plan() if self._has_short_path else self.match.opponent_policy(self.place)
        return self.side.payoffs.copy(), mu

    def position(self) -> tuple[int, ...]:
        episode, moves, machine = require_started(self.episode), self.match.moves, self.machine
        round = episode.round - 1 if episode.over else episode.round
        start = episode.seat_seeds[1 - self.place] % len(machine.strategy.starts)
        return round, episode.table, machine.state, moves[0] if moves else 0, start, self._known

    def follow_pool(self) -> None:
        if self.prospects and self._learning is None:
            knowledge = self.prospects.knowledge
            self._learning, self._first_known = knowledge.transitions, int(knowledge.starts[0])
            if self.episode and not self.episode.round:
                self._known = self._first_known

    def render(self) -> Any:
        return self.match.board and self.match.board.render()

    def _take_table(self, game: Game) -> None:
        match = self.match
        match.sides = game.kind.facing(self.seat) if self.machine else game.kind.sides
        self.game, self.side = game, match.sides[self.place]
        self._rewards = self.side.payoffs.tolist()
        if match.board:
            match.board.take_table(game, match.sides)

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
