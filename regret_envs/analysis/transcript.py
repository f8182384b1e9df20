"""One episode of a run, put together from its rows: what was said, asked, answered and played."""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from operator import itemgetter
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow.compute as pc

from regret_envs.analysis.measures.stored_rows import StoredRows
from regret_envs.errors import unknown
from regret_envs.games import Game, Side
from regret_envs.store.manifest import Manifest
from regret_envs.store.parts import cell_key, read_columns, read_rows
from regret_envs.store.records import CellRecord, CertifiedSeat

_REGRETS = {"avoidable_regret": "avoidable", "lookahead_regret": "lookahead", "regret": "one-step"}


class Exchange(NamedTuple):
    """`messages` are (role, text). `reasoning` is what a server gave apart from the reply."""

    messages: tuple[tuple[str, str], ...]
    reply: str
    reasoning: str


class Distribution(NamedTuple):
    title: str
    chances: dict[str, float]


class Decision(NamedTuple):
    """One seat's part in a round. In a failed episode only its exchanges are kept, and `move` is None.

    `talk` holds the exchanges behind its messages, and `info` whatever else it recorded.
    `renaming` says what its prompts call the moves, if that is not what the game calls them.
    """

    seat: int
    player: str
    talk: list[Exchange]
    exchanges: list[Exchange]
    info: dict[str, Any]
    renaming: str
    distributions: list[Distribution]
    regrets: dict[str, float]
    move: str | None = None
    others_move: str | None = None
    reward: float | None = None


class Round(NamedTuple):
    """`messages` are (seat, text). Only seats that have rows have a decision."""

    number: int
    messages: list[tuple[int, str]]
    decisions: list[Decision]


class Transcript(NamedTuple):
    cell: CellRecord
    episode: int
    rounds: list[Round]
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
                f"level of {name}" if is_factor else name,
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
                    return _finished_episode(source.games[cell.game], manifest, cell, path, numbers[0])
            if cell.key in failures:
                return _failed_episode(cell, failures[cell.key])
    return None


def exchanges(listed: Any) -> list[Exchange]:
    """The exchanges in a model's `info`. A user's policy may store something else there, which gives none."""
    try:
        return [
            Exchange(
                tuple((str(turn["role"]), str(turn["content"])) for turn in each["messages"]),
                str(each["reply"]),
                str(each.get("reasoning", "")),
            )
            for each in listed or ()
        ]
    except (KeyError, TypeError):
        return []


def renaming(info: Mapping[str, Any]) -> str:
    """Such as "Its own C is J, D is F." Empty unless a model's prompts renamed the moves."""
    whose = {"own": "Its own", "other": "The other's"}
    try:
        return " ".join(
            f"{whose[key]} {', '.join(f'{usual} is {given}' for usual, given in names.items())}."
            for key, names in info.get("labels", {}).items()
        )
    except (KeyError, AttributeError):  # a user's policy may store something else there
        return ""


def further_info(info: Mapping[str, Any]) -> dict[str, Any]:
    """What `exchanges` and `renaming` do not show."""
    is_model = exchanges(info.get("talk")) or exchanges(info.get("exchanges"))
    shown = ("talk", "exchanges", "other_offers", "labels") if is_model else ()
    return {key: value for key, value in info.items() if key not in shown}


def decision(game: Game, row: Mapping[str, Any]) -> Decision:
    """The decision that a stored row records."""
    side = game.side(row["seat"])
    return _decision_from_info(row["seat"], row["agent"], json.loads(row["info"] or "{}"))._replace(
        distributions=list(_distributions(side, row)),
        regrets={
            "in hindsight" if name == "regret" and not row["has_opponent_policy"] else kind: row[name]
            for name, kind in _REGRETS.items()
            if row[name] is not None
        },
        move=side.labels[row["action"]],
        others_move=side.other_labels[row["opponent_action"]],
        reward=row["reward"],
    )


def _field(cell: CellRecord, rows: CertifiedSeat, name: str) -> Any:
    return getattr(rows if name in rows._fields else cell, name)


def _episodes_in(path: Path) -> dict[CertifiedSeat, list[int]]:
    found = defaultdict(list)
    for table in read_columns(path, [*CertifiedSeat._fields, "episode", "round"]):
        for row in table.filter(pc.field("round") == 0).to_pylist():
            found[CertifiedSeat(*(row[name] for name in CertifiedSeat._fields))].append(row["episode"])
    return found


def _finished_episode(
    game: Game, manifest: Manifest, cell: CellRecord, path: Path, episode: int
) -> Transcript:
    """All the rows of an episode are in one file, `path`."""
    tables = (table.filter(pc.field("episode") == episode) for table in read_rows(path, manifest))
    rounds: dict[int, Round] = {}
    for row in sorted(
        (row for table in tables for row in table.to_pylist()), key=itemgetter("round", "seat")
    ):
        said = [(each["seat"], each["text"]) for each in row["messages"] or ()]
        rounds.setdefault(row["round"], Round(row["round"], said, [])).decisions.append(decision(game, row))
    return Transcript(cell, episode, list(rounds.values()))


def _failed_episode(cell: CellRecord, failure: Mapping[str, Any]) -> Transcript:
    rounds = [Round(number, [], []) for number in range(failure["round"] + 1)]
    for rows in sorted(cell.certified, key=lambda rows: rows.seat):
        # Of a very long episode only the latest rounds are kept.
        for round, info in zip(reversed(rounds), reversed(failure["infos"][rows.seat]), strict=False):
            round.decisions.append(_decision_from_info(rows.seat, rows.agent, info))
    return Transcript(
        cell, failure["episode"], [each for each in rounds if each.decisions], failure["reason"]
    )


def _decision_from_info(seat: int, player: str, info: Mapping[str, Any]) -> Decision:
    talk, asked = exchanges(info.get("talk")), exchanges(info.get("exchanges"))
    return Decision(seat, player, talk, asked, further_info(info), renaming(info), [], {})


def _distributions(side: Side, row: Mapping[str, Any]) -> Iterator[Distribution]:
    for column, words in (("belief", "belief about"), ("opponent_policy", "truth about")):
        if row[column] is not None and side.predicts:
            for subject, labels, chances in side.for_display(row[column]):
                yield Distribution(f"{words} {subject}", dict(zip(labels, chances, strict=True)))
    for own, after in zip(side.labels, row["reaction"] or (), strict=False):
        yield Distribution(
            f"expected reaction to its {own}", dict(zip(side.other_labels, after, strict=True))
        )
    if row["policy"] is not None:
        yield Distribution("policy", dict(zip(side.labels, row["policy"], strict=True)))
