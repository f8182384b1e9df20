"""The stored rows, all at once."""

import pandas as pd
import pyarrow as pa

from regret_envs.analysis.measures.cell_key import CellKey
from regret_envs.analysis.measures.measurements import Measurements
from regret_envs.analysis.tables.layout import named_for_users
from regret_envs.store.levels import factor_column
from regret_envs.store.schema import TEXT, schema_with


def rounds(run: Measurements) -> pd.DataFrame:
    factors = run.manifest.factors
    plain = pa.schema(
        {each.name: pa.string() if each.type == TEXT else each.type for each in schema_with(factors)}
    )
    tables = [chunk.table.select(plain.names).cast(plain) for chunk in run.source.chunks()]
    rows = pa.concat_tables([plain.empty_table(), *tables]).to_pandas()
    order = [*CellKey._fields[:-1], *map(factor_column, [] if run.is_audit else factors), "training_seed"]
    return named_for_users(rows.sort_values(order, kind="stable", ignore_index=True), factors)
