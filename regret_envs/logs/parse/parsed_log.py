"""A log of any layout as one table of rounds, in order of play and split into matches."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from regret_envs._checks import Bools, Ints
from regret_envs.games import Game
from regret_envs.logs.formats.keys import NAME_KEYS, PREFIXES
from regret_envs.logs.formats.reading import read_table
from regret_envs.logs.formats.text_table import TextTable, earliest
from regret_envs.logs.parse import matches, move_lists, payoffs
from regret_envs.logs.parse.action_labels import ActionLabels
from regret_envs.logs.parse.column_reader import ColumnReader
from regret_envs.logs.parse.layouts import rounds_of
from regret_envs.logs.parse.options import ReadingOptions
from regret_envs.logs.parse.repayment_codes import RepaymentCodes
from regret_envs.logs.parse.repayments import Repayments
from regret_envs.logs.parse.round_values import UNKNOWN, LogValues, is_known
from regret_envs.logs.parse.seat_labels import SeatLabels
from regret_envs.logs.parse.second_movers import second_movers_plans
from regret_envs.logs.parse.wanted_columns import TENTATIVE, wanted_columns
from regret_envs.logs.parse.where import filtered
from regret_envs.specs.build import varied


class ParsedLog:
    """
    Attributes:
        values: an array for each key that the log has, with an entry for each round. Seat 1's keys begin
            with `opponent`. `row` is the round's row in the file, and `opponent_row` seat 1's, if it differs.
        columns: the file's column for each key that was read.
        stated_game: the game as the log's rewards have it. In `game`, costs are negative payoffs.
        seats: those that the log says enough about to certify.
        plans: a second mover's answer to every first move, if the log has them.
        notes: what a user should know about how the log was read.
    """

    def __init__(self, path: Path, game: Game | None, options: ReadingOptions) -> None:
        if game is None and not (options.columns.get("reward") or path.exists()):
            raise ValueError(payoffs.NAME_THE_GAME)
        is_in_two_steps = bool(options.columns.get("answers"))  # only a second mover has answers
        if game and is_in_two_steps and game.kind.name == "simultaneous":
            game = varied(game, sequential=True)
        if game and options.costs:
            payoffs.as_payoffs(game)  # it refuses a game of earnings, before a log can add to that
        wanted = wanted_columns(game, options.columns, options.other_columns())
        table = self._kept_rows(read_table(path, wanted, options.sheet, options.encoding), game, options)

        labels: SeatLabels = options.labels, options.opponent_labels
        if (read_as := game) is None:
            read_as, labels = payoffs.blank_game(table, labels, is_in_two_steps)
        reader = ColumnReader(read_as, labels, options)
        self.labels, self.players, self.levels = reader.labels, reader.players, reader.levels
        _check_repeated_header(table, self.labels[0])
        if move_lists.holds_lists(table, reader.moves):
            table, self._dropped = move_lists.unpacked(table, reader.moves), None
        table = self._without_unreadable(table, reader, set(TENTATIVE) - wanted.mapped)
        self.columns = {key: table.names[key] for key in table.texts if ":" not in key and "total" not in key}
        known: LogValues = {}
        if self._dropped:
            known = {"follows_a_gap": self._dropped.follows_a_gap(), "place": np.arange(len(table))}
        rounds = rounds_of(table, reader, options, known)
        self.values, self.has_lists, self.has_rows_each = rounds.values, table.has_lists, rounds.has_rows_each
        self.notes += reader.notes + ([rounds.doubt] if rounds.doubt else [])
        self._table = table = replace(table, texts={})  # from here on it only words errors
        pa.default_memory_pool().release_unused()

        is_one_of_many = rounds.lacks_partners or len(read_as.players) > 2
        self._into_matches((read_as.players[0], "others" if is_one_of_many else read_as.players[1]))
        if reader.repayments:
            game = read_as = self._with_repayments(read_as, reader.repayments, options.amounts_of(1))
        self.plans = second_movers_plans(read_as, self.values, self.refuse)
        self.has_both_tables = True
        if game is None:
            is_symmetric = self.has_rows_each and not options.first_seat
            game, self.has_both_tables = payoffs.game_in(table, self.values, self.labels, is_symmetric)
            game = varied(game, sequential=is_in_two_steps)
        # A group's log has one player's moves and the others' total, so only that player is certified.
        has_second = reader.sides[1].is_one_player and self.has_both_tables and not rounds.lacks_partners
        self.seats = [0, 1] if has_second else [0]
        if not has_second:
            _refuse_the_second_seats(options)
        self.stated_game, self.game = game, payoffs.as_payoffs(game) if options.costs else game
        self.sides = self.game.kind.facing(0)

    def rounds_dropped_at_the_end(self) -> Ints:
        """For each match. A match whose rounds the filter may or may not have dropped is an error."""
        if self._dropped is None:
            return np.zeros(self.episode[-1] + 1, np.int64)
        is_last = np.diff(self.episode, append=-1) != 0
        after = self._dropped.rounds_after("opponent_row" in self.values)[self.values["place"]]
        self.refuse(
            is_last & (after == UNKNOWN),
            "match",
            lambda i: (
                "--where dropped rows that may be later rounds of this match, and lookahead needs its "
                "length. Map round and match so that they tell, as in match=[arm,pair], or give --rounds"
            ),
        )
        return np.asarray(after[is_last])

    def refuse(self, wrong: Bools, key: str, cause: Callable[[int], str]) -> None:
        """Raise for the earliest of the `wrong` rounds, if there is one."""
        if wrong.any():
            rows = self.rows(int(key.startswith("opponent")))
            place = earliest(wrong, rows)
            self._table.fail(rows[place], key, cause(place))

    def rows(self, seat: int) -> Ints:
        """Each round's row in the file."""
        return self.values.get(f"{PREFIXES[seat]}row", self.values["row"])

    def _kept_rows(self, table: TextTable, game: Game | None, options: ReadingOptions) -> TextTable:
        self.path, self.rows_in_file, self.notes = table.file.path, len(table), list(table.file.notes)
        table, self._dropped = filtered(table, options.where, len(game.players) if game else 2, self.notes)
        table.refuse_unreadable()
        self.rows_kept = len(table)
        pa.default_memory_pool().release_unused()  # or Arrow keeps it, while NumPy asks for more
        return table

    def _with_repayments(self, game: Game, codes: RepaymentCodes, amounts: str | None) -> Game:
        repayments = Repayments(game, self.values, codes, are_kept=amounts == "kept")
        resolved, notes = repayments.resolve(amounts, self.columns, self.refuse)
        if resolved is not game:
            self.labels[1] = ActionLabels(resolved.labels[1])
        self.notes += notes
        return resolved

    def _without_unreadable(self, table: TextTable, reader: ColumnReader, keys: set[str]) -> TextTable:
        """Leave out those of the columns, found by their names alone, that hold something else."""
        for key in sorted(keys & table.texts.keys()):
            try:
                if is_known(reader.play(table, [key])[key]).any():
                    continue
                why = "it is blank"
            except ValueError as error:
                why = str(error).removeprefix(f"{self.path}, ")
            table = table.without([key])
            self.notes.append(
                f"The column {table.names[key]} was not read ({why}). If it should be, map it as {key}."
            )
        return table

    def _into_matches(self, usual_names: tuple[str, str]) -> None:
        values = self.values
        named = [key for key in NAME_KEYS if key in values]
        for key, name in zip(NAME_KEYS, usual_names, strict=True):
            if key not in named:
                values[key] = np.full(len(values["row"]), self.players(name))
        matches.put_in_order(values)
        self.episode, self.round, self.has_gaps, self.late_start = matches.split(values, named, self.refuse)
        self.notes += [self.late_start] if self.late_start else []


def _check_repeated_header(table: TextTable, labels: ActionLabels) -> None:
    if (row := table.file.repeated_header) and labels.find(table.names["action"]) is not None:
        raise ValueError(
            f"{table.file.path}, row {row}: it could be a round, or the header again. Rename the columns"
        )


def _refuse_the_second_seats(options: ReadingOptions) -> None:
    keys = [f"opponent_{kind}" for kind in ("belief", "prediction", "reaction")]
    unused = [key for key in keys if options.columns.get(key)]
    unused += [f"second column for {factor}" for factor, columns in options.by.items() if len(columns) > 1]
    if unused:
        raise ValueError(f"only the first seat of this log can be certified, so it takes no {unused[0]}")
