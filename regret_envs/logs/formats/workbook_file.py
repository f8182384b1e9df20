"""Logs in a sheet of an Excel or OpenDocument workbook."""

import zipfile
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from python_calamine import CalamineError, CalamineWorkbook

from regret_envs import limits
from regret_envs.errors import unknown
from regret_envs.logs.formats.cell_text import as_text
from regret_envs.logs.formats.grid_file import ROWS_ABOVE_HEADER, ZTREE, GridFile

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


class WorkbookFile(GridFile):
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
        self._sheet = sheets[best]
        _, _, self._header_row, self.header = found[best]

    def _rows(self, after: int) -> Iterator[list[str]]:
        for row in islice(self._sheet.iter_rows() if self._sheet.height else (), after, None):
            yield list(map(_as_shown, row))


def _as_shown(cell: Any) -> str:
    """A workbook holds every number as a float."""
    return as_text(cell).removesuffix(".0") if type(cell) is float else as_text(cell)
