"""Cells that each have one level of a factor. A run's are so already, and an audit's must be split."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from regret_envs._checks import Ints
from regret_envs.analysis.measures.sums_by_level import SumsByLevel
from regret_envs.store.levels import factor_column

_EPISODE, _SLIPS = ["cell", "episode_id"], ["slips_expected", "slips_seen"]


class CellsByLevel(NamedTuple):
    """`cells` has a column for each of `factors`.

    `is_whole` is false for a factor whose level changes within a match. A row of `episodes` is then the
    rounds of one match at one level, so only means over rounds make sense.
    """

    cells: pd.DataFrame
    episodes: pd.DataFrame
    factors: list[str]
    is_whole: bool = True


def split_by_level(cells: pd.DataFrame, episodes: pd.DataFrame, sums: SumsByLevel) -> list[CellsByLevel]:
    """An audit's factors that never change within a match come first, and together."""
    segments = sums.table
    row = pd.MultiIndex.from_frame(episodes[_EPISODE]).get_indexer(
        pd.MultiIndex.from_frame(segments[_EPISODE])
    )
    steady, changing = {}, []
    for factor in sums.factors:
        codes, names = pd.factorize(sums.levels[factor], sort=True)
        level, of_the_episode = codes[segments["levels"]], np.zeros(len(episodes), np.int64)
        of_the_episode[row] = level
        if (of_the_episode[row] == level).all():
            steady[factor] = of_the_episode, names
        else:
            keys = [*_EPISODE, "training_seed", "levels"]
            parts = segments.assign(levels=level).groupby(keys, sort=False)
            summed = parts.sum().where(parts.count().eq(parts.size(), axis=0)).reset_index()
            changing.append(_split(cells, summed, {factor: (summed["levels"].to_numpy(), names)}))
    return [_split(cells, episodes, steady), *(each._replace(is_whole=False) for each in changing)]


def _split(
    cells: pd.DataFrame, episodes: pd.DataFrame, levels: dict[str, tuple[Ints, pd.Index]]
) -> CellsByLevel:
    """`levels` has each episode's place in a factor's names, or -1."""
    codes = {factor_column(factor): level for factor, (level, _) in levels.items()}
    grouped = episodes[["cell", "rounds"]].assign(**codes).groupby(["cell", *codes])
    parts = grouped["rounds"].agg(episodes="size", rounds="sum").reset_index()
    for factor, (_, names) in levels.items():
        parts[factor_column(factor)] = np.array([*names, None])[parts[factor_column(factor)]]
    split = parts.join(cells.drop(columns=["episodes", "rounds"]), on="cell")
    share = parts["rounds"] / parts["cell"].map(cells["rounds"])
    split[_SLIPS] = split[_SLIPS].mul(share, axis=0)
    return CellsByLevel(split, episodes.assign(cell=grouped.ngroup()), list(levels))
