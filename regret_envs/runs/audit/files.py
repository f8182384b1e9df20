"""Reading the wanted columns of a log, a chunk of rows at a time."""

import csv
import json
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple, TextIO

import pyarrow as pa
import pyarrow.parquet as pq

from regret_envs import limits
from regret_envs.errors import unknown

_CHUNK = 512  # a chunk that dies young spares the garbage collector
_ROWS_ABOVE_HEADER = 100
_Rows = Iterator[tuple[int, Sequence[Any]]]


class Wanted(NamedTuple):
    """For each key, the column that must be there; and the columns to take if they are."""

    required: Mapping[str, str]
    optional: Mapping[str, Sequence[str]]


class LogFile:
    """`columns` maps each key that was found to its column's name. Rows count as in a spreadsheet."""

    def __init__(self, path: Path, wanted: Wanted) -> None:
        if path.stat().st_size > limits.LOG_BYTES:
            raise ValueError(f"{path} is larger than the limit of {limits.LOG_BYTES:,} bytes")
        self.path, self._wanted = path, wanted
        self.columns: dict[str, str] = {}
        self.decimal_comma = False

    def chunks(self) -> Iterator[tuple[Sequence[int], dict[str, Sequence[Any]]]]:
        suffix = self.path.suffix.lower()
        if suffix in (".xlsx", ".xls", ".ods", ".gz", ".zip"):
            raise ValueError(
                f"{self.path} is not CSV, JSON Lines or Parquet: save or unpack it as one of them"
            )
        readers = dict.fromkeys((".jsonl", ".ndjson", ".json"), self._json_lines)
        rows = (readers | dict.fromkeys((".parquet", ".pq"), self._parquet)).get(suffix, self._csv)()
        count = 0
        try:
            while chunk := list(islice(rows, _CHUNK)):
                self._check_length(count := count + len(chunk))
                numbers, cells = zip(*chunk, strict=True)
                yield numbers, dict(zip(self.columns, zip(*cells, strict=True), strict=True))
        except UnicodeDecodeError as error:
            raise ValueError(f"{self.path} is not UTF-8 text ({error.reason}): save it as UTF-8") from None
        except pa.ArrowException as error:
            raise ValueError(f"{self.path} cannot be read as Parquet: {error}") from None
        if not count:
            raise ValueError(f"{self.path} has no rows")

    def _lines(self, file: TextIO) -> Iterator[str]:
        """A line is refused before all of it is in memory."""
        for line in iter(partial(file.readline, limits.LOG_LINE_CHARACTERS + 1), ""):
            if len(line) > limits.LOG_LINE_CHARACTERS:
                raise ValueError(
                    f"{self.path} has a line past the limit of {limits.LOG_LINE_CHARACTERS:,} characters"
                )
            yield line

    def _check_length(self, rows: int) -> None:
        if rows > limits.LOG_ROWS:
            raise ValueError(f"{self.path} has more rows than the limit of {limits.LOG_ROWS:,}")

    def _places(self, header: Sequence[str]) -> list[int]:
        """Find the columns in a header, whatever their case and spacing."""
        if not header:
            raise ValueError(f"{self.path} has no rows")
        required, optional = self._wanted
        names, places = [_heading(name) for name in header], {}
        taken = {_heading(name) for name in required.values()}
        present = {
            key: [each for each in usual if each in names and each not in taken]
            for key, usual in optional.items()
        }
        for key, name in (
            {key: found[0] for key, found in present.items() if found} | dict(required)
        ).items():
            found = [place for place, each in enumerate(header) if each == name]
            found = found or [place for place, each in enumerate(names) if each == _heading(name)]
            if not found:
                raise ValueError(f"{self.path}: for {key}, {unknown('column', name, filter(None, header))}")
            if len(found) > 1:
                raise ValueError(f"{self.path} has {len(found)} columns called {name!r}")
            places[key] = found[0]
        self.columns = {key: header[place].strip() for key, place in places.items()}
        return list(places.values())

    def _parquet(self) -> _Rows:
        with pq.ParquetFile(self.path) as file:
            self._check_length(file.metadata.num_rows)
            header = file.schema_arrow.names
            names, first = [header[place] for place in self._places(header)], 1
            for batch in file.iter_batches(8 * _CHUNK, columns=list(set(names))):
                yield from enumerate(zip(*(batch[name].to_pylist() for name in names), strict=True), first)
                first += len(batch)

    def _json_lines(self) -> _Rows:
        spellings = {
            name: _heading(name) for name in {key: None for _, row in self._objects() for key in row}
        }
        header = list(dict.fromkeys(spellings.values()))
        names = [header[place] for place in self._places(header)]
        for number, row in self._objects():
            cells = {spellings[key]: value for key, value in row.items()}
            if len(cells) < len(row):
                raise ValueError(f"{self.path}, row {number}: two of its keys differ only in case or spacing")
            yield number, [cells.get(name) for name in names]

    def _objects(self) -> Iterator[tuple[int, dict[str, Any]]]:
        with self.path.open(encoding="utf-8-sig") as file:
            for number, line in enumerate(self._lines(file), 1):
                if line.isspace():
                    continue
                try:
                    row = json.loads(line)
                except (ValueError, RecursionError):
                    row = None
                if not isinstance(row, dict):
                    raise ValueError(f"{self.path}, row {number}: each line must be one JSON object")
                yield number, row

    def _csv(self) -> _Rows:
        csv.field_size_limit(limits.LOG_CELL_CHARACTERS)
        _, number, delimiter, header = min(self._find_header(delimiter) for delimiter in ",;\t|")
        places, self.decimal_comma = self._places(header), delimiter != ","
        with self.path.open(encoding="utf-8-sig", newline="") as file:
            lines = self._lines(file)
            next(islice(csv.reader(lines, delimiter=delimiter, skipinitialspace=True), number - 1, None))
            try:
                # Strict, or a quote that never closes would swallow the rows after it.
                for row in csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True):
                    number += 1
                    if row == header or not any(map(str.strip, row)):
                        continue
                    if len(row) != len(header):
                        if any(map(str.strip, row[len(header) :])):
                            raise ValueError(
                                f"{self.path}, row {number}: it has {len(row)} cells, "
                                f"and the header {len(header)}"
                            )
                        row += [""] * (len(header) - len(row))
                    yield number, [row[place] for place in places]
            except csv.Error as error:
                raise ValueError(
                    f"{self.path}, row {number + 1}: check its quotes and size: {error}"
                ) from None

    def _find_header(self, delimiter: str) -> tuple[tuple[int, int], int, str, list[str]]:
        """The first row that holds the required columns or, to word the error, the row that comes nearest."""
        needed, rows = {_heading(name) for name in self._wanted.required.values()}, list[list[str]]()
        with self.path.open(encoding="utf-8-sig", newline="") as file, suppress(csv.Error):
            rows.extend(
                islice(
                    csv.reader(self._lines(file), delimiter=delimiter, skipinitialspace=True),
                    _ROWS_ABOVE_HEADER,
                )
            )
        missing = [len(needed - set(map(_heading, row))) for row in rows]
        return min(
            ((lacks, -len(row) if lacks else 0), number, delimiter, row)
            for number, (lacks, row) in enumerate(zip(missing or [len(needed)], rows or [[]], strict=True), 1)
        )


def tidy(text: str) -> str:
    """One spelling for texts that look alike."""
    return " ".join(unicodedata.normalize("NFKC", text).split())


def _heading(text: str) -> str:
    return tidy(text).casefold().replace(" ", "_").replace("-", "_")
