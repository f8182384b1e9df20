"""Numbering and counting equal rows."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from regret_envs._checks import Ints


def numbered(columns: Sequence[NDArray[Any]]) -> Ints:
    """Numbers the distinct combinations of the columns' values, in order of appearance."""
    numbers, count = np.zeros(len(columns[0]), np.int64), 1
    for column in columns:
        if column.dtype.kind == "f" or not 0 <= column.min() <= column.max() < 2**31:
            column = pd.factorize(column, use_na_sentinel=False)[0]
        if count >= 2**31:  # the product must fit in 63 bits
            numbers, distinct = pd.factorize(numbers)
            count = len(distinct)
        numbers *= (width := int(column.max()) + 1)
        numbers += column
        count *= width
    return np.asarray(pd.factorize(numbers, size_hint=min(count, len(numbers)))[0])


def occurrence(numbers: Ints) -> Ints:
    """For each item, how many equal ones come before it."""
    order, sizes = np.argsort(numbers, kind="stable"), np.bincount(numbers)
    earlier = np.empty(len(numbers), np.int64)
    earlier[order] = np.arange(len(numbers)) - (sizes.cumsum() - sizes).repeat(sizes)
    return earlier


def counted(numbers: Ints) -> Ints:
    """For each item, how many equal ones there are."""
    return np.bincount(numbers)[numbers]


def first_places(numbers: Ints) -> Ints:
    """Where each number first stands, among numbers that are in order of appearance."""
    return np.flatnonzero(np.diff(np.maximum.accumulate(numbers), prepend=-1))
