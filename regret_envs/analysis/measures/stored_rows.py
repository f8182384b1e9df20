"""The rows of one or several run folders, as one stream of tables; and the exported files beside them."""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from regret_envs import limits
from regret_envs._checks import Bools, Ints
from regret_envs._listing import listed
from regret_envs.analysis.measures.opponent_machines import OpponentMachines
from regret_envs.analysis.measures.puzzle_rows import PuzzlesFaced, StoredPuzzles
from regret_envs.analysis.measures.row_chunk import MachineFaced, RowChunk, first_value
from regret_envs.certificate.scored import AVOIDABLE, LOOKAHEAD, ONE_STEP, RegretKind
from regret_envs.games import Strategy
from regret_envs.games.worth import PoolWorth, Worth, told_the_opponent, told_the_pool
from regret_envs.puzzles.position import Position
from regret_envs.specs.build import build_reference
from regret_envs.store.exported_run import ExportedRun
from regret_envs.store.folder import RunFolder
from regret_envs.store.manifest import Manifest
from regret_envs.store.parts import cell_key, read_columns, read_rows
from regret_envs.store.private_text import stand_ins
from regret_envs.store.records import Settings
from regret_envs.store.schema import certificate_columns

_EPISODE_BITS = 32


class StoredRows:
    """Runs with one seed that both hold an episode count it once. Runs with other seeds add episodes."""

    def __init__(self, places: Sequence[Path | ExportedRun], reference: str | None = None) -> None:
        if not places:
            raise ValueError("name at least one run folder")
        self.folders, self.manifests = _opened(places)
        folders = [each.path for each in self.folders]
        _require_one_suite(self.folders, self.manifests)
        self.manifest = self.manifests[0]
        for folder, manifest in zip(folders[1:], self.manifests[1:], strict=True):
            free = ["seed", "reference"]
            if manifest.settings.kind == "audit":
                free.append("rounds")
            if reason := self.manifest.conflict(manifest, may_differ=free):
                raise ValueError(f"{folder} cannot be merged with {folders[0]}: {reason}")
            self.manifest = self.manifest.joined(manifest)
            self.manifest.errors = {
                label: text for each in self.manifests for label, text in each.errors.items()
            }
        if len(named := list(dict.fromkeys(each.primary for each in self.manifests if each.primary))) > 1:
            self.manifest.primary = named[0]
            warnings.warn(
                f"these runs name different primary measures, {listed(named)}: findings are on the first",
                stacklevel=2,
            )
        origins = list(map(_origin, self.manifests))
        self.origins = [origins.index(origin) for origin in origins]
        for folder, manifest, origin in zip(folders, self.manifests, self.origins, strict=True):
            if manifest.log != self.manifests[origin].log:
                raise ValueError(
                    f"{folder} and {folders[origin]} audit the same moves in different ways: keep one"
                )
        self.exported_runs = [
            (each, origin)
            for each, origin in zip(self.folders, self.origins, strict=True)
            if isinstance(each, ExportedRun)
        ]
        for place, manifest in zip(self.folders, self.manifests, strict=True):
            if isinstance(place, RunFolder):  # how much to draw is not for a stranger's file to say
                self.manifest.max_figures = manifest.max_figures
        self.rounds = max(each.settings.rounds for each in self.manifests)
        self.puzzles = StoredPuzzles(self.manifests, self.origins)
        self.games = {
            name: each.game(name) for name, each in self.manifest.games.items()
        } | self.puzzles.games
        # Rows can be certified again, and a file's sums cannot.
        fixed = {run.header.manifest.settings.reference: run.path for run, _ in self.exported_runs}
        usual = next(iter(fixed), self.manifests[0].settings.reference)
        self.reference = Settings.canonical([reference or usual])[0]
        for other in fixed.keys() - {self.reference}:
            raise ValueError(
                f"{fixed[other]} is certified under the reference {other}. "
                f"It has no rounds, so it cannot be certified again under {self.reference}"
            )
        for name, seat in {(cell.game, cell.seat) for cell in self.manifest.cells} if reference else ():
            self.manifest.settings.check(self.games[name], seat, [self.reference])
        self.opponent_machines = OpponentMachines(self.folders, self.manifests, self.manifest)
        self._scripted = lru_cache(maxsize=64)(self.manifest.strategy)
        self.lookahead = lru_cache(maxsize=64)(self._lookahead)
        self._knowledge = lru_cache(maxsize=32)(self._new_knowledge)

    def chunks(self) -> Iterator[RowChunk]:
        """Each episode comes once, however many files and folders hold it."""
        seen: dict[tuple[int, str], Bools] = {}
        for folder, manifest, origin in zip(self.folders, self.manifests, self.origins, strict=True):
            if isinstance(folder, ExportedRun):
                continue
            for path in folder.part_files():
                for table in _unseen(path, manifest, seen, (origin, cell_key(path))):
                    for chunk in self.chunks_in(table, path, origin, manifest.settings.rounds):
                        is_stale = manifest.settings.reference != self.reference
                        yield self._certified_again(chunk) if is_stale else chunk
            matches = sum(cell.episodes for cell in manifest.cells)
            if manifest.log and (found := np.count_nonzero(seen.get((origin, "log"), ()))) < matches:
                raise ValueError(
                    f"{folder.rounds} holds {found:,} of the audit's {matches:,} matches, "
                    "so a file is missing: run the audit again"
                )

    def longest_episode(self) -> int:
        if self.manifest.settings.continuation == 1:
            return max(
                (game.kind.most_rounds(self.rounds) for game in self.games.values()), default=self.rounds
            )
        files = (path for folder in self.folders for path in folder.part_files())
        tables = (table for path in files for table in read_columns(path, ["round"]))
        return 1 + max((int(table["round"].to_numpy().max()) for table in tables), default=0)

    def _lookahead(self, game: str, seat: int, machine: Strategy) -> Worth:
        return told_the_opponent(
            self.games[game].side(seat), machine, self.rounds, self.manifest.settings.continuation
        )

    def knowledge(self, game: str, seat: int, opponent: str, told: str) -> PoolWorth:
        return self._knowledge(game, seat, tuple(self.manifest.told_labels(game, seat, opponent, told)))

    def _new_knowledge(self, game: str, seat: int, labels: tuple[str, ...]) -> PoolWorth:
        pool, continuation = self.manifest.pool(game, seat, labels), self.manifest.settings.continuation
        return told_the_pool(self.games[game].side(seat), pool, self.rounds, continuation)

    def twins(self, skill: str, episode_id: int) -> Sequence[Position]:
        origin, pair = divmod(int(episode_id), 1 << _EPISODE_BITS)
        return self.puzzles.twins(origin, skill, pair)

    def chunks_in(self, table: pa.Table, path: Path, origin: int = 0, rounds: int = 0) -> Iterator[RowChunk]:
        """A chunk for each seat of `table`, which holds rows of the file `path`.

        `rounds` is that of the file's own run, so that no sum depends on the audits that it is merged with.
        """
        for seat, rows in _split(table, table["seat"].to_numpy()):
            game, ids = first_value(rows, "game"), episode_ids(origin, rows["episode"].to_numpy())
            places = zip(ids, rows["round"].to_numpy(), strict=True) if self.puzzles else ()
            puzzles = [self.twins(game, pair)[twin] for pair, twin in places] or None
            machines = (
                {AVOIDABLE: PuzzlesFaced(puzzles)} if puzzles else self._machines_faced(rows, seat, path)
            )
            yield RowChunk(
                rows if machines else _without_lookahead(rows),
                self.games[game],
                seat,
                ids,
                machines,
                rounds or self.rounds,
                self.manifest.settings.continuation,
                puzzles,
            )

    def _machines_faced(self, table: pa.Table, seat: int, path: Path) -> dict[RegretKind, MachineFaced]:
        """All the rows of a file face one machine, under whatever names."""
        game, opponent = first_value(table, "game"), first_value(table, "opponent")
        if table["opponent_state"].null_count:
            return {}
        machine = self._scripted(game, seat, opponent) or self.opponent_machines.in_file(
            path, (game, seat, opponent)
        )
        if machine is None:
            return {}
        lookahead = self.lookahead(game, seat, machine)
        left, state = table["rounds_left"], table["opponent_state"].to_numpy()
        round = table["round"].to_numpy() if left.null_count else self.rounds - left.to_numpy()
        if not lookahead.has(round, state):
            raise ValueError(f"the rows against {opponent} in {game} do not fit the strategy in run.json")
        machines = {LOOKAHEAD: MachineFaced(lookahead, round, state)}
        if not table[AVOIDABLE.column].null_count:
            knowledge = self.knowledge(game, seat, opponent, first_value(table, "told"))
            action, reply = (table[name].to_numpy() for name in ("action", "opponent_action"))
            machines[AVOIDABLE] = MachineFaced(
                knowledge, round, knowledge.states(round, action, reply, state)
            )
        return machines

    def _certified_again(self, chunk: RowChunk) -> RowChunk:
        reference, table = build_reference(self.reference), chunk.table
        columns: dict[str, pa.Array] = {}
        for kind in (ONE_STEP, *chunk.machines):
            columns |= certificate_columns(
                chunk.played(kind), chunk.payoffs_for(kind), reference, kind.prefix
            )
        return replace(
            chunk, table=pa.table({name: columns.get(name, table[name]) for name in table.column_names})
        )


