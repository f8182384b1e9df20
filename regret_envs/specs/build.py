"""From specs to games, players and references."""

import inspect
import os
import sys
from collections.abc import Iterable, Iterator
from copy import copy
from dataclasses import replace
from difflib import get_close_matches
from functools import lru_cache
from importlib import import_module
from typing import Any

from regret_envs import _lazy
from regret_envs.certificate.references import OpponentSoftmax, PrintedSoftmax, Reference, Softmax
from regret_envs.errors import DoesNotFit, unknown
from regret_envs.games import Game, Strategy, catalogue
from regret_envs.games.coverage import Occasion
from regret_envs.games.relabelling import EVERY_SWAP, SWAPS, in_sequence, relabelled
from regret_envs.games.sides import Side
from regret_envs.games.strategy import pooled
from regret_envs.policy import Player, Policy, Setting
from regret_envs.protocol import as_agent
from regret_envs.specs import registry
from regret_envs.specs.options import call, converted, plain
from regret_envs.specs.syntax import Spec, parse

_VARIATIONS = ("swap", "sequential")


def make_game(game: str | Game) -> Game:
    """The game that a spec stands for, such as "chicken,swap=rows" or "ultimatum,pie=10,step=1"."""
    if isinstance(game, Game):
        return game
    spec, variations = _without_variations(parse(game))
    original = _plain_game(spec)
    built = varied(original, **variations)
    if built is not original and "label" in spec.options:
        built.name = spec.label
    return built


def build_games(games: str | Game | Iterable[str | Game]) -> tuple[Game, ...]:
    """Every table that a spec, or a list of them, stands for.

    `swap=all` stands for four tables, `ordinal` for 144 games, and `generated,count=N` for N.
    """
    if isinstance(games, Game):
        return (games,)
    if isinstance(games, Iterable) and not isinstance(games, str):
        return tuple(game for item in games for game in build_games(item))
    whole_spec = parse(games)
    spec, variations = _without_variations(whole_spec)
    if spec.name == "ordinal":
        names = sorted(set(catalogue.ordinal_names().values()))
        return build_games(str(replace(whole_spec, name=name)) for name in names)
    if spec.name == "generated" and "count" in spec.options:
        return build_games(_each_generated(whole_spec))
    if variations.get("swap") != EVERY_SWAP:
        return (make_game(games),)
    original = _plain_game(spec)
    return tuple(varied(original, **variations | {"swap": each}) for each in SWAPS)


def _each_generated(spec: Spec) -> Iterator[str]:
    """A spec for each table of `generated,count=N`, so that a table's name is enough to make it again."""
    others = {key: value for key, value in spec.options.items() if key != "count"}
    for seed in call(catalogue.unseen_seeds, spec, shared=("label", *_VARIATIONS)):
        label = {"label": f"{spec.label},seed={seed}"} if "label" in others else {}
        yield str(replace(spec, options=others).with_options(seed=str(seed), **label))


def varied(game: Game, swap: object = None, sequential: object = None) -> Game:
    if sequential not in (True, False, None):
        raise ValueError(f"sequential must be true or false, not {sequential!r:.40}")
    if not game.kind.is_repeated and (swap, sequential) != (None, None):
        raise ValueError(f"swap and sequential change a payoff table, and {game.name} has none")
    if game.sequential and sequential is not None and not sequential:
        raise ValueError(
            f"{game.name} is played in two steps, so it cannot take sequential=false. "
            "In PettingZoo's parallel form its second mover commits to an answer beforehand"
        )
    game = in_sequence(game) if sequential else game
    return game if swap is None else relabelled(game, swap)


def _without_variations(spec: Spec) -> tuple[Spec, dict[str, Any]]:
    """Splits `swap` and `sequential` off a spec. A user's function keeps those that it has as parameters."""
    found = import_object(spec.target or "") if spec.name == registry.OWN_CODE else None
    own = inspect.signature(found).parameters if callable(found) else {}
    variations = {
        key: plain(spec.options[key]) for key in _VARIATIONS if key in spec.options and key not in own
    }
    others = {key: value for key, value in spec.options.items() if key not in variations}
    return replace(spec, options=others), variations


def _plain_game(spec: Spec) -> Game:
    if spec.name == registry.OWN_CODE:
        built = own_object(spec)
        if not isinstance(built, Game):
            raise ValueError(f"{spec.target} must be a Game, not {type(built).__name__}")
        if "label" in spec.options:
            built = copy(built)  # the user's own object keeps its name
            built.name = spec.label
        return built
    if spec.name == "generated" and "count" in spec.options:
        raise ValueError("generated,count= stands for several tables, but one is needed: give only seed=")
    shared = "label", *_VARIATIONS
    if spec.name in registry.GAMES:
        built = call(_lazy.load(registry.GAMES[spec.name].builder), spec, shared=shared)
    elif spec.name in catalogue.NAMED or catalogue.ordinal_names().get(spec.name) == spec.name:
        built = call(lambda: catalogue.named(spec.name), spec, shared=shared)
    elif spec.name in catalogue.ordinal_names():
        raise ValueError(
            f"{spec.name} is a relabelling of {catalogue.ordinal_names()[spec.name]}: use that name"
        )
    else:
        ordinal = set(catalogue.ordinal_names().values()) if spec.name.startswith("ordinal") else ()
        raise _unknown("game", spec.name, [*catalogue.NAMED, *registry.GAMES, *ordinal])
    built.name = spec.label
    return built  # type: ignore[no-any-return]


