"""A block of rounds that share one table of any shape, with the rounds in the innermost loops.

So those loops are vectorised whatever the shape. The formulas are inlined from `kernel.py`.
"""

from typing import Any

import numpy as np

from regret_envs._compiled import Pointer, always_stored, inlined, prefer_wide_vectors, stack
from regret_envs.certificate.exponential import exp
from regret_envs.certificate.kernel import (
    NO_ACTIONS,
    RESULT_COUNT,
    SOFTMAX,
    Scales,
    Shape,
    Sums,
    inverse_temperature_of,
    prediction_term,
    round_fields,
    with_action,
)
from regret_envs.certificate.storing import BLOCK, BLOCK_SIZE, TWO_BLOCKS

SCRATCH = 4 * BLOCK  # floats that `one_table_block` needs for each action
_SUM_COUNT = len(NO_ACTIONS)


@inlined
def one_table_block(
    shape: Shape,
    has_bound: bool,
    scales: Scales,
    inputs: Any,
    played: Pointer,
    first: int,
    count: int,
    scratch: Pointer,
    out: Pointer,
) -> None:
    """`scratch` has a row for each action: its gaps under μ and under the belief, and then s and ŝ."""
    actions, policy, inverse_temperature = shape[0], inputs[3], inverse_temperature_of(inputs[4], scales)
    distance, chances, sums = stack(BLOCK), stack(BLOCK), stack(BLOCK_SIZE)
    prefer_wide_vectors()
    _block_values(shape, inputs, scales[3], first, count, scratch, distance)
    for believed in range(2):
        _block_gaps(actions, count, scratch, believed * BLOCK)
        if has_bound:  # otherwise s and ŝ are whatever lies there, and so are the terms, which nobody reads
            _block_softmax(actions, inverse_temperature, count, scratch, believed * BLOCK)
    for field in range(_SUM_COUNT):
        for j in range(count):
            sums[field * BLOCK + j] = NO_ACTIONS[field]
    for a in range(actions):
        for j in range(count):
            chances[j] = policy[(first + j) * actions + a]
            if chances[j] < 0.0:  # never; as in `_block_values`
                break
        for j in range(count):
            at, chance = a * SCRATCH + j, chances[j]
            gap, believed_gap, is_played = scratch[at], scratch[at + BLOCK], played[first + j] == a
            s, believed_s = scratch[at + 2 * BLOCK], scratch[at + 3 * BLOCK]
            more = with_action(
                _sums_at(sums, j), chance, is_played, gap, believed_gap, s, believed_s, scales[2], SOFTMAX
            )
            for field in range(_SUM_COUNT):
                sums[field * BLOCK + j] = always_stored(more[field])
    for j in range(count):
        prediction_error = prediction_term(SOFTMAX, scales, inverse_temperature, distance[j])
        fields = round_fields(_sums_at(sums, j), prediction_error, distance[j], True, scales, SOFTMAX)
        for field in range(RESULT_COUNT):
            out[field * BLOCK + j] = fields[field]


@inlined
def _sums_at(sums: Pointer, j: int) -> Sums:
    return (
        sums[j],
        sums[BLOCK + j],
        sums[2 * BLOCK + j],
        sums[3 * BLOCK + j],
        sums[4 * BLOCK + j],
        sums[5 * BLOCK + j],
        sums[6 * BLOCK + j],
        sums[7 * BLOCK + j],
        sums[8 * BLOCK + j],
        sums[9 * BLOCK + j],
    )


@inlined
def _block_values(
    shape: Shape, inputs: Any, centre: float, first: int, count: int, scratch: Pointer, distance: Pointer
) -> None:
    """The centred action values of `write_gaps`, and μ's distance from the belief. Two columns at a time."""
    (actions, replies, rows), (payoffs, mu, belief, _, _, _) = shape, inputs
    columns, apart = stack(SCRATCH), stack(BLOCK)  # μ at y and the belief at y; then both at y + 1
    prefer_wide_vectors()
    for a in range(actions):
        for j in range(TWO_BLOCKS):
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
                columns[j], columns[BLOCK + j] = mu[at + y], belief[at + y]
                columns[2 * BLOCK + j], columns[3 * BLOCK + j] = mu[at + after], belief[at + after]
                if columns[j] < 0.0:  # never; an exit keeps the compiler from gathers, which are slower
                    break
            for j in range(count):
                apart[j] += abs(columns[j] - columns[BLOCK + j])
                apart[j] += abs(columns[2 * BLOCK + j] - columns[3 * BLOCK + j]) * weight
            for a in range(row, row + 1 if rows > 1 else actions):
                payoff = payoffs[a * replies + y] - centre
                next_payoff = (payoffs[a * replies + after] - centre) * weight
                for j in range(TWO_BLOCKS):
                    value = scratch[a * SCRATCH + j] + columns[j] * payoff
                    scratch[a * SCRATCH + j] = value + columns[TWO_BLOCKS + j] * next_payoff
        for j in range(count):
            distance[j] = always_stored(max(distance[j], 0.5 * apart[j]))


@inlined
def _block_gaps(actions: int, count: int, scratch: Pointer, at: int) -> None:
    """Turn the values that begin at `at` in each row into gaps."""
    best = stack(BLOCK)
    prefer_wide_vectors()
    for j in range(count):
        best[j] = -np.inf
    for a in range(actions):
        for j in range(count):
            best[j] = always_stored(max(best[j], scratch[a * SCRATCH + at + j]))
    for a in range(actions):
        for j in range(count):
            scratch[a * SCRATCH + at + j] = best[j] - scratch[a * SCRATCH + at + j]


@inlined
def _block_softmax(actions: int, inverse_temperature: float, count: int, scratch: Pointer, at: int) -> None:
    """Write the softmax of those gaps two blocks on."""
    total = stack(BLOCK)
    prefer_wide_vectors()
    for j in range(count):
        total[j] = 0.0
    for a in range(actions):
        for j in range(count):
            weight = exp(-scratch[a * SCRATCH + at + j] * inverse_temperature)
            scratch[a * SCRATCH + at + TWO_BLOCKS + j], total[j] = weight, total[j] + weight
    for j in range(count):
        total[j] = 1.0 / total[j]
    for a in range(actions):
        for j in range(count):
            scratch[a * SCRATCH + at + TWO_BLOCKS + j] *= total[j]
