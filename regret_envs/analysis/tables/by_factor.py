"""Means at each level of each factor."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from regret_envs.analysis.measures.by_level import CellsByLevel
from regret_envs.analysis.measures.cell_key import PLAYER
from regret_envs.analysis.measures.measurements import Measurements
from regret_envs.analysis.statistics.cell_groups import CellGroups
from regret_envs.analysis.tables.layout import with_ends
from regret_envs.store.levels import factor_column

_OVER_ROUNDS = ("cooperation", "return_per_round", "regret_per_round")
_MEANS = ("score", "return", "regret", *_OVER_ROUNDS)


def by_factor(run: Measurements) -> pd.DataFrame:
    splits = {factor: split for split in run.by_level for factor in split.factors}
    later = ("expected_cooperation", *run.own_measures)
    columns = [
        "agent",
        "factor",
        "level",
        "episodes",
        "rounds",
        *with_ends(_MEANS),
        "role",
        "told",
        *with_ends(later),
    ]
    tables = [
        _means(splits[factor], factor, (*_MEANS, *later), run.is_audit) for factor in run.manifest.factors
    ]
    tables = [table for table in tables if len(table)]
    return pd.concat(tables, ignore_index=True)[columns] if tables else pd.DataFrame(columns=columns)


def _means(split: CellsByLevel, factor: str, names: Sequence[str], is_audit: bool) -> pd.DataFrame:
    """A row for each player and level. A log has no design, so there each match counts the same."""
    cells = split.cells.assign(level=split.cells[factor_column(factor)]).dropna(subset="level")
    grouped = cells.reindex(columns=[*PLAYER, "level", "episodes", "rounds"]).groupby(
        [*PLAYER, "level"], sort=is_audit
    )
    group = grouped.ngroup().to_numpy(np.int64)
    groups = CellGroups(cells, split.episodes, group, merged=group if is_audit else None)
    counts = grouped.sum().astype(int)
    table: dict[str, Any] = dict(counts)
    for name in names:
        is_known = split.is_whole or name in (*_OVER_ROUNDS, "expected_cooperation")
        table |= groups.interval(name).where(is_known).columns(name)
    return pd.DataFrame(table, counts.index).reset_index().assign(factor=factor)
