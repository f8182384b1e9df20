"""From an opponent's spec to the players of all the other seats."""

from collections.abc import Callable, Sequence
from typing import Any

from regret_envs.errors import DoesNotFit
from regret_envs.games import Side, Strategy
from regret_envs.games.coverage import Occasion
from regret_envs.games.groups import as_one_opponent
from regret_envs.games.strategy import pooled
from regret_envs.policy import Player, Setting
from regret_envs.specs import registry
from regret_envs.specs.build import build_player
from regret_envs.specs.options import call
from regret_envs.specs.syntax import parse


def build_others(
    opponent: Any, setting: Setting, build: Callable[[Any, Setting], Player] = build_player
) -> list[Player]:
    """A player for each seat other than that of `setting`. If all are scripted, one machine plays for all.

    `opponent` is a lineup, or one player that fills every other seat. None stands for the game's default.
    """
    opponent = setting.game._default_opponent(setting.seat) if opponent is None else opponent
    seats = setting.other_seats
    if len(seats) > 1:
        if members := _pool_members(opponent):
            return [pooled([build_machine(member, setting) for member in members])]
        if isinstance(opponent, Strategy) and opponent.policy.shape[-1] == setting.side.other_actions:
            if opponent._coverage:
                opponent._coverage.check(Occasion.of(setting)._replace(seat=seats[0]))
            return [opponent.fitted(setting.game.kind.opposite(setting.seat))]  # it plays their total
    sources = lineup(opponent) or [opponent] * len(seats)
    if len(sources) != len(seats):
        raise DoesNotFit(
            f"the lineup must fill the {len(seats)} other seats of {setting.game.name}, not {len(sources)}"
        )
    players = [build(source, setting.at(seat)) for source, seat in zip(sources, seats, strict=True)]
    machines = [player for player in players if isinstance(player, Strategy)]
    return [as_one_opponent(machines, setting.side)] if len(machines) == len(seats) > 1 else players


def build_machine(opponent: Any, setting: Setting) -> Strategy:
    """As `build_others`, for an opponent that must be scripted."""

    def as_a_pool(source: Any, at: Setting) -> Player:  # a pool refuses any player that is not scripted
        return build_player(source if isinstance(source, list | tuple) else [source], at)

    (machine,) = build_others(opponent, setting, as_a_pool)
    assert isinstance(machine, Strategy)
    return machine


def count_members(opponent: Any, machine: Strategy) -> int:
    """How many members the pool `opponent` lists. Each start of any other machine is a member."""
    if isinstance(opponent, str) and (spec := parse(opponent)).name == "pool":
        return len(call(_members, spec, shared=("label", "noise")))
    return len(opponent) if isinstance(opponent, list | tuple) else len(machine.starts)


def as_machine(others: Sequence[Player]) -> Strategy | None:
    return others[0] if len(others) == 1 and isinstance(others[0], Strategy) else None


def seating(setting: Setting, others: Sequence[Player]) -> tuple[Side, ...]:
    """The sides of a match against `others`, in order of play."""
    kind = setting.game.kind
    return kind.facing(setting.seat) if as_machine(others) else kind.sides


def lineup(opponent: Any) -> list[str] | None:
    """The specs of a lineup's members, if this is one."""
    if not isinstance(opponent, str) or (spec := parse(opponent)).name != registry.LINEUP:
        return None
    members: list[str] = call(_members, spec)
    return members


def _members(*, of: list[str]) -> list[str]:
    if not of:
        raise ValueError("of=[…] must name at least one player")
    return of


def _pool_members(opponent: Any) -> list[Any] | None:
    """The members, if `opponent` is a pool. In a group, one drawn member fills all the other seats."""
    if isinstance(opponent, str) and (spec := parse(opponent)).name == "pool":
        return list(call(_members, spec))
    return list(opponent) if isinstance(opponent, list | tuple) else None
