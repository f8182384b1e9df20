"""The agents in order of rank, each with its diagnosis."""

import pandas as pd

from regret_envs.analysis.tables.diagnoses import Diagnosis


def leaderboard(ranked: pd.DataFrame, diagnoses: list[Diagnosis]) -> pd.DataFrame:
    board = ranked.copy()
    board.insert(board.columns.get_loc("unranked") + 1, "diagnosis", [each.text for each in diagnoses])
    return board
