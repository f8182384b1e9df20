"""The certificate's formulas, compiled. `_round` serves a single round and a batch.

A shape is (A, Y, K): A actions, Y opponent actions, and K rows of μ, which is 1 if the moves are simultaneous
and A if the opponent answers the agent's action. Arrays are flat, and `at` is where a round begins.
"""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from regret_envs import limits
from regret_envs._checks import Bools, Floats
from regret_envs._compiled import Pointer, brief, compiled, inlined, pointer, stack
from regret_envs.certificate.exponential import exp
from regret_envs.certificate.fields import Cause, Term

Shape: TypeAlias = tuple[int, int, int]
Scales: TypeAlias = tuple[float, float, float]

# How the reference policies s and ŝ come about.
SOFTMAX, PRINTED, SUPPLIED = range(3)
_TIE = 1 + 1e-9  # terms that are equal on paper differ by rounding
_MOST_ACTIONS = limits.ACTIONS + 1  # a responder may also reject everything
_BLOCK = 256  # rounds worked out before they are stored
_BLOCK_SIZE = 12 * _BLOCK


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
def _softmax(gaps: Pointer, coldness: float, actions: int, out: Pointer) -> None:
    if actions == 2:  # one of the two gaps is 0
        weight = exp(-(gaps[0] + gaps[1]) * coldness)
        out[0], out[1] = weight if gaps[0] > 0.0 else 1.0, weight if gaps[1] > 0.0 else 1.0
    else:
        for a in range(actions):
            out[a] = exp(-gaps[a] * coldness)
    total = 0.0
    for a in range(actions):
        total += out[a]
    for a in range(actions):
        out[a] *= 1.0 / total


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
def _round(shape: Shape, kind: int, inputs: Any, i: int, table: int, scales: Scales) -> tuple[float, ...]:
    """The fields of round i, in the order of `Certificate`."""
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
        coldness = 1.0 / (parameter if parameter > 0.0 else 0.1 * lipschitz)
        _softmax(gap, coldness, actions, s)
        _softmax(believed_gap, coldness, actions, believed_s)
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
def _block(
    shape: Shape, kind: int, one_table: bool, inputs: Any, first: int, count: int, out: Pointer
) -> None:
    scales = _scales(inputs[0], 0, shape, kind == PRINTED)
    for j in range(count):
        table = 0 if one_table else (first + j) * shape[0] * shape[1]
        if not one_table:
            scales = _scales(inputs[0], table, shape, kind == PRINTED)
        fields = _round(shape, kind, inputs, first + j, table, scales)
        for field in range(12):
            out[field * _BLOCK + j] = fields[field]


@compiled
def certify_rounds(
    payoffs: Floats,
    mu: Floats,
    belief: Floats,
    policy: Floats,
    explained: Bools,
    kind: int,
    parameter: float,
    supplied: Floats,
    numbers: Floats,
    codes: NDArray[np.int8],
    start: int,
    stop: int,
) -> None:
    """Write the certificates of rounds `start` to `stop` into `numbers` (9, n) and `codes` (3, n).

    `payoffs` is (n or 1, A, Y), and μ and the belief are (n, K, Y). `explained` says whether both were given.
    `parameter` is the softmax's temperature (0 for 0.1·L), or the constant of `supplied` (n, s or ŝ, A).
    """
    shape, one_table, rounds = (payoffs.shape[1], payoffs.shape[2], mu.shape[1]), len(payoffs) == 1, len(mu)
    inputs = pointer(payoffs), pointer(mu), pointer(belief), pointer(policy), parameter, pointer(supplied)
    block, real, whole, known = stack(_BLOCK_SIZE), pointer(numbers), pointer(codes), pointer(explained)
    for first in range(start, stop, _BLOCK):
        count = min(_BLOCK, stop - first)
        # The same code three times. With constants, the compiler unrolls and vectorises the commonest cases.
        if shape != (2, 2, 1) or kind != SOFTMAX:
            _block(shape, kind, one_table, inputs, first, count, block)
        elif one_table:
            _block((2, 2, 1), SOFTMAX, True, inputs, first, count, block)
        else:
            _block((2, 2, 1), SOFTMAX, False, inputs, first, count, block)
        for j in range(count):
            block[10 * _BLOCK + j] = _as_known(block[10 * _BLOCK + j], known[first + j] != 0)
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
    fields = _round(shape, kind, inputs, 0, 0, _scales(inputs[0], 0, shape, kind == PRINTED))
    for field in range(9):
        out[field] = fields[field]
        out[12 + field] += fields[field]
    out[9], out[10], out[11] = fields[9], _as_known(fields[10], explained), fields[11]
