"""The package's estimator, for a table of matches that several audits have been joined into."""

import numpy as np
import pandas as pd

from regret_envs.analysis.statistics.allowance import Allowance
from regret_envs.analysis.statistics.cell_groups import numbered
from regret_envs.analysis.statistics.comparison import DIFFERENCE
from regret_envs.analysis.statistics.estimator import Estimator, Ratio
from regret_envs.analysis.statistics.intervals import Estimate
from regret_envs.analysis.statistics.sampling import CellFacts, EpisodeKeys
from regret_envs.analysis.statistics.variance import Contrasts


class Means:
    """Each match is one sample. Matches that agree in the columns `design` are a cell, and cells count alike.

    So a cell that lost a match keeps its weight, and an interval holds for these cells only.
    """

    def __init__(self, matches: pd.DataFrame, design: list[str]) -> None:
        self._matches, self._design = matches, design

    def of(self, measure: str, by: list[str]) -> pd.DataFrame:
        """Each group's mean, and the margin of its 95% interval."""
        groups, estimate = self._estimate(measure, by)
        return pd.DataFrame({"mean": estimate.mean, "margin": estimate.margin()}, groups)

    def change(self, measure: str, switch: str) -> pd.Series:
        """The means where the column `switch` is false and true, and the test of their difference."""
        _, means = self._estimate(measure, [switch])
        _, change = self._estimate(measure, [switch], Contrasts(np.array([[1, 0]]), DIFFERENCE))
        return pd.Series(
            [*means.mean, *change.mean, *change.margin(), *change.p_value()],
            ["off", "on", "change", "margin", "p_value"],
        )

    def _estimate(
        self, measure: str, by: list[str], contrasts: Contrasts | None = None
    ) -> tuple[pd.Index, Estimate]:
        matches, groups = self._matches, self._matches.groupby(by, observed=True)
        cell = numbered(matches, list(dict.fromkeys([*by, *self._design])))
        group = groups.ngroup().groupby(cell).first().to_numpy()
        keys = EpisodeKeys(cell, np.arange(len(matches)), np.full(len(matches), -1))
        estimator = Estimator(keys, CellFacts.unrelated(len(group))._replace(group=group), groups.ngroups)
        ratio = Ratio(matches[measure].to_numpy(float), allowance=Allowance.NONE)
        return groups.size().index, estimator(ratio, contrasts)
