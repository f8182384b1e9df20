"""What each factor does, in sentences. Findings are stated on the primary measure alone."""

from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

from regret_envs._listing import MOST_NAMED, listed
from regret_envs.analysis.results import Results, analysis_of
from regret_envs.analysis.tables.effects import ALL_MODELS, MOST_LEVELS
from regret_envs.report.words import rounding, wording

_Row = Mapping[str, Any]


def sentences(results: Results) -> Iterator[str]:
    if analysis_of(results).is_audit:
        for factor in (each for each in results.factors if each not in set(results.effects["factor"])):
            yield f"{factor} is not tested: that needs from 2 to {MOST_LEVELS} levels."
    if results.effects.empty:
        return
    effects, interactions = (table[table["primary"]] for table in (results.effects, results.interactions))
    yield _primary_measure(results, effects)
    for factor, rows in effects.groupby("factor", sort=False):
        yield " ".join(_of_a_factor(results, factor, rows))
    yield from _of_the_interactions(results, interactions)


def _primary_measure(results: Results, effects: pd.DataFrame) -> str:
    analysis = analysis_of(results)
    if effects.empty:
        return (
            f"No finding is stated, because the primary measure, {wording.measure_name(analysis.primary)}, "
            "is not known for these episodes. If it is your own, pass it to write_report in measures=. "
            "The other measures are exploratory."
        )
    name = listed(map(wording.measure_name, effects["measure"].unique()))
    return (
        f"Findings are stated on the primary measure alone, which is {name}. The others are exploratory: "
        "among several measures, one may show a difference by luck."
    ) + partly_known(results)


def partly_known(results: Results) -> str:
    """A sentence to append, if the primary measure is the user's and only some episodes have it."""
    analysis = analysis_of(results)
    if not pd.isna(analysis.own_measures.get(analysis.primary, [])).any():
        return ""
    units = wording.sample_name(results) + "s"
    return f" Tests of the primary measure leave out the {units} that lack it. Exported ones always lack it."


def _of_a_factor(results: Results, factor: str, rows: pd.DataFrame) -> Iterator[str]:
    """Its clearest effect, or the largest that is left open; and how large a one could be found."""
    is_audit, unit = analysis_of(results).is_audit, wording.sample_name(results) + "s"
    tested, found = rows.dropna(subset="p_holm"), rows[rows["finding"]]
    if rows["difference"].isna().all() and (rows["episodes"] > 0).all():
        yield f"The effect of {factor} cannot be tested: the primary measure is not known for these {unit}."
        return
    if tested.empty:
        need = "against an opponent, and in a game, that both levels met" if is_audit else "at both levels"
        yield f"The effect of {factor} cannot be tested: that needs two {unit} {need}."
        return
    measure = tested["measure"].iloc[0]
    if found.empty:
        yield f"No effect of {factor} was found."
        yield _room_left(unit, tested, f" in {wording.measure_name(measure)}")
    else:
        row = _clearest(found)
        whose = f"the {wording.measure_name(row['measure'])} of {_who(row, rows)}"
        if is_audit:
            yield f"{factor} goes with a difference. At {row['level']}, compared with {row['baseline']},"
            yield f"{whose} differs by {_size(row)}.{_more(found)} A log cannot show that it is the cause."
        else:
            yield f"{factor} matters. Going from {row['baseline']} to {row['level']}"
            yield f"changes {whose} by {_size(row)}.{_more(found)}"
    if len(sized := tested.dropna(subset="episodes_to_halve")):
        named = sized[sized["finding"]]
        row = _clearest(named) if len(named) else sized.loc[sized["detectable"].idxmax()]
        whose = f" for {_who(row, rows)}" * (rows["agent"].nunique() > 1)
        scope = " in all" if is_audit else " of each skill" if unit == "pairs" else " of each matchup"
        size = rounding.size_in(measure, row["detectable"])
        yield f"With 80% power, these {unit} would find an effect of {size}{whose}."
        yield f"To halve that takes {row['episodes_to_halve']:,} {unit}{scope}."


def _of_the_interactions(results: Results, rows: pd.DataFrame) -> Iterator[str]:
    if (tested := rows.dropna(subset="p_holm")).empty:
        return
    pairs = list(rows[rows["finding"]].groupby(["factor", "other_factor"], sort=False))
    if not pairs:
        yield (
            "No interaction was found: no effect was shown to depend on another factor, or on who plays. "
            + _room_left(wording.sample_name(results) + "s", tested)
        )
    for place, ((factor, other), found) in enumerate(pairs):
        is_a_factor = other in results.factors
        who_plays = "the player" if analysis_of(results).is_audit else "the model"
        sentence = f"The effect of {factor} depends on {other if is_a_factor else who_plays}."
        if place < MOST_NAMED:
            row, at = _clearest(found), "at" if is_a_factor else "for"
            whose = f" of {_who(row, rows)}" if is_a_factor else wording.told_remark(row, rows)
            direction = "higher" if row["difference"] > 0 else "lower"
            sentence += (
                f" From {row['baseline']} to {row['level']}, the change in the "
                f"{wording.measure_name(row['measure'])}{whose} is {direction} "
                f"{at} {row['other_level']} than {at} {row['other_baseline']}. "
                f"The two differ by {_size(row)}.{_more(found)}"
            )
        yield sentence


def _room_left(unit: str, tested: pd.DataFrame, suffix: str = "") -> str:
    if (tested["low"] == tested["high"]).any():  # a plain t-interval, of differences that were all the same
        return f"The differences did not vary between these {unit}, so they set no limit on its size."
    reach = rounding.size_in(tested["measure"].iloc[0], tested[["low", "high"]].abs().max().max())
    return f"These {unit} leave room for one of up to {reach}{suffix}."


def _clearest(found: pd.DataFrame) -> Any:
    return found.loc[found["p_holm"].idxmin()]


def _who(row: _Row, among: pd.DataFrame) -> str:
    name = "all of them together" if row["agent"] == ALL_MODELS else wording.printable(row["agent"])
    return name + wording.told_remark(row, among)


def _size(row: _Row) -> str:
    return f"{rounding.effect(row)}, with a corrected p of {rounding.p_value(row['p_holm'])}"


def _more(found: pd.DataFrame) -> str:
    return f" The table has {len(found) - 1} more." if len(found) > 1 else ""
