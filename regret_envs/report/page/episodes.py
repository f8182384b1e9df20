"""An episode in words, as the page's scripts take it. Each text is the number of one of the room's lines."""

import json
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import chain
from typing import Any

import numpy as np

from regret_envs.analysis.measures.kept_episodes import KeptEpisode
from regret_envs.analysis.measures.recorded_episode import RecordedEpisode
from regret_envs.games.words import SeatWords, amount, seat_name
from regret_envs.report.page.room import PageRoom
from regret_envs.report.words.episode import RoundInWords, prompt_key, rounds_in_words
from regret_envs.report.words.exchanges import RecordedText, exchange_texts, recorded_texts

ROUND_FIELDS = [name for name in RoundInWords._fields if name not in ("number", "words", "facts")]
_CHARACTERS, _TEXTS, _ROUNDS_OF_A_MATCH = 8_000, 60, 4


def episode_data(kept: KeptEpisode, room: PageRoom) -> dict[str, Any]:
    """It lacks what the agent recorded, which `recorded_data` adds."""
    played = kept.rounds
    seed, number, log_row = map(played.first, ("training_seed", "episode", "log_row"))
    label = f"the episode from row {log_row} of the log" if log_row else f"episode {number}"
    found = {
        "label": label + (f", training seed {seed}" if seed is not None else ""),
        "first": int(played.round[0]) + 1,
        "isWhole": kept.is_whole,
        "rounds": [_round(each, room) for each in rounds_in_words(played)],
    }
    if played.has("info"):
        found["lacksText"] = True
        found["key"] = room.number(prompt_key(played.notes(1)[0]))
    if played.has("messages"):
        found["messages"] = [
            [(_speaker(played, seat), text) for seat, text in said] for said in played.messages()
        ]
    return found


def recorded_data(played: RecordedEpisode, room: PageRoom) -> list[Any]:
    """For each round, what the agent recorded, such as a model's prompts and replies."""
    return [
        numbered_texts(chain(exchange_texts(notes.talk, " for its message"), recorded_texts(notes)), room)
        for notes in played.notes()
    ]


def costly_rounds(played: RecordedEpisode) -> Iterator[tuple[float, int]]:
    """The cost and the row of the costliest round of each kind: with other moves, or another source."""
    kinds, costs = set[tuple[int, int, int]](), np.nan_to_num(played.cost)
    for row in np.argsort(-costs, kind="stable").tolist():
        if costs[row] <= 1e-9 or len(kinds) == _ROUNDS_OF_A_MATCH:
            return
        if (kind := (played.action[row], played.reply[row], played.source[row])) not in kinds:
            kinds.add(kind)
            yield costs[row], row


def numbered_texts(texts: Iterable[RecordedText], room: PageRoom) -> list[tuple[str, int, list[int]]]:
    shown = list(texts)
    if len(shown) > _TEXTS:
        more = f"There are {len(shown) - _TEXTS:,} more texts. The command regret-envs transcript prints all."
        shown[_TEXTS:] = [RecordedText("other", "Left out", more)]
    return [(kind, room.number(title), room.line_numbers(clipped(text))) for kind, title, text in shown]


def clipped(text: str) -> str:
    """A long text's two ends. The run folder has all of it."""
    half = _CHARACTERS // 2
    return text if len(text) <= _CHARACTERS else f"{text[:half]}\n[…]\n{text[-half:]}"


@lru_cache(maxsize=256)
def _rules_and_payoffs(words: SeatWords) -> tuple[str, str]:
    table = words.payoffs()
    payoffs = table and table._asdict() | {
        "rows": [(name, [list(map(amount, each)) for each in entries]) for name, entries in table.rows]
    }
    rules = {"rules": words.rules, "own": words.own_heading, "other": words.other_heading, "unit": words.unit}
    return json.dumps(rules), json.dumps(payoffs, separators=(",", ":"))


def _round(round: RoundInWords, room: PageRoom) -> int:
    """Many rounds are alike, so a round is itself a line: the numbers of all its texts."""
    fields = (getattr(round, name) for name in ROUND_FIELDS)
    texts = chain(_rules_and_payoffs(round.words), fields, *round.facts)
    return room.number(",".join([str(room.number(text)) for text in texts]))


def _speaker(played: RecordedEpisode, seat: int) -> str:
    if seat == played.side.seat:
        return "Agent"
    return seat_name(seat).capitalize() if played.side.players > 2 else "Other"
