"""Keeping some of a log's rows."""

import math
import operator
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from regret_envs._checks import Bools
from regret_envs.logs.formats.cell_text import amount, as_text, is_blank, is_number, tidy
from regret_envs.logs.formats.keys import SECOND_MOVE_KEYS, kind_of
from regret_envs.logs.formats.text_table import TextTable
from regret_envs.logs.parse.action_labels import FLOAT_ERROR
from regret_envs.logs.parse.dropped_rows import DroppedRows
from regret_envs.logs.parse.names import match_id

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

    def holds(self, table: TextTable, key: str, notes: list[str]) -> Bools:
        """For each row of the column under `key`. A cell that cannot be read does not rule its row out."""
        comma, is_exact = table.file.decimal_comma, table.names[key] == table.names.get("match")
        if self.sign in _ORDERS:
            bounds = [amount(value, False) for value in self.values]
            return table.read(key, partial(_in_order, sign=self.sign, bounds=bounds, decimal_comma=comma))
        codes, texts = table.distinct(key)
        wanted = {value: _spelling(value, False, is_exact) for value in self.values}
        targets = [each for each in wanted.values() if isinstance(each, float)]
        spellings = [_snapped(_spelling(text, comma, is_exact), targets) for text in texts.to_pylist()]
        is_unreadable, asks_for_blanks = table.unreadable(key), "" in wanted.values()
        present = set(spellings)
        absent = [value for value, each in wanted.items() if each != "" and each not in present]
        if absent and not is_unreadable.any():
            shown = ", ".join(repr(text[:40]) for text in texts[:_SHOWN].to_pylist())
            holds = f"that column holds {shown}{', …' * (len(texts) > _SHOWN)}"
            if self.sign == "=" and len(absent) == len(wanted):
                raise ValueError(f"{table.file.path} has no row where {self}: {holds}")
            notes.append(f"No row has {self.column}={' or '.join(absent)}: {holds}.")
        values = set(wanted.values())
        equal = np.array([each in values or (asks_for_blanks and is_blank(each)) for each in spellings])
        return np.asarray((equal[codes] == (self.sign == "=")) | is_unreadable)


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


def meets(table: TextTable, conditions: Sequence[RowCondition], option: str, notes: list[str]) -> Bools:
    """The rows that meet all the conditions of an option.

    A cell that cannot be read is an error, unless another condition rules out its row.
    """
    keyed = {f"{option}:{number}": each for number, each in enumerate(conditions)}
    met: Bools = np.all([each.holds(table, key, notes) for key, each in keyed.items()], axis=0)
    if met.any():
        left = table.without(table.texts.keys() - keyed).take(np.flatnonzero(met))
        left.refuse_unreadable()
        for key in (key for key, each in keyed.items() if each.sign in _ORDERS):
            left.read(key, partial(amount, decimal_comma=table.file.decimal_comma))
    return met


def kept_rows(table: TextTable, conditions: Sequence[RowCondition], notes: list[str]) -> Bools:
    if not (kept := meets(table, conditions, "where", notes)).any():
        raise ValueError(f"{table.file.path} has no row where {' and '.join(map(str, conditions))}")
    return kept


def filtered(
    table: TextTable, conditions: Sequence[RowCondition], players: int, notes: list[str]
) -> tuple[TextTable, DroppedRows | None]:
    """The rows that are kept; and the others, if there are any."""
    if not conditions:
        return table, None
    kept = kept_rows(table, conditions, notes)
    table = table.without(key for key in table.texts if kind_of(key) == "where")
    if kept.all():
        return table, None
    dropped = DroppedRows(table, kept)
    if not any(key in table for key in SECOND_MOVE_KEYS) and (lone := dropped.drop_lone_partners(players)):
        notes.append(f"--where dropped a partner's row in the same round, so {lone:,} more had to go.")
    return table.take(np.flatnonzero(dropped.kept)), dropped


def _in_order(cell: str, sign: str, bounds: Sequence[float], decimal_comma: bool) -> bool:
    try:
        value = _snapped(amount(cell, decimal_comma), bounds)
    except ValueError:
        return True
    return all(_ORDERS[sign](value, bound) for bound in bounds)


def _snapped(value: Any, targets: Sequence[float]) -> Any:
    """0.2 for 0.19999999999999996, or for a float32's 0.2, if 0.2 is what was asked for."""
    if isinstance(value, float) and not value.is_integer():
        for target in targets:
            if math.isclose(value, target, rel_tol=1e-14) or (
                math.isclose(value, target, rel_tol=FLOAT_ERROR) and value == float(np.float32(target))
            ):
                return target
    return value


def _spelling(text: str, decimal_comma: bool, is_exact: bool) -> str | float:
    """One value for 1 and 1.0, and for texts that differ in case. Long ids are too long for a float."""
    if is_exact:
        return tidy(text) and match_id(text)
    with suppress(ValueError):
        if not math.isnan(value := amount(text, decimal_comma)) and abs(value) < 2**53:
            return value
    return tidy(text).casefold()
