"""An episode as lines of text. Lines that a player wrote start with a bar, so they cannot look like ours."""

import textwrap
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import groupby
from operator import attrgetter

from regret_envs.analysis.transcript import Transcript
from regret_envs.games.words import SeatWords, amount, seat_name
from regret_envs.report.words import wording
from regret_envs.report.words.episode import RoundInWords, prompt_key, rounds_in_words
from regret_envs.report.words.exchanges import RecordedText, exchange_texts, recorded_texts
from regret_envs.store.levels import levels_text

_WIDTH = 100


def episode_lines(transcript: Transcript, with_prompts: bool) -> Iterator[str]:
    cell, names = transcript.cell, {rows.seat: rows.agent for rows in transcript.cell.certified}

    def player(seat: int) -> str:
        return f"{names.get(seat, cell.opponent)} ({seat_name(seat)})"

    matchup = wording.matchup(cell.game, cell.opponent, cell.seat)
    yield f"{cell.agent} in {matchup}, episode {transcript.episode}"
    if cell.levels:
        yield f"Levels: {levels_text(cell.levels)}"
    if cell.told != "nothing":
        yield f"It was told the {cell.told}."
    if cell.training_seed is not None:
        yield f"Training seed: {cell.training_seed}"
    if len(names) > 1:
        yield "Under each player's name, “the agent” is that player."
    totals, told = defaultdict[int, float](float), dict[int, list[RoundInWords]]()
    explained = set[str]()
    for round, group in groupby(transcript.turns, attrgetter("round")):
        turns = list(group)
        yield from ("", f"=== Round {round + 1} ===")
        for turn in turns:
            if turn.notes.talk and (with_prompts or transcript.failure):
                yield f"{player(turn.seat)} is asked for a message:"
                yield from text_lines(exchange_texts(turn.notes.talk), with_prompts)
        for seat, text in turns[0].messages:
            yield from _quoted(f"{player(seat)} says", text, "")
        for turn in turns:
            yield f"{player(turn.seat)} decides:"
            if turn.played:
                if turn.row == 0:
                    told[turn.seat] = rounds_in_words(turn.played)
                in_words = told[turn.seat][turn.row]
                yield from _unless_given(explained, [wrapped(f"Rules: {in_words.words.rules}")])
                yield from wrapped(in_words.seen and f"What it saw: {in_words.seen}", hanging="  ")
                yield from _unless_given(explained, _payoffs(in_words.words))
            yield from _unless_given(explained, [wrapped(prompt_key(turn.notes))])
            yield from text_lines(recorded_texts(turn.notes), with_prompts)
            if turn.played:
                yield from _round(in_words)
                totals[turn.seat] += turn.played.reward[turn.row]
    yield ""
    if transcript.failure:
        yield f"The episode failed: {transcript.failure}. Only its prompts and replies were kept."
    else:
        yield "Points: " + ", ".join(f"{player(seat)} {amount(total)}" for seat, total in totals.items())


def text_lines(texts: Iterable[RecordedText], with_prompts: bool) -> Iterator[str]:
    """Without prompts, each of several replies still stands under its question."""
    for kind, title, text in texts:
        if kind != "prompt" or with_prompts:
            yield from _quoted(title[0].lower() + title[1:], text)  # scripts look for "reply:"
        elif question := title.partition(": ")[2]:
            yield f"  Asked: {question}"


def wrapped(text: str, indent: str = "  ", hanging: str = "") -> list[str]:
    return textwrap.wrap(
        text, _WIDTH, initial_indent=indent, subsequent_indent=indent + hanging, break_on_hyphens=False
    )


def _unless_given(explained: set[str], parts: Iterable[list[str]]) -> Iterator[str]:
    """Rules, tables and keys come once, and again only in a round that has others."""
    for lines in parts:
        if (text := "\n".join(lines)) not in explained:
            explained.add(text)
            yield from lines


def _payoffs(words: SeatWords) -> Iterator[list[str]]:
    if table := words.payoffs():
        rows = [["", *table.columns]]
        rows += [[name, *(", ".join(map(amount, each)) for each in entries)] for name, entries in table.rows]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = ["    " + "  ".join(map(str.rjust, row, widths)) for row in rows]
        yield [*wrapped(table.key), *lines]


def _round(round: RoundInWords) -> Iterator[str]:
    for heading, text in round.facts:
        yield from wrapped(f"{heading}: {text}", hanging="  ")
    yield from wrapped(round.sentence)
    yield from wrapped(round.verdict)


def _quoted(heading: str, text: str, indent: str = "  ") -> Iterator[str]:
    yield indent + heading + ":" * (not heading.endswith(("?", ".")))
    yield from (f"{indent}  | {line}".rstrip() for line in text.splitlines() or [""])
