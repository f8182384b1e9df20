"""The decorators of `_compiled.py`: which form of the loops runs, and when a cached one is used."""

import os
import subprocess
import sys
from importlib import import_module, invalidate_caches
from pathlib import Path

import numba
import numpy as np
import pytest

import regret_envs
from regret_envs import _compiled
from regret_envs._compiled import pointer, prefer_wide_vectors, stack


def read(values, place):
    prefer_wide_vectors()
    kept = stack(1)
    kept[0] = pointer(values)[place]
    return kept[0]


def test_the_loops_are_the_fast_ones_unless_bounds_are_checked():
    loop = _compiled.inlined(read)
    assert loop(np.array([[1.0, 2], [3, 4]]), 2) == 3
    if os.environ.get("NUMBA_BOUNDSCHECK") == "1":
        with pytest.raises(IndexError):
            loop(np.zeros((2, 2)), 4)
    else:
        (code,) = loop.inspect_llvm().values()
        assert '"prefer-vector-width"="512"' in code
        assert loop.targetoptions["_nrt"] is False


PLAY = """
import gymnasium as gym, numpy as np, regret_envs
from regret_envs.wrappers import CertificateWrapper
for game in ("chicken", "public-goods"):
    envs = CertificateWrapper(gym.make_vec("RegretEnvs/Matrix-v0", 3, game=game, rounds=2))
    envs.reset(seed=0)
    for _ in range(4):
        envs.declare(np.full((3, envs.single_action_space.n), 1 / envs.single_action_space.n))
        observations, *_, info = envs.step([0, 1, 1])
        print(observations.tolist(), info["certificate"]["bound"].round(9).tolist())
print(regret_envs._compiled._VARIANT or "fast")
"""


@pytest.mark.slow
def test_the_loops_work_without_the_private_parts_of_numba():
    moved = "import sys; sys.modules['regret_envs._intrinsics'] = None  # so importing it fails\n"
    environment = {name: value for name, value in os.environ.items() if name != "NUMBA_BOUNDSCHECK"}
    (*fast, first), (*plain, second) = (
        subprocess.check_output([sys.executable, "-c", script], text=True, env=environment).splitlines()
        for script in (PLAY, moved + PLAY)
    )
    assert (first, second, len(fast)) == ("fast", "_plain", 8)
    assert plain == fast


HELPERS = """
from typing import NamedTuple
import numpy as np
from regret_envs._compiled import inlined

OFFSET, WEIGHTS = 1, np.array([100, 200])

class Pair(NamedTuple):
    first: int
    second: int

@inlined
def inner(number):
    return number * 10

@inlined
def outer(number):
    return inner(number) + WEIGHTS[0]
"""
LOOP = """
from helpers import OFFSET, Pair, outer
from regret_envs._compiled import compiled

@compiled
def loop(pair: Pair):
    return outer(pair.first) + OFFSET
"""


@pytest.fixture
def run_loop(monkeypatch, tmp_path):
    """Imports the loop afresh. Returns its result, and whether it came from the cache."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    Path("loop.py").write_text(LOOP)

    def run(helpers):
        Path("helpers.py").write_text(helpers)
        invalidate_caches()
        for name in ("helpers", "loop"):
            sys.modules.pop(name, None)
        module = import_module("loop")
        return module.loop(module.Pair(first=2, second=3)), bool(module.loop.stats.cache_hits)

    yield run
    del sys.modules["helpers"], sys.modules["loop"]


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("* 10", "* 20", 141),
        ("* 10", "+ 10", 113),
        ("= 1,", "= 5,", 125),
        ("[100,", "[300,", 321),
        ("first: int\n    second", "second: int\n    first", 121),
    ],
)
def test_an_edit_in_another_file_compiles_the_loop_again(old, new, expected, run_loop):
    assert run_loop(HELPERS) == (121, False)
    assert run_loop(HELPERS.replace(old, new)) == (expected, False)


def test_the_cache_outlasts_an_edit_that_changes_no_code(run_loop):
    assert run_loop(HELPERS) == (121, False)
    assert run_loop("# A comment.\n" + HELPERS) == (121, True)


def cached_loops():
    package = Path(regret_envs.__file__).parent
    for folder, _, names in os.walk(package, followlinks=True):
        for path in (Path(folder, name) for name in names if name.endswith(".py")):
            if b"\n@compiled" in path.read_bytes():
                module = import_module(".".join(path.relative_to(package.parent).with_suffix("").parts))
                loops = filter(numba.extending.is_jitted, vars(module).values())
                yield from (loop for loop in loops if loop.stats.cache_path)


def test_all_that_a_loop_reads_is_defined_above_it():
    """What comes further down is missing from the loop's digest, which is taken as the loop is defined."""
    loops = set(cached_loops())
    assert len(loops) > 20
    for loop in loops:
        ours = {
            name: on for name, on in loop.targetoptions.items() if name not in ("nopython", "boundscheck")
        }
        assert loop.py_func.__qualname__.endswith(_compiled.digest(loop.py_func, ours)), loop.__name__