def _opened(places: Sequence[Path | ExportedRun]) -> tuple[list[RunFolder | ExportedRun], list[Manifest]]:
    """What a file has hidden gets its real name back, if one of the folders knows it."""
    opened = [
        place
        if isinstance(place, ExportedRun)
        else ExportedRun.read(place)
        if place.is_file()
        else RunFolder(place)
        for place in places
    ]
    read = {each.path: Manifest.read(each.path) for each in opened if isinstance(each, RunFolder)}
    if any(isinstance(each, ExportedRun) for each in opened):
        real = {public: text for each in read.values() for text, public in stand_ins(each).items()}
        opened = [
            each.with_names(real) if real and isinstance(each, ExportedRun) else each for each in opened
        ]
    return opened, [
        each.header.manifest if isinstance(each, ExportedRun) else read[each.path] for each in opened
    ]


def _require_one_suite(places: Sequence[RunFolder | ExportedRun], manifests: Sequence[Manifest]) -> None:
    """Folders of two suites may be merged, as they always could. A stranger's file may not."""
    suites = {manifest.suite: place.path for place, manifest in zip(places, manifests, strict=True)}
    for place, manifest in zip(places, manifests, strict=True):
        for other in suites.keys() - {None, manifest.suite}:
            if manifest.suite and isinstance(place, ExportedRun):
                raise ValueError(
                    f"{place.path} cannot be merged with {suites[other]}: "
                    f"the suite is {manifest.suite} in one and {other} in the other"
                )


