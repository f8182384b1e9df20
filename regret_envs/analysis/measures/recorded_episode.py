"""One seat's rounds of one episode, put together once for the page and for the transcript."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from regret_envs._checks import Bools, Floats, Ints
from regret_envs.analysis.measures.agent_notes import AgentNotes
from regret_envs.analysis.measures.row_chunk import RowChunk, first_value
from regret_envs.certificate.diagnosis import SOURCES
from regret_envs.certificate.scored import AVOIDABLE, REGRET_KINDS, RegretKind
from regret_envs.certificate.ties import best_actions
from regret_envs.games import Game, Side
from regret_envs.games.known_words import seat_words
from regret_envs.games.words import SeatWords
from regret_envs.puzzles.position import Position

_LEFT_STORED = ["agent", "training_seed", "episode", "log_row", "messages", "info", "unusable"]
_LEFT_STORED += ["history", "last_history"]


class RecordedEpisode(NamedTuple):
    """Each array has an entry for each round. The distributions are those of `RowChunk`.

    Attributes:
        stored: the columns that are decoded only for an episode that is shown.
        puzzles: in a run of puzzles, each round's own. Otherwise there are none.
        regrets: for each kind, what the rows hold. NaN where they hold none.
        kind: the kind of regret that is scored.
        knowable: the best prediction from a told pool and the play so far, if that is ever not the truth.
        cost: the scored regret. NaN where it is not known.
        source: the largest source of that regret, as a place in `SOURCES`.
        values: (rounds, actions), what each action is worth, by the measure of that regret.
        is_best: (rounds, actions), whether each action would have had no such regret.
        tables: each round's own, where the legal actions differ from round to round.
    """

    game: Game
    side: Side
    kind: RegretKind
    stored: pa.Table
    puzzles: list[Position]
    regrets: dict[RegretKind, Floats]
    round: Ints
    action: Ints
    reply: Ints
    reward: Floats
    policy: Floats | None
    belief: Floats | None
    truth: Floats | None
    knowable: Floats | None
    has_truth: Bools
    reaction: Floats | None
    cost: Floats
    source: Ints
    values: Floats
    is_best: Bools
    tables: Floats | None

    @property
    def words(self) -> list[SeatWords]:
        """For each round, its rules, its table, the names of its moves and how to tell it."""
        if self.puzzles:
            return [seat_words(puzzle.game, 0) for puzzle in self.puzzles]
        places = (self.stored[name].to_pylist() for name in ("history", "last_history"))
        tables = [None] * len(self.round) if self.tables is None else self.tables
        return list(map(seat_words(self.game, self.side.seat).at, *places, tables))

    def first(self, name: str) -> Any:
        return first_value(self.stored, name)

    def has(self, name: str) -> bool:
        """Whether any round has `messages`, or `info`."""
        return bool(self.stored[name].null_count < len(self.stored))

    def messages(self) -> list[list[tuple[int, str]]]:
        """What was said before each round, and from which seat."""
        rounds = self.stored["messages"].to_pylist()
        return [[(each["seat"], each["text"]) for each in said or ()] for said in rounds]

    def notes(self, most: int | None = None) -> list[AgentNotes]:
        return [AgentNotes.of(json.loads(info or "{}")) for info in self.stored["info"][:most].to_pylist()]


def recorded_episodes(
    chunk: RowChunk, losses: Mapping[str, Floats], spans: Sequence[Ints]
) -> Iterator[RecordedEpisode]:
    """One for each of `spans`, which are rows of the chunk. `losses` are those of the whole chunk."""
    rows = np.concatenate(spans)
    whole = {
        "round": chunk.round,
        "action": chunk.action,
        "reply": chunk.reply,
        "reward": chunk.numbers("reward"),
        "has_truth": chunk.has_truth,
        "cost": losses["loss"],
    }
    arrays: dict[str, Any] = {name: column[rows] for name, column in whole.items()}
    arrays["source"] = np.nan_to_num([losses[name][rows] for name in SOURCES]).argmax(axis=0)
    arrays["values"], arrays["is_best"], tables = _judged(chunk, rows)
    stated = {
        "policy": chunk.policy,
        "belief": chunk.belief,
        "truth": chunk.truth,
        "knowable": _knowable(chunk),
        "reaction": chunk.reaction,
    }
    stated = {name: None if column is None else column[rows] for name, column in stated.items()}
    stated["tables"] = tables
    regrets = {kind: chunk.numbers(kind.column)[rows] for kind in REGRET_KINDS}
    stored, end = chunk.table.select(_LEFT_STORED).take(rows), 0
    for span in spans:
        own = slice(end, end := end + len(span))
        yield RecordedEpisode(
            chunk.game,
            chunk.side,
            chunk.scored,
            stored[own],
            [chunk.puzzles[row] for row in span] if chunk.puzzles else [],
            {kind: column[own] for kind, column in regrets.items()},
            **{name: column[own] for name, column in arrays.items()},
            **{name: _unless_blank(column, own) for name, column in stated.items()},
        )


def _knowable(chunk: RowChunk) -> Floats | None:
    if chunk.scored != AVOIDABLE or chunk.truth is None:
        return None
    mu = chunk.played(AVOIDABLE).mu
    return None if np.allclose(mu, chunk.truth) else mu


def _unless_blank(column: Floats | None, rows: slice) -> Any:
    return None if column is None or np.isnan(column[rows]).all() else column[rows]


def _judged(chunk: RowChunk, rows: Ints) -> tuple[Floats, Bools, Floats | None]:
    """The values, the best actions and the own tables, by the table and the μ on which rounds are scored."""
    tables = chunk.payoffs_for(chunk.scored)
    if tables.ndim == 2 and np.isnan(tables).any():  # each decision has its own, and none is known
        shape = len(rows), chunk.side.actions
        return np.full(shape, np.nan), np.zeros(shape, bool), None
    tables = tables if tables.ndim == 2 else tables[rows]
    mu = chunk.side.rows(chunk.played(chunk.scored).mu[rows])
    legal = None if chunk.legal is None else chunk.legal[rows]
    values = np.einsum("...ay,...ay->...a", tables, mu)
    return values, best_actions(tables, mu, legal), None if legal is None else tables
