"""One episode as the page's scripts take it: a list for each column, with an entry for each round."""

import json
from collections.abc import Iterator
from typing import Any

import numpy as np

from regret_envs.analysis import transcript
from regret_envs.analysis.measures.kept_episodes import KeptEpisode
from regret_envs.store.schema import unpacked

_CHARACTERS, _EXCHANGES, _ROUNDS_OF_A_MATCH = 8_000, 6, 4


class Texts:
    """Keeps each line of text once. A round's prompt is mostly the lines of the round before."""

    def __init__(self) -> None:
        self.lines: list[str] = []
        self._numbers: dict[str, int] = {}

    def numbers(self, text: str) -> list[int]:
        lines = text.split("\n")
        for line in lines:
            if self._numbers.setdefault(line, len(self.lines)) == len(self.lines):
                self.lines.append(line)
        return [self._numbers[line] for line in lines]

    def forget_after(self, count: int) -> None:
        while len(self.lines) > count:
            del self._numbers[self.lines.pop()]


def episode(sample: KeptEpisode, texts: Texts | None) -> dict[str, Any]:
    """Without `texts` it lacks what the agent recorded, such as a model's prompts and replies."""
    rows = sample.rows
    seed, number, round, log_row = (
        rows[name][0].as_py() for name in ("training_seed", "episode", "round", "log_row")
    )
    label = f"the episode from row {log_row} of the log" if log_row else f"episode {number}"
    has_text = rows["info"].null_count < len(rows)
    found = {
        "label": label + (f", training seed {seed}" if seed is not None else ""),
        "first": round + 1,
        "isWhole": bool(sample.is_whole),
        "lacksText": has_text and texts is None,
        "move": rows["action"].to_pylist(),
        "other": rows["opponent_action"].to_pylist(),
        "reward": _rounded(rows["reward"].to_numpy(), 4),
        "cost": _rounded(sample.cost, 4),
        "source": sample.source.tolist(),
        "best": [
            [action for action, is_best in enumerate(row) if is_best] for row in sample.is_best.tolist()
        ],
    }
    columns = {"policy": "policy", "belief": "belief", "reaction": "reaction"}
    if all(rows["has_opponent_policy"].to_pylist()):
        columns["truth"] = "opponent_policy"
    for name, column in columns.items():
        if (chances := unpacked(rows[column])) is not None:
            found[name] = _rounded(chances, 3)
    if rows["messages"].null_count < len(rows):
        found["messages"] = [
            [[each["seat"], each["text"]] for each in said or ()] for said in rows["messages"].to_pylist()
        ]
    if has_text and texts:
        found["records"] = [
            [[title, texts.numbers(text)] for title, text in _record(json.loads(info or "{}"))]
            for info in rows["info"].to_pylist()
        ]
    return found


def costly_rounds(sample: KeptEpisode) -> Iterator[tuple[float, int]]:
    """The cost and the row of the costliest round of each kind: with other moves, or another source."""
    moves, replies = (sample.rows[name].to_pylist() for name in ("action", "opponent_action"))
    kinds, costs = set[tuple[int, int, int]](), np.nan_to_num(sample.cost)
    for row in np.argsort(-costs, kind="stable").tolist():
        if costs[row] <= 0 or len(kinds) == _ROUNDS_OF_A_MATCH:
            return
        if (kind := (moves[row], replies[row], sample.source[row])) not in kinds:
            kinds.add(kind)
            yield costs[row], row


def exchanges(listed: Any) -> list[dict[str, str]]:
    """The first prompts and replies of a language model's record."""
    return [
        {
            "Prompt": _clipped("\n\n".join(f"[{role}]\n{text}" for role, text in each.messages)),
            "Reasoning": _clipped(each.reasoning),
            "Reply": _clipped(each.reply),
        }
        for each in transcript.exchanges(listed)[:_EXCHANGES]
    ]


def _record(info: dict[str, Any]) -> Iterator[tuple[str, str]]:
    if renaming := transcript.renaming(info):
        yield "The moves' names in the prompt", renaming
    for purpose, key in ((" for its message", "talk"), ("", "exchanges")):
        for each in exchanges(info.get(key)):
            yield from ((title + purpose, text) for title, text in each.items() if text)
    if rest := transcript.further_info(info):
        yield "Also recorded", _clipped(json.dumps(rest, ensure_ascii=False))


def _clipped(text: str) -> str:
    """A long text's two ends. The run folder has all of it."""
    half = _CHARACTERS // 2
    return text if len(text) <= _CHARACTERS else f"{text[:half]}\n[…]\n{text[-half:]}"


def _rounded(values: Any, digits: int) -> Any:
    """As lists, with None for what is not known. Whole numbers lose their point, which saves room."""
    rounded = values.round(digits)
    short = rounded.astype(object)
    is_whole = (rounded % 1 == 0) & (abs(rounded) < 2**53)
    short[is_whole], short[np.isnan(rounded)] = rounded[is_whole].astype(np.int64), None
    return short.tolist()
