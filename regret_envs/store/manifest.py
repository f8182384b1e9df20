"""`run.json`: what a run folder holds, and all that a report needs beside the rows. Only data, never code."""

import json
import platform
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any, ClassVar

from pydantic import BaseModel, Field, ValidationError
from pydantic_core import to_json

from regret_envs.games import Strategy
from regret_envs.games.strategy import pool_machine
from regret_envs.store.factor_levels import unrecorded_conflict
from regret_envs.store.records import CellRecord, GameRecord, PuzzleSet, Settings, StrategyRecord
from regret_envs.store.upgrade import as_in_format_1, upgraded_manifest

FORMAT_VERSION = 3
_PACKAGES = "regret-envs numpy numba gymnasium pettingzoo stable-baselines3 torch transformers openai axelrod"


@cache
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
        factor_levels: for each factor and level, the options that it sets.
        primary: the measure that the study is about, if it names one.
        puzzles: those of a run of puzzles. Its cells then name a skill in place of a game.
        model_settings: for each language model, the values that each of its options had in any cell.
    """

    BY_LABEL: ClassVar = ("errors", "players", "guards", "bindings", "caveats", "variants", "model_settings")

    format_version: int = FORMAT_VERSION
    settings: Settings
    references: list[str]
    suite: str | None = None
    max_figures: int = 40
    versions: dict[str, str] = Field(default_factory=lambda: dict(_versions()))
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
    factor_levels: dict[str, dict[str, dict[str, Any]]] = {}
    primary: str | None = None
    puzzles: PuzzleSet | None = None
    model_settings: dict[str, dict[str, list[str]]] = {}

    @classmethod
    def read(cls, folder: Path) -> "Manifest":
        path = folder / "run.json"
        if not path.is_file():
            cause = "it has no run.json" if folder.exists() else "it does not exist"
            raise ValueError(f"{folder} is not a run folder: {cause}")
        try:
            stored = json.loads(path.read_bytes())
            found = stored["format_version"]
            if found <= FORMAT_VERSION:
                return cls.model_validate(upgraded_manifest(stored))
        except (ValidationError, ValueError, LookupError, TypeError, RecursionError) as error:
            raise ValueError(f"{path} is damaged, or is not ours: {str(error)[:200]}") from None
        raise ValueError(
            f"{folder} has format version {found}, and we read up to {FORMAT_VERSION}: upgrade regret-envs"
        )

    def add_strategy(self, key: str, machine: Strategy) -> None:
        self.strategies[key] = StrategyRecord.of(machine)
        if machine.description:
            self.descriptions[key] = machine.description

    def add_model_settings(self, label: str, settings: Iterable[tuple[str, str]]) -> None:
        for option, value in settings:
            if value not in (known := self.model_settings.setdefault(label, {}).setdefault(option, [])):
                known.append(value)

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
        """Whom an agent in `seat` was told that it may face. Puzzles' pools count as one opponent."""
        return self.pools[self.pool_key(game, seat)] if told == "pool" and not self.puzzles else [opponent]

    def pool(self, game: str, seat: int, labels: Iterable[str]) -> Strategy:
        return pool_machine([machine for label in labels if (machine := self.strategy(game, seat, label))])

    def warnings(self) -> list[str]:
        """A line for each player that has caveats."""
        return [f"{label}: {' '.join(caveats)}" for label, caveats in self.caveats.items()]

    def identity(self) -> str:
        """Names an audit's default folder."""
        return to_json(
            as_in_format_1(self.model_dump(exclude={"versions", "descriptions", "primary"}))
        ).decode()

    def conflict(self, other: "Manifest", may_differ: Iterable[str] = ()) -> str | None:
        """Why the rows of `other` cannot stand beside these."""
        if bool(self.puzzles) != bool(other.puzzles):
            return "one holds puzzles, and the other whole episodes"
        have_one_seed = self.settings.seed == other.settings.seed
        if self.puzzles and other.puzzles and (reason := self.puzzles.conflict(other.puzzles, have_one_seed)):
            return reason
        for key, value in self.settings:
            if key not in may_differ and value != (theirs := getattr(other.settings, key)):
                return f"{key} is {value} in one and {theirs} in the other"
        if set(self.factors) != set(other.factors):
            ours, others = ("; ".join(each.factors) for each in (self, other))
            return f"the factors are [{ours}] in one and [{others}] in the other"
        for factor, levels_of in self.factor_levels.items():
            for level, options in levels_of.items():
                if (theirs := other.factor_levels.get(factor, {}).get(level, options)) != options:
                    return f"the level {level} of {factor} sets {options} in one and {theirs} in the other"
        if reason := unrecorded_conflict(self, other) or unrecorded_conflict(other, self):
            return reason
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
        joined = later.model_copy(
            update={
                **union,
                "cells": list(cells.values()),
                "puzzles": self.puzzles and later.puzzles and self.puzzles.joined(later.puzzles),
                "variants": _united(self.variants, later.variants),
                "factor_levels": _united(self.factor_levels, later.factor_levels),
                "caveats": {
                    label: list(dict.fromkeys(self.caveats.get(label, []) + later.caveats.get(label, [])))
                    for label in self.caveats | later.caveats
                },
                "references": list(dict.fromkeys(self.references + later.references)),
                "primary": later.primary or self.primary,
                "suite": self.suite if self.suite == later.suite else None,
                "model_settings": {},
            }
        )
        for label, own in (*self.model_settings.items(), *later.model_settings.items()):
            joined.add_model_settings(label, ((option, each) for option in own for each in own[option]))
        return joined


def _united(first: dict[str, dict[str, Any]], second: dict[str, dict[str, Any]]) -> dict[str, dict[str, Any]]:
    return {key: first.get(key, {}) | second.get(key, {}) for key in first | second}