def build_player(player: Any, setting: Setting) -> Player:
    """Builds a player from a spec, an object, or a list that stands for a pool.

    A strategy comes back fitted to the seat. A policy comes back before its `prepare` is called.
    """
    name = "the strategy"
    try:
        if isinstance(player, list | tuple):
            player = _pool(setting.side, list(player))
        elif isinstance(player, str):
            name = (spec := parse(player)).name
            player = _from_spec(spec, setting)
        built = _fitted(player, setting.side)
    except DoesNotFit as reason:
        raise DoesNotFit(
            f"{name} does not fit seat {setting.seat} of {setting.game.name}: {reason}"
        ) from None
    if isinstance(built, Strategy) and built._coverage:
        built._coverage.check(Occasion.of(setting))
    return built


def build_reference(text: str) -> Reference:
    spec = parse(text)
    if spec.name not in registry.REFERENCES:
        raise unknown("reference", spec.name, registry.REFERENCES)
    reference: Reference = call(_lazy.load(registry.REFERENCES[spec.name].builder), spec, shared=())
    return reference


def import_object(path: str) -> Any:
    """`module:name`, looked for in the working directory too, as `python -m` would. This runs its code."""
    module, _, name = path.partition(":")
    if not module or not name:
        raise ValueError(f"{path!r} must have the form module:name")
    if os.getcwd() not in sys.path:
        sys.path.append(os.getcwd())
    imported = import_module(module)
    if not hasattr(imported, name):
        raise unknown(f"name in {module}", name, [found for found in vars(imported) if found[0] != "_"])
    return getattr(imported, name)


def source_code(code: Any) -> str:
    """The source of a user's class or function. A resumed run uses it to notice that the code changed."""
    written: Any = code if inspect.isclass(code) or inspect.isroutine(code) else type(code)
    return _source_code(written)


@lru_cache(maxsize=64)
def _source_code(code: Any) -> str:
    try:
        return "" if str(code.__module__).startswith("regret_envs.") else inspect.getsource(code)
    except (OSError, TypeError):  # it is built in, or was typed at a prompt
        return ""


def pool(side: Side, *, of: list[str]) -> Strategy:
    return _pool(side, of)


def softmax(*, temperature: float | None = None) -> Reference:
    return Softmax(temperature)


def printed(*, temperature: float) -> Reference:
    return PrintedSoftmax(temperature)


def opponent_softmax(*, temperature: float) -> Reference:
    return OpponentSoftmax(temperature)


def _from_spec(spec: Spec, setting: Setting) -> Any:
    if spec.name in registry.AGENTS:
        return call(_lazy.load(registry.AGENTS[spec.name].builder), spec, setting)
    if spec.name == registry.LINEUP:
        raise ValueError("a lineup fills the other seats: give it as an opponent, and not inside another")
    if spec.name not in (*registry.STRATEGIES, registry.OWN_CODE):
        raise _unknown(
            "player", spec.name, [*registry.STRATEGIES, *registry.AGENTS, registry.OWN_CODE, registry.LINEUP]
        )
    player = _from_spec_without_setting(spec, setting.side)
    if setting.ledger and as_agent(player).metered:  # the user's own code has built a language model
        as_agent(player).join(setting.ledger, spec.identity)
    return player


def _from_spec_without_setting(spec: Spec, side: Side) -> Any:
    if spec.name == registry.OWN_CODE:
        return own_object(spec)
    if spec.name not in registry.STRATEGIES:
        raise _unknown("finite-state strategy", spec.name, registry.STRATEGIES)
    strategy = call(_lazy.load(registry.STRATEGIES[spec.name].builder), spec, side, shared=("label", "noise"))
    return strategy.fitted(side).with_noise(
        converted(spec.name, "noise", spec.options.get("noise", "0"), float)
    )


def _pool(side: Side, members: list[Any]) -> Strategy:
    built = [_from_spec_without_setting(parse(m), side) if isinstance(m, str) else m for m in members]
    machines = [machine for member in built if isinstance(machine := _fitted(member, side), Strategy)]
    if len(machines) < len(members):
        raise ValueError(
            "a pool can hold only finite-state strategies, and a list of opponents is a pool. To seat "
            "several players in a group, name them in a spec, as in lineup,of=[chat:MODULE:FUNCTION,matcher]"
        )
    return pooled(machines)


def _fitted(player: Any, side: Side) -> Player:
    if isinstance(player, Strategy):
        return player.fitted(side)
    if isinstance(machine := getattr(player, "finite_state", None), Strategy):
        return machine.fitted(side)
    if isinstance(player, type) or not isinstance(player, Policy):
        raise ValueError(
            f"a player must be a spec, a Strategy or an object with act(view), not {player!r:.80}"
        )
    return player


def own_object(spec: Spec) -> Any:
    """What `python:MODULE:NAME` stands for. A class or a function is called with the spec's options."""
    found = import_object(spec.target or "")
    options = {key: plain(value) for key, value in spec.options.items() if key != "label"}
    if isinstance(found, type) or not isinstance(found, Game | Strategy | Policy):
        try:
            return found(**options)
        except TypeError as error:
            raise ValueError(f"cannot call {spec.target}: {error}") from error
    if options:
        raise ValueError(f"{spec.target} is an object, so it takes no options")
    return found


def _unknown(kind: str, name: str, known: Iterable[str]) -> ValueError:
    """As `unknown`, for a name that may be the literature's name for one of ours."""
    names = list(known)
    spellings = {each: each for each in names} | {
        other: ours
        for ours, others in registry.OTHER_NAMES.items()
        if ours in names
        for other in others.split()
    }
    nearest = get_close_matches(name.lower(), spellings, n=1, cutoff=0.8)
    if nearest and nearest[0] not in names:
        return ValueError(f"unknown {kind} {name[:80]!r}: did you mean {spellings[nearest[0]]}?")
    return unknown(kind, name, names)
