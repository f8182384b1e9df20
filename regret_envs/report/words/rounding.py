"""Numbers and their intervals as text, the same in the terminal, the figures and the page."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, Self

import pandas as pd

from regret_envs.report.words.wording import is_built_in

ABSENT = "–"


class Estimate(str):
    """Rounded text that keeps its `numbers` for a CSV file: a value and, if it has one, its interval."""

    numbers: list[float | None]

    def __new__(cls, text: str, *numbers: float) -> Self:
        made = super().__new__(cls, text.strip())
        made.numbers = [
            float(f"{each:.10g}") if pd.notna(each) and math.isfinite(each) else None for each in numbers
        ]
        return made


def estimate(row: Mapping[str, Any], name: str, shown: Sequence[str] | None = None) -> Estimate:
    """A measure with its interval. `shown` is its text, by default that of `entry`."""
    ends = (row[end] for end in (name, f"{name}_low", f"{name}_high") if end in row)
    return Estimate(" ".join(shown or entry(row, name)), *ends)


def cost(value: float) -> str:
    """A small amount keeps two digits, so that only nothing reads as 0.00."""
    return f"{value:.2g}" if 1e-9 < abs(value) < 0.01 else number(value)


def number(value: Any, digits: int = 2) -> str:
    if pd.isna(value):
        return ABSENT
    return f"{value:.3g}" if abs(value) >= 1e9 else f"{round(value, digits) + 0.0:,.{digits}f}"


def chance(value: float) -> str:
    """In whole percent. Only certainty is shown as 0% or 100%."""
    return "<1%" if 0 < value < 0.005 else ">99%" if 0.995 <= value < 1 - 1e-12 else f"{value:.0%}"


def percent(value: Any) -> str:
    """Only a whole share is shown as 100%."""
    if pd.isna(value):
        return ABSENT
    return "100%" if abs(value - 1) < 1e-12 else f"{min(value, 0.999) if value < 1 else value:.1%}"


def mean_and_margin(row: Mapping[str, Any], name: str, digits: int = 2) -> tuple[str, str]:
    """An interval that is not even about its mean is given by its two ends."""
    mean, low, high = row[name], row[f"{name}_low"], row[f"{name}_high"]
    if pd.isna(high):
        return number(mean, digits), ""
    has_width = high - low > 1e-9 * max(abs(mean), 1)
    least = 10.0**-digits if has_width else 0.0  # a narrow interval must not read as "± 0.00"
    if abs((high - mean) - (mean - low)) <= 0.5 * 10.0**-digits:
        return number(mean, digits), f"± {number(max(high - mean, least), digits)}"
    return number(mean, digits), f"({number(-_rounded_up(-low, digits), digits)} to {at_most(high, digits)})"


def at_most(value: float, digits: int) -> str:
    return number(_rounded_up(value, digits), digits) if math.isfinite(value) else ABSENT


def _rounded_up(value: float, digits: int) -> float:
    return float(math.ceil(round(value * 10**digits, 6)) / 10**digits)


def signed(row: Mapping[str, Any], digits: int = 2) -> str:
    """A row's `difference` with its sign, and its interval from `low` to `high`."""
    ends = {"gain": row["difference"], "gain_low": row["low"], "gain_high": row["high"]}
    value, margin = mean_and_margin(ends, "gain", digits)
    if margin.startswith("("):
        margin = f"({' to '.join(map(_with_sign, margin[1:-1].split(' to ')))})"
    return Estimate(f"{_with_sign(value)} {margin}", *ends.values())


def effect(row: Mapping[str, Any]) -> str:
    return signed(row, digits_of(row["measure"], row["difference"], row["low"], row["high"]))


def size_in(measure: str, size: float) -> str:
    """Rounded up, for it is a limit."""
    return at_most(size, digits_of(measure, size))


def digits_of(measure: str, *values: float) -> int:
    """The scale of a user's measure is not known, so its `values` keep two digits."""
    largest = max((abs(value) for value in values if pd.notna(value)), default=0)
    if not is_built_in(measure) and 1e-9 < largest < 0.1:
        return 1 - math.floor(math.log10(largest))
    return 3 if measure == "score" else 2


def _with_sign(shown: str) -> str:
    is_positive = shown[0].isdigit() and shown.strip("0.,") != ""
    return f"+{shown}" if is_positive else shown


def rank(row: Mapping[str, Any]) -> str:
    """With the range of ranks that cannot be ruled out, where that is more than one."""
    is_sure = pd.isna(row["rank_low"]) or row["rank_low"] == row["rank_high"]
    return estimate(
        row, "rank", [number(row["rank"], 0), "" if is_sure else f"({row['rank_low']}–{row['rank_high']})"]
    )


def p_value(value: Any) -> str:
    return Estimate(ABSENT if pd.isna(value) else "< 0.001" if value < 0.001 else f"{value:.3f}", value)


def entry(row: Mapping[str, Any], name: str) -> tuple[str, str]:
    """A table's cell, and its margin if it has one."""
    if name == "label_mass":
        return number(row[name]), ""
    if f"{name}_high" in row:
        return mean_and_margin(row, name, digits_of(name, row[name], row[f"{name}_low"], row[f"{name}_high"]))
    if name in ("cause", "dominant"):
        return ABSENT if pd.isna(row[name]) else row[name].replace("_", " "), ""
    if name == "coverage":
        return percent(row[name]), ""
    return number(row[name], 0 if pd.isna(row[name]) or row[name] % 1 == 0 else 2), ""
