"""Ranks that are fair, with the range of ranks that the episodes cannot rule out."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from regret_envs.analysis.measures.cell_key import PLAYER
from regret_envs.analysis.measures.measurements import Measurements
from regret_envs.analysis.statistics.cell_groups import MATCHUP, CellGroups
from regret_envs.analysis.statistics.comparison import DIFFERENCE, tested
from regret_envs.analysis.statistics.intervals import LEVEL, holm
from regret_envs.analysis.statistics.variance import Contrasts
from regret_envs.analysis.tables.compare import side_by_side
from regret_envs.analysis.tables.layout import measures_last
from regret_envs.analysis.tables.summary import summarise

DIVISIONS = {
    "pool": "Told the pool of opponents",
    "unseen": "Told nothing about their opponents",
    "told": "Told their opponent",
    "informed": "Informed: knew their opponents, or trained on them",
    "opponent": "In the opponent's seat",
    "recorded": "Recorded play",
}
_MOST_FAILURES = 0.05
_MOST_COMPARED = 1_000  # agents in a division; the pairs grow as the square of this
_COMPARISON = [
    "first",
    "second",
    "division",
    "told",
    "measure",
    "difference",
    "low",
    "high",
    "p_value",
    "p_holm",
]


class Ranking(NamedTuple):
    """The agents' table in order, with its ranks; and a comparison of every two that share a ranking."""

    board: pd.DataFrame
    comparisons: pd.DataFrame


def ranked(run: Measurements) -> Ranking:
    cells, kind = run.cells, run.manifest.settings.kind
    agents = summarise(run, PLAYER, {"reference": run.source.reference})
    matchup = [*MATCHUP, "told"]
    played = cells[(cells["role"] == "agent") & (cells["episodes"] > 0)]
    everywhere = played.drop_duplicates(matchup)["told"].value_counts()
    met = played.drop_duplicates(["agent", *matchup]).groupby(["agent", "told"]).size().to_dict()
    has_score = bool((cells.loc[cells["role"] == "agent", "gap"] > 0).any())
    board, measure = agents.copy(), "score" if has_score else "return"
    rows = agents.to_dict("records")
    board.insert(1, "division", [_division(row, kind) for row in rows])
    board["unranked"] = [
        None
        if kind == "audit"
        else _why_unranked(
            row, met.get((row["agent"], row["told"]), 0), everywhere.get(row["told"], 0), measure
        )
        for row in rows
    ]

    merit = -board["total_regret"] / board["rounds"] if kind == "audit" else board[measure]
    eligible = board["unranked"].isna() & ~board["division"].isin(["opponent", "recorded"])
    among = [board["division"], board["told"]]
    ranks = merit.where(eligible).round(9).groupby(among).rank(method="min", ascending=False)
    board.insert(2, "rank", ranks.astype("Int64"))
    order = np.lexsort((-merit, ~eligible, board["told"], board["division"].map(list(DIVISIONS).index)))
    board = board.iloc[order].reset_index(drop=True)

    board["rank_low"] = board["rank_high"] = pd.Series(pd.NA, board.index, "Int64")
    comparisons = []
    for (division, told), rivals in board[board["rank"].notna()].groupby(["division", "told"], sort=False):
        if len(rivals) <= _MOST_COMPARED:
            pairs = _every_pair(run, rivals, measure)
            comparisons.append(pairs.assign(division=division, told=told, measure=measure)[_COMPARISON])
            if rivals["no_interval"].isna().all():
                board.loc[rivals.index, ["rank_low", "rank_high"]] = _rank_ranges(len(rivals), pairs)
    comparisons = [pairs for pairs in comparisons if len(pairs)]
    return Ranking(
        measures_last(board, run),
        pd.concat(comparisons or [pd.DataFrame(columns=_COMPARISON)], ignore_index=True),
    )


def _every_pair(run: Measurements, rivals: pd.DataFrame, measure: str) -> pd.DataFrame:
    cells = run.cells
    places = pd.MultiIndex.from_frame(rivals[PLAYER]).get_indexer(pd.MultiIndex.from_frame(cells[PLAYER]))
    groups = CellGroups(cells[places >= 0], run.episodes, places[places >= 0])
    pairs = np.transpose(np.triu_indices(len(rivals), 1))
    found = pd.DataFrame(tested(groups.estimate(groups.ratio(measure), Contrasts(pairs, DIFFERENCE))))
    first, second = rivals["agent"].to_numpy()[pairs.T]
    # An agent that fails where it would have lost, as with a bad card, must gain nothing by it.
    for at in np.flatnonzero((rivals["failed"] > 0).to_numpy()[pairs].any(axis=1)):
        both = side_by_side(run, cells[np.isin(places, pairs[at])], second[at])
        if both.episodes[0]:  # runs with other seeds share none
            found.loc[at] = pd.DataFrame(tested(both.difference(measure))).iloc[0]
    return found.assign(first=first, second=second, p_holm=holm(found["p_value"].to_numpy()))


def is_a_clear_lead(pairs: pd.DataFrame) -> pd.Series:
    """On the episodes that both finished, the agent with the higher mean may be behind."""
    return (pairs["p_holm"] < LEVEL) & (pairs["difference"] > 0)


def _rank_ranges(agents: int, pairs: pd.DataFrame) -> Any:
    """An agent ranks below all that surely beat it, and above all that it surely beats."""
    better, worse = (each[is_a_clear_lead(pairs)] for each in np.triu_indices(agents, 1))
    return np.array(
        [1 + np.bincount(worse, minlength=agents), agents - np.bincount(better, minlength=agents)]
    ).T


def _division(row: dict[str, Any], kind: str) -> str:
    if kind == "audit":
        return "recorded"
    if row["role"] == "opponent":
        return "opponent"
    if row["told"] == "opponent":
        return "told"
    return "informed" if row["informed"] else "pool" if row["told"] == "pool" else "unseen"


def _why_unranked(row: dict[str, Any], played: int, everywhere: int, measure: str) -> str | None:
    tried = row["episodes"] + row["failed"]
    if row["failed"] > _MOST_FAILURES * tried:
        return f"{row['failed']:,} of {tried:,} episodes failed"
    if row["unplayed"]:
        return f"{row['unplayed']:,} of {tried + row['unplayed']:,} episodes are not yet played"
    if not row["episodes"]:
        return "it has no results"
    if row["role"] == "agent" and played < everywhere:
        return f"it has results in {played:,} of {everywhere:,} cells"
    if row["told"] == "pool" and row["informed"] and pd.isna(row[measure]):
        return "it knows more than the pool, so it has no score"
    return None
