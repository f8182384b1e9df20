"""The rows of one or several run folders, as one stream of tables."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from regret_envs._checks import Floats, Ints
from regret_envs.games.game import Side
from regret_envs.games.values import Lookahead
from regret_envs.runs.folder import RunFolder, read_part
from regret_envs.runs.manifest import Manifest, Settings
from regret_envs.runs.rows import Played, check_settings, unpacked
from regret_envs.specs.build import build_reference

_EPISODE_BITS = 32


class Chunk(NamedTuple):
    """Rows of one seat of one game. Episodes with the same `draw` met the same random numbers."""

    table: pa.Table
    side: Side
    draw: Ints


class Source:
    """Runs with one seed that both hold an episode count it once. Runs with other seeds add episodes."""

    def __init__(self, folders: Sequence[Path], reference: str | None = None) -> None:
        if not folders:
            raise ValueError("name at least one run folder")
        self.folders = [RunFolder(folder) for folder in folders]
        self.manifests = [Manifest.read(folder) for folder in folders]
        self.manifest = self.manifests[0]
        for folder, manifest in zip(folders[1:], self.manifests[1:], strict=True):
            free = ["seed", "reference"] + ["rounds"] * (manifest.settings.kind == "audit")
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
            check_settings(self.games[name], seat, self.manifest.settings, [self.reference])
        self.lookahead = lru_cache(maxsize=64)(self._lookahead)

    def chunks(self) -> Iterator[Chunk]:
        seen: dict[tuple[int, str], Ints] = defaultdict(lambda: np.zeros(0, np.int64))
        for folder, manifest, origin in zip(self.folders, self.manifests, self.origins, strict=True):
            earlier = dict(seen)
            for path in folder.part_files():
                key = origin, path.name.partition("-")[0]
                for table in read_part(path):
                    if len(self.folders) > 1:
                        episodes = table["episode"].to_numpy()
                        seen[key] = np.union1d(seen[key], episodes)
                        table = table.filter(~np.isin(episodes, earlier.get(key, [])))
                    for seat, rows in _split(table, table["seat"].to_numpy()):
                        side = self.games[rows["game"][0].as_py()].side(seat)
                        if manifest.settings.reference != self.reference:
                            rows = self._certified_again(rows, side, seat)
                        yield Chunk(rows, side, draws(origin, rows["episode"].to_numpy()))

    def longest_episode(self) -> int:
        if self.manifest.settings.continuation == 1:
            return self.rounds
        files = (path for folder in self.folders for path in folder.part_files())
        tables = (table for path in files for table in read_part(path, ["round"]))
        return 1 + max((int(table["round"].to_numpy().max()) for table in tables), default=0)

    def _lookahead(self, game: str, seat: int, opponent: str) -> Lookahead | None:
        machine = self.manifest.strategy(game, 1 - seat, opponent)
        continuation = self.manifest.settings.continuation
        return Lookahead(self.games[game].side(seat), machine, self.rounds, continuation) if machine else None

    def _certified_again(self, table: pa.Table, side: Side, seat: int) -> pa.Table:
        reference = build_reference(self.reference)
        action, reply = (table[name].to_numpy() for name in ("action", "opponent_action"))
        belief, mu = (unpacked(table[name], side) for name in ("belief", "opponent_policy"))
        played = Played(
            side,
            action,
            reply,
            unpacked(table["policy"]),
            belief,
            mu,
            numbers(table, "has_opponent_policy") == 1,
        )
        columns = played.certificate(side.payoffs, reference)
        if table["opponent_state"].null_count == 0:
            tables = np.empty((len(table), *side.payoffs.shape))
            round, state = self.rounds - table["rounds_left"].to_numpy(), table["opponent_state"].to_numpy()
            codes, opponents = coded(table, "opponent")
            for code in np.unique(codes):
                lookahead, rows = (
                    self.lookahead(table["game"][0].as_py(), seat, opponents[code]),
                    codes == code,
                )
                assert lookahead
                tables[rows] = lookahead.payoffs(round[rows], state[rows])
            columns |= played.certificate(tables, reference, "lookahead_")
        return pa.table({name: columns.get(name, table[name]) for name in table.column_names})


def _origin(manifest: Manifest) -> object:
    """Folders with one origin hold the same episodes, as far as they overlap."""
    if manifest.log is None:
        return manifest.settings.seed
    return manifest.log["sha256"], {manifest.log["columns"].get(key) for key in ("action", "opponent_action")}


def draws(origin: int, episodes: Any) -> Any:
    return (origin << _EPISODE_BITS) + episodes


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
