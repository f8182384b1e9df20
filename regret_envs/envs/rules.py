"""The rules that every environment and every run plays by: an episode's clock, and what a seat sees."""

import operator
import reprlib
from collections.abc import Iterable
from typing import Any, NamedTuple, TypeVar

import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.spaces import Box
from numpy.typing import NDArray

from regret_envs import limits
from regret_envs._checks import flag, probability, whole
from regret_envs.envs.draws import draw_block, draw_table
from regret_envs.envs.tables import require_one_shape, shown_payoffs
from regret_envs.envs.trees.views import view_at
from regret_envs.errors import unknown
from regret_envs.games import Game, Side, Strategy
from regret_envs.games.relabelling import EVERY_SWAP, SWAPS
from regret_envs.policy import History, Message, Round, Setting, View
from regret_envs.specs.build import make_game, varied

Observation = NDArray[np.float32]
_Object = TypeVar("_Object")
_ARGUMENTS = (
    "game",
    "opponent",
    "seat",
    "rounds",
    "memory",
    "continuation",
    "swap",
    "sequential",
    "clock",
    "observe_payoffs",
    "render_mode",
)
_BLOCK = 256  # rounds drawn at a time
_KEPT = 256  # observations that a window keeps for reuse


class Situation(NamedTuple):
    """What a certificate needs to know of the coming step.

    Attributes:
        payoffs: (A, Y), the agent's.
        opponent_policy: μ, of shape (Y,), or (A, Y) if the opponent answers the action. None if unknown.
    """

    payoffs: Any
    opponent_policy: Any = None


class Rules:
    """A game and how it is repeated.

    Args:
        game: one game, or a tuple of games of one shape, from which each episode draws one.
        rounds: the length of an episode, or its cap under `continuation`.
        memory: how many past rounds an observation shows.
        continuation: the chance that play goes on after each round.
        swap, sequential, parameters: as in a game's spec, such as `pie` or `players`.
        clock: whether observations show the round. If not, reaching the cap is a truncation.
        observe_payoffs: whether observations end with the payoff tables.

    Attributes:
        game: the first of `games`. It stands for all of them in whatever depends only on their shape.
        draws_table: whether there is a list of games, so that `info` says which one was drawn.
    """

    def __init__(
        self,
        game: str | Game | tuple[Game, ...],
        rounds: int = 20,
        memory: int = 1,
        continuation: float = 1.0,
        swap: str | None = None,
        sequential: bool | None = None,
        clock: bool = True,
        observe_payoffs: bool = False,
        **parameters: Any,
    ) -> None:
        self.games = tuple(
            varied(_with_parameters(each, parameters), order, sequential)
            for each in (game if isinstance(game, tuple) else [make_game(game)])
            for order in (SWAPS if swap == EVERY_SWAP else [swap])
        )
        require_one_shape(self.games)
        self.game, self.draws_table = self.games[0], isinstance(game, tuple) or len(self.games) > 1
        self.rounds = whole(rounds, "rounds", 1, limits.ROUNDS)
        self.memory = whole(memory, "memory", 0, limits.MEMORY)
        self.continuation = probability(continuation, "continuation")
        self.clock, self.observe_payoffs = flag(clock, "clock"), flag(observe_payoffs, "observe_payoffs")
        self._shown: dict[int, Observation] = {}
        if not self.game.kind.is_repeated:
            self._play_one_hand()

    def _play_one_hand(self) -> None:
        asked, self.rounds = self.rounds, self.game.kind.most_rounds(self.rounds)
        is_set = {
            "rounds": asked not in (20, self.rounds),
            "memory": self.memory != 1,
            "continuation": self.continuation != 1,
            "clock": not self.clock,
            "observe_payoffs": self.observe_payoffs,
            "a list of games": self.draws_table,
        }
        for name in filter(is_set.get, is_set):
            raise ValueError(f"{name} is for repeated games, and an episode of {self.game.name} is one hand")

    def setting(self, seat: int, seed: int = 0) -> Setting:
        return Setting(self.game, seat, self.rounds, seed, self.continuation)

    def observation_size(self, seat: int, sees_offer: bool = True) -> int:
        side = self.game.side(seat)
        size = self.memory * (side.actions + side.other_actions) + 1 + 2 * self.clock
        return size + side.visible * sees_offer + len(self.shown_payoffs(seat)[0])

    def shown_payoffs(self, seat: int) -> Observation:
        """A row for each table, with which a seat's observations end. It is empty if they show none."""
        if not self.observe_payoffs:
            return np.empty((len(self.games), 0), np.float32)
        if seat not in self._shown:
            self._shown[seat] = shown_payoffs([game.side(seat) for game in self.games])
        return self._shown[seat]

    def observation_space(self, seat: int, sees_offer: bool = True) -> Any:
        return Box(0.0, 1.0, (self.observation_size(seat, sees_offer),), np.float32)


