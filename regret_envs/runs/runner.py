"""Playing what a plan still lacks into its run folder."""

import math
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Protocol

from regret_envs import _lazy
from regret_envs._checks import whole
from regret_envs.agents.llm.ledger import Ledger
from regret_envs.envs.players import PolicyPlayer
from regret_envs.envs.rules import Episode
from regret_envs.runs import workers
from regret_envs.runs.cell import Cell
from regret_envs.runs.folder import RunFolder
from regret_envs.runs.lockstep import occupants, width
from regret_envs.runs.parts import Part, Task
from regret_envs.runs.plan import Plan

_ROUNDS_PER_TASK = 2**17  # a worker's parts arrive only when its task ends


class Watcher(Protocol):
    """Told how a run goes: the episodes that each agent has to play, then each part as it is stored."""

    def begin(self, episodes: dict[str, int]) -> None: ...
    def advance(self, part: Part) -> None: ...


class Runner:
    def __init__(self, plan: Plan, folder: RunFolder, ledger: Ledger, jobs: int = 1, ray: str | None = None):
        if whole(jobs, "jobs", 1, 1024) > 1 and ray:
            raise ValueError("jobs is for one machine and ray for a cluster: give one")
        self._plan, self._folder, self._ledger, self._jobs, self._ray = plan, folder, ledger, jobs, ray
        self._on_cluster = ray and _lazy.load("regret_envs.runs.cluster:on_cluster")
        self._stopped: set[str] = set()  # the labels of players, and the keys of cells

    def run(self, watcher: Watcher | None = None) -> None:
        with self._folder.writing(self._plan.manifest) as manifest:
            tasks = self._tasks()
            if tasks:
                self._folder.drop_report()
            if watcher:
                episodes = Counter[str]()
                for cell, remaining in tasks:
                    episodes[cell.record.agent] += len(remaining)
                watcher.begin(episodes)
            try:
                for part in self._parts(tasks, self._folder.rounds):
                    self._folder.take(part)
                    if error := part.error:
                        self._stopped |= {part.cell.key, error.label} if error.final else {part.cell.key}
                        if manifest.errors.setdefault(error.label, error.message) == error.message:
                            self._folder.save(manifest)
                    if watcher:
                        watcher.advance(part)
            finally:
                self._ledger.closed = True  # threads may outlive an interrupted run

    def calls(self) -> dict[str, int]:
        """The questions that each language model would be asked, were every reply usable and none cached."""
        self._folder.manifest_with(self._plan.manifest)
        calls = Counter[str]()
        for cell, episodes in self._tasks():
            for label, side, player in zip(
                cell.labels, cell.sides, occupants(cell, shared=False), strict=True
            ):
                if isinstance(player, PolicyPlayer):
                    player.begin(Episode(cell.rules, 0, 0))
                    if each_round := sum(
                        len(player.agent.questions(view)) for view in player.views(side.seen([0]))
                    ):
                        calls[label] += (each_round + cell.settings.talk) * cell.rules.rounds * len(episodes)
        return +calls

    def _tasks(self) -> list[Task]:
        cells = self._plan.cells
        remaining = self._folder.remaining([cell.record for cell in cells])
        return [
            Task(cell, episodes) for cell, episodes in zip(cells, remaining, strict=True) if len(episodes)
        ]

    def _parts(self, tasks: list[Task], scratch: Path) -> Iterator[Part]:
        """Metered players stay in this process, with the cache, the budget and the keys."""
        free = [task for task in tasks if not any(agent.metered for agent in task.cell.agents)]
        if self._on_cluster and free:
            yield from self._on_cluster(self._going_on(free, split=True), scratch, self._ray)
        elif self._jobs > 1:
            yield from workers.in_processes(self._going_on(free, split=True), scratch, self._jobs)
        else:
            yield from workers.here(self._going_on(free, split=False), scratch)
        by_threads: dict[int, list[Task]] = {}
        for task in tasks:
            if any(agent.metered for agent in task.cell.agents):
                threads = min(
                    (agent.concurrency for agent in task.cell.agents if agent.concurrency), default=1
                )
                by_threads.setdefault(threads, []).append(task)
        for threads, metered in by_threads.items():
            if threads > 1:
                yield from workers.in_threads(self._going_on(metered, split=True), scratch, threads)
            else:
                yield from workers.here(self._going_on(metered, split=False), scratch)

    def _going_on(self, tasks: list[Task], split: bool) -> Iterator[Task]:
        for cell, episodes in tasks:
            size = self._task_size(cell, len(episodes), len(tasks)) if split else len(episodes)
            for first in range(0, len(episodes), size):
                if self._stopped.isdisjoint([cell.record.key, *cell.labels]):
                    yield Task(cell, episodes[first : first + size])

    def _task_size(self, cell: Cell, episodes: int, cells: int) -> int:
        if any(agent.batch for agent in cell.agents):
            return width(cell)
        # Enough tasks to keep the workers busy; but each worker of a cell that trains must train again.
        pieces = (
            1
            if cell.record.training_seed is not None
            else math.ceil((32 if self._ray else 4 * self._jobs) / cells)
        )
        return min(math.ceil(episodes / pieces), max(_ROUNDS_PER_TASK // cell.rules.rounds, 1))
