"""The episodes that failed."""

import pandas as pd

from regret_envs.analysis.measures.measurements import Measurements
from regret_envs.analysis.tables.layout import with_factors
from regret_envs.store.levels import levels_text

_COLUMNS = [
    "agent",
    "game",
    "opponent",
    "seat",
    "episode",
    "round",
    "player",
    "reason",
    "info",
    "told",
    "levels",
]


def failures(run: Measurements) -> pd.DataFrame:
    rows = []
    for failure in run.failures:
        cell = failure["cell"]
        rows.append(
            cell
            | failure
            | {"seat": cell["seat"], "info": failure["infos"], "levels": levels_text(cell["levels"])}
        )
    return with_factors(pd.DataFrame(rows, columns=_COLUMNS), run)
