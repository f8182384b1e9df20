"""From a log to an ordinary run folder."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from regret_envs import limits
from regret_envs._checks import Ints, probability, whole
from regret_envs.certificate.confidence import checked_confidence
from regret_envs.envs.steps import Moves, Rounds, moves_of
from regret_envs.errors import unknown
from regret_envs.games import Game, Strategy
from regret_envs.logs.formats.keys import NAME_KEYS, PREFIXES
from regret_envs.logs.formats.reading import digest
from regret_envs.logs.parse.announcement import announce
from regret_envs.logs.parse.game_checks import check_seat
from regret_envs.logs.parse.options import ReadingOptions
from regret_envs.logs.parse.parsed_log import ParsedLog
from regret_envs.logs.rounds.strategy_claims import strategy_states
from regret_envs.policy import Setting
from regret_envs.runs.play.rows import RowBuilder, chunk_rounds
from regret_envs.specs.build import build_player
from regret_envs.specs.others import build_machine
from regret_envs.specs.syntax import parse
from regret_envs.store.folder import RunFolder
from regret_envs.store.manifest import Manifest
from regret_envs.store.parts import PartFile
from regret_envs.store.records import CellRecord, GameRecord, Settings, StrategyRecord

_PAIRS_WITH_FIGURES = 4  # past this only the page draws each pair, for a figure takes seconds


class Audit:
    """Reads and checks a whole log before anything is written. `regret_envs.audit` explains the arguments."""

    def __init__(
        self,
        path: Path,
        game: Game | None,
        options: ReadingOptions,
        strategies: str | Mapping[str, str],
        rounds: int | None,
        **settings: Any,
    ) -> None:
        checked_confidence(settings["confidence"])
        if probability(settings["continuation"], "continuation") < 1 and rounds is None:
            raise ValueError("with a continuation, give rounds too: the most that a match could have lasted")
        if settings["continuation"] < 1 and not strategies:
            raise ValueError("a continuation is for lookahead, which needs a known strategy: give one too")
        common = Settings.of("audit", rounds=1, seed=0, **settings)
        references = Settings.canonical(settings["references"])
        log = self._log = ParsedLog(path, game, options)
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
        self.manifest = Manifest(
            settings=common,
            references=references,
            players=dict.fromkeys(log.players.spellings, "recorded"),
            games={game.name: named},
            cells=self._cells(),
            factors=list(options.by),
        )
        if len(self.manifest.cells) > _PAIRS_WITH_FIGURES:
            self.manifest.max_figures = 1
        # For each seat and row: which of that seat's machines was playing, or -1; and in what state.
        self._machines: tuple[list[Strategy], list[Strategy]] = [], []
        self._machine, self._state = np.full((2, 2, len(log.round)), -1)
        claims = self._declare(strategies)
        spelled = [list(each.names) for each in log.labels]
        self.manifest.log = {
            "sha256": digest(path),
            "columns": log.columns,
            "labels": spelled,
            "strategies": claims,
            **options.record(),
            **({"layout": "players"} if log.has_rows_each else {}),
        }

    def announce(self) -> None:
        announce(self._log, self._table_is_from_the_log)

    def write(self, folder: RunFolder) -> None:
        """The same audit gives the same files, so one that was cut short is simply written again."""
        with folder.writing(self.manifest):
            pairings = (self._machine[0] + 1) * (len(self._machines[1]) + 1) + self._machine[1]
            for number, pairing in enumerate(np.unique(pairings)):
                file = PartFile(folder.rounds)
                for table in self._tables(np.flatnonzero(pairings == pairing)):
                    file.add(table)
                if written := file.finish():
                    for earlier in folder.rounds.glob(f"log-{number:07}*.parquet"):
                        earlier.unlink()
                    folder.add(written, f"log-{number:07}")

    def _cells(self) -> list[CellRecord]:
        log, names = self._log, self._log.players.spellings
        matches = np.stack([log.values[key][log.round == 0] for key in NAME_KEYS], axis=1)
        pairs, counts = np.unique(matches, axis=0, return_counts=True)
        if len(pairs) > limits.GRID_CELLS:
            raise ValueError(
                f"the log has {len(pairs):,} pairs of players, and the limit is {limits.GRID_CELLS:,}: "
                "map their ids as the match, and not as the agent"
            )
        return [
            CellRecord(
                game=log.game.name,
                agent=names[a],
                opponent=names[b],
                seat=0,
                episodes=count,
                opponent_role="agent" if 1 in log.seats else None,
            )
            for (a, b), count in zip(pairs.tolist(), counts.tolist(), strict=True)
        ]

    def _declare(self, strategies: str | Mapping[str, str]) -> dict[str, str]:
        """Check each claim that a player was a strategy. A bare spec is a claim about all of seat 1."""
        log, names, claims = self._log, self._log.players.spellings, {}
        if isinstance(strategies, str):
            made = [(1, int(player), strategies) for player in np.unique(log.values["opponent"])]
        else:
            made = []
            for name, spec in strategies.items():
                if (found := log.players.find(name)) is None:
                    raise unknown("player of the log", name, names)
                made += [(seat, found, spec) for seat in (0, 1)]
        for seat, player, spec in made:
            if not (rows := log.values[NAME_KEYS[seat]] == player).any():
                continue
            setting = Setting(log.game, 0, self.manifest.settings.rounds)
            machine = build_machine(spec, setting) if seat else build_player([spec], setting)
            if not isinstance(machine, Strategy) or len(machine.starts) > 1:
                raise ValueError(f"{spec} is not one finite-state strategy, so its state cannot be followed")
            states = strategy_states(log, seat, rows, machine, f"{names[player]} is said to be {spec}")
            if machine not in self._machines[seat]:
                self._machines[seat].append(machine)
            self._machine[seat, rows], self._state[seat, rows] = (
                self._machines[seat].index(machine),
                states[rows],
            )
            key = StrategyRecord.key(log.game.name, 1 - seat, names[player])
            self.manifest.add_strategy(key, machine)
            claims[names[player]] = parse(spec).identity
        return claims

    def _tables(self, places: Ints) -> Iterator[pa.Table]:
        """The certified rows at `places`, in all of which the same machines play."""
        log, names = self._log, pa.array(self._log.players.spellings)
        machines = [
            None if (found := self._machine[seat, places[0]]) < 0 else self._machines[seat][found]
            for seat in (0, 1)
        ]
        builders = [
            RowBuilder(log.sides[seat], self.manifest.settings, machines[1 - seat]) for seat in log.seats
        ]
        for first in range(0, len(places), chunk_rounds(log.game)):
            rows = places[first : first + chunk_rounds(log.game)]
            seats = self._moves(0, rows, machines[0]), self._moves(1, rows, machines[1])
            rounds = Rounds(log.episode[rows], log.round[rows], self._left[rows], seats)
            players = [names.take(log.values[key][rows]).dictionary_encode() for key in NAME_KEYS]
            for seat, builder in enumerate(builders):
                table = builder.table(
                    rounds.steps(log.sides[seat], seat),
                    self._levels(seat, rows),
                    agent=players[seat],
                    opponent=players[1 - seat],
                    game=log.game.name,
                    role="agent",
                    informed=False,
                    told="nothing",
                    log_row=log.rows(seat)[rows],
                )
                yield table if log.has_both_tables else _without(table, "opponent_reward")

    def _levels(self, seat: int, rows: Ints) -> dict[str, pa.Array]:
        levels = {}
        for factor, names in self._log.levels.items():
            numbers = self._log.values[f"{PREFIXES[seat]}by:{factor}"][rows]
            levels[factor] = pa.array(names.spellings, pa.string()).take(pa.array(numbers, mask=numbers < 0))
        return levels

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
