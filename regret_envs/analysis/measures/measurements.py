"""What the tables are made from: the stored rows, read once."""

import json
from collections.abc import Mapping
from functools import cached_property
from typing import Any, Self

import pandas as pd

from regret_envs._checks import Floats
from regret_envs.analysis.measures.by_level import CellsByLevel, split_by_level
from regret_envs.analysis.measures.cells import cell_table
from regret_envs.analysis.measures.exported_sums import with_exported
from regret_envs.analysis.measures.kept_episodes import KeptEpisodes
from regret_envs.analysis.measures.own_measures import OwnMeasure, own_measures
from regret_envs.analysis.measures.running_sums import UNIT, RunningSums
from regret_envs.analysis.measures.shipped import shipped_beside
from regret_envs.analysis.measures.stored_rows import StoredRows
from regret_envs.store.exported_run import ExportedRun
from regret_envs.store.folder import RunFolder
from regret_envs.store.primary import OWN


class Measurements:
    """The rows are read when something is first asked for.

    Attributes:
        kept_episodes: the episodes that a page shows. Set it before the rows are read, or it stays empty.
        own_measures: the user's, with a value for each episode.
        without_shipped: why results that come with the package were wanted, and left out.
    """

    def __init__(self, source: StoredRows) -> None:
        self.source, self.manifest = source, source.manifest
        self.is_audit = source.manifest.settings.kind == "audit"
        self.kept_episodes: KeptEpisodes | None = None
        self.own_measures: dict[str, Floats] = {}
        self.without_shipped: str | None = None
        self._reader = self  # whichever reads the rows, which copies share

    def with_measures(self, measures: Mapping[str, OwnMeasure]) -> Self:
        """A copy that shares what has been read, and has these measures too."""
        copy = type(self)(self.source)
        copy.sums, copy._cells_and_failures = self.sums, self._cells_and_failures
        copy.kept_episodes, copy._reader = self.kept_episodes, self._reader
        copy.without_shipped = self.without_shipped
        copy.own_measures = self.own_measures | own_measures(self.source, self.sums, measures)
        return copy

    def with_shipped(self) -> Self:
        """With the agents that the package ships for this suite. They lack the user's measures."""
        source = self.source
        seeds = {each.settings.seed for each in source.manifests}
        runs, obstacle = shipped_beside(self.manifest, seeds, source.reference)
        if not runs and not obstacle:
            return self
        places = [each.path if isinstance(each, RunFolder) else each for each in source.folders]
        copy = type(self)(StoredRows([*places, *runs], source.reference))
        copy.kept_episodes, copy._reader, copy.without_shipped = self.kept_episodes, self._reader, obstacle
        if self.own_measures:
            own, wider = (pd.MultiIndex.from_frame(each.sums.episodes[list(UNIT)]) for each in (self, copy))
            copy.own_measures = {
                name: pd.Series(values, own).reindex(wider).to_numpy()
                for name, values in self.own_measures.items()
            }
        return copy

    @property
    def primary(self) -> str:
        """The measure that the study is about: by default the score or, without one, the return."""
        if self.manifest.primary:
            return self.manifest.primary.removeprefix(OWN)
        return "score" if (self.cells.loc[self.cells["role"] == "agent", "gap"] > 0).any() else "return"

    @property
    def has_primary(self) -> bool:
        """False if it is a measure of the user's that has not been supplied."""
        return not (self.manifest.primary or "").startswith(OWN) or self.primary in self.own_measures

    @property
    def bots(self) -> set[str]:
        """An audit's players that were declared to be strategies, unless all were. No finding is on them."""
        declared = {json.loads(key)[2] for key in self.manifest.strategies if self.is_audit}
        return set() if self.cells["agent"].isin(declared).all() else declared

    @property
    def cooperation_measure(self) -> str:
        """The policy's chance of C is less noisy than the move, so it leads wherever it is always known."""
        known = self.episodes.reindex(columns=["cooperation", "expected_cooperation"]).count()
        return "expected_cooperation" if 0 < known.iloc[0] == known.iloc[1] else "cooperation"

    @cached_property
    def sums(self) -> RunningSums:
        return with_exported(self._reader._sums_of_rows, self.source)

    @cached_property
    def _sums_of_rows(self) -> RunningSums:
        return RunningSums(self.source, self.kept_episodes)

    @property
    def exported_agents(self) -> dict[str, ExportedRun]:
        """Those that have episodes without rows, each with its file."""
        runs = self.sums.exported_from
        return {agent: runs[cell] for cell, agent in self.cells["agent"].items() if cell in runs}

    @cached_property
    def episodes(self) -> pd.DataFrame:
        """A row for each episode and certified seat, with each measure's sum over its rounds."""
        own = {OWN + name: values for name, values in self.own_measures.items()}
        return self.sums.episodes.assign(**own) if own else self.sums.episodes

    @property
    def cells(self) -> pd.DataFrame:
        """A row for each cell, indexed by its number and in the order of the experiment."""
        return self._cells_and_failures[0]

    @cached_property
    def by_level(self) -> list[CellsByLevel]:
        """Each factor is in one of these. The first has whole episodes."""
        if self.is_audit and self.manifest.factors:
            return split_by_level(self.cells, self.episodes, self.sums.sums_by_level)
        return [CellsByLevel(self.cells, self.episodes, self.manifest.factors)]

    @property
    def failures(self) -> list[dict[str, Any]]:
        return self._cells_and_failures[1]

    @cached_property
    def _cells_and_failures(self) -> tuple[pd.DataFrame, list[dict[str, Any]]]:
        return cell_table(self.source, self.sums)
