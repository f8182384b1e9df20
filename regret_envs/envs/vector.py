"""Many copies of one seat as a native Gymnasium vector environment."""

from collections.abc import Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.spaces import Discrete
from gymnasium.vector import AutoresetMode, SyncVectorEnv, VectorEnv
from gymnasium.vector.utils import batch_space

from regret_envs import limits
from regret_envs._checks import Bools, Floats, Ints, affordable, whole
from regret_envs.envs.arrays import Observations, Slots, Terms, gather, machine, reset_slots, step_slots
from regret_envs.envs.draws import checked_seed, fresh_seeds
from regret_envs.envs.rendering import RENDER_METADATA, board
from regret_envs.envs.rules import Rules, Situation, checked_action, seat_feature
from regret_envs.envs.single import GameEnv, prepared
from regret_envs.games import Game, Strategy
from regret_envs.games.values import Lookahead
from regret_envs.specs.others import as_machine

AnyVectorEnv = VectorEnv[Any, Any, Any]


def make_vector_env(
    game: str | Game,
    num_envs: int = 1,
    opponent: Any = None,
    seat: int = 0,
    render_mode: str | None = None,
    autoreset_mode: str | AutoresetMode = AutoresetMode.NEXT_STEP,
    **options: Any,
) -> AnyVectorEnv:
    """What `gym.make_vec` calls. A policy cannot be compiled, so against one the copies step in Python."""
    rules, mode = Rules(game, **options), AutoresetMode(autoreset_mode)
    whole(num_envs, "num_envs", 1, limits.ENVIRONMENTS)
    affordable(num_envs * rules.observation_size(seat), "the observations of this many environments")
    others = prepared(opponent, rules, seat)
    if scripted := as_machine(others):
        return VectorGameEnv(rules, scripted, num_envs, seat, render_mode, mode)
    return SyncVectorEnv(
        [partial(GameEnv, game, others, seat, render_mode, **options)] * num_envs, autoreset_mode=mode
    )


