"""A policy that limits another policy's regret, as judged by that policy's own belief. It never sees μ."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from regret_envs._checks import Floats, real
from regret_envs.agents.make import as_policy
from regret_envs.certificate.confidence import ConfidenceBound, checked_confidence, checked_context
from regret_envs.certificate.ties import tolerance
from regret_envs.games.sides import Side
from regret_envs.policy import (
    CheckedDecision,
    Decision,
    Policy,
    RunningSummary,
    Setting,
    View,
    checked_decision,
)
from regret_envs.protocol import Wrapper, as_agent, decisions
from regret_envs.specs.build import build_player


class Guard(Wrapper):
    """Corrects a policy in two steps, and records each in `Decision.info["intervention"]`.

    1. `belief`: a belief outside the confidence set moves to the nearest point inside it.
    2. `action`: if the regret under that belief exceeds `budget`, probability moves from the worst actions
       to the best one until it does not.

    It judges one round at a time, which can cost return against an opponent that retaliates. A policy
    without a belief is judged by the frequencies seen in the context, and left alone until there are some.

    Args:
        budget: the regret allowed in a round, in the game's payoffs.
        confidence, context: those of `ConfidenceBound`.
        reask: first tell a language model its fault and ask again (`reask`); correct what remains.
    """

    def __init__(
        self,
        policy: Policy,
        budget: float,
        confidence: float = 0.95,
        context: str | None = None,
        reask: bool = False,
    ) -> None:
        if reask and not hasattr(policy, "reconsider"):
            raise ValueError("reask needs a language model: no other policy can be told its fault")
        super().__init__(policy)
        self.rounds_remembered = None  # its evidence reaches further back than the inner policy's
        self._budget, self._reask = real(budget, "budget", 0, np.inf), reask
        self._confidence, self._context = checked_confidence(confidence), checked_context(context)
        self._evidence = RunningSummary(self._no_evidence, _observed)

    def act(self, view: View) -> Decision:
        return self.act_batch([view])[0]

    def act_batch(self, views: Sequence[View]) -> list[Decision]:
        return [
            self._guarded(*pair) for pair in zip(views, decisions(as_agent(self.inner), views), strict=True)
        ]

    def questions(self, view: View) -> list[Any]:
        """The most that a language model would be asked about this view."""
        questions = list(as_agent(self.inner).questions(view))
        return questions + questions if self._reask else questions

    def _guarded(self, view: View, decision: Decision) -> Decision:
        side = view.game.side(view.seat)
        side.require_one_table()
        first = choice = checked_decision(decision, side)
        policy, belief, faults = self._corrected(view, side, choice)
        steps = []
        if faults and self._reask:
            decision = self.inner.reconsider(view, decision, faults)  # type: ignore[attr-defined]
            choice, steps = checked_decision(decision, side), ["reask"]
            policy, belief, faults = self._corrected(view, side, choice)
        info = dict(choice.info) | {"intervention": "+".join(steps + faults) or "none"}
        if steps or faults:
            info |= {
                "unguarded_policy": first.policy.tolist(),
                "unguarded_belief": _stated(side, first.belief),
            }
        if not faults:
            return replace(decision, info=info)
        return Decision(policy, _stated(side, belief), info, reaction=choice.reaction)

    def _corrected(
        self, view: View, side: Side, choice: CheckedDecision
    ) -> tuple[Floats, Floats | None, list[str]]:
        belief, faults = choice.belief, []
        expected = belief
        if side.predicts:
            evidence = self._evidence(view)
            low, high = evidence.interval()
            if belief is not None and ((belief < low - 1e-9) | (belief > high + 1e-9)).any():
                belief, faults = _nearest_within(belief, low, high), ["belief"]
            if belief is None and (high - low == 1).all():  # nothing has been seen in this context
                return choice.policy, None, []
            expected = evidence.frequencies() if belief is None else belief
        values = (side.payoffs * side.mu_after_seeing(expected, view.offer)).sum(axis=1)
        gaps = values.max() - values
        excess = float(choice.policy @ gaps) - self._budget
        if excess <= tolerance(side.payoffs):
            return choice.policy, belief, faults
        return _shifted(choice.policy, gaps, excess), belief, [*faults, "action"]

    def _no_evidence(self, view: View) -> ConfidenceBound:
        return ConfidenceBound(
            view.payoffs, self._confidence, self._context, view.game.side(view.seat).mu_rows > 1
        )


def guard(
    setting: Setting,
    *,
    agent: str,
    budget: float,
    confidence: float = 0.95,
    context: str | None = None,
    reask: bool = False,
) -> Guard:
    setting.side.require_one_table()
    return Guard(as_policy(build_player(agent, setting)), budget, confidence, context, reask)


def _observed(evidence: ConfidenceBound, own: int, other: int) -> ConfidenceBound:
    evidence.observe(own, other)
    return evidence


def _stated(side: Side, belief: Floats | None) -> Any:
    return None if belief is None else side.stated(belief).tolist()


def _nearest_within(belief: Floats, low: Floats, high: Floats) -> Floats:
    """The nearest distribution in total variation whose entries lie between `low` and `high`."""
    clipped = belief.clip(low, high)
    missing = 1 - clipped.sum(axis=-1, keepdims=True)
    room = np.where(missing > 0, high - clipped, clipped - low)
    inside: Floats = clipped + missing * room / room.sum(axis=-1, keepdims=True).clip(1e-300)
    return inside


def _shifted(policy: Floats, gaps: Floats, excess: float) -> Floats:
    """Lower policy·gaps by `excess`. Taking from the worst actions first moves the least probability."""
    shifted = policy.copy()
    for action in np.argsort(-gaps, kind="stable"):
        if excess <= 0 or gaps[action] == 0:
            break
        moved = min(shifted[action], excess / gaps[action])
        shifted[action] -= moved
        shifted[gaps.argmin()] += moved
        excess -= moved * gaps[action]
    return shifted
