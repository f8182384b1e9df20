"""The games and players that an experiment lists, each with a label and an identity."""

import hashlib
import inspect
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from regret_envs.agents.guard import Guard
from regret_envs.games import Game, Strategy, catalogue
from regret_envs.policy import Player, Setting
from regret_envs.runs.rows import as_json
from regret_envs.specs import registry
from regret_envs.specs.build import build_player, make_game, source_code
from regret_envs.specs.syntax import Spec, parse


class Entrant(NamedTuple):
    """`name` is a spec's canonical form, or an object's class and label."""

    label: str
    name: str
    source: Any

    def built(self, setting: Setting) -> Player:
        player = build_player(self.source, setting)
        if not isinstance(self.source, str) and (join := getattr(player, "join", None)):
            join(setting.ledger, self.label)
        return player

    def identity(self, player: Player) -> str:
        """All that its results depend on, as far as that can be told."""
        contents = _contents(player)
        if not isinstance(self.source, str):
            contents += _arguments(self.source)
        return f"{self.name} #{hashlib.sha256(contents.encode()).hexdigest()[:12]}" if contents else self.name

    def guarded(self, others: Sequence["Entrant"]) -> str | None:
        """For a guard, the name of the player inside it."""
        if isinstance(self.source, Guard):
            return next((other.name for other in others if other.source is self.source.inner), None)
        spec = parse(self.source) if isinstance(self.source, str) else None
        return parse(str(spec.options["agent"])).identity if spec and spec.name == "guard" else None


def games(listed: Iterable[Any]) -> list[Game]:
    """`ordinal` stands for all 144 ordinal games."""
    found: dict[str, Game] = {}
    for item in listed:
        specs = sorted(set(catalogue.ordinal_names().values())) if item == "ordinal" else [item]
        for game in map(make_game, specs):
            if found.setdefault(game.name, game) != game:
                raise ValueError(f"two different games are called {game.name}: give each its own name")
    return list(found.values())


def entrants(listed: Iterable[tuple[str | None, Any]], temperatures: Sequence[float] = ()) -> list[Entrant]:
    """A language model without a temperature of its own enters once for each of `temperatures`."""
    found: dict[str, Entrant] = {}
    for label, source in listed:
        if temperatures and hasattr(source, "method") and getattr(source, "temperature", 0) is None:
            raise ValueError(
                "temperatures apply to specs: give a model that is an object its own temperature"
            )
        each = _from_spec(label, parse(source), temperatures) if isinstance(source, str) else None
        for entrant in each or [_from_object(label or type(source).__name__, source)]:
            if found.setdefault(entrant.label, entrant) != entrant:
                raise ValueError(f"two different players are called {entrant.label}: give each its own label")
    return list(found.values())


def _from_spec(label: str | None, spec: Spec, temperatures: Sequence[float]) -> list[Entrant]:
    specs = [spec if label is None else spec.with_options(label=label)]
    if temperatures and _wants_a_temperature(spec):
        specs = [_at_temperature(specs[0], temperature) for temperature in temperatures]
    return [Entrant(each.label, each.identity, str(each)) for each in specs]


def _wants_a_temperature(spec: Spec) -> bool:
    if spec.name == "guard" and "agent" in spec.options:
        return _wants_a_temperature(parse(str(spec.options["agent"])))
    return spec.name in registry.LANGUAGE_MODELS and "temperature" not in spec.options


def _at_temperature(spec: Spec, temperature: float) -> Spec:
    label = {"label": f"{spec.label} T={temperature:g}"} if "label" in spec.options else {}
    if spec.name == "guard":
        return spec.with_options(
            agent=str(_at_temperature(parse(str(spec.options["agent"])), temperature)), **label
        )
    return spec.with_options(temperature=repr(temperature), **label)


def _from_object(label: str, source: Any) -> Entrant:
    return Entrant(label, f"the {type(source).__qualname__} object {label}", source)


def _contents(player: Any) -> str:
    """What a player read from files, or its own class's code: stale rows must not pass as new."""
    if isinstance(player, Guard):
        return _contents(player.inner)
    return str(getattr(player, "fingerprint", None) or source_code(player))


def _arguments(source: Any) -> str:
    """The plain values that an object keeps under the names of its constructor's parameters."""
    if isinstance(machine := getattr(source, "finite_state", source), Strategy | list | tuple):
        return repr(machine)
    if getattr(source, "fingerprint", None) and not isinstance(source, Guard):
        return ""
    names = inspect.signature(type(source).__init__).parameters
    values = {name: getattr(source, name, getattr(source, f"_{name}", None)) for name in names}
    plain = {name: value for name, value in values.items() if _is_plain(value)}
    return as_json(plain) + (_arguments(source.inner) if isinstance(source, Guard) else "")


def _is_plain(value: Any) -> bool:
    if isinstance(value, dict | list | tuple):
        return all(map(_is_plain, value.values() if isinstance(value, dict) else value))
    return isinstance(value, int | float | str | np.ndarray | np.generic)
