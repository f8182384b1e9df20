"""An equilibrium of a game of turns in which one seat's gain is the other's loss."""

from functools import lru_cache

import numpy as np
from scipy import optimize, sparse

from regret_envs import limits
from regret_envs._checks import Floats, Ints
from regret_envs.errors import DoesNotFit
from regret_envs.games.sides import Side
from regret_envs.games.strategy import Strategy
from regret_envs.games.trees.side import TreeSide
from regret_envs.games.trees.tree import CHANCE, END, Tree

_ROUNDING = 1e-9


def nash(side: Side) -> Strategy:
    """A game may have many. This is exact, but another version of SciPy may find another one."""
    if not isinstance(side, TreeSide):
        raise DoesNotFit("it plays only games of turns, such as poker")
    tree = side.tree
    if np.ptp(tree.returns[tree.mover == END].sum(axis=1)) > _ROUNDING:
        raise DoesNotFit("it plays only games in which one seat's gain is the other's loss")
    description = "plays an equilibrium strategy, which no other strategy can beat in the long run"
    return Strategy(_policy(side), description=description)


@lru_cache(maxsize=8)
def _policy(side: TreeSide) -> Floats:
    hides_nothing = all(each.other_actions == 1 for each in side.game.kind.sides)
    weights = _by_minimax(side) if hides_nothing else _by_linear_program(side)
    weights = np.where(weights.any(axis=1, keepdims=True), weights, side.legal)  # where it never comes
    policy: Floats = weights / weights.sum(axis=1, keepdims=True)
    return policy


def _by_minimax(side: TreeSide) -> Floats:
    """1 for each best move."""
    tree = side.tree
    value = tree.returns[:, side.seat].copy()
    for level in reversed(tree.levels):
        parents, first = np.unique(tree.parent[level], return_index=True)
        expected = np.add.reduceat(value[level] * tree.chance[level], first)
        best, worst = np.maximum.reduceat(value[level], first), np.minimum.reduceat(value[level], first)
        mover = tree.mover[parents]
        value[parents] = np.where(mover == CHANCE, expected, np.where(mover == side.seat, best, worst))
    is_best = value[side.children[:, :, 0]] >= value[side.example, None] - _ROUNDING
    return (side.legal & is_best).astype(float)


def _by_linear_program(side: TreeSide) -> Floats:
    """For each move, the chance of all its own so far (Koller, Megiddo and von Stengel, 1994)."""
    tree, other = side.tree, side.game.side(1 - side.seat)
    if (moves := int(side.legal.sum() + other.legal.sum())) > limits.EQUILIBRIUM_MOVES:
        raise DoesNotFit(f"the seats have {moves:,} moves, and its limit is {limits.EQUILIBRIUM_MOVES:,}")
    ends = np.flatnonzero(tree.mover == END)
    (own_flow, own_moves), (other_flow, other_moves) = _flow(tree, side), _flow(tree, other)
    places = other_moves[ends], own_moves[ends]
    shape = other_flow.shape[1], own_flow.shape[1]
    payoffs = sparse.coo_array((tree.luck[ends] * tree.returns[ends, side.seat], places), shape)
    # The variables are the seat's plan, and then what the other can hold it to at the start and in each set.
    values = other_flow.shape[0]
    found = optimize.linprog(
        -1.0 * (np.arange(shape[1] + values) == shape[1]),
        sparse.hstack([-payoffs, other_flow.T]),
        np.zeros(shape[0]),
        sparse.hstack([own_flow, sparse.coo_array((own_flow.shape[0], values))]),
        1.0 * (np.arange(own_flow.shape[0]) == 0),
        [(0, None)] * shape[1] + [(None, None)] * values,
    )
    if not found.success:
        raise ValueError(f"no equilibrium of {side.game.name} was found: {found.message}")
    weights = np.zeros(side.legal.shape)
    weights[side.legal] = found.x[1 : shape[1]]
    return weights * (weights > _ROUNDING)


def _flow(tree: Tree, side: TreeSide) -> tuple[sparse.coo_array, Ints]:
    """The constraints on a plan: it starts with 1, and each set divides what the move before it brought.

    Also, for each history, the seat's last move as a column of those constraints.
    """
    column = np.append(0, side.legal.cumsum())[tree.last_own_move[side.seat]]
    sets, count = np.nonzero(side.legal)[0], len(side.legal)
    rows = np.concatenate([[0], 1 + sets, 1 + np.arange(count)])
    columns = np.concatenate([np.arange(1 + len(sets)), column[side.example]])
    return sparse.coo_array((np.repeat([1.0, -1.0], [1 + len(sets), count]), (rows, columns))), column
