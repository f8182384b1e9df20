"""The rows of one or several run folders, as one stream of tables."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from regret_envs import limits
from regret_envs._checks import Bools, Floats, Ints
from regret_envs.analysis.measures.opponent_machines import OpponentMachines
from regret_envs.certificate.stand_ins import Decisions
from regret_envs.games import Game, Side, Strategy
from regret_envs.games.knowledge import Knowledge
from regret_envs.games.values import Lookahead
from regret_envs.specs.build import build_reference
from regret_envs.store.folder import RunFolder
from regret_envs.store.manifest import Manifest
from regret_envs.store.parts import cell_key, read_columns, read_rows
from regret_envs.store.records import Settings
from regret_envs.store.schema import certificate_columns, unpacked

_EPISODE_BITS = 32


class Horizon(NamedTuple):
    """A machine against which rows have a certificate over the whole episode, and each row's place in it."""

    prefix: str
    prospects: Lookahead
    round: Ints
    state: Ints

    def payoffs(self) -> Floats:
        return self.prospects.payoffs(self.round, self.state)

    def prediction(self) -> Floats:
        policy: Floats = self.prospects.opponent.policy[self.state]
        return policy


class RowChunk(NamedTuple):
    """Rows of one seat of one game. `episode_id` numbers the episodes.

    `horizons` holds lookahead, if the rows have it, and then the avoidable certificate's. The last is scored.
    """

    table: pa.Table
    game: Game
    seat: int
    episode_id: Ints
    horizons: list[Horizon]
    rounds: int
    continuation: float

    @property
    def side(self) -> Side:
        return self.game.side(self.seat)

    def take(self, rows: Ints) -> "RowChunk":
        horizons = [each._replace(round=each.round[rows], state=each.state[rows]) for each in self.horizons]
        return self._replace(table=self.table.take(rows), episode_id=self.episode_id[rows], horizons=horizons)

    def played(self, horizon: Horizon | None = None) -> Decisions:
        """Under the μ that the rows hold, or under a machine's prediction."""
        table, side = self.table, self.side
        action, reply = (table[name].to_numpy() for name in ("action", "opponent_action"))
        belief, mu = (unpacked(table[name], side) for name in ("belief", "opponent_policy"))
        has_mu = numbers(table, "has_opponent_policy") == 1
        mu = side.mu_after_seeing(horizon.prediction(), reply) if horizon else mu
        return Decisions(side, action, reply, unpacked(table["policy"]), belief, mu, has_mu, gaps=True)


class StoredRows:
    """Runs with one seed that both hold an episode count it once. Runs with other seeds add episodes."""

    def __init__(self, folders: Sequence[Path], reference: str | None = None) -> None:
        if not folders:
            raise ValueError("name at least one run folder")
        self.folders = [RunFolder(folder) for folder in folders]
        self.manifests = [Manifest.read(folder) for folder in folders]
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
        origins = list(map(_origin, self.manifests))
        self.origins = [origins.index(origin) for origin in origins]
        for folder, manifest, origin in zip(folders, self.manifests, self.origins, strict=True):
            if manifest.log != self.manifests[origin].log:
                raise ValueError(
                    f"{folder} and {folders[origin]} audit the same moves in different ways: keep one"
                )
        self.rounds = max(each.settings.rounds for each in self.manifests)
        self.games = {name: record.game(name) for name, record in self.manifest.games.items()}
        self.reference = Settings.canonical([reference or self.manifests[0].settings.reference])[0]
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
            for path in folder.part_files():
                for table in _unseen(path, manifest, seen, (origin, cell_key(path))):
                    for seat, rows in _split(table, table["seat"].to_numpy()):
                        game, episode_id = (
                            self.games[first(rows, "game")],
                            episode_ids(origin, rows["episode"].to_numpy()),
                        )
                        horizons, continuation = (
                            self._horizons(rows, seat, path),
                            manifest.settings.continuation,
                        )
                        rows = rows if horizons else _without_lookahead(rows)
                        chunk = RowChunk(rows, game, seat, episode_id, horizons, self.rounds, continuation)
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
            return self.rounds
        files = (path for folder in self.folders for path in folder.part_files())
        tables = (table for path in files for table in read_columns(path, ["round"]))
        return 1 + max((int(table["round"].to_numpy().max()) for table in tables), default=0)

    def _lookahead(self, game: str, seat: int, machine: Strategy) -> Lookahead:
        return Lookahead(
            self.games[game].side(seat), machine, self.rounds, self.manifest.settings.continuation
        )

    def knowledge(self, game: str, seat: int, opponent: str, told: str) -> Knowledge:
        return self._knowledge(game, seat, tuple(self.manifest.told_labels(game, seat, opponent, told)))

    def _new_knowledge(self, game: str, seat: int, labels: tuple[str, ...]) -> Knowledge:
        pool, continuation = self.manifest.pool(game, seat, labels), self.manifest.settings.continuation
        return Knowledge(self.games[game].side(seat), pool, self.rounds, continuation)

    def _horizons(self, table: pa.Table, seat: int, path: Path) -> list[Horizon]:
        """All the rows of a file face one machine, under whatever names."""
        game, opponent = first(table, "game"), first(table, "opponent")
        if table["opponent_state"].null_count:
            return []
        machine = self._scripted(game, seat, opponent) or self.opponent_machines.in_file(
            path, (game, seat, opponent)
        )
        if machine is None:
            return []
        lookahead = self.lookahead(game, seat, machine)
        round, state = self.rounds - table["rounds_left"].to_numpy(), table["opponent_state"].to_numpy()
        if not (0 <= round.min() <= round.max() < self.rounds) or not (
            0 <= state.min() <= state.max() < len(lookahead.opponent.policy)
        ):
            raise ValueError(f"the rows against {opponent} in {game} do not fit the strategy in run.json")
        horizons = [Horizon("lookahead_", lookahead, round, state)]
        if not table["avoidable_regret"].null_count:
            knowledge = self.knowledge(game, seat, opponent, first(table, "told"))
            moves = (table[name].to_numpy() for name in ("action", "opponent_action"))
            horizons.append(Horizon("avoidable_", knowledge, round, knowledge.states(round, *moves)))
        return horizons

    def _certified_again(self, chunk: RowChunk) -> RowChunk:
        reference, table = build_reference(self.reference), chunk.table
        columns = certificate_columns(chunk.played(), chunk.side.payoffs, reference)
        for horizon in chunk.horizons:
            columns |= certificate_columns(
                chunk.played(horizon), horizon.payoffs(), reference, horizon.prefix
            )
        return chunk._replace(
            table=pa.table({name: columns.get(name, table[name]) for name in table.column_names})
        )


def _without_lookahead(table: pa.Table) -> pa.Table:
    if table["opponent_state"].null_count == len(table):
        return table
    dropped = ("lookahead_", "opponent_state", "rounds_left")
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


def first(table: pa.Table, name: str) -> Any:
    return table[name][0].as_py()


def numbers(table: pa.Table, name: str) -> Floats:
    """A column as floats, with NaN for null."""
    column = table[name]
    if column.null_count == len(column):
        return np.full(len(column), np.nan)
    values: Floats = column.cast(pa.float64()).to_numpy()
    return values


def coded(table: pa.Table, name: str) -> tuple[Ints, list[str]]:
    column = table[name].combine_chunks()
    return column.indices.to_numpy().astype(np.int64), column.dictionary.to_pylist()


def _split(table: pa.Table, keys: Ints) -> Iterator[tuple[int, pa.Table]]:
    for key in (found := np.unique(keys).tolist()):
        yield key, table if len(found) == 1 else table.filter(keys == key)
