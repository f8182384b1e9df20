"""Scripted members of a group, and several of them together as one machine.

Everyone sees the group's total, which is the sum of all the action numbers. A member's next state depends
only on that total. So the other players together form one machine, and lookahead treats them as one opponent.
"""

from collections import Counter
from collections.abc import Sequence
from functools import reduce
from itertools import product
from math import prod

import numpy as np

from regret_envs import limits
from regret_envs._checks import Ints, probability
from regret_envs.errors import DoesNotFit
from regret_envs.games.sides import GroupSide, Side, convolved
from regret_envs.games.strategy import Strategy

_MOST_STATES = 20_000


def matcher(side: Side) -> Strategy:
    """Opens with its highest action, then plays the group's last mean, rounded; a tie is rounded up."""
    nearest = (2 * _totals(side) + side.players) // (2 * side.players)
    top = side.actions - 1
    words = (
        f"opens with {{{top}}}; then plays what is nearest to the whole group's last average, "
        "or the higher of two that are equally near"
    )
    return Strategy(np.eye(side.actions), [nearest] * side.actions, [top], words)


def trigger(side: Side, *, share: float = 1.0) -> Strategy:
    """Plays its highest action until the group's total falls below `share` of the most, then 0 for ever."""
    totals, top = _totals(side), side.actions - 1
    fell = totals < probability(share, "share") * totals.max() - 1e-9
    when = (
        "anyone plays anything else"
        if share == 1
        else f"the whole group's total is below {100 * share:.4g}% of the most"
    )
    words = f"plays {{{top}}} until {when}, and then {{0}} in every later round"
    return Strategy(np.eye(side.actions)[[top, 0]], [fell, np.ones_like(fell)], description=words)


def as_one_opponent(members: Sequence[Strategy], side: Side) -> Strategy:
    """One machine that plays the sum of the fitted `members`' actions against `side`."""
    if prod(len(member.starts) for member in members) > _MOST_STATES:
        raise _too_many(_MOST_STATES)
    by_total = {member: _following_by_total(member, side) for member in set(members)}
    following = [by_total[member] for member in members]
    firsts = list(product(*(member.starts.tolist() for member in members)))
    states = list(dict.fromkeys(firsts))
    numbers, transitions = {state: number for number, state in enumerate(states)}, []
    most = min(
        _MOST_STATES, limits.KNOWLEDGE_ENTRIES // (side.payoffs.size + side.other_actions * len(members))
    )
    for state in states:  # a breadth-first search: the list grows as new states are found
        after = np.array([table[own] for table, own in zip(following, state, strict=True)]).T
        for found in (reached := list(map(tuple, after.tolist()))):
            if numbers.setdefault(found, len(states)) == len(states):
                states.append(found)
        if len(states) > most:
            raise _too_many(most)
        transitions.append([numbers[found] for found in reached])
    policies = (member.policy[own] for member, own in zip(members, np.transpose(states), strict=True))
    return Strategy(
        reduce(convolved, policies),
        np.array(transitions)[:, _totals(side).T],
        [numbers[state] for state in firsts],
        _described(members),
    )


def _totals(side: Side) -> Ints:
    """The group's total for each own action and sum of the others'."""
    if not isinstance(side, GroupSide):
        raise DoesNotFit("it plays only in groups")
    return np.add.outer(np.arange(side.actions), np.arange(side.other_actions))


def _following_by_total(member: Strategy, side: Side) -> Ints:
    """The member's next state, indexed [state, group's total].

    Totals that the member's own move rules out are filled in too, for an agent may wrongly expect them.
    """
    totals = _totals(side)
    following = np.empty((len(member.policy), totals.max() + 1), np.int64)
    for state, (policy, after) in enumerate(zip(member.policy, member.transitions, strict=True)):
        following[state, totals] = after
        following[state, totals[policy > 0]] = after[policy > 0]
        if (following[state, totals] != after)[policy > 0].any():
            raise ValueError("a group strategy's next state may depend only on the whole group's total")
    return following


def _described(members: Sequence[Strategy]) -> str | None:
    kinds = Counter(member.description for member in members)
    if None in kinds:
        return None
    if len(kinds) == 1:
        return f"has every other player following this rule: it {members[0].description}"
    return "has " + "; and ".join(
        f"{count} {'players' if count > 1 else 'player'} following this rule: it {words}"
        for words, count in kinds.items()
    )


def _too_many(most: int) -> ValueError:
    return ValueError(
        f"together these players have more than {most:,} states: use fewer kinds, or simpler ones"
    )
