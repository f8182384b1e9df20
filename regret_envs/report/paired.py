"""Comparing two agents on the episodes that both finished, in which their opponents drew the same numbers."""

import numpy as np
import pandas as pd

from regret_envs.report.intervals import Estimator
from regret_envs.report.summary import measure, of_its_cell


def differences(cells: pd.DataFrame, episodes: pd.DataFrame, first: str, second: str) -> pd.DataFrame:
    """The first agent's means less the second's, with a row for each measure. Every training seed counts."""
    if first == second:
        raise ValueError(f"a comparison needs two agents, and both are {first}")
    signs = cells["agent"].map({first: 1.0, second: -1.0}).where(cells["role"] == "agent")
    cells = cells.assign(sign=signs, matchup=cells.groupby(["game", "opponent", "seat"]).ngroup())
    own = episodes[~np.isnan(of_its_cell(episodes, cells, "sign"))]
    own = own.assign(**{name: of_its_cell(own, cells, name) for name in ("sign", "matchup", "range", "gap")})
    own = own[own.groupby(["matchup", "draw"])["sign"].transform("nunique") == 2]
    pairs, estimate = own.groupby(["matchup", "draw"]), Estimator(own, np.zeros(len(cells), np.int64))
    pair = pairs.ngroup().to_numpy()

    def gained(name: str) -> pd.Series:
        values = own["sign"] * measure(own, name)
        return values.where(np.bincount(pair, values.isna())[pair] == 0)

    # Each matchup is two cells, one of each agent, so each has half of its weight.
    found = {
        "score": estimate(
            (-gained("lookahead_regret") / own["range"]).to_numpy(),
            (own["gap"] / own["range"] / 2).to_numpy(),
        )
    }
    found |= {
        name: estimate(gained(name).to_numpy(), 0.5) for name in ("return", "regret", "lookahead_regret")
    }
    table = pd.DataFrame(np.array(list(found.values()))[..., 0], list(found), ["difference", "low", "high"])
    return table.assign(episodes=pairs.ngroups).rename_axis("measure")
