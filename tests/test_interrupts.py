"""A signal that arrives where Python cannot raise it."""

import subprocess
import sys

import pytest

PROGRAM = """
import signal, sys, threading
import numba
import regret_envs._compiled
from regret_envs._interrupts import check, handling_signals, interruptible

def signal_in(name):
    def watch(frame, event, _):
        if frame.f_code.co_name == name:
            sys.setprofile(None)
            signal.raise_signal(signal.SIGTERM)
    sys.setprofile(watch)

class Finalised:
    def __del__(self):
        pass

class Faulty:
    def __del__(self):
        raise ValueError("a fault of its own")

add_one = numba.njit(lambda x: x + 1)
try:
    with handling_signals(threading.Event(), lambda: None), interruptible():
        {}
except KeyboardInterrupt:
    print("stopped", len(add_one.signatures))
"""


def ended(code):
    program = subprocess.run([sys.executable, "-c", PROGRAM.format(code)], capture_output=True, text=True)
    return program.returncode, program.stdout.strip(), program.stderr


@pytest.mark.slow
@pytest.mark.parametrize("place", ["_raw_object_cache_getbuffer", "__del__"])
def test_a_signal_within_numba_is_raised_once_numba_has_finished(place):
    """LLVM calls the first place from C, and would go on with an answer that was never given."""
    assert ended(f"signal_in({place!r}); add_one(1)") == (0, "stopped 1", "")


@pytest.mark.slow
def test_a_signal_within_a_finaliser_stops_at_the_next_check_and_prints_nothing():
    assert ended("signal_in('__del__'); Finalised(); check()") == (0, "stopped 0", "")


@pytest.mark.slow
def test_another_fault_in_a_finaliser_is_still_shown():
    assert "a fault of its own" in ended("Faulty()")[2]
