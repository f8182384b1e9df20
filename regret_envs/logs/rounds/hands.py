"""The audit of a game of turns."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from regret_envs._checks import Bools, Ints
from regret_envs.agents.tabulation import tabulate
from regret_envs.envs.rules import Rules
from regret_envs.envs.steps import Moves, moves_of
from regret_envs.envs.trees.hand import Hands
from regret_envs.errors import DoesNotFit
from regret_envs.games import Strategy
from regret_envs.games.trees.game import TreeGame
from regret_envs.logs.formats.keys import NAME_KEYS
from regret_envs.logs.parse.announcement import announce_hands
from regret_envs.logs.parse.options import ReadingOptions
from regret_envs.logs.parse.parsed_hands import ParsedHands
from regret_envs.logs.rounds.audit import Audit, Claims
from regret_envs.logs.rounds.strategy_claims import check_hands
from regret_envs.protocol import as_agent
from regret_envs.runs.play.rows import RowBuilder, chunk_rounds
from regret_envs.specs.build import build_player
from regret_envs.store.records import GameRecord, Settings

_NAMES_SHOWN = 5


class HandsAudit(Audit[ParsedHands]):
    def __init__(
        self,
        path: Path,
        game: TreeGame,
        options: ReadingOptions,
        strategies: Claims,
        rounds: int | None,
        **settings: Any,
    ) -> None:
        _refuse_what_is_for_rounds(game, options, rounds, settings)
        self._rules = Rules(game)
        common = Settings.of("audit", rounds=self._rules.rounds, seed=0, **settings)
        references = Settings.canonical(settings["references"])
        if not strategies and references != ["softmax"]:
            raise ValueError("a reference is for regret, which needs a known strategy: give one too")
        for seat in (0, 1):
            common.check(game, seat, references)
        log = ParsedHands(path, game, options)
        super().__init__(log, common, references, GameRecord.of(game), options, np.ones(len(log.last), bool))
        self._tabulated = cache(self._tabulate)
        self._record(path, list(map(str, options.labels or ())), self._declare(strategies), options)

    def announce(self) -> None:
        log, notes = self._log, []
        players = np.array([log.values[key] for key in NAME_KEYS])
        if len(unknown := np.unique(players[self._machine < 0])):
            names = [log.players.spellings[each] for each in unknown]
            shown = " or ".join(names[:_NAMES_SHOWN]) + " or others" * (len(names) > _NAMES_SHOWN)
            notes.append(
                f"Regret cannot be known against {shown}, for it depends on how a player would have played "
                "in every other situation. Those results give returns alone. If you know a player's "
                "strategy, give it with --strategy NAME=SPEC."
            )
        announce_hands(log, notes)

    def _opponents(self) -> Iterable[tuple[int, int]]:
        log = self._log
        return [
            (seat, int(player))
            for seat, key in enumerate(NAME_KEYS)
            for player in np.unique(log.values[key][log.agents_seat != seat])
        ]

    def _machine_for(self, player: Any, seat: int) -> Strategy:
        return (self._tabulated if isinstance(player, str) else self._tabulate)(player, seat)

    def _tabulate(self, player: Any, seat: int) -> Strategy:
        try:
            built = build_player(player, self._rules.setting(seat))
        except DoesNotFit as reason:
            if not isinstance(player, Strategy):
                raise
            raise DoesNotFit(f"{reason}. For a player in both seats, give {{0: first, 1: second}}") from None
        if not isinstance(built, Strategy) and as_agent(built).metered:
            raise ValueError(
                "an audit has no budget and no cache of replies, so it calls no model. Make the model's "
                "strategy with regret_envs.tabulate, and give that"
            )
        return tabulate(built, self._rules.game, seat)

    def _hold_to(self, machine: Strategy, seat: int, rows: Bools, claim: str) -> None:
        hands = np.flatnonzero(rows)
        hand, history, action = self._decisions(hands, seat)
        check_hands(self._log, hands[hand], history, action, machine, claim)

    def _tables(self, places: Ints, machines: Sequence[Strategy | None]) -> Iterator[pa.Table]:
        log, game = self._log, self._log.game
        builders = [
            RowBuilder(game.side(seat), self.manifest.settings, machines[1 - seat]) for seat in (0, 1)
        ]
        size = max(chunk_rounds(game) // self._rules.rounds, 1)
        for hands in (places[first : first + size] for first in range(0, len(places), size)):
            moves = [self._moves(hands, seat, machine) for seat, machine in enumerate(machines)]
            record = Hands(game, hands, log.last[hands], moves)
            for seat, builder in enumerate(builders):
                steps = record.steps(game.side(seat), seat)
                yield builder.table(
                    steps, **self._names(seat, steps.episode), log_row=log.rows[steps.episode]
                )

    def _moves(self, hands: Ints, seat: int, machine: Strategy | None) -> Moves:
        game, (_, history, action) = self._log.game, self._decisions(hands, seat)
        if machine is None:
            return Moves(action)
        return moves_of(machine, game.side(seat), game.tree.information_set[history], action, None)

    def _decisions(self, hands: Ints, seat: int) -> tuple[Ints, Ints, Ints]:
        """As `Hands.decisions`, with the action that was played at each."""
        tree, last = self._log.game.tree, self._log.last[hands]
        hand, history = Hands(self._log.game, hands, last, ()).decisions(seat)
        later = np.where(np.diff(hand, append=-1) == 0, np.roll(history, -1), last[hand])
        return hand, history, (tree.last_own_move[seat, later] - 1) % tree.actions


def _refuse_what_is_for_rounds(
    game: TreeGame, options: ReadingOptions, rounds: int | None, settings: dict[str, Any]
) -> None:
    if options.first_seat:
        raise ValueError("first_seat is for repeated games. For hands, map the agent's seat: seat=COLUMN")
    is_set = {
        "rounds": rounds is not None,
        "continuation": settings["continuation"] != 1,
        "confidence": settings["confidence"] != 0.95,
        "context": settings["context"] is not None,
        "costs": options.costs,
        "layout": options.layout is not None,
        "amounts": options.amounts is not None,
        "opponent_labels": options.opponent_labels is not None,
    }
    for name in filter(is_set.get, is_set):
        raise ValueError(f"{name} is for repeated games, and a log of {game.name} has a row for each hand")
