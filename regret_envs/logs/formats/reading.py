"""From a file of any kind to a table of its wanted columns."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from regret_envs import limits
from regret_envs.errors import unknown
from regret_envs.logs.formats.cell_text import as_text
from regret_envs.logs.formats.column_paths import ColumnPath, heading, paths_to, selected
from regret_envs.logs.formats.csv_file import CsvFile
from regret_envs.logs.formats.json_file import JSON, JsonFile
from regret_envs.logs.formats.keys import WantedColumns, written
from regret_envs.logs.formats.literals import JOINED
from regret_envs.logs.formats.log_file import LogFile
from regret_envs.logs.formats.parquet_file import PARQUET, ParquetFile, files_of
from regret_envs.logs.formats.suggestions import NEEDED, advice, next_round, wide_export
from regret_envs.logs.formats.text_table import UNREADABLE, TextTable
from regret_envs.logs.formats.workbook_file import WORKBOOKS, WorkbookFile

_KINDS = "CSV, JSON, JSON Lines, Parquet or Excel"
_NOT_NULLS = r"^[^\[]|[^][nul, ]"  # neither a blank, nor a list of nulls
_OTHER_PROGRAMS = {
    **dict.fromkeys((".rds", ".rda", ".rdata"), "an R data file: export it with write.csv"),
    ".dta": "a Stata file: export it with export delimited",
    ".sav": "an SPSS file: save it as CSV",
    **dict.fromkeys((".pkl", ".pickle"), "a pickle, and opening one would run its code: export its table"),
    **dict.fromkeys((".npy", ".npz", ".mat", ".h5", ".feather"), "a file of arrays: export its table"),
    **dict.fromkeys((".db", ".sqlite", ".sqlite3"), "a database: export its table"),
    **dict.fromkeys((".gz", ".zip", ".bz2", ".xz", ".zst"), "compressed: unpack it"),
}


def read_table(path: Path, wanted: WantedColumns, sheet: str | None, encoding: str | None) -> TextTable:
    if sum(part.stat().st_size for part in files_of(path)) > limits.LOG_BYTES:
        raise ValueError(f"{path} is larger than the limit of {limits.LOG_BYTES:,} bytes")
    try:
        file = _opened(path, wanted, sheet, encoding)
        try:
            return _table(file, _places(file, wanted), wanted)
        except ValueError:
            if not file.find_more_columns():
                raise
        return _table(file, _places(file, wanted), wanted)
    except UnicodeError as error:
        raise ValueError(
            f"{path} is not {encoding or 'UTF-8'} text ({getattr(error, 'reason', error)}). If it is text, "
            "name its encoding, as in --encoding windows-1252 or --encoding utf-16. If it is "
            f"another program's own file, export it as {_KINDS}. {NEEDED}"
        ) from None
    except pa.ArrowException as error:
        raise ValueError(f"{path} cannot be read as Parquet: {error}") from None
    except RecursionError:
        raise ValueError(f"{path} is nested too deeply. {NEEDED}") from None


def digest(path: Path) -> str:
    checksum = hashlib.sha256()
    for part in files_of(path):
        with part.open("rb") as file:
            for block in iter(partial(file.read, 2**20), b""):
                checksum.update(block)
    return checksum.hexdigest()


def _opened(path: Path, wanted: WantedColumns, sheet: str | None, encoding: str | None) -> LogFile:
    suffix, needed = path.suffix.lower(), [name for names in wanted.required.values() for name in names]
    if encoding and (path.is_dir() or suffix in (*WORKBOOKS, *PARQUET)):
        raise ValueError(f"{path} is not a text file, so it takes no encoding: that is for CSV and JSON")
    if suffix in WORKBOOKS:
        return WorkbookFile(path, needed, sheet)
    if sheet is not None:
        raise ValueError(f"{path} is not a workbook, so it has no sheet {sheet!r}")
    if path.is_dir() or suffix in PARQUET:
        return ParquetFile(path)
    if suffix in _OTHER_PROGRAMS:
        raise ValueError(f"{path} is {_OTHER_PROGRAMS[suffix]}. {NEEDED}, saved as {_KINDS}")
    if suffix in JSON:
        return JsonFile(path, wanted.required[wanted.moves_key][0], encoding)
    return CsvFile(path, needed, encoding)


def _places(file: LogFile, wanted: WantedColumns) -> dict[str, list[ColumnPath]]:
    if not any(file.header):
        raise ValueError(f"{file.path} has no rows")
    headings = set(map(heading, file.header))
    taken = {heading(name) for key, names in wanted.required.items() if ":" not in key for name in names}
    present = {
        key: found[:1]
        for key, usual in wanted.optional.items()
        if (found := [each for each in usual if each in headings - taken])
    }
    places = {}
    for key, names in (present | wanted.required).items():
        found_places = [paths_to(name, file.header) for name in names]
        if key == "opponent_action" and key not in wanted.mapped and not found_places[0]:
            continue  # the partner's own row may hold it
        for name, candidates in zip(names, found_places, strict=True):
            if not candidates:
                raise _not_found(file, key, name, wanted)
            if len(candidates) > 1:
                raise ValueError(f"{file.path} has {len(candidates)} columns called {name!r}")
        places[key] = [candidates[0] for candidates in found_places]
    moves = file.header[places[wanted.moves_key][0].column]
    if len(places[wanted.moves_key]) == 1 and (following := next_round(moves, file.header)):
        raise ValueError(f"{file.path}: {wide_export(moves, following)}")
    return places


def _not_found(file: LogFile, key: str, name: str, wanted: WantedColumns) -> ValueError:
    error = f"for {key.partition(':')[0]}, {unknown('column', name, filter(None, file.offered()))}"
    if (key == "action" and key not in wanted.mapped) or not error.endswith("?"):
        error = error.partition(f"{name[:80]!r}")[0] + f"{name[:80]!r}."
    return ValueError(f"{file.path}: {error} {advice(file.offered(), wanted.moves_key)}")


def _table(file: LogFile, places: dict[str, list[ColumnPath]], wanted: WantedColumns) -> TextTable:
    names = {
        key: written([_name(file, place) for place in own], key in wanted.in_brackets)
        for key, own in places.items()
    }
    distinct = list(
        dict.fromkeys([*places[wanted.moves_key], *(place for own in places.values() for place in own)])
    )
    pieces: dict[ColumnPath, list[pa.Array]] = defaultdict(list)
    rows, lists, count = [], [], 0
    for batch in file.batches_of([place.column for place in distinct]):
        file.check_length(count := count + len(batch.rows))
        rows.append(np.array(batch.rows, np.int64))
        lists += [np.array(batch.lists)] if batch.lists else []
        for place, cells in zip(distinct, batch.columns, strict=True):
            parts = [_part(cell, place.steps) for cell in cells] if place.steps else cells
            pieces[place].append(_texts(parts, batch.rows, f"{file.path}", _name(file, place)))
    if not count:
        raise ValueError(f"{file.path} has no rows")
    texts = {}
    for key, own in places.items():
        columns = [pa.chunked_array(pieces[place]) for place in own]
        for place, column in zip(own, columns, strict=True):
            if place.steps and not pc.any(pc.match_substring_regex(column, _NOT_NULLS)).as_py():
                hint = advice(file.offered(), wanted.moves_key)
                raise ValueError(f"{file.path}: no row has {_name(file, place)}. {hint}")
        texts[key] = _joined(columns).dictionary_encode().combine_chunks()
    return TextTable(file, names, np.concatenate(rows), texts, np.concatenate(lists) if lists else None)


def _part(cell: Any, steps: Sequence[str | int]) -> Any:
    try:
        return selected(cell, steps)
    except ValueError as error:
        return f"{UNREADABLE}{error}{UNREADABLE}"


def _name(file: LogFile, place: ColumnPath) -> str:
    steps = (f"[{step}]" if isinstance(step, int) or step == "*" else f".{step}" for step in place.steps)
    return file.recorded_name(place.column) + "".join(steps)


def _texts(cells: Sequence[Any], rows: Sequence[int], path: str, column: str) -> pa.Array:
    kinds = set(map(type, cells))
    texts = cells if kinds == {str} else list(map(str if kinds == {int} else as_text, cells))
    try:
        return pa.array(texts, pa.string())
    except UnicodeEncodeError as error:
        raise ValueError(
            f"{path}, row {rows[texts.index(error.object)]}, column {column}: "
            f"{error.object[:40]!a} holds half of a character (a lone surrogate), so it is not text"
        ) from None


def _joined(columns: list[pa.ChunkedArray]) -> pa.ChunkedArray:
    if len(columns) == 1:
        return columns[0]
    return pc.binary_join_element_wise("", *columns, JOINED)