def _with_parameters(game: Game, parameters: dict[str, Any]) -> Game:
    given = {name: value for name, value in parameters.items() if value is not None}
    for name in given.keys() - game._parameters.keys():
        if name in ("pie", "step"):
            raise ValueError(f"pie and step belong to the Ultimatum, not to {game.name}")
        raise unknown("argument", name, {*_ARGUMENTS, *game._parameters} - {name})
    return game._with(**given) if given else game


def state_space(observation_spaces: Iterable[Box]) -> Box:
    """Of the seats' observations, end to end."""
    return Box(0.0, 1.0, (sum(space.shape[0] for space in observation_spaces),), np.float32)


def seat_feature(side: Side) -> float:
    """The seat in an observation: 0 for the first, and 1 for the last."""
    return side.seat / (side.players - 1)


class Episode:
    """One episode's clock and draws. `table` is the place of its `game` among those of the rules."""

    def __init__(self, rules: Rules, seed: int, number: int) -> None:
        self.rules, self.seed, self.number = rules, seed, number
        self.round, self.over, self.terminated, self.truncated = 0, False, False, False
        self.table = draw_table(seed, number, len(rules.games)) if rules.draws_table else 0
        self.game = rules.games[self.table]
        self._refill()

    def draw(self, seat: int) -> float:
        """The draw that selects a seat's action in this round."""
        return self._draws[seat][self.round % _BLOCK]

    def draw_in_turn(self, mover: int, turns_taken: int) -> float:
        """The draw for a move in a hand. Chance, as mover -1, takes the draws that stop a repeated game."""
        return self._draws[mover][turns_taken]

    def advance(self) -> bool:
        """End the round. Returns whether the episode is over."""
        rules = self.rules
        stopped = self._draws[-1][self.round % _BLOCK] >= rules.continuation
        self.round += 1
        if stopped or self.round == rules.rounds:
            self.over, self.terminated = True, stopped or rules.clock
            self.truncated = not self.terminated
        if not self.round % _BLOCK:
            self._refill()
        return self.over

    def _refill(self) -> None:
        count = min(self.rules.rounds + 1 - self.round, _BLOCK)
        block, seeds = draw_block(self.seed, self.number, self.round, count, len(self.rules.game.players))
        self.seat_seeds: list[int] = seeds.tolist()
        self._draws: list[list[float]] = block.tolist()


def require_started(episode: Episode | None) -> Episode:
    if episode is None:
        raise ResetNeeded("there is no episode yet: call reset() first")
    return episode


def require_running(episode: Episode | None) -> Episode:
    if episode is None or episode.over:
        require_started(episode)
        raise ResetNeeded("the episode is over: call reset() to start another")
    return episode


def refuse_reset_options(options: Any, but: str | None = None) -> None:
    """PettingZoo's tests of the API pass the key "options", which every environment must ignore."""
    if options and (keys := [key for key in options if key not in (but, "options")]):
        raise ValueError(
            f"reset() has no option {keys[0]!r:.40}: give the opponent, the game and its rules when you make "
            "the environment. For an opponent that changes between episodes, give a list of them"
        )


def checked_action(action: Any, actions: int, who: str = "action") -> int:
    try:
        index = operator.index(action)
    except TypeError:
        index = -1
    if not 0 <= index < actions:
        raise ValueError(f"{who} must be a whole number from 0 to {actions - 1}, not {reprlib.repr(action)}")
    return index


