"""Decorators that compile our loops with numba, and cache them on disk.

The hottest loops index through `pointer` and keep scratch values on the `stack`. A pointer has no test for a
negative index, and stack memory cannot alias anything. Both let the compiler vectorise the loop.

They need private parts of numba and llvmlite, which `_intrinsics.py` tests when it is imported. If that test
fails, the same loops are compiled with ordinary arrays in their place. They then give the same numbers more
slowly. NUMBA_BOUNDSCHECK=1 takes that path too, so that every index is checked.
"""

import os
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeAlias, TypeVar, cast

import numba
import numpy as np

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


def compiled(function: Function) -> Function:
    """Compile a loop that Python calls. It releases the GIL."""
    return _cached(function, nogil=True)


def compiled_without_allocation(function: Function) -> Function:
    """Compile a function that Python calls on every step. It may not allocate, and so is quicker to enter."""
    return _cached(function, **NO_REFERENCE_COUNTS)


def _cached(function: Function, **options: bool) -> Function:
    function.__qualname__ += _VARIANT  # numba names its cache by this, and the variants must not share one
    # With a read-only install and a read-only home there is nowhere to cache: compile in each process.
    with suppress(RuntimeError):
        return cast(Function, numba.njit(error_model="numpy", cache=True, **options)(function))
    return cast(Function, numba.njit(error_model="numpy", **options)(function))


def inlined(function: Function) -> Function:
    """Compile a helper into its callers. It may not allocate."""
    return cast(Function, numba.njit(error_model="numpy", forceinline=True, **NO_REFERENCE_COUNTS)(function))


def inlined_with_fma(function: Function) -> Function:
    """As `inlined`, and a·b + c may become one fused multiply-add."""
    return cast(
        Function, numba.njit(fastmath={"contract"}, forceinline=True, **NO_REFERENCE_COUNTS)(function)
    )
