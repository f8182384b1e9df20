"""A log as arrays, with its rows put in order of play and split into matches."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from regret_envs._checks import Bools, Ints, affordable
from regret_envs.errors import unknown
from regret_envs.games import Game, Ultimatum
from regret_envs.runs.audit import cells
from regret_envs.runs.audit.files import LogFile, Wanted

_PAIRED = ("action", "policy", "belief", "reward")
KEYS = (*_PAIRED, *(f"opponent_{key}" for key in _PAIRED), "agent", "opponent", "match", "round")
PREFIXES = ("", "opponent_")
_REMEMBERED = 2_000
_MATCH_NAMES = ("match", "match_id", "episode")


class Log:
    """`values` holds an array for each key that the log has. Seat 1's keys begin with `opponent`."""

    def __init__(
        self, path: Path, game: Game, columns: Mapping[str, str], labels: Sequence[Sequence[str] | None]
    ) -> None:
        self.game, self.players = game, cells.Names()
        self.sides = game.kind.facing(0)
        self.labels = [
            cells.Labels(side.labels, given) for side, given in zip(self.sides, labels, strict=True)
        ]
        self.file = LogFile(path, _wanted(game, columns))
        self._matches = cells.Names()
        self._known: dict[str, dict[str, Any]] = {}  # most columns repeat a few values
        pieces: dict[str, list[NDArray[Any]]] = {"row": []}
        entries = 0
        for numbers, chunk in self.file.chunks():
            pieces["row"].append(np.array(numbers))
            for key, column in chunk.items():
                pieces.setdefault(key, []).append(self._read(key, numbers, column))
                affordable(entries := entries + pieces[key][-1].size, "the log")
        self.values = {key: np.concatenate(pieces.pop(key)) for key in list(pieces)}
        for key, name in zip(
            ("agent", "opponent"),
            game.players if len(game.players) == 2 else (game.players[0], "others"),
            strict=True,
        ):
            if key not in self.values:
                self.values[key] = np.full(len(self.values["row"]), self.players(name))
        self.episode, self.round = self._into_matches()

    def refuse(self, wrong: Bools, key: str, cause: Callable[[int], str]) -> None:
        """Raise for the earliest of the `wrong` rows, if there is one."""
        if wrong.any():
            place = int(np.flatnonzero(wrong)[self.values["row"][wrong].argmin()])
            self._fail(self.values["row"][place], key, cause(place))

    def _fail(self, row: int, key: str, cause: str) -> NoReturn:
        column = self.file.columns.get(key) or self.file.columns["threshold"]
        raise ValueError(f"{self.file.path}, row {row}, column {column}: {cause}") from None

    def _read(self, key: str, numbers: Sequence[int], column: Sequence[Any]) -> NDArray[Any]:
        reader, values, known = self._reader(key), [], self._known.setdefault(key, {})
        if len(known) > _REMEMBERED:
            known.clear()
        for number, cell in zip(numbers, column, strict=True):
            memo = cell if type(cell) is str else repr(cell)
            if memo not in known:
                try:
                    known[memo] = reader(cell)
                except ValueError as error:
                    self._fail(number, key, str(error))
            values.append(known[memo])
        return np.array(values)

    def _reader(self, key: str) -> Callable[[Any], Any]:
        seat, comma = int(key.startswith("opponent")), self.file.decimal_comma
        side, own, other = self.sides[seat], self.labels[seat], self.labels[1 - seat]
        # In a game of two steps a lone number could be the chance of either answer.
        chances = partial(
            cells.probabilities, decimal_comma=comma, curve=False, one_number=side.states_a_list
        )
        curve = partial(chances, labels=self.labels[0], curve=True)
        if side.states_a_list:
            belief = partial(chances, labels=other)
        else:
            belief = curve if side.states_a_curve else partial(cells.table, rows=own, labels=other)
        readers: dict[str, Callable[[Any], Any]] = {
            "action": own,
            "policy": partial(chances, labels=own),
            "belief": belief,
            "acceptance": curve,
            "agent": self.players,
            "opponent": self.players,
            "match": self._matches,
            "round": partial(cells.whole_amount, decimal_comma=comma),
        }
        return readers.get(key.removeprefix("opponent_"), partial(cells.amount, decimal_comma=comma))

    def _into_matches(self) -> tuple[Ints, Ints]:
        """A match is the rows of one id and pair of players, until its round starts again."""
        values = self.values
        players = len(self.players.spellings)
        group = (values.get("match", 0) * players + values["agent"]) * players + values["opponent"]
        if values.keys() & {"match", "round"}:
            _, first_rows, group = np.unique(group, return_index=True, return_inverse=True)
            group, rounds = first_rows[group], values.get("round", values["row"])
            order = np.lexsort((rounds, group))
            # Where no round repeats, the rows may come in any order. Elsewhere the file's order decides.
            repeats = group[order][1:][(np.diff(group[order]) == 0) & (np.diff(rounds[order]) == 0)]
            order = np.lexsort((np.where(np.isin(group, repeats), 0, rounds), group))
            group = group[order]
            for key in values:
                values[key] = values[key][order]
        starts = np.append(True, np.diff(group) != 0)
        if "round" in values:
            rounds = values["round"].astype(np.int64)
            starts |= rounds == rounds.min()
            if len(np.unique(rounds)) < len(rounds):  # otherwise the count may run on from match to match
                self.refuse(
                    starts & (rounds != rounds.min()),
                    "round",
                    lambda i: (
                        f"a match begins with round {rounds[i]}: its earlier rows are missing, "
                        "or spell a player or the match differently"
                    ),
                )
            self.refuse(
                ~starts & (rounds != np.roll(rounds, 1) + 1),
                "round",
                lambda i: (
                    f"round {rounds[i]} follows round {rounds[i - 1]}: a row is missing or repeated, "
                    "or the match needs its id"
                ),
            )
        episode = starts.cumsum() - 1
        return episode, np.arange(len(episode)) - np.flatnonzero(starts)[episode]


def _wanted(game: Game, columns: Mapping[str, str]) -> Wanted:
    second = game.kind.opposite(0)
    lacking = [] if second.predicts else ["opponent_belief"]
    if not second.is_one_player:
        lacking = ["opponent_belief", "opponent_reward"]
    keys = [key for key in KEYS if key not in lacking]
    if isinstance(game, Ultimatum):
        keys += ["threshold", "acceptance"]
    mapped = {"match" if key in _MATCH_NAMES else key: name for key, name in columns.items()}
    for key in mapped:
        if key not in keys:
            raise unknown("key of columns", key, keys)
    needed = ["action"] if "threshold" in mapped else ["action", "opponent_action"]
    # Mapping a key to nothing leaves a column of that name unread.
    required = {key: key for key in needed} | {key: name for key, name in mapped.items() if name}
    if len({required["action"], required.get("opponent_action")}) == 1:
        raise ValueError(f"action and opponent_action are both mapped to the column {required['action']!r}")
    optional = {
        key: _MATCH_NAMES if key == "match" else (key,) for key in keys if key not in mapped | required
    }
    return Wanted(required, optional)