class VectorGameEnv(AnyVectorEnv):
    """Slot i plays as a single environment seeded `seed + i`, and gives the same `info`."""

    def __init__(
        self,
        rules: Rules,
        opponent: Strategy,
        num_envs: int,
        seat: int,
        render_mode: str | None,
        mode: AutoresetMode,
    ) -> None:
        self.rules, self.game, self.seat, self.side = rules, rules.game, seat, rules.game.side(seat)
        self.num_envs, self.render_mode, self.autoreset_mode = num_envs, render_mode, mode
        self.metadata = RENDER_METADATA | {"autoreset_mode": mode}
        self.single_action_space = Discrete(self.side.actions)
        self.single_observation_space = rules.observation_space(seat)
        self.action_space = batch_space(self.single_action_space, num_envs)
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self._boards = [
            made
            for _ in range(num_envs if render_mode else 0)
            if (made := board(rules, self.game.kind.facing(seat), render_mode))
        ]
        self._opponent, self._machine = opponent, machine(opponent)
        self._terms = Terms(
            int(seat > 0), seat_feature(self.side), rules.rounds, rules.continuation, bool(self.side.visible)
        )
        self._shape = num_envs, rules.observation_size(seat)
        seed, episode, key, round, state, offer = (np.zeros(num_envs, np.int64) for _ in range(6))
        recent = np.zeros((rules.memory, 2, num_envs), np.int32)
        self._slots = Slots(seed, episode, key, round, state, offer, np.ones(num_envs, np.bool_), recent)
        self._seeded, self._started = np.zeros(num_envs, np.bool_), False

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observations, dict[str, Any]]:
        chosen = np.array((options or {}).get("reset_mask", np.ones(self.num_envs, np.bool_)))
        if chosen.dtype != np.bool_ or chosen.shape != (self.num_envs,):
            raise ValueError(f"reset_mask must be {self.num_envs} booleans")
        if not self._started and not chosen.all():
            raise ResetNeeded("the first reset() must reset every environment")
        if seed is not None:
            self._seed(seed, chosen)
        unseeded = chosen & ~self._seeded
        self._slots.seed[unseeded] = fresh_seeds(int(unseeded.sum()))
        self._started = True
        return self._restart(chosen), {}

    def step(self, actions: Any) -> tuple[Observations, Floats, Bools, Bools, dict[str, Any]]:
        slots, count = self._slots, self.num_envs
        self._require_reset()
        if self.autoreset_mode is AutoresetMode.DISABLED and slots.over.any():
            raise ResetNeeded(
                f"the episode in slot {slots.over.argmax()} is over: reset it with a reset_mask"
            )
        actions = action_array(actions, count)
        observations, rewards = np.empty(self._shape, np.float32), np.empty(count)
        moves, played = np.empty((3, count), np.int64), np.empty(count, np.bool_)
        outputs = observations, rewards, moves, played
        if not step_slots(slots, self._machine, self._terms, self.side.payoffs, actions, *outputs):
            for slot in np.flatnonzero(played).tolist():
                checked_action(int(actions[slot]), self.side.actions, f"the action in slot {slot}")
        for slot, shown in enumerate(self._boards):
            shown.record(moves[1:, slot][:: -1 if self.seat else 1].tolist())
            if not played[slot]:
                shown.clear()

        terminated = slots.over.copy()
        if self.autoreset_mode is AutoresetMode.SAME_STEP and terminated.any():
            finals = np.full(count, None, object)
            for slot in np.flatnonzero(terminated).tolist():
                finals[slot] = observations[slot]
            info = _round_info(moves * ~terminated, ~terminated)
            info.update(final_obs=finals, final_info=_round_info(moves * terminated, terminated.copy()))
            info.update(_final_obs=terminated.copy(), _final_info=terminated.copy())
            observations = self._restart(terminated)
        else:
            info = _round_info(moves, played)
        return observations, rewards, terminated, np.zeros(count, np.bool_), info

    def situation(self, agent: str | None = None) -> Situation:
        """The payoffs, and μ for each slot. A slot whose episode is over has a μ that means nothing."""
        return Situation(self.side.payoffs.copy(), self.opponent_policy())

    def opponent_policy(self) -> Floats:
        self._require_reset()
        predicted = np.empty((self.num_envs, *self.side.mu_shape))
        gather(self._opponent.policy, self._slots.state, predicted)
        mu: Floats = self.side.knowing(predicted, self._slots.offer)
        return mu

    def lookahead_payoffs(self) -> Floats:
        """For each slot, the coming step's payoffs plus the value of the best play after it."""
        self._require_reset()
        return self.lookahead.payoffs(np.minimum(self._slots.round, self.rules.rounds - 1), self._slots.state)

    @property
    def coming_rounds(self) -> Ints:
        """The array changes with the next step."""
        return self._slots.round

    def positions(self) -> Ints:
        """A row for each slot, as `GameEnv.position`."""
        return np.array([self._slots.round, self._slots.state, self._slots.offer]).T

    def render(self) -> tuple[Any, ...] | None:
        return tuple(shown.render() for shown in self._boards) or None

    @cached_property
    def lookahead(self) -> Lookahead:
        affordable(self.num_envs * self.side.payoffs.size, "lookahead in this many environments")
        return Lookahead(self.side, self._opponent, self.rules.rounds, self.rules.continuation)

    def _require_reset(self) -> None:
        if not self._started:
            raise ResetNeeded("there is no episode yet: call reset() first")

    def _seed(self, seed: Any, chosen: Bools) -> None:
        seeds = list(seed) if np.ndim(seed) else range(checked_seed(seed), checked_seed(seed) + self.num_envs)
        if len(seeds) != self.num_envs:
            raise ValueError(f"seed must be one number, or a list of {self.num_envs}")
        given = chosen & np.array([each is not None for each in seeds])
        self._slots.seed[given] = [checked_seed(seeds[slot]) for slot in np.flatnonzero(given)]
        self._slots.episode[given], self._seeded[given] = -1, True

    def _restart(self, chosen: Bools) -> Observations:
        observations = np.empty(self._shape, np.float32)
        reset_slots(self._slots, self._machine, self._terms, chosen, observations)
        for shown, restarted in zip(self._boards, chosen, strict=False):
            if restarted:
                shown.clear()
        return observations


def action_array(actions: Any, count: int) -> Ints:
    array = np.asarray(actions)
    if array.shape != (count,) or array.dtype.kind not in "iub":
        raise ValueError(
            f"actions must be {count} whole numbers, not an array of {array.dtype} of shape {array.shape}"
        )
    return array if array.dtype == np.int64 and array.flags.carray else array.astype(np.int64)


def _round_info(moves: Ints, played: Bools) -> dict[str, Any]:
    return {
        "round": moves[0],
        "_round": played,
        "action": moves[1],
        "_action": played,
        "opponent_action": moves[2],
        "_opponent_action": played,
    }
