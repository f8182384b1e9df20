"""What the tables are made from: the stored rows, read once."""

from functools import cached_property
from typing import Any

import pandas as pd

from regret_envs.analysis.measures.by_level import CellsByLevel, split_by_level
from regret_envs.analysis.measures.cells import cell_table
from regret_envs.analysis.measures.kept_episodes import KeptEpisodes
from regret_envs.analysis.measures.running_sums import RunningSums
from regret_envs.analysis.measures.stored_rows import StoredRows


class Measurements:
    """The rows are read when something is first asked for.

    Attributes:
        kept_episodes: the episodes that a page shows. Set it before the rows are read, or it stays empty.
    """

    def __init__(self, source: StoredRows) -> None:
        self.source, self.manifest = source, source.manifest
        self.is_audit = source.manifest.settings.kind == "audit"
        self.kept_episodes: KeptEpisodes | None = None

    @cached_property
    def sums(self) -> RunningSums:
        return RunningSums(self.source, self.kept_episodes)

    @property
    def episodes(self) -> pd.DataFrame:
        """A row for each episode and certified seat, with each measure's sum over its rounds."""
        return self.sums.episodes

    @property
    def cells(self) -> pd.DataFrame:
        """A row for each cell, indexed by its number and in the order of the experiment."""
        return self._cells_and_failures[0]

    @cached_property
    def by_level(self) -> list[CellsByLevel]:
        """Each factor is in one of these."""
        if self.is_audit:
            return split_by_level(self.cells, self.episodes, self.sums.sums_by_level)
        return [CellsByLevel(self.cells, self.episodes, self.manifest.factors)]

    @property
    def failures(self) -> list[dict[str, Any]]:
        return self._cells_and_failures[1]

    @cached_property
    def _cells_and_failures(self) -> tuple[pd.DataFrame, list[dict[str, Any]]]:
        return cell_table(self.source, self.sums)
