"""A tidy table of episodes, for statistics made elsewhere."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from regret_envs.analysis.measures.cell_key import CellKey
from regret_envs.analysis.measures.measurements import Measurements
from regret_envs.analysis.measures.plain_rows import named_for_users
from regret_envs.analysis.measures.stored_rows import episode_ids
from regret_envs.analysis.statistics.cell_groups import CellGroups
from regret_envs.analysis.tables.summary import MEASURES
from regret_envs.certificate.diagnosis import SOURCES
from regret_envs.store.levels import factor_column

_ROWS_AT_ONCE = 20_000


def episodes(run: Measurements) -> pd.DataFrame:
    return pd.concat(episodes_in_pieces(run), ignore_index=True)


def episodes_in_pieces(run: Measurements) -> Iterator[pd.DataFrame]:
    """So that a file of a million episodes can be written without holding them. There is always one piece.

    An audit's factor has a column only if its level never changes within a match.
    """
    cells, sums, factors, _ = run.by_level[0]
    order = np.argsort(cells.index.get_indexer(sums["cell"]), kind="stable")
    for rows in np.array_split(order, 1 + len(order) // _ROWS_AT_ONCE):
        own = sums.iloc[rows]
        yield _piece(cells.loc[own["cell"].unique()], own, factors, list(run.own_measures))


def _piece(
    cells: pd.DataFrame, sums: pd.DataFrame, factors: list[str], own_measures: list[str]
) -> pd.DataFrame:
    groups = CellGroups(cells, sums, np.arange(len(cells)))
    origin, episode = np.divmod(groups.measure("episode_id"), episode_ids(1, 0))
    seed = groups.measure("training_seed")
    columns = {
        "run": origin,
        "training_seed": pd.arrays.IntegerArray(seed, seed < 0),
        "episode": episode,
        "rounds": groups.measure("rounds").astype(np.int64),
    }
    for name in ("score", *MEASURES, *own_measures):
        top, bottom = groups.ratio(name)[:2]
        columns[name] = top / np.where(bottom == 0, np.nan, bottom)
    columns["scored_regret"] = groups.measure("loss")
    columns |= {f"regret_from_{name}": groups.measure(name) for name in SOURCES}
    columns |= {name: groups.scale(name) for name in ("range", "gap")}
    keys = cells[[*CellKey._fields, *map(factor_column, factors)]].iloc[groups.place].reset_index(drop=True)
    table = pd.concat([keys, pd.DataFrame(columns, keys.index, copy=False)], axis=1)
    return named_for_users(table, factors)
