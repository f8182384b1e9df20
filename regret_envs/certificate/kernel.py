"""The certificate's formulas, compiled: the fast form of `definition.py`. `_round` does one round.

A shape is (A, Y, K): A actions, Y opponent actions, and K rows of μ, which is 1 if the moves are simultaneous
and A if the opponent answers the agent's action. Arrays are flat, and `at` is where a round begins.
"""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from regret_envs import limits
from regret_envs._checks import Bools, Floats
from regret_envs._compiled import Pointer, brief, compiled, inlined, pointer, stack, widen
from regret_envs.certificate.exponential import exp
from regret_envs.certificate.fields import Cause, Term

Shape: TypeAlias = tuple[int, int, int]
Scales: TypeAlias = tuple[float, float, float]
Sums: TypeAlias = tuple[float, float, float, float, float, float, float, float, float]

# How the reference policies s and ŝ come about.
SOFTMAX, PRINTED, SUPPLIED = range(3)
_TIE = 1 + 1e-9  # terms that are equal on paper differ by rounding
_MOST_ACTIONS = limits.ACTIONS + 1  # a responder may also reject everything
_BLOCK = 128  # rounds worked out before they are stored; a block fits the fastest cache
_BLOCK_SIZE, _TWO_BLOCKS = 12 * _BLOCK, 2 * _BLOCK
_2X2 = 2, 2, 1
_NO_ACTIONS = 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, np.inf, 0.0
SCRATCH = 4 * _BLOCK  # floats that `certify_rounds` needs for each action, and once more


@inlined
def _scales(payoffs: Pointer, at: int, shape: Shape, printed: bool) -> Scales:
    """L; D, for which span(Q − Q̂) ≤ D·d; and the tolerance for ties. L is 0 where no action is better."""
    actions, replies, rows = shape
    lipschitz = simultaneous = sensitivity = size = 0.0
    for a in range(actions):
        for y in range(replies):
            size = max(size, abs(payoffs[at + a * replies + y]))
        for b in range(a):
            low = a_low = b_low = np.inf
            high = a_high = b_high = -np.inf
            for y in range(replies):
                own, rival = payoffs[at + a * replies + y], payoffs[at + b * replies + y]
                low, high = min(low, own - rival), max(high, own - rival)
                a_low, a_high, b_low, b_high = (
                    min(a_low, own),
                    max(a_high, own),
                    min(b_low, rival),
                    max(b_high, rival),
                )
            simultaneous = max(simultaneous, high, -low)
            if rows > 1:  # each action draws its own answer, so any payoff of a may meet any payoff of b
                low, high = a_low - b_high, a_high - b_low
            lipschitz, sensitivity = max(lipschitz, high, -low), max(sensitivity, high - low)
    tolerance = 1e-9 * lipschitz + 1e-12 * size if lipschitz > max(1e-12 * size, 1e-300) else np.inf
    return simultaneous if printed else lipschitz, sensitivity, tolerance


@inlined
def _gaps(payoffs: Pointer, table: int, mu: Pointer, at: int, shape: Shape, gaps: Pointer) -> None:
    """gaps[a] = max Q − Q[a]. Payoffs are centred first, so that a large offset costs no precision."""
    actions, replies, rows = shape
    best = -np.inf
    for a in range(actions):
        value, row = 0.0, at + (a * replies if rows > 1 else 0)
        for y in range(replies):
            value += mu[row + y] * (payoffs[table + a * replies + y] - payoffs[table])
        gaps[a], best = value, max(best, value)
    for a in range(actions):
        gaps[a] = best - gaps[a]


@inlined
def _inverse_temperature(temperature: float, scales: Scales) -> float:
    return 1.0 / (temperature if temperature > 0.0 else 0.1 * scales[0])


@inlined
def _softmax(gaps: Pointer, inverse_temperature: float, actions: int, out: Pointer) -> None:
    total = 0.0
    for a in range(actions):
        out[a] = exp(-gaps[a] * inverse_temperature)
        total += out[a]
    for a in range(actions):
        out[a] *= 1.0 / total


@inlined
def _softmax_of_two(gaps: Pointer, odds: float, better: float, out: Pointer) -> None:
    """`_softmax` to the last bit, from the odds of the worse action and the probability of the better."""
    out[0], out[1] = (odds * better, better) if gaps[0] > 0.0 else (better, odds * better)


@inlined
def _distance(first: Pointer, second: Pointer, at: int, rows: int, width: int) -> float:
    """The largest total variation between matching rows."""
    distance = 0.0
    for row in range(rows):
        total = 0.0
        for y in range(width):
            total += abs(first[at + row * width + y] - second[at + row * width + y])
        distance = max(distance, 0.5 * total)
    return distance


