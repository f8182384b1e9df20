"""The games and players that an experiment lists, each with a label and an identity."""

import hashlib
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from regret_envs.agents.guard import Guard
from regret_envs.games import Game, Strategy, catalogue
from regret_envs.policy import Player, Setting
from regret_envs.specs import registry
from regret_envs.specs.build import build_player, make_game
from regret_envs.specs.syntax import Spec, parse


class Entrant(NamedTuple):
    """`identity` is all that its results depend on, as far as that can be told."""

    label: str
    identity: str
    source: Any

    @property
    def guarded(self) -> str | None:
        """For a guard, the identity of the player inside it."""
        if isinstance(self.source, Guard):
            return _from_object(None, self.source.inner).identity
        spec = parse(self.source) if isinstance(self.source, str) else None
        return parse(str(spec.options["agent"])).identity if spec and spec.name == "guard" else None

    def built(self, setting: Setting) -> Player:
        player = build_player(self.source, setting)
        if not isinstance(self.source, str) and setting.ledger and hasattr(player, "join"):
            player.join(setting.ledger, self.label)  # type: ignore[union-attr]
        return player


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
        each = _from_spec(label, parse(source), temperatures) if isinstance(source, str) else None
        for entrant in each or [_from_object(label, source)]:
            if found.setdefault(entrant.label, entrant) != entrant:
                raise ValueError(f"two different players are called {entrant.label}: give each its own label")
    return list(found.values())


def _from_spec(label: str | None, spec: Spec, temperatures: Sequence[float]) -> list[Entrant]:
    specs = [spec if label is None else spec.with_options(label=label)]
    if temperatures and spec.name in registry.LANGUAGE_MODELS and "temperature" not in spec.options:
        specs = [_at_temperature(specs[0], temperature) for temperature in temperatures]
    return [Entrant(each.label, each.identity, str(each)) for each in specs]


def _at_temperature(spec: Spec, temperature: float) -> Spec:
    label = {"label": f"{spec.label} T={temperature:g}"} if "label" in spec.options else {}
    return spec.with_options(temperature=repr(temperature), **label)


def _from_object(label: str | None, source: Any) -> Entrant:
    kind = type(source)
    identity = f"{kind.__module__}:{kind.__qualname__}"
    machine = getattr(source, "finite_state", source)
    if isinstance(machine, Strategy | list | tuple):
        identity += f" {hashlib.sha256(repr(machine).encode()).hexdigest()[:16]}"
    return Entrant(label or kind.__name__, identity, source)
