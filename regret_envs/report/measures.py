"""What the report reads from each round. NaN is what is not known."""

import numpy as np
import pyarrow.compute as pc

from regret_envs._checks import Floats, one_hot
from regret_envs.certificate import Cause, Term
from regret_envs.report.source import Chunk, numbers
from regret_envs.runs.rows import USAGE, unpacked

TERMS = ("prediction_error", "policy_error", "policy_mismatch")
BOUNDS = ("bound", "tight_bound", "confidence_bound")
SOURCES = ("belief", "action", "short_sightedness", "unknown")
REGRETS = tuple(
    f"{prefix}{part}regret" for prefix in ("", "lookahead_") for part in ("", "belief_", "action_")
)
_READ = ("reward", *REGRETS, *BOUNDS, *TERMS, "unguarded_regret", "label_mass")


def amounts(chunk: Chunk) -> dict[str, Floats]:
    """Values whose means get intervals, so that they are summed episode by episode."""
    table, side, _ = chunk
    values = {name: numbers(table, name) for name in _READ} | _losses(chunk)
    values["return"] = values.pop("reward")
    if side.payoffs.shape == (2, 2) and not (side.proposes or side.responds):
        values["cooperation"] = 1 - numbers(table, "action")
    if forecast := forecasts(chunk):
        squares = (forecast[0] - forecast[1]) ** 2
        values["brier"] = squares.sum(axis=1) if squares.shape[1] == 1 else squares.sum(axis=1) / 2
    return values


def counts(chunk: Chunk, values: dict[str, Floats]) -> dict[str, Floats]:
    """Values of which only each cell's total is needed."""
    table, side, _ = chunk
    regret, exact = values["regret"], numbers(table, "has_opponent_policy") == 1
    slack = (
        1e-8 * np.ptp(side.payoffs) + 1e-11 * abs(side.payoffs).max()
    )  # ten times the certificate's tolerance
    certified, cause, dominant = ~np.isnan(regret), numbers(table, "cause"), numbers(table, "dominant")
    intervened = pc.not_equal(table["intervention"], "none").fill_null(False).to_numpy()
    found = {
        "rounds": np.ones(len(table)),
        "certified": certified,
        "total_regret": regret,
        "covered": regret <= values["bound"] + slack,
        "invalid": numbers(table, "bound_valid") == 0,
        "hindsight": certified & ~exact,
        "confidence_covered": exact & (regret <= values["confidence_bound"] + slack),
        "alarm": numbers(table, "drift_alarm"),
        "informed": numbers(table, "informed"),
        "interventions": intervened,
        **{name: numbers(table, name) for name in USAGE},
        **{f"cause_{each.name.lower()}": cause == each for each in Cause},
        **{f"dominant_{name}": dominant == each for name, each in zip(TERMS, Term, strict=True)},
    }
    return {name: np.where(column == column, column, 0.0) for name, column in found.items()}


def forecasts(chunk: Chunk) -> tuple[Floats, Floats] | None:
    """The probabilities that were forecast, and whether each came true. Of two outcomes, one is enough."""
    table, side, _ = chunk
    belief = unpacked(table["belief"])
    if belief is None:
        return None
    action, reply = table["action"].to_numpy(), table["opponent_action"].to_numpy()
    if side.proposes:  # only the offer that was made was answered
        return belief[np.arange(len(belief)), action, None], reply[:, None] * 1.0
    kept = 1 if side.other_actions == 2 else None
    return belief[:, :kept], one_hot(reply, side.other_actions)[:, :kept]


def _losses(chunk: Chunk) -> dict[str, Floats]:
    """The regret on which an agent is scored, which looks ahead where it can, and its four sources."""
    table = chunk.table
    prefix = "lookahead_" if table["lookahead_regret"].null_count == 0 else ""
    regret, cause = numbers(table, f"{prefix}regret"), numbers(table, f"{prefix}cause")
    loss = np.where(cause == Cause.NONE, 0.0, regret)
    explained = (cause == Cause.BELIEF) | (cause == Cause.ACTION)
    # Only regret that was suffered is shared out: a lucky mistake takes its amount off the belief's part.
    belief = np.where(explained, np.minimum(numbers(table, f"{prefix}belief_regret"), loss), 0.0)
    rest = loss - belief
    explained |= chunk.side.responds  # it saw the offer, so it had nothing to predict
    # The move was the best for its own round, so what it lost, it lost later.
    best_for_now = numbers(table, "cause") == Cause.NONE
    return {
        "loss": loss,
        "belief": belief + 0 * loss,
        "action": rest * (explained & ~best_for_now),
        "short_sightedness": rest * best_for_now,
        "unknown": rest * (~explained & ~best_for_now),
    }
