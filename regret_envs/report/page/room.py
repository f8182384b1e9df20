"""Holding the page's data to a size."""

import json
from collections.abc import Callable
from typing import Any


class PageRoom:
    """The bytes that are `left`. It keeps each line of text once, for prompts share most of their lines."""

    def __init__(self, left: int) -> None:
        self.left = left
        self.lines: list[str] = []
        self._numbers: dict[str, int] = {}

    def number(self, line: str) -> int:
        if (number := self._numbers.setdefault(line, len(self.lines))) == len(self.lines):
            self.lines.append(line)
        return number

    def line_numbers(self, text: str) -> list[int]:
        return list(map(self.number, text.split("\n")))

    def take(self, make: Callable[[], Any]) -> Any:
        """What `make` returns, if there is room for it and for the lines that it adds. Otherwise None."""
        if self.left < 1_000:
            return None
        known, made = len(self.lines), make()
        needed = size(made) + size(self.lines[known:])
        if needed <= self.left:
            self.left -= needed
            return made
        while len(self.lines) > known:
            del self._numbers[self.lines.pop()]
        return None


def size(value: Any) -> int:
    text = json.dumps(value, separators=(",", ":"))
    return len(text) + 5 * sum(map(text.count, "<>&'"))  # in the page each of these is an escape
