"""The audit of a repeated game."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, cast

import numpy as np
import pyarrow as pa

from regret_envs import limits
from regret_envs._checks import Bools, Ints, probability, whole
from regret_envs.certificate.confidence import checked_confidence
from regret_envs.envs.steps import Moves, Rounds, moves_of
from regret_envs.games import Game, Strategy
from regret_envs.games.economic import Trust
from regret_envs.logs.formats.keys import PREFIXES
from regret_envs.logs.parse.announcement import announce
from regret_envs.logs.parse.game_checks import check_seat
from regret_envs.logs.parse.options import ReadingOptions
from regret_envs.logs.parse.parsed_log import ParsedLog
from regret_envs.logs.rounds.audit import Audit, Claims
from regret_envs.logs.rounds.strategy_claims import strategy_states
from regret_envs.policy import Setting
from regret_envs.runs.play.rows import RowBuilder, chunk_rounds
from regret_envs.specs.build import build_player
from regret_envs.specs.others import build_machine
from regret_envs.store.records import GameRecord, Settings


class RoundsAudit(Audit[ParsedLog]):
    def __init__(
        self,
        path: Path,
        game: Game | None,
        options: ReadingOptions,
        strategies: Claims,
        rounds: int | None,
        **settings: Any,
    ) -> None:
        checked_confidence(settings["confidence"])
        if options.card_labels is not None:
            raise ValueError("card_labels is for a log of hands: name its game, such as kuhn-poker")
        if probability(settings["continuation"], "continuation") < 1 and rounds is None:
            raise ValueError("with a continuation, give rounds too: the most that a match could have lasted")
        if settings["continuation"] < 1 and not strategies:
            raise ValueError("a continuation is for lookahead, which needs a known strategy: give one too")
        common = Settings.of("audit", rounds=1, seed=0, **settings)
        references = Settings.canonical(settings["references"])
        log = ParsedLog(path, game, options)
        if strategies and isinstance(game, Trust) and log.game.labels[1] != game.labels[1]:
            raise ValueError(
                "a strategy knows only the game's five shares, and the log returns others: "
                "give no strategy, or leave out the matches with those shares"
            )
        self._table_is_from_the_log, game = game is None, log.game
        for seat in log.seats:
            common.check(game, seat, references)
        check_seat(log, 0)
        check_seat(log, 1)
        if strategies and log.has_gaps:
            raise ValueError(
                "where leaves out rounds of some matches, so no strategy can be followed through them. "
                "If those rows are of other matches, map the column that tells them apart as match"
            )
        lengths = np.bincount(log.episode)
        if strategies and rounds is None and (dropped := log.rounds_dropped_at_the_end()).any():
            lengths += dropped
            log.notes.append(
                f"--where cut {np.count_nonzero(dropped):,} of the matches short. "
                "Lookahead takes each to end where it does in the file."
            )
        longest = int(lengths.max())
        common.rounds = whole(longest if rounds is None else rounds, "rounds", longest, limits.ROUNDS)
        self._left = (rounds or lengths[log.episode]) - log.round

        named = GameRecord.of(game)
        if not game.side(0).bargains:
            named.labels = list(log.labels[0].names), list(log.labels[1].names)
        self._state = np.full((2, len(log.round)), -1)
        super().__init__(log, common, references, named, options, log.round == 0)
        spelled = [list(each.names) for each in log.labels]
        self._record(path, spelled, self._declare(strategies), options)
        if log.has_rows_each:
            self.manifest.log = {**(self.manifest.log or {}), "layout": "players"}

    def announce(self) -> None:
        announce(self._log, self._table_is_from_the_log)

    def _machine_for(self, player: Any, seat: int) -> Strategy:
        setting = Setting(self._log.game, 0, self.manifest.settings.rounds)
        return build_machine(player, setting) if seat else cast(Strategy, build_player([player], setting))

    def _hold_to(self, machine: Strategy, seat: int, rows: Bools, claim: str) -> None:
        self._state[seat, rows] = strategy_states(self._log, seat, rows, machine, claim)[rows]

    def _tables(self, places: Ints, machines: Sequence[Strategy | None]) -> Iterator[pa.Table]:
        log = self._log
        builders = [
            RowBuilder(log.sides[seat], self.manifest.settings, machines[1 - seat]) for seat in log.seats
        ]
        for first in range(0, len(places), chunk_rounds(log.game)):
            rows = places[first : first + chunk_rounds(log.game)]
            seats = self._moves(0, rows, machines[0]), self._moves(1, rows, machines[1])
            rounds = Rounds(log.episode[rows], log.round[rows], self._left[rows], seats)
            for seat, builder in enumerate(builders):
                steps = rounds.steps(log.sides[seat], seat)
                table = builder.table(steps, **self._names(seat, rows), log_row=log.rows(seat)[rows])
                yield table if log.has_both_tables else _without(table, "opponent_reward")

    def _moves(self, seat: int, rows: Ints, machine: Strategy | None) -> Moves:
        values = self._log.values
        action, policy, belief, reaction = (
            values[name][rows] if (name := PREFIXES[seat] + key) in values else None
            for key in ("action", "policy", "belief", "reaction")
        )
        assert action is not None
        side = self._log.sides[seat]
        if machine:
            actions = [values[f"{prefix}action"][rows] for prefix in PREFIXES]
            moves = moves_of(machine, side, self._state[seat, rows], action, actions)
        elif side.visible:
            plans = None if self._log.plans is None else self._log.plans[rows]
            moves = Moves(action, policy, plan=plans, has_plan="threshold" not in self._log.columns)
        else:
            moves = Moves(action, policy, plan=policy)
        moves.belief = None if belief is None else side.from_stated(belief)
        moves.reaction = None if reaction is None else reaction.reshape(-1, *side.payoffs.shape)
        return moves


def _without(table: pa.Table, name: str) -> pa.Table:
    return table.set_column(table.column_names.index(name), name, pa.nulls(len(table), table[name].type))
