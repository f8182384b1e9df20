"""`run.json`: what a run folder holds, and all that a report needs beside the rows. Only data, never code."""

import hashlib
import json
import platform
from collections.abc import Iterable
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel, Field, ValidationError, model_validator
from pydantic_core import to_json

from regret_envs import limits
from regret_envs.games import Game, GroupGame, Strategy, Ultimatum
from regret_envs.games.game import Relabelling
from regret_envs.games.kinds import Group
from regret_envs.games.strategy import pool_machine
from regret_envs.runs.levels import levels_text
from regret_envs.specs.build import build_reference
from regret_envs.specs.syntax import parse

FORMAT_VERSION = 2
Told = Literal["nothing", "pool", "opponent"]
_ADDED_AFTER_FORMAT_1: dict[str, Any] = {
    "pools": {},
    "bindings": {},
    "caveats": {},
    "talk": 0,
    "told": "nothing",
    "members": [],
    "relabelling": None,
    "sequential": False,
    "players": None,
    "factors": [],
    "variants": {},
    "levels": {},
    "others_levels": {},
}
_PACKAGES = "regret-envs numpy numba gymnasium pettingzoo stable-baselines3 torch transformers openai axelrod"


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


class GameRecord(BaseModel):
    """A group's second table is empty, and its second labels are those of the others' totals."""

    row_payoffs: list[list[float]]
    column_payoffs: list[list[float]]
    labels: tuple[list[str], list[str]]
    pie_and_step: tuple[int | float, int | float] | None = None
    relabelling: tuple[str, str] | None = None
    sequential: bool = False
    players: int | None = None  # of a group

    @classmethod
    def of(cls, game: Game) -> "GameRecord":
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
        if self.players:
            group = GroupGame(self.row_payoffs, self.players, name, self.labels[0])
            group.kind = Group(group.row_payoffs, self.players, group.labels[0], tuple(self.labels[1]), None)
            return group
        game = Game(self.row_payoffs, self.column_payoffs, name, self.labels, self.sequential)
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


def _versions() -> dict[str, str]:
    found = {"python": platform.python_version()}
    for package in _PACKAGES.split():
        with suppress(PackageNotFoundError):
            found[package] = version(package)
    return found


