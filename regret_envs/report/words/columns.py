"""A table of text, and the kinds of column that it is made from. A column turns a row into its cell."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import pandas as pd

from regret_envs.analysis.results import Results
from regret_envs.analysis.tables.behaviour import POOR_FIT
from regret_envs.analysis.tables.diagnoses import shares_of_sources
from regret_envs.analysis.tables.percents import share_in_words
from regret_envs.report.words import rounding, wording
from regret_envs.report.words.findings import conclusion

MOST_ROWS = 200  # the CSV files have all
_Row = Mapping[str, Any]
Column = Callable[[_Row], str]
P_VALUE: dict[str, Column] = {"p, corrected": lambda row: rounding.p_value(row["p_holm"])}


class ReportTable(NamedTuple):
    """The first `words` columns hold words, and the rest numbers. `more` counts the rows left out."""

    title: str
    headings: list[str]
    rows: list[list[str]]
    words: int
    note: str
    more: int

    @property
    def terms(self) -> list[str]:
        """What may need a definition: the headings, and the measures that the rows name."""
        named = [row[self.headings.index("measure")] for row in self.rows if "measure" in self.headings]
        return [*self.headings, *named]


def table_of(
    title: str,
    rows: pd.DataFrame,
    words: Mapping[str, Column],
    numbers: Mapping[str, Column],
    note: str,
) -> ReportTable:
    columns = {**words, **numbers}
    cells = [
        [_printable(cell(row)) for cell in columns.values()]
        for row in rows.head(MOST_ROWS).to_dict("records")
    ]
    return ReportTable(title, list(columns), cells, len(words), note, len(rows) - len(cells))


def _printable(cell: str) -> str:
    return cell if isinstance(cell, rounding.Estimate) else wording.printable(cell)


def player_column(rows: pd.DataFrame) -> Column:
    conditions = rows.drop_duplicates("told")
    return lambda row: wording.player(row, conditions)


def text_column(name: str) -> Column:
    return lambda row: str(row[name])


def entry_column(name: str) -> Column:
    def text(row: _Row) -> str:
        return rounding.entry(row, name)[0] if name in ("cause", "dominant") else rounding.estimate(row, name)

    return text


def rounded_column(name: str) -> Column:
    return lambda row: rounding.Estimate(rounding.number(row[name]), row[name])


def share_column(name: str) -> Column:
    return lambda row: rounding.estimate(
        row, name, [rounding.ABSENT if pd.isna(row[name]) else f"{row[name]:.0%}"]
    )


def mean_columns(results: Results, rows: pd.DataFrame) -> dict[str, Column]:
    known = [name for name in wording.usual_means(results) if name in rows and rows[name].notna().any()]
    return {wording.measure_name(name): entry_column(name) for name in wording.measures_shown(results, known)}


def conclusion_column(
    higher: str, lower: str, equal: str = "no change", unclear: str = "no clear change"
) -> Column:
    words = {"clearly better": higher, "clearly worse": lower, "tied": equal, "too close to call": unclear}
    return lambda row: words.get(found := conclusion(row), found)


def cause_column(name: str) -> Column:
    def text(row: _Row) -> str:
        share, low, high = (row[f"{name}_share{end}"] for end in ("", "_low", "_high"))
        has_belief = pd.notna(row["brier"])
        can_tell = {"belief": has_belief, "action": has_belief, "short_sightedness": row["looks_ahead"]}
        if not (can_tell.get(name, True) or share > 0):
            return rounding.ABSENT
        shown = shares_of_sources(row)[name]
        ends = (shown if abs(end - share) < 0.01 else share_in_words(end) for end in (low, high))
        return rounding.estimate(
            row, f"{name}_share", [shown, f"({' to '.join(ends)})" if pd.notna(low) else ""]
        )

    return text


def strategy_name(row: _Row) -> str:
    if pd.notna(row["strategy"]):
        return str(row["strategy"])
    return "cannot tell" if row["error_rate"] <= POOR_FIT and ", " in row["candidates"] else "none"
