"""The regret on which a round is scored, and its four sources."""

import numpy as np

from regret_envs._checks import Floats
from regret_envs.analysis.measures.stored_rows import Horizon, RowChunk, numbers
from regret_envs.certificate import Cause
from regret_envs.certificate.diagnosis import later_values, shares
from regret_envs.store.schema import unpacked

SOURCES = ("belief", "action", "short_sightedness", "unknown")
# Regret whose source cannot be told, by what is lacking; and short-sightedness whose reason cannot be told.
DOUBTS = ("without_belief", "without_reaction", "without_truth", "at_a_hidden_end", "myopic_without_reaction")


def losses(chunk: RowChunk) -> dict[str, Floats]:
    """`loss`, and its part under each name of `SOURCES` and `DOUBTS`. NaN where a round is not certified."""
    horizon = chunk.horizons[-1] if chunk.horizons else None
    regret, cause = (
        numbers(chunk.table, f"{horizon.prefix if horizon else ''}{name}") for name in ("regret", "cause")
    )
    loss = np.where(cause == Cause.NONE, 0.0, regret)
    parts = _over_the_episode(chunk, horizon, loss) if horizon else _in_its_own_round(chunk, loss, cause)
    nothing = np.where(np.isnan(loss), np.nan, 0.0)
    parts["unknown"] = nothing + sum(parts.get(name, 0.0) for name in DOUBTS[:-1])
    return {"loss": loss} | {name: parts.get(name, nothing) for name in (*SOURCES, *DOUBTS)}


def _in_its_own_round(chunk: RowChunk, loss: Floats, cause: Floats) -> dict[str, Floats]:
    explained = (cause == Cause.BELIEF) | (cause == Cause.ACTION)
    # Only regret that was suffered is shared out: a lucky mistake takes its amount off the belief's part.
    belief = np.minimum(np.where(explained, numbers(chunk.table, "belief_regret"), 0.0), loss)
    explained |= not chunk.side.predicts
    has_truth = numbers(chunk.table, "has_opponent_policy") == 1
    return {
        "belief": belief,
        "action": (loss - belief) * explained,
        "without_belief": loss * (~explained & has_truth),
        "without_truth": loss * (~explained & ~has_truth),
    }


def _over_the_episode(chunk: RowChunk, horizon: Horizon, loss: Floats) -> dict[str, Floats]:
    side, table = chunk.side, chunk.table
    played = chunk.played(horizon)
    mu, belief = side.rows(played.mu), side.rows(played.belief)
    values = np.einsum("nay,nay->na", horizon.payoffs(), mu)
    gaps = (values.max(axis=1, keepdims=True) - values) * (loss > 0)[:, None]
    true, immediate = (np.einsum("ay,nay->na", side.payoffs, each) for each in (mu, belief))
    pictured, later_rounds = immediate.copy(), table["rounds_left"].to_numpy() - 1

    has_reaction = table["reaction"].is_valid().to_numpy()
    if len(rows := np.flatnonzero(has_reaction & (loss > 0))):
        stated = unpacked(table["reaction"].take(rows))
        assert stated is not None
        for worth, reactions in (
            (pictured, stated.reshape(-1, *side.payoffs.shape)),
            (true, horizon.prospects.reactions(horizon.state[rows])),
        ):
            worth[rows] += later_values(side.payoffs, reactions, later_rounds[rows], chunk.continuation)
    found = shares(gaps, played.policy, pictured, true, immediate)

    seen = ~((later_rounds == 0) & (numbers(table, "told_rounds") == 0))  # false at an end that was hidden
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
