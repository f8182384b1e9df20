"""A planner that sees no value in finding out who its opponent is."""

from collections.abc import Sequence

import numpy as np

from regret_envs.agents.learners import best_response, decisions_with_beliefs
from regret_envs.agents.planners import told_pool
from regret_envs.games.posterior import Posterior
from regret_envs.games.values import Lookahead
from regret_envs.policy import Decision, RunningSummary, Setting, View
from regret_envs.protocol import Stateless


class NeverProbes(Stateless):
    """Has the exact posterior, and plans as if it would be told its opponent after this round."""

    plays_one_game = True

    def __init__(self, setting: Setting) -> None:
        self._side, self._pool = setting.side, told_pool(setting)
        self._lookahead = Lookahead(setting.side, self._pool, setting.rounds, setting.continuation)
        self._posterior = RunningSummary(self._prior, Posterior.after)

    def act_batch(self, views: Sequence[View]) -> list[Decision]:
        return list(map(self._decision, views))

    def _prior(self, view: View) -> Posterior:
        return Posterior.prior(self._pool)

    def _decision(self, view: View) -> Decision:
        posterior = self._posterior(view)
        parts = posterior.values_without_probing(self._lookahead, view.round)
        values = parts.sum(axis=1) if view.offer is None else parts[:, view.offer]

        def expected(of_each_member: np.ndarray) -> np.ndarray:
            return np.tensordot(posterior.chances, of_each_member, 1)[None]

        return decisions_with_beliefs(
            self._side,
            best_response(values)[None],
            expected(posterior.predictions()),
            lambda _: expected(self._lookahead.reactions(posterior.states)),
        )[0]
