"""Many games in which every seat is played from outside, stepped in one compiled loop."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode
from gymnasium.vector.utils import batch_space
from pettingzoo import ParallelEnv

from regret_envs._checks import Bools, Floats, Ints, require_within_limit
from regret_envs._compiled import Pointer, compiled, inlined, pointer, prefer_wide_vectors
from regret_envs.envs.episodes import Boards, SlotEpisodes, action_array, round_info, same_step_info
from regret_envs.envs.parallel import ParallelGameEnv, require_every_action
from regret_envs.envs.registration import GAMES_BY_ID
from regret_envs.envs.rules import Situation, checked_action
from regret_envs.envs.slots import (
    ROUND,
    TABLE,
    Observations,
    Recent,
    Repetition,
    begin,
    clear_unplayed,
    end_round,
    mark_played,
    observe,
    pay,
    remember,
    show_payoffs,
    take_actions,
)
from regret_envs.envs.tables import stacked_payoffs
from regret_envs.errors import unknown
from regret_envs.games import Game, Side

PlainRepetition = tuple[int, float, bool, int]  # a plain tuple enters compiled code several times as fast


def make_parallel_vec(
    env_id: str,
    num_envs: int = 1,
    autoreset_mode: str | AutoresetMode = AutoresetMode.NEXT_STEP,
    **arguments: Any,
) -> "ParallelVectorEnv":
    """`num_envs` copies of a PettingZoo parallel environment, with a leading axis on every value.

    Slots reset by themselves, as in Gymnasium's vector environments, and `info` has Gymnasium's masks.
    `arguments` are those of the environment, such as `rounds` and `clock`.

    >>> envs = make_parallel_vec("RegretEnvs/PrisonersDilemma-v0", num_envs=3)
    >>> _ = envs.reset(seed=0)
    >>> envs.step({"player_0": [0, 0, 1], "player_1": [0, 1, 1]})[1]["player_0"].tolist()
    [3.0, 0.0, 1.0]
    """
    if (game := GAMES_BY_ID.get(str(env_id).removeprefix("regret_envs:"))) is None:
        raise unknown("environment id", env_id, GAMES_BY_ID)
    arguments.setdefault("game", game)
    return ParallelVectorEnv(ParallelGameEnv(**arguments), num_envs, AutoresetMode(autoreset_mode))


class ParallelVectorEnv(ParallelEnv):  # type: ignore[misc]
    """Slot i plays as `single` does when it is seeded `seed + i`. Every agent stays in `agents`."""

    def __init__(self, single: ParallelGameEnv, num_envs: int, mode: AutoresetMode) -> None:
        rules = self.rules = single.rules
        episodes = self._episodes = SlotEpisodes(rules, num_envs, mode, TABLE + 1)
        self.game, self.sides, self.num_envs = single.game, single.sides, num_envs
        self.render_mode, self.autoreset_mode = single.render_mode, mode
        self.metadata = single.metadata | {"autoreset_mode": mode}
        self.possible_agents, self.agents = single.possible_agents, list[str]()
        self._single, seats = single, len(self.sides)
        self._shape = seats, num_envs, rules.observation_size(0, sees_offer=False)
        require_within_limit(int(np.prod(self._shape)), "the observations of this many environments")
        self.action_spaces, self.observation_spaces = (
            {agent: batch_space(space, num_envs) for agent, space in spaces.items()}
            for spaces in (single.action_spaces, single.observation_spaces)
        )
        self.single_state_space, self.state_space = (
            single.state_space,
            batch_space(single.state_space, num_envs),
        )
        sides = self.game.kind.sides
        self._boards = Boards(rules, _every_side, single.render_mode, num_envs)
        self._payoffs = np.array(
            [stacked_payoffs([game.side(seat) for game in rules.games]).ravel() for seat in range(seats)]
        )
        seatings = [single.sides_in(game) for game in rules.games]
        self._tables = {agent: stacked_payoffs([each[agent] for each in seatings]) for agent in self.sides}
        shown = np.array([rules.shown_payoffs(seat) for seat in range(seats)])
        self._limits = np.array([side.actions for side in self.sides.values()])
        recent = np.zeros((seats, rules.memory, 2, num_envs), np.int32)
        sizes = np.array([side.payoffs.shape for side in sides])
        plain: PlainRepetition = (*episodes.repetition,)
        self._slots = episodes.counters, episodes.over, recent, plain, sizes, shown

    def action_space(self, agent: str) -> Any:
        return self.action_spaces[agent]

    def observation_space(self, agent: str) -> Any:
        return self.observation_spaces[agent]

    def single_action_space(self, agent: str) -> Any:
        return self._single.action_spaces[agent]

    def single_observation_space(self, agent: str) -> Any:
        return self._single.observation_spaces[agent]

    def reset(
        self, seed: int | Sequence[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[dict[str, Observations], dict[str, dict[str, Any]]]:
        observations = self._restart(chosen := self._episodes.to_reset(seed, options))
        self.agents = self.possible_agents.copy()
        infos = {agent: self._episodes.table_info(chosen) for agent in self.agents}
        return dict(zip(self.agents, observations, strict=True)), infos

    def step(self, actions: Mapping[str, Any]) -> tuple[dict[str, Any], ...]:
        episodes, (seats, count, _) = self._episodes, self._shape
        episodes.require_running()
        require_every_action(actions, self.sides)
        moves, played = np.empty((seats, 3, count), np.int64), np.empty(count, np.bool_)
        for seat, agent in enumerate(self.sides):
            moves[seat, 1] = action_array(actions[agent], count, f"the actions of {agent}")
        if not _clear_resetting(moves, episodes.over, played, self._limits):
            self._refuse(moves[:, 1])
        chosen = moves[:, 1].copy() if self.game.sequential else None
        if chosen is not None:  # the second mover's action is a commitment, and its move is the answer
            moves[1, 1] = self.sides[self.possible_agents[1]].move_of(chosen[1], chosen) * played

        observations, rewards = np.empty(self._shape, np.float32), np.empty((seats, count))
        _step(*self._slots, self._payoffs, moves, played, observations, rewards)

        if self._boards.shown:
            self._boards.record(moves[:, 1], played, episodes.counters[TABLE])
        if chosen is not None:
            moves[:, 1] = chosen
        terminated, truncated = episodes.endings()
        if episodes.resets_now():
            ended = terminated | truncated
            infos = [
                same_step_info(moves[seat], ended, observations[seat], episodes.table_info(ended))
                for seat in range(seats)
            ]
            observations = self._restart(ended)
        else:
            infos = [round_info(moves[seat], played) for seat in range(seats)]
        seen, paid, terminations, truncations, told = {}, {}, {}, {}, {}
        for seat, agent in enumerate(self.sides):
            seen[agent], paid[agent], told[agent] = observations[seat], rewards[seat], infos[seat]
            told[agent] |= episodes.table_info()
            terminations[agent], truncations[agent] = terminated.copy(), truncated.copy()
        return seen, paid, terminations, truncations, told

    def state(self) -> Observations:
        """For each slot, every agent's observation, end to end."""
        self._episodes.require_reset()
        return np.hstack(list(self._restart(np.zeros(self.num_envs, np.bool_))))

    def situation(self, agent: str | None = None) -> Situation:
        """An agent's payoffs: with several games, each slot's. μ is for the other players to declare."""
        if agent not in self.sides:
            raise unknown("agent", agent, self.sides)
        tables, drawn = self._tables[agent], self._episodes.counters[TABLE]
        return Situation(tables.take(drawn, axis=0) if self.rules.draws_table else tables[0].copy())

    def render(self) -> tuple[Any, ...] | None:
        return self._boards.render()

    def _refuse(self, actions: Ints) -> None:
        for (agent, side), own in zip(self.sides.items(), actions.tolist(), strict=True):
            for slot, action in enumerate(own):
                checked_action(action, side.actions, f"the action of {agent} in slot {slot}")

    def _restart(self, chosen: Bools) -> Observations:
        observations = np.empty(self._shape, np.float32)
        _reset(*self._slots, chosen, observations)
        self._boards.clear(chosen, self._episodes.counters[TABLE])
        return observations


