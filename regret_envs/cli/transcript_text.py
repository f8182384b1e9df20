"""An episode as lines of text. Lines that a player wrote start with a bar, so they cannot look like ours."""

import json
import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby
from operator import attrgetter
from typing import Any

from regret_envs.analysis.measures.agent_notes import AgentNotes, StoredExchange
from regret_envs.analysis.measures.recorded_episode import RecordedEpisode
from regret_envs.analysis.transcript import Transcript
from regret_envs.report.words import wording
from regret_envs.store.levels import levels_text


def episode_lines(transcript: Transcript, with_prompts: bool) -> Iterator[str]:
    cell, names = transcript.cell, {rows.seat: rows.agent for rows in transcript.cell.certified}
    matchup = wording.matchup(cell.game, cell.opponent, cell.seat)
    yield f"{cell.agent} in {matchup}, episode {transcript.episode}"
    if cell.levels:
        yield f"Levels: {levels_text(cell.levels)}"
    if cell.told != "nothing":
        yield f"It was told the {cell.told}."
    if cell.training_seed is not None:
        yield f"Training seed: {cell.training_seed}"
    totals = defaultdict[int, float](float)
    for round, group in groupby(transcript.turns, attrgetter("round")):
        turns = list(group)
        yield from ("", f"=== Round {round + 1} ===")
        for turn in turns:
            if turn.notes.talk and (with_prompts or transcript.failure):
                yield f"{turn.player} (seat {turn.seat}) is asked for a message:"
                yield from _exchanges(turn.notes.talk, with_prompts)
        for seat, text in turns[0].messages:
            yield from _quoted(f"{names.get(seat, cell.opponent)} (seat {seat}) says:", text, "")
        for turn in turns:
            yield f"{turn.player} (seat {turn.seat}) decides:"
            yield from notes_lines(turn.notes, with_prompts)
            if turn.played:
                yield from _move(turn.played, turn.row)
                totals[turn.seat] += turn.played.reward[turn.row]
    yield ""
    if transcript.failure:
        yield f"The episode failed: {transcript.failure}. Only its prompts and replies were kept."
    else:
        yield "Points: " + ", ".join(
            f"{names[seat]} (seat {seat}) {total:g}" for seat, total in totals.items()
        )


def notes_lines(notes: AgentNotes, with_prompts: bool) -> Iterator[str]:
    if notes.renaming:
        yield f"  names in its prompts: {notes.renaming}"
    yield from _exchanges(notes.exchanges, with_prompts)
    if notes.rest and not notes.exchanges:
        yield f"  info: {json.dumps(notes.rest, ensure_ascii=False)}"
    if (intervention := notes.rest.get("intervention", "none")) != "none":
        yield f"  corrected by its guard: {intervention}"


def _move(played: RecordedEpisode, row: int) -> Iterator[str]:
    for title, labels, chances in _distributions(played, row):
        if not math.isnan(chances[0]):
            pairs = zip(labels, chances, strict=True)
            yield f"  {title}: " + ", ".join(f"{label} {chance:.2f}" for label, chance in pairs)
    own, other = played.side.labels[played.action[row]], played.side.other_labels[played.reply[row]]
    yield f"  plays {own} against {other}, and gets {played.reward[row]:g}"
    regrets = [
        f"{wording.number(float(amounts[row]))} {wording.regret_term(kind, not played.has_truth[row])}"
        for kind, amounts in reversed(played.regrets.items())
        if not math.isnan(amounts[row])
    ]
    if regrets:
        yield "  regret: " + ", ".join(regrets).replace(" regret", "")


def _distributions(played: RecordedEpisode, row: int) -> Iterator[tuple[str, Sequence[str], Any]]:
    side = played.side
    for words, mu in (("belief about", played.belief), ("truth about", played.truth)):
        if mu is not None and side.predicts:
            for subject, labels, chances in side.for_display(side.stated(mu[row]).ravel().tolist()):
                yield f"{words} {subject}", labels, chances
    if played.reaction is not None:
        for own, chances in zip(side.labels, played.reaction[row], strict=True):
            yield f"expected reaction to its {own}", side.other_labels, chances
    if played.policy is not None:
        yield "policy", side.labels, played.policy[row]


def _exchanges(exchanges: list[StoredExchange], with_prompts: bool) -> Iterator[str]:
    """A prompt that was sent several times is shown once. One that goes on from another shows what is new."""
    answers = defaultdict[tuple[tuple[str, str], ...], Counter[tuple[str, str]]](Counter)
    for messages, reply, reasoning in exchanges:
        answers[messages][reasoning, reply] += 1
    shown: list[tuple[str, str]] = []
    for messages, replies in answers.items():
        if with_prompts:
            is_new = [place >= len(shown) or turn != shown[place] for place, turn in enumerate(messages)]
            first_new = is_new.index(True) if any(is_new) else 0
            for role, text in messages[first_new:]:
                yield from _quoted(f"prompt, {role}:", text)
        for (reasoning, reply), times in replies.items():
            if reasoning:
                yield from _quoted("reasoning:", reasoning)
            yield from _quoted("reply:" if times == 1 else f"reply, {times} times:", reply)
        shown = [*messages, ("assistant", reply)]


def _quoted(heading: str, text: str, indent: str = "  ") -> Iterator[str]:
    yield indent + heading
    yield from (f"{indent}  | {line}".rstrip() for line in text.splitlines() or [""])
