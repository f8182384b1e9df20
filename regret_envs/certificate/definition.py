"""The certificate's definition, in array code for NumPy, torch and JAX.

`kernel.py` is its fast form, and is tested against it.
"""

from typing import Any

from regret_envs.certificate.fields import Cause, Certificate, Term
from regret_envs.certificate.references import DEFAULT_REFERENCE, Softmax
from regret_envs.certificate.tensors import Tensor, as_tensors
from regret_envs.certificate.tolerances import OF_LEAST_DIFFERENCE, OF_SIZE, OF_STAKES


def certify_tensors(
    payoffs: Tensor,
    opponent_policy: Tensor,
    belief: Tensor | None,
    policy: Tensor,
    reference: Softmax = DEFAULT_REFERENCE,
) -> Certificate:
    """As `certify`, with NumPy, torch or JAX arrays in, and the same kind out, on the same device.

    It works under `jax.jit`, and is differentiable in the policy and the belief. It checks shapes but not
    values, for that would stall the device: each distribution must sum to 1.

    Args:
        payoffs: (..., A, Y).
        opponent_policy: μ, of shape (..., Y); or (..., A, Y), with one axis more than the policy, where the
            opponent answers the agent's action.
        belief: in the form of μ, or None.
        policy: (..., A). Leading axes broadcast.

    >>> float(certify_tensors([[3, 0], [5, 1]], [0.5, 0.5], [0.8, 0.2], [0.25, 0.75]).regret)
    0.375
    """
    if not isinstance(reference, Softmax):
        raise ValueError(f"certify_tensors takes a Softmax as its reference, not {reference!r}: use certify")
    xp, table, mu, believed, pi = as_tensors(payoffs, opponent_policy, belief, policy)
    lipschitz, sensitivity = _scales(xp, table, answers=mu.shape[-2] > 1)
    precision = xp.finfo(table.dtype)
    of_size = max(OF_SIZE, 4 * float(precision.eps))
    rounding = of_size * xp.max(abs(table), axis=(-2, -1))
    # Where no action is better than another, every number of the certificate is 0.
    matters = lipschitz > rounding + max(1e-300, float(precision.tiny))
    # Actions this close to the best are best too.
    tolerance = xp.minimum(OF_STAKES * lipschitz + rounding, _finest_tolerance(xp, table, of_size))
    corner = table[..., :1, :1]  # Q is measured from this payoff, unless it would swamp the rest
    centred = table - corner * (
        max(1e-14, 2 * float(precision.eps)) * abs(corner) <= tolerance[..., None, None]
    )
    one = xp.ones_like(lipschitz)
    temperature = (
        reference.temperature * one if reference.temperature else 0.1 * xp.where(matters, lipschitz, one)
    )

    def gaps_and_softmax(chances: Tensor) -> tuple[Tensor, Tensor]:
        values = xp.sum(chances * centred, axis=-1)  # Q, less a constant
        gaps = xp.max(values, axis=-1, keepdims=True) - values
        weights = xp.exp(-gaps / temperature[..., None])
        return gaps, weights / xp.sum(weights, axis=-1, keepdims=True)

    (gaps, s), (believed_gaps, believed_s) = gaps_and_softmax(mu), gaps_and_softmax(believed)
    regret = xp.sum(pi * gaps, axis=-1)
    distance = xp.max(xp.sum(abs(mu - believed), axis=-1), axis=-1) / 2
    prediction_error = sensitivity / (4 * temperature) * distance
    policy_error = xp.sum(s * (gaps > tolerance[..., None]), axis=-1)
    policy_mismatch = xp.sum(abs(pi - believed_s), axis=-1) / 2
    bound = lipschitz * (prediction_error + policy_error + policy_mismatch)
    by_its_belief = sensitivity * distance + xp.sum(pi * believed_gaps, axis=-1)
    tight_bound = xp.minimum(bound, xp.minimum(xp.max(gaps, axis=-1), by_its_belief))

    # Belief regret is the regret of a corrected policy. It keeps the probability that π gives to actions that
    # are best by the belief, and moves the rest to whichever of those actions is truly best.
    believed_best = believed_gaps <= tolerance[..., None]
    moved_to = xp.min(
        xp.where(believed_best, gaps, xp.max(gaps, axis=-1, keepdims=True)), axis=-1, keepdims=True
    )
    belief_regret = xp.sum(pi * xp.where(believed_best, gaps, moved_to), axis=-1)
    action_regret = regret - belief_regret

    tie = 1 + max(OF_STAKES, 16 * float(precision.eps))  # terms that are equal on paper differ by rounding
    dominant = xp.where(policy_error * tie >= policy_mismatch, Term.POLICY_ERROR.value, Term.MISMATCH.value)
    is_prediction = prediction_error * tie >= xp.maximum(policy_error, policy_mismatch)
    dominant = xp.where(is_prediction, Term.PREDICTION.value, dominant)
    cause = xp.where(belief_regret > action_regret * tie, Cause.BELIEF.value, Cause.ACTION.value)
    if belief is None:
        cause = xp.full_like(cause, Cause.UNKNOWN.value)
    cause = xp.where(regret <= tolerance, Cause.NONE.value, cause)

    true = xp.ones_like(bound, dtype=xp.bool)
    terms = prediction_error, policy_error, policy_mismatch
    numbers = regret, *terms, lipschitz, bound, tight_bound, belief_regret, action_regret, dominant, cause
    mask = matters & true  # in the batch's shape; a product keeps the NaN of bad input, unlike `where`
    masked = [each * mask for each in numbers]
    flags = {"bound_valid": true, "has_policy": true, "has_opponent_policy": true}
    return Certificate(*masked, **flags, has_belief=~true if belief is None else true)  # type: ignore[misc]


def _scales(xp: Any, table: Tensor, answers: bool) -> tuple[Tensor, Tensor]:
    """L, the most that one action can gain over another; and D, the most that μ can change such a gain."""
    if answers:  # each action draws its own answer, so any payoff of one may meet any payoff of another
        most = xp.max(table, axis=-1)[..., :, None] - xp.min(table, axis=-1)[..., None, :]
        most = xp.triu(most, k=1) + xp.tril(most, k=-1)
    else:
        most = xp.max(table[..., :, None, :] - table[..., None, :, :], axis=-1)
    return xp.max(most, axis=(-2, -1)), xp.max(most + xp.matrix_transpose(most), axis=(-2, -1))


def _finest_tolerance(xp: Any, table: Tensor, of_size: float) -> Tensor:
    """The least tolerance that any two actions allow, so that one huge payoff cannot hide the others."""
    apart = abs(table[..., :, None, :] - table[..., None, :, :])
    least = xp.min(xp.where(apart > 0, apart, xp.inf), axis=-1)
    size = xp.max(abs(table), axis=-1)
    both = xp.maximum(size[..., :, None], size[..., None, :])
    return xp.min(OF_LEAST_DIFFERENCE * least + of_size * both, axis=(-2, -1))
