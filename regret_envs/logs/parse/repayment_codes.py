"""The cells that say what the trust game's second mover returned: a share of what arrived, or an amount.

An amount is a share only beside what was sent, which may stand in the partner's row. So each cell first
gets a code, and the codes become actions once the rounds are put together.
"""

import math
from typing import Any

import numpy as np

from regret_envs._checks import Floats, Ints
from regret_envs.logs.formats.cell_text import as_text, is_blank, is_number
from regret_envs.logs.formats.literals import structure
from regret_envs.logs.parse.action_labels import ActionLabels, NoSuchMove
from regret_envs.logs.parse.round_values import UNKNOWN


class RepaymentCodes:
    """Numbers the distinct cells. Each may name one of the game's shares, be an amount, or both."""

    def __init__(self, shares: ActionLabels, first_moves: ActionLabels, most: float) -> None:
        self.shares, self.first_moves = shares, first_moves
        self._amounts = ActionLabels((f"{most:.15g}",), are_amounts=True)
        self._codes: dict[tuple[int | None, float | None], int] = {}

    def find(self, cell: Any) -> int | None:
        try:
            return self.move(cell)
        except ValueError:
            return None

    def move(self, cell: Any) -> int:
        share = self.shares.find(cell)
        if share is None and is_blank(cell):
            return UNKNOWN
        is_amount = is_number(cell) and not set(as_text(cell)) & set("%/")
        if share is None and is_number(cell) and not is_amount:
            raise ValueError(
                f"{as_text(cell).strip()} is none of the game's shares, {', '.join(self.shares.own)}%. "
                "To add the log's shares to the game, write the amounts returned, and give --amounts given"
            )
        if share is None and not is_amount:
            raise NoSuchMove(cell, f"{', '.join(self.shares.names)}, nor an amount")
        paid = self._amounts.quantity(cell, decimal_comma=True) if is_amount else None
        return self._codes.setdefault((share, paid), len(self._codes))

    def answers(self, cell: str) -> list[int]:
        """One for each amount that can be sent. Nothing can be returned of 0, so that one may be left out."""
        entries, size = structure(cell), len(self.first_moves.names)
        if is_blank(entries):
            return [UNKNOWN] * size
        if isinstance(entries, dict):
            by_move = {self.first_moves(name): answer for name, answer in entries.items()}
            entries = [by_move.get(move) for move in range(size)] if len(by_move) == len(entries) else []
        if not isinstance(entries, list) or len(entries) not in (size - 1, size):
            raise ValueError(f"it must hold an answer to each of the {size} first moves, not {entries!r:.60}")
        codes = [UNKNOWN] * (size - len(entries)) + list(map(self.move, entries))
        if UNKNOWN in codes[1:] and max(codes[1:]) != UNKNOWN:
            raise ValueError("some of its parts are blank: give all of them, or none")
        return codes[::-1]  # `is_known` looks at the first, which must not be the one that may be blank

    def are_single_answers(self, cell: str) -> bool:
        """Whether a cell of `answers` holds no distributions."""
        entries = structure(cell)
        entries = list(entries.values()) if isinstance(entries, dict) else entries
        return not isinstance(entries, list) or (
            len(entries) <= len(self.first_moves.names)
            and not any(isinstance(structure(entry), list | dict) for entry in entries)
        )

    def meanings(self, codes: Ints) -> tuple[Ints, Floats]:
        """The share that each names, or UNKNOWN; and its amount, or NaN."""
        shares = [UNKNOWN if share is None else share for share, _ in self._codes]
        paid = [math.nan if each is None else each for _, each in self._codes]
        return np.array([*shares, UNKNOWN])[codes], np.array([*paid, math.nan])[codes]
