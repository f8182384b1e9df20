"""Groups of cells, and each measure as a ratio for `Estimator`, with the range that it can lie in."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from regret_envs.analysis.statistics.estimator import SHARE, Estimator, Range

_AT_MOST_THE_RANGE = (
    "regret",
    "belief_regret",
    "unguarded_regret",
    "tight_bound",
    "confidence_bound",
    "lookahead_regret",
    "avoidable_regret",
)
_NEVER_NEGATIVE = ("bound", "lookahead_belief_regret")


class Ratio(NamedTuple):
    top: Any
    bottom: Any
    within: Range


class Groups:
    """`groups` numbers the group of each row of `cells`. Only the cells that are given count."""

    def __init__(self, cells: pd.DataFrame, episodes: pd.DataFrame, groups: pd.Series) -> None:
        self._cells = cells.sort_index()
        if len(cells) <= max(cells.index.max(), episodes["cell"].max()):
            place = self._cells.index.get_indexer(episodes["cell"])
            episodes = episodes[place >= 0].assign(cell=place[place >= 0])
        self._episodes = episodes
        self.estimate = Estimator(episodes, groups.sort_index().to_numpy(), self._cells)

    def measure(self, name: str) -> Any:
        return self._episodes[name].to_numpy() if name in self._episodes else np.nan

    def of_its_cell(self, values: str | pd.Series) -> Any:
        """A column of the cells, for each episode."""
        column = self._cells[values] if isinstance(values, str) else values.sort_index()
        return column.to_numpy(float)[self._episodes["cell"].to_numpy()]

    def lost(self) -> Ratio:
        """1 − the score."""
        scale, told = self.of_its_cell("range"), self.of_its_cell(self._cells["told"] != "nothing")
        regret = np.where(told, self.measure("loss"), self.measure("lookahead_regret"))
        gap = self.of_its_cell("gap") / scale
        return Ratio(
            regret / scale, gap, Range(0.0, self.estimate.mean(self.of_its_cell("worst") / scale, gap))
        )

    def in_an_episode(self, name: str) -> Ratio:
        """A sum over an episode's rounds."""
        values = self.measure(name)

        def limit(column: str) -> Any:
            return self.estimate.mean(np.where(np.isnan(values), np.nan, self.of_its_cell(column)))

        if name == "return":
            return Ratio(values, 1.0, Range(limit("least_return"), limit("most_return")))
        most = limit("most_regret")
        if name in _AT_MOST_THE_RANGE:
            return Ratio(values, 1.0, Range(0.0, most))
        if name == "action_regret":
            return Ratio(values, 1.0, Range(-most, most))
        return Ratio(values, 1.0, Range(0.0 if name in _NEVER_NEGATIVE else -np.inf, np.inf, most))

    def in_a_round(self, name: str) -> Ratio:
        """A mean over rounds."""
        return Ratio(
            self.measure(name), self.measure("rounds"), Range(0.0) if name == "prediction_error" else SHARE
        )
