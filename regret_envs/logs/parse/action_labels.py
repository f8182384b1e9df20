"""From a cell to the action that it names."""

import math
import re
from bisect import bisect_left
from collections.abc import Sequence
from copy import copy
from itertools import pairwise
from typing import Any, Self

from regret_envs.logs.formats.cell_text import amount, as_text, tidy, unwrapped
from regret_envs.logs.parse.names import word
from regret_envs.specs.syntax import number

FLOAT_ERROR = 2.5e-7  # of the largest amount: two steps of a float32, in which logs often hold amounts
LEAVE_OUT = "To leave out the rows that hold no move, give --where"
_THOUSANDS = re.compile(r"(?<![\d.])[1-9]\d{0,2}\.\d{3}(?!\d)")
_COMMA_OR_THOUSANDS = re.compile(r"[$€£ ]*[1-9]\d{0,2}(,\d{3})+(\.\d+)?[$€£ ]*")
# The ways to write a move. A column's name can turn the last two around, as `rejected` does with yes.
NAME, POSITION, YES_OR_NO = "name", "position", "yes or no"
_SYNONYMS: dict[tuple[str, ...], list[tuple[str, tuple[str, ...]]]] = {
    ("C", "D"): [(NAME, ("cooperate", "defect"))],
    ("reject", "accept"): [
        (NAME, ("rejected", "accepted")),
        (YES_OR_NO, ("false", "true")),
        (YES_OR_NO, ("no", "yes")),
    ],
}


class ActionLabels:
    """Reads a seat's actions. With none `given`: the game's labels, their synonyms, or positions from 0.

    Args:
        are_amounts: whether the game's labels are amounts, so that 50% is half of the largest.
        are_kept: whether a cell holds what is left of the largest amount, and not the amount.

    Attributes:
        codings: for each way in which the moves read so far were written, an example.
    """

    def __init__(
        self,
        own: tuple[str, ...],
        given: Sequence[str] | None = None,
        are_amounts: bool = False,
        are_kept: bool = False,
    ) -> None:
        self.own, self.are_given = own, given is not None
        self.names = own if given is None else tuple(word(label) for label in given)
        if len({tidy(name).casefold() for name in self.names}) != len(own) or len(self.names) != len(own):
            raise ValueError(
                f"labels must be {len(own)} distinct names, for {', '.join(own[:12])} in that order"
            )
        spellings = [(NAME, self.names[::-1] if are_kept else self.names)]
        if given is None and not any(number(name) is not None for name in own):
            spellings += [*_SYNONYMS.get(own, []), (POSITION, tuple(map(str, range(len(own)))))]
        self._actions = {
            tidy(name).casefold(): (action, coding)
            for coding, names in spellings
            for action, name in enumerate(names)
        }
        self._amounts = {
            value: action
            for action, name in enumerate(spellings[0][1])
            if (value := number(name)) is not None
        }
        self._sorted = sorted(self._amounts)
        steps = [later - earlier for earlier, later in pairwise(self._sorted)]
        self._slack = min(FLOAT_ERROR * max(map(abs, self._sorted)), min(steps) / 1000) if steps else 0
        self._whole = max(self._amounts, default=None) if are_amounts and self.names == own else None
        self.codings: dict[str, str] = {}

    def crossed_names(self) -> str | None:
        """A note, if one of the given names is the game's own name for another move."""
        spellings = [self.own, *(names for _, names in _SYNONYMS.get(self.own, []))]
        usual = {name.casefold(): action for names in spellings for action, name in enumerate(names)}
        for action, name in enumerate(self.names):
            if usual.get(name.casefold(), action) != action and number(name) is None:
                return (
                    f"{name!r} was read as the game's move {self.own[action]}, for --labels names the moves "
                    f"in the game's order: {', '.join(self.own[:12])}. If that is not meant, reorder them."
                )
        return None

    def for_a_column(self) -> Self:
        fresh = copy(self)
        fresh.codings = {}
        return fresh

    def __call__(self, cell: Any) -> int:
        """The action that a cell or an object's key names."""
        return self._required(cell)[0]

    def move(self, cell: Any) -> int:
        action, coding = self._required(cell)
        self.codings.setdefault(coding, as_text(cell).strip())
        return action

    def find(self, cell: Any) -> int | None:
        """The action that a cell names, if it names one. An amount may be spelled as 0.5, 0.50 or $0,50."""
        return (self._found(cell) or [None])[0]

    def quantity(self, cell: Any, decimal_comma: bool) -> float:
        """An amount, or NaN for a blank. One that misses an action's by rounding alone is that action's."""
        value, text = amount(cell, decimal_comma), as_text(cell)
        if math.isnan(value):
            return value
        text = text if text.isascii() else tidy(text)
        if "%" in text and self._whole:
            value *= self._whole
        elif "%" in text or "/" in text:  # 50/50 is a split, and not 1
            raise ValueError(f"{text[:40]!r} is not a plain amount")
        elif self._whole and 1000 * value <= self._whole and _THOUSANDS.search(text):
            raise ValueError(f"{text[:40]!r} could be {value:g} or {1000 * value:g}: write one of those")
        near = bisect_left(self._sorted, value - self._slack)
        is_near = near < len(self._sorted) and self._sorted[near] <= value + self._slack
        return self._sorted[near] if is_near else value

    def _found(self, cell: Any) -> tuple[int, str] | None:
        if not tidy(as_text(value := unwrapped(cell))):
            return None
        if found := self._actions.get(word(cell).casefold()):
            return found
        if value is not cell:
            return self._found(value)
        try:
            return self._amounts[self.quantity(cell, decimal_comma=True)], NAME
        except (ValueError, KeyError):
            return None

    def _required(self, cell: Any) -> tuple[int, str]:
        if (found := self._found(cell)) is None:
            shown = ", ".join(self.names if len(self.names) < 13 else [*self.names[:3], "…", self.names[-1]])
            raise NoSuchMove(cell, shown)
        return found


class NoSuchMove(ValueError):
    def __init__(self, cell: Any, actions: str) -> None:
        text = tidy(as_text(cell))[:40]
        cause = f"{text!r} is not one of the actions {actions}"
        cause += ": check the game, and name the moves with --labels"
        if _COMMA_OR_THOUSANDS.fullmatch(text):
            cause = f"in {text!r} a comma could mark thousands or decimals: write it as a plain number"
        super().__init__(cause if text else "it is empty")
