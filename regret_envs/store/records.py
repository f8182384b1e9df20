"""The settings, games, strategies and cells that a manifest lists."""

import hashlib
import json
from collections.abc import Iterable
from itertools import groupby
from operator import attrgetter, ne
from typing import Any, Literal, NamedTuple

import numpy as np
from pydantic import BaseModel, Field

from regret_envs import limits
from regret_envs.certificate.confidence import ConfidenceTracker, checked_context, confidence_tracker
from regret_envs.certificate.legality import require_reference_for_masks
from regret_envs.games import Game, GroupGame, Side, Strategy, Ultimatum
from regret_envs.games.game import Relabelling
from regret_envs.games.kinds import Group, TwoStep
from regret_envs.games.trees.game import TreeGame
from regret_envs.puzzles.position import SKILLS, Position, Skill
from regret_envs.puzzles.recipe import Difficulty
from regret_envs.specs.build import build_reference
from regret_envs.specs.syntax import parse
from regret_envs.store.levels import levels_text
from regret_envs.store.trees import TreeRecord

Told = Literal["nothing", "pool", "opponent"]


class Settings(BaseModel):
    """What every row of a folder has in common. A run that differs in any of it needs its own folder."""

    kind: Literal["run", "tournament", "audit"]
    rounds: int = Field(ge=1, le=limits.ROUNDS)
    continuation: float
    seed: int
    reference: str
    confidence: float
    context: str | None
    talk: int = Field(0, repr=False)  # default folders are named after the repr, which format 1 fixed

    @classmethod
    def of(cls, kind: str, references: list[str], **values: Any) -> "Settings":
        return cls.model_validate(values | {"kind": kind, "reference": cls.canonical(references)[0]})

    @staticmethod
    def canonical(references: Iterable[str]) -> list[str]:
        return list(dict.fromkeys(parse(text).identity for text in references if build_reference(text)))

    def check(self, game: Game, seat: int, references: Iterable[str]) -> None:
        """Refuse a reference or a context that this seat cannot have."""
        side = game.side(seat)
        if side.actions < 2:
            raise ValueError(f"seat {seat} of {game.name} has one action, so there is nothing to certify")
        checked_context(self.context)
        self.confidence_tracker(side)
        nothing = np.empty((0, side.mu_rows, side.other_actions))
        for reference in references:
            if side.first_information_set is not None:
                require_reference_for_masks(build_reference(reference))
            build_reference(reference)._for_kernel(nothing, nothing, side.actions)

    def confidence_tracker(self, side: Side) -> ConfidenceTracker | None:
        """The bound from the public history is for rounds of one table."""
        has_one_table = side.first_information_set is None
        return confidence_tracker(side, self.confidence, self.context) if has_one_table else None


class GameRecord(BaseModel):
    """A group's second table is empty, and its second labels are those of the others' totals."""

    row_payoffs: list[list[float]]
    column_payoffs: list[list[float]]
    labels: tuple[list[str], list[str]]
    pie_and_step: tuple[int | float, int | float] | None = None
    relabelling: tuple[str, str] | None = None
    sequential: bool = False
    players: int | None = None  # of a group
    tree: TreeRecord | None = None  # of a game of turns, which has no tables

    @classmethod
    def of(cls, game: Game) -> "GameRecord":
        if isinstance(game, TreeGame):
            return cls(row_payoffs=[], column_payoffs=[], labels=([], []), tree=TreeRecord.of(game))
        side, is_group = game.side(0), isinstance(game, GroupGame)
        return cls(
            row_payoffs=game.row_payoffs.tolist(),
            column_payoffs=[] if is_group else game.column_payoffs.tolist(),
            labels=(list(side.labels), list(side.other_labels)),
            pie_and_step=(game.pie, game.step) if isinstance(game, Ultimatum) else None,
            relabelling=game._relabelling and (game._relabelling.of, game._relabelling.swap),
            sequential=game.sequential,
            players=len(game.players) if is_group else None,
        )

    def game(self, name: str) -> Game:
        if self.tree:
            return self.tree.game(name)
        if self.players:
            group = GroupGame(self.row_payoffs, self.players, name, self.labels[0])
            group.kind = Group(group.row_payoffs, self.players, group.labels[0], tuple(self.labels[1]), None)
            return group
        game = Game(self.row_payoffs, self.column_payoffs, name, self.labels, self.sequential)
        if self.pie_and_step:  # a proposer states a curve, even where a table of that size would not
            tables = game.row_payoffs, game.column_payoffs, game.labels
            game.kind = TwoStep(*tables, roles=Ultimatum.players, amounts=True, bargains=True)
        game._relabelling = self.relabelling and Relabelling(*self.relabelling)
        return game


