"""The stored rows, all at once."""

import pandas as pd

from regret_envs.analysis.measures.cell_key import CellKey
from regret_envs.analysis.measures.measurements import Measurements
from regret_envs.analysis.measures.plain_rows import named_for_users, plain_rows
from regret_envs.store.levels import factor_column


def rounds(run: Measurements) -> pd.DataFrame:
    factors = run.manifest.factors
    rows = plain_rows(run.source.chunks(), factors)
    order = [*CellKey._fields[:-1], *map(factor_column, [] if run.is_audit else factors), "training_seed"]
    return named_for_users(rows.sort_values(order, kind="stable", ignore_index=True), factors)
