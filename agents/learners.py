"""Classic online learners. Each starts every episode knowing only its own payoffs."""

from collections.abc import Sequence

import numpy as np

from regret_envs._checks import Floats, real
from regret_envs.agents.make import Stateless
from regret_envs.errors import DoesNotFit
from regret_envs.policy import Decision, Running, Setting, View


def best_response(values: Floats) -> Floats:
    """Uniform over the best actions, along the last axis."""
    best = values.max(axis=-1, keepdims=True)
    tied = values >= best - 1e-12 * np.abs(values).max(axis=-1, keepdims=True)
    policy: Floats = tied / tied.sum(axis=-1, keepdims=True)
    return policy


def _no_counts(view: View) -> Floats:
    return np.zeros(view.game.side(view.seat).payoffs.shape)


def _count(counts: Floats, own: int, other: int) -> Floats:
    counts[own, other] += 1
    return counts


_joint_counts = Running(_no_counts, _count)


class _Learner(Stateless):
    """A rule on the counts of joint actions, (n, A, Y), applied to all views at once."""

    def __init__(self, setting: Setting) -> None:
        self._side = setting.side
        self._payoffs = setting.side.payoffs
        self._range = float(np.ptp(self._payoffs)) or 1.0

    def act_batch(self, views: Sequence[View]) -> list[Decision]:
        policies, beliefs = self._decide(np.stack([_joint_counts(view) for view in views]), views)
        if beliefs is None:
            return [Decision(policy) for policy in policies]
        return [
            Decision(policy, belief, reaction=self._no_reaction(belief))
            for policy, belief in zip(policies, beliefs, strict=True)
        ]

    def _no_reaction(self, belief: Floats) -> Floats | None:
        """A learner expects the same of the other in the next round, whatever it does now."""
        return None if self._side.proposes else belief[None].repeat(self._side.actions, axis=0)

    def _decide(self, counts: Floats, views: Sequence[View]) -> tuple[Floats, Floats | None]:
        raise NotImplementedError

    def _prediction(self, counts: Floats, views: Sequence[View]) -> tuple[Floats, Floats | None]:
        """Action values under the frequencies seen, with one count added to every move; and that belief."""
        if self._side.responds:
            return self._payoffs.T[[view.offer or 0 for view in views]], None
        seen = (counts if self._side.proposes else counts.sum(axis=1, keepdims=True)) + 1
        mu = seen / seen.sum(axis=2, keepdims=True)
        return (mu * self._payoffs).sum(axis=2), mu[..., 1] if self._side.proposes else mu[:, 0]

    def _hindsight(self, counts: Floats, views: Sequence[View]) -> Floats:
        """(n, A, A): what each action b would have earned in the rounds in which a was played."""
        if self._side.responds:  # a learner for each offer
            counts = counts * np.eye(self._side.other_actions)[[view.offer or 0 for view in views], None]
        if self._side.proposes:  # the answers to other offers were never seen, so their estimates stand in
            earned: Floats = counts.sum(axis=2, keepdims=True) * self._prediction(counts, views)[0][:, None]
        else:
            earned = (counts[:, :, None] * self._payoffs).sum(axis=3)
        return earned


class FictitiousPlay(_Learner):
    """Brown (1951): a best response to the frequencies seen, which are its belief."""

    def _decide(self, counts: Floats, views: Sequence[View]) -> tuple[Floats, Floats | None]:
        values, beliefs = self._prediction(counts, views)
        return best_response(values), beliefs


class Hedge(_Learner):
    """Freund and Schapire (1997), on payoffs scaled to a range of 1. By default rate = √(8·ln A / rounds)."""

    def __init__(self, setting: Setting, *, rate: float | None = None) -> None:
        super().__init__(setting)
        self._rate = None if rate is None else real(rate, "rate", 0, 1e9)

    def _decide(self, counts: Floats, views: Sequence[View]) -> tuple[Floats, Floats | None]:
        rate = np.sqrt(8 * np.log(self._side.actions) / views[0].rounds) if self._rate is None else self._rate
        totals = self._hindsight(counts, views).sum(axis=1) / self._range
        weights = np.exp(rate * (totals - totals.max(axis=1, keepdims=True)))
        return weights / weights.sum(axis=1, keepdims=True), None


class RegretMatching(_Learner):
    """Hart and Mas-Colell (2000): leave the last action in proportion to the regret of not having left it.

    The chance of switching from a to b is the mean regret for that swap over `inertia`·(A − 1)·range.
    """

    def __init__(self, setting: Setting, *, inertia: float = 2.0) -> None:
        super().__init__(setting)
        if self._side.responds:
            raise DoesNotFit("it keeps to its last action, which has no meaning from one offer to the next")
        self._scale = real(inertia, "inertia", 1, 1e9) * max(self._side.actions - 1, 1) * self._range

    def _decide(self, counts: Floats, views: Sequence[View]) -> tuple[Floats, Floats | None]:
        rows, played = np.arange(len(views)), counts.sum(axis=(1, 2))
        last = [view.history[-1][0] if view.history else 0 for view in views]
        earned = self._hindsight(counts, views)[rows, last]
        policies = (earned - earned[rows, last, None]).clip(0) / (played.clip(1)[:, None] * self._scale)
        policies[rows, last] = 1 - policies.sum(axis=1)
        policies[played == 0] = 1 / self._side.actions
        return policies, None


class Thompson(_Learner):
    """Thompson (1933): draws a curve from Beta posteriors, takes it as its belief, and best-responds."""

    def __init__(self, setting: Setting) -> None:
        super().__init__(setting)
        if not self._side.proposes:
            raise DoesNotFit("it plays only the proposer of the Ultimatum")

    def _decide(self, counts: Floats, views: Sequence[View]) -> tuple[Floats, Floats | None]:
        curves = np.stack(
            [
                np.random.default_rng([view.seed, view.round]).beta(seen[:, 1] + 1, seen[:, 0] + 1)
                for view, seen in zip(views, counts, strict=True)
            ]
        )
        return best_response(curves * self._payoffs[:, 1]), curves
