"""The certificate's formulas, compiled. One loop serves a single round and a batch.

Shapes: n rounds, A actions, Y opponent actions, and K rows of μ: one if the moves are simultaneous,
A if the opponent answers the agent's action. `payoffs` and `explained` may have length 1 for all rounds.
"""

import math

import numpy as np
from numpy.typing import NDArray

from regret_envs._checks import Bools, Floats
from regret_envs._compiled import compiled, inlined
from regret_envs.certificate.fields import Cause, Term

# How the reference policies s and ŝ come about.
SOFTMAX, PRINTED, SUPPLIED = range(3)
_TIE = 1 + 1e-9  # terms that are equal on paper differ by rounding


@inlined
def _simultaneous_lipschitz(payoffs: Floats, t: int, actions: int, replies: int) -> float:
    """max over y of (max_a R − min_a R)."""
    lipschitz = 0.0
    for y in range(replies):
        for a in range(1, actions):
            for b in range(a):
                lipschitz = max(lipschitz, abs(payoffs[t, a, y] - payoffs[t, b, y]))
    return lipschitz


@inlined
def _scales(payoffs: Floats, t: int, actions: int, replies: int, rows: int) -> tuple[float, float, float]:
    """L; D, for which span(Q − Q̂) ≤ D·d; and the largest payoff in size."""
    lipschitz = sensitivity = size = 0.0
    for a in range(actions):
        for y in range(replies):
            size = max(size, abs(payoffs[t, a, y]))
        for b in range(a):
            if rows == 1:
                low = high = payoffs[t, a, 0] - payoffs[t, b, 0]
                for y in range(1, replies):
                    gain = payoffs[t, a, y] - payoffs[t, b, y]
                    low, high = min(low, gain), max(high, gain)
            else:  # each action draws its own answer, so any payoff of a may meet any payoff of b
                a_low = a_high = payoffs[t, a, 0]
                b_low = b_high = payoffs[t, b, 0]
                for y in range(1, replies):
                    a_low, a_high = min(a_low, payoffs[t, a, y]), max(a_high, payoffs[t, a, y])
                    b_low, b_high = min(b_low, payoffs[t, b, y]), max(b_high, payoffs[t, b, y])
                low, high = a_low - b_high, a_high - b_low
            lipschitz = max(lipschitz, high, -low)
            sensitivity = max(sensitivity, high - low)
    return lipschitz, sensitivity, size


@inlined
def _gaps(payoffs: Floats, t: int, mu: Floats, i: int, shape: tuple[int, int, int], gaps: Floats) -> None:
    """gaps[a] = max Q − Q[a]. Payoffs are centred first, so that a large offset costs no precision."""
    actions, replies, rows = shape
    best = -np.inf
    for a in range(actions):
        value = 0.0
        for y in range(replies):
            value += mu[i, a if rows > 1 else 0, y] * (payoffs[t, a, y] - payoffs[t, 0, 0])
        gaps[a] = value
        best = max(best, value)
    for a in range(actions):
        gaps[a] = best - gaps[a]


@inlined
def _softmax(gaps: Floats, temperature: float, actions: int, out: Floats) -> None:
    total = 0.0
    for a in range(actions):
        out[a] = math.exp(-gaps[a] / temperature) if gaps[a] > 0.0 else 1.0
        total += out[a]
    for a in range(actions):
        out[a] /= total


@inlined
def _distance(mu: Floats, belief: Floats, i: int, replies: int, rows: int) -> float:
    """d: the largest total variation between matching rows."""
    distance = 0.0
    for k in range(rows):
        total = 0.0
        for y in range(replies):
            total += abs(mu[i, k, y] - belief[i, k, y])
        distance = max(distance, 0.5 * total)
    return distance


