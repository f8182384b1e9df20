"""Finding a column by its name, and a part of its cells by a path such as `moves[0]`."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from regret_envs.logs.formats.cell_text import as_text, is_blank, is_number, tidy
from regret_envs.logs.formats.literals import structure

_STEP = re.compile(r"\[(\d+|\*)\]|\.([^.[\]]+)")


class ColumnPath(NamedTuple):
    """A column of the header, and the way into its cells: `moves[0]` or `payoffs.ann`."""

    column: int
    steps: tuple[str | int, ...] = ()


@lru_cache(maxsize=1024)
def heading(text: str) -> str:
    """A column's name, whatever its case and spacing."""
    return tidy(text).casefold().replace(" ", "_").replace("-", "_")


def paths_to(name: str, header: Sequence[str]) -> list[ColumnPath]:
    """Every column that `name` could stand for."""
    headings = [heading(each) for each in header]
    for end in (len(name), *(found.start() for found in reversed(list(re.finditer(r"[.[]", name))))):
        if _STEP.sub("", name[end:]) or not end:
            continue
        steps = tuple(
            key or (index if index == "*" else int(index)) for index, key in _STEP.findall(name[end:])
        )
        found = [place for place, each in enumerate(header) if each == name[:end]]
        if found := found or [place for place, each in enumerate(headings) if each == heading(name[:end])]:
            return [ColumnPath(column, steps) for column in found]
    return []


def selected(cell: Any, steps: Sequence[str | int]) -> Any:
    """The part of a cell that `steps` lead to. A key or `*` applies to each item of a list.

    It is None where the cell is blank or lacks that part. A cell that has no such parts is a `ValueError`.
    """
    for number, step in enumerate(steps):
        cell = structure(cell)
        if isinstance(cell, dict) and step != "*":
            cell = cell[step] if step in cell else _field(cell, str(step))
        elif isinstance(cell, list) and not isinstance(step, int):
            return [selected(item, steps[number + (step == "*") :]) for item in cell]
        elif is_blank(cell):
            return None
        elif isinstance(step, int) and (isinstance(cell, list) or _is_a_string_of_moves(cell)):
            items = cell.strip() if isinstance(cell, str) else cell
            cell = items[step] if step < len(items) else None
        else:
            kind = "a list" if step == "*" or isinstance(step, int) else f"an object with the field {step}"
            raise ValueError(f"{as_text(cell)[:60]!r} cannot be read as {kind}")
    return cell


def _field(fields: dict[Any, Any], name: str) -> Any:
    """Like a column, a field is found whatever its case and spacing."""
    found = [value for key, value in fields.items() if heading(str(key)) == heading(name)]
    if len(found) > 1:
        raise ValueError(f"it has {len(found)} fields called {name!r}")
    return found[0] if found else None


def _is_a_string_of_moves(cell: Any) -> bool:
    """Such as CD or 01, but not 0.25 or a list that was cut off."""
    if not isinstance(cell, str):
        return False
    return cell.isalnum() or not (set(cell) & set("[](){}") or is_number(cell))
