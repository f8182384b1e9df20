"""`CertificateWrapper` for `make_parallel_vec`, where the others' declared policies make each seat's μ."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode
from pettingzoo.utils.wrappers import BaseParallelWrapper

from regret_envs._checks import Floats, Ints
from regret_envs.certificate.stand_ins import Decisions
from regret_envs.envs.episodes import action_array
from regret_envs.envs.parallel import require_every_action
from regret_envs.envs.steps import others_of
from regret_envs.wrappers.certificate import PettingZooCertificateWrapper
from regret_envs.wrappers.seat_batch import SeatBatch
from regret_envs.wrappers.seat_certifier import NO_LOOKAHEAD_BETWEEN_LEARNERS, require_agent
from regret_envs.wrappers.situations import of_the_round, require_same_actions


class ParallelVectorCertificateWrapper(PettingZooCertificateWrapper, BaseParallelWrapper):  # type: ignore[misc]
    """Each agent's `info` has the form that one seat's has in a Gymnasium vector environment."""

    def _wrap(self, env: Any) -> None:
        BaseParallelWrapper.__init__(self, env)
        if self._options.prefixes:
            raise ValueError(NO_LOOKAHEAD_BETWEEN_LEARNERS)
        base = env.unwrapped
        self._is_bare, self._count, self._situation = env is base, base.num_envs, base.situation
        skips_a_step = base.autoreset_mode is AutoresetMode.NEXT_STEP
        self._seats = {
            agent: SeatBatch(side, self._count, self._options, skips_a_step)
            for agent, side in base.sides.items()
        }
        is_short = self._is_bare and all(seat.has_short_path for seat in self._seats.values())
        self._is_a_plain_pair = is_short and len(self._seats) == 2

    def _declare(self, agent: Any, policy: Any, belief: Any, acceptance: Any) -> None:
        require_agent(agent, self._seats)
        self._seats[agent].declare(policy, belief, acceptance)

    def reset(self, seed: Any = None, options: dict[str, Any] | None = None) -> Any:
        result = self.env.reset(seed=seed, options=options)
        chosen = np.array((options or {}).get("reset_mask", np.ones(self._count, np.bool_)))
        for seat in self._seats.values():
            seat.begin(chosen)
        return result

    def step(self, actions: Mapping[str, Any]) -> Any:
        require_every_action(actions, self._seats)
        if self._is_a_plain_pair:
            first, second = self._seats.values()
            if first.is_fully_declared and second.is_fully_declared:
                return self._step_a_pair(actions)
        moves, policies, plans = [], [], []
        tables = [self._situation(agent).payoffs for agent in self._seats]
        for agent, seat in self._seats.items():
            own = action_array(actions[agent], self._count, f"the actions of {agent}")
            policies.append(policy := seat.checked_policy(own, whose=f" of {agent}"))
            moves.append(
                own * seat.playing if policy is None else own
            )  # an action that only resets may be any
            plans.append(seat.side.plan_of(policy, moves[-1]))

        observations, rewards, terminations, truncations, infos = self.env.step(actions)

        for place, (agent, seat) in enumerate(self._seats.items()):
            info, side, belief = infos[agent], seat.side, seat.declared[1]
            if not self._is_bare:
                require_same_actions(info, moves[place], seat.playing)
            replies, mu = (
                of_the_round(info, "opponent_action"),
                side.mu_from_plans(others_of(plans, place), moves),
            )
            is_exact = all(policy is not None for policy in others_of(policies, place))
            decisions = Decisions(side, moves[place], replies, policies[place], belief, mu, is_exact)
            seat.certify(info, tables[place], decisions)
            if self._options.values:
                seat.add_values(info, (tables[place], tables[place]), decisions, of_the_round(info, "table"))
            if self._options.confidence is not None:
                seat.bound_from_history(info, tables[place], decisions.policy, belief, moves[place], replies)
            ends = terminations[agent], truncations[agent]
            seat.end_step(info, *(ends if self._is_bare else (np.array(each, np.bool_) for each in ends)))
        return observations, rewards, terminations, truncations, infos

    def _step_a_pair(self, actions: Mapping[str, Any]) -> Any:
        """The short path, for two seats that move at once. Each one's policy is the other's μ."""
        turns: list[tuple[str, SeatBatch, Floats, Ints, Any]] = []
        for agent, seat in self._seats.items():
            own = action_array(actions[agent], self._count, f"the actions of {agent}")
            policy = seat.checked_policy(own, None, f" of {agent}")
            turns.append((agent, seat, self._situation(agent).payoffs, own, policy))
        result = _, _, terminations, truncations, infos = self.env.step(actions)
        for place, (agent, seat, payoffs, own, _) in enumerate(turns):
            seat.certify_declared(infos[agent], payoffs, turns[1 - place][-1], own)
            seat.end_step(infos[agent], terminations[agent], truncations[agent])
        return result
