"""Each agent's score on puzzles, at each combination of levels and by the number of rounds that were left."""

import numpy as np
import pandas as pd

from regret_envs.analysis.measures.measurements import Measurements
from regret_envs.analysis.statistics.cell_groups import CellGroups, numbered

_KEYS = ["agent", "levels", "rounds_left"]


def by_rounds_left(run: Measurements) -> pd.DataFrame:
    """A pair counts at the larger of its twins' numbers, and the pairs of all skills weigh the same.

    Twins are never split, for only together do they score 0 for an agent that ignores their difference.
    """
    episodes = run.episodes
    if episodes.empty:
        return pd.DataFrame(columns=[*_KEYS, "pairs", "score", "score_low", "score_high"])
    pairs = map(run.source.twins, run.cells["game"][episodes["cell"]], episodes["episode_id"])
    left = [max(each.rounds_left for each in twins) for twins in pairs]
    part, parts = pd.MultiIndex.from_arrays([episodes["cell"], left]).factorize()
    cells = run.cells.loc[parts.get_level_values(0)].assign(rounds_left=parts.get_level_values(1))
    cells = cells.reset_index(drop=True)
    group = numbered(cells, _KEYS)
    score = CellGroups(cells, episodes.assign(cell=part), group, merged=group).interval("score")
    table = cells[_KEYS].drop_duplicates().assign(pairs=np.bincount(group[part]), **score.columns("score"))
    return table.iloc[np.lexsort((table["rounds_left"], numbered(table, _KEYS[:-1])))].reset_index(drop=True)
