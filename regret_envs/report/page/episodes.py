"""One episode as the page's scripts take it: a list for each column, with an entry for each round."""

import json
from collections.abc import Iterator
from typing import Any

import numpy as np

from regret_envs.analysis.measures.agent_notes import AgentNotes, StoredExchange
from regret_envs.analysis.measures.kept_episodes import KeptEpisode
from regret_envs.analysis.measures.recorded_episode import RecordedEpisode
from regret_envs.report.page.room import PageRoom

_CHARACTERS, _EXCHANGES, _ROUNDS_OF_A_MATCH = 8_000, 6, 4


def episode_data(kept: KeptEpisode, room: PageRoom | None) -> dict[str, Any]:
    """Without `room` it lacks what the agent recorded, such as a model's prompts and replies."""
    played = kept.rounds
    seed, number, log_row = map(played.first, ("training_seed", "episode", "log_row"))
    label = f"the episode from row {log_row} of the log" if log_row else f"episode {number}"
    found = {
        "label": label + (f", training seed {seed}" if seed is not None else ""),
        "first": int(played.round[0]) + 1,
        "isWhole": kept.is_whole,
        "lacksText": played.has("info") and room is None,
        "move": played.action.tolist(),
        "other": played.reply.tolist(),
        "reward": _rounded(played.reward, 4),
        "cost": _rounded(played.cost, 4),
        "source": played.source.tolist(),
        "best": [
            [action for action, is_best in enumerate(row) if is_best] for row in played.is_best.tolist()
        ],
    }
    distributions = {"policy": played.policy, "belief": played.belief, "reaction": played.reaction}
    distributions["truth"] = played.truth if played.has_truth.all() else None
    for name, chances in distributions.items():
        if chances is not None:
            shown = played.side.stated(chances) if name in ("belief", "truth") else chances
            found[name] = _rounded(shown.reshape(len(shown), -1), 3)
    if played.has("messages"):
        found["messages"] = played.messages()
    if played.has("info") and room:
        found["records"] = [numbered_texts(notes, room) for notes in played.notes()]
    return found


def costly_rounds(played: RecordedEpisode) -> Iterator[tuple[float, int]]:
    """The cost and the row of the costliest round of each kind: with other moves, or another source."""
    kinds, costs = set[tuple[int, int, int]](), np.nan_to_num(played.cost)
    for row in np.argsort(-costs, kind="stable").tolist():
        if costs[row] <= 0 or len(kinds) == _ROUNDS_OF_A_MATCH:
            return
        if (kind := (played.action[row], played.reply[row], played.source[row])) not in kinds:
            kinds.add(kind)
            yield costs[row], row


def numbered_texts(notes: AgentNotes, room: PageRoom) -> list[tuple[str, list[int]]]:
    """Each text under its title, as the numbers of its lines."""
    return [(title, room.line_numbers(text)) for title, text in _titled_texts(notes)]


def _titled_texts(notes: AgentNotes) -> Iterator[tuple[str, str]]:
    if notes.renaming:
        yield "The moves' names in the prompt", notes.renaming
    for purpose, exchanges in ((" for its message", notes.talk), ("", notes.exchanges)):
        for exchange in exchanges[:_EXCHANGES]:
            yield from ((title + purpose, text) for title, text in exchange_texts(exchange))
    if notes.rest:
        yield "Also recorded", _clipped(json.dumps(notes.rest, ensure_ascii=False))


def exchange_texts(exchange: StoredExchange) -> list[tuple[str, str]]:
    prompt = "\n\n".join(f"[{role}]\n{text}" for role, text in exchange.messages)
    texts = {"Prompt": prompt, "Reasoning": exchange.reasoning, "Reply": exchange.reply}
    return [(title, _clipped(text)) for title, text in texts.items() if text]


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
