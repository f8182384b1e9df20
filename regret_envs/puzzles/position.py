"""The facts of one puzzle, and what each of its moves is worth."""

from dataclasses import dataclass
from functools import cache, cached_property, reduce
from typing import Literal, NamedTuple, get_args

import numpy as np

from regret_envs import limits
from regret_envs._checks import Floats, whole
from regret_envs.errors import unknown
from regret_envs.games import Game, Strategy
from regret_envs.games.knowledge import Knowledge
from regret_envs.games.posterior import Posterior
from regret_envs.games.strategy import pool_machine, pooled
from regret_envs.games.values import Lookahead
from regret_envs.policy import Setting
from regret_envs.specs.build import build_player

Skill = Literal["payoffs", "history", "opponent", "horizon", "probing"]
SKILLS: tuple[Skill, ...] = get_args(Skill)
MEMBERS = (
    *("all-c", "all-d", "tft", "suspicious-tft", "grim", "wsls", "tit-for-two-tats", "alternator"),
    *("random,p=0.25", "random,p=0.75"),
)
LARGEST_PAYOFF = 9
TWINS = 2  # the puzzles in a pair
_Move = Literal[0, 1]
_Payoffs = tuple[tuple[int, int], tuple[int, int]]


@cache
def member(name: str) -> Strategy:
    """One of `MEMBERS`. None of them reads the payoffs, so one machine serves every table."""
    if name not in MEMBERS:
        raise unknown("member of a puzzle's pool", name, MEMBERS)
    machine = build_player(name, Setting(Game(np.zeros((2, 2))), 1, 1))
    assert isinstance(machine, Strategy)
    return machine


class Outlook(NamedTuple):
    """What the best play expects in a position.

    Attributes:
        payoffs: (A, Y), this round's payoff plus the best play's expected total in all later rounds.
        prediction: (Y,), the chance of each move by the opponent.
        reaction: (A, Y), the chance of each of its next moves, after each action now.
    """

    payoffs: Floats
    prediction: Floats
    reaction: Floats


@dataclass(frozen=True)
class Position:
    """One decision of seat 0 in a 2×2 game. A run folder stores these fields.

    Attributes:
        pair: its pair's number within the skill.
        row_payoffs, column_payoffs: as in `Game`.
        members: the pool, from `MEMBERS`.
        history: the rounds so far, each (own action, other's action).
        rounds_left: this round included.
        seed: the `View`'s, which twins share.
    """

    skill: Skill
    pair: int
    row_payoffs: _Payoffs
    column_payoffs: _Payoffs
    members: tuple[str, ...]
    history: tuple[tuple[_Move, _Move], ...]
    rounds_left: int
    seed: int

    def __post_init__(self) -> None:
        whole(self.rounds_left, "rounds_left", 1, limits.PUZZLE_ROUNDS)
        whole(len(self.pool), "the number of members", 1, len(MEMBERS))

    @property
    def rounds(self) -> int:
        return len(self.history) + self.rounds_left

    @cached_property
    def game(self) -> Game:
        return Game(self.row_payoffs, self.column_payoffs, "puzzle")

    @property
    def pool(self) -> tuple[Strategy, ...]:
        return tuple(map(member, self.members))

    @cached_property
    def outlook(self) -> Outlook:
        knowledge = Knowledge(self.game.side(0), pool_machine(self.pool), self.rounds)
        machine, state = knowledge.opponent, knowledge.start
        for own, other in self.history:
            state = machine.transitions[state, other, own]
        payoffs = knowledge.payoffs(len(self.history), state)
        return Outlook(payoffs, machine.policy[state].copy(), knowledge.reactions(np.array([state]))[0])

    @property
    def values(self) -> Floats:
        """Each action's expected total from this round on, if the best play follows it."""
        values: Floats = self.outlook.payoffs @ self.outlook.prediction
        return values

    @cached_property
    def posterior(self) -> Posterior:
        """Its chances are in the order of `members`."""
        return reduce(lambda now, moves: now.after(*moves), self.history, Posterior.prior(pooled(self.pool)))

    @property
    def values_without_probing(self) -> Floats:
        """What each action would be worth, if the opponent were named after this round."""
        lookahead = Lookahead(self.game.side(0), self.posterior.pool, self.rounds)
        table, mu = self.posterior.outlook_without_probing(lookahead, len(self.history))
        values: Floats = table @ mu[0]
        return values
