"""A pair of puzzles as lines of text."""

from collections.abc import Iterator

from regret_envs.analysis.transcript import Transcript
from regret_envs.cli.transcript_text import text_lines, wrapped
from regret_envs.report.words import rounding, twins
from regret_envs.report.words.exchanges import recorded_texts
from regret_envs.store.levels import levels_text


def pair_lines(transcript: Transcript, with_prompts: bool) -> Iterator[str]:
    cell, played = transcript.cell, transcript.turns[0].played
    yield f"{cell.agent} on the skill {cell.game}, pair {transcript.episode}"
    if cell.levels:
        yield f"Levels: {levels_text(cell.levels)}"
    puzzles = zip(played.puzzles if played else (), transcript.turns, strict=False)
    in_words = [twins.twin_in_words(puzzle, twins.move_names(puzzle, turn.notes)) for puzzle, turn in puzzles]
    if in_words:
        assert played
        yield from wrapped(f"Rules: {played.words[0].rules} A puzzle asks for one of those moves.", "")
        yield from wrapped(twins.difference(*in_words), "")
    for turn in transcript.turns:
        yield from ("", f"=== Puzzle {turn.round + 1} ===")
        yield from _facts(in_words[turn.row]) if played else ()
        yield f"{turn.player} decides:"
        yield from text_lines(recorded_texts(turn.notes), with_prompts)
        if played:
            yield from wrapped(twins.answer(played, turn.row, in_words[turn.row]))
            yield from _why(in_words[turn.row])
    yield ""
    if played:
        yield f"The pair scores {rounding.number(twins.pair_score(played))}."
    else:
        yield f"The pair failed: {transcript.failure}. Only its prompts and replies were kept."


def _facts(twin: twins.TwinInWords) -> Iterator[str]:
    yield "Points, the agent's and then the other's:"
    for own, row in zip(twin.names[0], twin.payoffs, strict=True):
        entries = zip(twin.names[1], row, strict=True)
        yield "  " + "    ".join(f"{own} against {other}: {mine}, {its}" for other, (mine, its) in entries)
    yield "The opponent is one of these, where “you” is the agent:"
    for member in twin.pool:
        yield from wrapped(f"{member.name} {member.rule}.", hanging="  ")
    yield "Moves so far: " + ("; ".join(f"{own} against {other}" for own, other in twin.history) or "none")
    yield f"Rounds left, this one included: {twin.rounds_left}"


def _why(twin: twins.TwinInWords) -> Iterator[str]:
    yield f"Why {twin.best} is best:"
    yield from wrapped(twin.reason)
    for move, now, later, total in twin.worth:
        yield f"  {move} is worth {total}: {now} in this round, and {later} later"
    for name, _, chance, best in twin.pool:
        alone = "" if best == rounding.ABSENT else f"; against it alone, {best} is best"
        yield f"  {name}: {chance}{alone}"
