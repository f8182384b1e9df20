"""The certificate's formulas, compiled. `_round` serves a single round and a batch.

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

# How the reference policies s and ŝ come about.
SOFTMAX, PRINTED, SUPPLIED = range(3)
_TIE = 1 + 1e-9  # terms that are equal on paper differ by rounding
_MOST_ACTIONS = limits.ACTIONS + 1  # a responder may also reject everything
_BLOCK = 128  # rounds worked out before they are stored; a block fits the fastest cache
_BLOCK_SIZE, _TWO_BLOCKS = 12 * _BLOCK, 2 * _BLOCK
_2X2 = 2, 2, 1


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
def _coldness(temperature: float, scales: Scales) -> float:
    return 1.0 / (temperature if temperature > 0.0 else 0.1 * scales[0])


@inlined
def _softmax(gaps: Pointer, coldness: float, actions: int, out: Pointer) -> None:
    total = 0.0
    for a in range(actions):
        out[a] = exp(-gaps[a] * coldness)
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
def _round(
    shape: Shape, kind: int, inputs: Any, i: int, table: int, scales: Scales, ready: Any
) -> tuple[float, ...]:
    """The fields of round i, in the order of `Certificate`.

    `ready` is None, or the arguments of `_softmax_of_two` for s and then for ŝ.
    """
    actions, replies, rows = shape
    payoffs, mu, belief, policy, parameter, supplied = inputs
    lipschitz, sensitivity, tolerance = scales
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
        coldness = _coldness(parameter, scales)
        if ready is None:
            _softmax(gap, coldness, actions, s)
            _softmax(believed_gap, coldness, actions, believed_s)
        else:
            _softmax_of_two(gap, ready[0], ready[1], s)
            _softmax_of_two(believed_gap, ready[2], ready[3], believed_s)
        prediction_error = (0.5 if kind == PRINTED else 0.25 * sensitivity) * coldness * distance
        valid = kind != PRINTED

    regret = believed_regret = span = policy_error = policy_mismatch = 0.0
    kept_regret = stray_mass = 0.0  # π's regret within the believed best actions, and its mass outside
    least_believed_best_gap, best_found = np.inf, False
    for a in range(actions):
        chance = policy[i * actions + a]
        regret += chance * gap[a]
        believed_regret += chance * believed_gap[a]
        span = max(span, gap[a])
        policy_mismatch += max(believed_s[a] - chance, 0.0)
        if gap[a] > tolerance or (kind == PRINTED and best_found):
            policy_error += s[a]
        else:
            best_found = True
        if believed_gap[a] <= tolerance:
            kept_regret += chance * gap[a]
            least_believed_best_gap = min(least_believed_best_gap, gap[a])
        else:
            stray_mass += chance
    belief_regret = kept_regret + stray_mass * least_believed_best_gap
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
def _as_known(cause: float, explained: bool) -> float:
    return cause if explained or cause == Cause.NONE.value else 1.0 * Cause.UNKNOWN.value


@inlined
def _table(shape: Shape, kind: int, payoffs: Pointer, i: int, common: Scales | None) -> tuple[int, Scales]:
    """Where round i's payoffs begin, and their scales, which are `common` if all rounds have one table."""
    if common is not None:
        return 0, common
    return i * shape[0] * shape[1], _scales(payoffs, i * shape[0] * shape[1], shape, kind == PRINTED)


@inlined
def _block(shape: Shape, kind: int, common: Any, inputs: Any, first: int, count: int, out: Pointer) -> None:
    for j in range(count):
        table, scales = _table(shape, kind, inputs[0], first + j, common)
        fields = _round(shape, kind, inputs, first + j, table, scales, None)
        for field in range(12):
            out[field * _BLOCK + j] = fields[field]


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
        odds[j] = -(gap[0] + gap[1]) * _coldness(temperature, scales)  # one of the two gaps is 0
        _gaps(payoffs, table, belief, 2 * (first + j), _2X2, gap)
        odds[count + j] = -(gap[0] + gap[1]) * _coldness(temperature, scales)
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
) -> None:
    """Write the certificates of rounds `start` to `stop` into `numbers` (9, n) and `codes` (3, n).

    `payoffs` is (n or 1, A, Y), and μ and the belief are (n, K, Y). `flags` (3, n) says what was given.
    `parameter` is the softmax's temperature (0 for 0.1·L), or the constant of `supplied` (n, s or ŝ, A).
    """
    shape, one_table, rounds = (payoffs.shape[1], payoffs.shape[2], mu.shape[1]), len(payoffs) == 1, len(mu)
    inputs = pointer(payoffs), pointer(mu), pointer(belief), pointer(policy), parameter, pointer(supplied)
    block, real, whole, known = stack(_BLOCK_SIZE), pointer(numbers), pointer(codes), pointer(flags)
    scales = _scales(inputs[0], 0, shape, kind == PRINTED) if len(payoffs) else (0.0, 0.0, 0.0)
    widen()
    for first in range(start, stop, _BLOCK):
        count = min(_BLOCK, stop - first)
        if shape == _2X2 and kind == SOFTMAX:
            if one_table:
                _two_by_two_block(scales, inputs, first, count, block)
            else:
                _two_by_two_block(None, inputs, first, count, block)
        elif one_table:
            _block(shape, kind, scales, inputs, first, count, block)
        else:
            _block(shape, kind, None, inputs, first, count, block)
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
) -> None:
    """One round, with few arguments, for each costs time. Any supplied s and ŝ follow π in `policy`.

    `out` gets the twelve fields, and the nine numbers are added to the rest of it.
    """
    actions, replies = payoffs.shape
    shape, supplied = (actions, replies, mu.size // replies), pointer(policy[actions:])
    inputs = pointer(payoffs), pointer(mu), pointer(belief), pointer(policy), parameter, supplied
    fields = _round(shape, kind, inputs, 0, 0, _scales(inputs[0], 0, shape, kind == PRINTED), None)
    for field in range(9):
        out[field] = fields[field]
        out[12 + field] += fields[field]
    out[9], out[10], out[11] = fields[9], _as_known(fields[10], explained), fields[11]
