"""Finding the lists of objects in a JSON value."""

from collections.abc import Iterator
from typing import Any

from regret_envs.logs.formats.column_paths import paths_to

SAMPLE = 100
INNER = "[]"  # a list that stands directly in a list is read as an object that holds it under this key
JsonObject = dict[str, Any]


def objects_in(value: Any) -> list[JsonObject]:
    """The objects among a list's items; or, if it has none, its lists of objects, each wrapped in one."""
    if not isinstance(value, list):
        return []
    if objects := [item for item in value if isinstance(item, dict)]:
        return objects
    lists = [item for item in value if isinstance(item, list)]
    return [{INNER: each} for each in lists] if any(map(objects_in, lists[:SAMPLE])) else []


def typical(objects: list[JsonObject]) -> JsonObject:
    """Each field of the first objects, with the first of its values that is not empty."""
    fields: JsonObject = {}
    for each in objects[:SAMPLE]:
        fields |= {key: value for key, value in each.items() if not fields.get(key)}
    return fields


def is_unplayed(entry: Any) -> bool:
    return entry == [] or (isinstance(entry, dict) and [] in entry.values())


def lists_of_objects(record: JsonObject) -> Iterator[tuple[tuple[str, ...], list[JsonObject]]]:
    for key, value in record.items():
        if objects := objects_in(value):
            yield (key,), objects
        elif isinstance(value, dict):
            yield from (((key, *way), items) for way, items in lists_of_objects(value))


def has_field(record: JsonObject, name: str) -> bool:
    return bool(paths_to(name, list(record)))


def leads_to(value: Any, name: str) -> bool:
    """Whether an object, or a list of them, has the field itself or in a list of objects inside it."""
    record = value if isinstance(value, dict) else typical(objects_in(value))
    return has_field(record, name) or any(leads_to(items, name) for _, items in lists_of_objects(record))