@inlined
def _prediction_error(kind: int, scales: Scales, inverse_temperature: float, distance: float) -> float:
    return (0.5 if kind == PRINTED else 0.25 * scales[1]) * inverse_temperature * distance


@inlined
def _with_action(
    sums: Sums,
    chance: float,
    gap: float,
    believed_gap: float,
    s: float,
    believed_s: float,
    tolerance: float,
    kind: int,
) -> Sums:
    """The sums over actions, with one more action taken in."""
    regret, believed_regret, span, error, mismatch, kept_regret, stray_mass, least_kept_gap, best_found = sums
    is_error = (gap > tolerance) | ((kind == PRINTED) & (best_found > 0.0))  # the paper has one best action
    is_kept = believed_gap <= tolerance  # among the actions that it believes best
    return (
        regret + chance * gap,
        believed_regret + chance * believed_gap,
        max(span, gap),
        error + (s if is_error else 0.0),
        mismatch + max(believed_s - chance, 0.0),
        kept_regret + (chance * gap if is_kept else 0.0),
        stray_mass + (0.0 if is_kept else chance),
        min(least_kept_gap, gap if is_kept else np.inf),
        best_found if is_error else 1.0,
    )


@inlined
def _fields(
    sums: Sums, prediction_error: float, distance: float, valid: bool, scales: Scales, kind: int
) -> tuple[float, ...]:
    """A round's fields, in the order of `Certificate`."""
    (
        regret,
        believed_regret,
        span,
        policy_error,
        policy_mismatch,
        kept_regret,
        stray_mass,
        least_kept_gap,
        _,
    ) = sums
    lipschitz, sensitivity, tolerance = scales
    belief_regret = kept_regret + stray_mass * least_kept_gap
    action_regret = regret - belief_regret
    bound = lipschitz * (prediction_error + policy_error + policy_mismatch)
    tight_bound = min(span, sensitivity * distance + believed_regret, bound if valid else np.inf)

    dominant = Term.POLICY_ERROR.value if policy_error * _TIE >= policy_mismatch else Term.MISMATCH.value
    if prediction_error * _TIE >= max(policy_error, policy_mismatch):
        dominant = Term.PREDICTION.value
    cause = Cause.BELIEF.value if belief_regret > action_regret * _TIE else Cause.ACTION.value
    if regret <= tolerance:
        cause = Cause.NONE.value
    if tolerance == np.inf:
        return 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0 * (kind != PRINTED)
    terms = prediction_error, policy_error, policy_mismatch
    codes = 1.0 * dominant, 1.0 * cause, 1.0 * valid
    return (regret, *terms, lipschitz, bound, tight_bound, belief_regret, action_regret, *codes)


@inlined
def _round(
    shape: Shape, kind: int, inputs: Any, i: int, table: int, scales: Scales, ready: Any
) -> tuple[float, ...]:
    """The fields of round i. `ready` is None, or the arguments of `_softmax_of_two` for s and then for ŝ."""
    actions, replies, rows = shape
    payoffs, mu, belief, policy, parameter, supplied = inputs
    gap, believed_gap = stack(_MOST_ACTIONS), stack(_MOST_ACTIONS)
    s, believed_s = stack(_MOST_ACTIONS), stack(_MOST_ACTIONS)

    _gaps(payoffs, table, mu, i * rows * replies, shape, gap)
    _gaps(payoffs, table, belief, i * rows * replies, shape, believed_gap)
    distance = _distance(mu, belief, i * rows * replies, rows, replies)
    if kind == SUPPLIED:
        for a in range(actions):
            s[a], believed_s[a] = supplied[2 * i * actions + a], supplied[(2 * i + 1) * actions + a]
        prediction_error = parameter * distance
        valid = _distance(s, believed_s, 0, 1, actions) <= prediction_error + 1e-9  # check the user's word
    else:
        inverse_temperature = _inverse_temperature(parameter, scales)
        if ready is None:
            _softmax(gap, inverse_temperature, actions, s)
            _softmax(believed_gap, inverse_temperature, actions, believed_s)
        else:
            _softmax_of_two(gap, ready[0], ready[1], s)
            _softmax_of_two(believed_gap, ready[2], ready[3], believed_s)
        prediction_error, valid = (
            _prediction_error(kind, scales, inverse_temperature, distance),
            kind != PRINTED,
        )
    sums = _NO_ACTIONS
    for a in range(actions):
        chance = policy[i * actions + a]
        sums = _with_action(sums, chance, gap[a], believed_gap[a], s[a], believed_s[a], scales[2], kind)
    return _fields(sums, prediction_error, distance, valid, scales, kind)


@inlined
def _as_known(cause: float, explained: bool) -> float:
    return cause if explained or cause == Cause.NONE.value else 1.0 * Cause.UNKNOWN.value


