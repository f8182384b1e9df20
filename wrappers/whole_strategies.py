"""`CertificateWrapper` for an AEC game in which a decision's regret depends on the other's whole strategy."""

import warnings
from typing import Any

import numpy as np
from pettingzoo.utils.wrappers import BaseWrapper

from regret_envs.envs.rules import require_running
from regret_envs.games import Strategy
from regret_envs.wrappers.multi_agent import AECCertificateWrapper
from regret_envs.wrappers.seat_certifier import (
    UNDECLARED,
    SeatCertifier,
    changed_action_error,
    declaration_at,
    require_agent,
)
from regret_envs.wrappers.values import Whereabouts

_ROUNDING = 1e-4  # a network's float32 output depends a little on the size of its batch
_UNKNOWN = (
    "the moves of {agent} get no certificate, for their regret depends on the whole strategy of {other}. "
    "Give that with env.declare(policy=regret_envs.tabulate(…), agent={other!r})"
)


class StrategiesCertificateWrapper(AECCertificateWrapper):
    """`declare` takes a `Strategy` as an agent's policy. That holds until another is given, across hands too.

    A move is certified as it is made, if the other's strategy is known.
    """

    def _wrap(self, env: Any) -> None:
        BaseWrapper.__init__(self, env)
        self._hand, self._added = env.unwrapped, {}
        self._options.require_fit(self._hand.game.side(0))
        self._seats = {agent: SeatCertifier(self._options) for agent in env.possible_agents}
        self._others = dict(zip(self._seats, reversed(self._seats), strict=True))
        self._strategies: dict[str, Strategy] = {}
        self._prospects: dict[str, Any] = {}
        self._warned: set[str] = set()

    def _declare(self, agent: Any, policy: Any, belief: Any, acceptance: Any) -> None:
        agent = getattr(self._hand, "agent_selection", None) if agent is None else agent
        require_agent(agent, self._seats)
        side = self._hand.sides[agent]
        if isinstance(policy, Strategy):
            if len(policy.starts) > 1:
                raise ValueError("an agent knows how it plays: declare one strategy, and not a pool")
            self._strategies[agent], policy, other = policy.fitted(side), None, self._others[agent]
            self._prospects[other] = self._hand.prospects_against(other, self._strategies[agent])
            if belief is None and acceptance is None:
                return
        require_running(self._hand.episode)
        if agent != self._hand.agent_selection:
            raise ValueError(
                f"it is not the turn of {agent}, so only a whole strategy can be declared for it, "
                "such as regret_envs.tabulate makes"
            )
        known = self._hand.information_set(agent)
        self._seats[agent].declared = declaration_at(known, side, policy, belief, acceptance, None)

    def step(self, action: Any) -> None:
        env, hand = self.env, self._hand
        if not env.agents or self._is_over(agent := env.agent_selection):
            env.step(action)
            return
        seat, side, known, at = (
            self._seats[agent],
            hand.sides[agent],
            hand.information_set(agent),
            hand.position(agent),
        )
        if strategy := self._strategies.get(agent):
            planned, given = strategy.policy[strategy.starts[0] + known], seat.declared[0]
            if given is not None and abs(given - planned).max() > _ROUNDING:
                raise ValueError(
                    f"the policy of {agent} is not that of its strategy: declare its new strategy"
                )
            seat.declared = planned, *seat.declared[1:]
        move = seat.move(side, action, who=f"the action of {agent}")
        env.step(action)
        if (made := hand.infos[agent]["action"]) != move[0]:
            raise changed_action_error(move[0], made)
        seat.declared, info = UNDECLARED, dict[str, Any]()
        if prospects := self._prospects.get(agent):
            later = [(prefix, prospects.lookahead(at), None) for prefix in self._options.prefixes]
            payoffs, mu = prospects.situation(at)
            seat.certify(info, side, payoffs, mu, move, None, True, later, side.legal_at(known))
            if self._options.values:
                where = Whereabouts(prospects, np.array(at)[:, None])
                seat.add_values(info, side, move, None, where, side.legal_at(known))
        elif agent not in self._warned:
            self._warned.add(agent)
            warnings.warn(_UNKNOWN.format(agent=agent, other=self._others[agent]), stacklevel=2)
        self._added[agent] = info
        for each in filter(self._is_over, env.agents):
            self._seats[each].finish(self._added.setdefault(each, {}))
