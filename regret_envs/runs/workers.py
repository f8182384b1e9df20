"""Spreading tasks over threads, processes or a Ray cluster. Each way yields parts as they are finished."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import joblib

from regret_envs.runs.parts import Part, Task, play


def here(tasks: Iterable[Task], scratch: Path) -> Iterator[Part]:
    for task in tasks:
        yield from play(task, scratch)


def in_threads(tasks: Iterable[Task], scratch: Path, threads: int) -> Iterator[Part]:
    return _in_pool(tasks, scratch, threads, "threading")


def in_processes(tasks: Iterable[Task], scratch: Path, jobs: int) -> Iterator[Part]:
    return _in_pool(tasks, scratch.resolve(), jobs, "loky")


def played(task: Task, scratch: Path, threaded: bool = False) -> list[Part]:
    return list(play(task, scratch, threaded))


def _in_pool(tasks: Iterable[Task], scratch: Path, workers: int, backend: str) -> Iterator[Part]:
    # Without memory-mapping, whose read-only arrays would make every loop compile again.
    pool = joblib.Parallel(workers, backend, "generator_unordered", batch_size=1, max_nbytes=None)
    for parts in pool(joblib.delayed(played)(task, scratch, backend == "threading") for task in tasks):
        yield from parts
