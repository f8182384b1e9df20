"""Reading a whole column at once, where all its cells are plain.

These serve the columns that may differ in every row. Each returns None to leave the column to the
reader of single cells, which defines what a cell means.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from regret_envs._checks import SUM_TOLERANCE, Floats, Ints

_NUMBER = r"\d+(\.\d+)?([eE]-\d\d?)?"
_WIDEST = 16  # a longer pattern is slow to compile
_NEEDS_TIDYING = r"[^!-~\x1f]|[.,]0+(\x1f|$)|^$"


def match_ids(texts: pa.Array) -> Ints | None:
    """Distinct texts are distinct ids."""
    return None if pc.any(pc.match_substring_regex(texts, _NEEDS_TIDYING)).as_py() else np.arange(len(texts))


def probabilities(texts: pa.Array, size: int, one_number: bool) -> Floats | None:
    """From cells that are all like `0.25`, or all like `[0.25, 0.75]`, or else blank."""
    is_given = pc.not_equal(texts, "").to_numpy(zero_copy_only=False)
    given = texts.filter(is_given)
    if size > _WIDEST:
        return None
    if one_number and size == 2 and _all_are(given, _NUMBER):
        first = given.cast(pa.float64()).to_numpy()
        chances = np.stack([first, 1 - first], axis=1)
    elif _all_are(given, rf"(\[{_NUMBER}(, ?{_NUMBER}){{{size - 1}}}\]|(\x1f{_NUMBER}){{{size}}})"):
        spaced = pc.replace_substring(pc.replace_substring(given, ",", " "), "\x1f", " ")
        items = pc.ascii_split_whitespace(pc.ascii_trim(spaced, "[] ")).flatten()
        chances = items.cast(pa.float64()).to_numpy().reshape(-1, size)
        totals = chances.sum(axis=1, keepdims=True)
        if (abs(totals - 1) > SUM_TOLERANCE).any():
            return None
        chances = chances / totals
    else:
        return None
    values = np.full((len(texts), size), np.nan)
    values[is_given] = chances
    return None if chances.min() < 0 else values


def _all_are(texts: pa.Array, pattern: str) -> bool:
    return bool(pc.all(pc.match_substring_regex(texts, f"^{pattern}$")).as_py())