class StrategyRecord(BaseModel):
    policy: list[Any]
    transitions: list[Any]
    starts: list[int]

    @staticmethod
    def key(game: str, seat: int, label: str) -> str:
        """`seat` is the one that faces the machine."""
        return json.dumps([game, int(seat == 0), label])

    @classmethod
    def of(cls, strategy: Strategy) -> "StrategyRecord":
        transitions = strategy.transitions
        for axis in (1, 2):  # an axis of length 1 stands for every action
            if (transitions == (first := transitions.take([0], axis))).all():
                transitions = first
        return cls(
            policy=strategy.policy.tolist(), transitions=transitions.tolist(), starts=strategy.starts.tolist()
        )


class CertifiedSeat(NamedTuple):
    """What the rows of one seat of a cell call it."""

    agent: str
    role: str
    opponent: str
    seat: int


class CellRecord(BaseModel):
    """`opponent_role` is the role of the other seat's rows, if it has any. A group lists `members`.

    `levels` has a level of each factor for the agent's rows, and `others_levels` for the other seats' rows.
    """

    game: str
    agent: str
    opponent: str
    seat: int
    training_seed: int | None = None
    episodes: int
    opponent_role: str | None = None
    told: Told = "nothing"
    members: list[CertifiedSeat] = []
    levels: dict[str, str] = {}
    others_levels: dict[str, str] = {}

    def levels_in(self, seat: int) -> dict[str, str]:
        return self.levels if seat == self.seat else self.others_levels

    @property
    def certified(self) -> list[CertifiedSeat]:
        """The agent's seat first."""
        seats = [CertifiedSeat(self.agent, "agent", self.opponent, self.seat), *self.members]
        if self.opponent_role:
            seats.append(CertifiedSeat(self.opponent, self.opponent_role, self.agent, 1 - self.seat))
        return seats

    @property
    def key(self) -> str:
        """The stem of its files' names. Labels are the user's text, so none of them goes into a path."""
        named = [self.game, self.agent, self.opponent, self.seat, self.training_seed]
        named += [self.told] * (self.told != "nothing")  # format 1 named its files without this
        named += [levels_text(self.levels)] * bool(self.levels)
        return hashlib.sha256(json.dumps(named).encode()).hexdigest()[:16]

    def seed(self, of_the_run: int) -> int:
        """The seed of its draws. Cells that are told something have their own, but never by the agent."""
        if self.told == "nothing":
            return of_the_run
        digest = hashlib.sha256(json.dumps([of_the_run, self.game, self.opponent]).encode()).digest()
        return int.from_bytes(digest[:8]) >> 1


class PuzzleSet(BaseModel):
    """The puzzles of a run, by skill. Twins stand side by side."""

    difficulty: Difficulty
    positions: dict[Skill, list[Position]]

    @classmethod
    def of(cls, difficulty: Difficulty, positions: Iterable[Position]) -> "PuzzleSet":
        by_skill = {skill: list(own) for skill, own in groupby(positions, attrgetter("skill"))}
        return cls(difficulty=difficulty, positions=by_skill)

    def conflict(self, other: "PuzzleSet", have_one_seed: bool) -> str | None:
        for name, own, others in zip(Difficulty._fields, self.difficulty, other.difficulty, strict=True):
            if own != others:
                return f"the puzzles' {name} is {own} in one and {others} in the other"
        for skill, positions in self.positions.items() if have_one_seed else ():
            if any(map(ne, positions, other.positions.get(skill, ()))):
                return f"the {skill} puzzles differ"
        return None

    def joined(self, later: "PuzzleSet") -> "PuzzleSet":
        longer = {
            skill: max(self.positions.get(skill, []), later.positions.get(skill, []), key=len)
            for skill in SKILLS
            if skill in self.positions | later.positions
        }
        return PuzzleSet(difficulty=self.difficulty, positions=longer)
