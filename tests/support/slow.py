"""The tests that are slow by nature, and so go to `make test-slow` without a mark of their own."""

import inspect
import re
from functools import cache

_LIBRARIES = r"(axelrod|inspect_ai|playwright|ray|sb3_contrib|stable_baselines3|torch|transformers)\b"
_MODULES = r"(support\.(browser|cluster)|regret_envs\.agents\.llm\.(local|scoring))\b"  # that import one
_IMPORT = rf"(from|import) ({_LIBRARIES}|{_MODULES})"
_SLOW_CODE = re.compile(rf'{_IMPORT}|importorskip\("{_LIBRARIES}|hf:\{{MODEL|\bsubprocess\.|\bCOMMAND\b')
_SLOW_FIXTURES = {"browser", "torch"}


@cache
def is_slow_file(path):
    """Whether it begins by importing a library that takes seconds to load."""
    return bool(re.search(f"^{_IMPORT}", path.read_text("utf-8"), re.M))


def is_slow(test):
    uses_a_slow_fixture = not _SLOW_FIXTURES.isdisjoint(test.fixturenames)
    return uses_a_slow_fixture or is_slow_file(test.path) or _has_slow_code(test.function)


@cache
def _has_slow_code(function):
    """Whether it imports such a library itself, plays the real language model, or starts a process."""
    return bool(_SLOW_CODE.search(inspect.getsource(function)))
