"""From the text of a table's columns to arrays: actions, distributions, amounts and names."""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from regret_envs.games import Game
from regret_envs.logs.formats.cell_text import amount, is_blank, is_number, whole_amount
from regret_envs.logs.formats.keys import NAME_KEYS
from regret_envs.logs.formats.literals import structure
from regret_envs.logs.formats.text_table import AtOnce, TextTable
from regret_envs.logs.parse import whole_columns
from regret_envs.logs.parse.action_labels import ActionLabels
from regret_envs.logs.parse.distributions import certainty, distributions_by_move, probabilities
from regret_envs.logs.parse.names import NameNumbers, match_id
from regret_envs.logs.parse.numbering import first_places

LogValues = dict[str, NDArray[Any]]
UNKNOWN = -1  # in an array of whole numbers, as NaN is among floats
IDENTITIES = (*NAME_KEYS, "match", "round")
_NUMBERED_TOGETHER = 512
_FEW = 100


class ColumnReader:
    """Reads a table's columns for one game. It numbers the players and each factor's levels as it goes."""

    def __init__(self, game: Game, labels: Sequence[Sequence[str] | None], factors: Sequence[str]) -> None:
        self.sides, (first, second) = game.kind.facing(0), labels
        # The first labels name a responder's actions; or else seat 0's, and seat 1's too, amounts aside.
        if self.sides[0].bargains:
            first, second = None, second or first
        elif not self.sides[0].amounts:
            second = second or first
        self.labels = [ActionLabels(self.sides[0].labels, first), ActionLabels(self.sides[1].labels, second)]
        self.players, self.levels = NameNumbers(), {factor: NameNumbers() for factor in factors}

    def identities(self, table: TextTable) -> LogValues:
        """Who played, and in which match and round: whichever of those the log gives."""
        # A default folder's name depends on the order of the players: by blocks of rows, then by column.
        appearances = []
        for column, key in enumerate(key for key in table.texts if key in NAME_KEYS):
            codes, texts = table.distinct(key)
            for place, text in zip(first_places(codes).tolist(), texts.to_pylist(), strict=True):
                appearances.append((place // _NUMBERED_TOGETHER, column, place, text))
        for *_, text in sorted(appearances):
            with suppress(ValueError):  # it is raised again below, with its row
                self.players(text)
        ids: dict[str, int] = {}
        readers: dict[str, Callable[[str], Any]] = {
            **dict.fromkeys(NAME_KEYS, self.players),
            "match": lambda cell: ids.setdefault(match_id(cell), len(ids)),
            "round": lambda cell: int(whole_amount(cell, table.file.decimal_comma)),
        }
        at_once = {"match": whole_columns.match_ids}
        return {key: table.read(key, readers[key], at_once.get(key)) for key in readers if key in table}

    def play(self, table: TextTable, keys: Sequence[str]) -> LogValues:
        """What the seats did, believed and earned, and their levels. A prediction comes back as a belief."""
        values = {}
        for key in keys:
            kind = key.removeprefix("opponent_").partition(":")[0]
            if kind not in (*IDENTITIES, "first_seat"):
                at_once = None if kind == "by" else self._at_once(table, key)
                name = key.replace("prediction", "belief") if kind == "prediction" else key
                values[name] = table.read(key, self._reader(table, key), at_once)
        return values

    def _at_once(self, table: TextTable, key: str) -> AtOnce | None:
        side = self.sides[key.startswith("opponent")]
        if key.endswith("policy"):
            return partial(whole_columns.probabilities, size=side.actions, one_number=side.belief_is_a_list)
        # A column of few values may hold labels.
        if key.endswith("belief") and side.belief_is_a_list and len(table.distinct(key)[1]) > _FEW:
            return partial(whole_columns.probabilities, size=side.other_actions, one_number=True)
        return None

    def _reader(self, table: TextTable, key: str) -> Callable[[str], Any]:
        seat, comma = int(key.startswith("opponent")), table.file.decimal_comma
        side, own, other = self.sides[seat], self.labels[seat], self.labels[1 - seat]
        # In a game of two steps a lone number could be the chance of either answer.
        chances = partial(probabilities, decimal_comma=comma, curve=False, one_number=side.belief_is_a_list)
        by_action = partial(
            distributions_by_move, rows=own, labels=other, decimal_comma=comma, one_number=False
        )
        kind, _, factor = key.removeprefix("opponent_").partition(":")
        match kind:
            case "by":
                return lambda cell: self.levels[factor](cell) if cell.strip() else UNKNOWN
            case "action":
                return own
            case "policy":
                return partial(chances, labels=own)
            case "belief" if side.belief_is_a_list:
                return self._belief_reader(table, key, other, partial(chances, labels=other))
            case "prediction":
                return partial(certainty, labels=other)
            case "belief" if not side.belief_is_a_curve:
                return by_action
            case "belief" | "acceptance":
                return partial(chances, labels=own, curve=True)
            case "answers":
                return by_action
            case "reaction":
                return partial(by_action, one_number=True)
            case "total":
                return lambda cell: math.nan if isinstance(structure(cell), list) else amount(cell, comma)
            case _:
                return partial(amount, decimal_comma=comma)

    def _belief_reader(
        self, table: TextTable, key: str, labels: ActionLabels, chances: Callable[[str], list[float]]
    ) -> Callable[[str], list[float]]:
        """A label is a certain prediction. But with two actions, 0 and 1 could also be probabilities."""
        texts, column = table.distinct(key)[1], table.names[key]
        either = partial(_label_or, labels=labels, chances=chances)
        if column.startswith("[") or not all(
            is_blank(text := each.as_py()) or labels.find(text) is not None for each in texts
        ):
            return either
        named = partial(certainty, labels=labels)
        try:
            agree = [chances(text) == named(text) for text in texts.to_pylist() if not is_blank(text)]
        except ValueError:
            return named
        if all(agree) or not _has_numbers_for_moves(table):
            return either
        raise ValueError(
            f"{table.file.path}, column {column}: its 0 and 1 could name the predicted move, or be the "
            f"probability of the first action. For a move, map {key.replace('belief', 'prediction')}="
            f"{column}. For a probability, map {key}=[{column}]"
        )


def _has_numbers_for_moves(table: TextTable) -> bool:
    keys = [key for key in table.texts if key.endswith("action")]
    return any(is_number(text.as_py()) for key in keys for text in table.distinct(key)[1])


def _label_or(cell: str, labels: ActionLabels, chances: Callable[[str], list[float]]) -> list[float]:
    try:
        return chances(cell)
    except ValueError as error:
        if isinstance(structure(cell), list | dict) or (is_number(cell) and len(labels.names) == 2):
            raise
        if labels.find(cell) is None:
            raise ValueError(f"{error}, nor is it the label of an action") from None
        return certainty(cell, labels)


def is_known(values: NDArray[Any]) -> NDArray[np.bool_]:
    """For each row."""
    first = values.reshape(len(values), -1)[:, 0]
    known: NDArray[np.bool_] = ~np.isnan(first) if values.dtype.kind == "f" else first != UNKNOWN
    return known
