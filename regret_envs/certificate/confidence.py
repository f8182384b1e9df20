"""A bound on regret against an opponent whose distribution is unknown, from public history alone."""

import math
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from regret_envs._checks import Bools, Floats, Ints, distribution, one_hot, real, require_within_limit, whole
from regret_envs.certificate.certifying import certify_batch, checked_situation, require_sizes
from regret_envs.certificate.intervals import HIGH, LOW, Contexts, Evidence, bound_in_turn
from regret_envs.certificate.references import DEFAULT_REFERENCE
from regret_envs.certificate.stand_ins import SeatShape
from regret_envs.errors import unknown

# How many past rounds the opponent's play may depend on. A second mover's play also depends on the offer.
CONTEXTS = {"none": 0, "last-round": 1, "last-two-rounds": 2}
OFFER_SEEN = "offer-seen"  # the context of a player who sees the other's move, and so assumes nothing

_FIRST_ENTRIES = 1_024  # a game whose evidence is larger than this takes room as it needs it
_NO_MOVES = (-1, -1)  # bounds a round without adding it to the evidence


def checked_context(context: str | None) -> str | None:
    if context not in (None, "offer", *CONTEXTS):
        raise unknown("context", context, ["offer", *CONTEXTS])
    return context


def checked_confidence(confidence: float) -> float:
    if not 0 < real(confidence, "confidence", 0, 1) < 1:
        raise ValueError(f"confidence must be above 0 and below 1, such as 0.95, not {confidence}")
    return float(confidence)


@lru_cache(maxsize=16)
def _lower_ends(log_level: float) -> Floats:
    """A cache of intervals' lower ends for one level. Short episodes meet the same counts many times."""
    return np.full((128, 128), -1.0)


