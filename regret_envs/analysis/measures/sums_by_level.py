"""Sums over segments of play. A segment is consecutive rounds of one seat's episode, at the same levels.

In a run every cell has one level of each factor. In an audit a level may change with any row, so levels are
no part of a cell there, and grouping by them leaves the leaderboard as it is.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from regret_envs._checks import Floats, Ints
from regret_envs.analysis.measures.per_round import truth_scores
from regret_envs.analysis.measures.row_chunk import RowChunk
from regret_envs.analysis.measures.situations import KINDS_OF_MOVE, SituationTracker
from regret_envs.store.levels import factor_column

_BY_LEVEL = ("return", "regret", "cooperation", "expected_cooperation")
_UNITS = ("cell", "levels", "episode_id", "training_seed")


class SumsByLevel:
    """
    Attributes:
        table: a row for each segment, with its `cell`, `training_seed`, `episode_id`, `levels` and sums.
        levels: for each number in that column, a level of each factor, or None.
        moves: for the segments of 2×2 games, in long form: a segment, a kind of move, and how often.
    """

    def __init__(self, factors: Sequence[str], is_audit: bool) -> None:
        self.factors, self._sums = list(factors), _BY_LEVEL * bool(is_audit and factors)
        self._numbers: dict[tuple[str | None, ...], int] = {}
        self._situations, self._length = SituationTracker(), 0
        self._segments: list[dict[str, Any]] = [dict.fromkeys(_UNITS, np.zeros(0, np.int32))]
        self._moves = [np.zeros((3, 0), np.int32)]

    def add(self, chunk: RowChunk, cell: Ints, seed: int, values: dict[str, Floats]) -> None:
        if not (chunk.shows_habits or self._sums):
            return
        levels = self._numbered(chunk.table)
        begins = np.append(True, (np.diff(chunk.episode_id) != 0) | (np.diff(levels) != 0))
        starts = np.flatnonzero(begins)
        amounts = {name: values[name] for name in self._sums if name in values} | truth_scores(chunk)
        sums = {name: np.add.reduceat(column, starts) for name, column in amounts.items()}
        if self._sums:
            sums["rounds"] = np.diff(starts, append=len(cell)) * 1.0
        units = (
            cell[starts].astype(np.int32),
            levels[starts],
            chunk.episode_id[starts],
            np.full(len(starts), seed),
        )
        self._segments.append(dict(zip(_UNITS, units, strict=True)) | sums)
        if chunk.shows_habits:
            kinds = self._situations.kinds_of_move(chunk)
            pairs, times = np.unique(
                ((begins.cumsum() - 1) * KINDS_OF_MOVE + kinds)[kinds >= 0], return_counts=True
            )
            segment, kind = np.divmod(pairs, KINDS_OF_MOVE)
            self._moves.append(np.array([self._length + segment, kind, times], np.int32))
        self._length += len(starts)

    def finish(self) -> None:
        names = dict.fromkeys(name for each in self._segments for name in each)
        self.table = pd.DataFrame({name: self._column(name) for name in names}, copy=False)
        self.moves: Ints = np.concatenate(self._moves, axis=1)
        self.levels = pd.DataFrame(list(self._numbers), range(len(self._numbers)), self.factors, object)
        self._segments, self._moves = [], []

    def _column(self, name: str) -> Any:
        return np.concatenate(
            [each[name] if name in each else np.full(len(each["cell"]), np.nan) for each in self._segments]
        )

    def _numbered(self, table: pa.Table) -> Any:
        columns = [table[factor_column(factor)].combine_chunks() for factor in self.factors]
        local = np.zeros(len(table), np.int64)
        for column in columns:
            coded = pc.dictionary_encode(column, "encode")
            local = pd.factorize(local * len(coded.dictionary) + coded.indices.to_numpy())[0]
        firsts = np.unique(local, return_index=True)[1]
        found = list(zip(*(column.take(firsts).to_pylist() for column in columns), strict=True)) or [()]
        numbers = [self._numbers.setdefault(levels, len(self._numbers)) for levels in found]
        return np.array(numbers, np.int32)[local]
