"""Confidence sequences for an opponent's probabilities, and the worst regret within them. Compiled.

After k hits in n visits the interval keeps every p for which

    k·ln p + (n − k)·ln(1 − p) > lnB(k + ½, n − k + ½) − lnB(½, ½) + ln(δ/m).

By Ville's inequality and a union bound, m such intervals all hold, at all times, with probability 1 − δ.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from regret_envs._checks import Bools, Floats, Ints
from regret_envs._compiled import compiled, inlined

_OUTWARD = 1e-9  # more than the error of the root search
LOW, HIGH, RUNNING_LOW, RUNNING_HIGH = range(4)


class Evidence(NamedTuple):
    """What has been seen of n opponents. A cell is a context, and the action answered if there is one.

    An episode visits few of a large game's cells, so a cell gets a *record* only at its first visit.
    """

    context: Ints  # (n,)
    alarm: Bools  # (n,)
    visits: Ints  # (n, cells)
    hits: Ints  # (n, records, Y)
    ends: Floats  # (n, records, Y, 4): the interval, and the intersection of all intervals so far
    # Older pickles lack these two: see `ConfidenceTracker.__setstate__`.
    records: Any = None  # (n, cells): each visited cell's record
    used: Any = None  # (n,): how many records are in use


class Contexts(NamedTuple):
    """A context is the last few joint actions. Contexts are numbered like the nodes of a heap.

    The empty history is 0, and joint action j leads from context c to c·A·Y + j + 1.
    """

    rows: int  # cells in a context: A if the opponent answers the agent's action, else 1
    short: int  # contexts that only the first rounds visit
    full: int  # contexts that hold a whole window of rounds
    log_level: float  # ln(δ/m)
    lower_ends: Floats  # [hits, misses] for small counts, filled in as they are needed; -1 until then


Design = Contexts  # its name in the first release's pickles


@inlined
def _lower_end(hits: int, misses: int, contexts: Contexts) -> float:
    """Newton's method in ln p. The likelihood is concave there, so no step makes the interval too narrow."""
    known, small = contexts.lower_ends, max(hits, misses) < len(contexts.lower_ends)
    if hits == 0 or (small and known[hits, misses] >= 0.0):
        return float(known[hits, misses]) if hits else 0.0
    log_beta = math.lgamma(hits + 0.5) + math.lgamma(misses + 0.5) - math.lgamma(hits + misses + 1.0)
    threshold = log_beta - math.log(math.pi) + contexts.log_level
    log_p = threshold / hits
    for _ in range(100):
        p = math.exp(log_p)
        step = (threshold - hits * log_p - misses * math.log1p(-p)) / (hits - misses * p / (1.0 - p))
        log_p += step
        if step < 1e-11:
            break
    end = max(math.exp(log_p) - _OUTWARD, 0.0)
    if small:
        known[hits, misses] = end
    return end


@inlined
def _observe(
    evidence: Evidence, contexts: Contexts, slot: int, actions: int, action: int, reply: int
) -> None:
    context, alarm, visits, hits, ends, records, used = evidence
    replies = hits.shape[2]
    cell = context[slot] * contexts.rows + (action if contexts.rows > 1 else 0)
    record = records[slot, cell] if visits[slot, cell] else used[slot]
    if visits[slot, cell] == 0:
        records[slot, cell], used[slot] = record, record + 1
        for y in range(replies):
            hits[slot, record, y] = 0
            ends[slot, record, y, RUNNING_LOW], ends[slot, record, y, RUNNING_HIGH] = 0.0, 1.0
    visits[slot, cell] += 1
    hits[slot, record, reply] += 1
    n = visits[slot, cell]
    for y in range(replies):
        if replies == 2 and y == 1:
            low, high = 1.0 - ends[slot, record, 0, HIGH], 1.0 - ends[slot, record, 0, LOW]
        else:
            k = hits[slot, record, y]
            low, high = _lower_end(k, n - k, contexts), 1.0 - _lower_end(n - k, k, contexts)
        end = ends[slot, record, y]
        end[LOW], end[HIGH] = low, high
        end[RUNNING_LOW], end[RUNNING_HIGH] = max(end[RUNNING_LOW], low), min(end[RUNNING_HIGH], high)
        if end[RUNNING_LOW] > end[RUNNING_HIGH]:
            alarm[slot] = True

    following = context[slot] * actions * replies + action * replies + reply + 1
    if following >= contexts.short + contexts.full:
        following = contexts.short + (following - contexts.short) % contexts.full
    context[slot] = following


@inlined
def _best(gains: Floats) -> int:
    best = 0
    for y in range(1, len(gains)):
        if gains[y] > gains[best]:
            best = y
    return best


