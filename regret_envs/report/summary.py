"""The table of means, for each cell or for each agent. docs/runs.md defines the columns."""

from typing import Any

import numpy as np
import pandas as pd

from regret_envs.report.intervals import Estimate, Estimator, columns
from regret_envs.report.measures import BOUNDS, REGRETS, SOURCES, TERMS
from regret_envs.runs.rows import USAGE

_FOR_AN_EPISODE = ("return", *REGRETS, *BOUNDS, "unguarded_regret")
_FOR_A_ROUND = (*TERMS, "cooperation", "brier", "label_mass")
_CAUSES = tuple(f"cause_{name}" for name in ("none", "belief", "action", "unknown"))
_DOMINANTS = tuple(f"dominant_{name}" for name in TERMS)
_WHOLE = ("episodes", "failed", "spoiled", "unplayed", "rounds")
_COUNTS = (*_WHOLE, *USAGE, *_CAUSES, *_DOMINANTS, "certified", "total_regret", "covered", "invalid")
_COUNTS += ("hindsight", "confidence_covered", "alarm", "informed", "interventions")


def measure(episodes: pd.DataFrame, name: str) -> Any:
    return episodes[name].to_numpy() if name in episodes else np.nan


def of_its_cell(episodes: pd.DataFrame, cells: pd.DataFrame, name: str) -> Any:
    return cells[name].sort_index().to_numpy(float)[episodes["cell"].to_numpy()]


def summarise(cells: pd.DataFrame, episodes: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    """A row for each group of cells, in which each cell counts the same."""
    grouped = cells.reindex(columns=dict.fromkeys([*cells, *_COUNTS])).groupby(by, sort=False)
    estimate = Estimator(episodes, grouped.ngroup().sort_index().to_numpy())
    counts = grouped[list(_COUNTS)].sum()
    certified = counts["certified"].where(counts["certified"] > 0)
    table: dict[str, Any] = {"informed": counts["informed"] > 0, "method": grouped["method"].first()}
    table |= {name: counts[name].astype(int) for name in _WHOLE}

    scale, gap = of_its_cell(episodes, cells, "range"), of_its_cell(episodes, cells, "gap")
    lost = estimate(measure(episodes, "lookahead_regret") / scale, gap / scale)
    table |= columns("score", Estimate(1 - lost.mean, 1 - lost.high, 1 - lost.low))
    for name in _FOR_AN_EPISODE:
        # Sums over different episodes must not stand side by side.
        complete = np.where(estimate.everywhere(values := measure(episodes, name)), 1, np.nan)
        table |= columns(name, Estimate(*(np.array(estimate(values)) * complete)))
    for name in _FOR_A_ROUND:
        table |= columns(name, estimate(measure(episodes, name), measure(episodes, "rounds")))
    # Where some cells have a score, only they are scored, and so only they are explained.
    is_scored = grouped["gap"].transform("count").sort_index().to_numpy()[episodes["cell"].to_numpy()] > 0
    loss = np.where(is_scored & np.isnan(gap), np.nan, measure(episodes, "loss") / scale)
    table["scored_regret"] = estimate(loss * scale).mean
    shares = {name: estimate(measure(episodes, name) / scale, loss) for name in SOURCES}
    for name, share in shares.items():
        table |= columns(f"{name}_share", share)
    table["cause"] = _largest({name.replace("_", "-"): each.mean for name, each in shares.items()}, "none")
    table["cause"] = np.where(np.isnan(table["scored_regret"]), None, table["cause"])
    table["dominant"] = _largest({name: counts[f"dominant_{name}"] / certified for name in TERMS}, None)

    table |= {name: counts[name] / certified for name in (*_CAUSES, *_DOMINANTS)}
    exact = certified - counts["hindsight"]
    table |= {
        "total_regret": counts["total_regret"].where(certified > 0),
        "coverage": counts["covered"] / certified,
        "bound_valid": counts["invalid"] == 0,
        "hindsight": counts["hindsight"] / certified,
        "confidence_coverage": counts["confidence_covered"] / exact.where(exact > 0),
        "confidence_context": grouped["confidence_context"].agg(
            lambda names: "; ".join(names.dropna().unique())
        ),
        "drift_alarm": counts["alarm"] > 0,
        "interventions": counts["interventions"].astype(int),
        **{name: counts[name].where(counts[name] > 0).astype("Int64") for name in USAGE},
    }
    return pd.DataFrame(table, counts.index).reset_index()


def _largest(options: dict[str, Any], otherwise: str | None) -> Any:
    values = np.nan_to_num(np.array(list(options.values()), float), nan=-np.inf)
    return np.where(values.max(axis=0) > 0, np.array(list(options), object)[values.argmax(axis=0)], otherwise)
