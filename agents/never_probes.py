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
        side, posterior = self._side, self._posterior(view)
        table, prediction = posterior.outlook_without_probing(self._lookahead, view.round)
        mu = side.rows(side.mu_after_seeing(prediction[None], [view.offer]))
        return decisions_with_beliefs(
            side,
            best_response(table, mu),
            mu,
            lambda _: np.tensordot(posterior.chances, self._lookahead.reactions(posterior.states), 1)[None],
        )[0]
