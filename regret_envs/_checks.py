"""Checks on numbers and arrays that come from outside. Each error names the argument."""

import operator
import reprlib
from numbers import Real
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from regret_envs import limits
from regret_envs._compiled import Pointer, compiled_without_allocation, inlined, pointer, prefer_wide_vectors

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.int64]
Bools: TypeAlias = NDArray[np.bool_]

SUM_TOLERANCE = 1e-4  # admits a network's float32 output
FLOAT64, INT64 = np.dtype(np.float64), np.dtype(np.int64)  # `is` tests these far more quickly than `==`
_ROUNDING = 1e-12  # 1 - 0.9 - 0.1 is below zero by this sort of amount


def whole(value: Any, name: str, low: int, high: int) -> int:
    """`value` as an integer from `low` to `high`."""
    try:
        number = operator.index(value)
    except TypeError:
        number = None
    if number is None or isinstance(value, bool) or not low <= number <= high:
        raise ValueError(f"{name} must be a whole number from {low:,} to {high:,}, not {reprlib.repr(value)}")
    return number


def real(value: Any, name: str, low: float, high: float) -> float:
    """`value` as a float from `low` to `high`."""
    if isinstance(value, bool) or not isinstance(value, Real) or not low <= float(value) <= high:
        raise ValueError(f"{name} must be a number from {low:g} to {high:g}, not {reprlib.repr(value)}")
    return float(value)


def probability(value: Any, name: str) -> float:
    return real(value, name, 0, 1)


def flag(value: Any, name: str) -> bool:
    if value not in (True, False):
        raise ValueError(f"{name} must be True or False, not {value!r:.40}")
    return bool(value)


def require_within_limit(entries: int, what: str) -> None:
    """Refuse an array that would be too large, before it is made."""
    if entries > limits.TABLE_ENTRIES:
        raise ValueError(f"{what} needs {entries:,} table entries; the limit is {limits.TABLE_ENTRIES:,}")


def text_file(path: str | Path) -> str:
    """The contents of a small text file."""
    if Path(path).stat().st_size > limits.FILE_BYTES:
        raise ValueError(f"{path} is larger than the limit of {limits.FILE_BYTES:,} bytes")
    try:
        return Path(path).read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise ValueError(f"{path} is not UTF-8 text ({error.reason}): save it as UTF-8") from None


def floats(value: Any, name: str, copy: bool = True) -> Floats:
    """In C-ordered float64: the one array type that the compiled loops are built for."""
    if not copy and type(value) is np.ndarray and value.dtype is FLOAT64 and value.flags.carray:
        return value
    try:
        array = value if type(value) is np.ndarray else np.asarray(_unwrapped(value, name))
        if array.dtype.kind in "fiub" or array.dtype.name == "bfloat16":
            return array.astype(np.float64, order="C", copy=copy or not array.flags.carray)
    except _Misread as error:
        raise ValueError(f"{name} {error}") from None
    except (TypeError, ValueError, RuntimeError):
        pass
    raise ValueError(f"{name} must be a rectangular array of numbers, not {reprlib.repr(value)}")


class _Misread(Exception):
    """NumPy would read this value, and drop a part of its meaning."""


def _unwrapped(value: Any, name: str) -> Any:
    if type(value) in (list, tuple):
        is_plain = set(map(type, value)) <= {int, float}
        return value if is_plain else [_unwrapped(item, name) for item in value]
    if hasattr(value, "detach"):  # a tensor may need a gradient, lie on a GPU, or have a type new to NumPy
        return value.detach().cpu().double()
    if np.ma.is_masked(value):
        raise _Misread("has masked entries: fill them, or leave them out")
    if hasattr(value, "iloc"):  # pandas. A batch's rows may have any labels, but a table's rows are actions.
        for labels in map(list, value.axes if name.endswith("payoffs") else value.axes[-1:]):
            if labels not in (list(range(len(labels))), ["C", "D"]):
                raise _Misread(
                    f"has the labels {reprlib.repr(labels)}, which would be ignored: "
                    "put it in the order of the actions, and pass its .to_numpy()"
                )
    return value


def payoff_table(value: Any, name: str) -> Floats:
    table = floats(value, name)
    if table.size and not max(table.max(), -table.min()) <= limits.PAYOFF:
        raise ValueError(f"{name} must be finite, and at most {limits.PAYOFF:g} in size")
    return table


def distribution(value: Any, name: str, shape: tuple[int, ...] | None = None) -> Floats:
    """A copy of `value` in which each run along the last axis sums to 1."""
    array = floats(value, name, copy=False)
    if shape is not None and array.shape != shape:
        raise ValueError(f"{name} must have shape {shape}, not {array.shape}")
    if array.ndim == 0 or array.shape[-1] == 0:
        raise ValueError(f"{name} must be a list of probabilities, not {reprlib.repr(value)}")
    rescaled = np.empty(array.shape)
    bad = _normalise(array.ravel(), array.shape[-1], rescaled.ravel())
    if bad >= 0 and (tolerance := _coarse_tolerance(value)):
        totals = array.sum(axis=-1, keepdims=True)
        return distribution(array / np.where(abs(totals - 1) <= tolerance, totals, 1), name)
    if bad >= 0:
        row = array.reshape(-1, array.shape[-1])[bad]
        where = f"row {bad} of {name}" if array.ndim > 1 else name
        raise ValueError(
            f"{where} must be probabilities that sum to 1, "
            f"not {reprlib.repr(row.tolist())} (sum {sum(row.tolist()):g})"
        )
    return rescaled


