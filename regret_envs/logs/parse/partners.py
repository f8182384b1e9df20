"""Logs in which each player has rows of its own: telling them from others, and finding each row's partner."""

from typing import NamedTuple

import numpy as np

from regret_envs._checks import Bools, Ints
from regret_envs.logs.formats.text_table import TextTable, earliest
from regret_envs.logs.parse.nested_lists import partner_lists
from regret_envs.logs.parse.numbering import counted, first_places, numbered, occurrence
from regret_envs.logs.parse.round_values import LogValues

_NEARLY_ALL = 0.9
_MANY_ROWS = 6
_CHOICE = (
    "If both partners have a row for the same play, give --layout players. "
    "If each row is play of its own, give --layout rounds"
)
_WHAT_PAIRS = (
    "Partners are found by match, round and, if it is mapped, opponent. A key may have several columns, "
    "as in match=[session,group]"
)


class PartnerRows(NamedTuple):
    """For each round, the place of each seat's row in the table; -1 where that player has no row."""

    first: Ints
    second: Ints


class PartnerFinder:
    """`values` holds the table's identities, and its moves if both are in each row."""

    def __init__(self, table: TextTable, values: LogValues, is_first: Bools | None) -> None:
        self._table, self._values, self._is_first = table, values, is_first
        nobody = np.zeros(len(table), np.int64)
        self._match, self._agent = values.get("match", nobody), values.get("agent", nobody)
        self.has_names = {"agent", "opponent"} <= values.keys()
        self._opponent = values["opponent"] if self.has_names else self._agent
        names = [np.minimum(self._agent, self._opponent), np.maximum(self._agent, self._opponent)]
        lists = [] if (together := partner_lists(table)) is None else [together]
        self._pair = numbered([self._match, *lists, *names * self.has_names])
        self._round = values["round"] if "round" in values else self._position()
        self._moment = numbered([self._pair, self._round])  # a round's two rows share it
        self._is_each_alone = self._moment.max() == len(table) - 1

    def have_rows_each(self) -> bool:
        """Whether rows with both moves come in twos, one from each side. It asks where it cannot tell."""
        values = self._values
        if self._is_each_alone:
            return False
        names = [self._agent, self._opponent] * self.has_names
        sides = zip(
            [self._moment, values["action"], values["opponent_action"], *names],
            [self._moment, values["opponent_action"], values["action"], *names[::-1]],
            strict=True,
        )
        own, mirror = numbered([np.concatenate(both) for both in sides]).reshape(2, -1)
        counts = np.bincount(own, minlength=mirror.max() + 1)
        telling = own != mirror  # a row of C against C, between equals, is its own mirror image
        is_matched = np.where(telling, counts[own] == counts[mirror], counts[own] % 2 == 0)
        if "match" in values and (swapped := self.swapped()).any() and self._ids_name_one_opponent():
            # A few slips are faults of one match. So many mean that two players met in both orders.
            slips = (swapped & ~is_matched).sum()
            return bool(slips < _MANY_ROWS or slips < (swapped & is_matched & telling).sum())
        are_twos = bool((counted(self._moment) == 2).all())
        if is_matched.all() and telling.any():
            names_one_side = "agent" in values and not self.has_names and np.ptp(self._agent) > 0
            if names_one_side or ("match" in values and are_twos and not self.swapped().any()):
                return True
        if self.has_names and not is_matched[self._agent == self._opponent].all():
            return False  # a player that meets itself has one row, so the others have too
        if telling.any():
            is_in_doubt = is_matched[telling].mean() >= _NEARLY_ALL
        else:
            is_in_doubt = "match" in values and are_twos and is_matched.all()
        if is_in_doubt:
            place = earliest(is_matched & (telling | ~telling.any()), self._table.rows)
            other = earliest((own == mirror[place]) & (np.arange(len(own)) != place), self._table.rows)
            rows = self._table.rows[[place, other]]
            raise ValueError(
                f"{self._table.file.path} can be read in two ways. Rows {rows[0]} and {rows[1]} could be the "
                f"same play, seen from its two sides, and so could (nearly) all the others. {_CHOICE}"
            )
        return False

    def doubt(self) -> str | None:
        """A note, if rows that were found to be separate play could still be two sides of one round."""
        values, rows = self._values, self._table.rows
        if self._is_each_alone:
            return None
        if self.has_names:
            is_settled = "match" not in values and (self._agent == self._opponent).any()
            alike, what = self.swapped() & (not is_settled), "name the same players in the same round"
        else:
            alike = counted(self._moment) % 2 == 0
            alike &= alike.all() and ("match" in values or np.ptp(self._agent) > 0)
            what = "have the same round"
        if not alike.any():
            return None
        first = earliest(alike, rows)
        others = (self._moment == self._moment[first]) & (rows != rows[first])
        if not others.any():
            return None
        return (
            f"Rows {rows[first]} and {rows[earliest(others, rows)]} {what}. Each row was read as play of its "
            f"own, for the moves of such rows are not all mirror images. {_CHOICE}."
        )

    def swapped(self) -> Bools:
        """The rows whose round also has a row that names the same two players the other way round."""
        is_outnumbered = counted(numbered([self._moment, self._agent])) < counted(self._moment)
        return is_outnumbered & self.has_names

    def can_be_told(self) -> bool:
        """Whether the log says who was whose partner."""
        return self.has_names or bool((counted(self._moment) <= 2).all())

    def pairs(self) -> PartnerRows:
        table, moment, is_complete = self._table, self._moment, "opponent_action" in self._table
        is_named = self._agent != self._opponent
        if not (is_complete and self.has_names):
            crowd = counted(moment)
            table.refuse(
                ~is_named & (crowd > 2),
                "match",
                lambda i: f"{crowd[i]} rows share this round, so its partner is not known. {_WHAT_PAIRS}",
            )
        if self._is_first is None:
            own = np.where(is_named, self._agent, -1)
            turn = occurrence(numbered([moment, own])) // np.where(is_named, 1, 2)
        else:
            mover = np.where(self._is_first, self._agent, self._opponent) * self.has_names
            moment = numbered([moment, mover])
            turn = occurrence(numbered([moment, self._is_first]))
        round = numbered([moment, turn])
        if not is_complete:
            table.refuse(
                counted(round) == 1,
                "action",
                lambda i: (
                    "no other row holds the partner's move in this round, and no column does: "
                    f"map opponent_action if one should. {_WHAT_PAIRS}"
                ),
            )
        places, ends = np.arange(len(table)), np.zeros(round.max() + 1, np.int64)
        ends[round] = places
        other = first_places(round)[round] + ends[round] - places
        opponent = self._opponent if self.has_names else np.where(other == places, -1, self._agent[other])
        is_first = self._is_first
        if is_first is None:
            # Whoever has a match's first row takes the first seat throughout.
            match = numbered(
                [self._match, np.minimum(self._agent, opponent), np.maximum(self._agent, opponent)]
            )
            opener = self._agent[first_places(match)[match]]
            is_first = np.where(self._agent == opponent, places <= other, self._agent == opener)
        pairs = PartnerRows(*np.full((2, len(ends)), -1))
        pairs.first[round[is_first]], pairs.second[round[~is_first]] = places[is_first], places[~is_first]
        return pairs

    def totals_of_others(self, players: int, is_filtered: bool) -> Ints:
        """In a group, the sum of the other members' actions."""
        members = counted(self._moment)
        self._table.refuse(
            members != players,
            "action",
            lambda i: (
                f"{members[i]} rows share this match and round, and a group has {players} players. "
                + "--where must keep a group whole: to tell its members apart, use --by. " * is_filtered
                + "Map the group as match, or the others' total as opponent_action"
            ),
        )
        totals: Ints = self._group_totals() - self._values["action"]
        return totals

    def refuse_whole_totals(self, players: int) -> None:
        """Where every member has a row, a total that counts the player's own move too can be seen."""
        is_complete = counted(self._moment) == players
        is_whole = is_complete & (self._group_totals() == self._values["opponent_action"])
        self._table.refuse(
            is_whole.all() & (self._values["action"] > 0),
            "opponent_action",
            lambda i: (
                "it is the total of the whole group, and the others' total is needed. "
                "Map opponent_action= to nothing, and that is worked out"
            ),
        )

    def _group_totals(self) -> Ints:
        """For each row, the sum of the actions in all the rows of its round."""
        totals: Ints = np.bincount(self._moment, self._values["action"]).astype(np.int64)[self._moment]
        return totals

    def _ids_name_one_opponent(self) -> bool:
        """If a player has several opponents under one id, the id counts repetitions of a tournament."""
        turn = numbered([self._match, self._round, self._agent])
        return bool((self._opponent == self._opponent[first_places(turn)[turn]]).all())

    def _position(self) -> Ints:
        """Without a column for the round, each player's rows are in order of play."""
        if self._table.has_lists and self._table.lists is not None:
            return occurrence(numbered([self._table.lists]))
        seats = [] if self._is_first is None else [self._is_first]
        stream = numbered([self._pair, self._agent, *seats])
        # Rows that nothing tells apart may be one round of a game that is played once.
        is_one_round = (counted(stream) == counted(self._pair)) & ("opponent_action" not in self._table)
        return np.where(is_one_round, 0, occurrence(stream))
