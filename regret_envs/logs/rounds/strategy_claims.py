"""Holding a player to the strategy that the user says it was."""

import numpy as np
from scipy.special import betaln, xlogy

from regret_envs._checks import Bools, Ints
from regret_envs._compiled import compiled
from regret_envs.games import Strategy
from regret_envs.logs.formats.keys import PREFIXES
from regret_envs.logs.parse.distributions import POLICY_ROUNDING
from regret_envs.logs.parse.parsed_log import ParsedLog

_FALSE_ALARM = 1e-4  # the chance that a true claim about a stochastic strategy is refused


def strategy_states(log: ParsedLog, seat: int, rows: Bools, strategy: Strategy, claim: str) -> Ints:
    """The strategy's state in each of `rows`, once its moves there have been found to fit."""
    values, prefix = log.values, PREFIXES[seat]
    own, other = values[f"{prefix}action"], values[f"{PREFIXES[1 - seat]}action"]
    states = _states(strategy.transitions, int(strategy.starts[0]), log.round, own, other)
    visible = max(log.sides[seat].visible, 1)
    situation = states * visible + other % visible
    policies = strategy.policy.reshape(-1, strategy.policy.shape[-1])
    if seat and (is_moot := values.get("had_no_choice")) is not None:
        own[rows & is_moot] = policies[situation[rows & is_moot]].argmax(axis=1)
        rows = rows & ~is_moot
    log.refuse(
        rows & (policies[situation, own] == 0),
        f"{prefix}action",
        lambda i: f"{claim}, which would not play {log.labels[seat].names[own[i]]} here",
    )
    if (stated := values.get(f"{prefix}policy")) is not None:
        differs = (abs(stated - policies[situation]) > POLICY_ROUNDING).any(axis=1)
        log.refuse(rows & differs, f"{prefix}policy", lambda i: f"{claim}, whose policy here is another")

    # The test of the confidence bound, which holds however the situations came about.
    hits = np.zeros(policies.shape)
    np.add.at(hits, (situation[rows], own[rows]), 1)
    misses = hits.sum(axis=1, keepdims=True) - hits
    evidence = (
        betaln(hits + 0.5, misses + 0.5)
        - betaln(0.5, 0.5)
        - xlogy(hits, policies)
        - xlogy(misses, 1 - policies)
    )
    if evidence.max() > np.log(policies.size / _FALSE_ALARM):
        worst = np.unravel_index(evidence.argmax(), evidence.shape)
        raise ValueError(
            f"{log.path}: {claim}, but where that plays {log.labels[seat].names[worst[1]]} "
            f"with probability {policies[worst]:.3g}, it did so in {hits[worst]:.0f} "
            f"of {hits[worst] + misses[worst]:.0f} rounds"
        )
    return states


@compiled
def _states(transitions: Ints, start: int, round: Ints, own: Ints, other: Ints) -> Ints:
    states = np.empty_like(round)
    for i in range(len(round)):
        states[i] = transitions[states[i - 1], own[i - 1], other[i - 1]] if round[i] else start
    return states
