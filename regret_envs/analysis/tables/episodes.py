"""A tidy table of episodes, for statistics made elsewhere."""

import numpy as np
import pandas as pd

from regret_envs.analysis.measures.cell_key import CellKey
from regret_envs.analysis.measures.losses import SOURCES
from regret_envs.analysis.measures.measurements import Measurements
from regret_envs.analysis.measures.plain_rows import named_for_users
from regret_envs.analysis.measures.stored_rows import episode_ids
from regret_envs.analysis.statistics.cell_groups import CellGroups
from regret_envs.analysis.tables.summary import MEASURES
from regret_envs.store.levels import factor_column


def episodes(run: Measurements) -> pd.DataFrame:
    """An audit's factor has a column only if its level never changes within a match."""
    cells, sums, factors, _ = run.by_level[0]
    groups = CellGroups(cells, sums, np.arange(len(cells)))
    origin, episode = np.divmod(groups.measure("episode_id"), episode_ids(1, 0))
    seed = groups.measure("training_seed")
    columns = {
        "run": origin,
        "training_seed": pd.arrays.IntegerArray(seed, seed < 0),
        "episode": episode,
        "rounds": groups.measure("rounds").astype(np.int64),
    }
    for name in ("score", *MEASURES, *run.own_measures):
        top, bottom = groups.ratio(name)[:2]
        columns[name] = top / np.where(bottom == 0, np.nan, bottom)
    columns["scored_regret"] = groups.measure("loss")
    columns |= {f"regret_from_{name}": groups.measure(name) for name in SOURCES}
    columns |= {name: groups.scale(name) for name in ("range", "gap")}
    keys = cells[[*CellKey._fields, *map(factor_column, factors)]].iloc[groups.place].reset_index(drop=True)
    table = pd.concat([keys, pd.DataFrame(columns, keys.index, copy=False)], axis=1)
    in_order = (
        table.iloc[np.argsort(groups.place, kind="stable")] if (np.diff(groups.place) < 0).any() else table
    )
    return named_for_users(in_order.reset_index(drop=True), factors)
