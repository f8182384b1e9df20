"""Exact values in a game of turns, against a strategy or a pool of them.

At an information set, μ(y) is the posterior of y, from chance and the opponent's policy. R[a, y] is the
hand's expected payoff given y, if the seat plays a now and its best reply afterwards. Best replies that tie
share the probability. Against a pool, R averages the members by their posterior given y or, where no member
can have played so, by their prior.
"""

from functools import cached_property, lru_cache
from typing import Any, NamedTuple, NoReturn

import numpy as np

from regret_envs._checks import Bools, Floats, Ints, require_within_limit
from regret_envs._compiled import compiled
from regret_envs.games.strategy import Strategy
from regret_envs.games.trees.side import TreeSide
from regret_envs.games.trees.tree import CHANCE, END

_TIE = 1e-12  # of the range of the returns
_BEST = np.empty((0, 0))  # in place of the seat's own policy


class Solution(NamedTuple):
    """For each history: its probability if the seat itself steers there, and the seat's expected return."""

    weight: Floats
    value: Floats


def members_of(pool: Strategy, sets: int) -> tuple[Floats, Floats]:
    """(members, sets, A), each member's policy; and its prior."""
    policies = pool.policy.reshape(-1, sets, pool.policy.shape[1])
    return policies, np.bincount(pool.starts // sets, minlength=len(policies)) / len(pool.starts)


def solve(side: TreeSide, policies: Floats, prior: Floats, own: Floats = _BEST, sign: int = 1) -> Solution:
    """Against members that the seat cannot tell apart. With `sign` −1, it plays its worst."""
    tree = side.tree
    require_within_limit(len(prior) * len(tree.mover), f"this pool in {side.game.name}")
    shape = tree.mover, tree.first_child, tree.move, tree.chance, tree.information_set, tree.luck
    returns, (least, most) = sign * tree.returns[:, side.seat], side.reward_range
    weight, value = _solve(
        shape, returns, side.seat, side.backwards, side.histories, policies, prior, own, _TIE * (most - least)
    )
    return Solution(weight, sign * value)


class TreeWorth:
    """A `Worth` whose node is member × sets + information set, if the seat is told the member; else the set.

    An illegal action's row holds a number below every return.
    """

    start = 0

    def __init__(self, side: TreeSide, opponent: Strategy, is_told_the_member: bool) -> None:
        self._side, self.opponent, self._sets = side, opponent, len(side.legal)
        policies, self._prior = members_of(opponent, len(side.tree.information[1 - side.seat]))
        alone = [(policies[[member]], np.ones(1)) for member in range(len(policies))]
        self._pools = alone if is_told_the_member else [(policies, self._prior)]
        self._shares = self._prior if is_told_the_member else np.ones(1)
        require_within_limit(len(self._pools) * side.children.size, f"this pool in {side.game.name}")

    def payoffs(self, round: Any, node: Any) -> Floats:
        tables: Floats = self.tables.take(node, axis=0)
        return tables

    one_step_payoffs = payoffs  # a hand pays only at its end, so there is no shorter view

    def greedy_payoffs(self, node: Ints) -> Floats:
        """As if it moved at random afterwards."""
        return self._tables_of(self._uniform).take(node, axis=0)

    def payoffs_without_probing(self, information_set: int) -> Floats:
        """For a seat that is told the member: each member's table, weighed by its posterior given y."""
        weights = self.weights[:, information_set]
        weights = np.where(weights.any(axis=0), weights, self._shares[:, None])
        tables = self.tables[information_set :: self._sets]
        table: Floats = (weights[:, None] * tables).sum(axis=0) / weights.sum(axis=0)
        return table

    def prediction(self, node: Any) -> Floats:
        mu: Floats = self.posteriors.take(node, axis=0)
        return mu

    def legal(self, node: Ints) -> Bools:
        return self._side.legal[node % self._sets]

    def endings(self, node: Ints) -> Bools:
        return self._side.endings[node % self._sets]

    def reactions(self, node: Ints) -> NoReturn:
        raise NotImplementedError("a seat that takes turns states no reaction")

    def has(self, round: Ints, node: Ints) -> bool:
        return bool(node.min() >= 0 and node.max() < len(self._pools) * self._sets)

    def states(self, round: Ints, action: Ints, reply: Ints, told: Any = None) -> Ints:
        sets: Ints = told % self._sets
        return sets

    def best_return(self) -> float:
        return self._mean(self._best)

    def uniform_return(self) -> float:
        return self._mean(self._uniform)

    def worst_return(self) -> float:
        return self._mean(self._solved(sign=-1))

    def constant_returns(self) -> Floats:
        wishes = np.eye(self._side.actions)
        return np.array([self.return_of(self._side.made_legal(wish)) for wish in wishes])

    def return_of(self, policy: Floats) -> float:
        """`policy` is the seat's own, (sets, A)."""
        return self._mean(self._solved(policy))

    @cached_property
    def tables(self) -> Floats:
        """(nodes, A, Y)."""
        return self._tables_of(self._best)

    @cached_property
    def weights(self) -> Floats:
        """(members or 1, sets, Y): the chance of the member and the history, if the seat steers there."""
        side = self._side
        weights = np.array([each.weight[side.histories] * side.possible for each in self._best])
        joint: Floats = weights * self._shares[:, None, None]
        return joint

    @cached_property
    def posteriors(self) -> Floats:
        """(nodes, Y). At a set that the opponent never leads to, chance alone decides."""
        side, weights = self._side, self.weights
        is_reached = weights.any(axis=2, keepdims=True)
        weights = np.where(is_reached, weights, side.tree.luck[side.histories] * side.possible)
        posteriors: Floats = (weights / weights.sum(axis=2, keepdims=True)).reshape(-1, side.other_actions)
        return posteriors

    @cached_property
    def _best(self) -> list[Solution]:
        return self._solved()

    @cached_property
    def _uniform(self) -> list[Solution]:
        return self._solved(self._side.made_legal(np.ones(self._side.actions)))

    def _solved(self, own: Floats = _BEST, sign: int = 1) -> list[Solution]:
        return [solve(self._side, policies, prior, own, sign) for policies, prior in self._pools]

    def _mean(self, solutions: list[Solution]) -> float:
        return float(self._shares @ [each.value[0] for each in solutions])

    def _tables_of(self, solutions: list[Solution]) -> Floats:
        side, (least, most) = self._side, self._side.reward_range
        tables = [
            np.where(side.legal[:, :, None], each.value[side.children], 2 * least - most)
            for each in solutions
        ]
        return np.concatenate(tables)


@lru_cache(maxsize=16)
def tree_worth(side: TreeSide, opponent: Strategy, is_told_the_member: bool) -> TreeWorth:
    return TreeWorth(side, opponent, is_told_the_member)


@compiled
def _reach(shape: Any, seat: int, policies: Floats, prior: Floats) -> Floats:
    """(histories, members): the probability of the member and of its moves so far."""
    mover, first_child, move, _, information_set, _ = shape
    reach = np.empty((len(mover), len(prior)))
    for member in range(len(prior)):
        reach[0, member] = prior[member]
    for history in range(len(mover)):
        for child in range(first_child[history], first_child[history + 1]):
            for member in range(len(prior)):
                reach[child, member] = reach[history, member]
                if mover[history] == 1 - seat:
                    reach[child, member] *= policies[member, information_set[history], move[child]]
    return reach


@compiled
def _best_reply(shape: Any, histories: Ints, weight: Floats, value: Floats, tie: float, out: Floats) -> None:
    """At the information set of these histories, whose children have their values."""
    _, first_child, move, _, _, luck = shape
    is_reached, total, example = False, 0.0, 0
    for history in histories:
        is_reached |= history >= 0 and weight[history] > 0.0
    for history in histories:
        if history >= 0:
            chance, example = weight[history] if is_reached else luck[history], history
            total += chance
            for child in range(first_child[history], first_child[history + 1]):
                out[move[child]] += chance * value[child]
    best, ties = -np.inf, 0.0
    for child in range(first_child[example], first_child[example + 1]):
        best = max(best, out[move[child]])
    for child in range(first_child[example], first_child[example + 1]):
        out[move[child]] = 1.0 if out[move[child]] >= best - tie * total else 0.0
        ties += out[move[child]]
    for action in range(len(out)):
        out[action] /= ties


@compiled
def _solve(
    shape: Any,
    returns: Floats,
    seat: int,
    backwards: Ints,
    histories: Ints,
    policies: Floats,
    prior: Floats,
    own: Floats,
    tie: float,
) -> tuple[Floats, Floats]:
    mover, first_child, move, chance, information_set, luck = shape
    reach = _reach(shape, seat, policies, prior)
    weight, value, by_member = np.zeros(len(mover)), np.zeros(len(mover)), np.zeros(reach.shape)
    for history in range(len(mover)):
        for member in range(len(prior)):
            weight[history] += luck[history] * reach[history, member]
    policy = own if own.size else np.zeros((len(histories), policies.shape[2]))
    is_chosen = np.full(len(histories), own.size > 0)
    for history in backwards:
        who, known = mover[history], information_set[history]
        if who == seat and not is_chosen[known]:
            _best_reply(shape, histories[known], weight, value, tie, policy[known])
            is_chosen[known] = True
        for member in range(len(prior)):
            expected = returns[history] if who == END else 0.0
            for child in range(first_child[history], first_child[history + 1]):
                if who == CHANCE:
                    expected += chance[child] * by_member[child, member]
                elif who == seat:
                    expected += policy[known, move[child]] * by_member[child, member]
                else:
                    expected += policies[member, known, move[child]] * by_member[child, member]
            by_member[history, member] = expected
            posterior = luck[history] * reach[history, member] / weight[history]
            value[history] += (posterior if weight[history] > 0.0 else prior[member]) * expected
    return weight, value
