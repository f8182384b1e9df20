"""Keeping some of a log's rows."""

import math
import operator
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from regret_envs._checks import Bools
from regret_envs.logs.formats.cell_text import amount, as_text, is_blank, is_number, tidy
from regret_envs.logs.formats.text_table import TextTable
from regret_envs.logs.parse.names import match_id
from regret_envs.logs.parse.numbering import numbered

_ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_SUBJECT = re.compile(r"(.*?)\s*(!=|<=|>=|<|>|=|)\s*", re.DOTALL)
_SHOWN = 20


class RowCondition(NamedTuple):
    """`=` holds for any of the values, and the other signs must hold for all."""

    column: str
    sign: str
    values: tuple[str, ...]

    def __str__(self) -> str:
        return f"{self.column}{self.sign}{' or '.join(self.values)}"

    def holds(self, table: TextTable, key: str) -> Bools:
        """For each row of the column that `table` has under `key`."""
        comma = table.file.decimal_comma
        if self.sign in _ORDERS:
            amounts = table.read(key, lambda cell: amount(cell, comma))
            bounds = (amount(value, False) for value in self.values)
            return np.asarray(np.all([_ORDERS[self.sign](amounts, bound) for bound in bounds], axis=0))
        is_exact = table.names[key] == table.names.get("match")
        codes, texts = table.distinct(key)
        spellings = [_spelling(text, comma, is_exact) for text in texts.to_pylist()]
        wanted = {value: _spelling(value, False, is_exact) for value in self.values}
        asks_for_blanks = "" in wanted.values()
        if self.sign == "=" and not set(wanted.values()) & set(spellings) and not asks_for_blanks:
            shown = ", ".join(repr(text[:40]) for text in texts[:_SHOWN].to_pylist())
            raise ValueError(
                f"{table.file.path} has no row where {self}: "
                f"that column holds {shown}{', …' * (len(texts) > _SHOWN)}"
            )
        values = set(wanted.values())
        equal = np.array([each in values or (asks_for_blanks and is_blank(each)) for each in spellings])
        kept: Bools = equal[codes] == (self.sign == "=")
        return kept


def conditions(where: Mapping[str, Any]) -> list[RowCondition]:
    """From `{"game": "stag-hunt", "model": ["a", "b"], "offer>=": 0}`."""
    found = []
    for subject, wanted in where.items():
        parts = _SUBJECT.fullmatch(subject)
        assert parts
        several = isinstance(wanted, Iterable) and not isinstance(wanted, str)
        values = tuple(sorted(as_text(value).strip() for value in (wanted if several else [wanted])))
        found.append(RowCondition(parts[1].strip(), parts[2] or "=", values))
        if not values or (parts[2] in _ORDERS and not all(map(is_number, values))):
            raise ValueError(f"where needs a {'number' if values else 'value'} after {subject}")
    return sorted(found)


def meets(table: TextTable, conditions: Sequence[RowCondition], option: str) -> Bools:
    """The rows that meet all the conditions of an option."""
    met: Bools = np.all([each.holds(table, f"{option}:{n}") for n, each in enumerate(conditions)], axis=0)
    return met


def filtered(table: TextTable, conditions: Sequence[RowCondition]) -> tuple[TextTable, dict[str, Any]]:
    """The rows that are kept; and under `follows_a_gap`, those whose round before is not."""
    if not conditions:
        return table, {}
    kept = meets(table, conditions, "where")
    if not kept.any():
        raise ValueError(f"{table.file.path} has no row where {' and '.join(map(str, conditions))}")
    rest = table.without(key for key in table.texts if key.startswith("where:")).take(np.flatnonzero(kept))
    if "round" not in table:
        return rest, {}
    rounds = table.read("round", lambda cell: amount(cell, True) if is_number(cell) else math.nan)
    owners = [np.tile(table.distinct(key)[0], 2) for key in ("match", "agent", "opponent") if key in table]
    now, earlier = numbered([*owners, np.concatenate([rounds, rounds - 1])]).reshape(2, -1)
    return rest, {"follows_a_gap": np.isin(earlier[kept], now[~kept])}


def _spelling(text: str, decimal_comma: bool, is_exact: bool) -> str | float:
    """One value for 1 and 1.0, and for texts that differ in case. Long ids are too long for a float."""
    if is_exact:
        return tidy(text) and match_id(text)
    with suppress(ValueError):
        if not math.isnan(value := amount(text, decimal_comma)) and abs(value) < 2**53:
            return value
    return tidy(text).casefold()
