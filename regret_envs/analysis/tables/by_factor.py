"""Means at each level of each factor."""

from typing import Any

import numpy as np
import pandas as pd

from regret_envs.analysis.measures.by_level import CellsByLevel
from regret_envs.analysis.measures.cell_key import PLAYER
from regret_envs.analysis.measures.measurements import Measurements
from regret_envs.analysis.statistics.cell_groups import CellGroups
from regret_envs.store.levels import factor_column

_OF_AN_EPISODE = ("score", "return", "regret")
_MEANS = (*_OF_AN_EPISODE, "cooperation", "return_per_round", "regret_per_round")
_COLUMNS = ["agent", "factor", "level", "episodes", "rounds"]
_COLUMNS += [name + end for name in _MEANS for end in ("", "_low", "_high")] + ["role", "told"]


def by_factor(run: Measurements) -> pd.DataFrame:
    splits = {factor: split for split in run.by_level for factor in split.factors}
    tables = [_means(splits[factor], factor, run.is_audit) for factor in run.manifest.factors]
    tables = [table for table in tables if len(table)]
    return pd.concat(tables, ignore_index=True)[_COLUMNS] if tables else pd.DataFrame(columns=_COLUMNS)


def _means(split: CellsByLevel, factor: str, is_audit: bool) -> pd.DataFrame:
    """A row for each player and level. A log has no design, so there each match counts the same."""
    cells = split.cells.assign(level=split.cells[factor_column(factor)]).dropna(subset="level")
    grouped = cells.reindex(columns=[*PLAYER, "level", "episodes", "rounds"]).groupby(
        [*PLAYER, "level"], sort=is_audit
    )
    group = grouped.ngroup().to_numpy(np.int64)
    groups = CellGroups(cells, split.episodes, group, merged=group if is_audit else None)
    counts = grouped.sum().astype(int)
    table: dict[str, Any] = dict(counts)
    for name in _MEANS:
        table |= groups.interval(name).where(split.is_whole or name not in _OF_AN_EPISODE).columns(name)
    return pd.DataFrame(table, counts.index).reset_index().assign(factor=factor)
