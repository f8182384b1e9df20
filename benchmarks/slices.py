"""Many small runs for the price of one: each slice of a run's episodes is read as an agent of its own."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from regret_envs.analysis.analysis import Analysis
from regret_envs.analysis.measures.row_chunk import MachineFaced, RowChunk
from regret_envs.analysis.measures.stored_rows import StoredRows


class SlicedRows(StoredRows):
    """The first `slices` slices, of `episodes` episodes each. A slice's agent is called "LABEL/NUMBER"."""

    def __init__(self, folder: Path, episodes: int, slices: int) -> None:
        super().__init__([folder])
        self._episodes, self._slices = episodes, slices
        for label, variants in list(self.manifest.variants.items()):
            self.manifest.variants |= dict.fromkeys(self._labels(label), variants)

    def chunks(self) -> Iterator[RowChunk]:
        for whole in super().chunks():
            if rows := np.count_nonzero(whole.episode_id < self._episodes * self._slices):
                number = (whole.episode_id[:rows] // self._episodes).astype(np.int32)
                labels = pa.DictionaryArray.from_arrays(number, self._labels(whole.first("agent")))
                machines: Any = {
                    kind: faced._replace(round=faced.round[:rows], node=faced.node[:rows])
                    for kind, faced in whole.machines.items()
                    if isinstance(faced, MachineFaced)
                }
                table = whole.table[:rows].set_column(
                    whole.table.column_names.index("agent"), "agent", labels
                )
                yield replace(whole, table=table, episode_id=whole.episode_id[:rows], machines=machines)

    def _labels(self, label: str) -> list[str]:
        return [f"{label}/{number}" for number in range(self._slices)]


def sliced(folder: Path, episodes: int, slices: int) -> Analysis:
    return Analysis(SlicedRows(folder, episodes, slices))
