"""Values that a cell spells out, in JSON or as Python, NumPy, JAX, torch or R print them."""

import ast
import json
import re
from contextlib import suppress
from operator import itemgetter
from typing import Any, NamedTuple

JOINED = "\x1f"  # begins each item of a cell that was put together from several columns
_PLAIN_ARRAY = re.compile(r"(?:np\.\w+|array|Array|tensor)\((\[[^()]*\]|[^(),]+)(?:, dtype=\w+)?\)")
# What is printed around one value, as in np.float64(0.25) or Array([1, 0], dtype=int32).
_WRAPPER = re.compile(r"((np|numpy|jnp|torch|tf)\.\w+|(Device)?[Aa]rray|[Tt]ensor|Decimal|float)\(")
_QUOTES = "'\"\u2018\u2019\u201c\u201d`"  # an editor may have curled them
_SIGNS = "[]{}():=" + _QUOTES
_TOKEN = re.compile(
    r"""b?'(?:[^'\\]|\\.)*'|b?"(?:[^"\\]|\\.)*"|\u2018[^\u2018\u2019]*\u2019|\u201c[^\u201c\u201d]*\u201d"""
    rf"|<[^<>]*>|[^{re.escape(_SIGNS)},;\s]+\(?|[^,;\s]",
    re.DOTALL,
)
_CLOSERS = {"[": "]", "{": "}", "(": ")"}
_ELIDED = "…"  # stands for what is between the brackets of something else, such as a date or a set
_DEEPEST = 16


class _FieldName(NamedTuple):
    text: str


def structure(cell: Any) -> Any:
    """The list, object or wrapped value that a cell spells; or else the cell.

    >>> structure("{'p': Array([0.25, 0.75], dtype=float32), 'why': None}")
    {'p': ['0.25', '0.75'], 'why': None}
    """
    if not isinstance(cell, str):
        return cell
    if cell.startswith(JOINED):
        return cell[1:].split(JOINED)
    text = cell.strip()
    if not text.endswith(("]", "}", ")")):
        return cell
    if (scalar := _PLAIN_ARRAY.fullmatch(text)) and scalar[1][-1].isdigit():
        return scalar[1]
    # Most cells are JSON, or nearly, and that is read several times as fast.
    nearly = text
    if '"' not in text:
        nearly = (_PLAIN_ARRAY.sub(itemgetter(1), text) if "(" in text else text).replace("'", '"')
    if nearly.startswith(("[", "{")):
        try:
            return json.loads(nearly)
        except (ValueError, RecursionError):
            pass
    found = _values_in(text)
    is_one = len(found) == 1 and not (isinstance(found[0], str) and _ELIDED in found[0])
    return found[0] if is_one else cell


def _values_in(text: str) -> list[Any]:
    """Items need no quotes or commas, as in [(C, D), (C, C)] or [0.25 0.75]. Numbers are left as text."""
    items: list[Any] = []
    enclosing: list[tuple[str, list[Any]]] = []
    for token in _TOKEN.findall(text):
        last = token[-1]
        if last not in _SIGNS:
            items.append(None if token in ("None", "null") else token)
        elif last in _CLOSERS and len(enclosing) < _DEEPEST:
            enclosing.append((token, items))
            items = []
        elif enclosing and last == _CLOSERS[enclosing[-1][0][-1]]:
            opener, outer = enclosing.pop()
            outer.append(_bracketed(opener, items))
            items = outer
        elif len(token) > 1 and last in _QUOTES:
            items.append(_unquoted(token))
        elif last in ":=" and items and enclosing and enclosing[-1][0] != "[":
            items[-1] = _FieldName(str(items[-1]))
        else:
            return []
    return [] if enclosing else items


def _bracketed(opener: str, items: list[Any]) -> Any:
    if opener == "[":
        return items
    are_names = [isinstance(item, _FieldName) for item in items]
    if opener in ("(", "c(") and not any(are_names):
        return items
    if are_names == [True, False] * (len(items) // 2):
        fields = {name.text: value for name, value in zip(items[::2], items[1::2], strict=True)}
        if 2 * len(fields) == len(items) and (fields or opener == "{"):
            return fields
    elif are_names[:2] in ([False], [False, True]) and _WRAPPER.fullmatch(opener):
        return items[0]
    return opener + _ELIDED + _CLOSERS[opener[-1]]


def _unquoted(token: str) -> str:
    token = token.removeprefix("b")
    if "\\" in token:
        with suppress(ValueError, SyntaxError):
            return str(ast.literal_eval(token))
    return token[1:-1]
