"""The sums of `RunningSums` on their way into an exported file, and out of one.

A file holds the very sums that the tables are made from, so no statistic is computed a second way. It holds
them for each episode, so that an episode which a folder has too still counts once.
"""

from copy import copy, deepcopy
from pathlib import Path

import numpy as np
import pandas as pd

from regret_envs.analysis.measures.cell_key import CellKey
from regret_envs.analysis.measures.running_sums import COUNT, FACTS, UNIT, RunningSums
from regret_envs.analysis.measures.stored_rows import StoredRows, episode_ids
from regret_envs.protocol import USAGE
from regret_envs.store.exported_run import (
    NO_REASON,
    ExportedCell,
    ExportedFailure,
    ExportedRun,
    ExportedTables,
    ExportHeader,
)
from regret_envs.store.private_text import public_level, stand_ins, without_places
from regret_envs.store.records import CellRecord


def exported(source: StoredRows, path: Path, note: str) -> ExportedRun:
    """One folder as a file. Its names are still the real ones: see `made_public`."""
    sums, (folder,), manifest = RunningSums(source, keep_counts=True), source.folders, source.manifest
    segments, by_key = sums.sums_by_level, {cell.key: cell for cell in manifest.cells}
    machines = folder.machines(
        [key for key, cell in by_key.items() if cell.opponent_role and not manifest.log]
    )
    header = ExportHeader(
        note=note,
        manifest=manifest.model_copy(update={"errors": dict.fromkeys(manifest.errors, NO_REASON)}),
        cells=[
            ExportedCell(**key._asdict(), **{name: sums.totals[number][name] for name in FACTS})
            for key, number in sums.keys.items()
        ],
        levels=[dict(zip(segments.factors, each, strict=True)) for each in segments.levels.to_numpy()],
        failures=[
            ExportedFailure.model_validate(
                each | {"cell": CellRecord(**each["cell"]).key, "usage": {name: each[name] for name in USAGE}}
            )
            for each in folder.failures()
        ],
        spending=[(*account, amounts) for account, amounts in folder.spending()],
        served_models=[each._replace(model=without_places(each.model)) for each in folder.served_models()],
        machines=[
            (cell, {seat: machine.decode() for seat, machine in by_seat})
            for cell, by_seat in dict.fromkeys((cell, tuple(own.items())) for _, cell, own in machines)
        ],
    )
    tables = ExportedTables(
        sums.episodes.rename(columns={"episode_id": "episode"}),
        pd.DataFrame(sums.actions.T, columns=["row", "action", "times"]),
        segments.table.rename(columns={"episode_id": "episode"}),
        pd.DataFrame(segments.moves.T, columns=["row", "kind", "times"]),
    )
    return ExportedRun(path, header, tables)


def made_public(run: ExportedRun) -> ExportedRun:
    return run.with_names(_level_stand_ins(run.header.levels) | stand_ins(run.header.manifest))


def with_exported(of_rows: RunningSums, source: StoredRows) -> RunningSums:
    """`of_rows` stays as it is. An episode that it has is not taken from a file."""
    if not source.exported_runs:
        return of_rows
    sums = copy(of_rows)
    sums.keys, sums.totals = dict(sums.keys), deepcopy(sums.totals)
    sums.sums_by_level = copy(sums.sums_by_level)
    for run, origin in source.exported_runs:
        _add(sums, run, origin)
    order = np.lexsort([sums.episodes[name] for name in UNIT[::-1]])
    sums.episodes = sums.episodes.iloc[order].reset_index(drop=True)
    sums.actions[0] = np.argsort(order)[sums.actions[0]]
    return sums


def _add(sums: RunningSums, run: ExportedRun, origin: int) -> None:
    keys = (CellKey(**cell.model_dump(exclude=set(FACTS))) for cell in run.header.cells)
    numbers = np.array([sums.keys.setdefault(key, len(sums.keys)) for key in keys], np.int64)

    def renumbered(table: pd.DataFrame) -> pd.DataFrame:
        ids = episode_ids(origin, table["episode"].astype(np.int64))
        return table.drop(columns="episode").assign(cell=numbers[table["cell"]], episode_id=ids)

    offered, held = (
        pd.MultiIndex.from_frame(each[list(UNIT)])
        for each in (renumbered(run.tables.episodes), sums.episodes)
    )
    new = run.tables.of(~offered.isin(held))
    counts = [name for name in new.episodes if name.startswith(COUNT)]
    by_cell = new.episodes.groupby("cell")
    for cell, totals in by_cell[counts].sum().assign(exported=by_cell.size()).to_dict("index").items():
        own = sums.totals[number := int(numbers[cell])]
        for name, total in totals.items():
            own[name.removeprefix(COUNT)] += total
        own.update(run.header.cells[cell].model_dump(include=set(FACTS)))
        sums.exported_from = sums.exported_from | {number: run}

    sums.actions = np.concatenate([sums.actions, _after(new.actions, sums.episodes)], axis=1)
    sums.episodes = _stacked(sums.episodes, renumbered(new.episodes).drop(columns=counts))
    _add_segments(sums, run, renumbered(new.segments), new.moves)


def _add_segments(sums: RunningSums, run: ExportedRun, segments: pd.DataFrame, moves: pd.DataFrame) -> None:
    own = sums.sums_by_level
    held = [dict(zip(own.factors, each, strict=True)) for each in own.levels.to_numpy()]
    real = {
        public: level for level, public in _level_stand_ins(held).items()
    }  # an audit's are only in its rows
    numbers = {tuple(each.values()): number for number, each in enumerate(held)}
    offered = (
        tuple(real.get(each[name] or "", each[name]) for name in own.factors) for each in run.header.levels
    )
    number = np.array([numbers.setdefault(levels, len(numbers)) for levels in offered], np.int32)
    own.levels = pd.DataFrame(list(numbers), range(len(numbers)), own.factors, object)
    own.moves = np.concatenate([own.moves, _after(moves, own.table)], axis=1)
    own.table = _stacked(own.table, segments.assign(levels=number[segments["levels"]]))


def _level_stand_ins(levels: list[dict[str, str | None]]) -> dict[str, str]:
    return {level: public_level(factor, level) for each in levels for factor, level in each.items() if level}


def _after(counts: pd.DataFrame, earlier: pd.DataFrame) -> np.ndarray:
    shifted: np.ndarray = counts.assign(row=counts["row"] + len(earlier)).to_numpy(np.int32).T
    return shifted


def _stacked(first: pd.DataFrame, second: pd.DataFrame) -> pd.DataFrame:
    return pd.concat([first, second], ignore_index=True) if len(second) else first
