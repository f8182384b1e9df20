"""Puzzles solved by plain recursion, with the members written out apart from the product's machines."""

from functools import cache

# The chance of C, from the history as (the agent's move, the member's move).
RULES = {
    "all-c": lambda past: 1,
    "all-d": lambda past: 0,
    "tft": lambda past: 1 - past[-1][0] if past else 1,
    "suspicious-tft": lambda past: 1 - past[-1][0] if past else 0,
    "grim": lambda past: 1 - any(own for own, _ in past),
    "wsls": lambda past: 1 * (past[-1][0] == past[-1][1]) if past else 1,
    "tit-for-two-tats": lambda past: 1 - (len(past) > 1 and past[-1][0] and past[-2][0]),
    "alternator": lambda past: 1 - len(past) % 2,
    "random,p=0.25": lambda past: 0.25,
    "random,p=0.75": lambda past: 0.75,
}


def _chance(name, past, move):
    return abs(move - RULES[name](past))


def _remembered(past):
    """A short history after which every rule plays as it does after `past`."""
    older = past[:-2]
    return (((1 * any(own for own, _ in older), 0),) * (2 - len(older) % 2) if older else ()) + past[-2:]


def likelihoods(members, history):
    weights = [1.0] * len(members)
    for round, (_, move) in enumerate(history):
        weights = [w * _chance(name, history[:round], move) for w, name in zip(weights, members, strict=True)]
    return weights


def values(table, members, history, rounds_left):
    """Each action's expected total, for an agent that knows only the pool."""

    @cache
    def worth(weights, past, left):
        totals = [0.0, 0.0]
        for move in (0, 1) if left else ():
            joint = [w * _chance(name, past, move) for w, name in zip(weights, members, strict=True)]
            for own in (0, 1) if any(joint) else ():
                later = worth(
                    tuple(w / max(joint) for w in joint), _remembered((*past, (own, move))), left - 1
                )
                totals[own] += sum(joint) / sum(weights) * (table[own][move] + max(later))
        return totals

    return worth(tuple(likelihoods(members, history)), tuple(history), rounds_left)


def values_without_probing(table, members, history, rounds_left):
    weights = likelihoods(members, history)
    told = [
        (w, values(table, [name], history, rounds_left))
        for w, name in zip(weights, members, strict=True)
        if w
    ]
    return [sum(w * each[own] for w, each in told) / sum(weights) for own in (0, 1)]
