"""From a spec to a policy that is ready to play."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

from regret_envs.envs.draws import checked_seed
from regret_envs.envs.rules import Rules
from regret_envs.games import Game, Strategy
from regret_envs.games.coverage import Occasion
from regret_envs.policy import Decision, Player, Policy, RunningSummary, View
from regret_envs.protocol import Stateless, as_agent
from regret_envs.specs.build import build_player
from regret_envs.specs.others import as_machine, build_others

_SLIPPED = -1  # in place of a state


def make_agent(
    spec: str | Strategy | Policy,
    game: str | Game = "prisoners-dilemma",
    opponent: Any = None,
    seat: int = 0,
    rounds: int = 20,
    seed: int = 0,
    continuation: float = 1.0,
) -> Policy:
    """Build the policy that `spec` names for one seat of a game. An agent that trains does so now.

    `opponent` has the same default as in the environments. `oracle` and agents that train are told it.
    `bayes-optimal`, `bayes-greedy` and `best-constant` take it as their pool. No other agent sees it.
    """
    agent = unprepared_agent(spec, game, opponent, seat, rounds, seed, continuation)
    as_agent(agent).prepare()
    return agent


def unprepared_agent(
    spec: Any, game: str | Game, opponent: Any, seat: int, rounds: int, seed: int, continuation: float
) -> Policy:
    rules = Rules(game, rounds, continuation=continuation)
    setting = rules.setting(seat, checked_seed(seed))
    return as_policy(
        build_player(spec, replace(setting, opponent=as_machine(build_others(opponent, setting))))
    )


def as_policy(player: Player) -> Policy:
    return StrategyPolicy(player) if isinstance(player, Strategy) else player


class StrategyPolicy(Stateless):
    """A fitted strategy as a policy."""

    def __init__(self, strategy: Strategy) -> None:
        self.finite_state = strategy
        self._state = RunningSummary(self._first_state, self._next_state)

    def act_batch(self, views: Sequence[View]) -> list[Decision]:
        if coverage := self.finite_state._coverage:
            coverage.check(Occasion.of(views[0]))
        states = [self._state(view) + (view.information_set or 0) for view in views]
        if _SLIPPED in states:
            return self._after_slips.act_batch(views)
        policies = self.finite_state.policy[states]
        return [
            Decision(p if view.offer is None else p[view.offer])
            for p, view in zip(policies, views, strict=True)
        ]

    def _first_state(self, view: View) -> int:
        return self.finite_state.start(view.seed)

    def _next_state(self, state: int, own: int, other: int) -> int:
        machine = self.finite_state
        if machine._coverage:  # a guard may have changed its move to one that it was not tabulated for
            plan = machine.policy[state]
            if state == _SLIPPED or not (plan[own] if plan.ndim == 1 else plan[other, own]):
                return _SLIPPED
        return int(machine.transitions[state, own, other])

    @cached_property
    def _after_slips(self) -> "StrategyPolicy":
        whole = self.finite_state._after_slips()
        return StrategyPolicy(Strategy(whole.policy, whole.transitions, whole.starts.tolist()))
