"""Names and ids, however a log spells them."""

import re
from collections import defaultdict
from typing import Any

from regret_envs.logs.formats.cell_text import tidy
from regret_envs.logs.formats.literals import JOINED
from regret_envs.specs.syntax import number

_WHOLE = re.compile(r"(?<=\d)[.,]0{1,2}$|(?<=\d)\.0+$")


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


def player_name(cell: str) -> str:
    """A player's name. One from several columns reads as "gpt-4 / selfish"."""
    return " / ".join(map(word, cell.removeprefix(JOINED).split(JOINED)))


class NameNumbers:
    """Numbers the names in order of appearance. Letter case tells none apart."""

    def __init__(self) -> None:
        self.spellings: list[str] = []
        self.merged: dict[str, set[str]] = defaultdict(set)  # for a name, its other spellings
        self._numbers: dict[str, int] = {}

    def __call__(self, cell: str) -> int:
        spelling = player_name(cell)
        found = self._numbers.setdefault(spelling.casefold(), len(self.spellings))
        if found == len(self.spellings):
            self.spellings.append(spelling)
        elif spelling != self.spellings[found]:
            self.merged[self.spellings[found]].add(spelling)
        return found

    def find(self, name: str) -> int | None:
        return self._numbers.get(tidy(name).casefold())
