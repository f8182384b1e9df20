"""The kinds of file that hold a log. Each gives a header, and then the cells of some columns in chunks."""

import hashlib
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple, TextIO

import pyarrow as pa
import pyarrow.dataset as ds

from regret_envs import limits

CHUNK = 512  # small chunks keep garbage collection cheap
PARQUET = (".parquet", ".pq")


class Chunk(NamedTuple):
    """Some rows, by column. `lists` numbers the nested list that each row came from, if any."""

    rows: Sequence[int]
    columns: Sequence[Sequence[Any]]
    lists: Sequence[int] | None = None


class LogFile:
    """Rows count as in a spreadsheet. Where a file has no header row, its first record is row 1."""

    header: list[str]
    decimal_comma = False

    def __init__(self, path: Path) -> None:
        self.path = path

    def chunks(self, columns: Sequence[int]) -> Iterator[Chunk]:
        raise NotImplementedError

    def recorded_name(self, column: int) -> str:
        """What a run folder calls the column."""
        return self.header[column].strip()

    def offered(self) -> list[str]:
        """The names that a user may map."""
        return self.header

    def find_more_columns(self) -> bool:
        """Whether the header has grown, where it was taken from the first rows alone."""
        return False

    def explain(self, row: int) -> str | None:
        """A better reason for a fault in this row than the fault itself, if the file's shape gives one."""
        return None

    def check_length(self, rows: int) -> None:
        if rows > limits.LOG_ROWS:
            raise ValueError(f"{self.path} has more rows than the limit of {limits.LOG_ROWS:,}")

    def lines(self, file: TextIO) -> Iterator[str]:
        """A line is refused before all of it is in memory."""
        for line in iter(partial(file.readline, limits.LOG_LINE_CHARACTERS + 1), ""):
            if len(line) > limits.LOG_LINE_CHARACTERS:
                raise ValueError(
                    f"{self.path} has a line past the limit of {limits.LOG_LINE_CHARACTERS:,} characters"
                )
            yield line


class Parquet(LogFile):
    """One file, or a folder of parts. A subfolder such as `treatment=a` adds its column."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        parts = list(map(str, files_of(path)))
        options = {"partitioning": "hive", "partition_base_dir": str(path)} if path.is_dir() else {}
        found = ds.dataset(parts, **options)
        schemas = [found.schema, *(part.physical_schema for part in found.get_fragments())]
        schema = pa.unify_schemas(schemas, promote_options="permissive") if path.is_dir() else None
        self._dataset = ds.dataset(parts, schema, **options)
        self.header = self._dataset.schema.names

    def chunks(self, columns: Sequence[int]) -> Iterator[Chunk]:
        self.check_length(self._dataset.count_rows())
        names, first = [self.header[column] for column in columns], 1
        for batch in self._dataset.to_batches(list(set(names)), batch_size=8 * CHUNK, use_threads=False):
            yield Chunk(range(first, first + len(batch)), [batch[name].to_pylist() for name in names])
            first += len(batch)


def files_of(path: Path) -> list[Path]:
    """The file itself, or a folder's Parquet parts in order: part-2 comes before part-10."""
    if not path.is_dir():
        return [path]
    parts = [
        part
        for part in path.rglob("*")
        if part.suffix.lower() in PARQUET
        and part.is_file()
        and not any(name.startswith((".", "_")) for name in part.relative_to(path).parts)
    ]
    if not parts:
        raise ValueError(
            f"{path} is a folder with no Parquet parts: name one file, or join its files into one"
        )
    return sorted(parts, key=lambda part: re.sub(r"\d+", lambda found: found[0].zfill(20), str(part)))


def digest(path: Path) -> str:
    checksum = hashlib.sha256()
    for part in files_of(path):
        with part.open("rb") as file:
            for block in iter(partial(file.read, 2**20), b""):
                checksum.update(block)
    return checksum.hexdigest()


def batches(items: Iterable[Any]) -> Iterator[list[Any]]:
    remaining = iter(items)
    while batch := list(islice(remaining, CHUNK)):
        yield batch
