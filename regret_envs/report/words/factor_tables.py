"""The tables of a study's factors, or of the columns by which an audit groups."""

from collections.abc import Mapping

import pandas as pd

from regret_envs.analysis.results import Results, analysis_of
from regret_envs.report.words import rounding, wording
from regret_envs.report.words.columns import (
    P_VALUE,
    Column,
    ReportTable,
    conclusion_column,
    mean_columns,
    player_column,
    table_of,
    text_column,
)


def by_factor(results: Results) -> ReportTable:
    rows = results.by_factor
    words = {"agent": player_column(rows), "factor": text_column("factor"), "level": text_column("level")}
    return table_of("Means at each level", rows, words, mean_columns(results, rows), "With 95% intervals.")


def effects(results: Results) -> ReportTable:
    if analysis_of(results).is_audit:
        method = "Welch's test, within the games and opponents that both levels met."
        return _tests(results, "What differs between levels", results.effects, {}, method, "effect")
    method = f"Paired on the same {wording.sample_name(results)}s, and averaged over the other factors."
    return _tests(results, "What each factor changes", results.effects, {}, method, "effect")


def interactions(results: Results) -> ReportTable:
    other: dict[str, Column] = {
        "depends on": lambda row: f"{row['other_factor']}: {row['other_baseline']} to {row['other_level']}"
    }
    method = "Each row says how much the effect of one change differs after another change."
    return _tests(results, "Interactions", results.interactions, other, method, "interaction")


def _tests(
    results: Results, title: str, rows: pd.DataFrame, other: Mapping[str, Column], method: str, size: str
) -> ReportTable:
    """The primary measure's rows come first. Only they get a verdict."""
    order = {name: place for place, name in enumerate(wording.measures_shown(results, rows["measure"]))}
    rows = rows[rows["measure"].isin(order)].assign(role="agent")
    rows = rows.sort_values("measure", key=lambda names: names.map(order), kind="stable")
    rows = rows.sort_values("primary", ascending=False, kind="stable")
    is_a_cause = not (analysis_of(results).is_audit or other)
    found = conclusion_column(*(("raises it", "lowers it") if is_a_cause else ("higher", "lower")))
    words: dict[str, Column] = {
        "agent": player_column(rows),
        "factor": text_column("factor"),
        "change": lambda row: f"{row['baseline']} to {row['level']}",
        **other,
        "measure": lambda row: wording.measure_name(row["measure"]),
        "verdict": lambda row: found(row) if row["primary"] else "exploratory",
    }
    numbers: dict[str, Column] = {
        size: rounding.effect,
        **P_VALUE,
        "detectable": lambda row: rounding.size_in(row["measure"], row["detectable"]),
        f"{wording.sample_name(results)}s to halve it": lambda row: rounding.number(
            row["episodes_to_halve"], 0
        ),
    }
    note = (
        f"{method} Each 95% interval is for its own row. The p-values have Holm's correction over one "
        "measure's effects and interactions. Only the primary measure has verdicts."
    )
    return table_of(title, rows, words, numbers, note)
