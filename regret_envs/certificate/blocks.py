"""The kernel over many rounds, in blocks that are laid out for the processor's vector instructions.

The formulas are inlined from `kernel.py`. After editing those, delete `__pycache__`: numba will not notice.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from regret_envs._checks import Bools, Floats
from regret_envs._compiled import Pointer, compiled, inlined, pointer, stack, widen
from regret_envs.certificate.exponential import exp
from regret_envs.certificate.kernel import (
    NO_ACTIONS,
    PRINTED,
    SOFTMAX,
    Scales,
    Shape,
    Sums,
    inverse_temperature_of,
    known_cause,
    one_round,
    prediction_term,
    round_fields,
    table_scales,
    with_action,
    write_gaps,
)

_BLOCK = 128  # rounds worked out before they are stored; a block fits the fastest cache
_BLOCK_SIZE, _TWO_BLOCKS = 12 * _BLOCK, 2 * _BLOCK
_2X2 = 2, 2, 1
SCRATCH = 4 * _BLOCK  # floats that `certify_rounds` needs for each action, and once more


@inlined
def _table(shape: Shape, kind: int, payoffs: Pointer, i: int, common: Scales | None) -> tuple[int, Scales]:
    """Where round i's payoffs begin, and their scales, which are `common` if all rounds have one table."""
    if common is not None:
        return 0, common
    return i * shape[0] * shape[1], table_scales(payoffs, i * shape[0] * shape[1], shape, kind == PRINTED)


@inlined
def _block(
    shape: Shape,
    kind: int,
    common: Scales,
    one_table: bool,
    inputs: Any,
    first: int,
    count: int,
    out: Pointer,
) -> None:
    for j in range(count):
        table, scales = (0, common) if one_table else _table(shape, kind, inputs[0], first + j, None)
        fields = one_round(shape, kind, inputs, first + j, table, scales, None)
        for field in range(12):
            out[field * _BLOCK + j] = fields[field]


@inlined
def _one_table_block(
    shape: Shape, scales: Scales, inputs: Any, first: int, count: int, scratch: Pointer, out: Pointer
) -> None:
    """As `_block`, with the rounds in the innermost loops, so that those are vectorised whatever the shape.

    `scratch` has a row for each action: its gaps under μ and under the belief, and then s and ŝ.
    """
    actions, policy, inverse_temperature = shape[0], inputs[3], inverse_temperature_of(inputs[4], scales)
    distance, chances, sums = stack(_BLOCK), stack(_BLOCK), stack(_BLOCK_SIZE)
    widen()
    _block_values(shape, inputs, first, count, scratch, distance)
    for believed in range(2):
        _block_softmax(actions, inverse_temperature, count, scratch, believed * _BLOCK)
    for field in range(9):
        for j in range(count):
            sums[field * _BLOCK + j] = NO_ACTIONS[field]
    for a in range(actions):
        for j in range(count):
            chances[j] = policy[(first + j) * actions + a]
            if chances[j] < 0.0:  # never; as in `_block_values`
                break
        for j in range(count):
            at, chance = a * SCRATCH + j, chances[j]
            gaps, softmaxes = (
                (scratch[at], scratch[at + _BLOCK]),
                (scratch[at + 2 * _BLOCK], scratch[at + 3 * _BLOCK]),
            )
            more = with_action(
                _sums_at(sums, j), chance, gaps[0], gaps[1], softmaxes[0], softmaxes[1], scales[2], SOFTMAX
            )
            for field in range(9):
                sums[field * _BLOCK + j] = more[field]
    for j in range(count):
        prediction_error = prediction_term(SOFTMAX, scales, inverse_temperature, distance[j])
        fields = round_fields(_sums_at(sums, j), prediction_error, distance[j], True, scales, SOFTMAX)
        for field in range(12):
            out[field * _BLOCK + j] = fields[field]


@inlined
def _sums_at(sums: Pointer, j: int) -> Sums:
    return (
        sums[j],
        sums[_BLOCK + j],
        sums[2 * _BLOCK + j],
        sums[3 * _BLOCK + j],
        sums[4 * _BLOCK + j],
        sums[5 * _BLOCK + j],
        sums[6 * _BLOCK + j],
        sums[7 * _BLOCK + j],
        sums[8 * _BLOCK + j],
    )


@inlined
def _block_values(
    shape: Shape, inputs: Any, first: int, count: int, scratch: Pointer, distance: Pointer
) -> None:
    """The centred action values of `write_gaps`, and μ's distance from the belief. Two columns at a time."""
    (actions, replies, rows), (payoffs, mu, belief, _, _, _) = shape, inputs
    columns, apart = stack(SCRATCH), stack(_BLOCK)  # μ at y and the belief at y; then both at y + 1
    widen()
    for a in range(actions):
        for j in range(_TWO_BLOCKS):
            scratch[a * SCRATCH + j] = 0.0
    for j in range(SCRATCH):
        columns[j] = 0.0
    for j in range(count):
        distance[j] = 0.0
    for row in range(rows):
        for j in range(count):
            apart[j] = 0.0
        for y in range(0, replies, 2):
            after = min(y + 1, replies - 1)
            weight = 1.0 * (after > y)  # an odd last column is not counted twice
            for j in range(count):
                at = ((first + j) * rows + row) * replies
                columns[j], columns[_BLOCK + j] = mu[at + y], belief[at + y]
                columns[2 * _BLOCK + j], columns[3 * _BLOCK + j] = mu[at + after], belief[at + after]
                if columns[j] < 0.0:  # never; an exit keeps the compiler from gathers, which are slower
                    break
            for j in range(count):
                apart[j] += abs(columns[j] - columns[_BLOCK + j])
                apart[j] += abs(columns[2 * _BLOCK + j] - columns[3 * _BLOCK + j]) * weight
            for a in range(row, row + 1 if rows > 1 else actions):
                payoff = payoffs[a * replies + y] - payoffs[0]
                next_payoff = (payoffs[a * replies + after] - payoffs[0]) * weight
                for j in range(_TWO_BLOCKS):
                    value = scratch[a * SCRATCH + j] + columns[j] * payoff
                    scratch[a * SCRATCH + j] = value + columns[_TWO_BLOCKS + j] * next_payoff
        for j in range(count):
            distance[j] = max(distance[j], 0.5 * apart[j])


