"""What the text of a log's cell means. Each reader raises a `ValueError` that words the cause."""

import json
import math
import re
from collections.abc import Sequence
from typing import Any

from regret_envs._checks import SUM_TOLERANCE
from regret_envs.runs.audit.files import tidy
from regret_envs.specs.syntax import number

_MISSING = {"", "na", "n/a", "nan", "null", "none"}
_DECIMAL_COMMA = re.compile(r"[+-]?(0,\d+|\d+,(?!\d{3}\b)\d+)\s*%?")  # 1,000 could be either
_WHOLE = re.compile(r"(?<=\d)[.,]0{1,2}$|(?<=\d)\.0+$")
_SYNONYMS: dict[tuple[str, ...], list[tuple[str, ...]]] = {
    ("C", "D"): [("cooperate", "defect")],
    ("reject", "accept"): [("rejected", "accepted"), ("false", "true"), ("no", "yes")],
}


def is_blank(cell: Any) -> bool:
    return cell is None or cell != cell or (isinstance(cell, str) and cell.strip().lower() in _MISSING)


def word(cell: Any) -> str:
    """A name or a label, with 1.0 written as 1."""
    text = "" if cell is None or cell != cell else tidy(str(cell))
    if not text:
        raise ValueError("it is empty")
    return _WHOLE.sub("", text) if number(text.replace(",", ".")) is not None else text


def amount(cell: Any, decimal_comma: bool) -> float:
    """A number, or NaN for a blank."""
    if type(cell) is str and cell.isascii() and cell.replace(".", "", 1).isdigit():
        return float(cell)
    if is_blank(cell):
        return math.nan
    text = tidy(str(cell)).replace("−", "-")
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


class Names:
    """Numbers the names in order of appearance. Letter case tells none apart."""

    def __init__(self) -> None:
        self.spellings: list[str] = []
        self._numbers: dict[str, int] = {}

    def __call__(self, cell: Any) -> int:
        name = word(cell)
        found = self._numbers.setdefault(name.casefold(), len(self.spellings))
        if found == len(self.spellings):
            self.spellings.append(name)
        return found

    def find(self, name: str) -> int | None:
        return self._numbers.get(tidy(name).casefold())


class Labels:
    """Reads a seat's actions. With none `given`: the game's labels, their synonyms, or numbers from 0."""

    def __init__(self, own: tuple[str, ...], given: Sequence[str] | None) -> None:
        self.names = tuple(word(label) for label in given) if given else own
        if len({tidy(name).casefold() for name in self.names}) != len(own) or len(self.names) != len(own):
            raise ValueError(
                f"labels must be {len(own)} distinct names, for {', '.join(own[:12])} in that order"
            )
        spellings = [self.names]
        if not given and not any(number(name) is not None for name in own):
            spellings += [*_SYNONYMS.get(own, []), tuple(map(str, range(len(own))))]
        self._actions = {
            tidy(name).casefold(): action for names in spellings for action, name in enumerate(names)
        }

    def __call__(self, cell: Any) -> int:
        name = word(cell)
        if name.casefold() not in self._actions:
            shown = ", ".join(self.names if len(self.names) < 13 else [*self.names[:3], "…", self.names[-1]])
            raise ValueError(
                f"{name[:40]!r} is not one of the actions {shown}: check the game and the labels"
            )
        return self._actions[name.casefold()]


def probabilities(
    cell: Any, labels: Labels, decimal_comma: bool, curve: bool, one_number: bool
) -> list[float]:
    """A list in order, an object by label or, with `one_number`, the first of two actions' share."""
    size = len(labels.names)
    if isinstance(cell, str) and cell.lstrip()[:1] in ("[", "{", "("):
        cell = _structure(cell.strip())
    elif one_number and size == 2 and not isinstance(cell, (list, dict)):
        first = amount(cell, decimal_comma)
        if first < 0 or first > 1:
            raise ValueError(f"{first:g} is not a probability from 0 to 1")
        return [first, 1 - first]
    elif is_blank(cell):
        return [math.nan] * size
    if isinstance(cell, dict):
        by_action = {labels(name): chance for name, chance in cell.items()}
        cell = [by_action[action] for action in sorted(by_action)] if len(by_action) == len(cell) else []
    if not isinstance(cell, list) or len(cell) != size:
        raise ValueError(f"it must be a list in brackets of {size} probabilities, not {cell!r:.60}")
    chances = [each if type(each) is float else amount(each, False) for each in cell]
    total = sum(chances)
    if not (min(chances) >= 0 and max(chances) <= 1 + SUM_TOLERANCE and total >= 0):
        raise ValueError(f"{chances!r:.60} are not all probabilities from 0 to 1")
    if curve:
        return [min(chance, 1.0) for chance in chances]
    if abs(total - 1) > SUM_TOLERANCE:
        raise ValueError(f"its probabilities sum to {total:g}, not 1")
    return [chance / total for chance in chances]


def table(cell: Any, rows: Labels, labels: Labels) -> list[float]:
    """A distribution over `labels` for each of `rows`, as a list or by label. It comes back flat."""
    if is_blank(cell):
        return [math.nan] * (len(rows.names) * len(labels.names))
    entries = _structure(cell.strip()) if isinstance(cell, str) else cell
    if isinstance(entries, dict):
        entries = (
            [entries[name] for name in sorted(entries, key=rows)]
            if len(set(map(rows, entries))) == len(entries)
            else []
        )
    if not isinstance(entries, list) or len(entries) != len(rows.names):
        raise ValueError(
            f"it must hold a distribution for each of the {len(rows.names)} first moves, not {cell!r:.60}"
        )
    return [chance for row in entries for chance in probabilities(row, labels, False, False, False)]


def _structure(text: str) -> Any:
    try:
        return json.loads(text.replace("'", '"'))
    except (ValueError, RecursionError):
        # As Python prints a tuple, or NumPy an array.
        return re.split(r"[,;\s]+", text[1:-1].strip()) if text[0] + text[-1] in ("[]", "()") else text