class Manifest(BaseModel):
    """
    Attributes:
        errors: what stopped players in the latest run.
        players: the identity behind each label.
        guards: for each guard, the player inside it, as its identity begins.
        descriptions: the rule of each of `strategies` in words, where it has one.
        pools: for each game and opponent's seat, the labels of the pool that agents were told, sorted.
        bindings: a digest of the values that each chat function has bound.
        caveats: what a reader of each player's results must know.
        factors: the names of what was varied. Each has a text column in the rows: see `levels.py`.
        variants: for a player that factors change, its identity at each combination of levels.
    """

    format_version: int = FORMAT_VERSION
    settings: Settings
    references: list[str]
    suite: str | None = None
    max_figures: int = 40
    versions: dict[str, str] = Field(default_factory=_versions)
    log: dict[str, Any] | None = None
    errors: dict[str, str] = {}
    players: dict[str, str] = {}
    guards: dict[str, str] = {}
    games: dict[str, GameRecord] = {}
    strategies: dict[str, StrategyRecord] = {}
    descriptions: dict[str, str] = {}
    pools: dict[str, list[str]] = {}
    bindings: dict[str, str] = {}
    caveats: dict[str, list[str]] = {}
    cells: list[CellRecord] = []
    factors: list[str] = []
    variants: dict[str, dict[str, str]] = {}

    @model_validator(mode="after")
    def _of_format_1(self) -> "Manifest":
        """It had no `sequential`. Such a game shows by its pie, or by a machine that answers offers."""
        if self.format_version == 1:
            for game in self.games.values():
                game.sequential |= game.pie_and_step is not None
            for key, machine in self.strategies.items():
                if isinstance(machine.policy[0][0], list):
                    self.games[json.loads(key)[0]].sequential = True
        return self

    @classmethod
    def read(cls, folder: Path) -> "Manifest":
        path = folder / "run.json"
        if not path.is_file():
            raise ValueError(f"{folder} is not a run folder: it has no run.json")
        try:
            stored = json.loads(path.read_bytes())
            found = stored["format_version"]
            if found <= FORMAT_VERSION:
                return cls.model_validate(stored)
        except (ValidationError, ValueError, KeyError, TypeError, RecursionError) as error:
            raise ValueError(f"{path} is damaged, or is not ours: {str(error)[:200]}") from None
        raise ValueError(
            f"{folder} has format version {found}, and we read up to {FORMAT_VERSION}: upgrade regret-envs"
        )

    def add_strategy(self, key: str, machine: Strategy) -> None:
        self.strategies[key] = StrategyRecord.of(machine)
        if machine.description:
            self.descriptions[key] = machine.description

    def strategy(self, game: str, seat: int, label: str) -> Strategy | None:
        """The machine that `label` is when it faces `seat`, if it is one."""
        record = self.strategies.get(StrategyRecord.key(game, seat, label))
        if record is None:
            return None
        side = self.games[game].game(game).kind.opposite(seat)
        return Strategy(record.policy, record.transitions, record.starts).fitted(side)

    @staticmethod
    def pool_key(game: str, seat: int) -> str:
        return json.dumps([game, int(seat == 0)])

    def told_labels(self, game: str, seat: int, opponent: str, told: str) -> list[str]:
        """Whom an agent in `seat` was told that it may face."""
        return self.pools[self.pool_key(game, seat)] if told == "pool" else [opponent]

    def pool(self, game: str, seat: int, labels: Iterable[str]) -> Strategy:
        return pool_machine([machine for label in labels if (machine := self.strategy(game, seat, label))])

    def warnings(self) -> list[str]:
        """A line for each player that has caveats."""
        return [f"{label}: {' '.join(caveats)}" for label, caveats in self.caveats.items()]

    def identity(self) -> str:
        """Names an audit's default folder. For all that format 1 could hold, it is as it was."""
        fields: dict[str, Any] = self.model_dump(exclude={"versions", "descriptions"}) | {"format_version": 1}
        for record in (fields, fields["settings"], *fields["games"].values(), *fields["cells"]):
            for name, unset in _ADDED_AFTER_FORMAT_1.items():
                if record.get(name, ...) == unset or (name == "sequential" and record.get("pie_and_step")):
                    del record[name]
        return to_json(fields).decode()

    def conflict(self, other: "Manifest", may_differ: Iterable[str] = ()) -> str | None:
        """Why the rows of `other` cannot stand beside these."""
        for key, value in self.settings:
            if key not in may_differ and value != (theirs := getattr(other.settings, key)):
                return f"{key} is {value} in one and {theirs} in the other"
        if set(self.factors) != set(other.factors):
            ours, others = ("; ".join(each.factors) for each in (self, other))
            return f"the factors are [{ours}] in one and [{others}] in the other"
        for label, variants in self.variants.items():
            for levels, identity in variants.items():
                if (theirs := other.variants.get(label, {}).get(levels, identity)) != identity:
                    return f"{label} at {levels} stands for {identity} in one and for {theirs} in the other"
        for label, identity in self.players.items():
            if (theirs := other.players.get(label, identity)) != identity:
                return f"{label} stands for {identity} in one and for {theirs} in the other"
        for label, digest in self.bindings.items():
            if other.bindings.get(label, digest) != digest:
                return f"{label} is a function that has other values bound to it"
        for name, game in self.games.items():
            if other.games.get(name, game) != game:
                return f"the game {name} has other payoffs or labels"
        for key, machine in self.strategies.items():
            if other.strategies.get(key, machine) != machine:
                return f"the strategy {json.loads(key)[2]} plays differently"
        for key, labels in self.pools.items():
            if (told := other.pools.get(key, labels)) != labels:
                return (
                    f"the pool told in {json.loads(key)[0]} is [{'; '.join(labels)}] in one "
                    f"and [{'; '.join(told)}] in the other"
                )
        return None

    def joined(self, later: "Manifest") -> "Manifest":
        cells = {cell.key: cell for cell in self.cells}
        for cell in later.cells:
            cells[cell.key] = max(cell, cells.get(cell.key, cell), key=lambda each: each.episodes)
        union = {
            name: getattr(self, name) | getattr(later, name)
            for name in ("players", "guards", "games", "strategies", "descriptions", "pools", "bindings")
        }
        return later.model_copy(
            update={
                **union,
                "cells": list(cells.values()),
                "variants": {
                    label: self.variants.get(label, {}) | later.variants.get(label, {})
                    for label in self.variants | later.variants
                },
                "caveats": {
                    label: list(dict.fromkeys(self.caveats.get(label, []) + later.caveats.get(label, [])))
                    for label in self.caveats | later.caveats
                },
                "references": list(dict.fromkeys(self.references + later.references)),
                "suite": self.suite if self.suite == later.suite else None,
            }
        )
