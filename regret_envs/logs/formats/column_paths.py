"""Finding a column by its name, and a part of its cells by a path such as `moves[0]`."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from regret_envs.logs.formats.cell_text import tidy
from regret_envs.logs.formats.literals import structure

_STEP = re.compile(r"\[(\d+|\*)\]|\.([^.[\]]+)")


class ColumnPath(NamedTuple):
    """A column of the header, and the way into its cells: `moves[0]` or `payoffs.ann`."""

    column: int
    steps: tuple[str | int, ...] = ()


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
    """The part of a cell that `steps` lead to, or None. A key or `*` applies to each item of a list."""
    for number, step in enumerate(steps):
        cell = structure(cell)
        if isinstance(cell, list) and not isinstance(step, int):
            return [selected(item, steps[number + (step == "*") :]) for item in cell]
        if isinstance(cell, dict):
            cell = cell.get(str(step))
        elif isinstance(step, int) and isinstance(cell, list | str):
            items = cell.strip() if isinstance(cell, str) else cell  # "CD" holds two moves
            cell = items[step] if step < len(items) else None
        else:
            return None
    return cell
