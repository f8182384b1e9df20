"""The table of means, for each cell, game or agent. docs/runs.md defines the columns."""

from typing import Any

import numpy as np
import pandas as pd

from regret_envs.analysis.measures.cell_key import CellKey
from regret_envs.analysis.measures.measurements import Measurements
from regret_envs.analysis.measures.per_round import BOUNDS, REGRETS, TERMS
from regret_envs.analysis.statistics.cell_groups import MEANS_OVER_ROUNDS, CellGroups
from regret_envs.analysis.statistics.estimator import Ratio
from regret_envs.analysis.statistics.intervals import SHARE
from regret_envs.analysis.tables.layout import measures_last, told_last, with_factors
from regret_envs.certificate.diagnosis import SOURCES
from regret_envs.protocol import USAGE
from regret_envs.store.spending import SPENDING

ONE_EPISODE = "a cell has only one episode"
MEASURES = ("return", *REGRETS, *BOUNDS, "unguarded_regret", *MEANS_OVER_ROUNDS)
_CAUSES = tuple(f"cause_{name}" for name in ("none", "belief", "action", "unknown"))
_DOMINANTS = tuple(f"dominant_{name}" for name in TERMS)
_WHOLE = ("episodes", "failed", "spoiled", "unplayed", "rounds")
_COUNTS = (*_WHOLE, *USAGE, *_CAUSES, *_DOMINANTS, "certified", "total_regret", "covered", "invalid")
_COUNTS += ("hindsight", "confidence_covered", "alarm", "informed", "interventions")


def summary(run: Measurements) -> pd.DataFrame:
    known = {name: run.cells[name].to_numpy() for name in ("range", "gap")}
    table = summarise(run, list(CellKey._fields), known | {"reference": run.source.reference})
    return measures_last(with_factors(table, run), run)


def by_game(run: Measurements) -> pd.DataFrame:
    table = summarise(run, ["agent", "role", "family", "told"], {})
    return measures_last(table.rename(columns={"family": "game"}), run)


def explained(cells: pd.DataFrame, by: list[str]) -> pd.Series:
    """The cells from which each group's shares come. One-step regret is never added to a longer kind."""
    has_lookahead = cells.reindex(columns=["has_lookahead"])["has_lookahead"] > 0
    level = 1 * has_lookahead + (has_lookahead & cells["gap"].notna())
    return level == level.groupby([cells[name] for name in by]).transform("max")


def summarise(run: Measurements, by: list[str], more: dict[str, Any]) -> pd.DataFrame:
    """A row for each group of cells, in which each cell counts the same. `more` has columns to add."""
    cells = run.cells
    grouped = cells.reindex(columns=dict.fromkeys([*cells, *_COUNTS, *SPENDING])).groupby(by, sort=False)
    groups = CellGroups(cells, run.episodes, grouped.ngroup().to_numpy())
    estimate, counts = groups.estimate, grouped[list(_COUNTS)].sum()
    certified = counts["certified"].where(counts["certified"] > 0)
    methods = _listed(cells["method"], grouped.ngroup())
    table: dict[str, Any] = {"informed": counts["informed"] > 0, "method": [each or None for each in methods]}
    table |= {name: counts[name].astype(int) for name in _WHOLE}

    # Against one member of a pool, avoidable regret is no difference of returns.
    has_score = "opponent" not in by or grouped["pool_size"].max().to_numpy() <= 1
    if run.source.puzzles:  # skills are played in turn and differ in difficulty, so a mean needs them all
        has_score &= grouped["episodes"].min().to_numpy() > 0
    table |= groups.interval("score").where(has_score).columns("score")
    for name in (*MEASURES, *run.own_measures):
        table |= groups.interval(name).columns(name)
    scale = groups.scale("range")
    loss = np.where(groups.of_its_cell(explained(cells, by)), groups.measure("loss"), np.nan)
    table["scored_regret"] = estimate.mean(Ratio(loss))
    shares = {name: estimate(Ratio(groups.measure(name) / scale, loss / scale, SHARE)) for name in SOURCES}
    for name, share in shares.items():
        table |= share.interval().columns(f"{name}_share")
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
        "confidence_context": _listed(cells["confidence_context"], grouped.ngroup()),
        "drift_alarm": counts["alarm"] > 0,
        "interventions": counts["interventions"].astype(int),
        **{name: counts[name].where(counts[name] > 0).astype("Int64") for name in USAGE},
        "no_interval": [
            ONE_EPISODE if alone else None
            for alone in (counts["episodes"] > 0) & np.isnan(table["return_low"])
        ],
    }
    spent = grouped[list(SPENDING)].sum(min_count=1)
    table |= {name: spent[name].astype(float if name == "cost" else "Int64") for name in SPENDING}
    means = told_last(pd.DataFrame(table, counts.index).reset_index())
    return pd.concat([means, pd.DataFrame(more, means.index)], axis=1)


def _listed(names: pd.Series, groups: pd.Series) -> list[str]:
    """The different names in each group."""
    found: list[dict[str, None]] = [{} for _ in range(groups.nunique())]
    for group, name in zip(groups[names.notna()], names.dropna(), strict=True):
        found[group][name] = None
    return ["; ".join(each) for each in found]


def _largest(options: dict[str, Any], otherwise: str | None) -> Any:
    values = np.nan_to_num(np.array(list(options.values()), float), nan=-np.inf)
    return np.where(values.max(axis=0) > 0, np.array(list(options), object)[values.argmax(axis=0)], otherwise)
