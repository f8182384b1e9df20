"""Certifying one seat's steps: what it declared, what it then did, and the running totals.

This runs on every step. A function call or a named tuple costs about a tenth of a step, so it uses few calls
and plain tuples.
"""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from regret_envs._checks import Bools, Floats, payoff_table, sound_pair
from regret_envs.certificate.certifying import RoundCertifier, checked_situation
from regret_envs.certificate.confidence import ConfidenceTracker, confidence_tracker
from regret_envs.certificate.fields import REGRETS, STEP_NUMBERS
from regret_envs.certificate.legality import require_legal, require_reference_for_masks
from regret_envs.certificate.references import NoReference, Reference
from regret_envs.certificate.scored import AVOIDABLE, LOOKAHEAD, RegretKind, scored_regret
from regret_envs.certificate.stand_ins import Decisions, completed, needs_reply
from regret_envs.envs.rules import checked_action
from regret_envs.envs.single import NO_LOOKAHEAD
from regret_envs.errors import unknown
from regret_envs.games.sides import Side, bare_side
from regret_envs.wrappers.values import NO_REACTION, Whereabouts, add_values

NO_SITUATION = "this environment has no situation(agent=None) method, so its payoffs cannot be found"
NO_LOOKAHEAD_BETWEEN_LEARNERS = (
    "lookahead needs a finite-state opponent, and here you play every seat yourself: "
    "use regret_envs.exploitability, or play one seat against regret_envs.tabulate(policy, game)"
)
NO_POOL = (
    "avoidable needs one of the RegretEnvs environments, with one pool of finite-state opponents "
    "in every copy, such as opponent=['all-c', 'tft']"
)
SEVERAL_ROUNDS = "an inner wrapper played several rounds in one step: put the certificate inside it"
NO_REPLY = "the environment must put the other player's move in info['opponent_action'] where μ is not used"

# The policy; the belief; a second mover's whole plan, which is the first mover's μ; and the reaction.
Declaration: TypeAlias = tuple[Floats | None, Floats | None, Floats | None, Floats | None]
_PLAIN = frozenset((np.ndarray, list, tuple))
UNDECLARED: Declaration = None, None, None, None
# The action, and the policy and the belief that were declared for it.
Move: TypeAlias = tuple[int, Floats | None, Floats | None]
# Each certificate that looks beyond the round: its prefix, its table, and its μ if that is not the true one.
LaterTables: TypeAlias = Sequence[tuple[str, Floats, Floats | None]]


