"""Copying a block of results out to the arrays that a caller gets, and adding them to running totals."""

from typing import Any

import numpy as np

from regret_envs._checks import FLOAT64, Floats
from regret_envs._compiled import Pointer, compiled_without_allocation, inlined
from regret_envs.certificate.fields import FLAGS, REGRETS, STEP_NUMBERS
from regret_envs.certificate.kernel import (
    BOUND_VALID,
    CAUSE,
    DOMINANT,
    NUMBER_COUNT,
    RESULT_COUNT,
    known_cause,
)

BLOCK = 64  # rounds worked out before they are stored; a block fits the fastest cache
BLOCK_SIZE, TWO_BLOCKS = RESULT_COUNT * BLOCK, 2 * BLOCK
_FLAG_COUNT, _LIPSCHITZ = len(FLAGS), STEP_NUMBERS.index("lipschitz")
BELIEF_REGRET, ACTION_REGRET = STEP_NUMBERS.index("belief_regret"), STEP_NUMBERS.index("action_regret")
REGRET_FIELDS = tuple(map(STEP_NUMBERS.index, REGRETS))
# What was given in a round, as bits in the order of `FLAGS`.
HAS_POLICY, HAS_BELIEF, HAS_MU = 1, 2, 4
# Running totals have a row for the rounds, one for the rounds without each flag, and one for each number.
COUNT_ROWS = 1 + _FLAG_COUNT


@compiled_without_allocation
def first_aligned(room: Floats) -> int:
    """The first item that begins a cache line. A vector that spans two lines is twice as slow."""
    return int(-np.int64(room.ctypes.data) % 64 // 8)


def aligned(rows: int, columns: int) -> Floats:
    """An empty table that begins at a cache line."""
    room = np.empty(rows * columns + 8)
    return np.ndarray((rows, columns), FLOAT64, room, 8 * first_aligned(room))


@inlined
def _if_counted(value: float, counted: Any, j: int) -> float:
    if counted is None:
        return value
    return value if counted[j] else 0.0


@inlined
def store_numbers(
    block: Pointer, counted: Any, count: int, rows: int, numbers: Pointer, totals: Any, stride: int
) -> None:
    """The `rows` are all of `STEP_NUMBERS`, or only `REGRETS`. A round that does not count gets zeros.

    `counted` is None if all do. `totals` may be None.
    """
    for row in range(rows):
        field = row if rows == NUMBER_COUNT else REGRET_FIELDS[row]
        if totals is None or field in (_LIPSCHITZ, ACTION_REGRET):  # these two need no total of their own
            for j in range(count):
                numbers[row * stride + j] = _if_counted(block[field * BLOCK + j], counted, j)
        else:
            for j in range(count):
                numbers[row * stride + j] = value = _if_counted(block[field * BLOCK + j], counted, j)
                totals[(COUNT_ROWS + row) * stride + j] += value


@inlined
def store_codes(block: Pointer, count: int, has_bound: bool, codes: Pointer, stride: int) -> None:
    """The rows are the cause, `FLAGS` and, with the bound, `dominant` and `bound_valid`."""
    for j in range(count):
        codes[j] = np.int32(block[CAUSE * BLOCK + j])
    for code in range(2 if has_bound else 0):
        field, row = BOUND_VALID if code else DOMINANT, (1 + _FLAG_COUNT + code) * stride
        for j in range(count):
            codes[row + j] = np.int32(block[field * BLOCK + j])


@inlined
def finish_codes(
    given: Pointer, counted: Pointer, count: int, rows: int, codes: Pointer, stride: int
) -> None:
    """Once for all the blocks: add what was given, and clear the rounds that do not count."""
    for j in range(count):
        is_explained = np.uint8(given[j] & (HAS_BELIEF | HAS_MU)) == np.uint8(HAS_BELIEF | HAS_MU)
        codes[j] = np.int8(known_cause(codes[j], is_explained)) & -np.int8(counted[j])
    for flag in range(_FLAG_COUNT):
        bit, row = np.uint8(1 << flag), (1 + flag) * stride
        for j in range(count):
            codes[row + j] = (np.uint8(given[j] & bit) != 0) & (counted[j] != 0)
    for row in range(1 + _FLAG_COUNT, rows):
        for j in range(count):
            codes[row * stride + j] &= -np.int8(counted[j])


@inlined
def count_rounds(given: Pointer, counted: Pointer, count: int, totals: Pointer, stride: int) -> None:
    always_given = np.uint8(HAS_POLICY | HAS_BELIEF | HAS_MU)
    for j in range(count):
        always_given = np.uint8(always_given & given[j])
    for j in range(count):
        totals[j] += np.int32(counted[j])
    for flag in range(_FLAG_COUNT):
        for j in range(0 if always_given & (1 << flag) else count):
            totals[(1 + flag) * stride + j] += (given[j] & (1 << flag) == 0) & counted[j]
