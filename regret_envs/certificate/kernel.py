"""The certificate of one round, compiled: the fast form of `definition.py`.

A shape is (A, Y, K): A actions, Y opponent actions, and K rows of μ, which is 1 if the moves are simultaneous
and A if the opponent answers the agent's action. Arrays are flat, and `at` is where a round begins.
"""

from typing import Any, TypeAlias

import numpy as np

from regret_envs import limits
from regret_envs._checks import Floats
from regret_envs._compiled import Pointer, compiled_without_allocation, inlined, pointer, stack
from regret_envs.certificate.exponential import exp
from regret_envs.certificate.fields import STEP_NUMBERS, Cause, Term
from regret_envs.certificate.tolerances import OF_LEAST_DIFFERENCE, OF_SIZE, OF_STAKES, TIE

Shape: TypeAlias = tuple[int, int, int]
Scales: TypeAlias = tuple[float, float, float, float]
Sums: TypeAlias = tuple[float, float, float, float, float, float, float, float, float, float]

# How the reference policies s and ŝ come about. Without them only the regrets and the cause mean anything.
SOFTMAX, PRINTED, SUPPLIED, NO_REFERENCE = range(4)
MOST_ACTIONS = limits.ACTIONS + 1  # a responder may also reject everything
NO_ACTIONS = 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, np.inf, 0.0, 0.0
# The places of a round's results: its numbers come first, and then three codes.
NUMBER_COUNT = len(STEP_NUMBERS)
DOMINANT, CAUSE, BOUND_VALID, RESULT_COUNT = range(NUMBER_COUNT, NUMBER_COUNT + 4)


@inlined
def table_scales(payoffs: Pointer, at: int, shape: Shape, printed: bool) -> Scales:
    """L; D, for which span(Q − Q̂) ≤ D·d; the tolerance for ties; and the payoff from which Q is measured.

    The tolerance is infinite where no action is better than another.
    """
    actions, replies, rows = shape
    lipschitz = simultaneous = sensitivity = size = 0.0
    finest = np.inf
    for a in range(actions):
        for y in range(replies):
            size = max(size, abs(payoffs[at + a * replies + y]))
        for b in range(a):
            low = a_low = b_low = least = np.inf
            high = a_high = b_high = -np.inf
            for y in range(replies):
                own, rival = payoffs[at + a * replies + y], payoffs[at + b * replies + y]
                low, high = min(low, own - rival), max(high, own - rival)
                least = min(least, abs(own - rival) if own != rival else np.inf)
                a_low, a_high, b_low, b_high = (
                    min(a_low, own),
                    max(a_high, own),
                    min(b_low, rival),
                    max(b_high, rival),
                )
            simultaneous = max(simultaneous, high, -low)
            finest = min(finest, OF_LEAST_DIFFERENCE * least + OF_SIZE * max(-a_low, a_high, -b_low, b_high))
            if rows > 1:  # each action draws its own answer, so any payoff of a may meet any payoff of b
                low, high = a_low - b_high, a_high - b_low
            lipschitz, sensitivity = max(lipschitz, high, -low), max(sensitivity, high - low)
    tolerance = min(OF_STAKES * lipschitz + OF_SIZE * size, finest)
    tolerance = tolerance if lipschitz > max(OF_SIZE * size, 1e-300) else np.inf
    centre = payoffs[at] if 1e-14 * abs(payoffs[at]) <= tolerance else 0.0  # a huge one would swamp the rest
    return simultaneous if printed else lipschitz, sensitivity, tolerance, centre


@inlined
def write_gaps(
    payoffs: Pointer, table: int, centre: float, mu: Pointer, at: int, shape: Shape, gaps: Pointer
) -> None:
    """gaps[a] = max Q − Q[a]. Payoffs are centred first, so that a large offset costs no precision."""
    actions, replies, rows = shape
    best = -np.inf
    for a in range(actions):
        value, row = 0.0, at + (a * replies if rows > 1 else 0)
        for y in range(replies):
            value += mu[row + y] * (payoffs[table + a * replies + y] - centre)
        gaps[a], best = value, max(best, value)
    for a in range(actions):
        gaps[a] = best - gaps[a]


@inlined
def inverse_temperature_of(temperature: float, scales: Scales) -> float:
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
def prediction_term(kind: int, scales: Scales, inverse_temperature: float, distance: float) -> float:
    return (0.5 if kind == PRINTED else 0.25 * scales[1]) * inverse_temperature * distance


@inlined
def with_action(
    sums: Sums,
    chance: float,
    is_played: bool,
    gap: float,
    believed_gap: float,
    s: float,
    believed_s: float,
    tolerance: float,
    kind: int,
) -> Sums:
    """The sums over actions, with one more action taken in."""
    regret, believed_regret, span, error, mismatch = sums[:5]
    kept_regret, stray_mass, least_kept_gap, best_found, played_regret = sums[5:]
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
        gap if is_played else played_regret,
    )


