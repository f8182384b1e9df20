"""A log with a row for each hand of a game of turns."""

import math
import re
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from regret_envs._checks import Bools, Ints
from regret_envs.games.trees.game import TreeGame
from regret_envs.games.trees.named import LiarsDice, Poker
from regret_envs.games.trees.tree import CHANCE
from regret_envs.logs.formats.cell_text import amount
from regret_envs.logs.formats.keys import NAME_KEYS, PREFIXES
from regret_envs.logs.formats.literals import structure
from regret_envs.logs.formats.reading import read_table
from regret_envs.logs.parse.hand_reader import SEATS, HandError, HandReader, UnreadableHand
from regret_envs.logs.parse.hand_words import card_words, move_words, numberings, spelled
from regret_envs.logs.parse.names import NameNumbers
from regret_envs.logs.parse.numbering import first_places, numbered
from regret_envs.logs.parse.options import ReadingOptions
from regret_envs.logs.parse.payoffs import REWARD_ROUNDING
from regret_envs.logs.parse.round_values import UNKNOWN, LogValues
from regret_envs.logs.parse.wanted_columns import CARDS_BY_PLAYER, wanted_for_hands
from regret_envs.logs.parse.where import kept_rows

_SEAT_NAMES = {"0": 0, "first": 0, "1": 1, "second": 1}
_ORDER_UNCHECKED = (
    "The cards were read in dealing order, with the first seat's first, and there is no reward to check it. "
    "If the log always has the agent's card first, map card= and opponent_card= in place of cards=."
)


class _Reading(NamedTuple):
    """The distinct hands under one naming of the cards: the last history of each, up to any `error`."""

    labels: list[str]
    reader: HandReader
    last: list[int]
    error: HandError | None

    def progress(self) -> tuple[int, bool]:
        return len(self.last), not isinstance(self.error, UnreadableHand)