class ConfidenceTracker:
    """The evidence on several opponents at once, for input that is already checked."""

    def __init__(
        self,
        shape: tuple[int, ...],
        conditional: bool,
        confidence: float,
        context: str | None,
        slots: int = 1,
    ) -> None:
        actions, replies = self._shape = shape
        context = checked_context(context) or ("none" if conditional else "last-round")
        if context == "offer":
            context = "none"
        depth = CONTEXTS[context]
        self.context = ("offer" if depth == 0 else f"offer+{context}") if conditional else context
        short = sum((actions * replies) ** rounds for rounds in range(depth))
        full, rows = (actions * replies) ** depth, actions if conditional else 1
        cells = (short + full) * rows
        advice = " (context=none needs less)" if depth else ""
        require_within_limit(
            5 * slots * cells * replies, f"the confidence bound's context {context!r}{advice}"
        )
        intervals = cells * (1 if replies == 2 else replies)
        log_level = math.log((1 - checked_confidence(confidence)) / intervals)
        self.contexts = Contexts(rows, short, full, log_level, _lower_ends(log_level))
        records = min(cells, max(_FIRST_ENTRIES // replies, 1))
        self.evidence = Evidence(
            context=np.zeros(slots, np.int64),
            alarm=np.zeros(slots, np.bool_),
            visits=np.zeros((slots, cells), np.int64),
            hits=np.zeros((slots, records, replies), np.int64),
            ends=np.zeros((slots, records, replies, 4)),
            records=np.zeros((slots, cells), np.int64),
            used=np.zeros(slots, np.int64),
        )

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Older pickles have a record for every cell, visited or not. Those in use move to the front."""
        vars(self).update(state)
        if (old := state.get("evidence")) is not None and old.records is None:
            order = np.argsort(old.visits == 0, axis=1, kind="stable")
            hits, ends = (table[np.arange(len(order))[:, None], order] for table in (old.hits, old.ends))
            used = np.count_nonzero(old.visits, axis=1)
            self.evidence = old._replace(hits=hits, ends=ends, records=order.argsort(axis=1), used=used)

    def bound_rounds(
        self, payoffs: Floats, policy: Floats, belief: Floats | None, slots: Ints, fresh: Bools, moves: Ints
    ) -> dict[str, NDArray[Any]]:
        """Bound a sequence of rounds; see `bound_in_turn`. A belief of NaN is no belief."""
        if payoffs.shape[-2:] != self._shape:
            raise ValueError(
                f"the payoff table has changed from shape {self._shape} to {payoffs.shape[-2:]}, "
                "and the confidence bound needs one shape: leave out confidence="
            )
        rounds, shape = len(slots), (-1, self.contexts.rows, payoffs.shape[-1])
        require_sizes(
            policy.shape == (rounds, self._shape[0]) and moves.shape == (rounds, 2) and len(fresh) == rounds,
            belief is None or belief.size == rounds * shape[1] * shape[2],
            payoffs.ndim == 2 or len(payoffs) in (1, rounds),
        )
        beliefs = np.full((1, *shape[1:]), np.nan) if belief is None else belief.reshape(shape)
        tables = payoffs if payoffs.ndim == 3 else payoffs[None]
        if self.evidence.hits.shape[1] < self.evidence.visits.shape[1]:
            self._make_room(slots, fresh)
        results = bound_in_turn(self.evidence, self.contexts, tables, policy, beliefs, slots, fresh, moves)
        return dict(zip(("confidence_bound", "plug_in_estimate", "drift_alarm"), results, strict=True))

    def bound_round(
        self,
        payoffs: Floats,
        policy: Floats,
        belief: Floats | None,
        moves: tuple[int, int],
        fresh: bool = False,
    ) -> dict[str, Any]:
        slots, starts = np.zeros(1, np.int64), np.array([fresh])
        results = self.bound_rounds(payoffs, policy[None], belief, slots, starts, np.array([moves], np.int64))
        return {name: values.item() for name, values in results.items()}

    def _make_room(self, slots: Ints, fresh: Bools) -> None:
        """Each of these rounds may visit a new cell, and a fresh episode frees all the records."""
        evidence = self.evidence
        if len(evidence.used) == 1:
            visits = np.diff(np.flatnonzero(fresh), prepend=0, append=len(fresh))
        else:
            visits = np.bincount(slots, minlength=1)
        have, needed = evidence.hits.shape[1], evidence.used.max() + visits.max()
        if needed > have:
            more = (0, 0), (0, min(max(needed, 2 * have), evidence.visits.shape[1]) - have), (0, 0)
            hits, ends = np.pad(evidence.hits, more), np.pad(evidence.ends, (*more, (0, 0)))
            self.evidence = evidence._replace(hits=hits, ends=ends)


class _SecondMoverTracker(ConfidenceTracker):
    """For a player who sees the other's move: nothing is unknown, so the bound is its exact regret."""

    def __init__(self) -> None:
        self.context = OFFER_SEEN

    def bound_rounds(
        self, payoffs: Floats, policy: Floats, belief: Floats | None, slots: Ints, fresh: Bools, moves: Ints
    ) -> dict[str, NDArray[Any]]:
        mu = one_hot(moves[:, 1], payoffs.shape[-1])
        regret = certify_batch(payoffs, mu, mu, policy, (True, True, True), DEFAULT_REFERENCE)["regret"]
        no_alarm = np.zeros(len(regret), np.bool_)
        return {"confidence_bound": regret, "plug_in_estimate": regret.copy(), "drift_alarm": no_alarm}


def confidence_tracker(
    seat: SeatShape, confidence: float, context: str | None, slots: int = 1
) -> ConfidenceTracker:
    """The tracker for a seat in each of `slots` environments."""
    if not seat.predicts:
        return _SecondMoverTracker()
    return ConfidenceTracker(seat.payoffs.shape, len(seat.mu_shape) > 1, confidence, context, slots)


class ConfidenceBound:
    """The worst regret that the opponent's moves so far leave plausible.

    If the opponent's distribution is fixed within each context, then with probability `confidence`
    the bound holds in every round at once, however the policies are chosen.

    Args:
        payoffs: (A, Y), the agent's payoffs.
        confidence: 1 − δ.
        context: what the opponent may depend on: "none", "last-round" or "last-two-rounds".
            The default is "last-round"; for a conditional opponent it is the offer alone.
        conditional: whether the opponent answers the agent's action, as a responder does.

    >>> evidence = ConfidenceBound([[3, 2], [4, 0]], context="none")
    >>> for _ in range(100):
    ...     evidence.observe(action=1, opponent_action=0)
    >>> evidence.bound([0, 1])
    0.0
    """

    def __init__(
        self,
        payoffs: ArrayLike,
        confidence: float = 0.95,
        context: str | None = None,
        conditional: bool = False,
    ) -> None:
        self._payoffs, _ = checked_situation(payoffs, None)
        self._shape = self._payoffs.shape if conditional else self._payoffs.shape[1:]
        self._tracker = ConfidenceTracker(self._payoffs.shape, conditional, confidence, context)

    @property
    def context(self) -> str:
        """The name of the assumption on which the guarantee rests."""
        return self._tracker.context

    @property
    def alarm(self) -> bool:
        """Whether no fixed distribution fits the moves seen, so that the guarantee is void."""
        return bool(self._tracker.evidence.alarm[0])

    def bound(self, policy: ArrayLike) -> float:
        """The bound on the regret of playing `policy` in the coming round."""
        return float(self._bound_coming_round(policy, None)["confidence_bound"])

    def plug_in_estimate(self, policy: ArrayLike, belief: ArrayLike | None = None) -> float:
        """max Q̂ − π·Q̂ under `belief`, or under the frequencies seen. An estimate, and often too low."""
        return float(self._bound_coming_round(policy, belief)["plug_in_estimate"])

    def interval(self) -> tuple[Floats, Floats]:
        """The lower and upper ends for the coming round's μ, in its shape."""
        ends = self._tracker.evidence.ends
        return self._current(ends[..., LOW], unseen=0.0), self._current(ends[..., HIGH], unseen=1.0)

    def frequencies(self) -> Floats:
        """The opponent's frequencies in the coming round's context; uniform where it has not been seen."""
        hits = self._current(self._tracker.evidence.hits, unseen=1.0)
        shares: Floats = hits / hits.sum(axis=-1, keepdims=True)
        return shares

    def observe(self, action: int, opponent_action: int) -> None:
        """Add a round that was played."""
        actions, replies = self._payoffs.shape
        moves = (
            whole(action, "action", 0, actions - 1),
            whole(opponent_action, "opponent_action", 0, replies - 1),
        )
        self._tracker.bound_round(self._payoffs, np.zeros(actions), None, moves)

    def reset(self, keep_evidence: bool = False) -> None:
        """Start a new episode. Keep the evidence only if the opponent is the same."""
        evidence = self._tracker.evidence
        evidence.context[:] = 0
        if not keep_evidence:
            evidence.visits[:], evidence.used[:], evidence.alarm[:] = 0, 0, False

    def __setstate__(self, state: dict[str, Any]) -> None:
        if tracker := state.pop("_witness", None):  # from the first release
            tracker.contexts, tracker._shape = vars(tracker).pop("design"), state["_payoffs"].shape
            state["_tracker"] = tracker
        vars(self).update(state)

    def _current(self, table: NDArray[Any], unseen: float) -> Floats:
        evidence, rows = self._tracker.evidence, self._tracker.contexts.rows
        cells = slice(evidence.context[0] * rows, (evidence.context[0] + 1) * rows)
        seen = table[0, evidence.records[0, cells]]
        return np.where(evidence.visits[0, cells, None] > 0, seen, unseen).reshape(self._shape)

    def _bound_coming_round(self, policy: ArrayLike, belief: ArrayLike | None) -> dict[str, Any]:
        pi = distribution(policy, "policy", self._payoffs.shape[:1])
        believed = None if belief is None else distribution(belief, "belief", self._shape)
        return self._tracker.bound_round(self._payoffs, pi, believed, _NO_MOVES)


Witness = ConfidenceTracker  # its name in the first release's pickles
