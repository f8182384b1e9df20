"""The certificate's definition, in plain array code. `kernel.py` is its fast form, tested against it."""

import numpy as np

from regret_envs._checks import Floats


def define(
    payoffs: Floats, mu: Floats, belief: Floats, policy: Floats, temperature: float | None = None
) -> dict[str, Floats]:
    """The numbers of a certificate under the softmax reference. Leading axes are a batch.

    Args:
        payoffs: R, of shape (A, Y).
        mu, belief: μ and μ̂, of shape (1, Y), or (A, Y) where the opponent answers the action.
        policy: π, of shape (A,).
    """
    # How much action a can gain over action b. Where each draws its own answer, any two payoffs may meet.
    if mu.shape[-2] == 1:
        gains = payoffs[..., :, None, :] - payoffs[..., None, :, :]
        most, least = gains.max(-1), gains.min(-1)
    else:
        most = payoffs.max(-1)[..., :, None] - payoffs.min(-1)[..., None, :]
        most = most * (1 - np.eye(payoffs.shape[-2]))
        least = -most.swapaxes(-1, -2)
    lipschitz, sensitivity = most.max((-2, -1)), (most - least).max((-2, -1))  # L and D
    rounding = 1e-12 * abs(payoffs).max((-2, -1))
    matters = lipschitz > np.maximum(rounding, 1e-300)  # otherwise no action is better, and all is 0
    tolerance = (1e-9 * lipschitz + rounding)[..., None]
    inverse_temperature = 1 / (temperature or 0.1 * np.where(matters, lipschitz, 1.0)) + np.zeros_like(
        lipschitz
    )

    def gaps_and_softmax(chances: Floats) -> tuple[Floats, Floats]:
        values = (chances * (payoffs - payoffs[..., :1, :1])).sum(-1)  # Q, less a constant
        gaps = values.max(-1, keepdims=True) - values
        weights = np.exp(-gaps * inverse_temperature[..., None])
        return gaps, weights / weights.sum(-1, keepdims=True)

    (gaps, s), (believed_gaps, believed_s) = gaps_and_softmax(mu), gaps_and_softmax(belief)
    distance = (abs(mu - belief).sum(-1) / 2).max(-1)
    terms = {
        "prediction_error": sensitivity * inverse_temperature / 4 * distance,
        "policy_error": (s * (gaps > tolerance)).sum(-1),
        "policy_mismatch": abs(policy - believed_s).sum(-1) / 2,
    }
    regret, bound = (policy * gaps).sum(-1), lipschitz * sum(terms.values())
    by_its_belief = sensitivity * distance + (policy * believed_gaps).sum(-1)
    # Had it acted best on its belief, its other mass would have gone to the truly best of those actions.
    believed_best = believed_gaps <= tolerance
    moved_to = np.where(believed_best, gaps, np.inf).min(-1, keepdims=True)
    belief_regret = (policy * np.where(believed_best, gaps, moved_to)).sum(-1)
    numbers = terms | {
        "regret": regret,
        "lipschitz": lipschitz,
        "bound": bound,
        "tight_bound": np.minimum(bound, np.minimum(gaps.max(-1), by_its_belief)),
        "belief_regret": belief_regret,
        "action_regret": regret - belief_regret,
    }
    return {name: values * matters for name, values in numbers.items()}
