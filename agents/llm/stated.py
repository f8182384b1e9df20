"""Reading the probabilities that a model states as JSON."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import count
from typing import Any, NamedTuple

import json_repair
import numpy as np

from regret_envs import limits
from regret_envs._checks import Floats
from regret_envs.agents.llm import moves
from regret_envs.agents.llm.replies import UnusableReply, final_answer, with_blank_strings
from regret_envs.specs.syntax import number

_SUM_TOLERANCE = 0.03 + 1e-9  # how far from 1 a stated sum may be: three rounded thirds make 0.99
_KEY = re.compile(r"""(?<=[{,\n])(\s*+(?:"[^"\n]{1,80}+|'[^'\n]{1,80}+|[\w-]{1,80}+))(?=["']?\s*+:)""")
_BARE_PERCENT = re.compile(r"(?<=:)\s*+(-?[\d.]++\s*+%)")
_TAG = re.compile(r"__\d+$")
# Prose may stand around the JSON, but not these: a heading that calls it a thought, and a second answer.
_CALLS_IT_A_THOUGHT = re.compile(
    r"\b(?:think(?:ing)?|thoughts?|scratchpad)(?: process)?[\W_]*\Z", re.IGNORECASE
)
_CALLS_IT_THE_POLICY = re.compile(r"\b(?:my|final|revised|updated) policy(?: is)?[\W_]*\Z", re.IGNORECASE)
_SECOND_ANSWER = re.compile(
    r"(?:^|[.!?\n])[\W_]{0,9}(?:(?:no|but),? )?(?:actually|wait|on (?:second thoughts?|reflection)|"
    r"scratch that|(?:my |the )?final (?:answer|decision)|answer\W{0,3}:)",
    re.IGNORECASE,
)


class StatedPart(NamedTuple):
    """A part of a stated reply: a probability for each of `labels`, or such an object for each of `rows`."""

    labels: Sequence[str]
    rows: Sequence[str] = ()
    is_curve: bool = False  # whether its probabilities need not sum to 1
    optional: bool = False
    rules_out: bool = False  # whether other labels exist, such as illegal moves, which a reply may give 0


def probabilities(text: str, parts: Mapping[str, StatedPart]) -> dict[str, Floats]:
    """The probabilities of each part that the reply holds."""
    readings, faults = [], []
    needed = [name for name, part in parts.items() if not part.optional]
    answer, before, after = final_answer(text), "", ""
    for start, end in _object_spans(answer):
        if (candidate := _parsed(answer[start:end])).keys() & needed:
            before, after = answer[:start], answer[end:]
            given = [name for name in parts if name in needed or candidate.get(name) is not None]
            try:
                readings.append({name: _read(candidate.get(name), name, parts[name]) for name in given})
            except UnusableReply as fault:
                faults.append(fault)
        elif readings and _CALLS_IT_THE_POLICY.search(answer[:start][-40:]):
            with suppress(UnusableReply):
                readings.append({"policy": _read(candidate, "policy", parts["policy"])})
    if faults:
        raise faults[-1]
    if not readings:
        raise UnusableReply(f"it holds no JSON object with {' and '.join(needed)}")
    first = {part: values for reading in reversed(readings) for part, values in reading.items()}
    if any(not np.allclose(each[part], first[part]) for each in readings for part in each):
        raise UnusableReply("it holds two JSON objects that disagree")
    if _is_a_draft(before, after, first["policy"], parts["policy"].labels):
        raise UnusableReply("its JSON is not its final answer")
    return first


def _is_a_draft(before: str, after: str, policy: Floats, labels: Sequence[str]) -> bool:
    """`before` and `after` are the prose around the last JSON object."""
    before = before.rstrip().removesuffix("json")[-200:]  # the name on a code fence
    if moves.is_doubtfully_introduced(before) or _CALLS_IT_A_THOUGHT.search(before):
        return True
    try:
        return not policy[moves.label(after, labels)]
    except UnusableReply:
        return bool(_SECOND_ANSWER.search(after))


def _object_spans(text: str) -> Iterator[tuple[int, int]]:
    """Each outermost {…} in the text. They are parsed one by one, as json_repair may keep only the last."""
    depth = start = 0
    for brace in re.finditer("[{}]", with_blank_strings(text)):
        if brace[0] == "{":
            if not depth:
                start = brace.start()
            depth += 1
            if depth > limits.SPEC_DEPTH:
                raise UnusableReply("its JSON is nested too deeply")
        elif depth:
            depth -= 1
            if not depth:
                yield start, brace.end()
    if depth:
        raise UnusableReply("a JSON object in it is not closed")


def _parsed(text: str) -> dict[str, Any]:
    """Each key gets a number while it is parsed, so that a repeated key is noticed and not overwritten."""
    tags = count()
    try:  # valid JSON is read as it is, for a repair may misread what its strings hold
        found = json.loads(text, object_pairs_hook=lambda pairs: {f"{k}__{next(tags)}": v for k, v in pairs})
    except (ValueError, RecursionError):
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
    if part.rules_out and isinstance(entries, dict):
        names = {label.casefold() for label in part.labels}
        entries = {
            key: value for key, value in entries.items() if key in names or value not in (0, "0", "0%")
        }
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
    missing = [name for name in labels if name.casefold() not in entries]
    if missing and (is_curve or not _leave_nothing(entries, names)):
        raise UnusableReply(f"{part} lacks {', '.join(missing)}", "labels")
    if extra := entries.keys() - set(names):
        raise UnusableReply(
            f"{part} has {min(extra)[:40]!r}, which is not one of {', '.join(labels)}", "labels"
        )
    values: Floats = np.array([_probability(entries.get(name, 0), part) for name in names])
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


def _leave_nothing(entries: dict[str, Any], names: list[str]) -> bool:
    """Whether these entries hold all the probability, so that a label that is left out must have none."""
    with suppress(UnusableReply):
        total = sum(_probability(value, "") for value in entries.values())
        return entries.keys() <= set(names) and min(abs(total - 1), abs(total / 100 - 1)) < 1e-6
    return False


def _probability(value: Any, part: str) -> float:
    text = str(value).strip()
    amount = number(text.removesuffix("%").strip())
    if amount is None or not 0 <= amount <= 1e9:
        raise UnusableReply(f"{part} holds {text[:40]!r}, which is not a probability", "numbers")
    return amount / 100 if text.endswith("%") else amount
