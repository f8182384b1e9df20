"""Where the tables put their columns. Those of a release keep their places, so newer ones come last."""

from collections.abc import Mapping, Sequence

import pandas as pd

from regret_envs.analysis.measures.measurements import Measurements
from regret_envs.analysis.measures.plain_rows import named_for_users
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


def measures_last(table: pd.DataFrame, run: Measurements) -> pd.DataFrame:
    return moved_last(table, with_ends(["expected_cooperation", *run.own_measures]))


def with_ends(names: Sequence[str]) -> list[str]:
    """The columns of these measures and of their intervals."""
    return [name + end for name in names for end in ("", "_low", "_high")]


def check_new_measures(measures: Mapping[str, object], run: Measurements, tables: list[pd.DataFrame]) -> None:
    """A user's measure may replace another of the user's, but no other column."""
    taken = {column for table in tables for column in table} | set(run.manifest.factors)
    for name, measure in measures.items():
        if not callable(measure):
            raise ValueError(
                f"the measure {name} must be a function of an episode's rows, not {measure!r:.60}"
            )
        if name not in run.own_measures and (clashes := taken.intersection(with_ends([name]))):
            raise ValueError(
                f"the tables have a column {min(clashes)} already: give your measure another name"
            )
        taken.update(with_ends([name]))
