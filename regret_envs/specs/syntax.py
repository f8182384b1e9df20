"""The spec string, `name[:target][,key=value…]`, and its one canonical form.

A value is bare, quoted (a quote is doubled to stand inside its own kind), or a list in brackets.
"""

import math
import re
from dataclasses import dataclass, field, replace
from typing import TypeAlias

from regret_envs import limits
from regret_envs.specs.registry import LANGUAGE_MODELS

Value: TypeAlias = "str | list[Value]"

_WORD = re.compile(r"\s*([\w.-]+)\s*")
_QUOTED = re.compile(r"""\s*(?:"((?:[^"]|"")*+)"|'((?:[^']|'')*+)')\s*""")
_BARE, _BARE_ITEM = re.compile(r"[^,]*"), re.compile(r"[^,\]]*")
_CALL = re.compile(r"\s*\w+\(\w+=(?:[^()]|\([^()]*+\))*+\)\s*(?=,|$)")  # as OpenSpiel writes a game
_OPTION = re.compile(r"\w+=")
_OPENING, _CLOSING = re.compile(r"\s*\["), re.compile(r"\s*\]\s*")
_NUMBER = re.compile(r"[+-]?(\d++\.?\d*+|\.\d++)([eE][+-]?\d++)?(/\d++)?", re.ASCII)

_NESTED_SPECS = {"agent", "of", "train_games", "train_on"}
_TEXT = {"extra_body", "label", "labels", "story", "system"}
# These change what a result is called or how a model is reached, never the result.
_INCIDENTAL = {"label", "api_key_env", "batch", "cache", "concurrency", "retries", "timeout"}


@dataclass(frozen=True)
class Spec:
    name: str
    target: str | None = None
    options: dict[str, Value] = field(default_factory=dict)

    def __str__(self) -> str:
        """The canonical form: keys in order, numbers in their shortest spelling."""
        return self._written(skip=set())

    @property
    def identity(self) -> str:
        """The canonical form of all that a result depends on."""
        return self._written(skip=_INCIDENTAL)

    @property
    def label(self) -> str:
        """What results call it."""
        label = self.options.get("label", self.identity)
        if not isinstance(label, str) or not label.strip():
            raise ValueError(f"the label of {self.name} must be a name")
        return label

    def with_options(self, **options: str) -> "Spec":
        return replace(self, options={**self.options, **options})

    def _written(self, skip: set[str]) -> str:
        head = self.name if self.target is None else f"{self.name}:{_quoted(self.target)}"
        keys = sorted(self.options.keys() - skip)
        # A model's price is incidental too. In a user's own code, a price may be part of the game.
        if skip and self.name in LANGUAGE_MODELS:
            keys = [key for key in keys if key != "price"]
        return ",".join([head, *(f"{key}={_canonical(key, self.options[key], skip)}" for key in keys)])


def parse(text: str) -> Spec:
    if not isinstance(text, str):
        raise ValueError(f"a spec must be a string such as 'random,p=0.3', not {type(text).__name__}")
    if len(text) > limits.SPEC_CHARACTERS:
        raise ValueError(f"a spec may have at most {limits.SPEC_CHARACTERS:,} characters")
    return _SpecParser(text).spec()


def number(text: str) -> float | None:
    """The finite number that `text` spells, as a decimal or a fraction such as 1/3."""
    if not _NUMBER.fullmatch(text):
        return None
    numerator, _, denominator = text.partition("/")
    divisor = float(denominator or 1)
    value = float(numerator) / divisor if divisor else math.nan
    return value if math.isfinite(value) else None


def spelling(key: str, value: Value) -> str:
    """One text for all the ways to write an option's value. A list of one stands for its item."""
    return _canonical(key, value[0] if isinstance(value, list) and len(value) == 1 else value, _INCIDENTAL)


def _canonical(key: str, value: Value, skip: set[str]) -> str:
    if isinstance(value, list):
        return f"[{','.join(_canonical(key, item, skip) for item in value)}]"
    if key in _NESTED_SPECS:
        return _quoted(parse(value)._written(skip))
    if key not in _TEXT:
        if value.lower() in ("true", "false"):
            return value.lower()
        if (amount := number(value)) is not None and abs(amount) < 2**53:
            return str(int(amount)) if amount.is_integer() else repr(amount)
    return _quoted(value)


def _quoted(text: str) -> str:
    if text and text == text.strip() and not set(text) & set(",[]\"'"):
        return text
    return '"' + text.replace('"', '""') + '"'


class _SpecParser:
    def __init__(self, text: str) -> None:
        self._text, self._at = text, 0

    def spec(self) -> Spec:
        name = self._word("a name")
        target = self._scalar(_BARE) if self._skip(":") else None
        options: dict[str, Value] = {}
        while self._skip(","):
            key = self._word("a key")
            if not self._skip("="):
                raise self._fault("key=value (quote a value that holds a comma)")
            if key in options:
                raise ValueError(f"{name} has the key {key!r} twice")
            call = self._match(_CALL) if key == "game" else None
            value = options[key] = call[0].strip() if call else self._value(depth=0)
            if key in _NESTED_SPECS and any(_OPTION.match(str(item)) for item in value):
                raise ValueError(
                    f"in {key}, a comma has split a spec from its options: "
                    """put that spec in quotes, as in ["generated,count=100"] or [tft,"random,p=0.3"]"""
                )
        if self._at < len(self._text):
            raise self._fault("a comma")
        return Spec(name, target, options)

    def _value(self, depth: int) -> Value:
        if not self._match(_OPENING):
            return self._scalar(_BARE_ITEM if depth else _BARE)
        if depth >= limits.SPEC_DEPTH:
            raise self._fault(f"lists at most {limits.SPEC_DEPTH} deep")
        items: list[Value] = []
        while not self._match(_CLOSING):
            if items and not self._skip(","):
                raise self._fault("a comma or a closing bracket")
            items.append(self._value(depth + 1))
        return items

    def _scalar(self, bare: re.Pattern[str]) -> str:
        if quoted := self._match(_QUOTED):
            return quoted[1].replace('""', '"') if quoted[1] is not None else quoted[2].replace("''", "'")
        found = self._match(bare)
        text = found[0].strip() if found else ""
        if not text or text[0] in "\"'":
            raise self._fault("a closing quote" if text else "a value")
        return text

    def _word(self, what: str) -> str:
        if found := self._match(_WORD):
            return found[1]
        raise self._fault(what)

    def _match(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if found := pattern.match(self._text, self._at):
            self._at = found.end()
        return found

    def _skip(self, mark: str) -> bool:
        found = self._text.startswith(mark, self._at)
        if found:
            self._at += len(mark)
        return found

    def _fault(self, expected: str) -> ValueError:
        # Only the start is quoted: the rest may hold a secret that was typed by mistake.
        start = re.split("[,:]", self._text)[0][:40]
        return ValueError(
            f"cannot read the spec that starts {start!r}: expected {expected} at character {self._at + 1}"
        )