@inlined
def _largest(gains: Floats, evidence: Evidence, slot: int, cell: int) -> float:
    """The largest gains·μ in a cell's intervals: from the lower ends, fill the best outcomes first."""
    if evidence.visits[slot, cell] == 0:
        return float(gains[_best(gains)])
    ends = evidence.ends[slot, evidence.records[slot, cell]]
    value, spare = 0.0, 1.0
    for y in range(len(gains)):
        value += ends[y, LOW] * gains[y]
        spare -= ends[y, LOW]
    for _ in range(len(gains)):
        if spare <= 0.0:
            break
        best = _best(gains)
        added = min(spare, ends[best, HIGH] - ends[best, LOW])
        value += added * gains[best]
        spare -= added
        gains[best] = -np.inf
    return value


@inlined
def _base_row(payoffs: Floats) -> int:
    """The row from which payoffs are measured: the first, unless it would swamp a far smaller one."""
    base, base_size = 0, np.inf
    for a in range(len(payoffs)):
        size = 0.0
        for y in range(payoffs.shape[1]):
            size = max(size, abs(payoffs[a, y]))
        if 1e3 * size < base_size:
            base, base_size = a, size
    return base


@inlined
def _worst_regret(
    payoffs: Floats,
    base: int,
    policy: Floats,
    evidence: Evidence,
    contexts: Contexts,
    slot: int,
    scratch: Floats,
) -> float:
    actions, replies = payoffs.shape
    first = evidence.context[slot] * contexts.rows
    gains, played = scratch[0, :replies], scratch[1]
    worst = 0.0
    if contexts.rows == 1:
        for y in range(replies):
            played[y] = 0.0
            for a in range(actions):
                played[y] += policy[a] * (payoffs[a, y] - payoffs[base, y])
        for b in range(actions):
            for y in range(replies):
                gains[y] = payoffs[b, y] - payoffs[base, y] - played[y]
            worst = max(worst, _largest(gains, evidence, slot, first))
        return worst

    least_return = 0.0  # Σ π_a·Q_low[a]
    for a in range(actions):
        for y in range(replies):
            gains[y] = payoffs[base, 0] - payoffs[a, y]
        played[a] = -policy[a] * _largest(gains, evidence, slot, first + a)
        least_return += played[a]
    for b in range(actions):
        for y in range(replies):
            gains[y] = payoffs[b, y] - payoffs[base, 0]
        highest = _largest(gains, evidence, slot, first + b)
        worst = max(worst, (1.0 - policy[b]) * highest - (least_return - played[b]))
    return worst


@inlined
def _plug_in(
    payoffs: Floats,
    base: int,
    policy: Floats,
    belief: Floats,
    evidence: Evidence,
    contexts: Contexts,
    slot: int,
) -> float:
    """max Q̂ − π·Q̂ under the belief or, where that is NaN, under the frequencies seen."""
    actions, replies = payoffs.shape
    best, played = -np.inf, 0.0
    for a in range(actions):
        row = a if contexts.rows > 1 else 0
        cell = evidence.context[slot] * contexts.rows + row
        visits, value = evidence.visits[slot, cell], 0.0
        for y in range(replies):
            chance = belief[row, y]
            if math.isnan(chance):
                chance = (
                    evidence.hits[slot, evidence.records[slot, cell], y] / visits if visits else 1.0 / replies
                )
            value += chance * (payoffs[a, y] - payoffs[base, 0])
        best = max(best, value)
        played += policy[a] * value
    return max(best - played, 0.0)


@compiled
def bound_in_turn(
    evidence: Evidence,
    contexts: Contexts,
    payoffs: Floats,
    policy: Floats,
    belief: Floats,
    slots: Ints,
    fresh: Bools,
    moves: Ints,
) -> tuple[Floats, Floats, Bools]:
    """Bound each round in turn from the evidence before it, then add its moves to the evidence.

    Round i belongs to opponent `slots[i]`, whose evidence is dropped first if `fresh[i]`. `moves[i]` is the
    two actions, or -1 to add nothing. The evidence must have a free record for each cell that is new.
    Returns the confidence bounds, the plug-in estimates and the alarms.
    """
    rounds, actions = policy.shape
    bounds, estimates, alarms = np.empty(rounds), np.empty(rounds), np.empty(rounds, np.bool_)
    scratch, base = np.empty((2, max(actions, payoffs.shape[2]))), 0
    for i in range(rounds):
        slot, table = slots[i], payoffs[i if len(payoffs) > 1 else 0]
        if fresh[i]:
            evidence.context[slot], evidence.alarm[slot] = 0, False
            evidence.visits[slot, :], evidence.used[slot] = 0, 0
        if i < len(payoffs):
            base = _base_row(table)
        bounds[i] = _worst_regret(table, base, policy[i], evidence, contexts, slot, scratch)
        estimates[i] = _plug_in(
            table, base, policy[i], belief[i if len(belief) > 1 else 0], evidence, contexts, slot
        )
        if moves[i, 0] >= 0:
            _observe(evidence, contexts, slot, actions, moves[i, 0], moves[i, 1])
        alarms[i] = evidence.alarm[slot]
    return bounds, estimates, alarms
