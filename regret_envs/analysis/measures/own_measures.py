"""A user's own measures, each a function of one seat's rows in one episode."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from regret_envs._checks import Floats
from regret_envs.analysis.measures.cell_key import CellKey
from regret_envs.analysis.measures.plain_rows import named_for_users, plain_rows
from regret_envs.analysis.measures.running_sums import RunningSums
from regret_envs.analysis.measures.stored_rows import StoredRows

OwnMeasure = Callable[[pd.DataFrame], Any]


def own_measures(
    source: StoredRows, sums: RunningSums, measures: Mapping[str, OwnMeasure]
) -> dict[str, Floats]:
    """A value for each row of `sums.episodes`."""
    values, keys = {name: np.full(len(sums.episodes), np.nan) for name in measures}, list(sums.keys)
    for place, rows in _each_episode(source, sums):
        for name, measure in measures.items():
            try:
                values[name][place] = _number(measure(rows.copy()))
            except Exception as error:
                where = _described(keys[sums.episodes["cell"].iloc[place]], rows)
                raise ValueError(
                    f"the measure {name} failed on {where}: {type(error).__name__}: {error}"
                ) from error
    return values


def _each_episode(source: StoredRows, sums: RunningSums) -> Iterator[tuple[int, pd.DataFrame]]:
    """One chunk is in memory at a time, with the start of any episode that goes on in a later one."""
    episodes = pd.MultiIndex.from_frame(sums.episodes[["cell", "training_seed", "episode_id"]])
    lengths, begun = sums.episodes["rounds"].to_numpy(), defaultdict[int, list[pd.DataFrame]](list)
    for chunk in source.chunks():
        factors = source.manifest.factors
        rows = named_for_users(plain_rows([chunk], factors), factors)
        _, cells, local = sums.cells_in(chunk)
        starts = np.flatnonzero(np.append(True, np.diff(chunk.episode_id) != 0))
        seeds = rows["training_seed"].iloc[starts].fillna(-1).astype(np.int64)
        places = episodes.get_indexer(
            pd.MultiIndex.from_arrays([cells[local[starts]], seeds, chunk.episode_id[starts]])
        )
        for place, start, end in zip(places, starts, [*starts[1:], len(rows)], strict=True):
            (pieces := begun[place]).append(rows.iloc[start:end])
            if sum(map(len, pieces)) == lengths[place]:
                whole = pd.concat(pieces) if len(begun.pop(place)) > 1 else pieces[0]
                yield place, whole.reset_index(drop=True)


def _number(value: Any) -> float:
    """True counts as 1. NaN says that the episode has no such measure."""
    if not isinstance(value, Real | np.bool_) or math.isinf(value):
        shown = " ".join(repr(value).split())
        raise TypeError(
            f"it must return one finite number, or NaN, and not {type(value).__name__} {shown:.60}"
        )
    return float(value)


def _described(key: CellKey, rows: pd.DataFrame) -> str:
    seed = rows["training_seed"].iloc[0]
    details = [f"seat {key.seat}", key.levels, "" if key.told == "nothing" else f"told the {key.told}"]
    details.append("" if pd.isna(seed) else f"training seed {seed:.0f}")
    match = f"{key.agent} against {key.opponent} in {key.game}"
    return f"episode {rows['episode'].iloc[0]} of {match} ({', '.join(filter(None, details))})"
