"""What is certified where a policy, a belief or μ was not given: once for a round, and once for a batch.

Without π, the action played stands in. Without μ, the other's move does, which gives regret in hindsight; but
one answer says nothing of the answers to other moves, so a first mover then has no certificate. Without a
belief, μ stands in.
"""

from collections.abc import Callable
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from regret_envs._checks import INT64, Bools, Floats, Ints, one_hot
from regret_envs.certificate.certifying import NO_TOTALS, certify_batch
from regret_envs.certificate.references import NoReference, Reference


class SeatShape(Protocol):
    """What the certificate needs to know of a seat."""

    @property
    def payoffs(self) -> Floats: ...
    @property
    def mu_shape(self) -> tuple[int, ...]: ...
    @property
    def predicts(self) -> bool: ...
    @property
    def takes_reaction(self) -> bool: ...
    @property
    def has_hindsight(self) -> bool: ...


def needs_reply(seat: SeatShape) -> bool:
    """Whether the other's move can stand in for an unknown μ."""
    return seat.has_hindsight


def completed(
    seat: SeatShape, action: int, reply: Any, policy: Floats | None, belief: Floats | None, mu: Floats | None
) -> tuple[Any, Any, Floats, bool, bool, bool]:
    """One round's μ, belief and π, and which of π, the belief and μ were given. μ may stay None."""
    has_policy, has_mu = policy is not None, mu is not None
    if policy is None:
        policy = one_hot(action, len(seat.payoffs))
    if mu is None and needs_reply(seat):
        mu = one_hot(reply, seat.mu_shape[0])
    return mu, mu if belief is None else belief, policy, has_policy, belief is not None, has_mu


class Decisions:
    """A batch of one seat's rounds. With `gaps`, a row of NaN is a distribution that was not given.

    Attributes:
        certified: which rounds have a μ, or a stand-in for it.
        legal: (n, A), where some actions are not.
    """

    has_policy: Any
    has_belief: Any
    certified: Any

    def __init__(
        self,
        seat: SeatShape,
        action: Ints,
        reply: Any,
        policy: Floats | None,
        belief: Floats | None,
        mu: Floats | None,
        has_mu: bool | Bools = True,
        gaps: bool = False,
        legal: Bools | None = None,
    ) -> None:
        self.seat, self._given, self.legal = seat, (seat, action, reply, policy, belief), legal
        self._gaps = gaps
        if policy is not None and belief is not None and mu is not None and not gaps:
            self.policy, self.belief, self.mu = policy, belief, mu
            self.has_policy = self.has_belief = self.certified = True
            self.has_mu = has_mu
        else:
            self._fill(seat, action, reply, mu, has_mu)

    def against(self, mu: Floats) -> "Decisions":
        """The same decisions, certified under another μ."""
        return Decisions(*self._given, mu, gaps=self._gaps, legal=self.legal)

    def certify(
        self,
        payoffs: Floats,
        reference: Reference | NoReference,
        counted: Bools | None = None,
        totals: Floats = NO_TOTALS,
    ) -> dict[str, NDArray[Any]]:
        """The arguments are those of `certify_batch`."""
        known, action = (self.has_policy, self.has_belief, self.has_mu), self._given[1]
        if action.dtype is not INT64 or not action.flags.carray:
            action = action.astype(np.int64)
        return certify_batch(
            payoffs, self.mu, self.belief, self.policy, known, reference, action, counted, totals, self.legal
        )

    def _fill(
        self, seat: SeatShape, action: Ints, reply: Any, mu: Floats | None, has_mu: bool | Bools
    ) -> None:
        in_hindsight, (policy, belief) = needs_reply(seat), self._given[3:]

        def stand_in() -> Floats:
            if in_hindsight:
                return one_hot(reply, seat.mu_shape[0])
            return np.full((len(action), *seat.mu_shape), 1 / seat.mu_shape[-1])  # never reported

        self.policy, self.has_policy = self._filled(policy, lambda: one_hot(action, len(seat.payoffs)))
        self.mu, given = self._filled(mu, stand_in)
        self.belief, self.has_belief = self._filled(belief, lambda: self.mu)
        self.has_mu, self.certified = given & has_mu, given | in_hindsight

    def _filled(self, rows: Floats | None, stand_in: Callable[[], Floats]) -> tuple[Floats, Any]:
        if rows is None:
            return stand_in(), False
        if not self._gaps or (known := ~np.isnan(rows.reshape(len(rows), -1)[:, 0])).all():
            return rows, True
        return np.where(np.isnan(rows), stand_in(), rows), known
