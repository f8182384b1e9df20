"""Sums over the rows that share a key, for arrays too long for a DataFrame's `groupby` to be quick."""

from typing import Any

import numpy as np
import pandas as pd

from regret_envs._checks import Floats, Ints


class Grouping:
    """Numbers the distinct combinations of some columns of whole numbers, none of them negative.

    Attributes:
        number: each row's. The numbers rise in order of first appearance.
        size: how many combinations there are.
    """

    def __init__(self, first: Ints, *others: Ints) -> None:
        number = first
        for column in others:
            number = _numbered(number.astype(np.int64) * (column.max(initial=0) + 1) + column)
        self.number: Ints = number if others else _numbered(first)
        self.size = int(self.number.max(initial=-1)) + 1
        self._is_plain = self.size == len(first)  # each row stands alone

    def sums(self, values: Any) -> Any:
        return values if self._is_plain else np.bincount(self.number, values, self.size)

    def counts(self) -> Ints:
        return np.bincount(self.number, minlength=self.size)

    def shared(self, values: Any) -> Any:
        """For each combination, the value that its rows have in common."""
        if self._is_plain:
            return values
        common = np.empty(self.size, values.dtype)
        common[self.number] = values
        return common


def _numbered(keys: Ints) -> Any:
    """Keys that rise, as the episodes' do, need no table of hashes."""
    steps = np.diff(keys, prepend=keys[:1])
    if (steps >= 0).all():
        return (steps > 0).cumsum(dtype=np.int32)
    return pd.factorize(keys)[0].astype(np.int32)


def totals(owner: Ints, values: Any, owners: int) -> Floats:
    return np.bincount(owner, values, owners).astype(float, copy=False)


def least(owner: Ints, values: Any, owners: int) -> Floats:
    """Infinite for an owner without values."""
    found = np.full(owners, np.inf)
    np.minimum.at(found, owner, values.astype(float, copy=False))
    return found


def members(group: Ints, wanted: Ints) -> tuple[Ints, Ints]:
    """The rows of each wanted group, one group after another; and for each row, its place in `wanted`."""
    counts = np.bincount(group, minlength=wanted.max(initial=0) + 1)
    lengths = counts[wanted]
    place = np.repeat(np.arange(len(wanted)), lengths)
    shifts = counts.cumsum()[wanted] - lengths.cumsum()
    return np.argsort(group, kind="stable")[np.arange(len(place)) + shifts[place]], place
