"""From a log to an ordinary run folder."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Generic, TypeVar

import numpy as np
import pyarrow as pa

from regret_envs import limits
from regret_envs._checks import Bools, Ints
from regret_envs.errors import unknown
from regret_envs.games import Strategy
from regret_envs.logs.formats.keys import NAME_KEYS, PREFIXES
from regret_envs.logs.formats.reading import digest
from regret_envs.logs.parse.options import ReadingOptions
from regret_envs.logs.parse.parsed_hands import ParsedHands
from regret_envs.logs.parse.parsed_log import ParsedLog
from regret_envs.policy import Policy
from regret_envs.specs.syntax import parse
from regret_envs.store.folder import RunFolder
from regret_envs.store.manifest import Manifest
from regret_envs.store.parts import PartFile
from regret_envs.store.records import CellRecord, GameRecord, Settings, StrategyRecord

_PAIRS_WITH_FIGURES = 4  # past this only the page draws each pair, for a figure takes seconds
Claimed = str | Strategy | Policy
Claims = Claimed | Mapping[str, Claimed | Mapping[int, Claimed]]
Log = TypeVar("Log", bound=ParsedLog | ParsedHands)


class Audit(Generic[Log]):
    """Reads and checks a whole log before anything is written. `regret_envs.audit` explains the arguments.

    An *entry* of the log is a round or a hand. `begins` says which of them begin an episode.
    """

    def __init__(
        self,
        log: Log,
        settings: Settings,
        references: list[str],
        game: GameRecord,
        options: ReadingOptions,
        begins: Bools,
    ) -> None:
        self._log = log
        self.manifest = Manifest(
            settings=settings,
            references=references,
            players=dict.fromkeys(log.players.spellings, "recorded"),
            games={log.game.name: game},
            cells=self._cells(begins),
            factors=list(options.by),
        )
        if len(self.manifest.cells) > _PAIRS_WITH_FIGURES:
            self.manifest.max_figures = 1
        # For each seat and entry: which of that seat's machines was playing, or -1.
        self._machines: tuple[list[Strategy], list[Strategy]] = [], []
        self._machine = np.full((2, len(begins)), -1)

    def announce(self) -> None:
        raise NotImplementedError

    def write(self, folder: RunFolder) -> None:
        """The same audit gives the same files, so one that was cut short is simply written again."""
        with folder.writing(self.manifest):
            pairings = (self._machine[0] + 1) * (len(self._machines[1]) + 1) + self._machine[1]
            for number, pairing in enumerate(np.unique(pairings)):
                file = PartFile(folder.rounds)
                places = np.flatnonzero(pairings == pairing)
                numbers = zip(self._machines, self._machine[:, places[0]], strict=True)
                for table in self._tables(places, [None if at < 0 else own[at] for own, at in numbers]):
                    file.add(table)
                if written := file.finish():
                    for earlier in folder.rounds.glob(f"log-{number:07}*.parquet"):
                        earlier.unlink()
                    folder.add(written, f"log-{number:07}")

    def _machine_for(self, player: Any, seat: int) -> Strategy:
        raise NotImplementedError

    def _hold_to(self, machine: Strategy, seat: int, rows: Bools, claim: str) -> None:
        """Refuse the claim unless the seat's moves in these entries fit the machine."""
        raise NotImplementedError

    def _tables(self, places: Ints, machines: Sequence[Strategy | None]) -> Iterator[pa.Table]:
        """The certified rows of the entries at `places`, in all of which these machines play."""
        raise NotImplementedError

    def _opponents(self) -> Iterable[tuple[int, int]]:
        """The seats and players of whom a claim without a name is made."""
        return [(1, int(player)) for player in np.unique(self._log.values["opponent"])]

    def _cells(self, begins: Bools) -> list[CellRecord]:
        log, names = self._log, self._log.players.spellings
        matches = np.stack([log.values[key][begins] for key in NAME_KEYS], axis=1)
        pairs, counts = np.unique(matches, axis=0, return_counts=True)
        if len(pairs) > limits.GRID_CELLS:
            raise ValueError(
                f"the log has {len(pairs):,} pairs of players, and the limit is {limits.GRID_CELLS:,}: "
                "map their ids as the match, and not as the agent; or leave them unread"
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

    def _declare(self, strategies: Claims) -> dict[str, str]:
        """Check each claim that a player was a strategy. Returns what each was said to be."""
        log, names, claims = self._log, self._log.players.spellings, dict[str, list[str]]()
        for seat, player, claimed in self._claims(strategies):
            if not (rows := log.values[NAME_KEYS[seat]] == player).any():
                continue
            said = claimed if isinstance(claimed, str) else "the strategy that was given"
            machine = self._machine_for(claimed, seat)
            if len(machine.starts) > 1:
                raise ValueError(f"{said} is not one finite-state strategy, so its state cannot be followed")
            self._hold_to(machine, seat, rows, f"{names[player]} is said to be {said}")
            if machine not in self._machines[seat]:
                self._machines[seat].append(machine)
            self._machine[seat, rows] = self._machines[seat].index(machine)
            self.manifest.add_strategy(StrategyRecord.key(log.game.name, 1 - seat, names[player]), machine)
            identity = parse(claimed).identity if isinstance(claimed, str) else "tabulated"
            claims.setdefault(names[player], []).append(identity)
        return {name: "; ".join(dict.fromkeys(identities)) for name, identities in claims.items()}

    def _claims(self, strategies: Claims) -> Iterator[tuple[int, int, Claimed]]:
        """Each with its seat and its player."""
        if not isinstance(strategies, Mapping):
            yield from ((seat, player, strategies) for seat, player in self._opponents())
            return
        for name, claimed in strategies.items():
            if (player := self._log.players.find(name)) is None:
                raise unknown("player of the log", name, self._log.players.spellings)
            by_seat = claimed if isinstance(claimed, Mapping) else dict.fromkeys((0, 1), claimed)
            if not by_seat.keys() <= {0, 1}:
                raise ValueError(f"the strategies of {name} must be by seat, as in {{0: first, 1: second}}")
            yield from ((seat, player, each) for seat, each in by_seat.items())

    def _record(self, path: Path, labels: Any, claims: dict[str, str], options: ReadingOptions) -> None:
        self.manifest.log = {
            "sha256": digest(path),
            "columns": self._log.columns,
            "labels": labels,
            "strategies": claims,
            **options.record(),
        }

    def _names(self, seat: int, entries: Ints) -> dict[str, Any]:
        """What `RowBuilder.table` takes about who played."""
        log, names, levels = self._log, pa.array(self._log.players.spellings), {}
        for factor, spelled in log.levels.items():
            numbers = log.values[f"{PREFIXES[seat]}by:{factor}"][entries]
            levels[factor] = pa.array(spelled.spellings, pa.string()).take(
                pa.array(numbers, mask=numbers < 0)
            )
        players = [names.take(log.values[key][entries]).dictionary_encode() for key in NAME_KEYS]
        return {
            "levels": levels,
            "agent": players[seat],
            "opponent": players[1 - seat],
            "game": log.game.name,
            "role": "agent",
            "informed": False,
            "told": "nothing",
        }
