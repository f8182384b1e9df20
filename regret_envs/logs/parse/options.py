"""How a user wants a log to be read. `regret_envs.audit` explains each option."""

import codecs
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from regret_envs.errors import unknown
from regret_envs.logs.formats.keys import PREFIXES
from regret_envs.logs.parse.wanted_columns import Columns, listed
from regret_envs.logs.parse.where import RowCondition

LAYOUTS = ("rounds", "players")
_FOR_BOTH = {"given": ("given", "given"), "kept": ("kept", "kept"), "percent": (None, "percent")}
_FOR_EACH = {f"{first},{second}": (first, second) for first in ("given", "kept") for second in _FOR_BOTH}
AMOUNTS = _FOR_BOTH | _FOR_EACH


@dataclass(frozen=True)
class ReadingOptions:
    columns: Columns
    labels: Sequence[str] | None
    opponent_labels: Sequence[str] | None
    where: Sequence[RowCondition]
    costs: bool
    by: Mapping[str, Sequence[str]]  # for each factor, one column, or one for each seat
    layout: str | None
    first_seat: Sequence[RowCondition]
    sheet: str | None
    amounts: str | None
    encoding: str | None
    card_labels: Sequence[str] | None

    def __post_init__(self) -> None:
        if self.layout not in (None, *LAYOUTS):
            raise unknown("layout", self.layout, LAYOUTS)
        if self.amounts not in (None, *AMOUNTS):
            raise unknown("kind of amounts", self.amounts, AMOUNTS)
        if self.encoding is not None:
            try:
                "text".encode(self.encoding)
            except (LookupError, ValueError):
                raise ValueError(
                    f"unknown encoding {self.encoding[:80]!r}: give one of Python's, such as windows-1252"
                ) from None
        if self.first_seat and self.layout == "rounds":
            raise ValueError("first_seat is for a log in which each player has rows of its own")
        for factor, columns in self.by.items():
            if not 1 <= len(columns) <= 2:
                raise ValueError(f"to group by {factor}, name one column, or one for each of the two seats")

    def amounts_of(self, seat: int) -> str | None:
        """What this seat's numbers were said to be."""
        return self.amounts and AMOUNTS[self.amounts][seat]

    @property
    def has_amounts_for_each_seat(self) -> bool:
        return self.amounts in _FOR_EACH

    def other_columns(self) -> dict[str, str]:
        """The columns that these options name, each under a key of its own."""
        named = {f"where:{number}": each.column for number, each in enumerate(self.where)}
        named |= {f"first_seat:{number}": each.column for number, each in enumerate(self.first_seat)}
        for factor, columns in self.by.items():
            named |= {f"{prefix}by:{factor}": name for prefix, name in zip(PREFIXES, columns, strict=False)}
        return named

    def record(self) -> dict[str, Any]:
        """What a run folder keeps. An option that is not set leaves the folder's default name as it was."""
        record = {
            "where": list(map(str, self.where)),
            "costs": self.costs,
            "by": {factor: list(columns) for factor, columns in self.by.items()},
            "first_seat": list(map(str, self.first_seat)),
            "sheet": self.sheet,
            "amounts": self.amounts,
            "encoding": self.encoding and codecs.lookup(self.encoding).name,
            "card_labels": list(map(str, self.card_labels or ())),
        }
        return {name: value for name, value in record.items() if value}


def factors(by: str | Sequence[str] | Columns) -> dict[str, list[str]]:
    """A column that is given alone is the factor of its own name."""
    named = by if isinstance(by, Mapping) else {name: name for name in listed(by)}
    return {factor: listed(columns) for factor, columns in named.items()}
