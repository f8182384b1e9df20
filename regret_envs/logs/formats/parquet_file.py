"""Logs in Parquet."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.dataset as ds

from regret_envs.logs.formats.log_file import BATCH, CellBatch, LogFile

PARQUET = (".parquet", ".pq")


class ParquetFile(LogFile):
    """One file, or a folder of parts. A subfolder such as `treatment=a` adds its column."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        parts = list(map(str, files_of(path)))
        options = {"partitioning": "hive", "partition_base_dir": str(path)} if path.is_dir() else {}
        found = ds.dataset(parts, **options)
        schemas = [found.schema, *(part.physical_schema for part in found.get_fragments())]
        schema = pa.unify_schemas(schemas, promote_options="permissive") if path.is_dir() else None
        self._dataset = ds.dataset(parts, schema, **options)
        self.header = self._dataset.schema.names

    def batches_of(self, columns: Sequence[int]) -> Iterator[CellBatch]:
        self.check_length(self._dataset.count_rows())
        names, first = [self.header[column] for column in columns], 1
        for batch in self._dataset.to_batches(list(set(names)), batch_size=8 * BATCH, use_threads=False):
            yield CellBatch(range(first, first + len(batch)), [self._cells(batch, name) for name in names])
            first += len(batch)

    def _cells(self, batch: pa.RecordBatch, name: str) -> Sequence[Any]:
        column = batch[name]
        if pa.types.is_float16(column.type):  # so that 0.3 is not 0.300048828125
            return list(column.to_numpy(zero_copy_only=False))
        try:
            return list(column.to_pylist(maps_as_pydicts="strict" if "map<" in str(column.type) else None))
        except KeyError:
            raise ValueError(f"{self.path}, column {name}: one of its maps has a key twice") from None


def files_of(path: Path) -> list[Path]:
    """The file itself, or a folder's Parquet parts in order: part-2 comes before part-10."""
    if not path.is_dir():
        return [path]
    parts = [
        part
        for part in path.rglob("*")
        if part.suffix.lower() in PARQUET
        and part.is_file()
        and not any(name.startswith((".", "_")) for name in part.relative_to(path).parts)
    ]
    if not parts:
        raise ValueError(
            f"{path} is a folder with no Parquet parts: name one file, or join its files into one"
        )
    return sorted(parts, key=lambda part: re.sub(r"\d+", lambda found: found[0].zfill(20), str(part)))
