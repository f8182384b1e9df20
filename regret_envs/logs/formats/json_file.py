"""Logs in JSON: one document, or an object on each line."""

import json
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from pydantic_core import from_json

from regret_envs import limits
from regret_envs.logs.formats.column_paths import heading, paths_to
from regret_envs.logs.formats.json_shapes import (
    INNER,
    SAMPLE,
    JsonObject,
    has_field,
    is_unplayed,
    leads_to,
    lists_of_objects,
    objects_in,
    typical,
)
from regret_envs.logs.formats.log_file import CellBatch, LogFile, batches
from regret_envs.logs.formats.suggestions import NEEDED

JSON = (".json", ".jsonl", ".ndjson")
_DOCUMENT_BYTES = limits.LOG_BYTES // 4  # a document, unlike lines, must be held whole


class JsonFile(LogFile):
    """Each object is a row. If the moves are in a list of objects inside it, then each of those is."""

    def __init__(self, path: Path, moves: str, encoding: str | None) -> None:
        super().__init__(path, encoding)
        self._document = None if self._has_lines() else self._objects_of(self._loaded(), moves)
        sample = [record for _, record in islice(self._objects(), SAMPLE)]
        self._nesting = next((found for record in sample if (found := self._way_to(moves, record))), ())
        if any(has_field(record, moves) and not self._way_to(moves, record) for record in sample):
            self._nesting = ()
        self._first = next((record for _, _, record in self._records()), {})
        self._keys: JsonObject = {}
        self._take_keys(islice(self._records(), SAMPLE))

    def find_more_columns(self) -> bool:
        known = len(self._keys)
        self._take_keys(self._records())
        return len(self._keys) > known

    def _take_keys(self, records: Iterable[tuple[int, int, JsonObject]]) -> None:
        for _, _, record in records:
            self._keys |= record
        self._spellings: dict[str, list[str]] = defaultdict(list)
        for key in self._keys:
            self._spellings[heading(key)].append(key)
        self.header = [spellings[0] for spellings in self._spellings.values()]

    def recorded_name(self, column: int) -> str:
        return heading(self.header[column])

    def offered(self) -> list[str]:
        lists = {way[0] for way in self._nesting}
        return [path for key in self.header if key not in lists for path in _paths(key, self._first.get(key))]

    def batches_of(self, columns: Sequence[int]) -> Iterator[CellBatch]:
        keys = [self._spellings[heading(self.header[column])] for column in columns]
        for batch in batches(self._records()):
            numbers, lists, records = zip(*batch, strict=True)
            if not set().union(*records) <= self._keys.keys():
                raise ValueError(f"{self.path} has keys that its first rows lack")  # so it is read again
            cells = [
                [record.get(key) for record in records] if not others else self._either([key, *others], batch)
                for key, *others in keys
            ]
            yield CellBatch(numbers, cells, lists if self._nesting else None)
        self._document = None

    def _either(self, spellings: list[str], batch: list[tuple[int, int, JsonObject]]) -> list[Any]:
        cells = []
        for number, _, record in batch:
            if len(found := [record[key] for key in spellings if key in record]) > 1:
                raise ValueError(f"{self.path}, row {number}: two of its keys differ only in case or spacing")
            cells += found or [None]
        return cells

    def _records(self) -> Iterator[tuple[int, int, JsonObject]]:
        """Each row's number, the number of the list that it is in, and its fields with its parents'."""
        lists = rows = 0
        outer_lists: list[int] = []
        for number, record in self._objects():
            if not self._nesting:
                yield number, 0, record
                continue
            families = [[record]]
            for way in self._nesting:
                parents = families
                families = [self._children(parent, way, number) for family in parents for parent in family]
            if way == (INNER,):
                # An outer list goes by the number of its first list. The file itself may be the outer list.
                for family in parents:
                    outer_lists += [len(outer_lists) if len(self._nesting) > 1 else 0] * len(family)
                self.outer_lists = outer_lists
            for family in families:
                for child in family:
                    rows += 1
                    yield (number if self._document is None else rows), lists, child
                lists += 1

    def _children(self, parent: JsonObject, way: tuple[str, ...], number: int) -> list[JsonObject]:
        value: Any = parent
        for key in way:
            value = value.get(key) if isinstance(value, dict) else None
        if not isinstance(value, list) or len(children := objects_in(value)) < len(value):
            raise ValueError(f"{self.path}, object {number}: its {'.'.join(way)} is not a list of objects")
        if len(way) > 1:
            return [parent | child for child in children]
        return [parent | {way[0]: child} | child for child in children]

    def _way_to(self, moves: str, record: JsonObject) -> tuple[tuple[str, ...], ...]:
        """The keys that lead to each list of objects, from the outside in, on the way to the moves."""
        lists = dict(lists_of_objects(record))
        if found := paths_to(moves, list(record)):
            way, steps = (list(record)[found[0].column],), found[0].steps
            return (way,) if way in lists and steps and isinstance(steps[0], str) and steps[0] != "*" else ()
        ways = {way: (way, *self._way_to(moves, typical(items))) for way, items in lists.items()}
        fitting = [ways[way] for way in lists if leads_to(lists[way], moves)]
        if len(fitting) > 1:
            raise ValueError(
                f"{self.path} has {moves!r} in several lists: choose one, as in "
                f"action={'.'.join(fitting[0][0])}.{moves}"
            )
        # Where the moves are nowhere, the longest list has the columns that the error should name.
        return fitting[0] if fitting else ways[max(lists, key=lambda way: len(lists[way]))] if lists else ()

    def _has_lines(self) -> bool:
        if self.path.suffix.lower() != ".json":
            return True
        with self.text() as file:
            lines = iter(lambda: file.readline(limits.LOG_LINE_CHARACTERS), "")
            first = list(islice((line for line in lines if not line.isspace()), 2))
        return not first or (len(first) == 2 and _object(first[0]) is not None)

    def _objects(self) -> Iterator[tuple[int, JsonObject]]:
        if self._document is not None:
            yield from enumerate(self._document, 1)
            return
        with self.text() as file:
            for number, line in enumerate(self.lines(file), 1):
                if not line.isspace():
                    if (record := _object(line)) is None:
                        raise ValueError(f"{self.path}, row {number}: each line must be one JSON object")
                    yield number, record

    def _loaded(self) -> Any:
        if self.path.stat().st_size > _DOCUMENT_BYTES:
            raise ValueError(
                f"{self.path} is past the limit of {_DOCUMENT_BYTES:,} bytes for one JSON document: "
                "save it as JSON Lines"
            )
        try:
            with self.text() as file:
                return json.load(file, object_pairs_hook=self._without_repeats)
        except (json.JSONDecodeError, RecursionError) as error:
            raise ValueError(f"{self.path} is not JSON: {error}") from None

    def _without_repeats(self, pairs: list[tuple[str, Any]]) -> JsonObject:
        """Equal texts are also made one object, which halves the memory."""
        record = {key: sys.intern(value) if type(value) is str else value for key, value in pairs}
        if len(record) < len(pairs):
            keys = [key for key, _ in pairs]
            twice = next(key for key, kept in zip(keys, [*record, None], strict=False) if key != kept)
            raise ValueError(f"{self.path} has an object with the key {twice!r} twice")
        return record

    def _objects_of(self, document: Any, moves: str) -> list[JsonObject]:
        if (objects := objects_in(document)) and len(objects) == len(document):
            return objects
        if not isinstance(document, dict):
            raise ValueError(f"{self.path} must hold a JSON object, or a list of objects. {NEEDED}")
        values = list(document.values())
        if values and all(isinstance(each, dict) and each.keys() == values[0].keys() for each in values):
            if all(map(str.isdigit, values[0])):  # as pandas writes a table: by column, then by row number
                return [{key: column[row] for key, column in document.items()} for row in values[0]]
        elif values and all(isinstance(each, list) and len(each) == len(values[0]) for each in values):
            is_nested = any(map(objects_in, values)) and not has_field(document, moves)
            if len(values) > 1 and not is_nested and not set(moves) & set(".["):  # a list for each column
                return [dict(zip(document, row, strict=True)) for row in zip(*values, strict=True)]
        others = [each for each in values if not leads_to(each, moves)]
        if len(values) - len(others) > 1 and all(map(is_unplayed, others)) and not has_field(document, moves):
            # An entry for each match.
            return [
                {"key": key} | (each if isinstance(each, dict) else {"items": each})
                for key, each in document.items()
            ]
        return [document]


def _object(line: str) -> JsonObject | None:
    try:
        record = from_json(line)  # faster, but it refuses a lone surrogate in any column
    except ValueError:
        try:
            record = json.loads(line)
        except (ValueError, RecursionError):
            return None
    if isinstance(record, dict):
        return record
    return {INNER: record} if record == [] or objects_in(record) else None


def _paths(name: str, value: Any) -> list[str]:
    if not isinstance(value, dict) or not value:
        return [name]
    return [path for key, inner in value.items() for path in _paths(f"{name}.{key}", inner)]
