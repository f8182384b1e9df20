"""What every kind of file gives: a header, and then the cells of some columns in batches."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple, TextIO

from regret_envs import limits

BATCH = 512  # small batches keep garbage collection cheap


class CellBatch(NamedTuple):
    """Some rows, by column. `lists` numbers the nested list that each row came from, if any."""

    rows: Sequence[int]
    columns: Sequence[Sequence[Any]]
    lists: Sequence[int] | None = None


class LogFile:
    """Rows count as in a spreadsheet. Where a file has no header row, its first record is row 1.

    Attributes:
        notes: what a user should know about how it was read.
        repeated_header: the first row that was skipped because it equals the header.
        outer_lists: where its lists of rows stand directly in other lists, the outer list of each.
    """

    header: list[str]
    decimal_comma = False
    repeated_header: int | None = None
    outer_lists: Sequence[int] = ()

    def __init__(self, path: Path, encoding: str | None = None) -> None:
        self.path, self._encoding = path, encoding or "utf-8"
        self.notes: list[str] = []

    def batches_of(self, columns: Sequence[int]) -> Iterator[CellBatch]:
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

    @contextmanager
    def text(self) -> Iterator[TextIO]:
        with self.path.open(encoding=self._encoding, newline="") as file:
            if file.read(1) != "\ufeff":  # a BOM is no part of the first column's name
                file.seek(0)
            yield file

    def lines(self, file: TextIO) -> Iterator[str]:
        """A line is refused before all of it is in memory."""
        for line in iter(partial(file.readline, limits.LOG_LINE_CHARACTERS + 1), ""):
            if len(line) > limits.LOG_LINE_CHARACTERS:
                raise ValueError(
                    f"{self.path} has a line past the limit of {limits.LOG_LINE_CHARACTERS:,} characters"
                )
            yield line


def batches(items: Iterable[Any]) -> Iterator[list[Any]]:
    remaining = iter(items)
    while batch := list(islice(remaining, BATCH)):
        yield batch
