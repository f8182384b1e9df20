"""Logs in a sheet of an Excel or OpenDocument workbook."""

import zipfile
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from python_calamine import CalamineError, CalamineWorkbook

from regret_envs import limits
from regret_envs.errors import unknown
from regret_envs.logs.formats.cell_text import as_text
from regret_envs.logs.formats.formula_errors import failed_cells
from regret_envs.logs.formats.grid_file import ROWS_ABOVE_HEADER, ZTREE, GridFile
from regret_envs.logs.formats.log_file import CellBatch

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


class WorkbookFile(GridFile):
    """The one sheet that has the columns asked for, or the one that is named."""

    decimal_comma = True  # for numbers that were pasted in as text

    def __init__(self, path: Path, needed: Sequence[str], sheet: str | None) -> None:
        super().__init__(path)
        self._reads_merges = path.suffix.lower() != ".ods"  # the library cannot, in OpenDocument
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as packed:
                if sum(each.file_size for each in packed.infolist()) > limits.LOG_BYTES:
                    raise ValueError(f"{path} unpacks to more than the limit of {limits.LOG_BYTES:,} bytes")
        try:
            with CalamineWorkbook.from_path(path) as book:
                if sheet is not None and sheet not in book.sheet_names:
                    raise unknown("sheet", sheet, book.sheet_names)
                sheets = {
                    name: book.get_sheet_by_name(name, load_merged_cells=self._reads_merges)
                    for name in ([sheet] if sheet else book.sheet_names)
                }
        except CalamineError as error:
            hint = f" {ZTREE}" * (path.suffix.lower() == ".xls")
            raise ValueError(
                f"{path} is not a workbook that can be read ({error}). If it is text, name it .csv.{hint}"
            ) from None
        found = {}
        for name, self._sheet in sheets.items():
            found[name] = self._likeliest_header(list(islice(self._rows(0), ROWS_ABOVE_HEADER)), needed)
        best = min(found, key=lambda name: found[name][:2])
        fitting = [name for name, each in found.items() if each.missing == found[best].missing < len(needed)]
        if len(fitting) > 1:
            raise ValueError(
                f"{path} has these columns in the sheets {', '.join(fitting)}: choose one with --sheet"
            )
        self._sheet, self._sheet_name = sheets[best], best
        _, _, self._header_row, self.header = found[best]

    def batches_of(self, columns: Sequence[int]) -> Iterator[CellBatch]:
        """The library gives a formula's error as a blank, so those cells are looked for and reported."""
        failed = failed_cells(self.path, self._sheet_name)
        blanks: Counter[int] = Counter()
        for batch in super().batches_of(columns):
            if failed is None:
                blanks.update({at: cells.count("") for at, cells in zip(columns, batch.columns, strict=True)})
            yield batch
        for column in dict.fromkeys(columns):
            name, place = self.header[column], column + self._first_column()
            if rows := [row for row in (failed or {}).get(place, ()) if row > self._header_row]:
                self.notes.append(
                    f"The column {name} has {len(rows):,} cell{'s' * (len(rows) > 1)} with an error such as "
                    "#DIV/0!, or with a formula whose result was not saved. "
                    f"The first is in row {rows[0]}. Each was read as a blank."
                )
            elif blanks[column]:
                self.notes.append(
                    f"In the column {name}, {blanks[column]:,} of the cells are blank or hold a formula's "
                    "error, such as #DIV/0!. To tell which, save the workbook as .xlsx."
                )

    def _first_column(self) -> int:
        """The library leaves out the empty columns on the left."""
        return (self._sheet.start or (0, 0))[1]

    def _rows(self, after: int) -> Iterator[list[str]]:
        """Below the header, a cell that is merged over several rows counts for each of them."""
        merged = {
            (place, left - self._first_column())
            for (top, left), (bottom, _) in (self._sheet.merged_cell_ranges if self._reads_merges else ())
            for place in range(top + 1, min(bottom, self._sheet.total_height) + 1)
            if top >= after > 0
        }
        columns = {column for _, column in merged if 0 <= column < self._sheet.width}
        above = dict.fromkeys(columns, "")
        rows = islice(self._sheet.iter_rows() if self._sheet.height else (), after, None)
        for place, cells in enumerate(rows, after):
            row = list(map(_as_shown, cells))
            for column in columns if any(row) else ():
                row[column] = above[column] = above[column] if (place, column) in merged else row[column]
            yield row


def _as_shown(cell: Any) -> str:
    """A workbook holds every number as a float."""
    return as_text(cell).removesuffix(".0") if type(cell) is float else as_text(cell)
