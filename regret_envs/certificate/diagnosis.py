"""Why a move lost: its regret in four shares, for a run's rows and for a wrapper's steps alike.

An agent's *picture* of its opponent is a belief μ̂ about this round and a reaction ρ̂. By that picture an
action is worth Σ_y μ̂(y)·R[a, y] + γ·W(a), with the W of `reactions.py`. The shares depend on which actions
are best by the agent's picture, by the true one, and for this round alone.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from regret_envs._checks import Bools, Floats, Ints
from regret_envs._compiled import compiled_without_allocation, inlined, pointer, prefer_wide_vectors
from regret_envs.certificate.fields import Cause
from regret_envs.certificate.reactions import later_values
from regret_envs.certificate.stand_ins import Decisions
from regret_envs.certificate.ties import action_values, best_actions

SOURCES = ("belief", "action", "short_sightedness", "unknown")
# Regret whose source cannot be told, by what is lacking; and short-sightedness whose reason cannot be told.
DOUBTS = (
    "without_belief",
    "without_reaction",
    "without_truth",
    "at_a_hidden_end",
    "without_plan",
    "myopic_without_reaction",
)
_PARTS = (*SOURCES, *DOUBTS)
_PART_COUNT, _SOURCE_COUNT = len(_PARTS), len(SOURCES)


class Horizon(NamedTuple):
    """What comes after each of n rounds.

    Attributes:
        later_rounds: how many rounds may follow.
        hides_end: whether the agent was not told the number of rounds.
        true_reactions: gives ρ, (m, A, Y), for m of the rounds. It is called only if a reaction was stated.
    """

    later_rounds: Ints
    continuation: float
    hides_end: bool | Bools
    true_reactions: Callable[[Ints], Floats] | None


def loss_of(regret: Floats, cause: Any) -> Floats:
    """Regret within rounding is no loss."""
    return np.where(cause == Cause.NONE.value, 0.0, regret)


def losses_in_the_round(
    loss: Floats, cause: Any, belief_regret: Floats, has_truth: Bools, predicts: bool
) -> dict[str, Floats]:
    """One-step regret under each name of `SOURCES` and `DOUBTS`. NaN in `loss` stays NaN."""
    explained = (cause == Cause.BELIEF.value) | (cause == Cause.ACTION.value)
    # Only regret that was suffered is shared out: a lucky mistake takes its amount off the belief's part.
    belief = np.minimum(np.where(explained, belief_regret, 0.0), loss)
    explained |= not predicts
    return dict.fromkeys(_PARTS, loss * 0.0) | {
        "belief": belief,
        "action": (loss - belief) * explained,
        "unknown": loss * ~explained,
        "without_belief": loss * (~explained & has_truth),
        "without_truth": loss * (~explained & ~has_truth),
    }


def losses_without_a_plan(
    loss: Floats, tables: Floats, played: Decisions, endings: Bools
) -> dict[str, Floats]:
    """The same for decisions in a hand. The agent states a belief about y, but none about later play.

    Belief has what was best by the agent's belief. The action has the mass that every legal move gets alike,
    and any way to end the hand that its belief ranks below another. The cause of the rest cannot be told.
    `tables` is (n, A, Y), and `endings` says which actions end the hand.
    """
    policy, belief, legal = played.policy, played.belief[:, None], played.legal
    assert legal is not None
    values = action_values(tables, played.mu[:, None])
    gaps = (values.max(axis=1, keepdims=True, where=legal, initial=-np.inf) - values) * legal
    has_belief = np.full(len(loss), played.has_belief | (belief.shape[2] == 1))
    believed_best = best_actions(tables, belief, legal) & has_belief[:, None]
    ends_badly = endings & ~best_actions(tables, belief, endings) & has_belief[:, None]
    noise = policy.min(axis=1, keepdims=True, where=legal, initial=1.0)
    by_action = np.where(ends_badly, policy, noise) * ~believed_best
    masses, nothing = (policy * believed_best, by_action, policy * ~believed_best - by_action), loss * 0.0
    by_belief, by_action, rest = (np.where(loss > 0, (mass * gaps).sum(axis=1), nothing) for mass in masses)
    return dict.fromkeys(_PARTS, nothing) | {
        "belief": by_belief,
        "action": by_action,
        "unknown": rest,
        "without_plan": rest * has_belief,
        "without_belief": rest * ~has_belief,
    }


def losses_over_the_episode(
    loss: Floats,
    values: Floats,
    payoffs: Floats,
    played: Decisions,
    reaction: Floats | None,
    horizon: Horizon,
    with_doubts: bool = True,
) -> dict[str, Floats]:
    """The same for lookahead or avoidable regret.

    Args:
        values: (n, A), the Q on which the agent is scored.
        payoffs: the one-step table, or one for each round.
        played: the decisions, under the μ on which they are scored.
        reaction: (n, A, Y), with NaN in a round in which none was stated.
    """
    seat, (count, _), later_rounds = played.seat, values.shape, horizon.later_rounds
    mu, belief = (each.reshape(count, -1, each.shape[-1]) for each in (played.mu, played.belief))
    true, immediate = best_actions(payoffs, mu), best_actions(payoffs, belief)
    pictured = immediate
    is_last = later_rounds == 0
    has_future = np.ones(count, np.bool_) if horizon.continuation == 0 or not seat.takes_reaction else is_last

    if reaction is not None and horizon.true_reactions:
        has_reaction = ~np.isnan(reaction[:, 0, 0])
        has_future = has_future | has_reaction
        if len(rows := np.flatnonzero(has_reaction & (loss > 0))):
            pictured, tables = immediate.copy(), payoffs if payoffs.ndim == 2 else payoffs.take(rows, axis=0)
            pictures = (
                (pictured, belief, reaction.take(rows, axis=0)),
                (true, mu, horizon.true_reactions(rows)),
            )
            for is_best, chances, reactions in pictures:
                later = later_values(tables, reactions, later_rounds[rows], horizon.continuation)
                is_best[rows] = best_actions(tables + later[:, :, None], chances.take(rows, axis=0))

    is_hidden_end = is_last & np.full(count, horizon.hides_end)
    has_belief = np.full(count, played.has_belief | (not seat.predicts))
    parts = np.empty((_PART_COUNT if with_doubts else _SOURCE_COUNT, count))
    _divide(
        (loss, values, played.policy),
        (pictured, true, immediate),
        (is_hidden_end, has_belief, has_future),
        parts,
    )
    return dict(zip(_PARTS[: len(parts)], parts, strict=True))


@inlined
def _shares(actions: int, i: int, numbers: Any, best: Any) -> tuple[float, float, float]:
    """What round i loses to belief, to short-sightedness, and to moves that even its picture rejects."""
    (values, policy), (pictured, true, immediate) = numbers, best
    most, noise = -np.inf, np.inf  # noise is the mass that it gives to every move alike
    for at in range(i * actions, (i + 1) * actions):
        most, noise = max(most, values[at]), min(noise, policy[at])
    belief = short_sighted = rest = 0.0
    for at in range(i * actions, (i + 1) * actions):
        gap, chance = most - values[at], policy[at]
        is_pictured, is_true, is_greedy = pictured[at] != 0, true[at] != 0, immediate[at] > pictured[at]
        belief += gap * (chance if is_pictured > is_true else 0.0)
        short_sighted += gap * (chance if is_pictured & is_true else chance - noise if is_greedy else 0.0)
        rest += gap * (0.0 if is_pictured else noise if is_greedy else chance)
    return belief, short_sighted, rest


@inlined
def _divide_sized(actions: int, rows: int, numbers: Any, best: Any, facts: Any, parts: Floats) -> None:
    loss, played = pointer(numbers[0]), (pointer(numbers[1]), pointer(numbers[2]))
    marks, out, count = (pointer(best[0]), pointer(best[1]), pointer(best[2])), pointer(parts), parts.shape[1]
    is_hidden_end, has_belief, has_future = pointer(facts[0]), pointer(facts[1]), pointer(facts[2])
    prefer_wide_vectors()
    for i in range(count):
        belief, short_sighted, rest = _shares(actions, i, played, marks)
        nothing, counts = loss[i] * 0.0, (loss[i] > 0.0) & (is_hidden_end[i] == 0)
        belief, short_sighted = belief if counts else nothing, short_sighted if counts else nothing
        rest, hidden = rest if counts else nothing, loss[i] if is_hidden_end[i] else nothing
        without_belief, with_belief = (nothing, rest) if has_belief[i] else (rest, nothing)
        without_reaction, action = (nothing, with_belief) if has_future[i] else (with_belief, nothing)
        sources = belief, action, short_sighted, without_belief + without_reaction + hidden
        doubts = (
            without_belief,
            without_reaction,
            nothing,
            hidden,
            nothing,
            nothing if has_future[i] else short_sighted,
        )
        found = sources + doubts
        for part in range(rows):
            out[part * count + i] = found[part]


@compiled_without_allocation
def _divide(numbers: Any, best: Any, facts: Any, parts: Floats) -> None:
    sizes = numbers[1].shape[1], len(parts)
    if sizes == (2, _SOURCE_COUNT):  # the compiler unrolls constant sizes
        _divide_sized(2, _SOURCE_COUNT, numbers, best, facts, parts)
    else:
        _divide_sized(*sizes, numbers, best, facts, parts)