class ObservationWindow:
    """Builds a seat's observations.

    The layout: for each remembered round, the latest first, its own action one-hot and then the other's;
    the seat; unless the clock is hidden, the share of rounds played and a last-round flag; for a second
    mover, the first move one-hot; and the payoffs, if the rules show them. Until an episode begins, those
    are the first table's.
    """

    def __init__(self, rules: Rules, seat: int, sees_offer: bool = True) -> None:
        side = rules.game.side(seat)
        self._actions, self._width = side.actions, side.actions + side.other_actions
        self._end, self._rounds, self._clock = rules.memory * self._width, rules.rounds, rules.clock
        self._buffer = self._blank = np.zeros(rules.observation_size(seat, sees_offer), np.float32)
        self._blank[self._end] = seat_feature(side)
        self._after: dict[Round, Observation] = {}
        self._shown = rules.shown_payoffs(seat) if rules.observe_payoffs else None
        if self._shown is not None:
            self._blank[-self._shown.shape[1] :] = self._shown[0]

    def begin(self, episode: Episode) -> None:
        if self._shown is not None:
            self._blank[-self._shown.shape[1] :], self._after = self._shown[episode.table], {}
        self._buffer = self._blank

    def record(self, own: int, other: int) -> None:
        known = self._after.get((own, other))
        if known is None:
            width, end = self._width, self._end
            known = self._blank.copy()
            known[width:end] = self._buffer[: max(end - width, 0)]
            if end:
                known[own] = known[self._actions + other] = 1.0
            if end == width and len(self._after) < _KEPT:  # with one round of memory, only the move matters
                self._after[own, other] = known
        self._buffer = known

    def observe(self, round: int, offer: int | None = None) -> Observation:
        observation, end = self._buffer.copy(), self._end
        if self._clock:
            observation[end + 1] = round / self._rounds
            if round == self._rounds - 1:
                observation[end + 2] = 1.0
        if offer is not None:
            observation[end + 1 + 2 * self._clock + offer] = 1.0
        return observation


class ViewBuilder:
    """Builds the views of a seat that a policy plays, for one episode."""

    def __init__(
        self, episode: Episode, seat: int, pool: tuple[Strategy, ...] | None = None, talk: int = 0
    ) -> None:
        self._episode, self._seat, self._pool, self._talk = episode, seat, pool, talk
        self._side, self._window = episode.game.side(seat), ObservationWindow(episode.rules, seat)
        self._window.begin(episode)
        self._log: list[Round] = []
        self._memos: dict[object, tuple[int, Any]] = {}
        self.messages: tuple[Message, ...] = ()
        self.information_set = self._side.first_information_set

    def record(self, own: int, other: int) -> None:
        self._window.record(own, other)
        self._log.append((own, other))

    def at_the_start(self) -> "ViewBuilder":
        episode = self._episode
        return ViewBuilder(Episode(episode.rules, episode.seed, episode.number), self._seat)

    def after(self, own: int, other: int) -> "ViewBuilder":
        """A copy in which one more round has been played. This one stays as it is."""
        later = _shallow_copy(self)
        later._episode, later._window = _shallow_copy(self._episode), _shallow_copy(self._window)
        later._log, later._memos = self._log.copy(), {}
        later.record(own, other)
        later._episode.round += 1
        return later

    def view(self, offer: int | None = None) -> View:
        episode, rules = self._episode, self._episode.rules
        if self.information_set is not None:
            return view_at(
                self._side, self.information_set, rules.rounds, episode.seat_seeds[self._seat], self._pool
            )
        return View(
            episode.game,
            self._seat,
            episode.round,
            rules.rounds,
            History(self._log, self._memos),
            self._window.observe(episode.round, offer),
            offer,
            episode.seat_seeds[self._seat],
            rules.continuation,
            self._pool,
            self.messages,
            self._talk,
        )

    def every_view(self) -> list[View]:
        """One for each move that the seat may see: a first mover's regret needs the answer to each."""
        return [self.view(offer) for offer in range(self._side.visible)] or [self.view()]


def _shallow_copy(original: _Object) -> _Object:
    """`copy.copy`, at a fifth of the cost."""
    duplicate = object.__new__(type(original))
    duplicate.__dict__.update(original.__dict__)
    return duplicate


def opening_view(setting: Setting) -> View:
    """A view of the first round, with which a player can be tried before play."""
    episode = Episode(Rules(setting.game, setting.rounds, continuation=setting.continuation), 0, 0)
    return ViewBuilder(episode, setting.seat, setting.pool or None, setting.talk).every_view()[0]
