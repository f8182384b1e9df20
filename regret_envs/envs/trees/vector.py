"""Many hands of one seat as a native Gymnasium vector environment, stepped in one compiled loop."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from gymnasium.spaces import Discrete
from gymnasium.vector import AutoresetMode
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

from regret_envs._checks import Bools, Floats, Ints, require_within_limit
from regret_envs._compiled import compiled_without_allocation, inlined, pointer
from regret_envs.envs.draws import STOP, episode_key, seat_seed, thresholds, uniform
from regret_envs.envs.episodes import SlotEpisodes, action_array
from regret_envs.envs.rendering import RENDER_METADATA, checked_render_mode
from regret_envs.envs.rules import Rules
from regret_envs.envs.seat import SeatVectorEnv
from regret_envs.envs.slots import EPISODE, KEY, ROUND, SEED, Observations
from regret_envs.envs.trees.hand import HOW_TO_MASK
from regret_envs.envs.trees.prospects import HandProspects
from regret_envs.envs.trees.rendering import rendered
from regret_envs.envs.trees.spaces import LegalActionsOfSlots, observation_space
from regret_envs.games import Strategy
from regret_envs.games.trees.game import TreeGame
from regret_envs.games.trees.side import TreeSide
from regret_envs.games.trees.tree import CHANCE, END
from regret_envs.games.trees.values import members_of

_NODE, _SET, _START, _HISTORY = range(ROUND + 1, ROUND + 5)  # the counters that follow the round
_MOVER, _FIRST_CHILD, _TURN, _KNOWN, _SEEN = range(5)


class _Table(NamedTuple):
    """What the loops read.

    Attributes:
        histories: a row for each, with the columns `_MOVER` to `_SEEN`.
        thresholds: (members, histories), for the moves of chance and of the opponent.
        child_number: (sets, A), with -1 for an illegal action.
    """

    seat: int
    histories: Ints
    thresholds: Floats
    child_number: Ints
    returns: Floats
    observations: Observations
    first_nodes: Ints
    member_of_start: Ints


def _table(side: TreeSide, opponent: Strategy, first_nodes: Ints) -> _Table:
    tree, everywhere = side.tree, np.arange(len(side.tree.mover))
    assert tree.observations
    policies = members_of(opponent, len(tree.information[1 - side.seat]))[0]
    require_within_limit(len(policies) * len(everywhere), f"this pool in {side.game.name}")
    theirs = 1 + np.flatnonzero(tree.mover[tree.parent[1:]] == 1 - side.seat)
    cuts = np.tile(tree.thresholds, (len(policies), 1))
    cuts[:, theirs] = thresholds(policies)[:, tree.information_set[tree.parent[theirs]], tree.move[theirs]]
    seen = tree.observations.of_history[:, side.seat]
    return _Table(
        side.seat,
        np.stack([tree.mover, tree.first_child[:-1], tree.turn, tree.information_set, seen], axis=1),
        cuts,
        np.where(side.legal, side.child_number, -1),
        tree.returns[:, side.seat].copy(),
        tree.observations.distinct,
        first_nodes,
        first_nodes // len(side.legal),
    )


class VectorHandEnv(SeatVectorEnv):
    """Slot i plays as a `HandEnv` seeded `seed + i`, and gives the same `info`."""

    side: TreeSide
    action_space: LegalActionsOfSlots
    prospects: HandProspects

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
        assert isinstance(rules.game, TreeGame)
        self.rules, self.game, self.seat, self.side = rules, rules.game, seat, rules.game.side(seat)
        self.num_envs, self.render_mode, self.autoreset_mode = (
            num_envs,
            checked_render_mode(render_mode),
            mode,
        )
        self.metadata = RENDER_METADATA | {"autoreset_mode": mode}
        self.single_action_space = Discrete(self.side.actions)
        self.single_observation_space = observation_space(self.game)
        self._shape = num_envs, *self.single_observation_space.shape
        require_within_limit(int(np.prod(self._shape)), "the observations of this many environments")
        self.action_space = LegalActionsOfSlots(np.full(num_envs, self.side.actions))
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.prospects = HandProspects(self.side, opponent, members)
        episodes = self._episodes = SlotEpisodes(rules, num_envs, mode, _HISTORY + 1)
        self._slots = (
            tuple(_table(self.side, opponent, self.prospects.first_nodes)),
            episodes.counters,
            episodes.over,
        )

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observations, dict[str, Any]]:
        _deal_again(*self._slots, self._episodes.to_reset(seed, options))
        return self._shown()

    def step(self, actions: Any) -> tuple[Observations, Floats, Bools, Bools, dict[str, Any]]:
        episodes, count = self._episodes, self.num_envs
        episodes.require_running()
        actions, rewards = action_array(actions, count), np.empty(count)
        moves, played = np.empty((2, count), np.int64), ~episodes.over
        if (slot := _step(*self._slots, actions, rewards, moves)) >= 0:
            raise ValueError(
                f"action {actions[slot]} in slot {slot} is not legal: "
                f"the legal actions are {np.flatnonzero(self.action_masks()[slot]).tolist()}. {HOW_TO_MASK}"
            )
        (observations, info), ended, paid = self._shown(), episodes.over.copy(), rewards.copy()
        if episodes.resets_now():
            finals = np.full(count, None, object)
            for slot in np.flatnonzero(ended).tolist():
                finals[slot] = observations[slot]
            last = {"action_mask": info["action_mask"] * ended[:, None], "_action_mask": ended.copy()}
            _deal_again(*self._slots, ended)
            observations, info = self._shown()
            info |= {"final_obs": finals, "final_info": last | _moves_info(moves * ended, paid, ended.copy())}
            info |= {"_final_obs": ended.copy(), "_final_info": ended.copy()}
            moves, paid, played = moves * ~ended, np.zeros(count), ~ended
        return (
            observations,
            rewards,
            ended,
            np.zeros(count, np.bool_),
            info | _moves_info(moves, paid, played),
        )

    @property
    def history(self) -> Ints:
        histories: Ints = self._episodes.counters[_HISTORY].copy()
        return histories

    def action_masks(self) -> Bools:
        return self._masks(self.side.legal)

    def hidden_masks(self) -> Bools:
        return self._masks(self.side.possible)

    def position(self) -> Ints:
        self._episodes.require_reset()
        return self._episodes.counters[ROUND:_HISTORY]

    def render(self) -> tuple[Any, ...] | None:
        histories = self.history.tolist() if self.render_mode else ()
        return tuple(rendered(self.game, history, self.render_mode) for history in histories) or None

    def _masks(self, by_set: Bools) -> Bools:
        self._episodes.require_reset()
        masks: Bools = by_set[self._episodes.counters[_SET]] | self._episodes.over[:, None]
        return masks

    def _shown(self) -> tuple[Observations, dict[str, Any]]:
        observations = np.empty(self._shape, np.float32)
        masks = self.action_space.legal = np.empty((self.num_envs, self.side.actions), np.int8)
        _show(*self._slots, observations, masks)
        return observations, {"action_mask": masks, "_action_mask": np.ones(self.num_envs, np.bool_)}


def _moves_info(moves: Ints, paid: Floats, played: Bools) -> dict[str, Any]:
    values = {"round": moves[0], "action": moves[1], "payoff": paid}
    return values | {f"_{key}": played for key in values}


@inlined
def _go_to(table: _Table, counters: Ints, over: Bools, slot: int, history: int) -> None:
    """Go there, and on until the seat must move or the hand is over."""
    key, start, histories = counters[KEY, slot], counters[_START, slot], table.histories
    cuts = pointer(table.thresholds[table.member_of_start[start]])
    mover = histories[history, _MOVER]
    while mover != table.seat and mover != END:
        draw = uniform(key, histories[history, _TURN], STOP if mover == CHANCE else mover)
        history = histories[history, _FIRST_CHILD]
        while cuts[history] <= draw:
            history += 1
        mover = histories[history, _MOVER]
    counters[_HISTORY, slot], over[slot] = history, mover == END
    known = counters[_SET, slot] if mover == END else histories[history, _KNOWN]
    counters[_SET, slot], counters[_NODE, slot] = known, table.first_nodes[start] + known


@inlined
def _deal(table: _Table, counters: Ints, over: Bools, slot: int) -> None:
    counters[EPISODE, slot] += 1
    counters[KEY, slot] = key = episode_key(counters[SEED, slot], counters[EPISODE, slot])
    counters[ROUND, slot], counters[_START, slot] = 0, seat_seed(key, 1 - table.seat) % len(table.first_nodes)
    _go_to(table, counters, over, slot, 0)


@compiled_without_allocation
def _deal_again(plain: Any, counters: Ints, over: Bools, chosen: Bools) -> None:
    table = _Table(*plain)
    for slot in range(len(over)):
        if chosen[slot]:
            _deal(table, counters, over, slot)


@compiled_without_allocation
def _step(plain: Any, counters: Ints, over: Bools, actions: Ints, rewards: Floats, moves: Ints) -> int:
    """Returns the first slot whose action is not legal, having changed nothing; or else -1."""
    table = _Table(*plain)
    for slot, action in enumerate(actions):
        is_known = 0 <= action < table.child_number.shape[1]
        if not over[slot] and not (is_known and table.child_number[counters[_SET, slot], action] >= 0):
            return slot
    for slot, action in enumerate(actions):
        if over[slot]:
            moves[0, slot] = moves[1, slot] = 0
            _deal(table, counters, over, slot)
        else:
            moves[0, slot], moves[1, slot] = counters[ROUND, slot], action
            counters[ROUND, slot] += 1
            first = table.histories[counters[_HISTORY, slot], _FIRST_CHILD]
            _go_to(table, counters, over, slot, first + table.child_number[counters[_SET, slot], action])
        rewards[slot] = table.returns[counters[_HISTORY, slot]]
    return -1


@compiled_without_allocation
def _show(
    plain: Any, counters: Ints, over: Bools, observations: Observations, masks: NDArray[np.int8]
) -> None:
    table, width, actions = _Table(*plain), observations.shape[1], masks.shape[1]
    distinct, out, numbers = pointer(table.observations), pointer(observations), pointer(table.child_number)
    for slot in range(len(over)):
        row = table.histories[counters[_HISTORY, slot], _SEEN] * width
        for cell in range(width):
            out[slot * width + cell] = distinct[row + cell]
        for action in range(actions):
            masks[slot, action] = over[slot] | (numbers[counters[_SET, slot] * actions + action] >= 0)
