"""An exported file: a run's settings and each episode's sums, without its rounds.

docs/sharing.md gives the format. It is a stored one, so every later release must read it.
"""

import io
import json
import lzma
import tarfile
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from pydantic import BaseModel

from regret_envs import limits
from regret_envs._files import write_atomically
from regret_envs.store.manifest import FORMAT_VERSION, Manifest
from regret_envs.store.private_text import renamed
from regret_envs.store.records import CellRecord
from regret_envs.store.spending import Amounts, ServedModel

EXPORT_VERSION = 1
SUFFIX = ".tar.xz"
NO_REASON = "the reason was not exported"
UNIT = ["cell", "training_seed", "episode"]
_HEADER, _XZ = "export.json", b"\xfd7zXZ\0"


class ExportedCell(BaseModel):
    """One certified seat of a cell, as the tables name it."""

    agent: str
    role: str
    game: str
    opponent: str
    seat: int
    told: str
    levels: str
    method: str | None
    confidence_context: str | None


class ExportedFailure(BaseModel):
    """`usage` has each seat's calls and tokens."""

    cell: str
    episode: int
    round: int
    seat: int
    usage: dict[str, list[int]]


class ExportHeader(BaseModel):
    """The tables refer to `cells` and `levels` by number. The other lists name a cell by its key."""

    export_version: int = EXPORT_VERSION
    note: str
    manifest: Manifest
    cells: list[ExportedCell]
    levels: list[dict[str, str | None]]
    failures: list[ExportedFailure]
    spending: list[tuple[str, int, str, Amounts]]
    served_models: list[ServedModel]
    machines: list[tuple[str, dict[int, str]]]


class ExportedTables(NamedTuple):
    """`actions` counts the actions of each `row` of `episodes`, and `moves` the moves of each segment."""

    episodes: pd.DataFrame
    actions: pd.DataFrame
    segments: pd.DataFrame
    moves: pd.DataFrame

    def of(self, episodes: Any) -> "ExportedTables":
        """Those of the episodes in this mask."""
        kept = self.episodes[episodes]
        segments = pd.MultiIndex.from_frame(self.segments[UNIT]).isin(pd.MultiIndex.from_frame(kept[UNIT]))
        return ExportedTables(
            kept.reset_index(drop=True),
            _of_rows(self.actions, np.asarray(episodes)),
            self.segments[segments].reset_index(drop=True),
            _of_rows(self.moves, segments),
        )


