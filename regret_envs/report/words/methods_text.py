"""Names and numbers as `methods.md` writes them."""

import re
from collections.abc import Iterable

from regret_envs._listing import listed
from regret_envs.report.words import wording
from regret_envs.store.manifest import Manifest
from regret_envs.store.private_text import stand_ins

_MOST_NAMED = 24


class CodeSpans:
    """Users' text as code, in which no sign means anything to Markdown. What is private is hidden."""

    def __init__(self, manifest: Manifest) -> None:
        self._stand_ins = stand_ins(manifest)

    def __call__(self, text: str) -> str:
        text = wording.printable(self.public(text))
        fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
        return f"{fence} {text} {fence}" if len(fence) > 1 else f"`{text or ' '}`"

    def each(self, texts: Iterable[str]) -> str:
        return joined(map(self, texts))

    def public(self, text: str) -> str:
        return self._stand_ins.get(text, text)


def joined(items: Iterable[str], conjunction: str = "and") -> str:
    return listed(items, conjunction, _MOST_NAMED)


def span(numbers: Iterable[int]) -> str:
    low, high = min(numbers := list(numbers)), max(numbers)
    return f"{low:,}" if low == high else f"{low:,} to {high:,}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "es" if noun.endswith("ch") else "s")
