"""How our loops are compiled: cached on disk, and free of the interpreter's lock."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(function: Function) -> Function:
    """Compile a loop that Python calls."""
    jit = numba.njit(nogil=True, error_model="numpy")(function)
    # With a read-only install and a read-only home there is nowhere to cache: compile in each process.
    with suppress(RuntimeError):
        jit.enable_caching()
    return cast(Function, jit)


def inlined(function: Function) -> Function:
    """Compile a helper into its callers. It counts no references, so it cannot allocate."""
    return cast(Function, numba.njit(error_model="numpy", forceinline=True, _nrt=False)(function))