@dataclass(frozen=True)
class ExportedRun:
    """It answers what a `RunFolder` does, but has no files of rows."""

    path: Path
    header: ExportHeader
    tables: ExportedTables
    is_shipped: bool = False

    @classmethod
    def read(cls, path: Path) -> "ExportedRun":
        try:
            members = _unpacked(path)
            stored = json.loads(members[_HEADER])
            version, of_the_run = stored["export_version"], stored["manifest"]["format_version"]
            if version <= EXPORT_VERSION and of_the_run <= FORMAT_VERSION:
                tables = (_table(members[f"{name}.parquet"]) for name in ExportedTables._fields)
                return cls(path, ExportHeader.model_validate(stored), ExportedTables(*tables))._checked()
        except (lzma.LZMAError, tarfile.TarError, pa.ArrowException, RecursionError, ValueError) as error:
            raise ValueError(f"{path} is damaged, or is no exported file: {str(error)[:200]}") from None
        except (LookupError, TypeError) as error:
            raise ValueError(f"{path} is damaged, or is no exported file: it lacks {error}") from None
        raise ValueError(f"{path} was exported by a later release: upgrade regret-envs")

    def write(self) -> None:
        members = {_HEADER: self.header.model_dump_json().encode()}
        for name, table in self.tables._asdict().items():
            # Many columns repeat others. Only the archive's compression can use that.
            plain = pa.Table.from_pandas(table, preserve_index=False).replace_schema_metadata()
            pq.write_table(plain, written := io.BytesIO(), compression="none", store_schema=False)
            members[f"{name}.parquet"] = written.getvalue()
        with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w") as archive:
            for name, content in members.items():
                (member := tarfile.TarInfo(name)).size = len(content)
                archive.addfile(member, io.BytesIO(content))
        if packed.tell() > limits.EXPORT_BYTES:
            raise ValueError(f"these episodes pass the limit of {limits.EXPORT_BYTES:,} bytes for an export")
        write_atomically(self.path, lzma.compress(packed.getbuffer()))

    def with_names(self, names: Mapping[str, str]) -> "ExportedRun":
        """With each text that is among `names` replaced. The keys of cells follow, for they hash names."""
        stored, cells = self.header.model_dump(), self.header.manifest.cells
        keys = {cell.key: CellRecord(**renamed(cell.model_dump(), names)).key for cell in cells}
        return replace(self, header=ExportHeader.model_validate(renamed(stored, {**names, **keys})))

    def of_agents(self, labels: Collection[str]) -> "ExportedRun":
        """Only the cells in which one of these is the agent. No other agent's name is left."""
        header, manifest = self.header, self.header.manifest
        cells = [cell for cell in manifest.cells if cell.agent in labels]
        seats = {(cell.game, cell.told, *rows) for cell in cells for rows in cell.certified}
        is_kept = np.array(
            [(c.game, c.told, c.agent, c.role, c.opponent, c.seat) in seats for c in header.cells], bool
        )
        tables, number = self.tables.of(is_kept[self.tables.episodes["cell"]]), is_kept.cumsum() - 1
        for table in (tables.episodes, tables.segments):
            table["cell"] = number[table["cell"]]

        playing = {label for cell in cells for label in (cell.opponent, *(s.agent for s in cell.certified))}
        gone, keys = {cell.agent for cell in manifest.cells} - playing, {cell.key for cell in cells}
        by_label = {
            name: {label: each for label, each in getattr(manifest, name).items() if label not in gone}
            for name in Manifest.BY_LABEL
        }
        kept = {
            "manifest": manifest.model_copy(update=by_label | {"cells": cells}),
            "cells": [cell for cell, own in zip(header.cells, is_kept, strict=True) if own],
            "failures": [each for each in header.failures if each.cell in keys],
            **{
                name: [each for each in getattr(header, name) if each[0] in keys]
                for name in ("spending", "served_models", "machines")
            },
        }
        return replace(self, header=header.model_copy(update=kept), tables=tables)

    def part_files(self) -> list[Path]:
        return []

    def spending(self) -> Iterator[tuple[tuple[str, int, str], Amounts]]:
        return (((cell, seat, command), amounts) for cell, seat, command, amounts in self.header.spending)

    def served_models(self) -> Iterator[ServedModel]:
        return iter(self.header.served_models)

    def machines(self, cells: Collection[str]) -> Iterator[tuple[Path, str, dict[int, bytes]]]:
        for cell, by_seat in self.header.machines:
            if cell in cells:
                yield self.path, cell, {seat: machine.encode() for seat, machine in by_seat.items()}

    def failures(self) -> Iterator[dict[str, Any]]:
        cells = {cell.key: cell for cell in self.header.manifest.cells if self.header.failures}
        for each in self.header.failures:
            told = {"cell": cells[each.cell].model_dump(), "reason": NO_REASON}
            yield each.model_dump(exclude={"usage"}) | each.usage | told | {"infos": [[{}]] * (each.seat + 1)}

    def _checked(self) -> "ExportedRun":
        """The checksum finds damage. This finds tables that were edited, and no longer fit each other."""
        episodes, actions, segments, moves = self.tables
        for column, size in (
            (episodes["cell"], len(self.header.cells)),
            (episodes["episode"], limits.LOG_ROWS + 1),
            (actions["row"], len(episodes)),
            (segments["cell"], len(self.header.cells)),
            (segments["levels"], len(self.header.levels)),
            (moves["row"], len(segments)),
        ):
            if column.dtype.kind != "i" or not column.between(0, size - 1).all():
                raise ValueError(f"a column {column.name} refers to something that the file lacks")
        if episodes.duplicated(UNIT).any():
            raise ValueError("it holds an episode twice")
        if any(kind.kind not in "if" for table in self.tables for kind in table.dtypes):
            raise ValueError("a table holds something other than numbers")
        list(self.failures())
        return self


def _unpacked(path: Path) -> dict[str, bytes]:
    """In memory: nothing is written to the disk."""
    with path.open("rb") as file:
        packed = file.read(limits.EXPORT_BYTES)
    if not packed.startswith(_XZ):
        raise ValueError(f"it is no {SUFFIX} archive. Give a run folder, or a file from regret-envs export")
    content = (unpacker := lzma.LZMADecompressor()).decompress(packed, limits.EXPORT_BYTES + 1)
    if len(content) > limits.EXPORT_BYTES:
        raise ValueError(f"it unpacks to more than the limit of {limits.EXPORT_BYTES:,} bytes")
    if not unpacker.eof:
        raise ValueError("it is cut short")
    with tarfile.open(fileobj=io.BytesIO(content), mode="r:") as archive:
        return {
            each.name: content[each.offset_data : each.offset_data + each.size]
            for each in archive
            if each.isfile()
        }


def _table(content: bytes) -> pd.DataFrame:
    return pq.ParquetFile(pa.BufferReader(content)).read(use_threads=False).to_pandas()


def _of_rows(counts: pd.DataFrame, is_kept: Any) -> pd.DataFrame:
    kept = counts[is_kept[counts["row"]]].reset_index(drop=True)
    return kept.assign(row=(is_kept.cumsum() - 1)[kept["row"]].astype(np.int32))
