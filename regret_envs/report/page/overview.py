"""The data of the page's first two figures: each agent's standing, and the sources of its regret."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from regret_envs.analysis.results import Results, analysis_of
from regret_envs.analysis.tables.diagnoses import shares_of_sources
from regret_envs.analysis.tables.ranking import DIVISIONS
from regret_envs.report.words import baselines, findings, legend, rounding, wording

_TITLES = {
    "score": "Score",
    "return": "Points earned in an episode",
}
_DIRECTIONS = {"score": "higher is better", "return": "higher is better", "regret": "in points"}


def overview_data(results: Results, board: pd.DataFrame) -> dict[str, Any]:
    """`board` is the part of the leaderboard that the page shows."""
    measure, marks = findings.compared_by(results), baselines.marks(results)
    rows = [
        row | {"name": wording.player(row, results.leaderboard), "kind": diagnosis.regret}
        for row, diagnosis in zip(board.to_dict("records"), analysis_of(results).diagnoses, strict=False)
    ]
    players = set(findings.without_bots(results)["agent"])
    rows = [row for row in rows if row["agent"] in players] or rows
    # The baselines are drawn as marks, and not as rows too.
    rows = [row for row in rows if not (marks and findings.is_baseline(results, row))] or rows
    if measure == "regret":
        rows.sort(key=lambda row: (pd.isna(row["regret"]), row["regret"]))
    placed = [row for row in rows if pd.notna(row[measure])]
    several = len({row["division"] for row in placed}) > 1
    if measure == "score" and not marks:
        marks = {"choosing at random": 0.0, "best possible": 1.0}
    heading = wording.headings(results, board).get(measure, measure)
    title = _TITLES.get(measure, f"{heading.capitalize()} in an episode")
    has_intervals = any(pd.notna(row[f"{measure}_low"]) for row in placed)
    return {
        "title": f"{title}, with 95% intervals" if has_intervals else title,
        "hasIntervals": has_intervals,
        "axis": f"{heading} ({_DIRECTIONS[measure]})",
        "marks": [[words, score, rounding.number(score, 3)] for words, score in marks.items()],
        "standings": [
            {
                "name": row["name"] + (" (no rank)" if pd.notna(row["unranked"]) else ""),
                "group": DIVISIONS[row["division"]] if several else "",
                "ends": ends(row, measure),
                "text": rounding.entry(row, measure),
            }
            for row in placed
        ],
        "sources": list(legend.SOURCES.values()),
        "shares": [
            {
                "name": row["name"],
                "group": f"Shares of {row['kind']}",
                "parts": [[row[f"{name}_share"], text] for name, text in shares_of_sources(row).items()],
            }
            for kind in dict.fromkeys(row["kind"] for row in rows)
            for row in rows
            if row["kind"] == kind and pd.notna(row["belief_share"])
        ],
    }


def ends(row: Mapping[str, Any], measure: str) -> list[float]:
    """A mean and the ends of its interval. Without an interval, the mean stands for those too."""
    return [
        row[name] if pd.notna(row[name]) else row[measure]
        for name in (measure, f"{measure}_low", f"{measure}_high")
    ]
