"""The mathematics in plain NumPy, written apart from the compiled loops that it checks."""

from itertools import permutations

import numpy as np


def certificate(payoffs, mu, belief, policy, temperature=None):
    payoffs, mu, belief, policy = (np.array(each, float) for each in (payoffs, mu, belief, policy))
    pairs = list(permutations(range(len(payoffs)), 2))
    if mu.ndim == 1:
        lipschitz = np.ptp(payoffs, axis=0).max()
        sensitivity = max(np.ptp(payoffs[a] - payoffs[b]) for a, b in pairs)
    else:
        lipschitz = max(payoffs[a].max() - payoffs[b].min() for a, b in pairs)
        sensitivity = np.sort(np.ptp(payoffs, axis=1))[-2:].sum()
    temperature = temperature or 0.1 * lipschitz
    tolerance = 1e-9 * lipschitz + 1e-12 * abs(payoffs).max()
    q, believed = (payoffs * mu).sum(axis=1), (payoffs * belief).sum(axis=1)
    s, believed_s = (_softmax(values / temperature) for values in (q, believed))
    distance = (abs(mu - belief).sum(axis=-1) / 2).max()
    terms = {
        "prediction_error": sensitivity / (4 * temperature) * distance,
        "policy_error": 1 - s[q >= q.max() - tolerance].sum(),
        "policy_mismatch": abs(policy - believed_s).sum() / 2,
    }
    bound = lipschitz * sum(terms.values())
    believed_best = believed >= believed.max() - tolerance
    corrected = policy * believed_best
    corrected[np.where(believed_best, q, -np.inf).argmax()] += 1 - corrected.sum()
    return terms | {
        "regret": q.max() - policy @ q,
        "lipschitz": lipschitz,
        "bound": bound,
        "tight_bound": min(bound, np.ptp(q), sensitivity * distance + believed.max() - policy @ believed),
        "belief_regret": q.max() - corrected @ q,
        "action_regret": (corrected - policy) @ q,
    }


def best_return(side, opponent, rounds, continuation=1.0, state=0):
    """Expectimax over every history."""
    if not rounds:
        return 0.0
    later = [
        [best_return(side, opponent, rounds - 1, continuation, following) for following in row]
        for row in opponent.transitions[state].T
    ]
    table, mu = side.payoffs + continuation * np.array(later), opponent.policy[state]
    return mu @ table.max(axis=0) if side.responds else (table * mu).sum(axis=1).max()


def _softmax(values):
    weights = np.exp(values - values.max())
    return weights / weights.sum()
