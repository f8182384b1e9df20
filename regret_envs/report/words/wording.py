"""What measures, players and matchups are called, the same in the terminal, the figures and the page."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd

from regret_envs.analysis.results import Results, analysis_of
from regret_envs.certificate.scored import LOOKAHEAD, ONE_STEP, REGRET_KINDS, RegretKind
from regret_envs.games.words import seat_name
from regret_envs.specs.registry import STRATEGIES

LOW_LABEL_MASS = 0.5
NO_GUARANTEE = "no guarantee"
IN_HINDSIGHT = "regret in hindsight"
_TOLD = {"nothing": "told nothing", "pool": "told the pool", "opponent": "told its opponent"}
_MEASURES = {
    **{kind.column: kind.words for kind in REGRET_KINDS},
    **{name: name for name in ("score", "return", "cooperation")},
    "expected_cooperation": "expected cooperation",
    "brier": "Brier score",
    "return_per_round": "return in a round",
    "regret_per_round": "regret in a round",
}
_HEADINGS = {
    "score": "score",
    "return": "return",
    "regret": "one-step regret",
    "avoidable_regret": "avoidable regret",
    "lookahead_regret": "lookahead regret",
    "bound": "bound",
    "coverage": "rounds within the bound",
    "total_regret": "total regret",
    "label_mass": "label mass",
    "cause": "main cause",
    "dominant": "largest term",
    "episodes": "episodes",
    "failed": "failed",
    "input_tokens": "tokens in",
    "output_tokens": "tokens out",
}


def is_built_in(measure: str) -> bool:
    return measure in _MEASURES or measure in _HEADINGS


def measure_name(measure: str) -> str:
    return _MEASURES.get(measure) or printable(measure)


def usual_means(results: Results) -> list[str]:
    """The measures that a table of means shows, where it has them."""
    analysis = analysis_of(results)
    by_round = ["return_per_round", "regret_per_round"] * analysis.is_audit
    usual = ["score", "return", "regret", "cooperation", "expected_cooperation", *by_round]
    usual = ["score"] if analysis.manifest.puzzles else usual
    return list(dict.fromkeys([*usual, analysis.primary, *analysis.own_measures]))


def measures_shown(results: Results, measures: Iterable[str]) -> list[str]:
    """Where every round has a policy, expected cooperation comes before cooperation, for it is less noisy."""
    shown = list(dict.fromkeys(measures))
    if {"cooperation", "expected_cooperation"} <= set(shown):
        shown.remove(leading := analysis_of(results).cooperation_measure)
        shown.insert(shown.index(({"cooperation", "expected_cooperation"} - {leading}).pop()), leading)
    return shown


def sample_name(results: Results) -> str:
    """What the statistics count."""
    return "pair" if analysis_of(results).manifest.puzzles else "episode"


def headings(results: Results, table: pd.DataFrame) -> dict[str, str]:
    """The columns of a part of the leaderboard that have something to show, with their headings."""
    shown = {name: text for name, text in _HEADINGS.items() if name in table and table[name].notna().any()}
    if not table["failed"].any():
        del shown["failed"]
    if not (table["label_mass"] < LOW_LABEL_MASS).any():
        shown.pop("label_mass", None)
    if not analysis_of(results).is_audit:
        shown.pop("total_regret", None)
    if "bound" in shown and not table["bound_valid"].all():
        shown["bound"] += f" ({NO_GUARANTEE})"
    if "regret" in shown:
        shown["regret"] = regret_term(shortest_regret(results), (table["hindsight"].dropna() == 1).all())
    return shown


def shortest_regret(results: Results) -> RegretKind:
    """What the column `regret` is called. In games of turns it equals lookahead regret, and has that name."""
    return ONE_STEP if analysis_of(results).cells["is_repeated"].any() else LOOKAHEAD


def regret_term(kind: RegretKind, is_all_hindsight: bool) -> str:
    """Where only some rounds are in hindsight, the regret keeps its name, and one of the `notes` says so."""
    return IN_HINDSIGHT if kind == ONE_STEP and is_all_hindsight else kind.words


def player(row: Mapping[str, Any], among: pd.DataFrame | None = None) -> str:
    """What it was told is added where it played under several conditions `among` these rows."""
    name = printable(row["agent"]) + (" (as opponent)" if row["role"] == "opponent" else "")
    return name + told_remark(row, among)


def told_remark(row: Mapping[str, Any], among: pd.DataFrame | None) -> str:
    return f" ({_TOLD[row['told']]})" if among is not None and among["told"].nunique() > 1 else ""


def player_at_levels(row: Mapping[str, Any], among: pd.DataFrame | None = None) -> str:
    """For the row of a cell."""
    return player(row, among) + (f" ({printable(row['levels'])})" if row["levels"] else "")


def strategies_in(behaviour: Iterable[Mapping[str, Any]]) -> dict[str, str]:
    """The rule of each strategy that these rows of `Results.behaviour` may name."""
    names = (name for row in behaviour for name in (row["best_fit"], *row["candidates"].split(", ")[:5]))
    return {name: STRATEGIES[name].summary.split(";")[0] + "." for name in names if name in STRATEGIES}


def seated(game: str, seat: int, names_seat: bool = False) -> str:
    """A game, with the seat if that is not the first or if `names_seat`."""
    return printable(f"{game} ({seat_name(seat)})" if seat or names_seat else game)


def matchup(game: str, opponent: str, seat: int) -> str:
    return f"{seated(game, seat)} against {printable(opponent)}"


def printable(text: str) -> str:
    """Control characters could move a terminal's cursor, or break a figure's label."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text)