def _without_lookahead(table: pa.Table) -> pa.Table:
    if table["opponent_state"].null_count == len(table):
        return table
    dropped = (LOOKAHEAD.prefix, "opponent_state", "rounds_left")
    return pa.table(
        {
            each.name: pa.nulls(len(table), each.type) if each.name.startswith(dropped) else table[each.name]
            for each in table.schema
        }
    )


def _unseen(
    path: Path, manifest: Manifest, seen: dict[tuple[int, str], Bools], key: tuple[int, str]
) -> Iterator[pa.Table]:
    """A file's rows, less the episodes that `seen` has under `key`. Afterwards it has this file's too."""
    earlier = now = seen.get(key, np.zeros(0, np.bool_))
    for table in read_rows(path, manifest):
        episodes = table["episode"].to_numpy()
        if not 0 <= episodes.min() <= episodes.max() <= limits.LOG_ROWS:
            raise ValueError(f"{path} is damaged: it holds an episode that no run has")
        earlier, now = (np.pad(each, (0, max(episodes.max() + 1 - len(each), 0))) for each in (earlier, now))
        now[episodes], is_new = True, ~earlier[episodes]
        if is_new.any():
            yield table if is_new.all() else table.filter(is_new)
    seen[key] = now


def _origin(manifest: Manifest) -> object:
    """Folders with one origin hold the same episodes, as far as they overlap."""
    if manifest.log is None:
        return manifest.settings.seed
    return manifest.log["sha256"], {manifest.log["columns"].get(key) for key in ("action", "opponent_action")}


def episode_ids(origin: int, episodes: Any) -> Any:
    return (origin << _EPISODE_BITS) + episodes


def _split(table: pa.Table, keys: Ints) -> Iterator[tuple[int, pa.Table]]:
    for key in (found := np.unique(keys).tolist()):
        yield key, table if len(found) == 1 else table.filter(keys == key)
