"""Comparing two agents on the episodes that both finished, in which their opponents drew the same numbers."""

import numpy as np
import pandas as pd

from regret_envs.report.intervals import Estimator
from regret_envs.report.summary import measure

_COMPARED = ("return", "regret", "lookahead_regret")


def differences(cells: pd.DataFrame, episodes: pd.DataFrame, first: str, second: str) -> pd.DataFrame:
    """The first agent's means less the second's, with a row for each measure."""
    matchup = cells.groupby(["game", "opponent", "seat"]).ngroup()
    pairs = _episodes_of(first, cells, episodes, matchup).merge(
        _episodes_of(second, cells, episodes, matchup), on=["matchup", "draw"], suffixes=("", "_other")
    )
    # Training seeds are paired in order, unless one agent has a single one, which then meets them all.
    pairs = pairs[(pairs["seed"] == pairs["seed_other"]) | (pairs[["seed", "seed_other"]].min(axis=1) < 0)]
    units = {
        "cell": pairs["matchup"],
        "draw": pairs["draw"],
        "training_seed": pairs[["seed", "seed_other"]].max(axis=1),
    }
    estimate = Estimator(pd.DataFrame(units).astype(np.int64), np.zeros(matchup.max() + 1, np.int64))
    gained = {name: (pairs[name] - pairs[f"{name}_other"]).to_numpy(float) for name in _COMPARED}
    scale, gap = pairs["range"].to_numpy(float), pairs["gap"].to_numpy(float)
    found = {"score": estimate(-gained["lookahead_regret"] / scale, gap / scale)}
    found |= {name: estimate(values) for name, values in gained.items()}
    table = pd.DataFrame(np.array(list(found.values()))[..., 0], list(found), ["difference", "low", "high"])
    return table.assign(episodes=len(pairs)).rename_axis("measure")


def _episodes_of(agent: str, cells: pd.DataFrame, episodes: pd.DataFrame, matchup: pd.Series) -> pd.DataFrame:
    own = episodes[episodes["cell"].isin(cells.index[(cells["agent"] == agent) & (cells["role"] == "agent")])]
    seeds = own.groupby("cell")["training_seed"]
    return pd.DataFrame(
        {
            "matchup": own["cell"].map(matchup),
            "draw": own["draw"],
            "seed": seeds.rank(method="dense").where(seeds.transform("nunique") > 1, -1),
            **{name: own["cell"].map(cells[name]) for name in ("range", "gap")},
            **{name: measure(own, name) for name in _COMPARED},
        }
    )
