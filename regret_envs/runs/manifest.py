"""`run.json`: what a run folder holds, and all that a report needs beside the rows. Only data, never code."""

import hashlib
import json
import platform
from collections.abc import Iterable
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, Field, ValidationError

from regret_envs import limits
from regret_envs.games import Game, Strategy, Ultimatum
from regret_envs.games.game import Relabelling
from regret_envs.games.strategy import pool_machine
from regret_envs.specs.build import build_reference
from regret_envs.specs.syntax import parse

FORMAT_VERSION = 2
Told = Literal["nothing", "pool", "opponent"]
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

    @classmethod
    def of(cls, kind: str, references: list[str], **values: Any) -> "Settings":
        return cls.model_validate(values | {"kind": kind, "reference": cls.canonical(references)[0]})

    @staticmethod
    def canonical(references: Iterable[str]) -> list[str]:
        return list(dict.fromkeys(parse(text).identity for text in references if build_reference(text)))


class GameRecord(BaseModel):
    row_payoffs: list[list[float]]
    column_payoffs: list[list[float]]
    labels: tuple[list[str], list[str]]
    pie_and_step: tuple[int, int] | None = None
    relabelling: tuple[str, str] | None = None

    @classmethod
    def of(cls, game: Game) -> "GameRecord":
        return cls(
            row_payoffs=game.row_payoffs.tolist(),
            column_payoffs=game.column_payoffs.tolist(),
            labels=(list(game.labels[0]), list(game.labels[1])),
            pie_and_step=(game.pie, game.step) if isinstance(game, Ultimatum) else None,
            relabelling=game._relabelling and (game._relabelling.of, game._relabelling.swap),
        )

    def game(self, name: str) -> Game:
        if self.pie_and_step:
            return Ultimatum(*self.pie_and_step)
        game = Game(self.row_payoffs, self.column_payoffs, name, self.labels)
        game._relabelling = self.relabelling and Relabelling(*self.relabelling)
        return game


class StrategyRecord(BaseModel):
    policy: list[Any]
    transitions: list[Any]
    starts: list[int]

    @staticmethod
    def key(game: str, seat: int, label: str) -> str:
        return json.dumps([game, int(seat), label])

    @classmethod
    def of(cls, strategy: Strategy) -> "StrategyRecord":
        transitions = strategy.transitions
        for axis in (1, 2):  # an axis of length 1 stands for every action
            if (transitions == (first := transitions.take([0], axis))).all():
                transitions = first
        return cls(
            policy=strategy.policy.tolist(), transitions=transitions.tolist(), starts=strategy.starts.tolist()
        )


class CellRecord(BaseModel):
    """`opponent_role` is the role of the other seat's rows, if it is certified too."""

    game: str
    agent: str
    opponent: str
    seat: int
    training_seed: int | None = None
    episodes: int
    opponent_role: str | None = None
    told: Told = "nothing"

    @property
    def key(self) -> str:
        """The stem of its files' names. Labels are the user's text, so none of them goes into a path."""
        named = [self.game, self.agent, self.opponent, self.seat, self.training_seed]
        named += [self.told] * (self.told != "nothing")  # format 1 named its files without this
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
        pools: for each game and opponent's seat, the labels of the pool that agents were told, sorted.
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
    pools: dict[str, list[str]] = {}
    cells: list[CellRecord] = []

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

    def strategy(self, game: str, seat: int, label: str) -> Strategy | None:
        """The machine that `label` is in `seat`, if it is one."""
        record = self.strategies.get(StrategyRecord.key(game, seat, label))
        if record is None:
            return None
        side = self.games[game].game(game).side(seat)
        return Strategy(record.policy, record.transitions, record.starts).fitted(side)

    @staticmethod
    def pool_key(game: str, seat: int) -> str:
        return json.dumps([game, int(seat)])

    def told_labels(self, game: str, seat: int, opponent: str, told: str) -> list[str]:
        """Whom an agent was told that it may face in `seat`."""
        return self.pools[self.pool_key(game, seat)] if told == "pool" else [opponent]

    def pool(self, game: str, seat: int, labels: Iterable[str]) -> Strategy:
        return pool_machine([machine for label in labels if (machine := self.strategy(game, seat, label))])

    def conflict(self, other: "Manifest", may_differ: Iterable[str] = ()) -> str | None:
        """Why the rows of `other` cannot stand beside these."""
        for key, value in self.settings:
            if key not in may_differ and value != (theirs := getattr(other.settings, key)):
                return f"{key} is {value} in one and {theirs} in the other"
        for label, identity in self.players.items():
            if (theirs := other.players.get(label, identity)) != identity:
                return f"{label} stands for {identity} in one and for {theirs} in the other"
        for name, game in self.games.items():
            if other.games.get(name, game) != game:
                return f"the game {name} has other payoffs or labels"
        for key, machine in self.strategies.items():
            if other.strategies.get(key, machine) != machine:
                return f"the strategy {json.loads(key)[2]} plays differently"
        for key, labels in self.pools.items():
            if (others := other.pools.get(key, labels)) != labels:
                return (
                    f"the pool told in {json.loads(key)[0]} is [{'; '.join(labels)}] in one "
                    f"and [{'; '.join(others)}] in the other"
                )
        return None

    def joined(self, later: "Manifest") -> "Manifest":
        cells = {cell.key: cell for cell in self.cells}
        for cell in later.cells:
            cells[cell.key] = max(cell, cells.get(cell.key, cell), key=lambda each: each.episodes)
        union = {
            name: getattr(self, name) | getattr(later, name)
            for name in ("players", "guards", "games", "strategies", "pools")
        }
        return later.model_copy(
            update={
                **union,
                "cells": list(cells.values()),
                "references": list(dict.fromkeys(self.references + later.references)),
                "suite": self.suite if self.suite == later.suite else None,
            }
        )
