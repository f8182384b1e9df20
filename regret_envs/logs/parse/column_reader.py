"""From the text of a table's columns to arrays: actions, distributions, amounts and names."""

import math
import shlex
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from numpy.typing import NDArray

from regret_envs.games import Game
from regret_envs.games.economic import Trust
from regret_envs.logs.formats.cell_text import amount, is_blank, is_number, whole_amount
from regret_envs.logs.formats.keys import NAME_KEYS, kind_of
from regret_envs.logs.formats.literals import structure
from regret_envs.logs.formats.text_table import AtOnce, TextTable
from regret_envs.logs.parse import whole_columns
from regret_envs.logs.parse.action_labels import LEAVE_OUT, POSITION, ActionLabels, NoSuchMove
from regret_envs.logs.parse.column_names import (
    check_amounts,
    check_coding,
    check_order,
    check_total,
    speaks_of_a_share,
    speaks_of_the_second_action,
)
from regret_envs.logs.parse.distributions import certainty, distributions_by_move, probabilities
from regret_envs.logs.parse.move_lists import MoveReader
from regret_envs.logs.parse.names import NameNumbers, match_id
from regret_envs.logs.parse.numbering import first_places
from regret_envs.logs.parse.options import ReadingOptions
from regret_envs.logs.parse.repayment_codes import RepaymentCodes
from regret_envs.logs.parse.round_values import UNKNOWN, LogValues
from regret_envs.logs.parse.seat_labels import GAMES_OF_AMOUNTS, SeatLabels, labels_of_seats

IDENTITIES = (*NAME_KEYS, "match", "round")
_NUMBERED_TOGETHER = 512
_FEW = 100
_UNITS = set("%$€£")
_BY_MOVE = ("policy", "belief", "reaction", "answers", "acceptance")  # these may have a column for each move
_READ_AS_AMOUNTS = "The numbers in {} were read as amounts. If they are shares, write them as 25%."
_FOR_AN_OFFER = "If it holds that, give --amounts kept. If it holds what was offered, give --amounts given"
_FOR_EACH_SEAT = (
    "Say what action holds, and then what opponent_action holds: "
    "--amounts given,kept or kept,given or kept,kept or given,given"
)


