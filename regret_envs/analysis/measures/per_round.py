"""What the report reads from each round. NaN is what is not known."""

from typing import Any

import numpy as np
import pyarrow.compute as pc

from regret_envs._checks import Floats
from regret_envs.analysis.measures.losses import losses
from regret_envs.analysis.measures.row_chunk import RowChunk
from regret_envs.analysis.measures.slips import surprises
from regret_envs.certificate import Cause, Term
from regret_envs.certificate.diagnosis import DOUBTS
from regret_envs.certificate.scored import ONE_STEP
from regret_envs.certificate.ties import tolerance
from regret_envs.certificate.tolerances import TIE
from regret_envs.games.relabelling import cooperative_action
from regret_envs.protocol import USAGE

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
    return amounts, counts


def _amounts(chunk: RowChunk) -> dict[str, Floats]:
    values = {name: chunk.numbers(name) for name in _READ} | losses(chunk)
    values["return"] = values.pop("reward")
    if chunk.shows_habits:
        cooperative = cooperative_action(chunk.game, chunk.seat)
        values["cooperation"] = 1.0 * (chunk.action == cooperative)
        if chunk.policy is not None:
            values["expected_cooperation"] = chunk.policy[:, cooperative]
    if chunk.puzzles:  # twins' best moves differ, so a pair's sum is 0 for an agent that plays both alike
        best = [each.values.argmax() for each in chunk.puzzles]
        values["pair_score"] = chunk.played(chunk.scored).policy[np.arange(len(chunk)), best] - 0.5
    if forecast := chunk.forecasts:
        squares = (forecast[0] - forecast[1]) ** 2
        values["brier"] = squares.sum(axis=1) if squares.shape[1] == 1 else squares.sum(axis=1) / 2
    return values


def _counts(chunk: RowChunk, values: dict[str, Floats]) -> dict[str, Any]:
    regret, exact = values["regret"], chunk.has_truth
    least = regret / TIE - 10 * tolerance(chunk.payoffs)  # the least that it can be, given rounding
    certified, cause, dominant = ~np.isnan(regret), chunk.numbers("cause"), chunk.numbers("dominant")
    intervened = pc.not_equal(chunk.table["intervention"], "none").fill_null(False).to_numpy()
    return {
        "rounds": np.ones(len(chunk)),
        "certified": certified,
        "total_regret": regret,
        "covered": least <= values["bound"],
        "invalid": chunk.numbers("bound_valid") == 0,
        "hindsight": certified & ~exact,
        "confidence_covered": exact & (least <= values["confidence_bound"]),
        "alarm": chunk.numbers("drift_alarm"),
        "informed": chunk.numbers("informed"),
        "has_lookahead": np.full(len(chunk), chunk.scored != ONE_STEP),
        "avoidable": ~np.isnan(values["avoidable_regret"]),
        "interventions": intervened,
        "unusable": chunk.table["unusable"].is_valid().to_numpy(),
        **{name: chunk.numbers(name) for name in USAGE},
        **{f"cause_{each.name.lower()}": cause == each for each in Cause},
        **{f"dominant_{name}": dominant == each for name, each in zip(TERMS, Term, strict=True)},
    }


def truth_scores(chunk: RowChunk) -> dict[str, Floats]:
    """In a 2×2 game, how each belief did beside the true μ. All are 0 in a round without a belief."""
    if not chunk.shows_habits or (belief := chunk.belief) is None:
        return {}
    mu, came = chunk.truth, chunk.reply == 0
    believed = ~np.isnan(belief[:, 0])
    is_known = believed & chunk.has_truth
    truth = np.where(is_known, np.nan if mu is None else mu[:, 0], np.nan)
    scores = {
        "believed": believed * 1.0,
        "truth_known": is_known * 1.0,
        "brier": (belief[:, 0] - came) ** 2,
        "brier_of_truth": (truth - came) ** 2,
        "belief_error": abs(belief[:, 0] - truth),
    }
    return {name: np.nan_to_num(column) for name, column in scores.items()}
