"""Finding one episode of a run, and putting its seats' rounds in the order of play."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from operator import attrgetter
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow.compute as pc

from regret_envs.analysis.measures.agent_notes import AgentNotes
from regret_envs.analysis.measures.losses import losses
from regret_envs.analysis.measures.recorded_episode import RecordedEpisode, recorded_episodes
from regret_envs.analysis.measures.stored_rows import StoredRows
from regret_envs.errors import unknown
from regret_envs.store.manifest import Manifest
from regret_envs.store.parts import cell_key, read_columns, read_rows
from regret_envs.store.records import CellRecord, CertifiedSeat


class TranscriptTurn(NamedTuple):
    """One seat's part in a round, which is `row` of `played`. Of a failed episode only the notes are kept."""

    round: int
    seat: int
    player: str
    notes: AgentNotes
    messages: Sequence[tuple[int, str]] = ()
    played: RecordedEpisode | None = None
    row: int = 0


class Transcript(NamedTuple):
    """Only seats that have rows have turns."""

    cell: CellRecord
    episode: int
    turns: list[TranscriptTurn]
    failure: str | None = None


def matching_cells(source: StoredRows, levels: Mapping[str, str], **wanted: Any) -> list[CellRecord]:
    """The cells that have a seat with these levels and these fields of `CertifiedSeat` or `CellRecord`.

    A field that is None matches anything.
    """
    seats = [(cell, rows) for cell in source.manifest.cells for rows in cell.certified]
    seats.sort(key=lambda each: each[1].seat != each[0].seat)  # a cell's own agent before its opponents
    for factor in levels:
        if factor not in (known := [] if source.manifest.log else source.manifest.factors):
            raise unknown("factor", factor, known)
    choices = [(name, value, False) for name, value in wanted.items() if value is not None]
    for name, value, is_factor in choices + [(*each, True) for each in levels.items()]:
        found = [
            cell.levels_in(rows.seat).get(name) if is_factor else _field(cell, rows, name)
            for cell, rows in seats
        ]
        if value not in found:
            raise unknown(
                f"level of {name}"
                if is_factor
                else "skill"
                if name == "game" and source.manifest.puzzles
                else name,
                value,
                {str(each) for each in found if each is not None},
            )
        seats = [seat for seat, each in zip(seats, found, strict=True) if each == value]
    return list({cell.key: cell for cell, _ in seats}.values())


def first_transcript(
    source: StoredRows, cells: Sequence[CellRecord], episode: int | None = None
) -> Transcript | None:
    """The episode from the first of these cells that has it, or None. By default, any episode will do."""
    episodes_in = cache(_episodes_in)  # an audit's file holds many cells
    for folder, manifest in zip(source.folders, source.manifests, strict=True):
        files = defaultdict(list)
        for path in folder.part_files():
            files[cell_key(path)].append(path)
        failures = {
            CellRecord(**each["cell"]).key: each
            for each in [*folder.failures()][::-1]
            if episode in (None, each["episode"])
        }
        for cell in cells:
            for path in files["log" if manifest.log else cell.key]:
                if numbers := [
                    each for each in episodes_in(path).get(cell.certified[0], ()) if episode in (None, each)
                ]:
                    turns = _finished_turns(source, manifest, path, numbers[0])
                    return Transcript(cell, numbers[0], _in_order(turns))
            if failure := failures.get(cell.key):
                turns = _failed_turns(cell, failure)
                return Transcript(cell, failure["episode"], _in_order(turns), failure["reason"])
    return None


def _field(cell: CellRecord, rows: CertifiedSeat, name: str) -> Any:
    return getattr(rows if name in rows._fields else cell, name)


def _episodes_in(path: Path) -> dict[CertifiedSeat, list[int]]:
    found = defaultdict(list)
    for table in read_columns(path, [*CertifiedSeat._fields, "episode", "round"]):
        for row in table.filter(pc.field("round") == 0).to_pylist():
            found[CertifiedSeat(*(row[name] for name in CertifiedSeat._fields))].append(row["episode"])
    return found


def _finished_turns(
    source: StoredRows, manifest: Manifest, path: Path, episode: int
) -> Iterator[TranscriptTurn]:
    """All the rows of an episode are in one file, `path`."""
    for table in read_rows(path, manifest):
        for chunk in source.chunks_in(table.filter(pc.field("episode") == episode), path):
            (played,) = recorded_episodes(chunk, losses(chunk), [np.arange(len(chunk))])
            rounds = zip(played.round.tolist(), played.notes(), played.messages(), strict=True)
            player = played.first("agent")
            for row, (round, notes, said) in enumerate(rounds):
                yield TranscriptTurn(round, chunk.seat, player, notes, said, played, row)


def _failed_turns(cell: CellRecord, failure: Mapping[str, Any]) -> Iterator[TranscriptTurn]:
    for rows in cell.certified:
        # Of a very long episode only the latest rounds are kept.
        for round, info in zip(
            range(failure["round"], -1, -1), failure["infos"][rows.seat][::-1], strict=False
        ):
            yield TranscriptTurn(round, rows.seat, rows.agent, AgentNotes.of(info))


def _in_order(turns: Iterable[TranscriptTurn]) -> list[TranscriptTurn]:
    return sorted(turns, key=attrgetter("round", "seat"))