class ParsedHands:
    """
    Attributes:
        last: the history in which each hand ended.
        values: each hand's players and their levels. Here `agent` is whoever had the first seat.
        agents_seat: in each hand, the seat of the player that the file calls the agent.
        columns: the file's column for each key that was read.
        notes: what a user should know about how the log was read.
    """

    seats = 0, 1

    def __init__(self, path: Path, game: TreeGame, options: ReadingOptions) -> None:
        has_cards = bool((game.tree.mover == CHANCE).any())
        if options.card_labels is not None and not has_cards:
            raise ValueError(f"{game.name} has no cards, so it takes no card_labels")
        self._is_by_player = "card" in options.columns
        if self._is_by_player and not isinstance(game, Poker | LiarsDice):
            raise ValueError(f"we do not know who is dealt what in {game.name}: map cards, in dealing order")
        wanted = wanted_for_hands(has_cards, options.columns, options.other_columns())
        table = read_table(path, wanted, options.sheet, options.encoding)
        self.game, self.path, self.rows_in_file, self.notes = game, path, len(table), list(table.file.notes)
        if options.where:
            table = table.take(np.flatnonzero(kept_rows(table, options.where, self.notes)))
        table.refuse_unreadable()
        self._table, self.rows_kept, self.rows = table, len(table), table.rows
        self.columns = {key: name for key, name in table.names.items() if ":" not in key}
        self.agents_seat = table.read("seat", _seat) if "seat" in table else np.zeros(len(table), np.int64)
        if self._is_by_player:
            del self.columns["cards"]
            self.columns |= {
                key: str(options.columns[key]) for key in CARDS_BY_PLAYER if key in options.columns
            }
        elif self.agents_seat.any() and has_cards and not any(f"{each}reward" in table for each in PREFIXES):
            self.notes.append(_ORDER_UNCHECKED)
        self.last = self._last_histories(options)
        self._check_rewards()
        self.players, self.levels = NameNumbers(), {factor: NameNumbers() for factor in options.by}
        self.values = self._by_seat()

    def refuse(self, wrong: Bools, key: str, cause: Callable[[int], str]) -> None:
        """Raise for the earliest of the `wrong` hands, if there is one."""
        self._table.refuse(wrong, key, cause)

    def _last_histories(self, options: ReadingOptions) -> Ints:
        """Each distinct hand is read once for each way in which the cards could be numbered."""
        table, given = self._table, options.card_labels
        columns = {key: table.distinct(key) for key in ("cards", "actions") if key in table}
        is_swapped = self.agents_seat * self._is_by_player
        firsts = first_places(hand := numbered([*(codes for codes, _ in columns.values()), is_swapped]))
        cells = [texts.take(codes[firsts]).to_pylist() for codes, texts in columns.values()]
        hands = [dict(zip(columns, texts, strict=True)) for texts in zip(*cells, strict=True)]
        moves = move_words(self.game, options.labels)

        def read(labels: list[str]) -> _Reading:
            reader, last = HandReader(self.game, card_words(self.game, labels, given is not None), moves), []
            try:
                for each, swapped in zip(hands, is_swapped[firsts].tolist(), strict=True):
                    last.append(reader.last_history(is_swapped=swapped, **each))
            except HandError as error:
                return _Reading(labels, reader, last, error)
            return _Reading(labels, reader, last, None)

        usual, others = numberings(self.game) if given is None else ([list(given)], [])
        readings = [read(usual[0])]
        if readings[0].reader.saw_numbers or readings[0].error:
            readings += map(read, usual[1:] + others)
        fitting = [each.labels for each in readings if not each.error]
        if len(fitting) > 1 or (fitting and fitting[0] in others):
            ways = "; or ".join(f"--card-labels {self._deck(labels)}" for labels in fitting)
            raise ValueError(
                f"{self.path}, column {table.names.get('cards', table.names['actions'])}: "
                f"the hands do not show which card each number is. Say how they are numbered: {ways}"
            )
        best = max(readings[: len(usual)], key=_Reading.progress)
        if best.error:
            table.fail(table.rows[firsts[len(best.last)]], best.error.key, str(best.error))
        for key in columns:
            if (place := _first_with_a_lost_zero(best.reader, hands, key)) is not None:
                digits = spelled(hands[place][key])
                cause = f"{digits} could be 0{digits}, saved as a number. Put spaces between the {key}"
                table.fail(table.rows[firsts[place]], key, cause)
        if best.reader.saw_numbers:
            self.notes.append(f"Numbers for cards were read as with --card-labels {self._deck(best.labels)}.")
        return np.array(best.last)[hand]

    def _deck(self, labels: list[str]) -> str:
        faces = getattr(self.game, "faces", ())
        meant = [face for face in faces for _ in range(len(labels) // len(faces))]
        return ",".join(labels) + f" (for {', '.join(meant)})" * bool(meant)

    def _check_rewards(self) -> None:
        """A list of two rewards is by seat, as OpenSpiel gives them. One alone is that player's."""
        table, due = self._table, self.game.tree.returns[self.last]
        rounding = REWARD_ROUNDING * abs(self.game.tree.returns).max()
        for place, prefix in enumerate(PREFIXES):
            if (key := f"{prefix}reward") not in table:
                continue
            given = table.read(key, partial(_rewards, decimal_comma=table.file.decimal_comma))
            is_own = (self.agents_seat ^ place)[:, None] == self.seats
            given = np.where(is_own & ~np.isnan(given[:, 2:]), given[:, 2:], given[:, :2])
            if (wrong := abs(given - due) > rounding).any():
                hand, seat = np.argwhere(wrong)[0]
                table.fail(
                    table.rows[hand],
                    key,
                    f"the reward is {given[hand, seat]:g}, but the rules pay {SEATS[seat]} "
                    f"{due[hand, seat] + 0:g} for this hand: check the order of the cards, and whose "
                    "reward this is. It is what a player won, less what it put in",
                )

    def _by_seat(self) -> LogValues:
        table, values = self._table, LogValues()
        usual = NAME_KEYS if "seat" in table else self.game.players
        names = [
            table.read(key, self.players) if key in table else np.full(len(table), self.players(name))
            for key, name in zip(NAME_KEYS, usual, strict=True)
        ]
        pairs = {NAME_KEYS: names}
        for factor, levels in self.levels.items():
            keys = f"by:{factor}", f"opponent_by:{factor}"
            read = partial(_level, levels=levels)
            pairs[keys] = [table.read(key if key in table else keys[0], read) for key in keys]
        for keys, (own, others) in pairs.items():
            values |= {key: np.where(self.agents_seat == seat, own, others) for seat, key in enumerate(keys)}
        return values


def _first_with_a_lost_zero(reader: HandReader, hands: list[dict[str, str]], key: str) -> int | None:
    """A spreadsheet turns 010 into 10, which may be another hand. One cell that kept its zero clears all."""
    if any(re.match(r"0\d", hand[key]) for hand in hands):
        return None
    for place, hand in enumerate(hands):
        if digits := re.fullmatch(r"\s*(\d\d+)(\.0+)?\s*", hand[key]):
            with suppress(HandError):
                reader.last_history(is_swapped=False, **hand | {key: f"0{digits[1]}"})
                return place
    return None


def _seat(cell: str) -> int:
    if (seat := _SEAT_NAMES.get(spelled(cell))) is None:
        raise ValueError(
            f"{cell[:40]!r} is not the agent's seat, which is 0 or first, or else 1 or second. "
            "If the agent always has the first seat, leave this column unread: --columns seat="
        )
    return seat


def _level(cell: str, levels: NameNumbers) -> int:
    return levels(cell) if cell.strip() else UNKNOWN


def _rewards(cell: str, decimal_comma: bool) -> list[float]:
    """Each seat's, and a player's own. NaN where the cell does not say."""
    if not isinstance(both := structure(cell), list) or len(both) == 1:
        return [math.nan, math.nan, amount(cell, decimal_comma)]
    if len(both) != len(SEATS):
        raise ValueError(f"it has {len(both)} rewards: give one for the hand, or one for each seat")
    return [*(amount(each, decimal_comma) for each in both), math.nan]
