"""Each cell's means in each round."""

from typing import Any

import numpy as np
import pandas as pd

from regret_envs.analysis.measures.cell_key import CellKey
from regret_envs.analysis.measures.measurements import Measurements
from regret_envs.analysis.measures.per_round import TERMS
from regret_envs.analysis.measures.sums_by_round import CURVES, SumsByRound
from regret_envs.analysis.statistics.estimator import from_sums
from regret_envs.analysis.statistics.intervals import SHARE, PossibleRange
from regret_envs.analysis.tables.layout import told_last, with_factors


def by_round(run: Measurements) -> pd.DataFrame:
    curves = run.sums.by_round
    means = _means(curves, run.cells) if curves.sums else pd.DataFrame()
    table = run.cells[list(CellKey._fields)].join(means, how="inner").reset_index(drop=True)
    return with_factors(told_last(table), run)


def _means(curves: SumsByRound, cells: pd.DataFrame) -> pd.DataFrame:
    """Indexed by the cells' numbers."""
    keys = sorted(curves.sums)
    numbers, cell = np.unique([number for number, _ in keys], return_inverse=True)
    cells = cells.loc[numbers]
    unseen = (cells["unseen"] * np.bincount(cell) / cells["episodes"]).clip(upper=1).to_numpy()[:, None]
    columns: dict[str, Any] = {"round": np.tile(np.arange(curves.points) * curves.span, len(cells))}
    for curve, name in enumerate(CURVES):
        sums = np.array([curves.sums[key][curve] for key in keys])
        estimate = from_sums(sums, cell, unseen, _in_one_round(name, cells[["range"]].to_numpy()))
        if curves.span > 1:  # the rounds of a span are not independent
            estimate.variance[:] = np.nan
        columns |= {column: values.ravel() for column, values in estimate.interval().columns(name).items()}
    return pd.DataFrame(columns, numbers.repeat(curves.points), copy=False).dropna(subset=CURVES, how="all")


def _in_one_round(name: str, payoff_range: Any) -> PossibleRange:
    if name in ("bound", "lookahead_regret", "avoidable_regret", "prediction_error"):
        return PossibleRange(0.0, np.inf, 1.0 if name in TERMS else payoff_range)
    return SHARE if name in (*TERMS, "cooperation") else PossibleRange(0.0, payoff_range)
