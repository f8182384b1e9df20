"""A mock model that sees only the text of a puzzle's prompt, and solves it by plain recursion.

It imports nothing of ours. So where it finds the best move, the prompt holds all that is needed.
"""

import re
from functools import cache

L = r"(\w+)"


def _copies(first, a, yours_a, b, yours_b):
    return lambda mine, its: {({yours_a: a, yours_b: b}[mine[-1]] if mine else first): 1}


def _stays_or_shifts(first, stay, shift):
    def rule(mine, its):
        if not mine:
            return {first: 1}
        return {its[-1] if mine[-1] == stay else ({stay, shift} - {its[-1]}).pop(): 1}

    return rule


# Each sentence, and from its blanks the chances of the other's move after both players' earlier moves.
RULES = {
    rf"always plays {L}\.": lambda move: lambda mine, its: {move: 1},
    rf"plays at random, with a new draw in each round, whatever anyone has played: "
    rf"{L} with probability ([\d.]+) or {L} with probability ([\d.]+)\.": (
        lambda a, p, b, q: lambda mine, its: {a: float(p), b: float(q)}
    ),
    rf"plays {L} in odd rounds \(1, 3, …\) and {L} in even rounds, whatever you play\.": (
        lambda odd, even: lambda mine, its: {even if len(mine) % 2 else odd: 1}
    ),
    rf"plays {L} in round 1\. In each later round it plays {L} if you played {L} in the round before, "
    rf"and {L} if you played {L} in the round before\.": _copies,
    rf"plays {L} in round 1\. In each later round it plays the same move as it did in the round before "
    rf"if you played {L} in the round before, and the opposite of that move if you played {L} in the round "
    r"before\.": _stays_or_shifts,
    rf"plays {L} if you have played {L} in any earlier round, and {L} otherwise\. So .*": (
        lambda then, trigger, otherwise: lambda mine, its: {then if trigger in mine else otherwise: 1}
    ),
    rf"plays {L} if you played {L} in both of the two rounds just before, and {L} otherwise\. So .*": (
        lambda then, twice, otherwise: (
            lambda mine, its: {then if mine[-2:] == (twice, twice) else otherwise: 1}
        )
    ),
}


def values(prompt):
    """For each label, the expected points from now on, with the best play afterwards."""
    table = re.findall(rf"If you play {L} and it plays {L}, you get (\S+) and", prompt)
    points = {(own, other): float(amount) for own, other, amount in table}
    labels = list(dict.fromkeys(own for own, _ in points))
    rules = [_rule(words) for words in re.findall(r"^Rule \d+: It (.*)", prompt, re.M)]
    past = re.findall(rf"^Round \d+: you played {L}, and it played {L}\.", prompt, re.M)
    left = int(re.search(r"There (?:is|are) (\d+) rounds? left", prompt)[1])

    def weighed(weights, mine, its, other):
        return tuple(w and w * rule(mine, its).get(other, 0) for w, rule in zip(weights, rules, strict=True))

    def value(weights, mine, its, own, left):
        total = 0
        for other in labels:
            after = weighed(weights, mine, its, other)
            if chance := sum(after):
                known = tuple(round(weight / chance, 12) for weight in after)
                later = best(known, *_shortened((*mine, own), (*its, other)), left - 1)
                total += chance * (points[own, other] + later)
        return total

    @cache
    def best(weights, mine, its, left):
        return max(value(weights, mine, its, own, left) for own in labels) if left else 0

    weights, mine, its = (1,) * len(rules), (), ()
    for own, other in past:
        weights, mine, its = weighed(weights, mine, its, other), (*mine, own), (*its, other)
    weights = tuple(weight / sum(weights) for weight in weights)
    return {own: value(weights, mine, its, own, left) for own in labels}


def solver(messages):
    worth = values(messages[0]["content"])
    return f"Answer: {max(worth, key=worth.get)}"


def _rule(words):
    (rule,) = (make(*found.groups()) for form, make in RULES.items() if (found := re.fullmatch(form, words)))
    return rule


def _shortened(mine, its):
    """An equivalent history. No rule looks at the order of my moves before the last two, or at its own before
    the last, so many histories share a value.
    """
    early = sorted(set(mine[:-2]))
    return (*early, *early[:1] * (len(mine[:-2]) - len(early)), *mine[-2:]), its[-1:]
