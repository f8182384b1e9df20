"""What agents that train share: their tables and opponents, and whether that makes them informed."""

from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from regret_envs._checks import Bools, Floats
from regret_envs.certificate.scored import RegretKind, scored_regret
from regret_envs.envs.tables import _shape
from regret_envs.errors import DoesNotFit
from regret_envs.games import Game, Strategy
from regret_envs.games.knowledge import knowledge_machine
from regret_envs.games.strategy import can_play_alike, pool_machine
from regret_envs.games.trees.side import TreeSide
from regret_envs.policy import Setting
from regret_envs.specs.build import build_games
from regret_envs.specs.others import build_machine
from regret_envs.specs.registry import OWN_CODE
from regret_envs.specs.syntax import parse

# An agent can train only against strategies. If its opponent is not one, it trains on these, if they fit.
_DEFAULT_OPPONENTS = (
    "all-c",
    "all-d",
    "tft",
    "random",
    "threshold",
    "logistic",
    "haggler",
    "reciprocator",
    "investor",
    "matcher",
    "trigger",
    "caller",
    "raiser",
    "honest",
)


class TrainingTask(NamedTuple):
    """All that training depends on besides the algorithm. Equal tasks give equal agents."""

    game: Game
    seat: int
    rounds: int
    continuation: float
    opponent: Strategy
    seed: int

    @property
    def environment_seed(self) -> int:
        """Far from any seed of a run, so that no agent trains on the episodes on which it is scored."""
        return 2**62 + (self.seed << 20) % 2**61


Course = TrainingTask  # its name in the first release's pickles


def training_task(setting: Setting, train_on: list[str] | None) -> TrainingTask:
    """Train on the members of `train_on` that fit; else on the told pool, the opponent, or defaults."""
    if train_on is None and setting.pool:
        opponent = pool_machine(setting.pool)
    elif train_on is None and isinstance(setting.opponent, Strategy):
        opponent = setting.opponent
    else:
        opponent = fitting_pool(setting, _DEFAULT_OPPONENTS if train_on is None else train_on)
    return TrainingTask(
        setting.game, setting.seat, setting.rounds, setting.continuation, opponent, setting.seed
    )


def fitting_pool(setting: Setting, specs: Sequence[str]) -> Strategy:
    members = []
    for spec in specs:
        with suppress(DoesNotFit):
            members.append(build_machine(spec, setting))
    if not members:
        raise DoesNotFit("no strategy of train_on plays against this seat")
    return build_machine(members, setting)


def fitting_games(game: Game, specs: Sequence[str]) -> tuple[Game, ...]:
    """The tables of `specs` that have the shape of `game`."""
    shape, games = _shape(game), list[Game]()
    for spec in specs:
        by_shape = _by_shape.__wrapped__ if parse(spec).name == OWN_CODE else _by_shape  # code may change
        games += by_shape(spec).get(shape, ())
    if not games:
        raise DoesNotFit(f"no game of train_games has its shape, which is {shape}")
    return tuple(games)


@lru_cache(maxsize=256)
def _by_shape(spec: str) -> dict[str, list[Game]]:
    """Cached, because an agent is built for each cell, and a spec may stand for thousands of tables."""
    found: dict[str, list[Game]] = {}
    for game in build_games(spec):
        found.setdefault(_shape(game), []).append(game)
    return found


def training_regret(task: TrainingTask, setting: Setting) -> RegretKind:
    """The kind on which the agent is scored. Outside a run, the pool that it trains on counts as told."""
    is_told = len(task.opponent.starts) > 1 and (setting.pool is None or bool(setting.pool))
    if is_told and task.game.kind.is_repeated:
        knowledge_machine(task.opponent, task.rounds)  # one that is too large is refused before any play
    return scored_regret(is_told=is_told, has_lookahead=True)


def has_trained_against(trained_on: Strategy | None, setting: Setting) -> bool:
    """Whether the opponent was in training, under whatever name. If that is unknown, we assume so.

    Where a pool is told, one trained agent meets all of its members, and so knows no more than the pool.
    """
    if setting.pool:
        return False
    if trained_on is None:
        return True
    if not isinstance(setting.opponent, Strategy):
        return False
    if isinstance(other := setting.game.side(setting.other_seats[0]), TreeSide):
        return _share_a_member(other, trained_on, setting.opponent)
    return can_play_alike(trained_on, setting.opponent)


def _share_a_member(side: TreeSide, first: Strategy, second: Strategy) -> bool:
    """In a game of turns, whether a member of each plays alike wherever its own moves can lead it."""
    sets = len(side.legal)
    if first.policy.shape[1:] != (side.actions,) or len(first.policy) % sets:
        return False  # it trained in another game
    trained, met = (
        [each.policy[start : start + sets] for start in set(each.starts)] for each in (first, second)
    )
    for policy in met:
        reached = _reached_sets(side, policy)
        if any(np.allclose(policy[reached], other[reached], rtol=0, atol=1e-9) for other in trained):
            return True
    return False


def _reached_sets(side: TreeSide, policy: Floats) -> Bools:
    tree = side.tree
    own = 1 + np.flatnonzero(tree.mover[tree.parent[1:]] == side.seat)
    reached = np.ones(len(tree.mover), np.bool_)
    reached[own] = policy[tree.information_set[tree.parent[own]], tree.move[own]] > 0
    while (orphans := reached[1:] & ~reached[tree.parent[1:]]).any():
        reached[1:] &= ~orphans
    by_set: Bools = reached[side.example]  # a seat recalls its moves, so any history of a set will do
    return by_set
