"""A block of rounds of 2×2 games, with constant sizes, so that the compiler unrolls the loops.

The formulas are inlined from `kernel.py`.
"""

from typing import Any

from regret_envs._compiled import Pointer, inlined, prefer_wide_vectors, stack
from regret_envs.certificate.exponential import exp
from regret_envs.certificate.kernel import (
    CAUSE,
    NO_REFERENCE,
    RESULT_COUNT,
    SOFTMAX,
    Scales,
    inverse_temperature_of,
    one_round,
    table_scales,
    write_gaps,
)
from regret_envs.certificate.storing import BLOCK, REGRET_FIELDS, TWO_BLOCKS

TWO_BY_TWO = 2, 2, 1
_SCALES = 4 * BLOCK


@inlined
def _scales_of_each(payoffs: Pointer, first: int, count: int, out: Pointer) -> None:
    """For 2×2 tables, in a loop of their own: inside a longer one they would not be vectorised."""
    prefer_wide_vectors()
    for j in range(count):
        scales = table_scales(payoffs, 4 * (first + j), TWO_BY_TWO, False)
        out[j], out[BLOCK + j], out[2 * BLOCK + j], out[3 * BLOCK + j] = scales


@inlined
def _table(common: Scales | None, each: Pointer, first: int, j: int) -> tuple[int, Scales]:
    """Where a round's 2×2 table begins, and its scales, which are `common` if all rounds have one table."""
    if common is not None:
        return 0, common
    return 4 * (first + j), (each[j], each[BLOCK + j], each[2 * BLOCK + j], each[3 * BLOCK + j])


@inlined
def two_by_two_block(common: Any, inputs: Any, played: Pointer, first: int, count: int, out: Pointer) -> None:
    """The softmax has loops of its own: a processor overlaps the turns of a short loop, not a long one."""
    payoffs, mu, belief, _, temperature, _ = inputs
    odds, better, gap, each = stack(TWO_BLOCKS), stack(TWO_BLOCKS), stack(2), stack(_SCALES)
    if common is None:
        _scales_of_each(payoffs, first, count, each)
    prefer_wide_vectors()
    for j in range(count):
        table, scales = _table(common, each, first, j)
        write_gaps(payoffs, table, scales[3], mu, 2 * (first + j), TWO_BY_TWO, gap)
        odds[j] = -(gap[0] + gap[1]) * inverse_temperature_of(temperature, scales)  # one of the two gaps is 0
        write_gaps(payoffs, table, scales[3], belief, 2 * (first + j), TWO_BY_TWO, gap)
        odds[count + j] = -(gap[0] + gap[1]) * inverse_temperature_of(temperature, scales)
    for j in range(2 * count):
        odds[j] = exp(odds[j])
    for j in range(2 * count):
        better[j] = 1.0 / (1.0 + odds[j])
    for j in range(count):
        table, scales = _table(common, each, first, j)
        ready = odds[j], better[j], odds[count + j], better[count + j]
        fields = one_round(TWO_BY_TWO, SOFTMAX, inputs, first + j, played[first + j], table, scales, ready)
        for field in range(RESULT_COUNT):
            out[field * BLOCK + j] = fields[field]


@inlined
def two_by_two_regrets(
    common: Any, inputs: Any, played: Pointer, first: int, count: int, out: Pointer
) -> None:
    """The same without a reference. The compiler drops the work for the fields that are not stored."""
    each = stack(_SCALES)
    if common is None:
        _scales_of_each(inputs[0], first, count, each)
    prefer_wide_vectors()
    for j in range(count):
        table, scales = _table(common, each, first, j)
        fields = one_round(
            TWO_BY_TWO, NO_REFERENCE, inputs, first + j, played[first + j], table, scales, None
        )
        for field in (*REGRET_FIELDS, CAUSE):
            out[field * BLOCK + j] = fields[field]
