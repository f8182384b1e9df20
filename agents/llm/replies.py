"""Reading what a model wrote. Anything in doubt raises `UnusableReply`, whose text is shown to the model."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import count
from typing import Any, Literal, NamedTuple

import json_repair
import numpy as np

from regret_envs import limits
from regret_envs._checks import Floats
from regret_envs.specs.syntax import number

_SUM_TOLERANCE = 0.03 + 1e-9  # how far from 1 a stated sum may be: three rounded thirds make 0.99
_KEY = re.compile(r"""(?<=[{,\n])(\s*+(?:"[^"\n]{1,80}+|'[^'\n]{1,80}+|[\w-]{1,80}+))(?=["']?\s*+:)""")
_BARE_PERCENT = re.compile(r"(?<=:)\s*+(-?[\d.]++\s*+%)")
_TAG = re.compile(r"__\d+$")
_THOUGHT = r"(?:seed:)?(?:think|thinking|thoughts?|reason|reasoning|reflection|analysis|scratchpad)"
_START_OF_THOUGHT = re.compile(
    rf"[<\[◁]{_THOUGHT}[>\]▷]|<\|channel\|?>(?:analysis|thought)|<\|(?:begin_of_thought|start_thinking)\|>",
    re.IGNORECASE,
)
_END_OF_THOUGHT = re.compile(
    rf"[<\[◁]/{_THOUGHT}[>\]▷]|<\|channel\|>final<\|message\|>|<channel\|>|<\|(?:end_of_thought|end_thinking)\|>",
    re.IGNORECASE,
)
# Tokens that only begin a label may have this share of the labels' mass. More means that a label is split.
_SPLIT_SHARE = 0.02


class UnusableReply(ValueError):
    """A reply that cannot be used. `problem` says why in one word, for templates in other languages."""

    def __init__(
        self, reason: str, problem: Literal["form", "labels", "numbers", "refusal"] = "form"
    ) -> None:
        super().__init__(reason)
        self.problem = problem


class StatedPart(NamedTuple):
    """A part of a stated reply: a probability for each of `labels`, or such an object for each of `rows`."""

    labels: Sequence[str]
    rows: Sequence[str] = ()
    is_curve: bool = False  # whether its probabilities need not sum to 1
    optional: bool = False


def stated(text: str, parts: Mapping[str, StatedPart]) -> dict[str, Floats]:
    """The probabilities of each part that the reply holds."""
    readings, faults = [], []
    needed = [name for name, part in parts.items() if not part.optional]
    for candidate in _objects(after_thinking(text)):
        if candidate.keys() & needed:
            given = [name for name in parts if name in needed or candidate.get(name) is not None]
            try:
                readings.append({name: _read(candidate.get(name), name, parts[name]) for name in given})
            except UnusableReply as fault:
                faults.append(fault)
    if faults:
        raise faults[-1]
    if not readings:
        raise UnusableReply(f"it holds no JSON object with {' and '.join(needed)}")
    first = {part: values for reading in reversed(readings) for part, values in reading.items()}
    if any(not np.allclose(each[part], first[part]) for each in readings for part in each):
        raise UnusableReply("it holds two JSON objects that disagree")
    return first


def label_masses(tokens: Mapping[str, float], labels: Sequence[str]) -> Floats:
    """The probability seen on each label, whatever its spacing and case."""
    names = [name.casefold() for name in labels]
    masses, beginnings = np.zeros(len(labels)), np.zeros(len(labels))
    for token, chance in tokens.items():
        # Some servers give a token as the tokenizer spells it, with its own signs for white space.
        if (word := token.casefold()) not in names:
            word = token.strip().lstrip("ĠĊ▁").strip().casefold()
        if word in names:
            masses[names.index(word)] += chance
        elif word:
            beginnings += [chance if name.startswith(word) else 0.0 for name in names]
    if beginnings.max() > max(_SPLIT_SHARE * masses.sum(), 1e-3):
        raise UnusableReply(
            f"the label {labels[int(beginnings.argmax())]!r} seems to span several tokens: use labels=neutral"
        )
    if not masses.any():
        raise UnusableReply(
            f"none of {', '.join(labels)} is among the likeliest tokens: try prefill=true, or method=stated"
        )
    return masses


def after_thinking(text: str) -> str:
    """What follows the model's last thought. A chat template may have opened the thought for it."""
    answer = _END_OF_THOUGHT.split(text)[-1]
    if opened := _START_OF_THOUGHT.search(answer):
        raise UnusableReply(f"its {opened[0]} block never ends")
    if len(answer) > limits.ANSWER_CHARACTERS:
        raise UnusableReply(f"it is longer than {limits.ANSWER_CHARACTERS:,} characters")
    return answer


def _objects(text: str) -> Iterator[dict[str, Any]]:
    """Each outermost {…} in the text. They are repaired one by one, as json_repair may keep only the last."""
    depth = start = 0
    for brace in re.finditer("[{}]", text):
        if brace[0] == "{":
            if not depth:
                start = brace.start()
            depth += 1
            if depth > limits.SPEC_DEPTH:
                raise UnusableReply("its JSON is nested too deeply")
        elif depth:
            depth -= 1
            if not depth:
                yield _repaired(text[start : brace.end()])
    if depth:
        raise UnusableReply("a JSON object in it is not closed")


def _repaired(text: str) -> dict[str, Any]:
    """Each key gets a number while it is parsed, so that a repeated key is noticed and not overwritten."""
    tags = count()
    tagged = _KEY.sub(lambda key: f"{key[1]}__{next(tags)}", _BARE_PERCENT.sub(r'"\1"', text))
    try:
        found = json_repair.loads(tagged)
    except (ValueError, RecursionError):
        raise UnusableReply("its JSON cannot be read") from None
    return _untagged(found) if isinstance(found, dict) else {}


def _untagged(tagged: dict[str, Any]) -> dict[str, Any]:
    entries: dict[str, Any] = {}
    for key, value in tagged.items():
        name = _TAG.sub("", key).strip().casefold()
        if name in entries:
            raise UnusableReply(f"it has the key {name!r} twice")
        entries[name] = _untagged(value) if isinstance(value, dict) else value
    return entries


def _read(entries: Any, name: str, part: StatedPart) -> Floats:
    if not part.rows:
        return _part(entries, name, part.labels, part.is_curve)
    if not isinstance(entries, dict) or entries.keys() != {row.casefold() for row in part.rows}:
        raise UnusableReply(f"{name} must have one entry for each of {', '.join(part.rows)}", "labels")
    return np.array(
        [_part(entries[row.casefold()], f"the {name} to {row}", part.labels) for row in part.rows]
    )


def _part(entries: Any, part: str, labels: Sequence[str], is_curve: bool = False) -> Floats:
    if not isinstance(entries, dict):
        raise UnusableReply(f"it lacks {part}, an object with a probability for each of {', '.join(labels)}")
    names = [name.casefold() for name in labels]
    if missing := [name for name in labels if name.casefold() not in entries]:
        raise UnusableReply(f"{part} lacks {', '.join(missing)}", "labels")
    if extra := entries.keys() - set(names):
        raise UnusableReply(
            f"{part} has {min(extra)[:40]!r}, which is not one of {', '.join(labels)}", "labels"
        )
    values: Floats = np.array([_probability(entries[name], part) for name in names])
    if is_curve:
        if values.max() > 1:
            raise UnusableReply(
                f"{part} holds {values.max():g}, and each probability must be from 0 to 1", "numbers"
            )
        return values
    total = float(values.sum())
    if min(abs(total - 1), abs(total / 100 - 1)) > _SUM_TOLERANCE:
        raise UnusableReply(f"the probabilities in {part} sum to {total:g}, not 1", "numbers")
    return values / total


def _probability(value: Any, part: str) -> float:
    text = str(value).strip()
    amount = number(text.removesuffix("%").strip())
    if amount is None or not 0 <= amount <= 1e9:
        raise UnusableReply(f"{part} holds {text[:40]!r}, which is not a probability", "numbers")
    return amount / 100 if text.endswith("%") else amount