@inlined
def _block_softmax(actions: int, inverse_temperature: float, count: int, scratch: Pointer, at: int) -> None:
    """Turn the values that begin at `at` in each row into gaps, and write their softmax two blocks on."""
    best, total = stack(_BLOCK), stack(_BLOCK)
    widen()
    for j in range(count):
        best[j], total[j] = -np.inf, 0.0
    for a in range(actions):
        for j in range(count):
            best[j] = max(best[j], scratch[a * SCRATCH + at + j])
    for a in range(actions):
        for j in range(count):
            gap = scratch[a * SCRATCH + at + j] = best[j] - scratch[a * SCRATCH + at + j]
            weight = scratch[a * SCRATCH + at + _TWO_BLOCKS + j] = exp(-gap * inverse_temperature)
            total[j] += weight
    for j in range(count):
        total[j] = 1.0 / total[j]
    for a in range(actions):
        for j in range(count):
            scratch[a * SCRATCH + at + _TWO_BLOCKS + j] *= total[j]


@inlined
def _two_by_two_block(common: Any, inputs: Any, first: int, count: int, out: Pointer) -> None:
    """As `_block`, with constant sizes, so that the compiler unrolls and vectorises the loops.

    The softmax has loops of its own: a processor overlaps the turns of a short loop, but not of a long one.
    """
    payoffs, mu, belief, _, temperature, _ = inputs
    odds, better, gap = stack(_TWO_BLOCKS), stack(_TWO_BLOCKS), stack(2)
    widen()
    for j in range(count):
        table, scales = _table(_2X2, SOFTMAX, payoffs, first + j, common)
        write_gaps(payoffs, table, mu, 2 * (first + j), _2X2, gap)
        odds[j] = -(gap[0] + gap[1]) * inverse_temperature_of(temperature, scales)  # one of the two gaps is 0
        write_gaps(payoffs, table, belief, 2 * (first + j), _2X2, gap)
        odds[count + j] = -(gap[0] + gap[1]) * inverse_temperature_of(temperature, scales)
    for j in range(2 * count):
        odds[j] = exp(odds[j])
    for j in range(2 * count):
        better[j] = 1.0 / (1.0 + odds[j])
    for j in range(count):
        table, scales = _table(_2X2, SOFTMAX, payoffs, first + j, common)
        ready = odds[j], better[j], odds[count + j], better[count + j]
        fields = one_round(_2X2, SOFTMAX, inputs, first + j, table, scales, ready)
        for field in range(12):
            out[field * _BLOCK + j] = fields[field]


@compiled
def certify_rounds(
    payoffs: Floats,
    mu: Floats,
    belief: Floats,
    policy: Floats,
    flags: Bools,
    kind: int,
    parameter: float,
    supplied: Floats,
    numbers: Floats,
    codes: NDArray[np.int8],
    start: int,
    stop: int,
    scratch: Floats,
) -> None:
    """Write the certificates of rounds `start` to `stop` into `numbers` (9, n) and `codes` (3, n).

    `payoffs` is (n or 1, A, Y), and μ and the belief are (n, K, Y). `flags` (3, n) says what was given.
    `parameter` is the softmax's temperature (0 for 0.1·L), or the constant of `supplied` (n, s or ŝ, A).
    """
    shape, one_table, rounds = (payoffs.shape[1], payoffs.shape[2], mu.shape[1]), len(payoffs) == 1, len(mu)
    inputs = pointer(payoffs), pointer(mu), pointer(belief), pointer(policy), parameter, pointer(supplied)
    block, real, whole, known = stack(_BLOCK_SIZE), pointer(numbers), pointer(codes), pointer(flags)
    scales = table_scales(inputs[0], 0, shape, kind == PRINTED) if len(payoffs) else (0.0, 0.0, 0.0)
    aligned = (64 - np.int64(scratch.ctypes.data) % 64) // 8  # a vector that spans two cache lines is slow
    widen()
    for first in range(start, stop, _BLOCK):
        count = min(_BLOCK, stop - first)
        if shape == _2X2 and kind == SOFTMAX:
            if one_table:
                _two_by_two_block(scales, inputs, first, count, block)
            else:
                _two_by_two_block(None, inputs, first, count, block)
        elif one_table and kind == SOFTMAX:
            _one_table_block(shape, scales, inputs, first, count, pointer(scratch[aligned:]), block)
        else:
            _block(shape, kind, scales, one_table, inputs, first, count, block)
        for j in range(count):
            explained = known[rounds + first + j] & known[2 * rounds + first + j]
            block[10 * _BLOCK + j] = known_cause(block[10 * _BLOCK + j], explained != 0)
        for field in range(9):
            for j in range(count):
                real[field * rounds + first + j] = block[field * _BLOCK + j]
        for field in range(3):
            for j in range(count):
                whole[field * rounds + first + j] = np.int32(block[(9 + field) * _BLOCK + j])