def _every_side(game: Game) -> Sequence[Side]:
    return game.kind.sides


@compiled
def _clear_resetting(moves: Ints, over: Bools, played: Bools, limits: Ints) -> bool:
    """Zero the actions in slots that only reset, and mark the others. Returns whether those are in range."""
    prefer_wide_vectors()
    fits, resetting = True, mark_played(over, played)
    for seat in range(len(moves)):
        own = pointer(moves[seat, 1])
        fits &= take_actions(own, played, resetting, limits[seat], own)
    return fits


@inlined
def _observe(
    counters: Ints,
    recent: Recent,
    repetition: Repetition,
    sizes: Ints,
    shown: Observations,
    out: Observations,
) -> None:
    for seat in range(len(out)):
        feature = seat / (len(out) - 1)
        observe(recent[seat], counters[ROUND], repetition, feature, sizes[seat, 0], sizes[seat, 1], out[seat])
        show_payoffs(shown[seat], counters[TABLE], out[seat])


@compiled
def _reset(
    counters: Ints,
    over: Bools,
    recent: Recent,
    plain: PlainRepetition,
    sizes: Ints,
    shown: Observations,
    chosen: Bools,
    out: Observations,
) -> None:
    repetition = Repetition(*plain)
    begin(counters, over, recent, chosen, repetition.tables)
    _observe(counters, recent, repetition, sizes, shown, out)


@inlined
def _add_up_the_others(moves: Ints, seat: int, out: Pointer) -> None:
    """Seat 0 comes first, and a later seat's total is found from that one's."""
    prefer_wide_vectors()
    if seat == 0:
        for rival in range(1, len(moves)):
            theirs = pointer(moves[rival, 1])
            for i in range(moves.shape[2]):
                out[i] = theirs[i] + (out[i] if rival > 1 else 0)
    else:
        own, first, firsts_total = pointer(moves[seat, 1]), pointer(moves[0, 1]), pointer(moves[0, 2])
        for i in range(moves.shape[2]):
            out[i] = firsts_total[i] + first[i] - own[i]


@compiled
def _step(
    counters: Ints,
    over: Bools,
    recent: Recent,
    plain: PlainRepetition,
    sizes: Ints,
    shown: Observations,
    payoffs: Floats,
    moves: Ints,
    played: Bools,
    out: Observations,
    rewards: Floats,
) -> None:
    """`moves` (seats, 3, n) comes with each seat's move. It gets the round, and the others' total."""
    repetition, (seats, _, count) = Repetition(*plain), moves.shape
    number, resetting = pointer(moves[0, 0]), np.count_nonzero(played) < count
    prefer_wide_vectors()
    end_round(counters, over, repetition, number)
    for seat in range(seats):
        round, own, other = pointer(moves[seat, 0]), pointer(moves[seat, 1]), pointer(moves[seat, 2])
        for i in range(count if seat else 0):
            round[i] = number[i]
        _add_up_the_others(moves, seat, other)
        paid = pointer(rewards[seat])
        pay(payoffs[seat], (sizes[seat, 0], sizes[seat, 1]), counters[TABLE], own, other, paid)
        remember(recent[seat], own, other)
        if resetting:
            clear_unplayed(played, round, other, paid)
    if resetting:
        begin(counters, over, recent, ~played, repetition.tables)
    _observe(counters, recent, repetition, sizes, shown, out)
