"""The clock and the observations of `rules.py`, as compiled loops over many episodes.

A slot is one environment of a vector environment. A step is several short passes over the slots, most of
which the compiler can vectorise.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from regret_envs._checks import Bools, Floats, Ints
from regret_envs._compiled import Pointer, always_stored, compiled, inlined, pointer, prefer_wide_vectors
from regret_envs.envs.draws import STOP, episode_key, table_of, uniform

Observations = NDArray[np.float32]
Recent = NDArray[np.int32]  # (memory, own action or the other's, n): the latest round first; -1 for none
# The rows of the array that holds the slots' counters.
SEED, EPISODE, KEY, ROUND, TABLE = range(5)


class Repetition(NamedTuple):
    """The scalars of `Rules`."""

    rounds: int
    continuation: float
    clock: bool
    tables: int


@inlined
def stops(key: int, round: int, continuation: float) -> bool:
    return continuation < 1.0 and uniform(key, round, STOP) >= continuation


@inlined
def is_last(key: int, round: int, rounds: int, continuation: float) -> bool:
    return round + 1 == rounds or stops(key, round, continuation)


@inlined
def begin(counters: Ints, over: Bools, recent: Recent, chosen: Bools, tables: int) -> None:
    """Start the next episode in the chosen slots. `recent` may hold several seats' moves."""
    count, moves = len(chosen), pointer(recent)
    for i in range(count):
        if chosen[i]:
            counters[EPISODE, i] += 1
            counters[KEY, i] = episode_key(counters[SEED, i], counters[EPISODE, i])
            counters[ROUND, i], over[i] = 0, False
            counters[TABLE, i] = table_of(counters[KEY, i], tables) if tables > 1 else 0
    for row in range(recent.size // count):
        for i in range(count):
            moves[row * count + i] = -1 if chosen[i] else moves[row * count + i]


@inlined
def mark_played(over: Bools, played: Bools) -> bool:
    """Returns whether any slot is over, and so spends this step on a reset."""
    ended, out, resetting = pointer(over), pointer(played), np.uint8(0)
    for i in range(len(over)):
        out[i], resetting = ended[i] == 0, np.uint8(resetting | ended[i])
    return bool(resetting)


@inlined
def take_actions(actions: Pointer, played: Bools, resetting: bool, limit: int, out: Pointer) -> bool:
    """Copy the actions, with 0 in a slot that only resets. Returns whether all are in `range(limit)`."""
    signs = 0
    for i in range(len(played)):
        out[i] = action = actions[i] * played[i] if resetting else actions[i]
        signs |= action | (limit - 1 - action)
    return signs >= 0


@inlined
def end_round(counters: Ints, over: Bools, repetition: Repetition, numbers: Pointer) -> None:
    """Move the clocks on. `numbers` gets the round that each slot has played."""
    key, round = pointer(counters[KEY]), pointer(counters[ROUND])
    for i in range(len(over)):
        numbers[i], round[i] = round[i], round[i] + 1
    ended, (rounds, continuation) = pointer(over), repetition[:2]
    for i in range(len(over)):
        ended[i] = round[i] == rounds
    for i in range(len(over) if continuation < 1.0 else 0):
        ended[i] |= stops(key[i], numbers[i], continuation)


@compiled
def stopped_by_chance(counters: Ints, continuation: float) -> Bools:
    """Whether each slot's last round drew the end of its episode, whatever the cap."""
    stopped = np.empty(counters.shape[1], np.bool_)
    for i in range(len(stopped)):
        stopped[i] = stops(counters[KEY, i], counters[ROUND, i] - 1, continuation)
    return stopped


@inlined
def pay(
    payoffs: Floats, sizes: tuple[int, int], table: Ints, own: Pointer, other: Pointer, out: Pointer
) -> None:
    """Each slot's reward. `payoffs` holds the tables, of `sizes`, end to end."""
    pays, drawn = pointer(payoffs), pointer(table)
    prefer_wide_vectors()
    if sizes == (2, 2) and payoffs.size == 4:  # choices are vectorised, and look-ups are not
        first, second, third, fourth = pays[0], pays[1], pays[2], pays[3]
        for i in range(len(table)):
            out[i] = (fourth if other[i] else third) if own[i] else (second if other[i] else first)
    else:
        for i in range(len(table)):
            out[i] = pays[(drawn[i] * sizes[0] + own[i]) * sizes[1] + other[i]]


@inlined
def clear_unplayed(played: Bools, number: Pointer, other: Pointer, paid: Pointer) -> None:
    """A slot that only resets has no round, reply or reward."""
    for i in range(len(played)):
        number[i], other[i] = number[i] * played[i], other[i] * played[i]
        paid[i] = always_stored(paid[i] if played[i] else 0.0)


@inlined
def remember(recent: Recent, own: Pointer, other: Pointer) -> None:
    moves, count = pointer(recent), recent.shape[2]
    for at in range(recent.size - 1, 2 * count - 1, -1):
        moves[at] = moves[at - 2 * count]
    for i in range(count if len(recent) else 0):
        moves[i] = own[i]
    for i in range(count if len(recent) else 0):
        moves[count + i] = other[i]


@inlined
def observe(
    recent: Recent,
    round: Ints,
    repetition: Repetition,
    seat_feature: float,
    actions: int,
    replies: int,
    out: Observations,
) -> None:
    """In the layout of `ObservationWindow`. A first move's place gets zeros. `show_payoffs` comes next."""
    sizes = actions, replies, len(recent), out.shape[1]
    # The same code each time, which the compiler unrolls for the commonest sizes.
    if sizes == (2, 2, 1, 7) and repetition.clock:
        _write_densely(recent, round, repetition.rounds, True, seat_feature, 7, out)
    elif sizes == (2, 2, 1, 15) and repetition.clock:  # with the payoffs
        _write_densely(recent, round, repetition.rounds, True, seat_feature, 15, out)
    elif sizes == (2, 2, 1, 5):
        _write_densely(recent, round, repetition.rounds, False, seat_feature, 5, out)
    else:
        _write_sparsely(recent, round, repetition, seat_feature, sizes, out)


@inlined
def copy_rows(source: Pointer, rows: Ints, size: int, target: Pointer, width: int, first: int) -> None:
    """Copy these rows, of `size` items, into successive rows of `width` items, from their item `first` on."""
    for i, row in enumerate(rows):
        for item in range(size):
            target[i * width + first + item] = source[row * size + item]


@inlined
def show_payoffs(shown: Observations, table: Ints, out: Observations) -> None:
    """End each observation with its table's row of `shown`."""
    size, width = shown.shape[1], out.shape[1]
    if size == 8:  # the compiler unrolls a constant size
        copy_rows(pointer(shown), table, 8, pointer(out), width, width - 8)
    elif size:
        copy_rows(pointer(shown), table, size, pointer(out), width, width - size)


@inlined
def _write_densely(
    recent: Recent, round: Ints, rounds: int, clock: bool, seat_feature: float, width: int, out: Observations
) -> None:
    """For a 2×2 game and one round of memory."""
    count, moves, number, seen = len(out), pointer(recent), pointer(round), pointer(out)
    for i in range(count):
        own, other, at = moves[i], moves[count + i], i * width
        seen[at], seen[at + 1], seen[at + 2], seen[at + 3] = own == 0, own == 1, other == 0, other == 1
        _write_seat_and_clock(seat_feature, number[i], rounds, clock, seen, at + 4)


@inlined
def _write_sparsely(
    recent: Recent,
    round: Ints,
    repetition: Repetition,
    seat_feature: float,
    sizes: tuple[int, int, int, int],
    out: Observations,
) -> None:
    actions, replies, memory, width = sizes
    count, moves, seen = len(out), pointer(recent), pointer(out)
    for at in range(out.size):
        seen[at] = 0.0
    for i in range(count):
        for age in range(memory):
            own, other = moves[2 * age * count + i], moves[(2 * age + 1) * count + i]
            if own >= 0:
                at = i * width + age * (actions + replies)
                seen[at + own] = seen[at + actions + other] = 1.0
        end = i * width + memory * (actions + replies)
        _write_seat_and_clock(seat_feature, round[i], repetition.rounds, repetition.clock, seen, end)


@inlined
def _write_seat_and_clock(
    seat_feature: float, round: int, rounds: int, clock: bool, seen: Pointer, at: int
) -> None:
    seen[at] = seat_feature
    if clock:
        seen[at + 1], seen[at + 2] = np.int32(round) / rounds, np.int32(round) == np.int32(rounds - 1)
