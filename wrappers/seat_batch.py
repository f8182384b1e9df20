"""Certifying one seat in many environments at once: what `seat_certifier.py` does for one.

Every value in an `info` is an array over the slots, with Gymnasium's `_key` mask beside it.
"""

from typing import Any

import numpy as np

from regret_envs._checks import FLOAT64, Bools, Floats, Ints, require_within_limit, take_sound_rows
from regret_envs._compiled import (
    always_stored,
    compiled_without_allocation,
    pointer,
    prefer_wide_vectors,
)
from regret_envs.certificate.certifying import same_bits, write_fields
from regret_envs.certificate.confidence import ConfidenceTracker, confidence_tracker
from regret_envs.certificate.fields import FLAGS
from regret_envs.certificate.legality import ALL_LEGAL
from regret_envs.certificate.references import ByFormula
from regret_envs.certificate.scored import LOOKAHEAD
from regret_envs.certificate.stand_ins import Decisions
from regret_envs.certificate.storing import COUNT_ROWS, HAS_BELIEF, HAS_MU, HAS_POLICY, aligned
from regret_envs.envs.rules import checked_action
from regret_envs.games.sides import Side
from regret_envs.wrappers.seat_certifier import (
    NO_REPLY,
    UNDECLARED,
    CertificateOptions,
    declaration,
    impossible_action_error,
)
from regret_envs.wrappers.values import Whereabouts, scored_values


