"""A game from one seat. Each class owns what is particular to a kind of seat, and other code asks it.

A seat's payoffs are indexed [own action a, y], where y is whatever the others do in the round. The kind of
seat decides the shapes of three things:

- μ, the true distribution of y. It has one row, or one for each a where y answers a.
- A belief, which is μ in the form that an agent states.
- A plan, which is the seat's policy. A second mover's plan has a policy for each first move.

Methods take one round, or a batch along leading axes.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from regret_envs._checks import Floats, Ints, answers, distribution, floats, one_hot

Plans = Sequence[Floats | None]  # of the other seats, in order; None for one that is not known


@dataclass(frozen=True, eq=False)
class Side:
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

    predicts: ClassVar[bool] = True  # whether y is unknown when it moves, so that it can have a belief
    has_hindsight: ClassVar[bool] = True  # whether y, once it is seen, tells what each action would have paid
    takes_reaction: ClassVar[bool] = True  # whether a `Decision` may have a reaction
    belief_is_a_list: ClassVar[bool] = True  # whether a belief is one distribution over y
    belief_is_a_curve: ClassVar[bool] = False  # whether it is one probability for each own action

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
    def mu_shape(self) -> tuple[int, ...]:
        return (self.other_actions,)

    @cached_property
    def mu_rows(self) -> int:
        return int(np.prod(self.mu_shape[:-1]))

    @cached_property
    def belief_shape(self) -> tuple[int, ...]:
        return self.mu_shape

    @cached_property
    def plan_shape(self) -> tuple[int, ...]:
        return (self.actions,)

    @cached_property
    def visible(self) -> int:
        """How many different moves it may see before its own."""
        return 0

    def seen(self, moves: Sequence[Any]) -> Any:
        """What it sees of the moves made before its own in this round; None for nothing."""
        return None

    def rows(self, mu: Floats) -> Floats:
        """A batch of μ or of beliefs as (n, rows, Y), against which the payoffs broadcast."""
        return mu.reshape(-1, self.mu_rows, self.other_actions)

    def mu_for_actions(self, mu: Floats, action: Ints) -> Floats:
        """For a batch, the distribution from which each y was really drawn."""
        row = action if self.mu_rows > 1 else 0
        drawn_from: Floats = self.rows(mu)[np.arange(len(action)), row]
        return drawn_from

    def mu_from_plans(self, plans: Plans, moves: Sequence[Any]) -> Floats | None:
        """μ, from the other seats' plans and the moves made so far in this round, in seat order."""
        return plans[0]

    def mu_after_seeing(self, predicted: Any, seen: Any) -> Any:
        """μ at the moment that it moves, from a prediction made before the round."""
        return predicted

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

    def checked_belief(self, belief: ArrayLike, batch: tuple[int, ...] = ()) -> Floats:
        """A stated belief, in the shape of μ."""
        return distribution(belief, "belief", (*batch, *self.mu_shape))

    def checked_reaction(self, reaction: ArrayLike) -> Floats:
        if not self.takes_reaction:
            raise ValueError("a reaction is for games in which all move at once")
        return distribution(reaction, "reaction", self.payoffs.shape)

    def stated(self, mu: Floats) -> Floats:
        """μ in the shape of a belief. Stored rows hold both μ and the belief in this shape, flattened."""
        return mu

    def from_stated(self, flat: Floats) -> Floats:
        return flat.reshape(-1, *self.mu_shape)

    def for_display(self, stated: Sequence[float]) -> list[tuple[str, Sequence[str], Sequence[float]]]:
        """A stored belief or μ for a reader: each distribution's subject, its labels and its numbers."""
        return [("the other's move", self.other_labels, stated)]

    def forecasts(self, belief: Floats, action: Ints, reply: Ints) -> tuple[Floats, Floats]:
        """For calibration: the probabilities given to each y, and whether that y happened.

        Where y has two values, only one is kept, because the other carries the same information.
        """
        stated_outcome = 1 if self.belief_is_a_curve else 0
        kept = [stated_outcome] if self.other_actions == 2 else slice(None)
        return self.mu_for_actions(belief, action)[:, kept], one_hot(reply, self.other_actions)[:, kept]

    def hindsight_payoffs(self, counts: Floats, mu: Floats) -> Floats:
        """At [n, a, b], what b would have earned in the rounds where a was played. `counts` is [n, a, y]."""
        earned: Floats = (counts[:, :, None] * self.payoffs).sum(axis=3)
        return earned


class GroupSide(Side):
    """A seat in a group. y is the sum of the others' action numbers."""

    def mu_from_plans(self, plans: Plans, moves: Sequence[Any]) -> Floats | None:
        known = [plan for plan in plans if plan is not None]
        return reduce(convolved, known) if len(known) == len(plans) else None

    def for_display(self, stated: Sequence[float]) -> list[tuple[str, Sequence[str], Sequence[float]]]:
        return [("the others' total", self.other_labels, stated)]


class FirstMover(Side):
    """y is the answer to its move, so μ has a row for each action.

    With two answers it states a curve: for each action, the probability of the second answer.
    """

    has_hindsight = takes_reaction = belief_is_a_list = False

    @cached_property
    def belief_is_a_curve(self) -> bool:  # type: ignore[override]
        # A plain 2×2 table is left out: there a curve of two numbers would look like one distribution.
        return self.other_actions == 2 and (self.role, self.actions) != ("first", 2)

    @cached_property
    def mu_shape(self) -> tuple[int, ...]:
        return self.actions, self.other_actions

    @cached_property
    def belief_shape(self) -> tuple[int, ...]:
        return (self.actions,) if self.belief_is_a_curve else self.mu_shape

    def checked_belief(self, belief: ArrayLike, batch: tuple[int, ...] = ()) -> Floats:
        if self.belief_is_a_curve and floats(belief, "belief", copy=False).ndim <= len(batch) + 1:
            return answers(belief, "belief", (*batch, self.actions))
        return super().checked_belief(belief, batch)

    def stated(self, mu: Floats) -> Floats:
        return mu[..., 1] if self.belief_is_a_curve else mu

    def from_stated(self, flat: Floats) -> Floats:
        return np.stack([1 - flat, flat], axis=-1) if self.belief_is_a_curve else super().from_stated(flat)

    def for_display(self, stated: Sequence[float]) -> list[tuple[str, Sequence[str], Sequence[float]]]:
        if self.belief_is_a_curve:
            return [(f"the answer “{self.other_labels[1]}” to each move", self.labels, stated)]
        rows = zip(self.labels, np.reshape(stated, self.mu_shape).tolist(), strict=True)
        return [(f"the answer to {label}", self.other_labels, row) for label, row in rows]

    def hindsight_payoffs(self, counts: Floats, mu: Floats) -> Floats:
        """The answers to other moves were never seen, so their estimates stand in."""
        earned: Floats = counts.sum(axis=2, keepdims=True) * (mu * self.payoffs).sum(axis=2)[:, None]
        return earned


class SecondMover(Side):
    """It sees y, the first move, before its own. So μ is certain, and it has no belief."""

    predicts = takes_reaction = belief_is_a_list = False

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

    def mu_after_seeing(self, predicted: Any, seen: Any) -> Floats:
        return one_hot(seen, self.other_actions)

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

    def checked_belief(self, belief: ArrayLike, batch: tuple[int, ...] = ()) -> Floats:
        raise ValueError("a responder sees the offer or first move, so it has no belief to give")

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
