"""What CSV and a workbook's sheet share: rows of text under a header that has to be found."""

import re
from collections import deque
from collections.abc import Iterator, Sequence
from itertools import islice
from operator import itemgetter
from typing import NamedTuple

from regret_envs.logs.formats.cell_text import is_number
from regret_envs.logs.formats.column_paths import heading, paths_to
from regret_envs.logs.formats.log_file import CellBatch, LogFile, batches
from regret_envs.logs.formats.suggestions import NEEDED, ZTREE_PERIOD, is_from_ztree, is_ztree_header

ROWS_ABOVE_HEADER = 100
_ROWS_COMPARED = 200
_NAME = re.compile(r"[\w .()-]{1,60}")
ZTREE = (
    f"z-Tree's own file mixes several tables. {NEEDED}: split it with z-Tree's Tools > Separate Tables, "
    "and save the subjects table as CSV"
)


class HeaderRow(NamedTuple):
    """A row that may be the header. The least of several is the likeliest."""

    missing: int  # of the columns asked for
    unlikeness: int  # only words the error, where some are missing
    row: int
    names: list[str]


class GridFile(LogFile):
    _header_row: int

    def _rows(self, after: int) -> Iterator[list[str]]:
        raise NotImplementedError

    def batches_of(self, columns: Sequence[int]) -> Iterator[CellBatch]:
        for batch in batches(self._records(columns[0])):
            numbers, rows = zip(*batch, strict=True)
            yield CellBatch(numbers, [list(map(itemgetter(column), rows)) for column in columns])

    def _records(self, moves: int) -> Iterator[tuple[int, list[str]]]:
        header, names = self.header, set(filter(None, self.header))
        watched = ZTREE_PERIOD if is_ztree_header(header) else moves
        for number, row in enumerate(self._rows(self._header_row), self._header_row + 1):
            if row == header:
                self.repeated_header = self.repeated_header or number
                continue
            if not "".join(row).strip():
                continue
            if len(row) != len(header):
                if any(map(str.strip, row[len(header) :])):
                    cause = f"it has {len(row)} cells, and the header {len(header)}"
                    raise ValueError(f"{self.path}, row {number}: {self.explain(number) or cause}")
                row += [""] * (len(header) - len(row))
            # Columns in another order would otherwise pass, if a filter dropped this row.
            if row[watched] in names and self._may_move_columns(row, names) and (why := self.explain(number)):
                raise ValueError(f"{self.path}, row {number}: {why}")
            yield number, row

    def _may_move_columns(self, row: list[str], names: set[str]) -> bool:
        if is_ztree_header(row):
            return row[ZTREE_PERIOD:] != self.header[ZTREE_PERIOD:]
        return len(names & set(row)) > len(names) / 2

    def explain(self, row: int) -> str | None:
        rows = self._rows(self._header_row)
        *above, cells = deque(islice(rows, row - self._header_row), _ROWS_COMPARED)
        if is_ztree_header(cells):
            cells = cells[ZTREE_PERIOD:]
        elif not above or next(rows, None) is None or not _looks_like_a_header(cells, above):
            return None
        return (
            f"another table begins at this row, with {', '.join(_filled(cells))[:120]}. "
            "An audit reads one table: move this one to a file of its own"
        )

    def _likeliest_header(self, rows: list[list[str]], needed: Sequence[str]) -> HeaderRow:
        """The first row that holds the columns asked for or, to word the error, the nearest to it."""
        if is_from_ztree(rows):
            raise ValueError(f"{self.path}: {ZTREE}")
        best = HeaderRow(len(needed) + 1, 0, 1, [])
        for number, row in enumerate(rows, 1):
            headings = set(map(heading, row))
            missing = sum(
                heading(name) not in headings and not (set(name) & set(".[") and paths_to(name, row))
                for name in needed
            )
            if not missing:
                return HeaderRow(0, 0, number, row)
            names = {cell for cell in row if _NAME.fullmatch(cell) and not is_number(cell)}
            best = min(best, HeaderRow(missing, -len(names), number, row))
        return best


def _looks_like_a_header(cells: list[str], above: list[list[str]]) -> bool:
    """A header has no numbers, and none of its cells is found above it in the same column."""
    names = _filled(cells)
    repeats = any(
        own.strip() and own == other for each in above for own, other in zip(cells, each, strict=False)
    )
    return not (repeats or any(map(is_number, names)) or (len(names) < 2 and _filled(above[-1])))


def _filled(cells: list[str]) -> list[str]:
    return [cell.strip() for cell in cells if cell.strip()]
