"""How our loops are compiled: cached on disk, and free of the interpreter's lock.

The hottest loops index through `pointer` and keep scratch values on the `stack`. Without the test for a
negative index, and sure that nothing else can touch the scratch, the compiler runs several rounds at once.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeAlias, TypeVar, cast

import numba
from numba.core import cgutils, types
from numba.core.types.misc import CPointer
from numba.extending import intrinsic

Function = TypeVar("Function", bound=Callable[..., Any])
Pointer: TypeAlias = Any


def compiled(function: Function) -> Function:
    """Compile a loop that Python calls."""
    return _cached(function, nogil=True)


def brief(function: Function) -> Function:
    """Compile a function that Python calls on every step. It cannot allocate, and so is quicker to enter."""
    return _cached(function, _nrt=False)


def _cached(function: Function, **options: bool) -> Function:
    jit = numba.njit(error_model="numpy", **options)(function)
    # With a read-only install and a read-only home there is nowhere to cache: compile in each process.
    with suppress(RuntimeError):
        jit.enable_caching()
    return cast(Function, jit)


def inlined(function: Function) -> Function:
    """Compile a helper into its callers. It counts no references, so it cannot allocate."""
    return cast(Function, numba.njit(error_model="numpy", forceinline=True, _nrt=False)(function))


def fused(function: Function) -> Function:
    """As `inlined`, with leave to round a·b + c once."""
    return cast(Function, numba.njit(fastmath={"contract"}, forceinline=True, _nrt=False)(function))


def _pointer(_: Any, array: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return context.make_array(array)(context, builder, arguments[0]).data

    item = types.uint8 if array.dtype == types.boolean else array.dtype
    return (CPointer(item)(array), generate) if array.layout == "C" else None


def _stack(_: Any, size: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return cgutils.alloca_once(builder, context.get_data_type(types.float64), size.literal_value)

    return (CPointer(types.float64)(size), generate) if isinstance(size, types.IntegerLiteral) else None


def _widen(_: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        # As a plain set, because llvmlite's own `add` admits only the attributes that it lists.
        set.add(builder.function.attributes, '"prefer-vector-width"="512"')

    return types.void(), generate


widen: Callable[[], None] = intrinsic(_widen)  # unasked, Intel code uses half of each vector
pointer: Callable[[Any], Pointer] = intrinsic(_pointer)  # a C-ordered array's items, flat and unchecked
stack: Callable[[int], Pointer] = intrinsic(prefer_literal=True)(_stack)  # a constant number of floats
