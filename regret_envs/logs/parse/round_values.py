"""What has been read of a log: an array for each key, with an entry for each row or round."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from regret_envs._checks import Bools

LogValues = dict[str, NDArray[Any]]
UNKNOWN = -1  # in an array of whole numbers, as NaN is among floats
# Raises for the earliest of the wrong entries, if there is one. It takes them, their key and the cause.
Refusal = Callable[[Bools, str, Callable[[int], str]], None]


def is_known(values: NDArray[Any]) -> Bools:
    """For each entry."""
    first = values.reshape(len(values), -1)[:, 0]
    known: Bools = ~np.isnan(first) if values.dtype.kind == "f" else first != UNKNOWN
    return known
