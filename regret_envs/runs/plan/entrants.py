"""The games and players that an experiment lists, each with a label and an identity."""

import hashlib
import inspect
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from regret_envs.agents.guard import Guard
from regret_envs.agents.llm.agent import LanguageAgent
from regret_envs.games import Game, Strategy
from regret_envs.policy import Setting
from regret_envs.protocol import Agent, as_agent, innermost
from regret_envs.runs.plan import model_options
from regret_envs.specs.build import build_games, build_player, source_code
from regret_envs.specs.others import as_machine, build_others, lineup
from regret_envs.specs.syntax import Spec, parse
from regret_envs.store.schema import as_json

BuiltPlayer: TypeAlias = Strategy | Agent


class Entrant(NamedTuple):
    """`name` is a spec's canonical form, or an object's class and label."""

    label: str
    name: str
    source: Any
    model_options: Mapping[str, Any] | None = None  # those that are not part of its spec
    given: Any = None  # its source before any options were added

    def with_options(self, options: Mapping[str, Any]) -> "Entrant":
        """With these for its models, in place of the experiment's."""
        if self.model_options is not None:
            return self._replace(model_options=options)
        complete = model_options.spec_with(parse(self.given), options)
        return self._replace(name=complete.identity, source=str(complete))

    def built(self, setting: Setting) -> BuiltPlayer:
        player = build_player(self.source, setting)
        if isinstance(player, Strategy):
            return player
        agent = as_agent(player)
        if not isinstance(self.source, str) or _builds_its_own_model(self.source, agent):
            agent.join(setting.ledger, self.label)
        return model_options.object_with(agent, self.model_options) if self.model_options else agent

    def facing(self, setting: Setting) -> list[tuple["Entrant", BuiltPlayer]]:
        """As the opponent of `setting`: who plays each other seat, or one machine for all of them."""
        members = {
            spec: _from_spec(None, parse(spec), (), self.model_options or {})[0]
            for spec in lineup(self.source) or ()
        }
        seated: list[Entrant] = []

        def build(source: Any, at: Setting) -> BuiltPlayer:
            seated.append(members[source] if members else self)
            return seated[-1].built(at)

        players: list[Any] = build_others(self.source, setting, build)
        return [(self, players[0])] if as_machine(players) else list(zip(seated, players, strict=True))

    def identity(self, player: BuiltPlayer | None) -> str:
        """All that its results depend on, as far as that can be told."""
        contents = _contents(innermost(player)) if player else ""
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
    found: dict[str, Game] = {}
    for game in build_games(listed):
        if found.setdefault(game.name, game) != game:
            raise ValueError(f"two different games are called {game.name}: give each its own name")
    return list(found.values())


def entrants(
    listed: Iterable[tuple[str | None, Any]],
    temperatures: Sequence[float] = (),
    options: Mapping[str, Any] | None = None,
) -> list[Entrant]:
    """A language model takes `options`. Without a temperature, it enters once for each of `temperatures`."""
    found: dict[str, Entrant] = {}
    for label, source in listed:
        if isinstance(source, str):
            each = _from_spec(label, parse(source), temperatures, options or {})
        else:
            label = label or type(source).__name__
            each = [
                Entrant(
                    label, f"the {type(source).__qualname__} object {label}", source, options or {}, source
                )
            ]
        for entrant in each:
            if found.setdefault(entrant.label, entrant) != entrant:
                raise ValueError(f"two different players are called {entrant.label}: give each its own label")
    return list(found.values())


def _from_spec(
    label: str | None, spec: Spec, temperatures: Sequence[float], options: Mapping[str, Any]
) -> list[Entrant]:
    specs, model = [spec if label is None else spec.with_options(label=label)], model_options.model_in(spec)
    if model is None:  # a lineup, or the user's own code, may still hold a model
        return [Entrant(specs[0].label, spec.identity, str(specs[0]), options, str(specs[0]))]
    if temperatures and "temperature" not in model.options:
        specs = [_at_temperature(specs[0], temperature) for temperature in temperatures]
    complete = [model_options.spec_with(each, options) for each in specs]
    return [
        Entrant(each.label, full.identity, str(full), None, str(each))
        for each, full in zip(specs, complete, strict=True)
    ]


def _at_temperature(spec: Spec, temperature: float) -> Spec:
    label = {"label": f"{spec.label} T={temperature:g}"} if "label" in spec.options else {}
    return model_options.spec_with(spec, {"temperature": temperature}).with_options(**label)


def _builds_its_own_model(spec: str, agent: Agent) -> bool:
    """A `python:` spec gets no setting, so its model does not yet have the run's cache and budget."""
    return isinstance(innermost(agent), LanguageAgent) and model_options.model_in(parse(spec)) is None


def _contents(player: Any) -> str:
    """What a player read from files, or its own class's code: stale rows must not pass as new."""
    return str(as_agent(player).fingerprint or source_code(player))


def _arguments(source: Any) -> str:
    """The plain values that an object keeps under the names of its constructor's parameters."""
    if isinstance(machine := getattr(source, "finite_state", source), Strategy | list | tuple):
        return repr(machine) + (source.description or "" if isinstance(source, Strategy) else "")
    if as_agent(source).fingerprint and not isinstance(source, Guard):
        return ""
    names = inspect.signature(type(source).__init__).parameters
    values = {name: getattr(source, name, getattr(source, f"_{name}", None)) for name in names}
    plain = {name: value for name, value in values.items() if _is_plain(value)}
    return as_json(plain) + (_arguments(source.inner) if isinstance(source, Guard) else "")


def _is_plain(value: Any) -> bool:
    if isinstance(value, dict | list | tuple):
        return all(map(_is_plain, value.values() if isinstance(value, dict) else value))
    return isinstance(value, int | float | str | np.ndarray | np.generic)
