"""The forms that a distribution of y takes for each kind of seat.

μ is the true one. It has one row, or one for each own action where y answers that action. A belief is μ in
the form that an agent states. Methods take one round, or a batch along leading axes.
"""

from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from regret_envs._checks import Floats, Ints, answers, distribution, floats, one_hot


class BeliefForm:
    """The part of a `Side` that deals in beliefs. Here a belief is one distribution over y."""

    predicts: ClassVar[bool] = True  # whether y is unknown when it moves, so that it can have a belief
    has_hindsight: ClassVar[bool] = True  # whether y, once it is seen, tells what each action would have paid
    takes_reaction: ClassVar[bool] = True  # whether a `Decision` may have a reaction
    belief_is_a_list: ClassVar[bool] = True  # whether a belief is one distribution over y
    belief_is_a_curve: ClassVar[bool] = False  # whether it is one probability for each own action

    if TYPE_CHECKING:

        @property
        def actions(self) -> int: ...
        @property
        def other_actions(self) -> int: ...

    @cached_property
    def mu_shape(self) -> tuple[int, ...]:
        return (self.other_actions,)

    @cached_property
    def mu_rows(self) -> int:
        return int(np.prod(self.mu_shape[:-1]))

    @cached_property
    def belief_shape(self) -> tuple[int, ...]:
        return self.mu_shape

    def rows(self, mu: Floats) -> Floats:
        """A batch of μ or of beliefs as (n, rows, Y), against which the payoffs broadcast."""
        return mu.reshape(-1, self.mu_rows, self.other_actions)

    def mu_for_actions(self, mu: Floats, action: Ints) -> Floats:
        """For a batch, the distribution from which each y was really drawn."""
        row = action if self.mu_rows > 1 else 0
        drawn_from: Floats = self.rows(mu)[np.arange(len(action)), row]
        return drawn_from

    def mu_after_seeing(self, predicted: Any, seen: Any) -> Any:
        """μ at the moment that it moves, from a prediction made before the round."""
        return predicted

    def checked_belief(self, belief: ArrayLike, batch: tuple[int, ...] = ()) -> Floats:
        """A stated belief, in the shape of μ."""
        return distribution(belief, "belief", (*batch, *self.mu_shape))

    def checked_belief_at(self, belief: ArrayLike, information_set: Any) -> Floats:
        return self.checked_belief(belief)

    def stated_at(self, mu: Floats, information_set: Any) -> Floats:
        """As `stated`, without the values of y that the seat can rule out there."""
        return self.stated(mu)

    def checked_reaction(self, reaction: ArrayLike, batch: tuple[int, ...] = ()) -> Floats:
        if not self.takes_reaction:
            raise ValueError("a reaction is for games in which all move at once")
        return distribution(reaction, "reaction", (*batch, self.actions, self.other_actions))

    def stated(self, mu: Floats) -> Floats:
        """μ in the shape of a belief. Stored rows hold both μ and the belief in this shape, flattened."""
        return mu

    def from_stated(self, flat: Floats) -> Floats:
        return flat.reshape(-1, *self.mu_shape)

    def forecasts(self, belief: Floats, action: Ints, reply: Ints) -> tuple[Floats, Floats]:
        """For calibration: the probabilities given to each y, and whether that y happened.

        Where y has two values, only one is kept, because the other carries the same information.
        """
        stated_outcome = 1 if self.belief_is_a_curve else 0
        kept = [stated_outcome] if self.other_actions == 2 else slice(None)
        return self.mu_for_actions(belief, action)[:, kept], one_hot(reply, self.other_actions)[:, kept]


class BeliefInAnswers(BeliefForm):
    """μ has a row for each own action.

    With two answers the seat states a curve: for each action, the probability of the second answer.
    """

    role: str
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


class NoBelief(BeliefForm):
    """The seat sees y before it moves, so μ is certain."""

    predicts = takes_reaction = belief_is_a_list = False

    def mu_after_seeing(self, predicted: Any, seen: Any) -> Floats:
        return one_hot(seen, self.other_actions)

    def checked_belief(self, belief: ArrayLike, batch: tuple[int, ...] = ()) -> Floats:
        raise ValueError("a responder sees the offer or first move, so it has no belief to give")
