"""The stored rows as users get them."""

from collections.abc import Iterable, Sequence

import pandas as pd
import pyarrow as pa

from regret_envs.analysis.measures.row_chunk import RowChunk
from regret_envs.store.levels import factor_column
from regret_envs.store.schema import TEXT, schema_with


def plain_rows(chunks: Iterable[RowChunk], factors: Sequence[str]) -> pd.DataFrame:
    """Names are plain text, where the chunks have them coded."""
    plain = pa.schema(
        {each.name: pa.string() if each.type == TEXT else each.type for each in schema_with(factors)}
    )
    tables = [chunk.table.select(plain.names).cast(plain) for chunk in chunks]
    return pa.concat_tables([plain.empty_table(), *tables]).to_pandas()


def named_for_users(table: pd.DataFrame, factors: Sequence[str]) -> pd.DataFrame:
    """A factor's column takes the factor's own name, unless the table has such a column already."""
    return table.rename(columns={factor_column(name): name for name in factors if name not in table})
