"""Many copies of one seat as a native Gymnasium vector environment."""

from collections.abc import Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np
from gymnasium.spaces import Discrete
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from regret_envs import limits
from regret_envs._checks import Bools, Floats, Ints, require_within_limit, whole
from regret_envs.envs.arrays import OFFER, STATE, AgentSeat, gather, machine, reset_slots, step_slots
from regret_envs.envs.episodes import Boards, SlotEpisodes, action_array, round_info, same_step_info
from regret_envs.envs.policy_vector import PolicyVectorEnv
from regret_envs.envs.rendering import RENDER_METADATA
from regret_envs.envs.rules import Rules, Situation, checked_action, seat_feature
from regret_envs.envs.single import GameEnv, prepared_opponents
from regret_envs.envs.slots import ROUND, Observations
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
    require_within_limit(
        num_envs * rules.observation_size(seat), "the observations of this many environments"
    )
    others = prepared_opponents(opponent, rules, seat)
    if scripted := as_machine(others):
        return VectorGameEnv(rules, scripted, num_envs, seat, render_mode, mode)
    return PolicyVectorEnv([partial(GameEnv, game, others, seat, render_mode, **options)] * num_envs, mode)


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
        self._boards = Boards(rules, self.game.kind.facing(seat), render_mode, num_envs)
        self._opponent, self._shape = opponent, (num_envs, rules.observation_size(seat))
        episodes = self._episodes = SlotEpisodes(rules, num_envs, mode, OFFER + 1)
        recent = np.zeros((rules.memory, 2, num_envs), np.int32)
        own = AgentSeat(int(seat > 0), seat_feature(self.side), bool(self.side.visible))
        plain = tuple(episodes.repetition), tuple(machine(opponent)), tuple(own)
        self._slots = episodes.counters, episodes.over, recent, plain

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observations, dict[str, Any]]:
        return self._restart(self._episodes.to_reset(seed, options)), {}

    def step(self, actions: Any) -> tuple[Observations, Floats, Bools, Bools, dict[str, Any]]:
        episodes, count = self._episodes, self.num_envs
        episodes.require_running()
        actions = action_array(actions, count)
        observations, rewards = np.empty(self._shape, np.float32), np.empty(count)
        moves, played = np.empty((3, count), np.int64), np.empty(count, np.bool_)
        if not step_slots(*self._slots, self.side.payoffs, actions, observations, rewards, moves, played):
            for slot in np.flatnonzero(played).tolist():
                checked_action(int(actions[slot]), self.side.actions, f"the action in slot {slot}")
        if self._boards.shown:
            self._boards.record(moves[[2, 1] if self.seat else [1, 2]], played)
        terminated, truncated = episodes.endings()
        if not episodes.resets_now():
            return observations, rewards, terminated, truncated, round_info(moves, played)
        info = same_step_info(moves, ended := terminated | truncated, observations)
        return self._restart(ended), rewards, terminated, truncated, info

    def situation(self, agent: str | None = None) -> Situation:
        """The payoffs, and μ for each slot. A slot whose episode is over has a μ that means nothing."""
        return Situation(self.side.payoffs.copy(), self.opponent_policy())

    def opponent_policy(self) -> Floats:
        self._episodes.require_reset()
        counters, predicted = self._episodes.counters, np.empty((self.num_envs, *self.side.mu_shape))
        gather(self._opponent.policy, counters[STATE], predicted)
        mu: Floats = self.side.mu_after_seeing(predicted, counters[OFFER])
        return mu

    def lookahead_payoffs(self) -> Floats:
        """For each slot, the coming step's payoffs plus the value of the best play after it."""
        self._episodes.require_reset()
        counters = self._episodes.counters
        return self.lookahead.payoffs(np.minimum(counters[ROUND], self.rules.rounds - 1), counters[STATE])

    @property
    def coming_rounds(self) -> Ints:
        """The array changes with the next step."""
        rounds: Ints = self._episodes.counters[ROUND]
        return rounds

    def positions(self) -> Ints:
        """A row for each slot, as `GameEnv.position`."""
        return self._episodes.counters[[ROUND, STATE, OFFER]].T

    def render(self) -> tuple[Any, ...] | None:
        return self._boards.render()

    @cached_property
    def lookahead(self) -> Lookahead:
        require_within_limit(self.num_envs * self.side.payoffs.size, "lookahead in this many environments")
        return Lookahead(self.side, self._opponent, self.rules.rounds, self.rules.continuation)

    def _restart(self, chosen: Bools) -> Observations:
        observations = np.empty(self._shape, np.float32)
        reset_slots(*self._slots, chosen, observations)
        self._boards.clear(chosen)
        return observations
