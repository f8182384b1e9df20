"""Ctrl-C during a run.

The first Ctrl-C asks the run to stop. It raises `KeyboardInterrupt` only inside `interruptible`, where no
finished work can be lost. Play is interruptible. Storing results and waiting for a paid call are not.
A second Ctrl-C raises anywhere.
"""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any


class _ThreadState(threading.local):
    allowed = False  # whether this thread may be interrupted now
    stop: threading.Event | None = None  # set when this thread's run is asked to stop


_state = _ThreadState()


@contextmanager
def stopping_on(stop: threading.Event) -> Iterator[None]:
    """Within this, the thread ends its work when `stop` is set."""
    earlier, _state.stop = _state.stop, stop
    try:
        yield
    finally:
        _state.stop = earlier


@contextmanager
def handling_ctrl_c(stop: threading.Event, on_first: Callable[[], None]) -> Iterator[None]:
    """As `stopping_on`, and Ctrl-C sets `stop`. Someone else's handler is left in place."""

    def handle(*_: Any) -> None:
        if stop.is_set():
            raise KeyboardInterrupt
        stop.set()
        on_first()
        if _state.allowed:
            raise KeyboardInterrupt

    is_ours = threading.current_thread() is threading.main_thread()
    is_ours &= signal.getsignal(signal.SIGINT) is signal.default_int_handler
    if is_ours:
        signal.signal(signal.SIGINT, handle)
    try:
        with stopping_on(stop):
            yield
    finally:
        if is_ours:
            signal.signal(signal.SIGINT, signal.default_int_handler)


@contextmanager
def interruptible(allowed: bool = True) -> Iterator[None]:
    """Raises `KeyboardInterrupt` on entry if a stop was asked for. If `allowed`, Ctrl-C raises within too."""
    earlier, _state.allowed = _state.allowed, allowed
    try:
        check()
        yield
    finally:
        _state.allowed = earlier


def check() -> None:
    if _state.stop and _state.stop.is_set():
        raise KeyboardInterrupt


def is_in_a_run() -> bool:
    return _state.stop is not None


def sleep(seconds: float) -> None:
    """Sleep, but raise `KeyboardInterrupt` as soon as the run is asked to stop."""
    (_state.stop or threading.Event()).wait(seconds)
    check()