def _coarse_tolerance(value: Any) -> float:
    """How far from 1 a sum may be in a 16-bit type: twice its precision. 0 for other types."""
    while type(value) in (list, tuple):
        value = value[0]
    kind = str(getattr(value, "dtype", "")).rpartition(".")[2]
    return {"float16": 2**-9, "bfloat16": 2**-6}.get(kind, 0.0)


def answers(curve: Any, name: str, shape: tuple[int, ...]) -> Floats:
    """An acceptance curve as one (reject, accept) distribution for each offer."""
    accept = floats(curve, name, copy=False)
    if accept.shape != shape:
        raise ValueError(
            f"{name} must be one acceptance probability for each offer, of shape {shape}, not {accept.shape}"
        )
    rows = np.empty((*shape, 2))
    if not _pair_up(accept.reshape(-1), rows.reshape(-1)):
        raise ValueError(f"{name} must hold probabilities from 0 to 1, not {reprlib.repr(accept.tolist())}")
    return rows


def one_hot(index: Any, size: int) -> Floats:
    """All the probability on `index`; for an array of indices, one such row for each."""
    if isinstance(index, int):
        row = np.zeros(size)
        row[index] = 1.0
        return row
    rows: Floats = np.eye(size).take(index, axis=0)
    return rows


@inlined
def _rescale(values: Pointer, at: int, width: int, out: Pointer) -> bool:
    """Returns whether the values are a distribution. Otherwise `out` means nothing."""
    total = least = 0.0
    for i in range(at, at + width):
        total, least = total + (0.0 if values[i] < 0.0 else values[i]), min(least, values[i])
    lack = 1.0 - total
    more = lack * (1.0 + lack) * (1.0 + lack * lack)  # 1 / total − 1 to the last bit, with no slow division
    for i in range(at, at + width):
        value = max(values[i], 0.0)
        out[i] = value + value * more
    return (abs(lack) <= SUM_TOLERANCE) & (least >= -_ROUNDING)


@inlined
def _are_sound(given: Pointer, size: int, width: int, rescaled: Pointer) -> bool:
    sound = True
    prefer_wide_vectors()
    for row in range(size // width):
        sound &= _rescale(given, row * width, width, rescaled)
    return sound


@inlined
def _first_unsound(given: Pointer, size: int, width: int, rescaled: Pointer) -> int:
    # With a constant width and no exit, the loop is vectorised.
    if width == 2 and _are_sound(given, size, 2, rescaled):
        return -1
    if width == 3 and _are_sound(given, size, 3, rescaled):
        return -1
    for row in range(size // width):
        if not _rescale(given, row * width, width, rescaled):
            return row
    return -1


@compiled_without_allocation
def _normalise(values: Floats, width: int, out: Floats) -> int:
    """Rescale each run of `width` values. Returns the first that is no distribution, or -1."""
    return _first_unsound(pointer(values), len(values), width, pointer(out))


@compiled_without_allocation
def take_sound_rows(first: Floats, second: Floats, first_out: Floats, second_out: Floats) -> bool:
    """Rescale two tables of distributions in one call. Returns whether every row is one."""
    is_sound = _first_unsound(pointer(first), first.size, first.shape[1], pointer(first_out)) < 0
    return is_sound and _first_unsound(pointer(second), second.size, second.shape[1], pointer(second_out)) < 0


@compiled_without_allocation
def sound_pair(first: Floats, first_size: int, second: Floats, second_size: int) -> bool:
    """Rescale two lists in one call. Returns whether both are distributions of the sizes given."""
    if len(first) != first_size or len(second) != second_size:
        return False
    own, other = pointer(first), pointer(second)
    return _rescale(own, 0, first_size, own) and _rescale(other, 0, second_size, other)


@compiled_without_allocation
def take_sound_pair(first: Floats, second: Floats, out: Floats) -> bool:
    """As `sound_pair`, into the first half of `out`, which a failure leaves as it was."""
    size, both = len(first) + len(second), pointer(out)
    own, other = pointer(out[size:]), pointer(out[size + len(first) :])
    for i in range(len(first)):
        own[i] = first[i]
    for i in range(len(second)):
        other[i] = second[i]
    if not (_rescale(own, 0, len(first), own) and _rescale(other, 0, len(second), other)):
        return False
    for i in range(size):
        both[i] = own[i]
    return True


@compiled_without_allocation
def keep_to_masks(first: Floats, first_masks: Bools, second: Floats, second_masks: Bools, row: int) -> bool:
    """Whether two lists give nothing to what this row of their masks leaves out."""
    strays = False
    for i in range(len(first)):
        strays |= (first[i] > 0.0) > first_masks[row, i]
    for i in range(len(second)):
        strays |= (second[i] > 0.0) > second_masks[row, i]
    return not strays


@compiled_without_allocation
def _pair_up(accept: Floats, rows: Floats) -> bool:
    sound, given, out = True, pointer(accept), pointer(rows)
    prefer_wide_vectors()
    for i in range(len(accept)):
        chance = given[i]
        sound &= (chance >= -_ROUNDING) & (chance <= 1 + _ROUNDING)
        chance = min(max(chance, 0.0), 1.0)
        out[2 * i], out[2 * i + 1] = 1.0 - chance, chance
    return sound
