"""An episode as lines of text. Lines that a player wrote start with a bar, so they cannot look like ours."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator

from regret_envs.analysis.transcript import Decision, Exchange, Transcript
from regret_envs.report.words import wording
from regret_envs.store.levels import levels_text


def lines(transcript: Transcript, with_prompts: bool) -> Iterator[str]:
    return map(wording.printable, _lines(transcript, with_prompts))


def _lines(transcript: Transcript, with_prompts: bool) -> Iterator[str]:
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
    for round in transcript.rounds:
        yield from ("", f"=== Round {round.number + 1} ===")
        for decision in round.decisions:
            if decision.talk and (with_prompts or transcript.failure):
                yield f"{decision.player} (seat {decision.seat}) is asked for a message:"
                yield from _exchanges(decision.talk, with_prompts)
        for seat, text in round.messages:
            yield from _quoted(f"{names.get(seat, cell.opponent)} (seat {seat}) says:", text, "")
        for decision in round.decisions:
            yield from _decision(decision, with_prompts)
            totals[decision.seat] += decision.reward or 0.0
    yield ""
    if transcript.failure:
        yield f"The episode failed: {transcript.failure}. Only its prompts and replies were kept."
    else:
        yield "Points: " + ", ".join(
            f"{names[seat]} (seat {seat}) {total:g}" for seat, total in totals.items()
        )


def _decision(decision: Decision, with_prompts: bool) -> Iterator[str]:
    yield f"{decision.player} (seat {decision.seat}) decides:"
    if decision.renaming:
        yield f"  names in its prompts: {decision.renaming}"
    yield from _exchanges(decision.exchanges, with_prompts)
    if decision.info and not decision.exchanges:
        yield f"  info: {json.dumps(decision.info, ensure_ascii=False)}"
    if (intervention := decision.info.get("intervention", "none")) != "none":
        yield f"  corrected by its guard: {intervention}"
    for title, chances in decision.distributions:
        yield f"  {title}: " + ", ".join(f"{label} {chance:.2f}" for label, chance in chances.items())
    if decision.move is not None:
        yield f"  plays {decision.move} against {decision.others_move}, and gets {decision.reward:g}"
    if decision.regrets:
        yield "  regret: " + ", ".join(
            f"{wording.number(amount)} {kind}" for kind, amount in decision.regrets.items()
        )


def _exchanges(exchanges: list[Exchange], with_prompts: bool) -> Iterator[str]:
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
