"""What the vector environments share: the seeds of their slots, and Gymnasium's ways to reset them."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode

from regret_envs import limits
from regret_envs._checks import INT64, Bools, Ints, whole
from regret_envs.envs.draws import LARGEST_SEED, checked_seed, fresh_seeds
from regret_envs.envs.rendering import board
from regret_envs.envs.rules import Rules, refuse_reset_options
from regret_envs.envs.slots import EPISODE, SEED, TABLE, Observations, Repetition, stopped_by_chance
from regret_envs.games import Game, Side


class SlotEpisodes:
    """The episode under way in each slot. Slot i plays as a single environment seeded `seed + i`.

    Attributes:
        counters: whole numbers with a column for each slot. The compiled loops name the rows.
    """

    def __init__(self, rules: Rules, count: int, mode: AutoresetMode, rows: int) -> None:
        self.count, self.mode = whole(count, "num_envs", 1, limits.ENVIRONMENTS), mode
        self.repetition = Repetition(rules.rounds, rules.continuation, rules.clock, len(rules.games))
        self._draws_table = rules.draws_table
        self.counters, self.over = np.zeros((rows, count), np.int64), np.ones(count, np.bool_)
        self._seeded, self._started = np.zeros(count, np.bool_), False
        _keep_freed_memory()

    def to_reset(self, seed: int | Sequence[int | None] | None, options: dict[str, Any] | None) -> Bools:
        """Apply the arguments of `reset`, and return a mask of the slots to reset."""
        refuse_reset_options(options, but="reset_mask")
        chosen = np.array((options or {}).get("reset_mask", np.ones(self.count, np.bool_)))
        if chosen.dtype != np.bool_ or chosen.shape != (self.count,):
            raise ValueError(f"reset_mask must be {self.count} booleans")
        if not self._started and not chosen.all():
            raise ResetNeeded("the first reset() must reset every environment")
        if seed is not None:
            self._seed(seed, chosen)
        unseeded = chosen & ~self._seeded
        self.counters[SEED, unseeded] = fresh_seeds(int(unseeded.sum()))
        self._started = True
        return chosen

    def require_reset(self) -> None:
        if not self._started:
            raise ResetNeeded("there is no episode yet: call reset() first")

    def require_running(self) -> None:
        self.require_reset()
        if self.mode is AutoresetMode.DISABLED and self.over.any():
            raise ResetNeeded(f"the episode in slot {self.over.argmax()} is over: reset it with a reset_mask")

    def endings(self) -> tuple[Bools, Bools]:
        """Which episodes the last step terminated, and which it truncated."""
        if self.repetition.clock or not self.over.any():
            return self.over.copy(), np.zeros(self.count, np.bool_)
        stopped = stopped_by_chance(self.counters, self.repetition.continuation)
        return self.over & stopped, self.over & ~stopped

    def resets_now(self) -> bool:
        """Whether an episode has just ended, and same-step autoreset must start the next one now."""
        return self.mode is AutoresetMode.SAME_STEP and bool(self.over.any())

    def table_info(self, chosen: Bools | None = None) -> dict[str, Any]:
        """The tables now in play, by default in every slot. Empty if there is no list to draw from."""
        if not self._draws_table:
            return {}
        if chosen is None:
            return {"table": self.counters[TABLE].copy(), "_table": np.ones(self.count, np.bool_)}
        return {"table": self.counters[TABLE] * chosen, "_table": chosen.copy()}

    def _seed(self, seed: Any, chosen: Bools) -> None:
        if not np.ndim(seed):
            given, seeds = chosen, (checked_seed(seed) + np.flatnonzero(chosen)) & LARGEST_SEED
        elif len(seed) == self.count:
            given = chosen & np.array([each is not None for each in seed])
            seeds = np.array([checked_seed(seed[slot]) for slot in np.flatnonzero(given)], np.int64)
        else:
            raise ValueError(f"seed must be one number, or a list of {self.count}")
        self.counters[SEED, given] = seeds
        self.counters[EPISODE, given] = -1  # the coming reset adds 1
        self._seeded[given] = True


def _keep_freed_memory() -> None:
    """Stop glibc from handing each step's arrays back to the system, and faulting them in again at the next.

    It keeps twice the largest block that it has seen freed: see M_MMAP_THRESHOLD in mallopt(3).
    """
    np.empty(16 * 2**20, np.uint8)


class Boards:
    """A board for each slot, or none if nothing is rendered. `seating` gives the sides that are shown."""

    def __init__(
        self, rules: Rules, seating: Callable[[Game], Sequence[Side]], mode: str | None, count: int
    ) -> None:
        self._games, self._seating, sides = rules.games, seating, seating(rules.game)
        self.shown = [made for _ in range(count if mode else 0) if (made := board(rules, sides, mode))]

    def record(self, moves: Ints, played: Bools, tables: Ints) -> None:
        """`moves` has a row for each side."""
        for slot, shown in enumerate(self.shown):
            shown.record(moves[:, slot].tolist())
        self.clear(~played, tables)

    def clear(self, chosen: Bools, tables: Ints) -> None:
        for shown, is_chosen, table in zip(self.shown, chosen, tables, strict=False):
            if is_chosen:
                shown.take_table(self._games[table], self._seating(self._games[table]))
                shown.clear()

    def render(self) -> tuple[Any, ...] | None:
        return tuple(shown.render() for shown in self.shown) or None


def as_numpy(values: Any) -> Any:
    """A wrapper such as `NumpyToTorch` deals in tensors, which may lie on a GPU."""
    return np.asarray(values.detach().cpu() if hasattr(values, "detach") else values)


def action_array(actions: Any, count: int, name: str = "actions") -> Ints:
    array = actions if type(actions) is np.ndarray else as_numpy(actions)
    if array.shape != (count,) or array.dtype.kind not in "iub":
        raise ValueError(
            f"{name} must be {count} whole numbers, not an array of {array.dtype} of shape {array.shape}"
        )
    return array if array.dtype is INT64 and array.flags.carray else array.astype(INT64)


def round_info(moves: Ints, played: Bools) -> dict[str, Any]:
    """`moves` has rows for the round, the action and the opponent's."""
    return {
        "round": moves[0],
        "_round": played,
        "action": moves[1],
        "_action": played,
        "opponent_action": moves[2],
        "_opponent_action": played,
    }


def same_step_info(
    moves: Ints, ended: Bools, observations: Observations, tables: dict[str, Any]
) -> dict[str, Any]:
    """As `round_info`, for same-step autoreset. A last round and its `tables` go in `final_info`."""
    finals = np.full(len(ended), None, object)
    for slot in np.flatnonzero(ended).tolist():
        finals[slot] = observations[slot]
    return round_info(np.where(ended, 0, moves), ~ended) | {
        "final_obs": finals,
        "final_info": round_info(np.where(ended, moves, 0), ended.copy()) | tables,
        "_final_obs": ended.copy(),
        "_final_info": ended.copy(),
    }
