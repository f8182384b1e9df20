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
        self.number: Ints = _numbered(first, others)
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


def _numbered(first: Ints, others: tuple[Ints, ...]) -> Any:
    """A table of hashes takes much memory, and keys that rise need none."""
    if any((keys[1:] > keys[:-1]).all() for keys in (first, *others)):
        return np.arange(len(first), dtype=np.int32)
    if len(others) > 1:
        first, others = _numbered(first, others[:-1]), others[-1:]
    keys = first.astype(np.int64) * (int(others[0].max()) + 1) + others[0] if others else first
    if (keys[1:] >= keys[:-1]).all():
        return np.append(False, keys[1:] > keys[:-1]).cumsum(dtype=np.int32)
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
