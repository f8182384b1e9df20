"""What the text of a log's cell means. Each reader raises a `ValueError` that words the cause."""

import json
import math
import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from regret_envs._checks import SUM_TOLERANCE
from regret_envs.specs.syntax import number

JOINED = "\x1f"  # begins each item of a cell that was put together from several columns
_MISSING = {"", "na", "n/a", "nan", "null", "none"}
_DECIMAL_COMMA = re.compile(r"[+-]?(0,\d+|\d+,(?!\d{3}\b)\d+)\s*%?")  # 1,000 could be either
_WHOLE = re.compile(r"(?<=\d)[.,]0{1,2}$|(?<=\d)\.0+$")
# What NumPy, torch and R print around a value, as in np.float64(0.25) or array([1, 0], dtype=int32).
_WRAPPER = re.compile(r"(?:(?:np|numpy)\.\w+|array|tensor|c)\(([^()]*?)(?:,\s*dtype=[^()]*)?\)")
_TOKEN = re.compile(r"""'([^']*)'|"([^"]*)"|([][()])|([^][(),;\s]+)""")
_DEEPEST = 4
_ENCODER = json.JSONEncoder(default=str, check_circular=False)
_SYNONYMS: dict[tuple[str, ...], list[tuple[str, ...]]] = {
    ("C", "D"): [("cooperate", "defect")],
    ("reject", "accept"): [("rejected", "accepted"), ("false", "true"), ("no", "yes")],
}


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


def word(cell: Any) -> str:
    """A name or a label, with 1.0 written as 1."""
    text = "" if cell is None or cell != cell else tidy(str(cell))
    if not text:
        raise ValueError("it is empty")
    return _WHOLE.sub("", text) if number(text.replace(",", ".")) is not None else text


def match_id(cell: str) -> str:
    """Unlike a name, an id is told from another by its letter case."""
    return (
        JOINED.join(part.strip() and word(part) for part in cell.split(JOINED))
        if JOINED in cell
        else word(cell)
    )


def name(cell: str) -> str:
    """A player's name. One from several columns reads as "gpt-4 / selfish"."""
    return " / ".join(map(word, cell.removeprefix(JOINED).split(JOINED)))


def amount(cell: Any, decimal_comma: bool) -> float:
    """A number, or NaN for a blank."""
    if type(cell) is str and cell.isascii() and cell.replace(".", "", 1).isdigit():
        return float(cell)
    if is_blank(cell):
        return math.nan
    text = _WRAPPER.sub(r"\1", tidy(str(cell))).replace("−", "-").strip("$€£ ")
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
        self.merged: dict[str, set[str]] = defaultdict(set)  # for a name, its other spellings
        self._numbers: dict[str, int] = {}

    def __call__(self, cell: str) -> int:
        spelling = name(cell)
        found = self._numbers.setdefault(spelling.casefold(), len(self.spellings))
        if found == len(self.spellings):
            self.spellings.append(spelling)
        elif spelling != self.spellings[found]:
            self.merged[self.spellings[found]].add(spelling)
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
        self._amounts = {number(name): action for action, name in enumerate(self.names)}

    def __call__(self, cell: Any) -> int:
        if (action := self.find(cell)) is None:
            shown = ", ".join(self.names if len(self.names) < 13 else [*self.names[:3], "…", self.names[-1]])
            raise ValueError(
                f"{word(cell)[:40]!r} is not one of the actions {shown}: check the game and the labels"
            )
        return action

    def find(self, cell: Any) -> int | None:
        """The action that a cell names, if it names one. An amount may be spelled as 0.5, 0.50 or $0,50."""
        if not tidy(as_text(cell)):
            return None
        if (action := self._actions.get(word(cell).casefold())) is not None:
            return action
        try:
            return self._amounts.get(amount(cell, decimal_comma=True))
        except ValueError:
            return None


def certainty(cell: Any, labels: Labels) -> list[float]:
    """All the probability on the action that the cell names."""
    if is_blank(cell) and labels.find(cell) is None:
        return [math.nan] * len(labels.names)
    named = labels(cell)
    return [float(action == named) for action in range(len(labels.names))]


def probabilities(
    cell: Any, labels: Labels, decimal_comma: bool, curve: bool, one_number: bool
) -> list[float]:
    """A list in order, an object by label or, with `one_number`, the first of two actions' share."""
    size = len(labels.names)
    cell = structure(cell)
    if one_number and size == 2 and not isinstance(cell, (list, dict)):
        first = amount(cell, decimal_comma)
        if first < 0 or first > 1:
            raise ValueError(f"{first:g} is not a probability from 0 to 1")
        return [first, 1 - first]
    if is_blank(cell) or (isinstance(cell, list) and cell and all(map(is_blank, cell))):
        return [math.nan] * size
    if isinstance(cell, dict):
        by_action = {labels(name): chance for name, chance in cell.items()}
        cell = [by_action[action] for action in sorted(by_action)] if len(by_action) == len(cell) else []
    if not isinstance(cell, list) or len(cell) != size:
        raise ValueError(f"it must be a list in brackets of {size} probabilities, not {cell!r:.60}")
    chances = [each if type(each) is float else amount(each, decimal_comma) for each in cell]
    total = sum(chances)
    if not (min(chances) >= 0 and max(chances) <= 1 + SUM_TOLERANCE and total >= 0):
        raise ValueError(f"{chances!r:.60} are not all probabilities from 0 to 1")
    if curve:
        return [min(chance, 1.0) for chance in chances]
    if abs(total - 1) > SUM_TOLERANCE:
        raise ValueError(f"its probabilities sum to {total:g}, not 1")
    return [chance / total for chance in chances]


def table(cell: Any, rows: Labels, labels: Labels, decimal_comma: bool, one_number: bool) -> list[float]:
    """A distribution over `labels` for each of `rows`, which comes back flat.

    They come as a list, by label, or end to end. An action's label stands for certainty of it.
    """
    count, size = len(rows.names), len(labels.names)
    entries = structure(cell)
    if is_blank(entries) or (isinstance(entries, list) and entries and all(map(is_blank, entries))):
        return [math.nan] * (count * size)
    if isinstance(entries, dict):
        is_distinct = len(set(map(rows, entries))) == len(entries)
        entries = [entries[name] for name in sorted(entries, key=rows)] if is_distinct else []
    elif isinstance(entries, list) and len(entries) == count * size:
        entries = [entries[first : first + size] for first in range(0, count * size, size)]
    if not isinstance(entries, list) or len(entries) != count:
        raise ValueError(
            f"it must hold a distribution for each of the {count} moves of its own, not {entries!r:.60}"
        )
    chances = []
    for entry in map(structure, entries):
        is_label = not isinstance(entry, (list, dict)) and not (one_number and size == 2 and is_number(entry))
        if is_label:
            chances += certainty(entry, labels)
        else:
            chances += probabilities(entry, labels, decimal_comma, False, one_number)
    if any(map(math.isnan, chances)) and not all(map(math.isnan, chances)):
        raise ValueError("some of its parts are blank: give all of them, or none")
    return chances


def is_number(cell: Any) -> bool:
    try:
        return not math.isnan(amount(cell, decimal_comma=True))
    except ValueError:
        return False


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
        text = _WRAPPER.sub(lambda found: f"[{found[1]}]" if found[0].startswith("c(") else found[1], text)
        text = _WRAPPER.sub(r"\1", text)  # an array of wrapped values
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
