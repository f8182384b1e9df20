"""Ranks that are fair, and a sentence on where each agent loses."""

from typing import Any

import numpy as np
import pandas as pd

from regret_envs.report.measures import SOURCES

DIVISIONS = {
    "unseen": "Met their opponents unseen",
    "informed": "Informed: told their opponents, or trained on them",
    "opponent": "In the opponent's seat",
    "recorded": "Recorded play",
}
_MOST_FAILURES = 0.05
_BLAME = {
    "belief": "comes from predicting the opponent wrongly",
    "action": "comes from moves that were poor even by what it believed or saw",
    "short-sightedness": "is short-sightedness: moves that were best for their round and cost it later",
    "unknown": "has no known cause, for want of its belief or the opponent's true distribution",
}


def ranked(agents: pd.DataFrame, summary: pd.DataFrame, kind: str, has_score: bool) -> pd.DataFrame:
    """The agents' table in order, with `division`, `rank`, `unranked` (why) and `diagnosis`."""
    own_cells = dict(iter(summary.groupby(["agent", "role"], sort=False)))
    everywhere = len(
        summary[(summary["role"] == "agent") & (summary["episodes"] > 0)].drop_duplicates(
            ["game", "opponent", "seat"]
        )
    )
    board = agents.copy()
    rows = [(row, own_cells[row["agent"], row["role"]]) for row in agents.to_dict("records")]
    board.insert(1, "division", [_division(row, kind) for row, _ in rows])
    board["unranked"] = [None if kind == "audit" else _why_unranked(*each, everywhere) for each in rows]
    board["diagnosis"] = [_diagnosis(*each) for each in rows]

    merit = (
        -board["total_regret"] / board["rounds"]
        if kind == "audit"
        else board["score" if has_score else "return"]
    )
    eligible = board["unranked"].isna() & board["division"].isin(["unseen", "informed"])
    ranks = merit.where(eligible).round(9).groupby(board["division"]).rank(method="min", ascending=False)
    board.insert(2, "rank", ranks.astype("Int64"))
    order = np.lexsort((-merit, ~eligible, board["division"].map(list(DIVISIONS).index)))
    return board.iloc[order].reset_index(drop=True)


def _division(row: dict[str, Any], kind: str) -> str:
    if kind == "audit":
        return "recorded"
    return "opponent" if row["role"] == "opponent" else "informed" if row["informed"] else "unseen"


def _why_unranked(row: dict[str, Any], cells: pd.DataFrame, everywhere: int) -> str | None:
    tried = row["episodes"] + row["failed"]
    if row["failed"] > _MOST_FAILURES * tried:
        return f"{row['failed']:,} of {tried:,} episodes failed"
    if row["unplayed"]:
        return f"{row['unplayed']:,} of {tried + row['unplayed']:,} episodes are not yet played"
    if not row["episodes"]:
        return "it has no results"
    if row["role"] == "agent" and (played := (cells["episodes"] > 0).sum()) < everywhere:
        return f"it has results in {played:,} of {everywhere:,} cells"
    return None


def _diagnosis(row: dict[str, Any], cells: pd.DataFrame) -> str:
    if not row["episodes"]:
        return "It finished no episode."
    if pd.isna(row["cause"]):
        return "Its regret in a whole episode is not known: that needs the responder's answer to every offer."
    scored = cells[cells["gap"].notna()] if cells["gap"].notna().any() else cells
    foreseen = scored["lookahead_regret"].notna()
    kind = "lookahead regret" if foreseen.all() else "regret" if foreseen.any() else "one-step regret"
    kind += " in hindsight" if (scored["hindsight"].dropna() == 1).all() else ""
    if row["cause"] == "none":
        return f"It has no {kind}."
    loss = scored["scored_regret"]
    worst = scored.loc[(loss / scored["range"]).idxmax()]
    share = max(row[f"{name}_share"] for name in SOURCES)
    portion = "all" if share > 0.9995 else f"{min(share, 0.99):.0%}"
    seat = f" from seat {worst['seat']}" if scored["seat"].nunique() > 1 else ""
    relative = ", for the size of the payoffs," if scored["range"].nunique() > 1 else ""
    return (
        f"It loses most{relative} in {worst['game']}{seat} against {worst['opponent']}, "
        f"{loss[worst.name]:,.2f} an episode; "
        f"{portion} of its {kind} {_BLAME[row['cause']]}."
    )
