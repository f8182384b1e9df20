"""Logs in CSV."""

import csv
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path

from regret_envs import limits
from regret_envs.logs.formats.grid_file import ROWS_ABOVE_HEADER, GridFile


class CsvFile(GridFile):
    def __init__(self, path: Path, needed: Sequence[str], encoding: str | None) -> None:
        super().__init__(path, encoding)
        csv.field_size_limit(limits.LOG_CELL_CHARACTERS)
        found = {each: self._likeliest_header(self._first_rows(each), needed) for each in "\t,;|"}
        self._delimiter = min(found, key=lambda each: found[each][:3])
        _, _, self._header_row, self.header = found[self._delimiter]
        self.decimal_comma = self._delimiter != ","

    def _first_rows(self, delimiter: str) -> list[list[str]]:
        rows: list[list[str]] = []
        with self.text() as file, suppress(csv.Error):
            reader = csv.reader(self.lines(file), delimiter=delimiter, skipinitialspace=True)
            rows.extend(islice(reader, ROWS_ABOVE_HEADER))
        return rows

    def _rows(self, after: int) -> Iterator[list[str]]:
        with self.text() as file:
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
