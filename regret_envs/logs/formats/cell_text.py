"""A cell as text, and the blank or the number that the text spells."""

import json
import math
import re
import unicodedata
from typing import Any

from regret_envs.logs.formats.literals import structure
from regret_envs.specs.syntax import number

_MISSING = {"", "na", "n/a", "nan", "null", "none"}
_DECIMAL_COMMA = re.compile(r"[+-]?(0,\d+|\d+,(?!\d{3}\b)\d+)\s*%?")  # 1,000 could be either
_ENCODER = json.JSONEncoder(default=str, check_circular=False)


def tidy(text: str) -> str:
    """One spelling for texts that look alike."""
    return " ".join(unicodedata.normalize("NFKC", text).split())


def as_text(cell: Any) -> str:
    """A cell of any kind of file as CSV would hold it."""
    if type(cell) is str:
        return cell
    if isinstance(cell, (list, dict)):
        return _ENCODER.encode(cell)
    return "" if cell is None or cell != cell else str(cell)


def is_blank(cell: Any) -> bool:
    return cell is None or cell != cell or (isinstance(cell, str) and cell.strip().lower() in _MISSING)


def unwrapped(cell: Any) -> Any:
    """The one value in a cell such as `np.float64(0.25)`; or else the cell."""
    is_a_call = isinstance(cell, str) and ")" in cell and cell.lstrip()[0].isalpha()
    return value if is_a_call and not isinstance(value := structure(cell), list | dict) else cell


def amount(cell: Any, decimal_comma: bool) -> float:
    """A number, or NaN for a blank."""
    if type(cell) is str and cell.isascii() and cell.replace(".", "", 1).isdigit():
        return float(cell)
    if is_blank(cell := unwrapped(cell)):
        return math.nan
    text = tidy(str(cell)).replace("−", "-").strip("$€£ ")
    if decimal_comma and _DECIMAL_COMMA.fullmatch(text):
        text = text.replace(",", ".")
    value = number(text.removesuffix("%").strip())
    if value is None:
        raise ValueError(f"{text[:40]!r} is not a plain number")
    return value / 100 if text.endswith("%") else value


def whole_amount(cell: Any, decimal_comma: bool) -> float:
    value = amount(cell, decimal_comma)
    if not (value.is_integer() and abs(value) < 2**53):
        raise ValueError(f"{str(cell)[:40]!r} is not a whole number")
    return value


def is_number(cell: Any) -> bool:
    try:
        return not math.isnan(amount(cell, decimal_comma=True))
    except ValueError:
        return False
