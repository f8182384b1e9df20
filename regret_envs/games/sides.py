"""How a seat plays. Each class owns what is particular to a kind of seat, and other code asks it.

A seat's payoffs are indexed [own action a, y], where y is whatever the others do in the round. A *plan* is
the seat's policy; a second mover's has a policy for each first move. `beliefs.py` has what it states about y.

Methods take one round, or a batch along leading axes.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from regret_envs._checks import Bools, Floats, Ints, answers, distribution, floats, one_hot
from regret_envs.games.beliefs import BeliefForm, BeliefInAnswers, NoBelief

if TYPE_CHECKING:
    from regret_envs.games.strategy import Strategy

Plans = Sequence[Floats | None]  # of the other seats, in order; None for one that is not known


@dataclass(frozen=True, eq=False)
class Side(BeliefForm):
    """A seat that moves at the same time as one other player. y is that player's action.

    Attributes:
        other_payoffs: indexed like `payoffs`. They are NaN in a group, where a and y do not determine them.
        role: what prompts call the seat.
        rule: the game in words, for prompts that would be unclear with a table.
        amounts: whether the labels are quantities, such as offers, rather than names.
        bargains: whether this is a seat of a game of offers, which are accepted or rejected.
    """

    payoffs: Floats
    other_payoffs: Floats
    labels: tuple[str, ...]
    other_labels: tuple[str, ...]
    seat: int = 0
    players: int = 2
    role: str = "player"
    rule: str | None = None
    amounts: bool = False
    bargains: bool = False

    # Where play has information sets, each has its own legal actions and table. See `trees/side.py`.
    first_information_set: ClassVar[int | None] = None

    @cached_property
    def actions(self) -> int:
        return len(self.labels)

    @cached_property
    def other_actions(self) -> int:
        return len(self.other_labels)

    @cached_property
    def is_two_by_two(self) -> bool:
        """Whether this is a seat of a simultaneous 2×2 game, whose actions are C and D."""
        return type(self) is Side and self.payoffs.shape == (2, 2)

    @property
    def is_one_player(self) -> bool:
        """False for the others of a group taken together, who have no payoff of their own."""
        return not np.isnan(self.payoffs[0, 0])

    @cached_property
    def plan_shape(self) -> tuple[int, ...]:
        return (self.actions,)

    @cached_property
    def visible(self) -> int:
        """How many different moves it may see before its own."""
        return 0

    @cached_property
    def reward_range(self) -> tuple[float, float]:
        return float(self.payoffs.min()), float(self.payoffs.max())

    def require_one_table(self) -> None:
        """For a player that works from `payoffs`. It may raise `DoesNotFit`."""

    def fit(self, strategy: "Strategy") -> "Strategy | None":
        """The strategy for this seat, if the game says which state it is in. None if its transitions do."""
        return None

    def legal_at(self, information_set: Any) -> Bools | None:
        """None if every action always is."""
        return None

    def possible_at(self, information_set: Any) -> Bools | None:
        """The values of y that it cannot rule out. None if it never can."""
        return None

    def allows(self, policy: Floats, belief: Floats, information_set: Any) -> bool:
        """Whether these, which have the right shapes, keep to what is legal and possible."""
        return True

    def seen(self, moves: Sequence[Any]) -> Any:
        """What it sees of the moves made before its own in this round; None for nothing."""
        return None

    def mu_from_plans(self, plans: Plans, moves: Sequence[Any]) -> Floats | None:
        """μ, from the other seats' plans and the moves made so far in this round, in seat order."""
        return plans[0]

    def policy_in(self, plan: Floats, seen: Any) -> Floats:
        return plan

    def plan_of(self, policy: Floats | None, action: Any) -> Floats | None:
        """Its plan, as far as its declared policy and its action reveal it. None if they do not."""
        return policy

    def move_of(self, action: Any, moves: Any) -> Any:
        """The move that `action` makes after the earlier `moves`. They differ only for a commitment."""
        return action

    def checked_policy(
        self, policy: ArrayLike | None, acceptance: ArrayLike | None, batch: tuple[int, ...] = ()
    ) -> tuple[Floats | None, Floats | None]:
        """Checks a declaration, and returns (policy, plan). At most one of the two is not None."""
        if acceptance is not None:
            raise ValueError(
                "acceptance is for the responder of the sequential Ultimatum, in place of policy"
            )
        return None if policy is None else distribution(policy, "policy", (*batch, self.actions)), None

    def hindsight_payoffs(self, counts: Floats, mu: Floats) -> Floats:
        """At [n, a, b], what b would have earned in the rounds where a was played. `counts` is [n, a, y]."""
        earned: Floats = (counts[:, :, None] * self.payoffs).sum(axis=3)
        return earned


