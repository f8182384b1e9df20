"""The regret on which a round is scored, and its four sources."""

import numpy as np

from regret_envs._checks import Bools, Floats
from regret_envs.analysis.measures.row_chunk import RowChunk
from regret_envs.certificate import Cause
from regret_envs.certificate.diagnosis import later_values, shares, shares_without_a_plan
from regret_envs.certificate.scored import ONE_STEP
from regret_envs.certificate.ties import best_actions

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


def losses(chunk: RowChunk) -> dict[str, Floats]:
    """`loss`, and its part under each name of `SOURCES` and `DOUBTS`. NaN where a round is not certified."""
    regret, cause = (chunk.numbers(chunk.scored.prefix + name) for name in ("regret", "cause"))
    loss = np.where(cause == Cause.NONE, 0.0, regret)
    is_one_step = chunk.scored == ONE_STEP
    if is_one_step:
        parts = _in_its_own_round(chunk, loss, cause)
    elif (endings := chunk.machines[chunk.scored].endings()) is not None:
        parts = _without_a_plan(chunk, loss, endings)
    else:
        parts = _over_the_episode(chunk, loss)
    nothing = np.where(np.isnan(loss), np.nan, 0.0)
    parts["unknown"] = nothing + sum(parts.get(name, 0.0) for name in DOUBTS[:-1])
    return {"loss": loss} | {name: parts.get(name, nothing) for name in (*SOURCES, *DOUBTS)}


def _in_its_own_round(chunk: RowChunk, loss: Floats, cause: Floats) -> dict[str, Floats]:
    explained = (cause == Cause.BELIEF) | (cause == Cause.ACTION)
    # Only regret that was suffered is shared out: a lucky mistake takes its amount off the belief's part.
    belief = np.minimum(np.where(explained, chunk.numbers("belief_regret"), 0.0), loss)
    explained |= not chunk.side.predicts
    return {
        "belief": belief,
        "action": (loss - belief) * explained,
        "without_belief": loss * (~explained & chunk.has_truth),
        "without_truth": loss * (~explained & ~chunk.has_truth),
    }


def _without_a_plan(chunk: RowChunk, loss: Floats, endings: Bools) -> dict[str, Floats]:
    side, played = chunk.side, chunk.played(chunk.scored)
    assert played.legal is not None
    has_belief = np.broadcast_to(played.has_belief | (side.other_actions == 1), len(chunk))
    stated = side.rows(played.mu), side.rows(played.belief), has_belief, played.policy
    found = shares_without_a_plan(chunk.payoffs_for(chunk.scored), *stated, played.legal, endings)
    belief, action, rest = (share * (loss > 0) for share in found)
    return {
        "belief": belief,
        "action": action,
        "without_plan": rest * has_belief,
        "without_belief": rest * ~has_belief,
    }


def _over_the_episode(chunk: RowChunk, loss: Floats) -> dict[str, Floats]:
    side, machine, played = chunk.side, chunk.machines[chunk.scored], chunk.played(chunk.scored)
    mu, belief = side.rows(played.mu), side.rows(played.belief)
    values = np.einsum("...ay,...ay->...a", machine.payoffs(), mu)
    gaps = (values.max(axis=1, keepdims=True) - values) * (loss > 0)[:, None]
    true, immediate = best_actions(chunk.payoffs, mu), best_actions(chunk.payoffs, belief)
    pictured, later_rounds = immediate.copy(), chunk.table["rounds_left"].to_numpy() - 1

    has_reaction = chunk.table["reaction"].is_valid().to_numpy()
    if chunk.reaction is not None and len(rows := np.flatnonzero(has_reaction & (loss > 0))):
        payoffs = chunk.payoffs_in(rows)
        models = (pictured, belief, chunk.reaction[rows]), (true, mu, machine.reactions(rows))
        for is_best, chances, reactions in models:
            later = later_values(payoffs, reactions, later_rounds[rows], chunk.continuation)
            is_best[rows] = best_actions(payoffs + later[:, :, None], chances[rows])
    found = shares(gaps, played.policy, pictured, true, immediate)

    seen = ~((later_rounds == 0) & (chunk.numbers("told_rounds") == 0))  # false at an end that was hidden
    has_belief = np.logical_or(played.has_belief, not side.predicts)
    needs_no_reaction = (later_rounds == 0) | (chunk.continuation == 0) | (not side.takes_reaction)
    has_future = has_reaction | needs_no_reaction
    return {
        "belief": found.belief * seen,
        "short_sightedness": found.short_sightedness * seen,
        "action": found.rest * (seen & has_belief & has_future),
        "without_belief": found.rest * (seen & ~has_belief),
        "without_reaction": found.rest * (seen & has_belief & ~has_future),
        "at_a_hidden_end": loss * ~seen,
        "myopic_without_reaction": found.short_sightedness * (seen & ~has_future),
    }
