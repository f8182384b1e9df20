"""The kernel over many rounds, in blocks that are laid out for the processor's vector instructions.

The formulas are inlined from `kernel.py`. Here are the loops for any round, and the choice of a quicker one.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from regret_envs import limits
from regret_envs._checks import Bools, Floats, Ints
from regret_envs._compiled import Pointer, compiled, inlined, pointer, prefer_wide_vectors, stack
from regret_envs.certificate.kernel import (
    MOST_ACTIONS,
    NO_REFERENCE,
    PRINTED,
    RESULT_COUNT,
    SOFTMAX,
    Scales,
    Shape,
    one_round,
    table_scales,
)
from regret_envs.certificate.one_table_blocks import SCRATCH, one_table_block
from regret_envs.certificate.storing import (
    BLOCK,
    BLOCK_SIZE,
    COUNT_ROWS,
    count_rounds,
    finish_codes,
    first_aligned,
    store_codes,
    store_numbers,
)
from regret_envs.certificate.two_by_two_blocks import TWO_BY_TWO, two_by_two_block, two_by_two_regrets

_MOST_REPLIES = limits.TOTALS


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
    block, played = stack(BLOCK_SIZE), pointer(actions)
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
        elif shape == TWO_BY_TWO and kind == SOFTMAX:
            if one_table:
                two_by_two_block(scales, inputs, played, first, count, block)
            else:
                two_by_two_block(None, inputs, played, first, count, block)
        elif shape == TWO_BY_TWO and kind == NO_REFERENCE:
            if one_table:
                two_by_two_regrets(scales, inputs, played, first, count, block)
            else:
                two_by_two_regrets(None, inputs, played, first, count, block)
        elif one_table and kind in (SOFTMAX, NO_REFERENCE):
            one_table_block(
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
