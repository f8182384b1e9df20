"""Ctrl-C, and the signals with which a scheduler or a closed terminal ends a run.

The first of them asks the run to stop. It raises `KeyboardInterrupt` only inside `interruptible`, where no
finished work can be lost. Play is interruptible. Storing results and waiting for a paid call are not.
A later Ctrl-C raises anywhere. A later SIGTERM does not: `timeout` sends it twice, and means it once.
"""

import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

_USUAL_HANDLERS: dict[int, Any] = {signal.SIGINT: signal.default_int_handler} | {
    getattr(signal, name): signal.SIG_DFL for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)
}


class _ThreadState(threading.local):
    allowed = False  # whether this thread may be interrupted now
    holds = 0  # but not while this is above zero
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
def handling_signals(stop: threading.Event, on_first: Callable[[], None]) -> Iterator[None]:
    """As `stopping_on`, and a signal sets `stop`. Someone else's handler is left in place."""

    def handle(number: int, _: Any) -> None:
        if stop.is_set():
            if number == signal.SIGINT:
                raise KeyboardInterrupt
            return
        stop.set()
        on_first()
        if _state.allowed and not _state.holds:
            raise KeyboardInterrupt

    def show_unraisable(report: Any) -> None:
        # Python drops an interrupt that lands in a finaliser. `stop` is set, so the next check raises it.
        if report.exc_type is not KeyboardInterrupt:
            usual_hook(report)

    is_main = threading.current_thread() is threading.main_thread()
    ours = {
        number: usual
        for number, usual in _USUAL_HANDLERS.items()
        if is_main and signal.getsignal(number) is usual
    }
    usual_hook = sys.unraisablehook
    if ours:
        sys.unraisablehook = show_unraisable
    for number in ours:
        signal.signal(number, handle)
    try:
        with stopping_on(stop):
            yield
    finally:
        for number, usual in ours.items():
            signal.signal(number, usual)
        if ours:
            sys.unraisablehook = usual_hook


@contextmanager
def interruptible(allowed: bool = True) -> Iterator[None]:
    """Raises `KeyboardInterrupt` on entry if a stop was asked for. If `allowed`, Ctrl-C raises within too."""
    earlier, _state.allowed = _state.allowed, allowed
    try:
        check()
        yield
    finally:
        _state.allowed = earlier


def hold() -> None:
    """Put off an interrupt until `release`, for code that cannot survive one."""
    _state.holds += 1


def release() -> None:
    _state.holds -= 1
    if _state.allowed and not _state.holds:
        check()


def check() -> None:
    if _state.stop and _state.stop.is_set():
        raise KeyboardInterrupt


def is_in_a_run() -> bool:
    return _state.stop is not None


def sleep(seconds: float) -> None:
    """Sleep, but raise `KeyboardInterrupt` as soon as the run is asked to stop."""
    (_state.stop or threading.Event()).wait(seconds)
    check()