@inlined
def round_fields(
    sums: Sums, prediction_error: float, distance: float, valid: bool, scales: Scales, kind: int
) -> tuple[float, ...]:
    """A round's results: `STEP_NUMBERS`, and then `CODES`."""
    regret, believed_regret, span, policy_error, policy_mismatch = sums[:5]
    kept_regret, stray_mass, least_kept_gap, _, played_regret = sums[5:]
    lipschitz, sensitivity, tolerance, _ = scales
    belief_regret = kept_regret + stray_mass * least_kept_gap
    action_regret = regret - belief_regret
    bound = lipschitz * (prediction_error + policy_error + policy_mismatch)
    tight_bound = min(span, sensitivity * distance + believed_regret, bound if valid else np.inf)

    dominant = Term.POLICY_ERROR.value if policy_error * TIE >= policy_mismatch else Term.MISMATCH.value
    if prediction_error * TIE >= max(policy_error, policy_mismatch):
        dominant = Term.PREDICTION.value
    cause = Cause.BELIEF.value if belief_regret > action_regret * TIE else Cause.ACTION.value
    if regret <= tolerance:
        cause = Cause.NONE.value
    if tolerance == np.inf:
        return 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0 * (kind != PRINTED)
    terms = prediction_error, policy_error, policy_mismatch
    codes = 1.0 * dominant, 1.0 * cause, 1.0 * valid
    return (
        regret,
        *terms,
        lipschitz,
        bound,
        tight_bound,
        belief_regret,
        action_regret,
        played_regret,
        *codes,
    )


@inlined
def one_round(
    shape: Shape, kind: int, inputs: Any, i: int, action: int, table: int, scales: Scales, ready: Any
) -> tuple[float, ...]:
    """The fields of round i. `ready` is None, or the arguments of `_softmax_of_two` for s and then for ŝ."""
    actions, replies, rows = shape
    payoffs, mu, belief, policy, parameter, supplied = inputs
    gap, believed_gap = stack(MOST_ACTIONS), stack(MOST_ACTIONS)
    s, believed_s = stack(MOST_ACTIONS), stack(MOST_ACTIONS)

    write_gaps(payoffs, table, scales[3], mu, i * rows * replies, shape, gap)
    write_gaps(payoffs, table, scales[3], belief, i * rows * replies, shape, believed_gap)
    distance = _distance(mu, belief, i * rows * replies, rows, replies)
    if kind == SUPPLIED:
        for a in range(actions):
            s[a], believed_s[a] = supplied[2 * i * actions + a], supplied[(2 * i + 1) * actions + a]
        prediction_error = parameter * distance
        valid = _distance(s, believed_s, 0, 1, actions) <= prediction_error + 1e-9  # check the user's word
    elif kind == NO_REFERENCE:
        for a in range(actions):
            s[a] = believed_s[a] = 0.0
        prediction_error, valid = 0.0, False
    else:
        inverse_temperature = inverse_temperature_of(parameter, scales)
        if ready is None:
            _softmax(gap, inverse_temperature, actions, s)
            _softmax(believed_gap, inverse_temperature, actions, believed_s)
        else:
            _softmax_of_two(gap, ready[0], ready[1], s)
            _softmax_of_two(believed_gap, ready[2], ready[3], believed_s)
        prediction_error, valid = (
            prediction_term(kind, scales, inverse_temperature, distance),
            kind != PRINTED,
        )
    sums = NO_ACTIONS
    for a in range(actions):
        chance = policy[i * actions + a]
        sums = with_action(
            sums, chance, a == action, gap[a], believed_gap[a], s[a], believed_s[a], scales[2], kind
        )
    return round_fields(sums, prediction_error, distance, valid, scales, kind)


@inlined
def known_cause(cause: int, explained: bool) -> int:
    return cause if explained | (cause == Cause.NONE.value) else Cause.UNKNOWN.value


@compiled_without_allocation
def certify_round(
    payoffs: Floats,
    mu: Floats,
    belief: Floats,
    policy: Floats,
    action: int,
    explained: bool,
    kind: int,
    parameter: float,
    out: Floats,
) -> bool:
    """One round, with few arguments, for each costs time. Any supplied s and ŝ follow π in `policy`.

    `out` gets the round's results. Its numbers are also added to the running sums, which follow those.
    Returns false, having read nothing, if the sizes do not fit.
    """
    actions, replies = payoffs.shape
    fits = (
        mu.size == belief.size and (mu.size == replies or mu.size == payoffs.size) and actions <= MOST_ACTIONS
    )
    if not fits or len(policy) != actions * (3 if kind == SUPPLIED else 1):
        return False
    shape, supplied = (actions, replies, mu.size // replies), pointer(policy[actions:])
    inputs = pointer(payoffs), pointer(mu), pointer(belief), pointer(policy), parameter, supplied
    scales = table_scales(inputs[0], 0, shape, kind == PRINTED)
    fields = one_round(shape, kind, inputs, 0, action, 0, scales, None)
    for field in range(NUMBER_COUNT):
        out[field] = fields[field]
        out[RESULT_COUNT + field] += fields[field]
    out[DOMINANT], out[BOUND_VALID] = fields[DOMINANT], fields[BOUND_VALID]
    out[CAUSE] = known_cause(int(fields[CAUSE]), explained)
    return True
