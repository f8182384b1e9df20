"""Playing on a Ray cluster. Jobs and files travel through Ray, so the machines need share no disk."""

import inspect
import logging
import signal
import sys
import sysconfig
import tempfile
import threading
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

import cloudpickle
import numpy as np
import ray

from regret_envs import _interrupts
from regret_envs._files import partial_path, write_atomically
from regret_envs.errors import one_line
from regret_envs.protocol import innermost
from regret_envs.runs.execute.workers import GRACE, Job
from regret_envs.runs.play.tasks import PlayedPart, Task, play
from regret_envs.store.folder import RunFolder

_RETRIES = 5  # of a job whose worker died
_POLL = 0.05


class _Mailbox:
    """An actor through which parts come back as they are finished, and a stop goes out."""

    def __init__(self) -> None:
        self._parts: list[tuple[PlayedPart, bytes | None]] = []
        self._stop, self._received, self._stored = False, 0, 0

    def put(self, part: PlayedPart, content: bytes | None) -> int:
        self._parts.append((part, content))
        self._received += 1
        return self._received

    def has_stored(self, number: int) -> bool:
        return self._stored >= number

    def take(self, stop: bool) -> list[tuple[PlayedPart, bytes | None]]:
        self._stored = self._received - len(self._parts)  # the taker comes back only when it has stored
        taken, self._parts, self._stop = self._parts, [], stop
        return taken

    def should_stop(self) -> bool:
        return self._stop


def on_cluster(
    jobs: Iterable[Job], folder: RunFolder, address: str, stop: threading.Event
) -> Iterator[PlayedPart]:
    ours = not ray.is_initialized()
    if ours:
        handler = signal.getsignal(signal.SIGTERM)
        ray.init(address, logging_level=logging.ERROR, include_dashboard=False)
        if signal.getsignal(signal.SIGTERM) is not handler:  # Ray's own would exit at once
            signal.signal(signal.SIGTERM, handler)
    running: dict[Any, tuple[Job, int]] = {}  # with the number of its try
    try:
        yield from _gathered(iter(jobs), running, folder, stop)
    except ray.exceptions.RayError as error:
        raise OSError(
            f"the Ray cluster failed; the same command goes on from here: {one_line(error)}"
        ) from error
    finally:
        for unfinished in running:
            ray.cancel(unfinished, force=True)
        if ours:
            ray.shutdown()


def _gathered(
    waiting: Iterator[Job], running: dict[Any, tuple[Job, int]], folder: RunFolder, stop: threading.Event
) -> Iterator[PlayedPart]:
    remote: Any = ray.remote(max_retries=0)(_play)  # Ray's own retry would play stored episodes again
    mailbox: Any = ray.remote(num_cpus=0)(_Mailbox).remote()
    resources: dict[str, float] = ray.cluster_resources()
    stored: dict[str, list[int]] = defaultdict(list)
    deadline, arrived = np.inf, list[Any]()

    def submit(job: Job, tries: int) -> None:
        # A task sees no GPU unless it asks for one.
        gpus = int("GPU" in resources and any(agent.uses_gpu for task in job for agent in task.cell.agents))
        running[remote.options(num_gpus=gpus).remote(_packed(job), mailbox)] = job, tries

    while time.monotonic() < deadline:
        room = 0 if stop.is_set() else 2 * max(int(resources.get("CPU", 1)), 1) - len(running)
        for job in islice(waiting, max(room, 0)):
            submit(job, 0)
        if not running:
            return
        if stop.is_set():
            deadline = min(deadline, time.monotonic() + GRACE)
        ended, _ = ray.wait(list(running), timeout=0 if arrived else _POLL)
        arrived = ray.get(mailbox.take.remote(stop.is_set()))
        for part, content in arrived:
            if content:
                write_atomically(path := partial_path(folder.rounds), content)
                part.path = path
            folder.take(part)
            stored[part.cell.key] += part.episodes.tolist()
            yield part
        for result in ended:
            job, tries = running.pop(result)
            try:
                ray.get(result)
            except (ray.exceptions.WorkerCrashedError, ray.exceptions.NodeDiedError):
                if tries == _RETRIES:
                    raise
                rest = [Task(cell, np.setdiff1d(episodes, stored[cell.record.key])) for cell, episodes in job]
                submit(rest, tries + 1)
            resources = ray.cluster_resources()


def _packed(job: Job) -> bytes:
    """The user's own modules travel with the job. Installed ones must be installed on the cluster."""
    installed = tuple(sysconfig.get_paths()[name] for name in ("purelib", "platlib", "stdlib"))
    own = set()
    for agent in (agent for task in job for agent in task.cell.agents):
        module = inspect.getmodule(type(innermost(agent))) or sys
        path = getattr(module, "__file__", None)
        if path and not path.startswith(installed) and not module.__name__.startswith("regret_envs."):
            own.add(module)
    for module in own:
        cloudpickle.register_pickle_by_value(module)
    try:
        return bytes(cloudpickle.dumps(job))
    finally:
        for module in own:
            cloudpickle.unregister_pickle_by_value(module)


def _play(packed: bytes, mailbox: Any) -> None:
    stop = threading.Event()

    def listen() -> None:
        with suppress(ray.exceptions.RayError):
            while not stop.wait(4 * _POLL) and not ray.get(mailbox.should_stop.remote()):
                pass
        stop.set()

    threading.Thread(target=listen, daemon=True).start()
    try:
        with (
            tempfile.TemporaryDirectory() as scratch,
            _interrupts.stopping_on(stop),
            suppress(KeyboardInterrupt),
        ):
            for task in [] if ray.get(mailbox.should_stop.remote()) else cloudpickle.loads(packed):
                for part in play(task, Path(scratch)):
                    number = ray.get(mailbox.put.remote(part, part.path.read_bytes() if part.path else None))
                    # Ray ends us at once if the run is killed, so unstored work must not pile up.
                    while not ray.get(mailbox.has_stored.remote(number)):
                        time.sleep(_POLL / 5)
    finally:
        stop.set()
