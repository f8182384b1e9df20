"""Parts: the Parquet files of a run folder. Each holds whole episodes of one cell."""

import os
import re
import zlib
from collections.abc import Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from regret_envs._checks import Ints
from regret_envs._files import partial_path
from regret_envs.store.manifest import Manifest
from regret_envs.store.records import CellRecord
from regret_envs.store.upgrade import COLUMNS_OF_EVERY_FORMAT, upgraded_rows

_WORTH_COMPRESSING = 2**15  # bytes. A smaller table hardly shrinks, and compression slows it by half.


class Failure(NamedTuple):
    """An episode that a player could not finish. `infos` holds each seat's, round by round."""

    episode: int
    round: int
    seat: int
    reason: str
    infos: list[list[Mapping[str, Any]]]


@dataclass
class Part:
    """Episodes that are not yet in the run: a file of those that finished, if any did, and the failures."""

    cell: CellRecord
    path: Path | None = None
    episodes: Ints = field(default_factory=lambda: np.zeros(0, np.int64))
    failures: list[Failure] = field(default_factory=list)


class PartFile:
    """Collects small tables into row groups. Until `finish`, the file is hidden from readers."""

    def __init__(self, folder: Path, metadata: dict[str, str] | None = None) -> None:
        self._path, self._metadata = partial_path(folder), metadata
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
        if self._metadata:
            self._writer.add_key_value_metadata(self._metadata)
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

    def _wait(self) -> None:
        while self._writing:
            self._writing.pop().result()

    def _flush(self) -> None:
        if self._waiting:
            table = pa.concat_tables(self._waiting)
            self._writer = self._writer or pq.ParquetWriter(
                self._path,
                table.schema,
                compression="zstd" if table.get_total_buffer_size() > _WORTH_COMPRESSING else "none",
                store_schema=False,
                write_statistics=False,
                write_page_checksum=True,
                write_batch_size=2**16,
            )
            self._wait()
            self._writing.append(self._helper.submit(self._writer.write_table, table))
            self._waiting, self._waiting_rows = [], 0


def cell_key(path: Path) -> str:
    """The cell whose episodes a file holds, whatever a sync tool has put around its name."""
    found = re.search(r"([0-9a-f]{16}|log)-\d{7}", path.name)
    if not found:
        raise ValueError(
            f"{path} is not named as a run names its files: give it back its name, or move it away"
        )
    return found[1]


def read_rows(path: Path, manifest: Manifest) -> Iterator[pa.Table]:
    """A file's row groups, one at a time, with the columns of today's format."""
    return (upgraded_rows(table, manifest.players, bool(manifest.log)) for table in read_columns(path))


def read_columns(path: Path, columns: list[str] | None = None) -> Iterator[pa.Table]:
    """A file's row groups, one at a time, as they were stored."""
    with naming_the_file(path):
        if (named := re.search(r"-crc([0-9a-f]{8})", path.name)) and named[1] != checksum_of(path):
            raise ValueError("it is damaged: its checksum is not the one in its name")
        names = ["agent", "game", "opponent", "role"]
        with pq.ParquetFile(path, read_dictionary=names, page_checksum_verification=True) as file:
            if missing := set(COLUMNS_OF_EVERY_FORMAT) - set(file.schema_arrow.names):
                raise ValueError(f"it lacks the column {min(missing)}")
            for group in range(file.num_row_groups):
                yield file.read_row_group(group, columns, use_threads=False)


def read_metadata(path: Path) -> dict[bytes, bytes]:
    with naming_the_file(path):
        return dict(pq.read_metadata(path).metadata or {})


def checksum_of(path: Path) -> str:
    checksum = 0
    with path.open("rb") as file:
        while block := file.read(2**20):
            checksum = zlib.crc32(block, checksum)
    return f"{checksum:08x}"


@contextmanager
def naming_the_file(path: Path) -> Iterator[None]:
    try:
        yield
    except (ValueError, OSError, KeyError, TypeError, pa.ArrowException) as error:
        raise ValueError(
            f"{path} cannot be read ({error}); without it, a run plays its episodes again"
        ) from None
