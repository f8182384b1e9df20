"""Spreading jobs over threads or processes. Each part is stored as soon as it is finished, and then yielded.

A job is a list of tasks that one worker plays in turn.
"""

import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import IO, Any, TypeAlias

import cloudpickle

from regret_envs import _interrupts
from regret_envs.runs.play.tasks import PlayedPart, Task, play
from regret_envs.store.folder import RunFolder

Job: TypeAlias = list[Task]
Worker: TypeAlias = Callable[[Job], Iterator[PlayedPart]]
GRACE = 5.0  # seconds in which a worker that is told to stop must have stored what it has finished
_POLL = 0.05


def stored(job: Job, folder: RunFolder, threaded: bool = False) -> Iterator[PlayedPart]:
    for task in job:
        for part in play(task, folder.rounds, threaded):
            folder.take(part)
            yield part


def here(jobs: Iterable[Job], folder: RunFolder) -> Iterator[PlayedPart]:
    for job in jobs:
        yield from stored(job, folder)


def in_threads(
    jobs: Iterable[Job], folder: RunFolder, threads: int, stop: threading.Event
) -> Iterator[PlayedPart]:
    return spread(jobs, [lambda job: stored(job, folder, threaded=True)] * threads, stop)


def in_processes(
    jobs: Iterable[Job], folder: RunFolder, count: int, stop: threading.Event
) -> Iterator[PlayedPart]:
    processes = [_WorkerProcess(folder) for _ in range(count)]

    def dismiss() -> None:
        for process in processes:
            process.dismiss()

    try:
        yield from spread(jobs, [process.play for process in processes], stop, dismiss)
        dismiss()
        for process in processes:
            process.wait()
    finally:
        for process in processes:
            process.kill()


def spread(
    jobs: Iterable[Job], idle: list[Worker], stop: threading.Event, on_stop: Callable[[], None] = lambda: None
) -> Iterator[PlayedPart]:
    """Give each idle worker the next job. After a stop or an error, wait for those under way, and raise."""
    news: SimpleQueue[tuple[Worker, PlayedPart | BaseException | None]] = SimpleQueue()

    def work(worker: Worker, job: Job) -> None:
        try:
            with _interrupts.stopping_on(stop):
                for part in worker(job):
                    news.put((worker, part))
        except BaseException as error:
            news.put((worker, error))
        else:
            news.put((worker, None))

    waiting, busy, errors = iter(jobs), 0, list[BaseException]()
    while True:
        while idle and not stop.is_set() and (job := next(waiting, None)):
            # A daemon, so that a second Ctrl-C does not wait for it.
            threading.Thread(target=work, args=(idle.pop(), job), daemon=True).start()
            busy += 1
        if not busy:
            break
        if stop.is_set():
            on_stop()
        with suppress(Empty):
            worker, item = news.get(timeout=_POLL)
            if isinstance(item, PlayedPart):
                yield item
                continue
            idle.append(worker)
            busy -= 1
            if item is not None:
                errors.append(item)
                stop.set()
    if errors:
        raise errors[0]


class _WorkerProcess:
    """A worker that starts with its first job, and ends when its input closes, as it does if we die."""

    def __init__(self, folder: RunFolder) -> None:
        self._folder, self._is_dismissed = folder.path.resolve(), False
        self._process: Any = None

    def play(self, job: Job) -> Iterator[PlayedPart]:
        packed = cloudpickle.dumps(job)
        try:
            if self._process is None:
                self._start()
            _send(self._process.stdin, packed)
            while (item := pickle.load(self._process.stdout)) is not None:
                if isinstance(item, BaseException):
                    raise _WorkerFailed from item
                yield item
        except _WorkerFailed as failure:
            raise failure.__cause__ or failure from None
        except (EOFError, OSError, ValueError, pickle.UnpicklingError):
            _interrupts.check()
            raise OSError(
                f"a worker process ended with status {self._process and self._process.wait()}; "
                "the same command goes on from here"
            ) from None

    def dismiss(self) -> None:
        if self._process is not None and not self._is_dismissed:
            self._is_dismissed = True
            with suppress(OSError):
                self._process.stdin.close()

    def wait(self) -> None:
        if self._process is not None:
            self._process.wait()

    def kill(self) -> None:
        if self._process is not None:
            self._process.kill()
            self._process.wait()

    def _start(self) -> None:
        script = (
            f"import sys; sys.path[:] = {list(map(str, sys.path))!r}; "
            f"from {__name__} import serve; serve({str(self._folder)!r})"
        )
        one_thread = dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS"), "1")
        self._process = subprocess.Popen(
            [sys.executable, "-c", script],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=one_thread | dict(os.environ),
            start_new_session=True,  # a terminal's Ctrl-C reaches only us, and we pass it on
        )


class _WorkerFailed(Exception):
    """Carries a worker's own error past our handling of a broken pipe."""


def serve(folder: str) -> None:
    """A worker process's life."""
    orders, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what a policy prints must not land among the answers
    jobs, stop = SimpleQueue[bytes | None](), threading.Event()

    def listen() -> None:
        with suppress(EOFError, pickle.UnpicklingError):
            while True:
                jobs.put(pickle.load(orders))
        jobs.put(None)
        if hasattr(signal, "pthread_kill"):  # which also wakes a policy that is waiting
            signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGTERM)
        else:
            stop.set()
        time.sleep(GRACE)
        os._exit(1)

    signal.signal(signal.SIGTERM, signal.SIG_DFL)  # it may have inherited an order to ignore this
    with _interrupts.handling_signals(stop, lambda: None), suppress(BrokenPipeError):
        threading.Thread(target=listen, daemon=True).start()
        try:
            while packed := jobs.get():
                for part in stored(pickle.loads(packed), RunFolder(folder)):
                    _send(answers, part)
                _send(answers, None)
        except (Exception, KeyboardInterrupt) as error:
            _send(answers, error)
        finally:
            sys.stdout.flush()
            os._exit(0)  # all is stored, and a policy's threads must not keep the process alive


def _send(pipe: IO[bytes], item: Any) -> None:
    pipe.write(cloudpickle.dumps(item))
    pipe.flush()
