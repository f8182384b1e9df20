"""Unpacking rows that hold a whole match, as lists of moves, into a row for each round."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from regret_envs._checks import Ints
from regret_envs.logs.formats.cell_text import as_text, is_blank, is_number
from regret_envs.logs.formats.keys import ANSWER_KEYS, PREFIXES, kind_of
from regret_envs.logs.formats.literals import JOINED, structure
from regret_envs.logs.formats.log_file import BATCH
from regret_envs.logs.formats.text_table import TextTable
from regret_envs.logs.parse.action_labels import LEAVE_OUT, ActionLabels, NoSuchMove
from regret_envs.logs.parse.repayment_codes import RepaymentCodes

_EACH_ROUND = ("action", "policy", "belief", "prediction", "reaction", "reward", "round", *ANSWER_KEYS)
_SEPARATOR = re.compile(r"[,;|\s]+")
MoveReader = ActionLabels | RepaymentCodes
_Splitter = Callable[[str], list[str] | None]


def moves_in(cell: str, labels: Sequence[MoveReader]) -> list[str] | None:
    """The moves in `['C', 'D']`, `C D` or `CD`; None for a cell that is no list of either seat's moves."""
    if any(each.find(cell) is not None for each in labels):
        return None
    if (items := _items(cell)) is not None:
        return items
    # Digits are not split, for 10 or 0,5 could be one amount.
    for items in (_SEPARATOR.split(cell.strip()), list(cell.strip())):
        kinds = set(items)
        if len(items) > 1 and not any(map(is_number, kinds)):
            known = sum(any(each.find(item) is not None for each in labels) for item in kinds)
            if known == len(kinds):
                return items
    return None


def holds_lists(table: TextTable, labels: Sequence[MoveReader]) -> bool:
    return any(moves_in(text.as_py(), labels) is not None for text in table.distinct("action")[1])


def unpacked(table: TextTable, labels: Sequence[MoveReader]) -> TextTable:
    """One number for a match's reward is its total, and goes under the key `total`."""
    keys = sorted(
        (key for key in table.texts if key.removeprefix("opponent_") in _EACH_ROUND), key="action".__ne__
    )
    is_wide = table.texts["action"][0].as_py().startswith(JOINED)  # a column for each round
    moves, others = partial(_moves, labels=labels), _items if is_wide else _items_side_by_side
    split = {key: _split(table, key, moves if kind_of(key) == "action" else others) for key in keys}
    lengths = pc.list_value_length(split["action"][1]).to_numpy()[split["action"][0]]
    table.refuse(lengths == 0, "action", lambda i: "it is empty")
    table.file.check_length(int(lengths.sum()) // (1 if "opponent_action" in table else 2))
    places = np.arange(len(table)).repeat(lengths)
    rounds = table.take(places)
    texts, names = dict(rounds.texts), dict(table.names)
    for key in keys:
        texts[key] = _by_round(table, key, *split.pop(key), lengths, is_wide)
    for prefix in PREFIXES:
        if (key := f"{prefix}reward") in table:
            texts[f"{prefix}total"], names[f"{prefix}total"] = rounds.texts[key], names[key]
    return replace(rounds, texts=texts, names=names, lists=places, has_lists=True)


def _items(cell: str) -> list[str] | None:
    items = structure(cell)
    if not isinstance(items, list):
        return None
    return list(map(as_text, items))


def _items_side_by_side(cell: str) -> list[str] | None:
    """Where a key has several columns, each of them holds a list with an item for each round."""
    if not cell.startswith(JOINED):
        return _items(cell)
    columns = [_items(part) or [] for part in structure(cell)]
    if len(set(map(len, columns))) > 1:
        raise ValueError("its columns list different numbers of rounds")
    return [JOINED + JOINED.join(items) for items in zip(*columns, strict=True)] or None


def _moves(cell: str, labels: Sequence[MoveReader]) -> list[str]:
    items = moves_in(cell, labels)
    if items is None and all(each.find(cell) is None for each in labels):
        try:
            labels[0].move(cell)
        except NoSuchMove as error:
            raise ValueError(f"{error}. {LEAVE_OUT}") from None
    while items and cell.startswith(JOINED) and not items[-1].strip():
        items.pop()  # the columns of rounds that this match did not reach
    return [cell] if items is None else items


def _split(table: TextTable, key: str, splitter: _Splitter) -> tuple[Ints, pa.Array]:
    """The items of each distinct cell, null where it is no list; and each row's place among those."""
    codes, texts = table.distinct(key)
    pieces, remaining = [], enumerate(texts)
    while batch := list(islice(remaining, BATCH)):
        lists = []
        for code, text in batch:
            try:
                lists.append(splitter(text.as_py()))
            except ValueError as error:
                table.fail(table.rows[(codes == code).argmax()], key, str(error))
        pieces.append(pa.array(lists, pa.large_list(pa.large_string())))
    return codes, pa.concat_arrays(pieces)


def _by_round(
    table: TextTable, key: str, codes: Ints, lists: pa.Array, lengths: Ints, is_wide: bool
) -> pa.DictionaryArray:
    sizes = pc.list_value_length(lists).fill_null(0).to_numpy()[codes]
    is_single = lists.is_null().to_numpy(zero_copy_only=False)[codes]
    if is_single.any() and not key.endswith("reward"):
        table.refuse(
            is_single & ~table.read(key, is_blank),
            key,
            lambda i: (
                f"the row holds a list of moves, but only one {key}. If a row is a whole match, leave this "
                f"column unread with --columns {key}=. If it is one round, map action to that round's move"
            ),
        )
    may_be_blank = (sizes == 0) | (is_wide & (sizes > lengths))
    table.refuse(
        (sizes != lengths) & (~may_be_blank | (kind_of(key) == "action")),
        key,
        lambda i: f"it lists {sizes[i]} rounds, and {table.names['action']} lists {lengths[i]}",
    )
    items = pa.concat_arrays([lists.values, pa.array([""], pa.large_string())]).dictionary_encode()
    within = np.arange(lengths.sum()) - (lengths.cumsum() - lengths).repeat(lengths)
    places = lists.offsets.to_numpy()[codes].repeat(lengths) + within
    return items.take(np.where((sizes > 0).repeat(lengths), places, len(items) - 1))
