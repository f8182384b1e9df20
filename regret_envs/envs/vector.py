"""Many copies of one seat as a native Gymnasium vector environment."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from gymnasium.spaces import Discrete
from gymnasium.vector import AutoresetMode
from gymnasium.vector.utils import batch_space

from regret_envs._checks import Bools, Floats, Ints
from regret_envs.envs.arrays import KNOWN, AgentSeat, learn, machine, reset_slots, step_slots
from regret_envs.envs.episodes import Boards, SlotEpisodes, action_array, round_info, same_step_info
from regret_envs.envs.prospects import NOT_FOLLOWED, MachineProspects
from regret_envs.envs.rendering import RENDER_METADATA
from regret_envs.envs.rules import Rules, checked_action, seat_feature
from regret_envs.envs.seat import SeatVectorEnv
from regret_envs.envs.slots import ROUND, TABLE, Observations
from regret_envs.games import Game, Side, Strategy


class VectorGameEnv(SeatVectorEnv):
    """Slot i plays as a single environment seeded `seed + i`, and gives the same `info`."""

    prospects: MachineProspects

    def __init__(
        self,
        rules: Rules,
        opponent: Strategy,
        members: int,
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
        self._boards = Boards(rules, partial(_facing, seat), render_mode, num_envs)
        self._shape = num_envs, rules.observation_size(seat)
        self.prospects = MachineProspects(rules, seat, opponent, members)
        self._knowledge: Strategy | None = None  # the machine of states of knowledge, once it is followed
        episodes = self._episodes = SlotEpisodes(rules, num_envs, mode, KNOWN + 1)
        episodes.counters[KNOWN] = NOT_FOLLOWED
        recent = np.zeros((rules.memory, 2, num_envs), np.int32)
        own = AgentSeat(
            int(seat > 0), seat_feature(self.side), bool(self.side.visible), rules.shown_payoffs(seat)
        )
        plain = tuple(episodes.repetition), tuple(machine(opponent)), tuple(own)
        self._slots = episodes.counters, episodes.over, recent, plain

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observations, dict[str, Any]]:
        chosen = self._episodes.to_reset(seed, options)
        return self._restart(chosen), self._episodes.table_info(chosen)

    def step(self, actions: Any) -> tuple[Observations, Floats, Bools, Bools, dict[str, Any]]:
        episodes, count = self._episodes, self.num_envs
        episodes.require_running()
        actions = action_array(actions, count)
        observations, rewards = np.empty(self._shape, np.float32), np.empty(count)
        moves, played = np.empty((3, count), np.int64), np.empty(count, np.bool_)
        if not step_slots(*self._slots, self.prospects.tables, actions, observations, rewards, moves, played):
            for slot in np.flatnonzero(played).tolist():
                checked_action(int(actions[slot]), self.side.actions, f"the action in slot {slot}")
        if self._knowledge:
            learn(episodes.counters, self._knowledge.transitions, self._knowledge.starts[0], moves)
        if self._boards.shown:
            self._boards.record(moves[[2, 1] if self.seat else [1, 2]], played, episodes.counters[TABLE])
        terminated, truncated = episodes.endings()
        if not episodes.resets_now():
            return (
                observations,
                rewards,
                terminated,
                truncated,
                round_info(moves, played) | episodes.table_info(),
            )
        ended = terminated | truncated
        info = same_step_info(moves, ended, observations, episodes.table_info(ended))
        return self._restart(ended), rewards, terminated, truncated, info | episodes.table_info()

    def position(self) -> Ints:
        self._episodes.require_reset()
        return self._episodes.counters[ROUND:]

    def follow_pool(self) -> None:
        self._knowledge = self.prospects.knowledge
        self._begin_to_learn()

    def render(self) -> tuple[Any, ...] | None:
        return self._boards.render()

    def _restart(self, chosen: Bools) -> Observations:
        observations = np.empty(self._shape, np.float32)
        reset_slots(*self._slots, chosen, observations)
        self._begin_to_learn()
        self._boards.clear(chosen, self._episodes.counters[TABLE])
        return observations

    def _begin_to_learn(self) -> None:
        if self._knowledge:
            counters = self._episodes.counters
            counters[KNOWN, counters[ROUND] == 0] = self._knowledge.starts[0]


def _facing(seat: int, game: Game) -> Sequence[Side]:
    return game.kind.facing(seat)