class GroupSide(Side):
    """A seat in a group. y is the sum of the others' action numbers."""

    def mu_from_plans(self, plans: Plans, moves: Sequence[Any]) -> Floats | None:
        known = [plan for plan in plans if plan is not None]
        return reduce(convolved, known) if len(known) == len(plans) else None


class FirstMover(BeliefInAnswers, Side):
    """y is the answer to its move."""

    def hindsight_payoffs(self, counts: Floats, mu: Floats) -> Floats:
        """The answers to other moves were never seen, so their estimates stand in."""
        earned: Floats = counts.sum(axis=2, keepdims=True) * (mu * self.payoffs).sum(axis=2)[:, None]
        return earned


class SecondMover(NoBelief, Side):
    """It sees y, the first move, before its own."""

    @cached_property
    def plan_shape(self) -> tuple[int, ...]:
        return self.other_actions, self.actions

    @cached_property
    def visible(self) -> int:
        return self.other_actions

    def seen(self, moves: Sequence[Any]) -> Any:
        return moves[0]

    def mu_from_plans(self, plans: Plans, moves: Sequence[Any]) -> Floats:
        return one_hot(moves[0], self.other_actions)

    def policy_in(self, plan: Floats, seen: Any) -> Floats:
        policy: Floats = plan[seen] if plan.ndim == 2 else plan[np.arange(len(plan)), seen]
        return policy

    def plan_of(self, policy: Floats | None, action: Any) -> None:
        """None: its answer to one first move does not reveal its answers to the others."""

    def checked_policy(
        self, policy: ArrayLike | None, acceptance: ArrayLike | None, batch: tuple[int, ...] = ()
    ) -> tuple[Floats | None, Floats | None]:
        if acceptance is not None and policy is None and self.actions == 2:
            return None, answers(acceptance, "acceptance", (*batch, self.other_actions))
        if (
            acceptance is None
            and policy is not None
            and floats(policy, "policy", copy=False).ndim == len(batch) + 2
        ):
            return None, distribution(policy, "policy", (*batch, *self.plan_shape))
        return super().checked_policy(policy, acceptance, batch)

    def hindsight_payoffs(self, counts: Floats, mu: Floats) -> Floats:
        """Counts only the rounds that had the first move it sees now, so each answer is learnt separately."""
        return super().hindsight_payoffs(counts * mu, mu)


@dataclass(frozen=True, eq=False, kw_only=True)
class CommittedMover(Side):
    """A second mover that must choose before it sees the first move: the strategy method.

    Each of its actions is a row of `commitments`, which holds an answer to each first move.
    """

    commitments: Ints
    answers: int

    @classmethod
    def of(cls, side: Side, commitments: Ints, labels: Sequence[str]) -> "CommittedMover":
        firsts = np.arange(side.other_actions)
        own, other = (table[commitments, firsts] for table in (side.payoffs, side.other_payoffs))
        return cls(
            own, other, tuple(labels), side.other_labels, 1, commitments=commitments, answers=side.actions
        )

    def plan_of(self, policy: Floats | None, action: Any) -> Floats:
        if policy is None:
            policy = one_hot(action, self.actions)
        plan: Floats = np.tensordot(policy, self._plans, 1)
        return plan

    def move_of(self, action: Any, moves: Any) -> Any:
        return self.commitments[action, moves[0]]

    @cached_property
    def _plans(self) -> Any:
        return one_hot(self.commitments, self.answers)


def bare_side(payoffs: Floats, conditional: bool) -> Side:
    """A seat of someone else's game, of which only the payoff table is known."""
    actions, replies = payoffs.shape
    return (FirstMover if conditional else Side)(payoffs, payoffs, numbered(actions), numbered(replies))


def numbered(actions: int, unit: int = 1) -> tuple[str, ...]:
    return tuple(str(action * unit) for action in range(actions))


def convolved(first: Floats, second: Floats) -> Floats:
    """The distribution of the sum of two independent action numbers, along the last axis."""
    width = first.shape[-1]
    total = np.zeros((*first.shape[:-1], width + second.shape[-1] - 1))
    for action in range(second.shape[-1]):
        total[..., action : action + width] += first * second[..., action, None]
    return total
