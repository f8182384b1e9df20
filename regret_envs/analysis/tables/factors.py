"""Means at each level of each factor, and what changing the level does."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from regret_envs.analysis.measures.cell_key import PLAYER
from regret_envs.analysis.measures.running_sums import RunningSums
from regret_envs.analysis.measures.sums_by_level import SumsByLevel
from regret_envs.analysis.statistics.estimator import Estimate, Range, columns
from regret_envs.analysis.statistics.ratios import Groups
from regret_envs.store.levels import factor_column

_MEANS = ("score", "return", "regret", "cooperation", "return_per_round", "regret_per_round")
_BY_FACTOR = ["agent", "factor", "level", "episodes", "rounds"]
_BY_FACTOR += [name + end for name in _MEANS for end in ("", "_low", "_high")] + ["role", "told"]


def named_for_users(table: pd.DataFrame, factors: Sequence[str]) -> pd.DataFrame:
    """A factor's column takes the factor's own name, unless the table has such a column already."""
    return table.rename(columns={factor_column(name): name for name in factors if name not in table})


def by_factor(cells: pd.DataFrame, running: RunningSums, is_audit: bool) -> pd.DataFrame:
    tables = []
    for factor in running.sums_by_level.factors:
        if is_audit:
            own, episodes, is_whole = _pooled(cells, running.sums_by_level, factor)
        else:
            own = cells.assign(level=cells[factor_column(factor)]).dropna(subset="level")
            episodes, is_whole = running.episodes, True
        if len(own):
            tables.append(_means(own, episodes, is_whole).assign(factor=factor))
    return pd.concat(tables, ignore_index=True)[_BY_FACTOR] if tables else pd.DataFrame(columns=_BY_FACTOR)


def _means(cells: pd.DataFrame, episodes: pd.DataFrame, is_whole: bool) -> pd.DataFrame:
    """A row for each player and level. Sums over an episode need `is_whole`: no episode changes level."""
    grouped = cells.reindex(columns=dict.fromkeys([*cells, "rounds"])).groupby([*PLAYER, "level"], sort=False)
    groups = Groups(cells, episodes, grouped.ngroup())
    counts, estimate = grouped[["episodes", "rounds"]].sum().astype(int), groups.estimate
    table: dict[str, Any] = dict(counts)
    lost = estimate(*groups.lost())
    table |= columns("score", Estimate(1 - lost.mean, low=1 - lost.high, high=1 - lost.low))
    table |= columns("cooperation", estimate(*groups.in_a_round("cooperation")))
    most = grouped["range"].max().to_numpy()
    for name, within in (("return", Range(size=most)), ("regret", Range(0.0, most))):
        complete = np.where(estimate.everywhere(groups.measure(name)), 1, np.nan)
        whole = np.array(estimate(*groups.in_an_episode(name))) * (complete if is_whole else np.nan)
        each = np.array(estimate(groups.measure(name), groups.measure("rounds"), within)) * complete
        table |= columns(name, Estimate(*whole)) | columns(f"{name}_per_round", Estimate(*each))
    return pd.DataFrame(table, counts.index).reset_index()


def _pooled(
    cells: pd.DataFrame, sums_by_level: SumsByLevel, factor: str
) -> tuple[pd.DataFrame, pd.DataFrame, bool]:
    """An audit's cells and episodes, regrouped into one cell for each player and level.

    A log has no design, so each match counts the same. The third value says whether every match stays at
    one level throughout.
    """
    level, levels = pd.factorize(sums_by_level.levels[factor])
    sums = sums_by_level.table.assign(levels=level[sums_by_level.table["levels"]])
    sums = sums.groupby(["cell", "episode_id", "levels"], sort=False).sum(min_count=1).reset_index()
    sums = sums.assign(training_seed=-1)
    is_whole = not sums.duplicated(["cell", "episode_id"]).any()
    sums = sums[sums["levels"] >= 0]  # -1 is a missing level

    by_cell = sums.groupby(["cell", "levels"], sort=False)
    parts = by_cell["rounds"].agg(episodes="size", rounds="sum").reset_index()
    limits = {
        "range": "max",
        "least_return": "min",
        "most_return": "max",
        "most_regret": "max",
        "unseen": "max",
    }
    parts = parts.join(cells[[*PLAYER, *limits]], on="cell")
    grouped = parts.assign(level=np.asarray(levels, object)[parts["levels"]]).groupby([*PLAYER, "level"])
    pooled = grouped.agg(limits | {"episodes": "sum", "rounds": "sum"}).reset_index()
    sums = sums.assign(cell=grouped.ngroup().to_numpy()[by_cell.ngroup()])
    return pooled.assign(stream=0, gap=np.nan, worst=np.nan), sums, is_whole
