"""A few whole episodes of each cell, kept while the rows go by, for the page to show move by move."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from regret_envs._checks import Floats, Ints
from regret_envs.analysis.measures.recorded_episode import RecordedEpisode, recorded_episodes
from regret_envs.analysis.measures.row_chunk import RowChunk
from regret_envs.analysis.measures.stored_rows import StoredRows

CHARTED_CELLS = 2_000  # the page shows no more cells than this
_ROUNDS = 80_000  # about how many are kept in all
_MOST_EPISODES, _SHORTEST, _LONGEST = 20, 20, 500


class KeptEpisode(NamedTuple):
    """An episode or, of a long one, the rounds around its costliest."""

    rounds: RecordedEpisode
    is_whole: bool
    identity: tuple[int | None, int]  # its training seed and its `episode_id`


class KeptEpisodes:
    """For each cell, the episode with its costliest round, and as many of its first episodes as fit.

    Pairs of puzzles are short, and a reader wants those that went wrong. So more are kept, and only those.
    """

    def __init__(self, source: StoredRows) -> None:
        cells = min(sum(len(cell.certified) for cell in source.manifest.cells), CHARTED_CELLS) or 1
        self._longest = int(np.clip(_ROUNDS // cells, _SHORTEST, _LONGEST))
        self._only_costly = bool(source.manifest.puzzles)
        fitting = _ROUNDS // (cells * min(source.rounds, self._longest)) - 1
        self._room = fitting if self._only_costly else min(fitting, _MOST_EPISODES)
        self._first: dict[int, list[KeptEpisode]] = defaultdict(list)
        self._costliest: dict[int, KeptEpisode] = {}
        self._highest = np.full(CHARTED_CELLS, -np.inf)

    def of(self, cell: int) -> list[KeptEpisode]:
        """The costliest comes first."""
        if (costliest := self._costliest.get(cell)) is None:
            return []
        others = {each.identity: each for each in reversed(self._first[cell])}
        others.pop(costliest.identity, None)
        return [costliest, *reversed(others.values())]

    def add(self, chunk: RowChunk, cell: Ints, values: dict[str, Floats]) -> None:
        """`cell` has each row's cell, and `values` its measures."""
        starts = np.flatnonzero(np.append(True, np.diff(chunk.episode_id) != 0))
        ends, owner, cost = np.append(starts[1:], len(cell)), cell[starts], np.nan_to_num(values["loss"])
        highest, total = np.maximum.reduceat(cost, starts), np.add.reduceat(cost, starts)
        shown = np.flatnonzero(owner < CHARTED_CELLS)
        by_cost = shown[np.lexsort((-total[shown], -highest[shown], owner[shown]))]
        in_order = shown[np.argsort(owner[shown], kind="stable")]
        cells, places, counts = np.unique(owner[in_order], return_index=True, return_counts=True)

        spans: list[tuple[int, int, bool]] = []  # the episode, its first row to keep, and whether costliest
        for number, place, count in zip(cells.tolist(), places.tolist(), counts.tolist(), strict=True):
            if highest[episode := by_cost[place]] > self._highest[number]:
                self._highest[number] = highest[episode]
                peak = starts[episode] + cost[starts[episode] : ends[episode]].argmax()
                start = max(min(peak - self._longest // 2, ends[episode] - self._longest), starts[episode])
                spans.append((episode, start, True))
            own, wanted = in_order[place : place + count], max(self._room - len(self._first[number]), 0)
            own = own[highest[own] > 0] if self._only_costly else own
            spans += [(episode, starts[episode], False) for episode in own[:wanted]]
        if not spans:
            return
        kept = [np.arange(start, min(start + self._longest, ends[episode])) for episode, start, _ in spans]
        seed, recorded = chunk.first("training_seed"), recorded_episodes(chunk, values, kept)
        for (episode, start, is_costliest), rounds in zip(spans, recorded, strict=True):
            is_whole = rounds.round[0] == 0 and len(rounds.round) == ends[episode] - starts[episode]
            found = KeptEpisode(rounds, bool(is_whole), (seed, int(chunk.episode_id[start])))
            if is_costliest:
                self._costliest[owner[episode]] = found
            else:
                self._first[owner[episode]].append(found)
