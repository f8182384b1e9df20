"""A game of turns from one seat. y is which history of its information set it is in."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from regret_envs._checks import Bools, Floats, Ints, distribution, floats, keep_to_masks
from regret_envs.errors import DoesNotFit
from regret_envs.games.sides import Plans, Side
from regret_envs.games.strategy import Strategy
from regret_envs.games.trees.tree import END, Tree

if TYPE_CHECKING:
    from regret_envs.games.trees.game import TreeGame


@dataclass(frozen=True, eq=False, kw_only=True)
class TreeSide(Side):
    """Each decision has its own table, which depends on the opponent. So `payoffs` is NaN.

    A strategy for this seat has a state for each information set. A pool has each member's in turn.

    Attributes:
        histories: (sets, Y), the history behind each y; -1 for a y that the seat can rule out.
    """

    game: "TreeGame"
    histories: Ints

    has_hindsight = takes_reaction = belief_is_a_list = False
    first_information_set = 0

    @property
    def tree(self) -> Tree:
        return self.game.tree

    @property
    def is_one_player(self) -> bool:
        return True

    @property
    def information(self) -> tuple[str, ...]:
        return self.tree.information[self.seat]

    @cached_property
    def possible(self) -> Bools:
        """(sets, Y)."""
        return self.histories >= 0

    @cached_property
    def example(self) -> Ints:
        """One history of each set."""
        histories: Ints = self.histories[np.arange(len(self.histories)), self.possible.argmax(axis=1)]
        return histories

    @cached_property
    def legal(self) -> Bools:
        """(sets, A)."""
        tree, legal = self.tree, np.zeros((len(self.histories), self.actions), np.bool_)
        own = 1 + np.flatnonzero(tree.mover[tree.parent[1:]] == self.seat)
        legal[tree.information_set[tree.parent[own]], tree.move[own]] = True
        return legal

    @cached_property
    def child_number(self) -> Ints:
        """(sets, A): which of a history's children each legal action leads to."""
        numbers: Ints = (self.legal.cumsum(axis=1) - 1).clip(0)
        return numbers

    @cached_property
    def children(self) -> Ints:
        """(sets, A, Y). A y that is ruled out copies one that is not, which changes no certificate."""
        first = self.tree.first_child[np.where(self.possible, self.histories, self.example[:, None])]
        return first[:, None] + self.child_number[:, :, None]

    @cached_property
    def endings(self) -> Bools:
        """(sets, A): whether an action ends the hand, whatever y is."""
        ends: Bools = self.legal & (self.tree.mover[self.children] == END).all(axis=2)
        return ends

    @cached_property
    def round(self) -> Ints:
        """For each set, how many decisions the seat has made before it."""
        rounds: Ints = self.tree.turns_taken[self.seat, self.example]
        return rounds

    @cached_property
    def y_of_history(self) -> Ints:
        found = np.zeros(len(self.tree.mover), np.int64)
        found[self.histories[self.possible]] = np.nonzero(self.possible)[1]
        return found

    @cached_property
    def observations(self) -> NDArray[np.float32]:
        """A row for each set."""
        assert self.tree.observations
        distinct, of_history = self.tree.observations
        rows: NDArray[np.float32] = distinct[of_history[self.example, self.seat]]
        return rows

    @cached_property
    def backwards(self) -> Ints:
        """The histories, each after its children, and after the children of its whole information set."""
        tree = self.tree
        return np.lexsort((np.arange(len(tree.mover)), tree.mover == self.seat, tree.turns_taken[self.seat]))[
            ::-1
        ].copy()

    @cached_property
    def reward_range(self) -> tuple[float, float]:
        returns = self.tree.returns[self.tree.mover == END, self.seat]
        return float(returns.min()), float(returns.max())

    def sets_on_the_way(self, information_set: int) -> list[int]:
        """The seat's information sets in a hand that comes to this one, in order and with this one last."""
        tree, path = self.tree, [0, *self.tree.path(self.example[information_set])]
        return [int(tree.information_set[each]) for each in path if tree.mover[each] == self.seat]

    def require_one_table(self) -> None:
        raise DoesNotFit("it works from one payoff table, and here each decision has its own")

    def mu_from_plans(self, plans: Plans, moves: Any) -> None:
        """None: μ depends on the other's whole strategy."""

    def legal_at(self, information_set: Any) -> Bools:
        mask: Bools = self.legal.take(information_set, axis=0)
        return mask

    def possible_at(self, information_set: Any) -> Bools:
        mask: Bools = self.possible.take(information_set, axis=0)
        return mask

    def allows(self, policy: Floats, belief: Floats, information_set: Any) -> bool:
        return keep_to_masks(policy, self.legal, belief, self.possible, information_set)

    def stated_at(self, mu: Floats, information_set: Any) -> Floats:
        stated: Floats = mu[self.possible[information_set]]
        return stated

    def checked_belief_at(self, belief: ArrayLike, information_set: Any) -> Floats:
        """It may leave out the values of y that the seat can rule out, or give them 0."""
        possible = self.possible[information_set]
        if possible.ndim == 1 and floats(belief, "belief", copy=False).shape != possible.shape:
            whole = np.zeros(len(possible))
            whole[possible] = distribution(belief, "belief", (int(np.count_nonzero(possible)),))
            return whole
        whole = distribution(belief, "belief", possible.shape)
        if (is_wrong := (whole > 0) > possible).any():
            name = self.other_labels[np.argwhere(is_wrong)[0, -1]]
            raise ValueError(f"the belief gives probability to {name}, which the seat can rule out")
        return whole

    def fit(self, strategy: Strategy) -> Strategy:
        """A strategy with one state plays it everywhere, as far as the rules let it."""
        policy, starts, sets = strategy.policy, strategy.starts, len(self.legal)
        if strategy._seat not in (None, self.seat):
            raise DoesNotFit(f"it was made for seat {strategy._seat}: tabulate it with seat={self.seat}")
        if policy.shape == (1, self.actions):
            policy = self.made_legal(policy)
        if (
            policy.shape[1:] != (self.actions,)
            or len(policy) % sets
            or (starts % sets).any()
            or (np.arange(len(strategy.policy)) != strategy.transitions.T).any()
        ):
            raise DoesNotFit(
                f"this seat needs a policy of shape {self.legal.shape}, with a row for each of its "
                "information sets, such as regret_envs.tabulate makes for it"
            )
        legal = np.tile(self.legal, (len(policy) // sets, 1))
        if policy[~legal].any():
            raise DoesNotFit("it gives probability to an action that is not legal")
        fitted = Strategy(policy, None, starts.tolist(), strategy.description)
        fitted._legal, fitted._seat = legal, self.seat
        return fitted

    def made_legal(self, wish: Floats) -> Floats:
        """(sets, A): `wish` among the legal actions or, where it has none, the nearest in number."""
        kept = self.legal * wish
        distance = np.where(self.legal, abs(np.arange(self.actions) - wish.argmax()), self.actions)
        stuck = np.flatnonzero(~kept.any(axis=1))
        kept[stuck, distance[stuck].argmin(axis=1)] = 1.0
        policy: Floats = kept / kept.sum(axis=1, keepdims=True)
        return policy
