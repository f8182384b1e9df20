"""Playing a cell into parts: Parquet files of whole episodes, which the run folder then takes in."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from regret_envs._checks import Ints
from regret_envs._interrupts import check as check_for_interrupt
from regret_envs._interrupts import interruptible
from regret_envs.agents.tabulation import agrees
from regret_envs.certificate.scored import AVOIDABLE, ONE_STEP, RegretKind
from regret_envs.envs.steps import PlayRecord
from regret_envs.games import Strategy
from regret_envs.games.strategy import pool_machine
from regret_envs.games.worth import PoolWorth, told_the_pool
from regret_envs.protocol import Agent
from regret_envs.runs.plan.cell import Cell
from regret_envs.runs.play.lockstep import PlayerError, blamed_on, lockstep, width
from regret_envs.runs.play.puzzles import PuzzleRowBuilder, play_puzzles
from regret_envs.runs.play.rows import RowBuilder, chunk_rounds
from regret_envs.runs.play.strategies import episode_lengths, play_strategies
from regret_envs.runs.play.tabulated import tabulated_opponents
from regret_envs.store.machines import as_metadata
from regret_envs.store.parts import Failure, Part, PartFile

_PATIENCE = 0.5  # seconds of finished play that may be waiting to be written
_SLOW = 0.05  # seconds; a policy's batch that took longer is worth a file at once


class Task(NamedTuple):
    cell: Cell
    episodes: Ints


@dataclass
class PlayedPart(Part):
    """A part, and what else came of its play."""

    error: PlayerError | None = None
    interrupted: bool = False
    caveats: dict[str, str] = field(default_factory=dict)  # by a player's label
    sums: dict[str, float] = field(default_factory=lambda: dict.fromkeys(("rounds", "regret", "bound"), 0.0))


def play(task: Task, scratch: Path, threaded: bool = False) -> Iterator[PlayedPart]:
    """Play a task, with its files in `scratch`.

    A player's error ends it, and comes with the last part. An interrupt is raised after the last part.
    """
    cell, episodes = task
    try:
        for label, player in zip(cell.labels, cell.players, strict=True):
            if isinstance(player, Agent):
                with blamed_on(label), interruptible():
                    player.prepare()
        with interruptible():
            rivals = tabulated_opponents(cell)
    except PlayerError as error:
        yield PlayedPart(cell.record, error=error)
        return
    batches = _batches(cell, episodes)
    certifiers = {place: _certifier(cell, place, rivals.machines.get(place)) for place in cell.certified}
    metadata = as_metadata(rivals.machines)
    while part := _next_part(cell, batches, certifiers, PartFile(scratch, metadata), threaded):
        part.caveats = rivals.caveats
        yield part
        if part.interrupted:
            raise KeyboardInterrupt
        if part.error:
            return


class _Certifier(NamedTuple):
    """A strategy's states come with its moves. Those of a `tabulated` policy have to be followed."""

    builder: RowBuilder
    tabulated: PoolWorth | None = None


class _Batch(NamedTuple):
    episodes: Ints
    is_long: bool  # one episode that comes in several chunks
    ends_the_file: bool  # a long episode has a file to itself, which is dropped if it is not finished


def _batches(cell: Cell, episodes: Ints) -> Iterator[_Batch]:
    """As many episodes as may be played together and fit in one chunk."""
    rules, chunk, first = cell.rules, chunk_rounds(cell.rules.game), 0
    ends = np.append(0, episode_lengths(cell.seed, episodes, rules.rounds, rules.continuation).cumsum())
    while first < len(episodes):
        fitting = int(ends.searchsorted(ends[first] + chunk, side="right")) - 1 - first
        size = max(min(fitting, width(cell)) if cell.agents else fitting, 1)
        last = first + size
        next_is_long = last < len(episodes) and ends[last + 1] - ends[last] > chunk
        yield _Batch(episodes[first:last], fitting == 0, fitting == 0 or bool(next_is_long))
        first = last


def _next_part(
    cell: Cell, batches: Iterator[_Batch], certifiers: dict[int, _Certifier], file: PartFile, threaded: bool
) -> PlayedPart | None:
    part, started, finished = PlayedPart(cell.record), time.monotonic(), list[Ints]()
    try:
        for batch in batches:
            began = time.monotonic()
            finished.append(_play_batch(cell, batch, certifiers, part, file, threaded))
            is_slow = cell.agents and time.monotonic() - began > _SLOW
            if (
                batch.ends_the_file
                or is_slow
                or part.error
                or part.interrupted
                or time.monotonic() - started > _PATIENCE
            ):
                break
        part.episodes = np.concatenate([part.episodes, *finished])
        part.path = file.finish() if len(part.episodes) else None
    finally:
        if part.path is None:
            file.discard()
    return part if finished else None


