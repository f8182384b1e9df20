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
    return mu @ table.max(axis=0) if side.visible else (table * mu).sum(axis=1).max()


def _softmax(values):
    weights = np.exp(values - values.max())
    return weights / weights.sum()


def followed(member, history):
    """A member's state after a history of (agent's move, its move), and the likelihood of its moves."""
    state, likelihood = member.starts[0], 1.0
    for own, other in history:
        likelihood *= moves_of(member, state, own)[other]
        state = member.transitions[state, other, own]
    return state, likelihood


def moves_of(member, state, own):
    return member.policy[state][own] if member.policy.ndim == 3 else member.policy[state]


def prediction(pool, history, own=0):
    """The posterior's distribution of the other's move, if the agent plays `own`."""
    found = [(member, *followed(member, history)) for member in pool]
    mixed = sum(likelihood * moves_of(member, state, own) for member, state, likelihood in found)
    return mixed / mixed.sum()


def bayes_values(payoffs, pool, history, rounds, continuation=1.0):
    """Each action's value to an agent that knows only the pool, by expectimax over every history."""
    values = np.zeros(len(payoffs))
    for own in range(len(payoffs) if len(history) < rounds else 0):
        for other, chance in enumerate(prediction(pool, history, own)):
            if chance:
                later = bayes_values(payoffs, pool, [*history, (own, other)], rounds, continuation).max()
                values[own] += chance * (payoffs[own, other] + continuation * later)
    return values


def regret_shares(payoffs, pool, history, rounds, decision, continuation=1.0):
    """The diagnosis of one decision in a 2×2 game, action by action."""

    def best(belief, reaction):
        later = np.zeros(2)
        for _ in range(rounds - len(history) - 1 if reaction is not None else 0):
            later = np.array([max(payoffs @ reaction[own] + continuation * later) for own in (0, 1)])
        worth = payoffs @ belief + continuation * later
        return set(np.flatnonzero(worth > worth.max() - 1e-9))

    mu, values = prediction(pool, history), bayes_values(payoffs, pool, history, rounds, continuation)
    true_reaction = [
        sum(mu[other] * prediction(pool, [*history, (own, other)]) for other in (0, 1) if mu[other])
        for own in (0, 1)
    ]
    belief = mu if decision.belief is None else decision.belief
    pictured, greedy = best(belief, decision.reaction), best(belief, None)
    true = best(mu, None if decision.reaction is None else true_reaction)
    is_whole = decision.belief is not None and (decision.reaction is not None or len(history) == rounds - 1)
    shares, rest = (
        dict.fromkeys(("belief", "short_sightedness", "action", "unknown"), 0.0),
        "action" if is_whole else "unknown",
    )
    for action, chance in enumerate(decision.policy):
        gap = values.max() - values[action]
        if action in pictured:
            shares["short_sightedness" if action in true else "belief"] += chance * gap
        elif action in greedy:
            shares["short_sightedness"] += (chance - min(decision.policy)) * gap
            shares[rest] += min(decision.policy) * gap
        else:
            shares[rest] += chance * gap
    return shares
