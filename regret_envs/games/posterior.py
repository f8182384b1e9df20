"""Who the opponent is likely to be, after one history of play against a pool."""

from typing import NamedTuple

import numpy as np

from regret_envs._checks import Floats, Ints
from regret_envs.games.strategy import Strategy
from regret_envs.games.values import Lookahead


class Posterior(NamedTuple):
    """`pool` is a fitted machine with a start for each member. Each member has a state and a chance."""

    pool: Strategy
    states: Ints
    chances: Floats

    @classmethod
    def prior(cls, pool: Strategy) -> "Posterior":
        return cls(pool, pool.starts, np.full(len(pool.starts), 1 / len(pool.starts)))

    def after(self, own: int, other: int) -> "Posterior":
        """Bayes' rule for one round. A move that no member makes leaves the chances as they are."""
        mu = self.predictions()
        joint = self.chances * mu[:, own if mu.shape[1] > 1 else 0, other]
        chances = joint / joint.sum() if joint.any() else self.chances
        return Posterior(self.pool, self.pool.transitions[self.states, other, own], chances)

    def predictions(self) -> Floats:
        """(members, 1 or A, Y): each member's μ."""
        return self.pool.policy[self.states].reshape(len(self.states), -1, self.pool.policy.shape[-1])

    def values_without_probing(self, lookahead: Lookahead, round: int) -> Floats:
        """(A, Y): each y's part in Σ_k b_k·Q_k, the value of an action if the member were told after it."""
        parts: Floats = np.tensordot(
            self.chances, lookahead.payoffs(round, self.states) * self.predictions(), 1
        )
        return parts
