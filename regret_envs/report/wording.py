"""How numbers and caveats are put, the same in the terminal, the figures and the page."""

import re
from collections.abc import Mapping
from typing import Any

import pandas as pd

from regret_envs.report.results import Results

ABSENT = "–"
# Okabe and Ito's colours, which stay apart under colour blindness. Dashes tell the lines apart too.
SERIES = {
    "regret": ("regret", "#000000", ()),
    "lookahead_regret": ("lookahead regret", "#D55E00", (1, 1.5)),
    "tight_bound": ("tight bound", "#56B4E9", (4, 2)),
    "bound": ("bound", "#0072B2", ()),
    "prediction_error": ("prediction error", "#E69F00", ()),
    "policy_error": ("policy error", "#009E73", (4, 2)),
    "policy_mismatch": ("policy mismatch", "#CC79A7", (1, 1.5)),
}
SOURCES = {
    "belief": ("belief", "#E69F00"),
    "action": ("action", "#0072B2"),
    "short_sightedness": ("short-sightedness", "#009E73"),
    "unknown": ("unknown", "#BBBBBB"),
}
NO_GUARANTEE = "no guarantee"
_HEADINGS = {
    "score": "score",
    "return": "return",
    "regret": "one-step regret",
    "lookahead_regret": "lookahead regret",
    "bound": "bound",
    "coverage": "coverage",
    "total_regret": "total regret",
    "cause": "cause",
    "dominant": "dominant term",
    "episodes": "episodes",
    "failed": "failed",
    "input_tokens": "tokens in",
    "output_tokens": "tokens out",
}


def number(value: Any, digits: int = 2) -> str:
    if pd.isna(value):
        return ABSENT
    return f"{value:.3g}" if abs(value) >= 1e9 else f"{round(value, digits) + 0.0:,.{digits}f}"


def percent(value: Any) -> str:
    """Only a whole share is shown as 100%."""
    if pd.isna(value):
        return ABSENT
    return "100%" if abs(value - 1) < 1e-12 else f"{min(value, 0.999) if value < 1 else value:.1%}"


def mean_and_margin(row: Mapping[str, Any], name: str, digits: int = 2) -> tuple[str, str]:
    margin = row[f"{name}_high"] - row[name]
    return number(row[name], digits), "" if pd.isna(margin) else f"± {number(margin, digits)}"


def entry(row: Mapping[str, Any], name: str) -> tuple[str, str]:
    """A table's cell, and its margin if it has one."""
    if f"{name}_high" in row:
        return mean_and_margin(row, name, 3 if name == "score" else 2)
    if name in ("cause", "dominant"):
        return ABSENT if pd.isna(row[name]) else row[name].replace("_", " "), ""
    if name == "coverage":
        return percent(row[name]), ""
    return number(row[name], 0 if pd.isna(row[name]) or row[name] % 1 == 0 else 2), ""


def headings(table: pd.DataFrame, is_audit: bool) -> dict[str, str]:
    """The columns that have something to show, with their headings."""
    shown = {name: text for name, text in _HEADINGS.items() if name in table and table[name].notna().any()}
    if not table["failed"].any():
        del shown["failed"]
    if not is_audit:
        shown.pop("total_regret", None)
    if "bound" in shown and not table["bound_valid"].all():
        shown["bound"] += f" ({NO_GUARANTEE})"
    if "regret" in shown and (table["hindsight"].dropna() == 1).all():
        shown["regret"] = "regret in hindsight"
    return shown


def player(row: Mapping[str, Any]) -> str:
    return printable(row["agent"]) + (" (as opponent)" if row["role"] == "opponent" else "")


def matchup(game: str, opponent: str, seat: int) -> str:
    return printable(f"{game} against {opponent}" + (f", from seat {seat}" if seat else ""))


def printable(text: str) -> str:
    """Control characters could move a terminal's cursor, or break a figure's label."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text)


def notes(results: Results) -> list[str]:
    """What a reader must know before quoting the leaderboard."""
    board, found = results.leaderboard, []
    if board["score"].notna().any():
        found.append(
            "A score is 1 for the best play by an agent that is told the opponent, and 0 for uniform play. "
            "An agent that must find the opponent out cannot in general reach 1."
        )
    if board["hindsight"].any():
        found.append(
            "Where the opponent's distribution is not known, regret is in hindsight: it is measured against "
            "the move that was made, which overstates it on average."
        )
    if not board["bound_valid"].all():
        found.append(f"Under the reference {results.reference} the bound is {NO_GUARANTEE}.")
    if board["method"].nunique() > 1:
        found.append(
            "These models' probabilities come from different methods, and are not the same kind of number."
        )
    if board["drift_alarm"].any():
        found.append("An opponent set off the drift alarm: the confidence bound of that cell does not hold.")
    return found
