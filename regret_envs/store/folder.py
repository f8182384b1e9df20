"""The run folder. Only whole episodes enter it, each file in one step, and only from one run at a time."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import filelock
import numpy as np

from regret_envs._checks import Ints
from regret_envs._files import PARTIAL, write_atomically
from regret_envs.protocol import USAGE
from regret_envs.store.machines import stored_machines
from regret_envs.store.manifest import Manifest
from regret_envs.store.parts import Part, cell_key, checksum_of, naming_the_file, read_columns, read_metadata
from regret_envs.store.records import CellRecord
from regret_envs.store.schema import as_json
from regret_envs.store.spending import ServedModel, SpendingLog, read_served_models, read_spending

_OURS = {".lock", "cache", "rounds", "spending", ".DS_Store"}  # all that a folder holds before its run.json
TABLES = (
    "summary",
    "leaderboard",
    "by_game",
    "exploitability",
    "behaviour",
    "by_factor",
    "behaviour_by_factor",
    "effects",
    "interactions",
    "episodes",
    "skills",
)


class RunFolder:
    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        self.rounds, self._failures = self.path / "rounds", self.path / "failures"
        self._spending = self.path / "spending"

    def manifest_with(self, planned: Manifest) -> Manifest:
        """The folder's manifest once `planned` is added, or the reason why it cannot be."""
        if not (self.path / "run.json").exists():
            names = {each.name for each in self.path.iterdir()} if self.path.exists() else set()
            if self.part_files() or any(name not in _OURS and not name.endswith(PARTIAL) for name in names):
                raise ValueError(f"{self.path} holds other files and no run: choose an empty or a new folder")
            return planned
        stored = Manifest.read(self.path)
        # A player that has no rows may have been mended.
        written = {cell_key(path) for path in self.part_files()}
        playing = {
            label
            for cell in stored.cells
            if cell.key in written
            for label in (cell.opponent, *(seat.agent for seat in cell.certified))
        }
        stored.players |= {label: new for label, new in planned.players.items() if label not in playing}
        stored.bindings = {label: digest for label, digest in stored.bindings.items() if label in playing}
        stored.variants = {label: own for label, own in stored.variants.items() if label in playing}
        stored.model_settings = {
            label: own for label, own in stored.model_settings.items() if label in playing
        }
        reason = stored.conflict(planned) or (
            stored.log != planned.log and "they audit different logs or columns"
        )
        if reason:
            raise ValueError(
                f"this run conflicts with the one in {self.path}: {reason}. Choose another folder"
            )
        return stored.joined(planned)

    @contextmanager
    def writing(self, planned: Manifest) -> Iterator[Manifest]:
        """Hold the folder. The system frees the lock if the process dies."""
        self.manifest_with(planned)  # before anything is left in a folder that is not ours
        self.rounds.mkdir(parents=True, exist_ok=True)
        lock = filelock.FileLock(self.path / ".lock", timeout=0)
        try:
            lock.acquire()
        except filelock.Timeout:
            raise ValueError(
                f"another run is writing to {self.path}: wait for it, or choose another folder"
            ) from None
        try:
            self.save(manifest := self.manifest_with(planned))
            yield manifest
        finally:
            for partial in self.rounds.glob(f".*{PARTIAL}"):
                partial.unlink(missing_ok=True)
            lock.release()

    def save(self, manifest: Manifest) -> None:
        write_atomically(self.path / "run.json", manifest.model_dump_json(indent=1))

    def drop_report(self) -> None:
        """Before rows are added: a report that lacks them must not pass for the folder's."""
        for name in (
            "report.html",
            "coverage.csv",
            "methods.md",
            *(f"{table}.{kind}" for table in TABLES for kind in ("csv", "tex")),
        ):
            (self.path / name).unlink(missing_ok=True)

    def add(self, written: Path, stem: str) -> None:
        """The name holds a checksum of the whole file: Parquet's own cover its pages, but not its footer."""
        written.replace(self.rounds / f"{stem}-crc{checksum_of(written)}.parquet")

    def take(self, part: Part) -> None:
        """Make a part's episodes part of the run, in place of any earlier failure of theirs."""
        key = part.cell.key
        if part.path:
            self.add(part.path, f"{key}-{part.episodes[0]:07}")
            for episode in part.episodes if self._failures.exists() else ():
                (self._failures / f"{key}-{episode:07}.json").unlink(missing_ok=True)
        for failure in part.failures:
            record = {"cell": part.cell.model_dump()} | failure._asdict()
            for name in USAGE:
                counts = ([info.get(name) for info in infos] for infos in failure.infos)
                record[name] = [sum(count for count in own if isinstance(count, int)) for own in counts]
            write_atomically(self._failures / f"{key}-{failure.episode:07}.json", as_json(record))

    def spending_log(self) -> SpendingLog:
        """For a new command. Spending is kept apart, so that rows do not depend on the cache."""
        return SpendingLog(self._spending)

    def spending(self) -> Iterator[tuple[tuple[str, int, str], dict[str, float]]]:
        """Under a cell's key, a seat and a command."""
        return read_spending(self._spending)

    def served_models(self) -> Iterator[ServedModel]:
        return read_served_models(self._spending)

    def machines(self, cells: Collection[str]) -> Iterator[tuple[Path, str, dict[int, bytes]]]:
        """For each file of these cells: its cell's key, and the tabulated machine that each seat faced."""
        for path in self.part_files() if cells else ():
            if (key := cell_key(path)) in cells:
                yield path, key, stored_machines(read_metadata(path))

    def part_files(self) -> list[Path]:
        """In order of play. A copy, as a sync tool leaves one, comes after its original."""
        return sorted(self.rounds.glob("[!.]*.parquet"), key=lambda path: (cell_key(path), path.stem))

    def failures(self) -> Iterator[dict[str, Any]]:
        for path in sorted(self._failures.glob("[!.]*.json")):
            with naming_the_file(path):
                failure = json.loads(path.read_bytes())
                failure["cell"] = CellRecord(**failure["cell"]).model_dump()
            yield failure

    def remaining(self, cells: list[CellRecord]) -> list[Ints]:
        """The episodes of each cell that have not finished."""
        files = defaultdict(list)
        for path in self.part_files():
            files[cell_key(path)].append(path)
        remaining = []
        for cell in cells:
            waiting = np.ones(cell.episodes, np.bool_)
            for table in (table for path in files[cell.key] for table in read_columns(path, ["episode"])):
                done = table["episode"].to_numpy()
                waiting[done[done < cell.episodes]] = False
            remaining.append(np.flatnonzero(waiting))
        return remaining
