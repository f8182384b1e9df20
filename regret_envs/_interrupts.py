"""Ctrl-C during a run. The first asks for a stop, and is taken only where no finished work can be lost.

Play is `interruptible`. Storing what was played is not, and nor is a call that is being paid for.
A second Ctrl-C is taken anywhere.
"""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any


class _State(threading.local):
    is_open = False  # whether this thread may be interrupted now
    stop: threading.Event | None = None  # of the run for which this thread works


_state = _State()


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
        if _state.is_open:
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
def interruptible(is_open: bool = True) -> Iterator[None]:
    """Raises `KeyboardInterrupt` on entry if a stop was asked for; and within, if it `is_open`."""
    earlier, _state.is_open = _state.is_open, is_open
    try:
        check()
        yield
    finally:
        _state.is_open = earlier


def check() -> None:
    if _state.stop and _state.stop.is_set():
        raise KeyboardInterrupt


def is_in_a_run() -> bool:
    return _state.stop is not None


def sleep(seconds: float) -> None:
    """Cut short by a stop."""
    (_state.stop or threading.Event()).wait(seconds)
    check()
