"""A table of text, and the kinds of column that it is made from. A column turns a row into its cell."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import pandas as pd

from regret_envs.analysis.tables.behaviour import POOR_FIT
from regret_envs.analysis.tables.diagnoses import share_in_words
from regret_envs.report.words import wording
from regret_envs.report.words.findings import conclusion

MOST_ROWS = 200  # the CSV files have all
_Row = Mapping[str, Any]
Column = Callable[[_Row], str]


class TextTable(NamedTuple):
    """The first `words` columns hold words, and the rest numbers. `more` counts the rows left out."""

    title: str
    headings: list[str]
    rows: list[list[str]]
    words: int
    note: str
    more: int


def table_of(
    title: str,
    rows: pd.DataFrame,
    words: Mapping[str, Column],
    numbers: Mapping[str, Column],
    note: str,
) -> TextTable:
    columns = {**words, **numbers}
    cells = [
        [wording.printable(cell(row)) for cell in columns.values()]
        for row in rows.head(MOST_ROWS).to_dict("records")
    ]
    return TextTable(title, list(columns), cells, len(words), note, len(rows) - len(cells))


def player_column(rows: pd.DataFrame) -> Column:
    conditions = rows.drop_duplicates("told")
    return lambda row: wording.player(row, conditions)


def text_column(name: str) -> Column:
    return lambda row: str(row[name])


def entry_column(name: str) -> Column:
    return lambda row: " ".join(wording.entry(row, name)).strip()


def rounded_column(name: str) -> Column:
    return lambda row: wording.number(row[name])


def share_column(name: str) -> Column:
    return lambda row: wording.ABSENT if pd.isna(row[name]) else f"{row[name]:.0%}"


def mean_columns(rows: pd.DataFrame) -> dict[str, Column]:
    return {
        text: entry_column(name)
        for name, text in wording.MEANS.items()
        if name in rows and rows[name].notna().any()
    }


def conclusion_column(
    higher: str, lower: str, equal: str = "no change", unclear: str = "no clear change"
) -> Column:
    words = {"clearly better": higher, "clearly worse": lower, "tied": equal, "too close to call": unclear}
    return lambda row: words.get(found := conclusion(row), found)


def cause_column(name: str) -> Column:
    def text(row: _Row) -> str:
        share, low, high = (row[f"{name}_share{end}"] for end in ("", "_low", "_high"))
        if name in ("belief", "action") and pd.isna(row["brier"]) and not share > 0:
            return wording.ABSENT
        return share_in_words(share) + (
            f" ({share_in_words(low)} to {share_in_words(high)})" if pd.notna(low) else ""
        )

    return text


def strategy_name(row: _Row) -> str:
    if pd.notna(row["strategy"]):
        return str(row["strategy"])
    return "cannot tell" if row["error_rate"] <= POOR_FIT else "none"
