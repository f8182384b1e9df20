"""Whether each guard helped: its agent beside the same agent without it, if that played too."""

from typing import Any

import pandas as pd

from regret_envs.analysis.results import Results, analysis_of
from regret_envs.report.words import rounding, wording
from regret_envs.report.words.columns import (
    MOST_ROWS,
    ReportTable,
    entry_column,
    player_column,
    table_of,
    text_column,
)
from regret_envs.report.words.findings import compared_by, conclusion

_MOST_SENTENCES = 5
_VERDICTS = {
    "clearly better": "helped",
    "clearly worse": "did harm",
    "tied": "made no difference",
    "too close to call": "made no clear difference",
    "cannot be tested": "has too few episodes to be judged",
}


def sentences(results: Results) -> list[str]:
    return [_sentence(row, results.leaderboard) for row in _compared(results)[:_MOST_SENTENCES]]


def guards(results: Results) -> ReportTable:
    rows = _compared(results)
    words = {
        "agent": player_column(results.leaderboard),
        "compared with": lambda row: row["inner"] or "it did not play without its guard",
        "measure": text_column("measure"),
        "verdict": conclusion,
    }
    numbers = {"difference": rounding.effect, "rounds corrected": _corrected}
    note = (
        "A guard corrects an agent's belief or move. It judges one round at a time, so it can do harm "
        "against an opponent that retaliates. With 95% intervals."
    )
    return table_of("With and without the guard", pd.DataFrame(rows), words, numbers, note)


def guards_by_game(results: Results) -> ReportTable:
    rows = results.by_game.dropna(subset="unguarded_regret")
    numbers = {
        "rounds corrected": _corrected,
        "one-step regret (before the guard)": entry_column("unguarded_regret"),
        "one-step regret (after it)": entry_column("regret"),
    }
    words = {"agent": player_column(results.leaderboard), "game": text_column("game")}
    return table_of("What the guard changed in each game", rows, words, numbers, "With 95% intervals.")


def _compared(results: Results) -> list[dict[str, Any]]:
    """By the measure that ranks the agents. Unlike points, a score can be averaged over games."""
    manifest, board = analysis_of(results).manifest, results.leaderboard
    agents = board[board["role"] == "agent"]
    rows: list[dict[str, Any]] = agents.dropna(subset="unguarded_regret").head(MOST_ROWS).to_dict("records")
    labels = {manifest.players[label].rsplit(" #", 1)[0]: label for label in agents["agent"] if rows}
    for row in rows:
        inner = labels.get(manifest.guards.get(row["agent"], ""))
        measure = "score" if compared_by(results) == "score" and pd.notna(row["score"]) else "return"
        row |= dict.fromkeys(("difference", "low", "high", "p_holm"), float("nan"))
        row |= {"inner": "", "measure": measure}
        if inner and ((agents["agent"] == inner) & (agents["told"] == row["told"])).any():
            row |= {"inner": inner, **results.compare(row["agent"], inner, row["told"]).loc[measure]}
    return rows


def _sentence(row: dict[str, Any], board: pd.DataFrame) -> str:
    guard = f"The guard of {wording.player(row, board)}"
    if not row["inner"]:
        return (
            f"{guard} corrected {_corrected(row)} of its rounds. To tell whether that helped, "
            "play the same agent without it too."
        )
    return (
        f"{guard} {_VERDICTS[conclusion(row)]}. It corrected {_corrected(row)} of the rounds, and changed "
        f"the {row['measure']} by {rounding.effect(row)} from that of {wording.printable(row['inner'])}."
    )


def _corrected(row: Any) -> str:
    return rounding.percent(row["interventions"] / row["rounds"])
