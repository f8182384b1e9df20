"""The kernel over many rounds, in blocks that are laid out for the processor's vector instructions.

The formulas are inlined from `kernel.py`.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from regret_envs import limits
from regret_envs._checks import Bools, Floats, Ints
from regret_envs._compiled import (
    Pointer,
    always_stored,
    compiled,
    inlined,
    pointer,
    prefer_wide_vectors,
    stack,
)
from regret_envs.certificate.exponential import exp
from regret_envs.certificate.kernel import (
    CAUSE,
    MOST_ACTIONS,
    NO_ACTIONS,
    NO_REFERENCE,
    PRINTED,
    RESULT_COUNT,
    SOFTMAX,
    Scales,
    Shape,
    Sums,
    inverse_temperature_of,
    one_round,
    prediction_term,
    round_fields,
    table_scales,
    with_action,
    write_gaps,
)
from regret_envs.certificate.storing import (
    BLOCK,
    COUNT_ROWS,
    REGRET_FIELDS,
    count_rounds,
    finish_codes,
    first_aligned,
    store_codes,
    store_numbers,
)

_BLOCK_SIZE, _TWO_BLOCKS = RESULT_COUNT * BLOCK, 2 * BLOCK
_2X2, _MOST_REPLIES = (2, 2, 1), limits.TOTALS
SCRATCH = 4 * BLOCK  # floats that `_one_table_block` needs for each action
_SUM_COUNT = len(NO_ACTIONS)


@inlined
def _scales_of_each(payoffs: Pointer, first: int, count: int, out: Pointer) -> None:
    """For 2×2 tables, in a loop of their own: inside a longer one they would not be vectorised."""
    prefer_wide_vectors()
    for j in range(count):
        scales = table_scales(payoffs, 4 * (first + j), _2X2, False)
        out[j], out[BLOCK + j], out[2 * BLOCK + j], out[3 * BLOCK + j] = scales


@inlined
def _table(common: Scales | None, each: Pointer, first: int, j: int) -> tuple[int, Scales]:
    """Where a round's 2×2 table begins, and its scales, which are `common` if all rounds have one table."""
    if common is not None:
        return 0, common
    return 4 * (first + j), (each[j], each[BLOCK + j], each[2 * BLOCK + j], each[3 * BLOCK + j])


@inlined
def _block(
    shape: Shape,
    kind: int,
    common: Scales,
    one_table: bool,
    inputs: Any,
    played: Pointer,
    first: int,
    count: int,
    out: Pointer,
) -> None:
    for j in range(count):
        table = 0 if one_table else (first + j) * shape[0] * shape[1]
        scales = common if one_table else table_scales(inputs[0], table, shape, kind == PRINTED)
        fields = one_round(shape, kind, inputs, first + j, played[first + j], table, scales, None)
        for field in range(RESULT_COUNT):
            out[field * BLOCK + j] = fields[field]


@inlined
def _masked_block(
    shape: Shape,
    kind: int,
    one_table: bool,
    inputs: Any,
    legal: Pointer,
    played: Pointer,
    counted: Pointer,
    first: int,
    count: int,
    scratch: Pointer,
    out: Pointer,
) -> None:
    """As `_block`, on each round's legal actions alone. Their rows of the table are copied to `scratch`."""
    (actions, replies, _), (payoffs, mu, belief, policy, parameter, supplied) = shape, inputs
    chances, truth, believed = stack(MOST_ACTIONS), stack(_MOST_REPLIES), stack(_MOST_REPLIES)
    for j in range(count):
        if not counted[j]:
            continue
        i, kept, action = first + j, 0, 0
        table = 0 if one_table else i * actions * replies
        for a in range(actions):  # without a branch: an illegal row is overwritten by the next
            chances[kept], action = policy[i * actions + a], kept if a == played[i] else action
            for y in range(replies):
                scratch[kept * replies + y] = payoffs[table + a * replies + y]
            kept += legal[i * actions + a]
        for y in range(replies):
            truth[y], believed[y] = mu[i * replies + y], belief[i * replies + y]
        own, own_inputs = (kept, replies, 1), (scratch, truth, believed, chances, parameter, supplied)
        scales = table_scales(scratch, 0, own, kind == PRINTED)
        fields = one_round(own, kind, own_inputs, 0, action, 0, scales, None)
        for field in range(RESULT_COUNT):
            out[field * BLOCK + j] = fields[field]


