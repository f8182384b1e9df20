"""A log's wanted columns as text, by our keys. Each distinct text is interpreted once."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import Any, NoReturn

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from regret_envs._checks import Bools, Ints, require_within_limit
from regret_envs.logs.formats.keys import mirrored
from regret_envs.logs.formats.log_file import BATCH, LogFile

# It stands before the cause, in place of a cell that could not be read. A filter may yet drop that row.
UNREADABLE = "\x00\x1e"
AtOnce = Callable[[pa.Array], NDArray[Any] | None]  # a faster reader of all the texts, where it applies


@dataclass(frozen=True)
class TextTable:
    """
    Attributes:
        names: for each key, the file's name for its column.
        rows: each row's number in the file.
        lists: where rows were unpacked from lists, the number of each row's list. A list is one match.
        has_lists: whether those were lists of moves, and not of objects.
    """

    file: LogFile
    names: dict[str, str]
    rows: Ints
    texts: dict[str, pa.DictionaryArray] = field(repr=False)
    lists: Ints | None = None
    has_lists: bool = False

    def __len__(self) -> int:
        return len(self.rows)

    def __contains__(self, key: str) -> bool:
        return key in self.texts

    def take(self, places: Ints) -> "TextTable":
        texts = {key: column.take(places) for key, column in self.texts.items()}
        lists = None if self.lists is None else self.lists[places]
        return replace(self, rows=self.rows[places], texts=texts, lists=lists)

    def without(self, keys: Iterable[str]) -> "TextTable":
        dropped = set(keys)
        return replace(self, texts={key: each for key, each in self.texts.items() if key not in dropped})

    def from_the_other_seat(self) -> "TextTable":
        """Rows that are written from the second seat's side, under the keys of the first's."""
        names, texts = (
            {mirrored(key): value for key, value in each.items()} for each in (self.names, self.texts)
        )
        return replace(self, names=names, texts=texts)

    def distinct(self, key: str) -> tuple[Ints, pa.StringArray]:
        """A column's distinct texts in order of appearance, and each row's place among them."""
        codes, used = pd.factorize(self.texts[key].indices.to_numpy())
        return codes, self.texts[key].dictionary.take(used)

    def read(self, key: str, reader: Callable[[str], Any], at_once: AtOnce | None = None) -> NDArray[Any]:
        """The value of each row's cell. A `ValueError` from `reader` gains the row and the column."""
        codes, texts = self.distinct(key)
        if at_once and (plain := at_once(texts)) is not None:
            require_within_limit(len(self) * plain[0].size, "the log")
            return plain[codes]
        pieces = []
        for first in range(0, len(texts), BATCH):
            values: list[Any] = []
            try:
                for text in texts[first : first + BATCH].to_pylist():
                    values.append(reader(text))
            except ValueError as error:
                self.fail(self.rows[(codes == first + len(values)).argmax()], key, str(error))
            pieces.append(np.array(values))
            require_within_limit(len(self) * pieces[-1][0].size, "the log")
        return np.concatenate(pieces)[codes]

    def unreadable(self, key: str) -> Bools:
        column = self.texts[key]
        is_marked = pc.match_substring(column.dictionary, UNREADABLE).to_numpy(zero_copy_only=False)
        return is_marked[column.indices.to_numpy()] if is_marked.any() else np.zeros(len(self), np.bool_)

    def refuse_unreadable(self) -> None:
        for key, column in self.texts.items():
            if (marked := self.unreadable(key)).any():
                place = earliest(marked, self.rows)
                self.fail(self.rows[place], key, column[place].as_py().split(UNREADABLE)[1])

    def refuse(self, wrong: Bools, key: str, cause: Callable[[int], str]) -> None:
        """Raise for the earliest of the `wrong` rows, if there is one."""
        if wrong.any():
            place = earliest(wrong, self.rows)
            self.fail(self.rows[place], key, cause(place))

    def fail(self, row: int, key: str, cause: str) -> NoReturn:
        # A hand whose cells are all new looks like the header of another table.
        if "actions" not in self.names and (better := self.file.explain(int(row))):
            raise ValueError(f"{self.file.path}, row {row}: {better}") from None
        column = self.names.get(key) or self.names.get(mirrored(key)) or self.names["action"]
        raise ValueError(f"{self.file.path}, row {row}, column {column}: {cause}") from None


def earliest(chosen: Bools, rows: Ints) -> int:
    """The place of the chosen row that comes first in the file."""
    return int(np.flatnonzero(chosen)[rows[chosen].argmin()])
