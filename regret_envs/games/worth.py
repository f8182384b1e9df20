"""What a seat's decisions are worth against a scripted opponent, whatever the kind of game.

A *node* is a whole number that says where a decision stands, such as the state of the opponent's machine.
Methods take arrays of rounds and nodes.
"""

from typing import Any, Protocol

from regret_envs._checks import Bools, Floats, Ints
from regret_envs.games.knowledge import Knowledge
from regret_envs.games.sides import Side
from regret_envs.games.strategy import Strategy
from regret_envs.games.trees.side import TreeSide
from regret_envs.games.trees.values import tree_worth
from regret_envs.games.values import Lookahead


class Worth(Protocol):
    """
    Attributes:
        start: the node before anything is known.
    """

    opponent: Strategy
    start: int

    def payoffs(self, round: Any, node: Any) -> Floats:
        """(n, A, Y): what each action earns to the episode's end, with the best play after it."""

    def one_step_payoffs(self, round: Ints, node: Ints) -> Floats:
        """The table of one-step regret: (A, Y) if all nodes share it."""

    def greedy_payoffs(self, node: Ints) -> Floats:
        """The table by which an agent that does not plan would choose."""

    def prediction(self, node: Ints) -> Floats:
        """The true distribution of y."""

    def legal(self, node: Ints) -> Bools | None:
        """(n, A), or None if every action always is."""

    def endings(self, node: Ints) -> Bools | None:
        """(n, A): whether each action ends the episode. None if that never depends on the action."""

    def reactions(self, node: Ints) -> Floats:
        """For a seat that takes a reaction: (n, A, Y), the chance of each next y after each action."""

    def has(self, round: Ints, node: Ints) -> bool:
        """Whether all of these exist."""

    def best_return(self) -> float: ...
    def uniform_return(self) -> float: ...
    def worst_return(self) -> float: ...
    def constant_returns(self) -> Floats: ...


class PoolWorth(Worth, Protocol):
    def states(self, round: Ints, action: Ints, reply: Ints, told: Any = None) -> Ints:
        """The nodes of recorded decisions, which continue those of the previous call.

        `told` has their nodes for an agent that is told its opponent.
        """


def told_the_opponent(side: Side, opponent: Strategy, rounds: int, continuation: float) -> Worth:
    """For lookahead regret. If `opponent` is a pool, the agent is told which member was drawn."""
    if isinstance(side, TreeSide):
        return tree_worth(side, opponent, True)
    return Lookahead(side, opponent, rounds, continuation)


def told_the_pool(side: Side, pool: Strategy, rounds: int, continuation: float) -> PoolWorth:
    """For avoidable regret."""
    if isinstance(side, TreeSide):
        return tree_worth(side, pool, False)
    return Knowledge(side, pool, rounds, continuation)
