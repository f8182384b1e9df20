"""How often each action was played in each cell."""

import numpy as np
import pandas as pd

from regret_envs.analysis.measures.cell_key import CellKey
from regret_envs.analysis.measures.measurements import Measurements
from regret_envs.analysis.statistics.cell_groups import CellGroups
from regret_envs.analysis.statistics.estimator import Ratio
from regret_envs.analysis.statistics.intervals import SHARE
from regret_envs.analysis.tables.layout import told_last, with_factors


def actions(run: Measurements) -> pd.DataFrame:
    cells, (episode, action, times) = run.cells[list(CellKey._fields)], run.sums.actions
    groups = CellGroups(run.cells, run.episodes, np.arange(len(cells)))
    labels = [
        run.source.games[game].labels[seat] for game, seat in zip(cells["game"], cells["seat"], strict=True)
    ]
    tables = []
    for number in range(max(map(len, labels))):
        played = np.bincount(episode[action == number], times[action == number], len(run.episodes))
        frequency = groups.estimate(Ratio(played, groups.measure("rounds"), SHARE)).interval()
        names = [own[number] if number < len(own) else None for own in labels]
        table = cells.assign(action=number, label=names, **frequency.columns("frequency"))
        tables.append(table.dropna(subset="label"))
    return with_factors(told_last(pd.concat(tables).loc[cells.index].reset_index(drop=True)), run)
