"""Playing what a plan still lacks into its run folder."""

import math
import os
import threading
from collections import Counter
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager, suppress
from itertools import groupby
from typing import Protocol

from regret_envs import _interrupts, _lazy
from regret_envs._checks import whole
from regret_envs.agents.llm.ledger import Ledger
from regret_envs.runs.execute import workers
from regret_envs.runs.execute.pilot import Pilot
from regret_envs.runs.execute.streaks import FailureStreaks
from regret_envs.runs.execute.workers import Job
from regret_envs.runs.plan.cell import Cell
from regret_envs.runs.plan.plan import Plan
from regret_envs.runs.play.estimate import CostEstimate, estimate
from regret_envs.runs.play.lockstep import PlayerError, width
from regret_envs.runs.play.tasks import PlayedPart, Task
from regret_envs.store.folder import RunFolder
from regret_envs.store.manifest import Manifest
from regret_envs.store.records import CellRecord


class ProgressListener(Protocol):
    """Told how a run goes: the episodes that each agent has to play, then each part as it is stored."""

    def begin(self, episodes: dict[str, int]) -> None: ...
    def advance(self, part: PlayedPart) -> None: ...


class Runner:
    def __init__(self, plan: Plan, folder: RunFolder, ledger: Ledger, jobs: int = 1, ray: str | None = None):
        if whole(jobs, "jobs", 1, 1024) > 1 and ray:
            raise ValueError("jobs is for one machine and ray for a cluster: give one")
        self._plan, self._folder, self._ledger = plan, folder, ledger
        self._processes, self._ray = jobs, ray
        self._on_cluster = ray and _lazy.load("regret_envs.runs.execute.cluster:on_cluster")
        self._stopped: set[str] = set()  # the labels of players, and the keys of cells

    def run(self, listener: ProgressListener | None = None) -> None:
        with self._folder.writing(self._plan.manifest) as manifest:
            tasks = self._tasks()
            if tasks:
                self._folder.drop_report()
            if listener:
                episodes = Counter[str]()
                for cell, remaining in tasks:
                    episodes[cell.record.agent] += len(remaining)
                listener.begin(episodes)
            streaks = FailureStreaks(self._plan.cells, self._folder)
            with self._spending() as stop, closing(self._parts(tasks, stop)) as parts:
                for part in parts:
                    if error := part.error or streaks.error_after(part):
                        self._stop_player(error, part, manifest)
                    self._note_caveats(part, manifest)
                    if listener:
                        listener.advance(part)
                _interrupts.check()

    @contextmanager
    def _spending(self) -> Iterator[threading.Event]:
        """Within this, calls are recorded in the folder, and a signal sets the event."""
        stop = threading.Event()
        log = self._ledger.log = self._folder.spending_log()
        try:
            with _interrupts.handling_signals(stop, self._say_what_it_waits_for):
                yield stop
        finally:
            stop.set()  # threads may outlive a run that was interrupted twice
            self._ledger.is_over = True
            log.compact()

    def _say_what_it_waits_for(self) -> None:
        if calls := self._ledger.budget.in_flight:
            message = (
                f"\nWaiting for {calls} model call{'s' * (calls > 1)} in flight, so that no reply is "
                "paid for twice. Press Ctrl-C again to stop at once.\n"
            )
            with suppress(OSError):  # the terminal may be gone
                os.write(2, message.encode())  # a signal handler must not take the lock of sys.stderr

    def _note_caveats(self, part: PlayedPart, manifest: Manifest) -> None:
        for label, caveat in part.caveats.items():
            if caveat not in self._plan.manifest.caveats.get(label, ()):
                for each in (self._plan.manifest, manifest):
                    each.caveats[label] = list(dict.fromkeys([*each.caveats.get(label, ()), caveat]))
                self._folder.save(manifest)

    def _stop_player(self, error: PlayerError, part: PlayedPart, manifest: Manifest) -> None:
        self._stopped |= {part.cell.key, error.label} if error.final else {part.cell.key}
        if error.label not in manifest.errors:
            manifest.errors[error.label] = error.message
            self._folder.save(manifest)

    def estimate(self, pilot: Pilot | None = None) -> dict[str, CostEstimate]:
        """What the episodes that the folder lacks would ask of each language model."""
        self._folder.manifest_with(self._plan.manifest)
        return estimate(self._tasks(), pilot.calls if pilot else None)

    def pilot(self, calls: int) -> Pilot:
        """Send so many of the run's calls. The folder gets their replies and their cost, and no run yet."""
        self._folder.manifest_with(self._plan.manifest)
        budget = self._ledger.budget
        pilot = self._ledger.watcher = Pilot(self._tasks(), whole(calls, "pilot", 1, 10**6))
        if budget.max_calls is not None and budget.max_calls < calls:
            raise ValueError(f"--pilot {calls} is more than --max-calls {budget.max_calls}")
        with self._spending() as stop:
            pilot.run(stop)
            _interrupts.check()
        return pilot

    def _tasks(self) -> list[Task]:
        cells = self._plan.cells
        remaining = self._folder.remaining([cell.record for cell in cells])
        return [
            Task(cell, episodes) for cell, episodes in zip(cells, remaining, strict=True) if len(episodes)
        ]

    def _parts(self, tasks: list[Task], stop: threading.Event) -> Generator[PlayedPart, None, None]:
        """Metered players stay in this process, with the cache, the budget and the keys."""
        by_threads: dict[int, list[Task]] = {0: []}
        for task in tasks:
            agents = task.cell.agents
            threads = min((agent.concurrency for agent in agents if agent.concurrency), default=1)
            by_threads.setdefault(threads * any(agent.metered for agent in agents), []).append(task)
        free, folder = by_threads.pop(0), self._folder
        if self._on_cluster and free:
            yield from self._on_cluster(self._jobs_of(free), folder, self._ray, stop)
        elif self._processes > 1:
            yield from workers.in_processes(self._jobs_of(free), folder, self._processes, stop)
        else:
            yield from workers.here(([task] for task in free if self._goes_on(task.cell)), folder)
        for threads, metered in by_threads.items():
            jobs = self._jobs_of(metered)
            yield from (
                workers.in_threads(jobs, folder, threads, stop) if threads > 1 else workers.here(jobs, folder)
            )

    def _goes_on(self, cell: Cell) -> bool:
        return self._stopped.isdisjoint([cell.record.key, *cell.labels])

    def _jobs_of(self, tasks: list[Task]) -> Iterator[Job]:
        """The cells of a pool share their trained agent, so one worker plays them all."""
        for model, group in groupby(tasks, key=lambda task: _trained_on_a_pool(task.cell.record)):
            pieces = (piece for task in group for piece in self._pieces(task, len(tasks)))
            yield from filter(None, [list(pieces)]) if model else ([piece] for piece in pieces)

    def _pieces(self, task: Task, cells: int) -> Iterator[Task]:
        cell, episodes = task
        if any(agent.batch for agent in cell.agents):
            size = width(cell)
        else:
            # Enough tasks to keep the workers busy; but each worker of a cell that trains must train again.
            wanted = 32 if self._ray else 4 * self._processes
            size = math.ceil(
                len(episodes) / (math.ceil(wanted / cells) if cell.record.training_seed is None else 1)
            )
        for first in range(0, len(episodes), size):
            if self._goes_on(cell):
                yield Task(cell, episodes[first : first + size])


def _trained_on_a_pool(cell: CellRecord) -> tuple[object, ...] | None:
    if cell.told != "pool" or cell.training_seed is None:
        return None
    return cell.agent, cell.game, cell.seat, cell.training_seed
