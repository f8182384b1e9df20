"""Two agents, measure by measure."""

import numpy as np
import pandas as pd

from regret_envs.analysis.measures.measurements import Measurements
from regret_envs.analysis.statistics.comparison import CellComparison, tested
from regret_envs.analysis.statistics.intervals import holm
from regret_envs.certificate.scored import LOOKAHEAD, ONE_STEP, scored_regret
from regret_envs.errors import unknown
from regret_envs.store.levels import factor_column


def compare(run: Measurements, first: str, second: str, told: str | None) -> pd.DataFrame:
    """The first agent's means less the second's. Every training seed counts."""
    cells = run.cells
    for agent in (first, second):
        if agent not in (known := set(cells["agent"])):
            raise unknown("agent", agent, known)
    if first == second:
        raise ValueError(f"a comparison needs two agents, and both are {first}")
    cells = cells[(cells["role"] == "agent") & cells["agent"].isin([first, second])]
    conditions = cells.groupby("told")["agent"].nunique()
    shared = [name for name in ("pool", "nothing", "opponent") if conditions.get(name) == 2]
    if told not in (None, *shared) or (cells["agent"].nunique() == 2 and not shared):
        raise ValueError(
            f"{first} and {second} were not both told {told or 'the same'}, so they cannot be compared"
        )
    told = told or next(iter(shared), "nothing")
    comparison = side_by_side(run, cells[cells["told"] == told], second)

    regrets = dict.fromkeys(
        (ONE_STEP, LOOKAHEAD, scored_regret(is_told=told != "nothing", has_lookahead=True))
    )
    measures = ["score", "return", *(kind.column for kind in regrets)]
    table = pd.concat(
        pd.DataFrame(tested(comparison.difference(name)), [name]) for name in (*measures, *run.own_measures)
    )
    table.insert(3, "episodes", comparison.episodes[0])
    # Each measure of the user's is a family of its own, so that adding one hides nothing.
    ours, own = np.split(table["p_value"].to_numpy(), [len(measures)])
    return table.assign(p_holm=[*holm(ours), *own]).rename_axis("measure")


def side_by_side(run: Measurements, cells: pd.DataFrame, second: str) -> CellComparison:
    """On the episodes that both finished. `cells` are those of two agents."""
    # Two models pair up level by level. A player that no factor varies pairs with every level.
    alike = list(cells.filter(list(map(factor_column, run.manifest.factors))).dropna(axis=1))
    sides = cells.assign(contrast=0, side=cells["agent"] == second)
    return CellComparison(sides, run.episodes, alike=alike, is_audit=run.is_audit)
