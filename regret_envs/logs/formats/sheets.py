"""Logs that are a grid of text under a header row: CSV, and a sheet of a workbook."""

import csv
import re
import zipfile
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from operator import itemgetter
from pathlib import Path
from typing import Any, NamedTuple

from python_calamine import CalamineError, CalamineWorkbook

from regret_envs import limits
from regret_envs.errors import unknown
from regret_envs.logs.formats.cells import as_text, is_number
from regret_envs.logs.formats.columns import heading, places_of
from regret_envs.logs.formats.files import Chunk, LogFile, batches
from regret_envs.logs.formats.suggestions import NEEDED, is_from_ztree

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_ROWS_ABOVE_HEADER = 100
_ROWS_COMPARED = 200
_NAME = re.compile(r"[\w .()-]{1,60}")
_ZTREE = (
    f"z-Tree's own file mixes several tables. {NEEDED}: split it with z-Tree's Tools > Separate Tables, "
    "and save the subjects table as CSV"
)


class Header(NamedTuple):
    """A row that may be the header. The least of several is the likeliest."""

    missing: int  # of the columns asked for
    unlikeness: int  # only words the error, where some are missing
    row: int
    names: list[str]


class Grid(LogFile):
    _header_row: int

    def _rows(self, after: int) -> Iterator[list[str]]:
        raise NotImplementedError

    def chunks(self, columns: Sequence[int]) -> Iterator[Chunk]:
        for batch in batches(self._records(columns[0])):
            numbers, rows = zip(*batch, strict=True)
            yield Chunk(numbers, [list(map(itemgetter(column), rows)) for column in columns])

    def _records(self, watched: int) -> Iterator[tuple[int, list[str]]]:
        header, names = self.header, set(filter(None, self.header))
        for number, row in enumerate(self._rows(self._header_row), self._header_row + 1):
            if row == header or not "".join(row).strip():
                continue
            if len(row) != len(header):
                if any(map(str.strip, row[len(header) :])):
                    cause = f"it has {len(row)} cells, and the header {len(header)}"
                    raise ValueError(f"{self.path}, row {number}: {self.explain(number) or cause}")
                row += [""] * (len(header) - len(row))
            # The same columns in another order would otherwise pass, if a filter dropped this row.
            if (
                row[watched] in names
                and len(names & set(row)) > len(names) / 2
                and (why := self.explain(number))
            ):
                raise ValueError(f"{self.path}, row {number}: {why}")
            yield number, row

    def explain(self, row: int) -> str | None:
        """A header has no numbers, and none of its cells is found above it in the same column."""
        rows = self._rows(self._header_row)
        *above, cells = deque(islice(rows, row - self._header_row), _ROWS_COMPARED)
        names = [cell.strip() for cell in cells if cell.strip()]
        repeats = any(
            own.strip() and own == other for each in above for own, other in zip(cells, each, strict=False)
        )
        if not above or repeats or any(map(is_number, names)) or next(rows, None) is None:
            return None
        if len(names) < 2 and any(map(str.strip, above[-1])):
            return None
        return (
            f"another table begins at this row, with {', '.join(names)[:120]}. "
            "An audit reads one table: move this one to a file of its own"
        )

    def _likeliest_header(self, rows: list[list[str]], needed: Sequence[str]) -> Header:
        """The first row that holds the columns asked for or, to word the error, the nearest to it."""
        if is_from_ztree(rows):
            raise ValueError(f"{self.path}: {_ZTREE}")
        best = Header(len(needed) + 1, 0, 1, [])
        for number, row in enumerate(rows, 1):
            headings = set(map(heading, row))
            missing = sum(
                heading(name) not in headings and not (set(name) & set(".[") and places_of(name, row))
                for name in needed
            )
            if not missing:
                return Header(0, 0, number, row)
            names = {cell for cell in row if _NAME.fullmatch(cell) and not is_number(cell)}
            best = min(best, Header(missing, -len(names), number, row))
        return best


class Delimited(Grid):
    def __init__(self, path: Path, needed: Sequence[str]) -> None:
        super().__init__(path)
        csv.field_size_limit(limits.LOG_CELL_CHARACTERS)
        found = {each: self._likeliest_header(self._first_rows(each), needed) for each in "\t,;|"}
        self._delimiter = min(found, key=lambda each: found[each][:3])
        _, _, self._header_row, self.header = found[self._delimiter]
        self.decimal_comma = self._delimiter != ","

    def _first_rows(self, delimiter: str) -> list[list[str]]:
        rows: list[list[str]] = []
        with self.path.open(encoding="utf-8-sig", newline="") as file, suppress(csv.Error):
            reader = csv.reader(self.lines(file), delimiter=delimiter, skipinitialspace=True)
            rows.extend(islice(reader, _ROWS_ABOVE_HEADER))
        return rows

    def _rows(self, after: int) -> Iterator[list[str]]:
        with self.path.open(encoding="utf-8-sig", newline="") as file:
            lines, number = self.lines(file), after
            next(islice(csv.reader(lines, delimiter=self._delimiter, skipinitialspace=True), after - 1, None))
            try:
                # Strict, or a quote that never closes would swallow the rows after it.
                for row in csv.reader(lines, delimiter=self._delimiter, skipinitialspace=True, strict=True):
                    number += 1
                    yield row
            except csv.Error as error:
                raise ValueError(
                    f"{self.path}, row {number + 1}: check its quotes and size: {error}"
                ) from None


class Workbook(Grid):
    """The one sheet that has the columns asked for, or the one that is named."""

    decimal_comma = True  # for numbers that were pasted in as text

    def __init__(self, path: Path, needed: Sequence[str], sheet: str | None) -> None:
        super().__init__(path)
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as packed:
                if sum(each.file_size for each in packed.infolist()) > limits.LOG_BYTES:
                    raise ValueError(f"{path} unpacks to more than the limit of {limits.LOG_BYTES:,} bytes")
        try:
            with CalamineWorkbook.from_path(path) as book:
                if sheet is not None and sheet not in book.sheet_names:
                    raise unknown("sheet", sheet, book.sheet_names)
                sheets = {
                    name: book.get_sheet_by_name(name) for name in ([sheet] if sheet else book.sheet_names)
                }
        except CalamineError as error:
            hint = f" {_ZTREE}" * (path.suffix.lower() == ".xls")
            raise ValueError(
                f"{path} is not a workbook that can be read ({error}). If it is text, name it .csv.{hint}"
            ) from None
        found = {}
        for name, self._sheet in sheets.items():
            found[name] = self._likeliest_header(list(islice(self._rows(0), _ROWS_ABOVE_HEADER)), needed)
        best = min(found, key=lambda name: found[name][:2])
        fitting = [name for name, each in found.items() if each.missing == found[best].missing < len(needed)]
        if len(fitting) > 1:
            raise ValueError(
                f"{path} has these columns in the sheets {', '.join(fitting)}: choose one with --sheet"
            )
        self._sheet = sheets[best]
        _, _, self._header_row, self.header = found[best]

    def _rows(self, after: int) -> Iterator[list[str]]:
        for row in islice(self._sheet.iter_rows() if self._sheet.height else (), after, None):
            yield list(map(_as_shown, row))


def _as_shown(cell: Any) -> str:
    """A workbook holds every number as a float."""
    return as_text(cell).removesuffix(".0") if type(cell) is float else as_text(cell)
