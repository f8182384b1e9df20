"""Decorators that compile our loops with numba, and cache them on disk.

The hottest loops index through `pointer` and keep scratch values on the `stack`. A pointer has no test for a
negative index, and stack memory cannot alias anything. Both let the compiler vectorise the loop.

They need private parts of numba and llvmlite, which `_intrinsics.py` tests when it is imported. If that test
fails, the same loops are compiled with ordinary arrays in their place. They then give the same numbers more
slowly. NUMBA_BOUNDSCHECK=1 takes that path too, so that every index is checked.

Numba notices an edit only to a loop's own file, but it compiles in the helpers and constants of other files
too. So we put a digest of all of those in the loop's name, by which numba names its cache.
"""

import hashlib
import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from enum import EnumType
from types import CodeType, FunctionType, ModuleType
from typing import Any, TypeAlias, TypeVar, cast

import numba
import numpy as np
from numba.core import event

from regret_envs import _interrupts

Function = TypeVar("Function", bound=Callable[..., Any])
Pointer: TypeAlias = Any
_CHECKS_BOUNDS = os.environ.get("NUMBA_BOUNDSCHECK") == "1"

pointer: Callable[[Any], Pointer]  # a C-ordered array's items, flat
stack: Callable[[int], Pointer]  # a constant number of floats
prefer_wide_vectors: Callable[[], None]  # by default, code for Intel uses half of each vector register

try:
    if _CHECKS_BOUNDS:
        raise ImportError("a raw pointer has no bounds to check")
    from regret_envs._intrinsics import NO_REFERENCE_COUNTS, pointer, prefer_wide_vectors, stack

    _VARIANT = ""
except Exception:
    pointer = numba.njit(lambda array: array.reshape(array.size))
    stack = numba.njit(lambda size: np.empty(size))
    prefer_wide_vectors = numba.njit(lambda: None)
    NO_REFERENCE_COUNTS, _VARIANT = {}, "_checked" if _CHECKS_BOUNDS else "_plain"


class _HoldInterrupts(event.Listener):  # type: ignore[misc]
    """While numba compiles or loads a loop, LLVM calls back into Python. An exception there crashes LLVM."""

    def on_start(self, _: event.Event) -> None:
        _interrupts.hold()

    def on_end(self, _: event.Event) -> None:
        _interrupts.release()


event.register("numba:compiler_lock", _HoldInterrupts())


def compiled(function: Function) -> Function:
    """Compile a loop that Python calls. It releases the GIL."""
    return _cached(function, nogil=True)


def compiled_without_allocation(function: Function) -> Function:
    """Compile a function that Python calls on every step. It may not allocate, and so is quicker to enter."""
    return _cached(function, **NO_REFERENCE_COUNTS)


def _cached(function: Function, **options: Any) -> Function:
    options["error_model"] = "numpy"
    function.__qualname__ += f"{_VARIANT}_{digest(function, options)}"
    # With a read-only install and a read-only home there is nowhere to cache: compile in each process.
    with suppress(RuntimeError):
        return cast(Function, numba.njit(cache=True, **options)(function))
    return cast(Function, numba.njit(**options)(function))


def inlined(function: Function) -> Function:
    """Compile a helper into its callers. It may not allocate."""
    return cast(Function, numba.njit(error_model="numpy", forceinline=True, **NO_REFERENCE_COUNTS)(function))


def inlined_with_fma(function: Function) -> Function:
    """As `inlined`, and a·b + c may become one fused multiply-add."""
    return cast(
        Function, numba.njit(fastmath={"contract"}, forceinline=True, **NO_REFERENCE_COUNTS)(function)
    )


@inlined
def always_stored(value: float) -> float:
    """Wrap what is stored over a value that it may equal, as in `x[i] = max(x[i], y)`.

    The compiler would otherwise store under a mask, which on AMD's processors is many times as slow.
    """
    return value + 0.0


def digest(function: Callable[..., Any], options: dict[str, Any]) -> str:
    """Changes with anything that is compiled into `function`. All of that must be defined above it."""
    parts = [np.__version__, options, *_compiled_into(function, (), set())]
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:12]


def _compiled_into(value: Any, names: tuple[str, ...], seen: set[FunctionType]) -> Iterator[object]:
    """What numba takes from `value`, as plain data. `names` are those in the code that reads it."""
    inner: list[Any] = []
    if numba.extending.is_jitted(value):
        yield value.targetoptions
        inner = [value.py_func]
    elif hasattr(value, "__wrapped__"):  # an intrinsic
        inner = [value.__wrapped__]
    elif isinstance(value, FunctionType) and value not in seen:
        seen.add(value)
        names = _names_in(value.__code__)
        read = (value.__globals__[name] for name in names if name in value.__globals__)
        inner = [value.__code__, value.__defaults__, *value.__annotations__.values(), *read]
    elif isinstance(value, CodeType):
        yield value.co_code, value.co_names, value.co_varnames
        inner = list(value.co_consts)
    elif isinstance(value, ModuleType):
        yield value.__name__
        if value.__name__.startswith("regret_envs"):
            inner = [vars(value)[name] for name in names if name in vars(value)]
    elif isinstance(value, EnumType):
        yield repr(value.__members__)
    elif isinstance(value, type) and hasattr(value, "_fields"):  # a named tuple's fields are read by position
        yield value._fields
        inner = list(value.__annotations__.values())
    elif isinstance(value, tuple):
        yield len(value)
        inner = list(value)
    elif isinstance(value, np.ndarray | np.generic):
        yield value.dtype, value.tolist()
    elif isinstance(value, int | float | str | type | None):
        yield value
    for each in inner:
        yield from _compiled_into(each, names, seen)


def _names_in(code: CodeType) -> tuple[str, ...]:
    return sum((_names_in(each) for each in code.co_consts if isinstance(each, CodeType)), code.co_names)
