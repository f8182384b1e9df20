"""Each agent's score on each skill, in a run of puzzles."""

from functools import cache

import pandas as pd

from regret_envs.analysis.measures.measurements import Measurements
from regret_envs.analysis.tables.layout import with_factors
from regret_envs.puzzles.position import TWINS
from regret_envs.puzzles.shortcuts import best_shortcut

_SCORE = ["score", "score_low", "score_high"]
_COLUMNS = ["agent", "skill", *_SCORE, "regret", "unusable", "pairs", "failed"]
_COLUMNS += ["shortcut", "shortcut_rule", "levels"]


def skills(run: Measurements, summary: pd.DataFrame) -> pd.DataFrame:
    """`summary` has a row for each cell. A cell of puzzles is an agent and a skill."""
    if not run.source.puzzles:
        return pd.DataFrame(columns=_COLUMNS)

    @cache
    def shortcut(skill: str, pairs: tuple[int, ...]) -> tuple[float, str | None]:
        puzzles = [twin for pair in pairs for twin in run.source.twins(skill, pair)]
        return best_shortcut(puzzles) if puzzles else (float("nan"), None)

    cells = run.cells.reindex(columns=["game", "unusable", "rounds"])
    played = run.episodes.groupby("cell")["episode_id"].agg(tuple)
    shortcuts = [shortcut(skill, played.get(cell, ())) for cell, skill in cells["game"].items()]
    table = summary[["agent", *_SCORE, "failed", "levels"]].assign(
        skill=summary["game"],
        regret=summary["avoidable_regret"] / TWINS,
        unusable=(cells["unusable"] / cells["rounds"]).to_numpy(),
        pairs=summary["episodes"],
    )
    table[["shortcut", "shortcut_rule"]] = pd.DataFrame(shortcuts)
    return with_factors(table[_COLUMNS], run)