class SeatBatch:
    """`skips_a_step` is true where a slot spends the step after an episode's end on its reset.

    Attributes:
        playing: the slots in which the coming step plays a round.
        has_short_path: whether `certify_declared` does all that the options ask for.
    """

    def __init__(self, side: Side, slots: int, options: CertificateOptions, skips_a_step: bool) -> None:
        options.require_fit(side)
        require_within_limit(slots * int(np.prod(side.mu_shape)), "μ for this many environments")
        self.side, self._slots, self._options, self._skips_a_step = side, slots, options, skips_a_step
        self.declared = UNDECLARED
        self.playing, self._fresh = np.ones(slots, np.bool_), np.ones(slots, np.bool_)
        self._totals = {
            prefix: aligned(COUNT_ROWS + len(options.numbers), slots) for prefix in ("", *options.prefixes)
        }
        for running in self._totals.values():
            running.fill(0.0)
        self._same_payoffs = np.broadcast_to(side.payoffs, (slots, *side.payoffs.shape))
        self._rule = options.rule
        codes = ("dominant", "bound_valid", "cause") if options.bound else ("cause",)
        keys = [*options.numbers, *codes, *FLAGS, "payoffs", "opponent_policy"]
        self._masks = dict.fromkeys(f"_{key}" for key in keys)
        self._keys = dict.fromkeys(keys) | self._masks
        self._shapes = ((slots, side.actions), (slots, side.other_actions)) if side.belief_is_a_list else None
        self._belief = aligned(slots if self._shapes else 0, side.other_actions)  # never handed out
        adds_more = options.prefixes or options.values or options.confidence
        self.has_short_path = bool(self._shapes) and isinstance(self._rule, ByFormula) and not adds_more
        if self.has_short_path:
            self._given = same_bits(HAS_POLICY | HAS_BELIEF | HAS_MU, slots)
            self._formula = ALL_LEGAL, *self._rule._for_kernel(side.payoffs, side.payoffs, 0)
        self._tracker: ConfidenceTracker | None = None

    def begin(self, chosen: Bools) -> None:
        """These slots have been reset."""
        self.declared, self.playing = UNDECLARED, self.playing | chosen
        self._take_totals(chosen)

    def declare(self, policy: Any, belief: Any, acceptance: Any, reaction: Any = None) -> None:
        if (
            type(policy) is type(belief) is np.ndarray
            and policy.dtype is belief.dtype is FLOAT64
            and (policy.shape, belief.shape) == self._shapes
            and policy.flags.carray
            and belief.flags.carray
            and reaction is acceptance is None
            and self.declared is UNDECLARED  # an earlier one must outlast a refusal
            and take_sound_rows(policy, belief, own := np.empty(policy.shape), self._belief)
        ):
            self.declared = own, self._belief, None, None
            return
        self.declared = declaration(self.side, policy, belief, acceptance, reaction, (self._slots,))

    @property
    def is_fully_declared(self) -> bool:
        return self.declared[0] is not None and self.declared[1] is not None

    def checked_policy(self, actions: Ints, seen: Ints | None = None, whose: str = "") -> Floats | None:
        """The declared policy, if any, once the actions have been found possible under it."""
        (policy, _, plans, _), side = self.declared, self.side
        if plans is not None:
            policy = side.policy_in(plans, seen)
        if policy is None:
            is_wrong = self.playing & (actions.view(np.uint64) >= side.actions)  # -1 reads as a huge action
            slot = int(is_wrong.argmax()) if is_wrong.any() else -1
        else:
            slot = _first_impossible(policy, actions, self.playing)
        if slot >= 0:
            checked_action(int(actions[slot]), side.actions, f"the action{whose} in slot {slot}")
            raise impossible_action_error(actions[slot], f"{whose} in slot {slot}")
        return policy

    def certify(self, info: dict[str, Any], payoffs: Floats, decisions: Decisions, prefix: str = "") -> None:
        """Add a certificate to `info`."""
        counted = self.playing if decisions.certified is True else self.playing & decisions.certified
        fields = decisions.certify(payoffs, self._rule, counted, self._totals[prefix])
        fields["payoffs"] = payoffs if payoffs.ndim == 3 else self._same_payoffs
        fields["opponent_policy"] = decisions.mu.copy() if prefix == LOOKAHEAD.prefix else decisions.mu
        fields.update(dict.fromkeys(self._masks, counted))
        info[prefix + "certificate"], info[f"_{prefix}certificate"] = fields, counted

    def certify_declared(self, info: dict[str, Any], payoffs: Floats, mu: Floats, actions: Ints) -> None:
        """As `certify`, at half its cost in Python, where the policy, the belief and μ are all given."""
        (policy, belief, _, _), counted = self.declared, self.playing
        assert belief is not None
        is_shared = payoffs.ndim == 2
        fields: dict[str, Any] = dict.fromkeys(self._keys, counted)
        tables = payoffs[None] if is_shared else payoffs
        arguments = (
            tables,
            mu[:, None],
            belief[:, None],
            policy,
            actions,
            self._given,
            counted,
            *self._formula,
        )
        write_fields(fields, arguments, self._options.bound, self._slots, self._totals[""])
        fields["payoffs"], fields["opponent_policy"] = self._same_payoffs if is_shared else payoffs, mu
        info["certificate"], info["_certificate"] = fields, counted

    def add_values(
        self,
        info: dict[str, Any],
        tables: tuple[Floats, Floats],
        decisions: Decisions,
        drawn: Ints | None,
        where: Whereabouts | None = None,
    ) -> None:
        """Add `scored_values` to an `info` with its certificates. `drawn` is the round's `table`, if any."""
        kind = self._options.scored
        found = scored_values(kind, info[kind.info_key], tables, decisions, self.declared[3], where)
        losses, counted = found.pop("losses"), info[f"_{kind.info_key}"]
        if drawn is not None:
            found["table"] = drawn
        if np.count_nonzero(counted) < self._slots:
            found = {key: np.where(counted, values.T, 0).T for key, values in found.items()}
        info |= with_masks(found | {"losses": with_masks(losses, counted)}, counted)

    def bound_from_history(
        self,
        info: dict[str, Any],
        payoffs: Floats,
        policy: Floats,
        belief: Floats | None,
        actions: Ints,
        replies: Any,
    ) -> None:
        """Add the confidence bound to an `info` that has its certificate."""
        confidence, played = self._options.confidence, self.playing
        assert confidence is not None
        self._tracker = self._tracker or confidence_tracker(
            self.side, confidence, self._options.context, self._slots
        )
        pairs = np.where(
            played[:, None], np.stack([actions, checked_replies(replies, self.side)], axis=1), -1
        )
        results = self._tracker.bound_rounds(
            payoffs, policy, belief, np.arange(self._slots), self._fresh, pairs
        )
        self._fresh = np.zeros(self._slots, np.bool_)
        results = {key: values * played for key, values in results.items()}
        results["confidence_context"] = np.full(self._slots, self._tracker.context, object)
        info |= with_masks(results, played)
        info["certificate"] |= with_masks(
            {"confidence_bound": info["confidence_bound"]}, info["_certificate"]
        )

    def end_step(self, info: dict[str, Any], terminated: Bools, truncated: Bools) -> None:
        """Add the totals of the episodes that have ended to `info`."""
        playing = np.empty(self._slots, np.bool_)
        if _any_end(terminated, truncated, playing):
            ended = ~playing
            playing |= not self._skips_a_step
            totals = self._take_totals(ended)
            has_totals = totals["rounds"] > 0
            info["certificate_totals"], info["_certificate_totals"] = (
                with_masks(totals, has_totals),
                has_totals,
            )
        self.declared, self.playing = UNDECLARED, playing

    def _take_totals(self, ended: Bools) -> dict[str, Any]:
        """Start afresh in these slots. Returns their totals."""
        self._fresh |= ended
        totals: dict[str, Any] = {}
        for prefix, running in self._totals.items():
            taken = np.empty_like(running)
            _take(running, ended, taken)
            sums = dict(zip(self._options.numbers, taken[COUNT_ROWS:], strict=False))
            np.subtract(sums["regret"], sums["belief_regret"], out=sums["action_regret"])
            if not prefix:
                rounds, *without = taken[:COUNT_ROWS].astype(np.int64)
                totals = {"rounds": rounds} | {
                    flag: rounds - each for flag, each in zip(FLAGS, without, strict=True)
                }
            totals |= self._options.named_sums(sums, prefix)
        return totals


