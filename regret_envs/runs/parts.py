"""Playing a cell into parts: Parquet files of whole episodes, which the run folder then takes in."""

import os
import time
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from regret_envs._checks import Ints
from regret_envs._files import partial_path
from regret_envs.games import Strategy
from regret_envs.games.strategy import pool_machine
from regret_envs.protocol import Agent
from regret_envs.runs.cell import Cell
from regret_envs.runs.duel import duel
from regret_envs.runs.lockstep import Failure, PlayerError, blamed_on, lockstep, width
from regret_envs.runs.manifest import CellRecord
from regret_envs.runs.rows import SCHEMA, Rounds, RowBuilder, chunk_rounds

_PATIENCE = 0.5  # seconds of finished play that may be waiting to be written


class Task(NamedTuple):
    cell: Cell
    episodes: Ints


@dataclass
class Part:
    """A file that is not yet in the run, if any episode finished, and what else came of the play."""

    cell: CellRecord
    path: Path | None = None
    episodes: Ints = field(default_factory=lambda: np.zeros(0, np.int64))
    failures: list[Failure] = field(default_factory=list)
    error: PlayerError | None = None
    sums: dict[str, float] = field(default_factory=lambda: dict.fromkeys(("rounds", "regret", "bound"), 0.0))


class PartFile:
    """Collects small tables into row groups. Until `finish`, the file is hidden from readers."""

    def __init__(self, folder: Path) -> None:
        self._path = partial_path(folder)
        self._writer: pq.ParquetWriter | None = None
        self._waiting: list[pa.Table] = []
        self._waiting_rows = 0
        self._helper = ThreadPoolExecutor(1)  # it encodes one group while the next is played
        self._writing: list[Future[None]] = []

    def add(self, table: pa.Table) -> None:
        self._waiting.append(table)
        self._waiting_rows += len(table)
        if self._waiting_rows >= 2**15:
            self._flush()

    def finish(self) -> Path | None:
        self._flush()
        self._wait()
        if self._writer is None:
            return None
        self._writer.close()
        with self._path.open("rb+") as file:
            os.fsync(file.fileno())
        return self._path

    def discard(self) -> None:
        if self._writer:
            with suppress(OSError):
                self._wait()
                self._writer.close()
        self._path.unlink(missing_ok=True)
        self._writer, self._waiting, self._waiting_rows = None, [], 0

    def _wait(self) -> None:
        while self._writing:
            self._writing.pop().result()

    def _flush(self) -> None:
        if self._waiting:
            self._writer = self._writer or pq.ParquetWriter(
                self._path,
                SCHEMA,
                compression="zstd",
                store_schema=False,
                write_statistics=False,
                write_batch_size=2**16,
            )
            self._wait()
            self._writing.append(
                self._helper.submit(self._writer.write_table, pa.concat_tables(self._waiting))
            )
            self._waiting, self._waiting_rows = [], 0


def play(task: Task, scratch: Path, threaded: bool = False) -> Iterator[Part]:
    """Play a task, with its files in `scratch`. A player's error ends it, and comes with the last part."""
    cell, episodes = task
    try:
        for label, player in zip(cell.labels, cell.players, strict=True):
            if isinstance(player, Agent):
                with blamed_on(label):
                    player.prepare()
    except PlayerError as error:
        yield Part(cell.record, error=error)
        return
    size = width(cell) if cell.agents else max(chunk_rounds(cell.rules.game) // cell.rules.rounds, 1)
    batches = (episodes[first : first + size] for first in range(0, len(episodes), size))
    builders = {place: _row_builder(cell, place) for place in cell.certified}
    while part := _next_part(cell, batches, builders, PartFile(scratch), threaded):
        yield part
        if part.error:
            return


def _next_part(
    cell: Cell, batches: Iterator[Ints], builders: dict[int, RowBuilder], file: PartFile, threaded: bool
) -> Part | None:
    part, started, finished = Part(cell.record), time.monotonic(), []
    # An episode longer than a chunk has a file to itself, which is dropped if the episode fails.
    alone = cell.rules.rounds > chunk_rounds(cell.rules.game)
    for batch in batches:
        try:
            for result in _results(cell, batch, threaded):
                if isinstance(result, Failure):
                    part.failures.append(result)
                    continue
                finished.append(result.episode[result.round == 0])
                for place, builder in builders.items():
                    is_agent = cell.sides[place].seat == cell.record.seat
                    _add(part, file, builder.table(result, **_names(cell, place)), is_agent)
        except PlayerError as error:
            part.error = error
        if alone and (part.error or part.failures):
            file.discard()
            return Part(cell.record, failures=part.failures, error=part.error)
        if alone or part.error or time.monotonic() - started > _PATIENCE:
            break
    if finished:
        part.path, part.episodes = file.finish(), np.concatenate(finished)
    return part if finished or part.failures or part.error else None


def _results(cell: Cell, episodes: Ints, threaded: bool) -> Iterator[Rounds | Failure]:
    first, second, *_ = cell.players
    if not cell.agents and isinstance(first, Strategy) and isinstance(second, Strategy):
        return duel(cell, first, second, episodes)
    return lockstep(cell, episodes.tolist(), threaded)


def _add(part: Part, file: PartFile, table: pa.Table, is_agent: bool) -> None:
    file.add(table)
    if is_agent:
        part.sums["rounds"] += pc.count(table["regret"]).as_py()
        for name in ("regret", "bound"):
            part.sums[name] += pc.sum(table[name], min_count=0).as_py()


def _row_builder(cell: Cell, place: int) -> RowBuilder:
    pool, player = pool_machine(cell.pool) if cell.pool else None, cell.players[place]
    if pool and len(pool.starts) > 1 and isinstance(player, Agent) and player.informed:
        pool = None  # it knows more than the pool, so the best play against the pool is no yardstick for it
    return RowBuilder(cell.sides[place], place, cell.settings, cell.machine_facing(place), pool)


def _names(cell: Cell, place: int) -> dict[str, object]:
    record, rows, player = cell.record, cell.certified[place], cell.players[place]
    traits = player if isinstance(player, Agent) else Agent()
    return {
        "agent": rows.agent,
        "game": record.game,
        "opponent": rows.opponent,
        "role": rows.role,
        "informed": bool(traits.informed),
        "told": record.told,
        "told_rounds": bool(traits.tell_rounds),
        "training_seed": record.training_seed,
        "temperature": float(traits.temperature) if isinstance(traits.temperature, int | float) else None,
    }
