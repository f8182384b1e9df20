"""What each level of a factor changes."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from regret_envs.analysis.measures.measurements import Measurements
from regret_envs.analysis.statistics.comparison import CellComparison, tested
from regret_envs.analysis.statistics.intervals import holm
from regret_envs.store.levels import factor_column

ALL_MODELS = "(all)"
_COLUMNS = ["agent", "told", "factor", "level", "baseline", "measure", "episodes"]
_COLUMNS += ["difference", "low", "high", "p_value"]


def effects(run: Measurements) -> pd.DataFrame:
    """Each level of each factor less its first, for each agent that they vary and for all together."""
    cells, factors = run.cells, run.manifest.factors
    cells = cells[(cells["role"] == "agent") & cells["agent"].isin(list(run.manifest.variants))]
    rows = []
    for told, everyone in cells.groupby("told", sort=False):
        agents = list(everyone.groupby("agent", sort=False))
        if len(agents) > 1:
            agents.insert(0, (ALL_MODELS, everyone))
        for agent, own in agents:
            for factor in factors:
                others = ["agent", *(factor_column(other) for other in factors if other != factor)]
                rows += [
                    [agent, told, factor, *row]
                    for row in _contrasts(own, run.episodes, factor_column(factor), others)
                ]
    table = pd.DataFrame(rows, columns=_COLUMNS)
    return table.assign(p_holm=holm(table["p_value"].to_numpy(float)))


def _contrasts(
    cells: pd.DataFrame, episodes: pd.DataFrame, column: str, alike: list[str]
) -> Iterator[list[Any]]:
    levels = list(cells[column].dropna().unique())
    for level in levels[1:]:
        both = cells[cells[column].isin([level, levels[0]])]
        comparison = CellComparison(
            both.assign(contrast=0, side=both[column] != level), episodes, alike=alike
        )
        measures = ["score" if (both["gap"] > 0).any() else "return", "regret"]
        measures += ["cooperation"] * (not np.isnan(comparison.groups.measure("cooperation")).all())
        for measure in measures:
            found = tested(comparison.difference(measure))
            yield [level, levels[0], measure, comparison.episodes[0], *(each[0] for each in found.values())]
