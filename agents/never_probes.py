"""A planner that sees no value in finding out who its opponent is."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from regret_envs.agents.learners import best_response, decisions_with_beliefs
from regret_envs.agents.planners import told_pool
from regret_envs.games.posterior import Posterior
from regret_envs.games.trees.side import TreeSide
from regret_envs.games.trees.values import tree_worth
from regret_envs.games.values import Lookahead
from regret_envs.policy import Decision, RunningSummary, Setting, View
from regret_envs.protocol import Stateless


class NeverProbes(Stateless):
    """Has the exact posterior, and plans as if it would be told its opponent after this round."""

    plays_one_game = True

    def __init__(self, setting: Setting) -> None:
        self._side, self._pool = setting.side, told_pool(setting)
        self._length = setting.rounds, setting.continuation
        self._posterior = RunningSummary(self._prior, Posterior.after)

    def act_batch(self, views: Sequence[View]) -> list[Decision]:
        return list(map(self._decision, views))

    @cached_property
    def _lookahead(self) -> Lookahead:
        return Lookahead(self._side, self._pool, *self._length)

    def _in_a_hand(self, side: TreeSide, view: View) -> Decision:
        known = view.information_set
        assert known is not None
        table = tree_worth(side, self._pool, True).payoffs_without_probing(known)
        mu = tree_worth(side, self._pool, False).prediction(known)
        return Decision(
            best_response(table[None], mu[None, None], side.legal[[known]])[0], side.stated_at(mu, known)
        )

    def _prior(self, view: View) -> Posterior:
        return Posterior.prior(self._pool)

    def _decision(self, view: View) -> Decision:
        if isinstance(side := self._side, TreeSide):
            return self._in_a_hand(side, view)
        posterior = self._posterior(view)
        table, prediction = posterior.outlook_without_probing(self._lookahead, view.round)
        mu = side.rows(side.mu_after_seeing(prediction[None], [view.offer]))
        return decisions_with_beliefs(
            [view],
            best_response(table, mu),
            mu,
            lambda _: np.tensordot(posterior.chances, self._lookahead.reactions(posterior.states), 1)[None],
        )[0]
