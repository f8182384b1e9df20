"""From a table's rows to its rounds: a round may have one row, or one for each player."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from regret_envs._checks import Bools, Ints
from regret_envs.logs.formats.keys import NAME_KEYS, SECOND_MOVE_KEYS, mirrored
from regret_envs.logs.formats.suggestions import advice, suggested, words_of
from regret_envs.logs.formats.text_table import TextTable
from regret_envs.logs.parse.column_reader import IDENTITIES, ColumnReader
from regret_envs.logs.parse.nested_lists import match_lists
from regret_envs.logs.parse.options import ReadingOptions
from regret_envs.logs.parse.partners import PartnerFinder, PartnerRows
from regret_envs.logs.parse.round_values import UNKNOWN, LogValues, is_known
from regret_envs.logs.parse.where import meets

_OF_THE_ROUND = ("match", "round", "list", "follows_a_gap", "place")


class RoundValues(NamedTuple):
    """
    Attributes:
        has_rows_each: whether each player has rows of its own.
        lacks_partners: whether the log has all the players' rows, but does not say who met whom.
        doubt: a note, if the other reading cannot quite be ruled out.
    """

    values: LogValues
    has_rows_each: bool
    lacks_partners: bool = False
    doubt: str | None = None


def rounds_of(
    table: TextTable, reader: ColumnReader, options: ReadingOptions, known: LogValues
) -> RoundValues:
    """`known` holds what has been worked out about each row so far."""
    first, second = reader.sides
    is_first = meets(table, options.first_seat, "first_seat", reader.notes) if options.first_seat else None
    has_both_moves = any(key in table for key in SECOND_MOVE_KEYS)
    are_alike = reader.labels[0].names == reader.labels[1].names and not reader.repayments
    is_symmetric = are_alike and second.predicts and np.array_equal(first.payoffs, second.payoffs)
    if is_first is not None and not second.is_one_player:
        raise ValueError("first_seat is for two players: the members of a group all have the same seat")
    if not has_both_moves and is_first is None:
        _check_that_partners_can_be_found(table, options)
    # The moves are read first, for they best show a row that does not belong.
    can_be_read = is_first is None and (has_both_moves or are_alike or not second.is_one_player)
    values = reader.play(
        table, [key for key in ("action", "opponent_action") if key in table and can_be_read]
    )
    values |= reader.identities(table) | known | {"row": table.rows}
    partners = PartnerFinder(table, values, is_first)
    if (lists := match_lists(table)) is not None:
        values["list"] = lists

    if not second.is_one_player:
        if has_both_moves and options.layout:
            reader.notes.append("--layout has nothing to choose: each row has a move and the others' total.")
        if "opponent_action" in values and "match" in table:
            partners.refuse_whole_totals(first.players)
        if not has_both_moves:
            if reader.labels[1].are_given:
                raise ValueError(
                    "the second labels are for the others' total, and the log has no such column"
                )
            values["opponent_action"] = partners.totals_of_others(first.players, bool(options.where))
        return RoundValues(_one_row_each(table, reader, values), not has_both_moves)
    if is_first is None and has_both_moves and options.layout != "players":
        is_open = options.layout is None and are_alike and "opponent_action" in table
        if not (is_open and partners.have_rows_each()):
            reader.notes += [] if is_symmetric else _unread_seats(table)
            return RoundValues(
                _one_row_each(table, reader, values), False, doubt=partners.doubt() if is_open else None
            )

    if is_first is None and not is_symmetric:
        raise ValueError(
            f"{table.file.path} has a row for each player, and the two seats of this game differ. Say which "
            "rows are the first seat's, as in --first-seat role=proposer. "
            "If each row is play of its own, give --layout rounds"
        )
    if is_first is None and has_both_moves and not partners.can_be_told():
        return RoundValues(_one_row_each(table, reader, values), True, lacks_partners=True)
    return RoundValues(_merged(table, reader, values, partners.pairs()), True)


def _unread_seats(table: TextTable) -> list[str]:
    return [
        f"In every row, action was read as the first seat's move. If the column {name} "
        f"says otherwise, name the first seat's rows: --first-seat {name}=VALUE."
        for name in table.file.offered()
        if words_of(name)[-1:] in (["seat"], ["role"])
    ]


def _check_that_partners_can_be_found(table: TextTable, options: ReadingOptions) -> None:
    """Without a column for the other's move, the log must say who played whom."""
    offered = table.file.offered()
    seems_to_have_one = suggested(offered).get("opponent_action") not in (None, *table.names.values())
    can_pair = "match" in table or (not seems_to_have_one and any(key in table for key in IDENTITIES))
    if options.layout == "rounds" or not (can_pair or options.layout):
        raise ValueError(
            f"{table.file.path}: for opponent_action, unknown column 'opponent_action'. If the other's move "
            f"is in a row of its own, map match, or give --layout players. {advice(offered)}"
        )


def _one_row_each(table: TextTable, reader: ColumnReader, values: LogValues) -> LogValues:
    values |= reader.play(table, [key for key in table.texts if key not in values])
    # A factor that has one column gives both seats their level.
    shared = [key for key in values if key.startswith("by:") and mirrored(key) not in values]
    return values | {mirrored(key): values[key] for key in shared}


def _merged(table: TextTable, reader: ColumnReader, by_row: LogValues, pairs: PartnerRows) -> LogValues:
    """One entry for each round, from its two rows. What both of them say must agree."""
    either = np.where(pairs.first >= 0, pairs.first, pairs.second)
    values = {key: by_row[key][either] for key in _OF_THE_ROUND if key in by_row}
    values["row"] = table.rows[either]
    values["opponent_row"] = table.rows[np.where(pairs.second >= 0, pairs.second, pairs.first)]
    for seat, places in enumerate(pairs):
        if not len(rounds := np.flatnonzero(places >= 0)):
            continue
        own = table.take(places[rounds])
        names = {key: by_row[key][places[rounds]] for key in NAME_KEYS if key in by_row}
        if seat:
            own, names = own.from_the_other_seat(), {mirrored(key): names[key] for key in names}
        unused = [] if reader.sides[1].predicts else ["opponent_belief"]  # a second mover predicts nothing
        for key, said in (reader.play(own, [key for key in own.texts if key not in unused]) | names).items():
            blank = np.nan if said.dtype.kind == "f" else UNKNOWN
            kept = values.setdefault(key, np.full((len(places), *said.shape[1:]), blank))
            is_new, earlier = is_known(said), kept[rounds]
            agree = np.isclose(earlier, said, rtol=1e-9).reshape(len(said), -1).all(axis=1)
            _refuse_disagreement(own, key, is_new & is_known(earlier) & ~agree, values["row"][rounds])
            kept[rounds[is_new]] = said[is_new]
    if "agent" in by_row:
        for key in NAME_KEYS:
            is_unnamed = values.get(key, np.full(len(either), UNKNOWN)) == UNKNOWN
            replace(table, rows=values["row"]).refuse(
                is_unnamed, "agent", lambda i: "its partner has no row in this round: map opponent"
            )
    return values


def _refuse_disagreement(table: TextTable, key: str, wrong: Bools, other_rows: Ints) -> None:
    table.refuse(
        wrong,
        key,
        lambda i: (
            f"it disagrees with row {other_rows[i]}, which describes the same round from the partner's side. "
            "If these rows are of different matches, give --layout rounds"
        ),
    )