class ColumnReader:
    """Reads a table's columns for one game. It numbers the players and each factor's levels as it goes.

    Attributes:
        repayments: in the trust game, what reads the second mover's answers in place of its labels.
        notes: what a user should know about how the columns were read.
    """

    def __init__(self, game: Game, labels: SeatLabels, options: ReadingOptions) -> None:
        self.sides, self.labels = game.kind.facing(0), labels_of_seats(game, labels, options)
        self.repayments = None
        if isinstance(game, Trust):
            self.repayments = RepaymentCodes(self.labels[1], self.labels[0], game.column_payoffs.max())
        self.moves: list[MoveReader] = [self.labels[0], self.repayments or self.labels[1]]
        self.players, self.levels = NameNumbers(), {factor: NameNumbers() for factor in options.by}
        self.notes: list[str] = []
        for each in self.labels:
            self._note(each.crossed_names())
        self._has_positions = False  # whether moves are written as their places in the game's order
        self._options, self._has_amounts = options, isinstance(game, GAMES_OF_AMOUNTS)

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
        return {
            key.replace("prediction", "belief") if kind == "prediction" else key: self._column(table, key)
            for key in keys
            if (kind := kind_of(key)) not in (*IDENTITIES, "first_seat")
        }

    def _column(self, table: TextTable, key: str) -> NDArray[Any]:
        seat, kind, column = int(key.startswith("opponent")), kind_of(key), table.names[key]
        own, other = self.labels[seat].for_a_column(), self.labels[1 - seat].for_a_column()
        at_once = None if kind == "by" else self._at_once(table, key)
        values = table.read(key, self._reader(table, key, own, other), at_once)
        try:
            self._check_against_its_name(table, key, own if kind in ("action", "policy") else other)
            if kind == "action":
                self._has_positions |= POSITION in own.codings
            elif kind in _BY_MOVE:
                is_about_the_other = kind == "belief" and self.sides[seat].belief_is_a_list
                parts, moves = column.strip("[]").split(","), other if is_about_the_other else own
                self._note(check_order(key, parts, moves, self._has_positions))
        except ValueError as error:
            raise ValueError(f"{table.file.path}, column {column}: {error}") from None
        return values

    def _check_against_its_name(self, table: TextTable, key: str, labels: ActionLabels) -> None:
        kind, column = kind_of(key), table.names[key]
        self._note(check_coding(column, labels, kind == "action"))
        if kind == "action" and self._has_amounts and not labels.are_given:
            self._check_amounts(table, key)
        if key == "opponent_action" and self.sides[0].players > 2 and not labels.are_given:
            self._note(check_total(column, "reward" in table))
        if key in ("action", "threshold") and self._has_amounts and not self.labels[0].are_given:
            self._check_scale(table, key)
        if (
            kind in ("policy", "belief")
            and len(labels.names) == 2
            and self.sides[key.startswith("opponent")].belief_is_a_list
            and not column.startswith("[")
            and speaks_of_the_second_action(column, labels)
            and any(is_number(text.as_py()) for text in table.distinct(key)[1])
        ):
            raise ValueError(
                f"one number is the probability of {labels.names[0]}, but the name speaks of "
                f"{labels.names[1]}. Add a column for the other move, and map {key}=[OTHER,{column}]. "
                f"If it is the probability of {labels.names[0]}, map {key}=[{column}]"
            )

    def _check_amounts(self, table: TextTable, key: str) -> None:
        """A flag that speaks of this column alone is taken at its word."""
        options, seat, column = self._options, int(key != "action"), table.names[key]
        if self.sides[0].bargains:
            if seat == 0 and not options.amounts:
                check_amounts(column, False, _FOR_AN_OFFER)
        elif not options.has_amounts_for_each_seat:
            check_amounts(column, options.amounts_of(seat) == "kept", _FOR_EACH_SEAT)
        # Of 100 points, or of 1, a share and an amount are the same number.
        is_in_doubt = (
            self.labels[0].names[-1] not in ("1", "1.0", "100")
            if seat == 0
            else self.repayments and options.amounts_of(1) in ("given", "kept")
        )
        cells = table.distinct(key)[1]
        if is_in_doubt and speaks_of_a_share(column) and "%" not in "".join(cells.to_pylist()):
            self._note(_READ_AS_AMOUNTS.format(column))

    def _check_scale(self, table: TextTable, key: str) -> None:
        """A workbook stores 30% as 0.3, and people write it as 30."""
        step, most = (float(self.sides[0].labels[at]) for at in (1, -1))
        cells = table.distinct(key)[1].to_pylist()
        numbers = [amount(text, True) for text in cells if is_number(text) and _UNITS.isdisjoint(text)]
        are_fractions = most > 1 >= max(numbers, default=0) and any(each % 1 for each in numbers)
        if are_fractions and step >= 1 and not self._options.amounts:
            raise ValueError(
                f"its numbers are all from 0 to 1, and could be shares of {most:g}: a workbook stores 30% as "
                "0.3. For shares, save it as CSV with cells such as 30%. For amounts, give --amounts given"
            )
        if (are_fractions and self._options.amounts != "given") or max(numbers, default=0) > most + step:
            self._note(_READ_AS_AMOUNTS.format(table.names[key]))

    def _note(self, note: str | None) -> None:
        if note and note not in self.notes:
            self.notes.append(note)

    def _at_once(self, table: TextTable, key: str) -> AtOnce | None:
        side = self.sides[key.startswith("opponent")]
        if key.endswith("policy"):
            return partial(whole_columns.probabilities, size=side.actions, one_number=side.belief_is_a_list)
        # A column of few values may hold labels.
        if key.endswith("belief") and side.belief_is_a_list and len(table.distinct(key)[1]) > _FEW:
            return partial(whole_columns.probabilities, size=side.other_actions, one_number=True)
        return None

    def _reader(
        self, table: TextTable, key: str, own: ActionLabels, other: ActionLabels
    ) -> Callable[[str], Any]:
        seat, comma = int(key.startswith("opponent")), table.file.decimal_comma
        side = self.sides[seat]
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
                return partial(
                    _move, reader=self.repayments if seat and self.repayments else own, table=table, key=key
                )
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
            case "answers" if self.repayments and all(
                self.repayments.are_single_answers(text.as_py()) for text in table.distinct(key)[1]
            ):
                return self.repayments.answers
            case "threshold":
                return partial(ActionLabels(side.labels, are_amounts=True).quantity, decimal_comma=comma)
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


def _move(cell: str, reader: MoveReader, table: TextTable, key: str) -> int:
    try:
        return reader.move(cell)
    except NoSuchMove as error:
        column = table.names[key]
        rule = "" if table.has_lists or len(cell) > 40 else f" {shlex.quote(f'{column}!={cell.strip()}')}"
        raise ValueError(f"{error}. {LEAVE_OUT}{rule}") from None


def _has_numbers_for_moves(table: TextTable) -> bool:
    keys = [key for key in table.texts if kind_of(key) == "action"]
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
