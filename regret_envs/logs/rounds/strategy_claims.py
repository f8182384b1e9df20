"""Holding a player to the strategy that the user says it was."""

import numpy as np
from scipy.special import betaln, xlogy

from regret_envs._checks import Bools, Floats, Ints
from regret_envs._compiled import compiled
from regret_envs.games import Strategy
from regret_envs.logs.formats.keys import PREFIXES
from regret_envs.logs.parse.distributions import POLICY_ROUNDING
from regret_envs.logs.parse.parsed_hands import ParsedHands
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
    doubt = f". {log.late_start}" if log.late_start else ""
    log.refuse(
        rows & (policies[situation, own] == 0),
        f"{prefix}action",
        lambda i: f"{claim}, which would not play {log.labels[seat].names[own[i]]} here{doubt}",
    )
    if (stated := values.get(f"{prefix}policy")) is not None:
        differs = (abs(stated - policies[situation]) > POLICY_ROUNDING).any(axis=1)
        log.refuse(rows & differs, f"{prefix}policy", lambda i: f"{claim}, whose policy here is another")

    if found := _unlikely(policies, situation[rows], own[rows], _FALSE_ALARM):
        _, action, frequency = found
        raise ValueError(
            f"{log.path}: {claim}, but where that plays {log.labels[seat].names[action]} {frequency} rounds"
        )
    return states


def check_hands(
    log: ParsedHands, hand: Ints, history: Ints, action: Ints, strategy: Strategy, claim: str
) -> None:
    """Hold some decisions of one seat to a strategy. Each has its hand, its history and its action."""
    game, policies, sets = log.game, strategy.policy, log.game.tree.information_set[history]
    seat = int(game.tree.mover[history[0]])

    def name(information_set: int, action: int) -> str:
        return game.action_names(seat, information_set)[action]

    def after(decision: int) -> str:
        return ", ".join(map(game.move_name, game.tree.path(history[decision]))) or "nothing"

    def cause(wrong_hand: int) -> str:
        first = int((never & (hand == wrong_hand)).argmax())
        return f"{claim}, which would not play {name(sets[first], action[first])} after {after(first)}"

    never = policies[sets, action] == 0
    log.refuse(np.bincount(hand, never, len(log.last)) > 0, "actions", cause)
    if found := _unlikely(policies, sets, action, _FALSE_ALARM / 2):
        known, move, frequency = found
        row = log.rows[hand[(sets == known).argmax()]]
        raise ValueError(
            f"{log.path}: {claim}, but in a situation of row {row}, where that plays {name(known, move)} "
            f"{frequency} hands"
        )
    # Most situations are too rare to tell alone. So those count together whose likeliest move is as likely.
    chances, group = np.unique(policies.max(axis=1), return_inverse=True)
    is_another = (action != policies.argmax(axis=1)[sets]).astype(np.int64)
    if found := _unlikely(
        np.stack([chances, 1 - chances], axis=1), group[sets], is_another, _FALSE_ALARM / 2
    ):
        move_text = "other than its likeliest move" if found[1] else "its likeliest move"
        raise ValueError(f"{log.path}: {claim}, but where that plays {move_text} {found[2]} decisions")


def _unlikely(policies: Floats, situation: Ints, action: Ints, level: float) -> tuple[int, int, str] | None:
    """A situation and an action whose frequency belies the policy, and that frequency in words.

    It is the test of the confidence bound, which holds however the situations came about.
    """
    hits = np.zeros(policies.shape)
    np.add.at(hits, (situation, action), 1)
    misses = hits.sum(axis=1, keepdims=True) - hits
    evidence = (
        betaln(hits + 0.5, misses + 0.5)
        - betaln(0.5, 0.5)
        - xlogy(hits, policies)
        - xlogy(misses, 1 - policies)
    )
    if not evidence.max() > np.log(policies.size / level):
        return None
    worst = np.unravel_index(evidence.argmax(), evidence.shape)
    frequency = (
        f"with probability {policies[worst]:.3g}, it did so in {hits[worst]:.0f} "
        f"of {hits[worst] + misses[worst]:.0f}"
    )
    return int(worst[0]), int(worst[1]), frequency


@compiled
def _states(transitions: Ints, start: int, round: Ints, own: Ints, other: Ints) -> Ints:
    states = np.empty_like(round)
    for i in range(len(round)):
        states[i] = transitions[states[i - 1], own[i - 1], other[i - 1]] if round[i] else start
    return states
