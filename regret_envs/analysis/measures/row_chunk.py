"""Rows of one seat of one game, as arrays. Each column is decoded once, when it is first asked for."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from regret_envs._checks import Bools, Floats, Ints
from regret_envs.analysis.measures.puzzle_rows import PuzzlesFaced
from regret_envs.certificate.scored import AVOIDABLE, LOOKAHEAD, ONE_STEP, RegretKind, scored_regret
from regret_envs.certificate.stand_ins import Decisions
from regret_envs.games import Game, Side
from regret_envs.games.worth import Worth
from regret_envs.puzzles.position import Position
from regret_envs.store.schema import unpacked


class MachineFaced(NamedTuple):
    """A machine against which rows have a certificate over the whole episode, and each row's place in it."""

    worth: Worth
    round: Ints
    node: Ints

    def payoffs(self) -> Floats:
        return self.worth.payoffs(self.round, self.node)

    def one_step_payoffs(self) -> Floats:
        return self.worth.one_step_payoffs(self.round, self.node)

    def prediction(self) -> Floats:
        return self.worth.prediction(self.node)

    def legal(self) -> Bools | None:
        return self.worth.legal(self.node)

    def endings(self) -> Bools | None:
        return self.worth.endings(self.node)

    def reactions(self, rows: Ints) -> Floats:
        return self.worth.reactions(self.node[rows])


@dataclass
class RowChunk:
    """A distribution is None where no row has it, and NaN in a row that lacks it.

    A belief and the truth have the shape of μ, which is the one that the certificate takes.

    Attributes:
        episode_id: numbers the episodes.
        machines: for lookahead and for avoidable regret, if the rows have them, the machine behind each.
        puzzles: each row's, in a run of puzzles.
    """

    table: pa.Table
    game: Game
    seat: int
    episode_id: Ints
    machines: Mapping[RegretKind, MachineFaced | PuzzlesFaced]
    rounds: int
    continuation: float
    puzzles: Sequence[Position] | None = None
    _numbers: dict[str, Floats] = field(default_factory=dict, init=False)

    def __len__(self) -> int:
        return len(self.table)

    @cached_property
    def side(self) -> Side:
        """The seat's labels and shapes. For its payoffs, ask the chunk."""
        return self.game.side(self.seat)

    @cached_property
    def payoffs(self) -> Floats:
        """The one-step table: (A, Y) if the rows share it, and (n, A, Y) if each has its own."""
        faced = self.machines.get(LOOKAHEAD) or self.machines.get(AVOIDABLE)
        return faced.one_step_payoffs() if faced else self.side.payoffs

    @cached_property
    def legal(self) -> Bools | None:
        return self.machines[self.scored].legal() if self.machines else None

    @property
    def shows_habits(self) -> bool:
        """Whether the rows are whole episodes of one 2×2 game, in which C and D mean something."""
        return self.side.is_two_by_two and not self.puzzles

    def payoffs_in(self, rows: Ints) -> Floats:
        """As `payoffs`, for some of the rows."""
        return self.payoffs if self.payoffs.ndim == 2 else self.payoffs[rows]

    @property
    def scored(self) -> RegretKind:
        return scored_regret(is_told=AVOIDABLE in self.machines, has_lookahead=LOOKAHEAD in self.machines)

    def first(self, name: str) -> Any:
        """The value of a column in which all the rows agree."""
        return first_value(self.table, name)

    def numbers(self, name: str) -> Floats:
        """A column as floats, with NaN for null."""
        if name not in self._numbers:
            column = self.table[name]
            is_blank = column.null_count == len(column)
            self._numbers[name] = (
                np.broadcast_to(np.nan, len(column)) if is_blank else column.cast("f8").to_numpy()
            )
        return self._numbers[name]

    def coded(self, name: str) -> tuple[Ints, list[str]]:
        """A column of names, as each row's place in a list of them."""
        column = self.table[name].combine_chunks()
        return column.indices.to_numpy().astype(np.int64), column.dictionary.to_pylist()

    @cached_property
    def round(self) -> Ints:
        return self._integers("round")

    @cached_property
    def action(self) -> Ints:
        return self._integers("action")

    @cached_property
    def reply(self) -> Ints:
        """y: what the others did."""
        return self._integers("opponent_action")

    @cached_property
    def policy(self) -> Floats | None:
        return unpacked(self.table["policy"])

    @cached_property
    def belief(self) -> Floats | None:
        return unpacked(self.table["belief"], self.side)

    @cached_property
    def truth(self) -> Floats | None:
        """The μ that the rows hold. It is only a stand-in where `has_truth` is false."""
        return unpacked(self.table["opponent_policy"], self.side)

    @cached_property
    def has_truth(self) -> Bools:
        known: Bools = self.numbers("has_opponent_policy") == 1
        return known

    @cached_property
    def reaction(self) -> Floats | None:
        """(n, A, Y)."""
        flat = unpacked(self.table["reaction"])
        return None if flat is None else flat.reshape(len(self), self.side.actions, -1)

    @cached_property
    def forecasts(self) -> tuple[Floats, Floats] | None:
        """The probabilities that were forecast, and whether each came true."""
        return None if self.belief is None else self.side.forecasts(self.belief, self.action, self.reply)

    def played(self, kind: RegretKind) -> Decisions:
        """The decisions with their stand-ins, under the μ on which this kind of regret is measured."""
        side, mu = self.side, self.truth
        if kind != ONE_STEP:
            mu = side.mu_after_seeing(self.machines[kind].prediction(), self.reply)
        return Decisions(
            side,
            self.action,
            self.reply,
            self.policy,
            self.belief,
            mu,
            self.has_truth,
            gaps=True,
            legal=self.legal,
        )

    def payoffs_for(self, kind: RegretKind) -> Floats:
        """The table on which this kind of regret is measured."""
        return self.payoffs if kind == ONE_STEP else self.machines[kind].payoffs()

    def _integers(self, name: str) -> Ints:
        values: Ints = self.table[name].to_numpy().astype(np.int64, copy=False)
        return values


def first_value(table: pa.Table, name: str) -> Any:
    return table[name][0].as_py()