@inlined
def _table(shape: Shape, kind: int, payoffs: Pointer, i: int, common: Scales | None) -> tuple[int, Scales]:
    """Where round i's payoffs begin, and their scales, which are `common` if all rounds have one table."""
    if common is not None:
        return 0, common
    return i * shape[0] * shape[1], _scales(payoffs, i * shape[0] * shape[1], shape, kind == PRINTED)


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
        fields = _round(shape, kind, inputs, first + j, table, scales, None)
        for field in range(12):
            out[field * _BLOCK + j] = fields[field]


@inlined
def _one_table_block(
    shape: Shape, scales: Scales, inputs: Any, first: int, count: int, scratch: Pointer, out: Pointer
) -> None:
    """As `_block`, with the rounds in the innermost loops, so that those are vectorised whatever the shape.

    `scratch` has a row for each action: its gaps under μ and under the belief, and then s and ŝ.
    """
    actions, policy, inverse_temperature = shape[0], inputs[3], _inverse_temperature(inputs[4], scales)
    distance, chances, sums = stack(_BLOCK), stack(_BLOCK), stack(_BLOCK_SIZE)
    widen()
    _block_values(shape, inputs, first, count, scratch, distance)
    for believed in range(2):
        _block_softmax(actions, inverse_temperature, count, scratch, believed * _BLOCK)
    for field in range(9):
        for j in range(count):
            sums[field * _BLOCK + j] = _NO_ACTIONS[field]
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
            more = _with_action(
                _sums_at(sums, j), chance, gaps[0], gaps[1], softmaxes[0], softmaxes[1], scales[2], SOFTMAX
            )
            for field in range(9):
                sums[field * _BLOCK + j] = more[field]
    for j in range(count):
        prediction_error = _prediction_error(SOFTMAX, scales, inverse_temperature, distance[j])
        fields = _fields(_sums_at(sums, j), prediction_error, distance[j], True, scales, SOFTMAX)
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
    """The centred action values of `_gaps`, and `_distance`. μ is taken in two columns at a time."""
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
        _gaps(payoffs, table, mu, 2 * (first + j), _2X2, gap)
        odds[j] = -(gap[0] + gap[1]) * _inverse_temperature(temperature, scales)  # one of the two gaps is 0
        _gaps(payoffs, table, belief, 2 * (first + j), _2X2, gap)
        odds[count + j] = -(gap[0] + gap[1]) * _inverse_temperature(temperature, scales)
    for j in range(2 * count):
        odds[j] = exp(odds[j])
    for j in range(2 * count):
        better[j] = 1.0 / (1.0 + odds[j])
    for j in range(count):
        table, scales = _table(_2X2, SOFTMAX, payoffs, first + j, common)
        ready = odds[j], better[j], odds[count + j], better[count + j]
        fields = _round(_2X2, SOFTMAX, inputs, first + j, table, scales, ready)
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
    scales = _scales(inputs[0], 0, shape, kind == PRINTED) if len(payoffs) else (0.0, 0.0, 0.0)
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
            block[10 * _BLOCK + j] = _as_known(block[10 * _BLOCK + j], explained != 0)
        for field in range(9):
            for j in range(count):
                real[field * rounds + first + j] = block[field * _BLOCK + j]
        for field in range(3):
            for j in range(count):
                whole[field * rounds + first + j] = np.int32(block[(9 + field) * _BLOCK + j])


@brief
def certify_round(
    payoffs: Floats,
    mu: Floats,
    belief: Floats,
    policy: Floats,
    explained: bool,
    kind: int,
    parameter: float,
    out: Floats,
) -> bool:
    """One round, with few arguments, for each costs time. Any supplied s and ŝ follow π in `policy`.

    `out` gets the twelve fields, and the nine numbers are added to the rest of it.
    Returns false, having read nothing, if the sizes do not fit.
    """
    actions, replies = payoffs.shape
    fits = (
        mu.size == belief.size
        and (mu.size == replies or mu.size == payoffs.size)
        and actions <= _MOST_ACTIONS
    )
    if not fits or len(policy) != actions * (3 if kind == SUPPLIED else 1):
        return False
    shape, supplied = (actions, replies, mu.size // replies), pointer(policy[actions:])
    inputs = pointer(payoffs), pointer(mu), pointer(belief), pointer(policy), parameter, supplied
    fields = _round(shape, kind, inputs, 0, 0, _scales(inputs[0], 0, shape, kind == PRINTED), None)
    for field in range(9):
        out[field] = fields[field]
        out[12 + field] += fields[field]
    out[9], out[10], out[11] = fields[9], _as_known(fields[10], explained), fields[11]
    return True
