"""All that we take from private parts of numba and llvmlite. The import fails if they do not work."""

from typing import Any

import numba
import numpy as np
from numba.core import cgutils, types
from numba.core.types.misc import CPointer
from numba.extending import intrinsic

NO_REFERENCE_COUNTS = {"_nrt": False}  # compiles without reference counts


def _pointer(_: Any, array: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return context.make_array(array)(context, builder, arguments[0]).data

    item = types.uint8 if array.dtype == types.boolean else array.dtype
    return (CPointer(item)(array), generate) if array.layout == "C" else None


def _stack(_: Any, size: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        floats = cgutils.alloca_once(builder, context.get_data_type(types.float64), size.literal_value)
        floats.align = 64  # a vector that spans two cache lines is twice as slow
        return floats

    return (CPointer(types.float64)(size), generate) if isinstance(size, types.IntegerLiteral) else None


def _prefer_wide_vectors(_: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        # As a plain set, because llvmlite's own `add` admits only the attributes that it lists.
        set.add(builder.function.attributes, '"prefer-vector-width"="512"')

    return types.void(), generate


pointer, stack, prefer_wide_vectors = (
    intrinsic(_pointer),
    intrinsic(prefer_literal=True)(_stack),
    intrinsic(_prefer_wide_vectors),
)


def _trial(values: Any) -> Any:
    prefer_wide_vectors()
    kept = stack(2)
    kept[1] = pointer(values)[3]
    return kept[1]


try:
    _compiled_trial = numba.njit(cache=True, **NO_REFERENCE_COUNTS)(
        _trial
    )  # a new numba never uses an old one's cache
except RuntimeError:  # there is nowhere to cache
    _compiled_trial = numba.njit(**NO_REFERENCE_COUNTS)(_trial)
if _compiled_trial(np.array([[1.0, 2.0], [3.0, 4.0]])) != 4.0:
    raise ImportError("numba's private parts do not work as we expect")