@inlined
def _certify(
    shape: tuple[int, int, int],
    rounds: range,
    inputs: tuple[Floats, Floats, Floats, Floats, Bools],
    reference: tuple[int, float, Floats],
    scratch: Floats,
    numbers: Floats,
    codes: NDArray[np.int8],
) -> None:
    actions, replies, rows = shape
    payoffs, mu, belief, policy, explained = inputs
    kind, parameter, supplied = reference
    gap, believed_gap, s, believed_s = scratch[0], scratch[1], scratch[2], scratch[3]
    lipschitz = sensitivity = tolerance = temperature = constant = 0.0
    flat = False

    for i in rounds:
        t = i if len(payoffs) > 1 else 0
        if len(payoffs) > 1 or i == rounds.start:
            lipschitz, sensitivity, size = _scales(payoffs, t, actions, replies, rows)
            flat = lipschitz <= max(1e-12 * size, 1e-300)
            tolerance = 1e-9 * lipschitz + 1e-12 * size
            temperature = parameter if parameter > 0.0 else 0.1 * lipschitz
            if kind == SOFTMAX:
                constant = sensitivity / (4.0 * temperature)
            elif kind == PRINTED:
                constant = 0.5 / temperature
                lipschitz = _simultaneous_lipschitz(payoffs, t, actions, replies)
            else:
                constant = parameter
        if flat:  # no action is better than another
            for field in range(9):
                numbers[field, i] = 0.0
            codes[0, i], codes[1, i], codes[2, i] = Term.PREDICTION.value, Cause.NONE.value, kind != PRINTED
            continue

        _gaps(payoffs, t, mu, i, shape, gap)
        _gaps(payoffs, t, belief, i, shape, believed_gap)
        distance = _distance(mu, belief, i, replies, rows)
        prediction_error = constant * distance
        valid = kind != PRINTED
        if kind == SUPPLIED:
            moved = 0.0
            for a in range(actions):
                s[a], believed_s[a] = supplied[0, i, a], supplied[1, i, a]
                moved += 0.5 * abs(s[a] - believed_s[a])
            valid = moved <= prediction_error + 1e-9  # the stated constant is the user's word: check it
        else:
            _softmax(gap, temperature, actions, s)
            _softmax(believed_gap, temperature, actions, believed_s)

        regret = believed_regret = span = policy_error = policy_mismatch = 0.0
        kept_regret = stray_mass = 0.0  # π's regret within the believed best actions, and its mass outside
        least_believed_best_gap = np.inf
        best_found = False
        for a in range(actions):
            regret += policy[i, a] * gap[a]
            believed_regret += policy[i, a] * believed_gap[a]
            span = max(span, gap[a])
            policy_mismatch += max(believed_s[a] - policy[i, a], 0.0)
            if gap[a] > tolerance or (kind == PRINTED and best_found):
                policy_error += s[a]
            else:
                best_found = True
            if believed_gap[a] <= tolerance:
                kept_regret += policy[i, a] * gap[a]
                least_believed_best_gap = min(least_believed_best_gap, gap[a])
            else:
                stray_mass += policy[i, a]
        belief_regret = kept_regret + stray_mass * least_believed_best_gap
        action_regret = regret - belief_regret
        bound = lipschitz * (prediction_error + policy_error + policy_mismatch)
        tight_bound = min(span, sensitivity * distance + believed_regret, bound if valid else np.inf)

        if prediction_error * _TIE >= max(policy_error, policy_mismatch):
            dominant = Term.PREDICTION.value
        else:
            dominant = (
                Term.POLICY_ERROR.value if policy_error * _TIE >= policy_mismatch else Term.MISMATCH.value
            )
        if regret <= tolerance:
            cause = Cause.NONE.value
        elif not explained[i if len(explained) > 1 else 0]:
            cause = Cause.UNKNOWN.value
        else:
            cause = Cause.BELIEF.value if belief_regret > action_regret * _TIE else Cause.ACTION.value

        numbers[0, i], numbers[1, i], numbers[2, i] = regret, prediction_error, policy_error
        numbers[3, i], numbers[4, i], numbers[5, i] = policy_mismatch, lipschitz, bound
        numbers[6, i], numbers[7, i], numbers[8, i] = tight_bound, belief_regret, action_regret
        codes[0, i], codes[1, i], codes[2, i] = dominant, cause, valid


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

    `explained` says whether both μ and the belief were given. `parameter` is the softmax's temperature
    (0 for 0.1·L), or the constant of the reference policies in `supplied` (2, n, A).
    """
    shape = payoffs.shape[1], payoffs.shape[2], mu.shape[1]
    inputs, reference = (payoffs, mu, belief, policy, explained), (kind, parameter, supplied)
    scratch = np.empty((4, shape[0]))
    if shape == (2, 2, 1):  # the same code, which the compiler unrolls for the commonest shape
        _certify((2, 2, 1), range(start, stop), inputs, reference, scratch, numbers, codes)
    else:
        _certify(shape, range(start, stop), inputs, reference, scratch, numbers, codes)
