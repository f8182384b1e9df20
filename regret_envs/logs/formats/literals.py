"""Lists and objects that a cell spells out, in JSON or as Python, NumPy or R print them."""

import json
import re
from typing import Any

JOINED = "\x1f"  # begins each item of a cell that was put together from several columns
# What NumPy, torch and R print around a value, as in np.float64(0.25) or array([1, 0], dtype=int32).
WRAPPER = re.compile(r"(?:(?:np|numpy)\.\w+|array|tensor|c)\(([^()]*?)(?:,\s*dtype=[^()]*)?\)")
_TOKEN = re.compile(r"""'([^']*)'|"([^"]*)"|([][()])|([^][(),;\s]+)""")
_DEEPEST = 4


def structure(cell: Any) -> Any:
    """The list or object that a cell spells, in JSON or as Python, NumPy or R print it; or else the cell."""
    if not isinstance(cell, str):
        return cell
    if cell.startswith(JOINED):
        return cell[1:].split(JOINED)
    text = cell.strip()
    if not text.endswith(("]", "}", ")")):
        return cell
    if "(" in text:
        text = WRAPPER.sub(lambda found: f"[{found[1]}]" if found[0].startswith("c(") else found[1], text)
        text = WRAPPER.sub(r"\1", text)  # an array of wrapped values
    if not text.startswith(("[", "{", "(")):
        return cell
    for spelling in (text, text.replace("'", '"')) if '"' in text else [text.replace("'", '"')]:
        try:
            return json.loads(spelling)
        except (ValueError, RecursionError):
            pass
    return _bare_list(text) or cell


def _bare_list(text: str) -> list[Any] | None:
    """A list whose items need no quotes or commas, such as [(C, D), (C, C)] or [0.25 0.75]."""
    open_lists: list[list[Any]] = [[]]
    for found in _TOKEN.finditer(text):
        if not found[3]:
            open_lists[-1].append(found[found.lastindex or 0])
        elif found[3] in "[(" and len(open_lists) <= _DEEPEST:
            open_lists.append([])
        elif found[3] in "])" and len(open_lists) > 1:
            closed = open_lists.pop()
            open_lists[-1].append(closed)
        else:
            return None
    whole = open_lists[0]
    return whole[0] if len(open_lists) == len(whole) == 1 and isinstance(whole[0], list) else None
