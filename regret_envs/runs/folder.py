"""The run folder. Only whole episodes enter it, each file in one step, and only from one process."""

import json
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import filelock
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from regret_envs._checks import Ints
from regret_envs._files import PARTIAL, write_atomically
from regret_envs.protocol import USAGE
from regret_envs.runs.manifest import CellRecord, Manifest
from regret_envs.runs.parts import Part
from regret_envs.runs.rows import as_json

_OURS = {".lock", "cache", "rounds", ".DS_Store"}  # all that a folder holds before its run.json


class RunFolder:
    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        self.rounds, self._failures = self.path / "rounds", self.path / "failures"

    def manifest_with(self, planned: Manifest) -> Manifest:
        """The folder's manifest once `planned` is added, or the reason why it cannot be."""
        if not (self.path / "run.json").exists():
            names = {each.name for each in self.path.iterdir()} if self.path.exists() else set()
            if self.part_files() or any(name not in _OURS and not name.endswith(PARTIAL) for name in names):
                raise ValueError(f"{self.path} holds other files and no run: choose an empty or a new folder")
            return planned
        stored = Manifest.read(self.path)
        # A player that has no rows may have been mended.
        written = {path.name.partition("-")[0] for path in self.part_files()}
        playing = {
            label
            for cell in stored.cells
            if cell.key in written
            for label in (cell.opponent, *(seat.agent for seat in cell.certified))
        }
        stored.players |= {label: new for label, new in planned.players.items() if label not in playing}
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
        for name in ("report.html", "summary.csv", "leaderboard.csv", "by_game.csv", "coverage.csv"):
            (self.path / name).unlink(missing_ok=True)

    def take(self, part: Part) -> None:
        """Make a part's episodes part of the run, in place of any earlier failure of theirs."""
        key = part.cell.key
        if part.path:
            part.path.replace(self.rounds / f"{key}-{part.episodes[0]:07}.parquet")
            for episode in part.episodes if self._failures.exists() else ():
                (self._failures / f"{key}-{episode:07}.json").unlink(missing_ok=True)
        for failure in part.failures:
            record = {"cell": part.cell.model_dump()} | failure._asdict()
            for name in USAGE:
                counts = ([info.get(name) for info in infos] for infos in failure.infos)
                record[name] = [sum(count for count in own if isinstance(count, int)) for own in counts]
            write_atomically(self._failures / f"{key}-{failure.episode:07}.json", as_json(record))

    def part_files(self) -> list[Path]:
        return sorted(self.rounds.glob("[!.]*.parquet"))

    def failures(self) -> Iterator[dict[str, Any]]:
        for path in sorted(self._failures.glob("[!.]*.json")):
            with _naming(path):
                yield json.loads(path.read_bytes())

    def remaining(self, cells: list[CellRecord]) -> list[Ints]:
        """The episodes of each cell that have not finished."""
        files = defaultdict(list)
        for path in self.part_files():
            files[path.name.partition("-")[0]].append(path)
        remaining = []
        for cell in cells:
            waiting = np.ones(cell.episodes, np.bool_)
            for table in (table for path in files[cell.key] for table in read_part(path, ["episode"])):
                done = table["episode"].to_numpy()
                waiting[done[done < cell.episodes]] = False
            remaining.append(np.flatnonzero(waiting))
        return remaining


def read_part(path: Path, columns: list[str] | None = None) -> Iterator[pa.Table]:
    """A file's row groups, one at a time."""
    with _naming(path), pq.ParquetFile(path, read_dictionary=["agent", "game", "opponent", "role"]) as file:
        for group in range(file.num_row_groups):
            yield file.read_row_group(group, columns, use_threads=False)


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except (ValueError, OSError) as error:
        raise ValueError(
            f"{path} cannot be read ({error}); without it, a run plays its episodes again"
        ) from None
