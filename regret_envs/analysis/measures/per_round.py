"""What the report reads from each round. NaN is what is not known."""

from typing import Any

import numpy as np
import pyarrow.compute as pc

from regret_envs._checks import Floats
from regret_envs.analysis.measures.losses import DOUBTS, losses
from regret_envs.analysis.measures.slips import surprises
from regret_envs.analysis.measures.stored_rows import RowChunk, numbers
from regret_envs.certificate import Cause, Term
from regret_envs.games.relabelling import cooperative_action
from regret_envs.protocol import USAGE
from regret_envs.store.schema import unpacked

TERMS = ("prediction_error", "policy_error", "policy_mismatch")
BOUNDS = ("bound", "tight_bound", "confidence_bound")
REGRETS = tuple(
    f"{prefix}{part}regret" for prefix in ("", "lookahead_") for part in ("", "belief_", "action_")
)
REGRETS += ("avoidable_regret",)
_READ = ("reward", *REGRETS, *BOUNDS, *TERMS, "unguarded_regret", "label_mass")


def measured(chunk: RowChunk) -> tuple[dict[str, Floats], dict[str, Floats]]:
    """The amounts, whose means get intervals; and the counts, of which only each cell's total is needed."""
    amounts = _amounts(chunk)
    counts = _counts(chunk, amounts) | surprises(chunk) | {name: amounts.pop(name) for name in DOUBTS}
    return amounts, {name: np.nan_to_num(column) for name, column in counts.items()}


def _amounts(chunk: RowChunk) -> dict[str, Floats]:
    table, side = chunk.table, chunk.side
    values = {name: numbers(table, name) for name in _READ} | losses(chunk)
    values["return"] = values.pop("reward")
    if side.is_two_by_two:
        values["cooperation"] = 1.0 * (numbers(table, "action") == cooperative_action(chunk.game, chunk.seat))
    if forecast := forecasts(chunk):
        squares = (forecast[0] - forecast[1]) ** 2
        values["brier"] = squares.sum(axis=1) if squares.shape[1] == 1 else squares.sum(axis=1) / 2
    return values


def _counts(chunk: RowChunk, values: dict[str, Floats]) -> dict[str, Any]:
    table, side = chunk.table, chunk.side
    regret, exact = values["regret"], numbers(table, "has_opponent_policy") == 1
    slack = (
        1e-8 * np.ptp(side.payoffs) + 1e-11 * abs(side.payoffs).max()
    )  # ten times the certificate's tolerance
    certified, cause, dominant = ~np.isnan(regret), numbers(table, "cause"), numbers(table, "dominant")
    intervened = pc.not_equal(table["intervention"], "none").fill_null(False).to_numpy()
    return {
        "rounds": np.ones(len(table)),
        "certified": certified,
        "total_regret": regret,
        "covered": regret <= values["bound"] + slack,
        "invalid": numbers(table, "bound_valid") == 0,
        "hindsight": certified & ~exact,
        "confidence_covered": exact & (regret <= values["confidence_bound"] + slack),
        "alarm": numbers(table, "drift_alarm"),
        "informed": numbers(table, "informed"),
        "has_lookahead": ~np.isnan(values["lookahead_regret"]),
        "avoidable": ~np.isnan(values["avoidable_regret"]),
        "interventions": intervened,
        **{name: numbers(table, name) for name in USAGE},
        **{f"cause_{each.name.lower()}": cause == each for each in Cause},
        **{f"dominant_{name}": dominant == each for name, each in zip(TERMS, Term, strict=True)},
    }


def truth_scores(chunk: RowChunk) -> dict[str, Floats]:
    """In a 2×2 game, how each belief did beside the true μ. All are 0 in a round without a belief."""
    table = chunk.table
    if not chunk.side.is_two_by_two or (belief := unpacked(table["belief"])) is None:
        return {}
    mu, came = unpacked(table["opponent_policy"]), numbers(table, "opponent_action") == 0
    believed = ~np.isnan(belief[:, 0])
    is_known = believed & (numbers(table, "has_opponent_policy") == 1)
    truth = np.where(is_known, np.nan if mu is None else mu[:, 0], np.nan)
    scores = {
        "believed": believed * 1.0,
        "truth_known": is_known * 1.0,
        "brier": (belief[:, 0] - came) ** 2,
        "brier_of_truth": (truth - came) ** 2,
        "belief_error": abs(belief[:, 0] - truth),
    }
    return {name: np.nan_to_num(column) for name, column in scores.items()}


def forecasts(chunk: RowChunk) -> tuple[Floats, Floats] | None:
    """The probabilities that were forecast, and whether each came true."""
    table = chunk.table
    belief = unpacked(table["belief"], chunk.side)
    if belief is None:
        return None
    return chunk.side.forecasts(belief, table["action"].to_numpy(), table["opponent_action"].to_numpy())
