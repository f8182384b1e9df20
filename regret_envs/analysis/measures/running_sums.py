"""One pass over the rows, which keeps sums and not the rows, so that memory does not grow with them."""

import math
from array import array
from collections import defaultdict
from typing import Any

import numpy as np
import pandas as pd

from regret_envs._checks import Floats, Ints
from regret_envs.analysis.measures import per_round
from regret_envs.analysis.measures.cell_key import CellKey
from regret_envs.analysis.measures.kept_episodes import CHARTED_CELLS, KeptEpisodes
from regret_envs.analysis.measures.row_chunk import RowChunk
from regret_envs.analysis.measures.stored_rows import StoredRows
from regret_envs.analysis.measures.sums_by_level import SumsByLevel
from regret_envs.analysis.measures.sums_by_round import SumsByRound
from regret_envs.store.exported_run import ExportedRun
from regret_envs.store.levels import factor_column, levels_text

UNIT = ("cell", "training_seed", "episode_id")
FACTS = ("method", "confidence_context")
COUNT = "count."  # before the name of a count that is kept for each episode
_BINS = 10


class RunningSums:
    """With `keep_counts`, `episodes` also has what each episode adds to the `totals`.

    Attributes:
        keys: the number of each cell.
        episodes: a row of sums for each cell, training seed (-1 for none) and draw.
        totals: each cell's counts.
        by_round: the sums behind the curves.
        actions: for each cell, how often each episode played each action, in long form.
        calibration: for each `PLAYER`, (count / sum of forecasts / sum of outcomes, bin).
        sums_by_level: the sums behind the tables of behaviour, and those of an audit's factors.
        exported_from: for each cell that has episodes without rows, their file.
    """

    def __init__(
        self, source: StoredRows, samples: KeptEpisodes | None = None, keep_counts: bool = False
    ) -> None:
        self._samples, self._keep_counts = samples, keep_counts
        self.exported_from: dict[int, ExportedRun] = {}
        self.by_round = SumsByRound(source.longest_episode())
        self.keys: dict[CellKey, int] = {}
        self.totals: dict[int, dict[str, Any]] = defaultdict(lambda: defaultdict(float))
        self.calibration: dict[tuple[str, str, str], Floats] = defaultdict(lambda: np.zeros((3, _BINS)))
        # These grow in place, so that no column is ever held twice.
        self._units = {name: array("q") for name in UNIT}
        self._sums = {"rounds": array("d")}
        self._actions: list[Ints] = [np.zeros((3, 0), np.int32)]
        self._length = 0
        factors, is_audit = source.manifest.factors, source.manifest.settings.kind == "audit"
        self.sums_by_level, self._factors_of_cells = (
            SumsByLevel(factors, is_audit),
            [] if is_audit else factors,
        )
        for chunk in source.chunks():
            self._add(chunk)
            del chunk  # or its decoded columns would stay while the next is read
        self.sums_by_level.finish()
        self.episodes, self.actions = self._joined()

    def cells_in(self, chunk: RowChunk) -> tuple[list[CellKey], Ints, Ints]:
        """A chunk's cells, their numbers, and each row's place among them."""
        keys, local = _keys(chunk, self._factors_of_cells)
        return keys, np.array([self.keys.setdefault(key, len(self.keys)) for key in keys]), local

    def _add(self, chunk: RowChunk) -> None:
        keys, cells, local = self.cells_in(chunk)
        seed = chunk.first("training_seed")
        seed = -1 if seed is None else seed
        values, counts = per_round.measured(chunk)
        kept = {COUNT + name: np.nan_to_num(each) * 1.0 for name, each in counts.items() if self._keep_counts}
        self._add_episodes(chunk, cells[local], seed, values | kept)
        self.by_round.add(chunk, cells, local, seed, values)
        self.sums_by_level.add(chunk, cells[local], seed, values)
        for name, column in counts.items():
            for cell, total in zip(cells, np.bincount(local, np.nan_to_num(column)), strict=True):
                self.totals[cell][name] += total
        facts = {name: chunk.first(name) for name in FACTS}
        for cell in cells:
            self.totals[cell].update(facts)

        charted = np.flatnonzero(cells < CHARTED_CELLS)
        players = {agent: number for number, agent in enumerate(dict.fromkeys(key.player for key in keys))}
        player = np.array([players[key.player] for key in keys])[local]
        by_player = np.split(np.argsort(player, kind="stable"), np.bincount(player).cumsum())
        rows_of = {keys[place].player: by_player[players[keys[place].player]] for place in charted}
        if self._samples:
            self._samples.add(chunk, cells[local], values)
        if forecast := chunk.forecasts:
            for agent, rows in rows_of.items():
                chances, outcomes = (each[rows[~np.isnan(forecast[0][rows, 0])]].ravel() for each in forecast)
                bins = np.minimum((chances * _BINS).astype(int), _BINS - 1)
                self.calibration[agent] += [
                    np.bincount(bins, each, _BINS) for each in (None, chances, outcomes)
                ]

    def _add_episodes(self, chunk: RowChunk, cell: Ints, seed: int, values: dict[str, Floats]) -> None:
        begins = np.append(True, np.diff(chunk.episode_id) != 0)
        starts = np.flatnonzero(begins)
        sums = {name: np.add.reduceat(column, starts) for name, column in values.items()}
        sums["rounds"] = np.diff(starts, append=len(cell)) * 1.0
        for name, column in zip(
            UNIT, (cell[starts], np.full(len(starts), seed), chunk.episode_id[starts]), strict=True
        ):
            self._units[name].frombytes(column.astype(np.int64).tobytes())
        for name, column in sums.items():
            if name not in self._sums and not np.isnan(column).all():
                self._sums[name] = array("d", [math.nan]) * self._length
        for name, kept in self._sums.items():
            kept.frombytes(sums.get(name, np.full(len(starts), np.nan)).tobytes())
        actions = chunk.side.actions
        pairs, times = np.unique((begins.cumsum() - 1) * actions + chunk.action, return_counts=True)
        self._actions.append(np.array([self._length + pairs // actions, pairs % actions, times], np.int32))
        self._length += len(starts)

    def _joined(self) -> tuple[pd.DataFrame, Ints]:
        units = {name: np.array(self._units.pop(name), np.int64) for name in UNIT}
        # An episode that went on in another chunk has several rows so far.
        order = np.lexsort(list(units.values())[::-1])
        begins = np.ones(self._length, np.bool_)
        begins[1:] = np.any([np.diff(column[order]) != 0 for column in units.values()], axis=0)
        columns: dict[str, Any] = {name: units.pop(name)[order[begins]] for name in UNIT}
        for name in list(self._sums):
            column = np.asarray(self._sums.pop(name))[order]
            columns[name] = column if begins.all() else np.add.reduceat(column, np.flatnonzero(begins))
        moved = np.empty(self._length, np.int32)
        moved[order] = begins.cumsum() - 1
        actions = np.concatenate(self._actions, axis=1)
        actions[0], self._actions = moved[actions[0]], []
        return pd.DataFrame(columns, copy=False), actions


def _keys(chunk: RowChunk, factors: list[str]) -> tuple[list[CellKey], Ints]:
    """The cells in a chunk, and each row's place among them. Only an audit has several."""
    (agent, agents), (opponent, opponents) = chunk.coded("agent"), chunk.coded("opponent")
    local, pairs = pd.factorize(agent * len(opponents) + opponent)
    role, game, seat, told = (chunk.first(name) for name in ("role", "game", "seat", "told"))
    levels = levels_text({factor: chunk.first(factor_column(factor)) for factor in factors})
    return [
        CellKey(
            agents[pair // len(opponents)], role, game, opponents[pair % len(opponents)], seat, told, levels
        )
        for pair in pairs
    ], local
