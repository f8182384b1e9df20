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

    def outlook_without_probing(self, lookahead: Lookahead, round: int) -> tuple[Floats, Floats]:
        """A table and a μ that give Σ_k b_k·Q_k: each action's value, if the member were named after it."""
        joint = self.chances[:, None, None] * self.predictions()
        mu = joint.sum(axis=0)
        return (joint * lookahead.payoffs(round, self.states)).sum(axis=0) / np.where(mu > 0, mu, 1), mu