class CertificateOptions(NamedTuple):
    lookahead: bool
    reference: Reference
    confidence: float | None
    context: str | None
    avoidable: bool
    values: bool
    bound: bool

    @property
    def rule(self) -> Reference | NoReference:
        return self.reference if self.bound else NoReference()

    @property
    def numbers(self) -> tuple[str, ...]:
        """Those that a certificate has."""
        return STEP_NUMBERS if self.bound else REGRETS

    @property
    def scored(self) -> RegretKind:
        return scored_regret(is_told=self.avoidable, has_lookahead=self.lookahead)

    def named_sums(self, sums: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
        return {prefix + name: sums[name] for name in self.numbers if name != "lipschitz"}

    def require_fit(self, side: Side) -> None:
        if side.first_information_set is not None:
            require_reference_for_masks(self.reference)
            if self.confidence is not None:
                raise ValueError(
                    "confidence counts the opponent's moves in a repeated game, and a hand has no such bound"
                )

    def require_use_for_a_reaction(self, has_prospects: bool) -> None:
        if not (self.values and self.prefixes and has_prospects):
            raise ValueError(NO_REACTION)

    @property
    def prefixes(self) -> list[str]:
        """The prefixes of the certificates that are asked for beside the round's own."""
        wanted = {LOOKAHEAD.prefix: self.lookahead, AVOIDABLE.prefix: self.avoidable}
        return [prefix for prefix, is_wanted in wanted.items() if is_wanted]


def declaration(
    side: Side, policy: Any, belief: Any, acceptance: Any, reaction: Any = None, batch: tuple[int, ...] = ()
) -> Declaration:
    """The arguments of `declare`, checked and copied."""
    is_plain = type(policy) in _PLAIN and type(belief) in _PLAIN
    if is_plain and acceptance is None and reaction is None and not batch and side.belief_is_a_list:
        try:
            own, other = np.array(policy, float), np.array(belief, float)
            if own.ndim == other.ndim == 1 and sound_pair(own, side.actions, other, side.other_actions):
                return own, other, None, None
        except (TypeError, ValueError, RuntimeError):
            pass  # the slower checks below give a clear message
    policy, plan = side.checked_policy(policy, acceptance, batch)
    belief = None if belief is None else side.checked_belief(belief, batch)
    return policy, belief, plan, None if reaction is None else side.checked_reaction(reaction, batch)


def declaration_at(
    information_set: int, side: Side, policy: Any, belief: Any, acceptance: Any, reaction: Any
) -> Declaration:
    """The same for one decision in a hand, where only some actions are legal."""
    policy, _, plan, reaction = declaration(side, policy, None, acceptance, reaction)
    if policy is not None and (legal := side.legal_at(information_set)) is not None:
        require_legal(policy, legal)
    return policy, None if belief is None else side.checked_belief_at(belief, information_set), plan, reaction


def foreign_situation(situation: Any) -> tuple[Side, Floats | None]:
    """The seat and μ that a user's own environment describes, checked."""
    payoffs, mu = checked_situation(situation.payoffs, situation.opponent_policy)
    return bare_side(payoffs, conditional=mu is not None and mu.shape == payoffs.shape), mu


def require_actions_from_zero(space: Any) -> None:
    if getattr(space, "start", 0) != 0:
        raise ValueError(f"actions number the rows of the payoffs, so they must start at 0, unlike {space}")


def require_agent(agent: Any, agents: Collection[Any]) -> None:
    if agent is None:
        raise ValueError(f"declare needs agent=, one of {', '.join(map(str, agents))}")
    if agent not in agents:
        raise unknown("agent", agent, map(str, agents))


def checked_lookahead(table: Any, shape: tuple[int, ...]) -> Floats:
    """Checks the result of `lookahead_payoffs` in a user's own environment."""
    if table is None:
        raise ValueError(NO_LOOKAHEAD)
    checked = payoff_table(table, "lookahead_payoffs")
    if checked.shape != shape:
        raise ValueError(f"lookahead_payoffs must have shape {shape}, not {checked.shape}")
    return checked


def impossible_action_error(action: int, where: str = "") -> ValueError:
    return ValueError(f"action {action}{where} has probability 0 under the declared policy")


def changed_action_error(asked: Any, played: Any) -> ValueError:
    return ValueError(
        f"an inner wrapper changed the action from {asked} to {played}, so the certificate would describe "
        "a move that was not made: put the certificate inside that wrapper"
    )


class SeatCertifier:
    """One player's pending declaration, and its totals for the episode."""

    def __init__(self, options: CertificateOptions) -> None:
        self._options, self._confidence = options, options.confidence
        self.one_step = RoundCertifier(options.rule)
        self._later = {prefix: RoundCertifier(options.rule) for prefix in options.prefixes}
        self._tracker: ConfidenceTracker | None = None
        self.begin()

    def begin(self) -> None:
        self.declared, self._fresh = UNDECLARED, True
        self.rounds = self._without_policy = self._without_belief = self._without_mu = 0
        self.one_step.clear()
        for certifier in self._later.values():
            certifier.clear()

    def require_fit(self, side: Side) -> None:
        """In a user's own environment, the table may have changed since the declaration."""
        policy, belief = self.declared[:2]
        if (policy is not None and len(policy) != side.actions) or (
            belief is not None and belief.shape != side.mu_shape
        ):
            raise ValueError(
                f"the table or μ has changed its shape since declare(), to {side.payoffs.shape} and "
                f"{side.mu_shape}: declare after the environment has its coming table"
            )

    def move(self, side: Side, action: Any, seen: Any = None, who: str = "action") -> Move:
        """Check an action against the declaration. Changes nothing."""
        if type(action) is not int or not 0 <= action < side.actions:
            action = checked_action(action, side.actions, who)
        policy, belief, plan, _ = self.declared
        if plan is not None:
            policy = side.policy_in(plan, seen)
        if policy is not None and not policy[action]:
            raise impossible_action_error(action)
        return action, policy, belief

    def certify(
        self,
        info: dict[str, Any],
        side: Side,
        payoffs: Floats,
        mu: Floats | None,
        move: Move,
        reply: Any,
        exact: bool = True,
        later: LaterTables = (),
        legal: Bools | None = None,
    ) -> None:
        """Add a round's results to `info`, which keeps the arrays. `exact` is false for a μ in hindsight."""
        action, declared, belief = move
        if mu is None and needs_reply(side):
            reply = checked_reply(reply, side)
        mu, believed, policy, has_policy, has_belief, has_mu = completed(
            side, action, reply, declared, belief, mu
        )
        if mu is not None:
            has_mu &= exact
            info["certificate"] = self.one_step.certify(
                payoffs, mu, believed, policy, has_policy, has_belief, has_mu, action, legal
            )
            self.rounds += 1
            if not (has_policy and has_belief and has_mu):
                self._without_policy += not has_policy
                self._without_belief += not has_belief
                self._without_mu += not has_mu
            for prefix, table, predicted in later:
                later_mu = mu.copy() if predicted is None else predicted
                later_mu, later_belief = completed(side, action, reply, policy, belief, later_mu)[:2]
                info[f"{prefix}certificate"] = self._later[prefix].certify(
                    table, later_mu, later_belief, policy, has_policy, has_belief, has_mu, action, legal
                )
        if self._confidence is not None:
            self._tracker = self._tracker or confidence_tracker(side, self._confidence, self._options.context)
            moves = action, checked_reply(reply, side)
            info.update(self._tracker.bound_round(payoffs, policy, belief, moves, self._fresh))
            info["confidence_context"], self._fresh = self._tracker.context, False
            if mu is not None:
                info["certificate"]["confidence_bound"] = info["confidence_bound"]

    def add_values(
        self,
        info: dict[str, Any],
        side: Side,
        move: Move,
        reaction: Floats | None = None,
        where: Whereabouts | None = None,
        legal: Bools | None = None,
    ) -> None:
        """Call this after `certify`, with `values`."""
        kind = self._options.scored
        if certificate := info.get(kind.info_key):
            parts = *move[1:], certificate["opponent_policy"], legal, reaction
            batch: list[Any] = [None if each is None else each[None] for each in parts]
            policy, belief, mu, mask, stated = batch
            played = Decisions(side, np.array(move[:1]), None, policy, belief, mu, legal=mask)
            add_values(info, kind, played, stated, where)

    def finish(self, info: dict[str, Any]) -> None:
        if self.rounds:
            totals = info["certificate_totals"] = {
                "rounds": self.rounds,
                "has_policy": self.rounds - self._without_policy,
                "has_belief": self.rounds - self._without_belief,
                "has_opponent_policy": self.rounds - self._without_mu,
            } | self._options.named_sums(self.one_step.sums())
            for prefix, certifier in self._later.items():
                totals |= self._options.named_sums(certifier.sums(), prefix)
        self.begin()  # an inner wrapper may start the next episode by itself


def checked_reply(reply: Any, side: Side) -> int:
    if reply is None:
        raise ValueError(NO_REPLY)
    return checked_action(reply, side.other_actions, "opponent_action")