def _play_batch(
    cell: Cell,
    batch: _Batch,
    certifiers: dict[int, _Certifier],
    part: PlayedPart,
    file: PartFile,
    threaded: bool,
) -> Ints:
    """Add a batch to the part and its file. Returns the episodes that were finished."""
    begun, failures, is_storing = [batch.episodes[:0]], len(part.failures), False
    try:
        check_for_interrupt()
        for result in _results(cell, batch.episodes, threaded):
            if isinstance(result, Failure):
                part.failures.append(result)
                continue
            _follow_machines(cell, result, certifiers)
            is_storing = True
            begun.append(result.begun())
            for place, (builder, _) in certifiers.items():
                file.add(
                    table := builder.table(result.steps(cell.sides[place], place), **_names(cell, place))
                )
                if cell.sides[place].seat == cell.record.seat:
                    _count(part, table, AVOIDABLE if cell.puzzles else ONE_STEP)
            is_storing = False
    except PlayerError as error:
        part.error = error
    except KeyboardInterrupt:
        if is_storing:  # a second Ctrl-C, which has left the file without some of its rows
            raise
        part.interrupted = True
    is_cut = batch.is_long and (part.error or part.interrupted or len(part.failures) > failures)
    return begun[0] if is_cut else np.concatenate(begun)


def _follow_machines(cell: Cell, record: PlayRecord, certifiers: dict[int, _Certifier]) -> None:
    """Give the moves of each tabulated policy their states, and make sure that it played as its machine."""
    for place, (_, tabulated) in certifiers.items():
        if tabulated:
            states, plans = record.follow(place, tabulated)
            if plans is None or not agrees(tabulated.opponent, states, plans):
                message = "its play depends on more than the rounds_remembered that it states"
                raise PlayerError(cell.labels[1 - place], message, final=False)


def _results(cell: Cell, episodes: Ints, threaded: bool) -> Iterator[PlayRecord | Failure]:
    if cell.puzzles:
        return play_puzzles(cell, episodes.tolist(), threaded)
    first, second, *_ = cell.players
    is_compiled = not cell.agents and cell.rules.game.kind.is_repeated
    if is_compiled and isinstance(first, Strategy) and isinstance(second, Strategy):
        return play_strategies(cell, first, second, episodes)
    return lockstep(cell, episodes.tolist(), threaded)


def _count(part: PlayedPart, table: pa.Table, kind: RegretKind) -> None:
    """For the display of progress."""
    part.sums["rounds"] += pc.count(table[kind.column]).as_py()
    for name in ("regret", "bound"):
        part.sums[name] += pc.sum(table[kind.prefix + name], min_count=0).as_py()


def _certifier(cell: Cell, place: int, tabulated: Strategy | None) -> _Certifier:
    if cell.puzzles:
        return _Certifier(PuzzleRowBuilder(cell))
    pool, player = pool_machine(cell.pool) if cell.pool else None, cell.players[place]
    if pool and len(pool.starts) > 1 and isinstance(player, Agent) and player.informed:
        pool = None  # it knows more than the pool, so the best play against the pool is no yardstick for it
    side, settings = cell.sides[place], cell.settings
    return _Certifier(
        RowBuilder(side, settings, tabulated or cell.machine_facing(place), pool),
        told_the_pool(side, tabulated, settings.rounds, settings.continuation) if tabulated else None,
    )


def _names(cell: Cell, place: int) -> dict[str, Any]:
    record, rows, player = cell.record, cell.certified[place], cell.players[place]
    traits = player if isinstance(player, Agent) else Agent()
    return {
        "levels": {factor: record.levels_in(rows.seat).get(factor) for factor in cell.factors},
        "agent": rows.agent,
        "game": record.game,
        "opponent": rows.opponent,
        "role": rows.role,
        "informed": bool(traits.informed),
        "told": record.told,
        "told_rounds": bool(traits.tell_rounds),
        "training_seed": record.training_seed,
        "temperature": float(traits.temperature) if isinstance(traits.temperature, int | float) else None,
    }
