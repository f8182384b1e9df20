"""How often each agent's forecasts came true."""

import pandas as pd

from regret_envs.analysis.measures.cell_key import PLAYER
from regret_envs.analysis.measures.measurements import Measurements
from regret_envs.analysis.tables.layout import told_last


def calibration(run: Measurements) -> pd.DataFrame:
    rows = [
        (*agent, int(count), forecast / count, outcome / count)
        for agent, bins in run.sums.calibration.items()
        for count, forecast, outcome in bins.T
        if count
    ]
    table = told_last(pd.DataFrame(rows, columns=[*PLAYER, "forecasts", "forecast", "frequency"]))
    return table if (run.cells["told"] != "nothing").any() else table.drop(columns="told")
