"""Each cell's means in each round."""

from typing import Any

import numpy as np
import pandas as pd

from regret_envs.analysis.measures.cell_key import CellKey
from regret_envs.analysis.measures.measurements import Measurements
from regret_envs.analysis.measures.per_round import TERMS
from regret_envs.analysis.measures.sums_by_round import CURVES, SumsByRound
from regret_envs.analysis.statistics.allowance import Unseen
from regret_envs.analysis.statistics.cell_groups import allowance_for
from regret_envs.analysis.statistics.from_sums import from_sums
from regret_envs.analysis.statistics.intervals import SHARE, PossibleRange
from regret_envs.analysis.tables.layout import measures_last, told_last, with_ends, with_factors


def by_round(run: Measurements) -> pd.DataFrame:
    curves = run.sums.by_round
    means = (
        _means(curves, run.cells)
        if curves.sums
        else pd.DataFrame(columns=["round", *with_ends(CURVES)], dtype=float)
    )
    whole = run.cells[run.cells["exported"] == 0]  # a file has no rounds, and a part would mislead
    table = whole[list(CellKey._fields)].join(means, how="inner").reset_index(drop=True)
    return measures_last(with_factors(told_last(table), run), run)


def _means(curves: SumsByRound, cells: pd.DataFrame) -> pd.DataFrame:
    """Indexed by the cells' numbers."""
    keys = sorted(curves.sums)
    numbers, cell = np.unique([number for number, _ in keys], return_inverse=True)
    cells = cells.loc[numbers]
    counts = cells[["unseen", "slips_expected", "slips_seen"]].to_numpy().T
    unseen = Unseen(*np.array([cells["episodes"] / np.bincount(cell), *counts])[..., None])
    columns: dict[str, Any] = {"round": np.tile(np.arange(curves.points) * curves.span, len(cells))}
    for curve, name in enumerate(CURVES):
        sums = np.array([curves.sums[key][curve] for key in keys])
        first = np.stack([curves.first[number][curve] for number in numbers], axis=1)
        within = _in_one_round(name, cells[["range"]].to_numpy())
        estimate = from_sums(sums, cell, first, unseen, within, allowance_for(name))
        if curves.span > 1:  # the rounds of a span are not independent
            estimate.variance[:] = np.nan
        columns |= {column: values.ravel() for column, values in estimate.interval().columns(name).items()}
    return pd.DataFrame(columns, numbers.repeat(curves.points), copy=False).dropna(subset=CURVES, how="all")


def _in_one_round(name: str, payoff_range: Any) -> PossibleRange:
    if name in ("bound", "lookahead_regret", "avoidable_regret", "prediction_error"):
        return PossibleRange(0.0, np.inf, 1.0 if name in TERMS else payoff_range)
    return SHARE if name in TERMS or name.endswith("cooperation") else PossibleRange(0.0, payoff_range)
