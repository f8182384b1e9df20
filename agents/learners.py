"""Classic online learners. Each starts every episode knowing only its own payoffs."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from regret_envs._checks import Bools, Floats, real
from regret_envs.certificate.ties import best_actions
from regret_envs.errors import DoesNotFit
from regret_envs.policy import Decision, RunningSummary, Setting, View
from regret_envs.protocol import Stateless


def best_response(payoffs: Floats, mu: Floats, among: Bools | None = None) -> Floats:
    """Uniform over the best actions. The arguments are those of `best_actions`."""
    tied = best_actions(payoffs, mu, among)
    policy: Floats = tied / tied.sum(axis=-1, keepdims=True)
    return policy


def decisions_with_beliefs(
    views: Sequence[View], policies: Floats, mu: Floats | None, reactions: Callable[[Floats], Floats]
) -> list[Decision]:
    """Decisions with a belief and a reaction, where the seat can have them. μ is (n, rows, Y)."""
    side, absent = views[0].game.side(views[0].seat), [None] * len(policies)
    beliefs: Any = absent
    if mu is not None and side.predicts:
        each = zip(mu.reshape(-1, *side.mu_shape), views, strict=True)
        beliefs = [side.stated_at(own, view.information_set) for own, view in each]
    expected: Any = reactions(mu) if mu is not None and side.takes_reaction else absent
    return [
        Decision(policy, belief, reaction=reaction)
        for policy, belief, reaction in zip(policies, beliefs, expected, strict=True)
    ]


def _no_counts(view: View) -> Floats:
    return np.zeros(view.game.side(view.seat).payoffs.shape)


def _count(counts: Floats, own: int, other: int) -> Floats:
    counts[own, other] += 1
    return counts


_joint_counts = RunningSummary(_no_counts, _count)


class _Learner(Stateless):
    """A rule on the counts of joint actions, (n, A, Y), applied to all views at once."""

    plays_one_game = True

    def __init__(self, setting: Setting) -> None:
        setting.side.require_one_table()
        self._side = setting.side
        self._payoffs = setting.side.payoffs
        self._range = float(np.ptp(self._payoffs)) or 1.0

    def act_batch(self, views: Sequence[View]) -> list[Decision]:
        policies, beliefs = self._decide(np.stack([_joint_counts(view) for view in views]), views)
        # A learner expects the same of the other in the next round, whatever it does now.
        return decisions_with_beliefs(
            views, policies, beliefs, lambda mu: mu.repeat(self._side.actions, axis=1)
        )

    def _decide(self, counts: Floats, views: Sequence[View]) -> tuple[Floats, Floats | None]:
        raise NotImplementedError

    def _prediction(self, counts: Floats, views: Sequence[View]) -> Floats:
        """μ as (n, rows, Y): the frequencies seen, with one count added to every move."""
        side = self._side
        seen = counts.reshape(len(counts), side.mu_rows, -1, side.other_actions).sum(axis=2) + 1
        return side.rows(
            side.mu_after_seeing(seen / seen.sum(axis=2, keepdims=True), [view.offer for view in views])
        )

    def _hindsight(self, counts: Floats, views: Sequence[View]) -> Floats:
        return self._side.hindsight_payoffs(counts, self._prediction(counts, views))


class FictitiousPlay(_Learner):
    """Brown (1951): a best response to the frequencies seen, which are its belief."""

    def _decide(self, counts: Floats, views: Sequence[View]) -> tuple[Floats, Floats | None]:
        mu = self._prediction(counts, views)
        return best_response(self._payoffs, mu), mu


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
    """Hart and Mas-Colell (2000): switch from the last action a to b in proportion to a regret.

    That regret is the mean gain, had b replaced every a so far. It is divided by `inertia`·(A − 1)·range.
    """

    def __init__(self, setting: Setting, *, inertia: float = 2.0) -> None:
        super().__init__(setting)
        if self._side.visible:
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
    """Thompson (1933): draws each move's answers from their posterior, and best-responds to that."""

    def __init__(self, setting: Setting) -> None:
        super().__init__(setting)
        if self._side.mu_rows == 1:
            raise DoesNotFit("it plays only the proposer of the Ultimatum, or another first mover")

    def _decide(self, counts: Floats, views: Sequence[View]) -> tuple[Floats, Floats | None]:
        mu = np.stack([self._drawn(seen + 1, view) for view, seen in zip(views, counts, strict=True)])
        return best_response(self._payoffs, mu), mu

    def _drawn(self, counts: Floats, view: View) -> Floats:
        generator = np.random.default_rng([view.seed, view.round])
        if self._side.belief_is_a_curve:
            return self._side.from_stated(generator.beta(counts[:, 1], counts[:, 0]))
        return np.array([generator.dirichlet(row) for row in counts])