def checked_replies(replies: Any, side: Side) -> Ints:
    if replies is None:
        raise ValueError(NO_REPLY)
    moves: Ints = np.asarray(replies, np.int64)
    if moves.view(np.uint64).max() >= side.other_actions:  # -1 reads as a huge move
        raise ValueError(f"opponent_action must be from 0 to {side.other_actions - 1}")
    return moves


def with_masks(values: dict[str, Any], mask: Bools) -> dict[str, Any]:
    return values | {f"_{key}": mask for key in values}


@compiled_without_allocation
def _any_end(terminated: Bools, truncated: Bools, goes_on: Bools) -> bool:
    first, second, out, ends = pointer(terminated), pointer(truncated), pointer(goes_on), np.uint8(0)
    for slot in range(len(goes_on)):
        out[slot] = np.uint8(first[slot] | second[slot]) == 0
        ends = np.uint8(ends | first[slot] | second[slot])
    return bool(ends)


@compiled_without_allocation
def _first_impossible(policy: Floats, actions: Ints, played: Bools) -> int:
    if policy.shape[1] == 2:  # spelled out, so that the loop is vectorised
        chances, moves, fits, bits = pointer(policy), pointer(actions), 1, 0
        prefer_wide_vectors()
        for slot in range(len(actions)):
            possible = (chances[2 * slot] > 0.0) + 2 * (chances[2 * slot + 1] > 0.0)
            fits, bits = fits & (possible >> (moves[slot] & 1)), bits | moves[slot]
        if fits and 0 <= bits <= 1:
            return -1
    for slot, action in enumerate(actions):
        if played[slot] and not (0 <= action < policy.shape[1] and policy[slot, action] > 0.0):
            return slot
    return -1


@compiled_without_allocation
def _take(totals: Floats, ended: Bools, out: Floats) -> None:
    """Move the totals of the slots that ended to `out`, which gets zeros for the others."""
    running, taken, count = pointer(totals), pointer(out), len(ended)
    prefer_wide_vectors()
    for row in range(len(totals)):
        for slot in range(count):
            value = running[row * count + slot]
            taken[row * count + slot] = value if ended[slot] else 0.0
            running[row * count + slot] = always_stored(0.0 if ended[slot] else value)
