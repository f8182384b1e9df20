"""What the rows that a filter drops say of those that it keeps: which rounds are missing from a match.

Only their players, ids and rounds are read, and leniently, for nothing else in them need make sense.
"""

import math
from functools import partial

import numpy as np

from regret_envs._checks import Bools, Ints
from regret_envs.logs.formats.cell_text import amount, is_number, tidy
from regret_envs.logs.formats.keys import NAME_KEYS
from regret_envs.logs.formats.text_table import TextTable
from regret_envs.logs.parse import whole_columns
from regret_envs.logs.parse.names import match_id
from regret_envs.logs.parse.nested_lists import match_lists, partner_lists
from regret_envs.logs.parse.numbering import counted, numbered, occurrence
from regret_envs.logs.parse.round_values import UNKNOWN


class DroppedRows:
    """`table` has all the file's rows, and so has `kept`."""

    def __init__(self, table: TextTable, kept: Bools) -> None:
        self.kept, self._has_rounds = kept, "round" in table
        names = partial(_number_of, numbers={}, is_exact=False)
        self._players = {key: table.read(key, names) for key in NAME_KEYS if key in table}
        self._match = np.zeros(len(table), np.int64) if (lists := match_lists(table)) is None else lists
        if "match" in table:
            ids = partial(_number_of, numbers={}, is_exact=True)
            self._match = table.read("match", ids, whole_columns.match_ids)
        self._owner = numbered([self._match, *self._players.values()])
        if self._has_rounds:
            self._round = table.read(
                "round", lambda cell: amount(cell, True) if is_number(cell) else math.nan
            )
        elif (lists := partner_lists(table)) is not None:
            self._round = occurrence(numbered([lists, self._owner])) * len(table) + lists
        else:
            self._round = occurrence(self._owner) * bool(self._players)

    def drop_lone_partners(self, players: int) -> int:
        """A round whose moves are in several rows is lost with any of them. It returns how many more go."""
        pair = list(self._players.values())
        names = [np.minimum(*pair), np.maximum(*pair)] if len(pair) == 2 else []
        moment = numbered([self._match, self._round, *names])
        is_lone = (
            self.kept & (counted(moment) == players) & (np.bincount(moment, self.kept)[moment] < players)
        )
        if (is_lone == self.kept).all():
            return 0  # the error about a missing partner says more than one about an empty log
        self.kept = self.kept & ~is_lone
        return int(is_lone.sum())

    def follows_a_gap(self) -> Bools:
        """For each kept row, whether the round before it was dropped."""
        rounds = self._round if self._has_rounds else occurrence(self._owner)
        now, earlier = numbered([np.tile(self._owner, 2), np.concatenate([rounds, rounds - 1])]).reshape(
            2, -1
        )
        return np.isin(earlier[self.kept], now[~self.kept])

    def rounds_after(self, has_partners: bool) -> Ints:
        """For each kept row that ends a match, how many more rounds the file has; or UNKNOWN.

        Args:
            has_partners: whether a round has a row for each of its two players.
        """
        owner, kept = self._owner, self.kept
        if not self._has_rounds:  # later rows of the same players could as well be another match
            last = np.zeros(owner.max() + 1, np.int64)
            last[owner] = np.arange(len(owner))
            return np.where(kept[last[owner]], 0, UNKNOWN)[kept]
        if has_partners and list(self._players) == ["agent"]:  # a match ends where the partner changes
            moment, agent = numbered([self._match, self._round]), self._players["agent"]
            partner = np.bincount(moment, agent).astype(np.int64)[moment] - agent
            owner = numbered([owner, np.where(counted(moment) == 2, partner, UNKNOWN)])
        has_repeats = np.isin(owner, owner[counted(numbered([owner, self._round])) > 1])
        order = np.lexsort((np.where(has_repeats, 0, self._round), owner))
        order = order[~np.isnan(self._round[order]) | kept[order]]
        rounds, is_first = self._round[order], np.diff(owner[order], prepend=-1) != 0
        step = np.diff(rounds, prepend=np.nan)
        is_twin = (
            (step == 0) & (kept[order] == np.roll(kept[order], 1)) & (has_partners and not self._players)
        )
        starts = is_first | ~((step == 1) | is_twin)
        after = np.zeros(len(owner), np.int64)
        after[order] = rounds[np.flatnonzero(np.roll(starts, -1))][starts.cumsum() - 1] - rounds
        # Where matches of the same players are shuffled together, nothing says which of them goes on.
        opening = np.minimum.reduceat(rounds, np.flatnonzero(is_first))[is_first.cumsum() - 1]
        is_mixed = has_repeats & np.isin(owner, owner[order][starts & (rounds > opening)])
        now, later = numbered([np.tile(owner, 2), np.concatenate([self._round, self._round + 1])]).reshape(
            2, -1
        )
        return np.where(is_mixed, np.where(np.isin(later, now[~kept]), UNKNOWN, 0), after)[kept]


def _number_of(cell: str, numbers: dict[str, int], is_exact: bool) -> int:
    spelling = tidy(cell) and match_id(cell)
    return numbers.setdefault(spelling if is_exact else spelling.casefold(), len(numbers))
