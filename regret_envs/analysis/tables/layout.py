"""Where the tables put their columns. Those of a release keep their places, so newer ones come last."""

from collections.abc import Sequence

import pandas as pd

from regret_envs.analysis.measures.measurements import Measurements
from regret_envs.store.levels import factor_column


def told_last(table: pd.DataFrame) -> pd.DataFrame:
    return moved_last(table, ("told", "levels"))


def moved_last(table: pd.DataFrame, names: Sequence[str]) -> pd.DataFrame:
    last = [name for name in names if name in table]
    return table[[*table.columns.drop(last), *last]]


def with_factors(table: pd.DataFrame, run: Measurements) -> pd.DataFrame:
    """A table of cells, with a column for each factor. An audit's cells have no levels."""
    if run.is_audit or not (factors := run.manifest.factors):
        return table
    levels = run.cells.drop_duplicates("levels").set_index("levels")
    return named_for_users(table.join(levels[list(map(factor_column, factors))], on="levels"), factors)


def named_for_users(table: pd.DataFrame, factors: Sequence[str]) -> pd.DataFrame:
    """A factor's column takes the factor's own name, unless the table has such a column already."""
    return table.rename(columns={factor_column(name): name for name in factors if name not in table})
