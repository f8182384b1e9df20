"""Holding a log to its game, and a player to the strategy that the user says it was."""

import numpy as np
from scipy.special import betaln, xlogy

from regret_envs._checks import Bools, Floats, Ints
from regret_envs._compiled import compiled
from regret_envs.games import Strategy, Ultimatum
from regret_envs.logs.formats.columns import ANSWER_KEYS, PREFIXES
from regret_envs.logs.parse.log import Log

_FALSE_ALARM = 1e-4  # the chance that a true claim about a stochastic strategy is refused


def second_movers_plans(log: Log) -> Floats | None:
    """The answer to every first move, in the rounds that give it. A certain one implies the move."""
    values, game = log.values, log.game
    keys = [key for key in ANSWER_KEYS if key in values]
    if not keys:
        return None
    if len(keys) > 1:
        raise ValueError(f"the log gives both {keys[0]} and {keys[1]}: map one of them to nothing")
    (key,), rounds = keys, np.arange(len(log.round))
    given = values.pop(key)
    if key == "threshold" and isinstance(game, Ultimatum):
        least = given
        log.refuse(
            least < 0,
            key,
            lambda i: f"{least[i]:g} is no threshold: leave out the rows without an answer, with --where",
        )
        given = np.where(np.isnan(least)[:, None], np.nan, np.array(game.offers) >= least[:, None])
    if key == "answers":
        plans = given.reshape(len(rounds), *log.sides[1].plan_shape)
    else:
        plans = np.stack([1 - given, given], axis=-1)
    implied = plans[rounds, values["action"]]
    if "opponent_action" not in values:
        log.refuse(np.isnan(implied[:, 0]), key, lambda i: "it is empty")
        log.refuse(implied.max(axis=1) < 1, key, lambda i: "it leaves the answer open: map opponent_action")
        values["opponent_action"] = implied.argmax(axis=1)
    log.refuse(
        implied[rounds, values["opponent_action"]] == 0,
        key,
        lambda i: "it rules out the answer that was given",
    )
    if key != "threshold":
        stated = values.get("opponent_policy", implied)
        differs = abs(stated - implied).max(axis=1) > 1e-3
        log.refuse(differs, key, lambda i: "it disagrees with opponent_policy")
        values["opponent_policy"] = np.where(np.isnan(implied), stated, implied)
    return plans


def check_seat(log: Log, seat: int) -> None:
    values, prefix, labels = log.values, PREFIXES[seat], log.labels[seat].names
    own, other = values[f"{prefix}action"], values[f"{PREFIXES[1 - seat]}action"]
    if (policy := values.get(f"{prefix}policy")) is not None:
        never = policy[np.arange(len(own)), own] == 0
        log.refuse(
            never,
            f"{prefix}policy",
            lambda i: f"it gives probability 0 to {labels[own[i]]}, which was played",
        )
    table = log.stated_game.kind.facing(0)[seat].payoffs
    if (total := values.get(f"{prefix}total")) is not None:
        earned = np.bincount(log.episode, table[own, other])[log.episode]
        log.refuse(
            abs(total - earned) > 1e-6 * abs(table).max() * np.bincount(log.episode)[log.episode],
            f"{prefix}total",
            lambda i: (
                f"the match's total is {total[i]:g}, but the game pays {earned[i]:g} for these moves: "
                "check the payoffs and the order of the labels"
            ),
        )
    if (reward := values.get(f"{prefix}reward")) is not None:
        due = table[own, other]
        log.refuse(
            abs(reward - due) > 1e-6 * abs(table).max(),
            f"{prefix}reward",
            lambda i: (
                f"the reward is {reward[i]:g}, but the game pays {due[i]:g} for {labels[own[i]]} against "
                f"{log.labels[1 - seat].names[other[i]]}: check the payoffs and the order of the labels"
            ),
        )


def strategy_states(log: Log, seat: int, rows: Bools, strategy: Strategy, claim: str) -> Ints:
    """The strategy's state in each of `rows`, once its moves there have been found to fit."""
    values, prefix = log.values, PREFIXES[seat]
    own, other = values[f"{prefix}action"], values[f"{PREFIXES[1 - seat]}action"]
    states = _states(strategy.transitions, int(strategy.starts[0]), log.round, own, other)
    visible = max(log.sides[seat].visible, 1)
    situation = states * visible + other % visible
    policies = strategy.policy.reshape(-1, strategy.policy.shape[-1])
    log.refuse(
        rows & (policies[situation, own] == 0),
        f"{prefix}action",
        lambda i: f"{claim}, which would not play {log.labels[seat].names[own[i]]} here",
    )
    if (stated := values.get(f"{prefix}policy")) is not None:
        differs = (abs(stated - policies[situation]) > 1e-3).any(axis=1)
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