@inlined
def _one_table_block(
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
    """As `_block`, with the rounds in the innermost loops, so that those are vectorised whatever the shape.

    `scratch` has a row for each action: its gaps under μ and under the belief, and then s and ŝ.
    """
    actions, policy, inverse_temperature = shape[0], inputs[3], inverse_temperature_of(inputs[4], scales)
    distance, chances, sums = stack(BLOCK), stack(BLOCK), stack(_BLOCK_SIZE)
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
                for j in range(_TWO_BLOCKS):
                    value = scratch[a * SCRATCH + j] + columns[j] * payoff
                    scratch[a * SCRATCH + j] = value + columns[_TWO_BLOCKS + j] * next_payoff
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
            scratch[a * SCRATCH + at + _TWO_BLOCKS + j], total[j] = weight, total[j] + weight
    for j in range(count):
        total[j] = 1.0 / total[j]
    for a in range(actions):
        for j in range(count):
            scratch[a * SCRATCH + at + _TWO_BLOCKS + j] *= total[j]


@inlined
def _two_by_two_block(
    common: Any, inputs: Any, played: Pointer, first: int, count: int, out: Pointer
) -> None:
    """As `_block`, with constant sizes, so that the compiler unrolls and vectorises the loops.

    The softmax has loops of its own: a processor overlaps the turns of a short loop, but not of a long one.
    """
    payoffs, mu, belief, _, temperature, _ = inputs
    odds, better, gap, each = stack(_TWO_BLOCKS), stack(_TWO_BLOCKS), stack(2), stack(SCRATCH)
    if common is None:
        _scales_of_each(payoffs, first, count, each)
    prefer_wide_vectors()
    for j in range(count):
        table, scales = _table(common, each, first, j)
        write_gaps(payoffs, table, scales[3], mu, 2 * (first + j), _2X2, gap)
        odds[j] = -(gap[0] + gap[1]) * inverse_temperature_of(temperature, scales)  # one of the two gaps is 0
        write_gaps(payoffs, table, scales[3], belief, 2 * (first + j), _2X2, gap)
        odds[count + j] = -(gap[0] + gap[1]) * inverse_temperature_of(temperature, scales)
    for j in range(2 * count):
        odds[j] = exp(odds[j])
    for j in range(2 * count):
        better[j] = 1.0 / (1.0 + odds[j])
    for j in range(count):
        table, scales = _table(common, each, first, j)
        ready = odds[j], better[j], odds[count + j], better[count + j]
        fields = one_round(_2X2, SOFTMAX, inputs, first + j, played[first + j], table, scales, ready)
        for field in range(RESULT_COUNT):
            out[field * BLOCK + j] = fields[field]


@inlined
def _two_by_two_regrets(
    common: Any, inputs: Any, played: Pointer, first: int, count: int, out: Pointer
) -> None:
    """The same without a reference. The compiler drops the work for the fields that are not stored."""
    each = stack(SCRATCH)
    if common is None:
        _scales_of_each(inputs[0], first, count, each)
    prefer_wide_vectors()
    for j in range(count):
        table, scales = _table(common, each, first, j)
        fields = one_round(_2X2, NO_REFERENCE, inputs, first + j, played[first + j], table, scales, None)
        for field in (*REGRET_FIELDS, CAUSE):
            out[field * BLOCK + j] = fields[field]


@compiled
def certify_rounds(
    payoffs: Floats,
    mu: Floats,
    belief: Floats,
    policy: Floats,
    actions: Ints,
    given: NDArray[np.uint8],
    counted: Bools,
    legal: Bools,
    kind: int,
    parameter: float,
    supplied: Floats,
    numbers: Floats,
    codes: NDArray[np.int8],
    totals: Floats,
    start: int,
    stop: int,
) -> bool:
    """Certify rounds `start` to `stop`, of n. Returns false, having read nothing, if the sizes do not fit.

    Args:
        payoffs: (n or 1, A, Y). μ and the belief are (n, K, Y).
        given: for each round, the bits of the distributions that were given.
        counted: the rounds to certify. The others get zeros.
        legal: (n, A), or empty if every action is. With it K is 1, and nothing is supplied.
        parameter: the softmax's temperature (0 for 0.1·L), or the constant of `supplied` (n, s or ŝ, A).
        numbers, codes: the results, in the rows of `store_numbers` and `store_codes`.
        totals: a column for each round, to which each round is added; or empty.
    """
    shape, one_table, rounds = (payoffs.shape[1], payoffs.shape[2], mu.shape[1]), len(payoffs) == 1, len(mu)
    if not (
        (one_table or len(payoffs) == rounds)
        and policy.shape == (rounds, shape[0])
        and mu.shape == belief.shape == (rounds, shape[0] if shape[2] > 1 else 1, shape[1])
        and len(actions) == len(given) == len(counted) == rounds
        and totals.size in (0, (COUNT_ROWS + len(numbers)) * rounds)
        and shape[0] <= MOST_ACTIONS
        and (not legal.size or (legal.shape == policy.shape and shape[1] <= _MOST_REPLIES and shape[2] == 1))
    ):
        return False
    inputs = pointer(payoffs), pointer(mu), pointer(belief), pointer(policy), parameter, pointer(supplied)
    block, played = stack(_BLOCK_SIZE), pointer(actions)
    room = np.empty(shape[0] * (shape[1] if legal.size else SCRATCH) + 8)
    scratch = room[first_aligned(room) :]
    scales = table_scales(inputs[0], 0, shape, kind == PRINTED) if len(payoffs) else (0.0, 0.0, 0.0, 0.0)
    flat_numbers, flat_codes, flat_totals = numbers.reshape(-1), codes.reshape(-1), totals.reshape(-1)
    prefer_wide_vectors()
    for first in range(start, stop, BLOCK):
        count, counts = min(BLOCK, stop - first), pointer(counted[first:])
        any_counts, all_count = np.uint8(0), np.uint8(1)
        for j in range(count):
            any_counts, all_count = np.uint8(any_counts | counts[j]), np.uint8(all_count & counts[j])
        if not any_counts:
            pass  # as in the step in which a vector environment only resets
        elif legal.size:
            masks, kept = pointer(legal), pointer(scratch)
            own = masks, played, counts, first, count, kept, block
            if shape[:2] == (3, 3) and kind == SOFTMAX:  # Leduc's sizes, which the compiler unrolls
                _masked_block((3, 3, 1), SOFTMAX, one_table, inputs, *own)
            else:
                _masked_block(shape, kind, one_table, inputs, *own)
        elif shape == _2X2 and kind == SOFTMAX:
            if one_table:
                _two_by_two_block(scales, inputs, played, first, count, block)
            else:
                _two_by_two_block(None, inputs, played, first, count, block)
        elif shape == _2X2 and kind == NO_REFERENCE:
            if one_table:
                _two_by_two_regrets(scales, inputs, played, first, count, block)
            else:
                _two_by_two_regrets(None, inputs, played, first, count, block)
        elif one_table and kind in (SOFTMAX, NO_REFERENCE):
            _one_table_block(
                shape, kind == SOFTMAX, scales, inputs, played, first, count, pointer(scratch), block
            )
        else:
            _block(shape, kind, scales, one_table, inputs, played, first, count, block)
        store_codes(block, count, kind != NO_REFERENCE, pointer(flat_codes[first:]), rounds)
        out, rows = pointer(flat_numbers[first:]), len(numbers)
        if not (any_counts and totals.size):
            store_numbers(block, counts, count, rows, out, None, rounds)
            continue
        running = pointer(flat_totals[first:])
        if all_count:
            store_numbers(block, None, count, rows, out, running, rounds)
        else:
            store_numbers(block, counts, count, rows, out, running, rounds)
    bits, counts = pointer(given[start:]), pointer(counted[start:])
    finish_codes(bits, counts, stop - start, len(codes), pointer(flat_codes[start:]), rounds)
    if totals.size:
        count_rounds(bits, counts, stop - start, pointer(flat_totals[start:]), rounds)
    return True
