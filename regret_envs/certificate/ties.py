"""Which actions are best, exactly as the certificate judges it. Agents and reports ask here.

The formulas are inlined from `kernel.py`.
"""

import math
from typing import Any

import numpy as np

from regret_envs._checks import Bools, Floats, floats
from regret_envs._compiled import Pointer, compiled, inlined, pointer, prefer_wide_vectors, stack
from regret_envs.certificate.certifying import require_sizes
from regret_envs.certificate.kernel import Shape, table_scales, write_gaps
from regret_envs.certificate.tolerances import OF_SIZE


def best_actions(payoffs: Floats, mu: Floats, among: Bools | None = None) -> Bools:
    """(n, A): whether each action is best. `payoffs` is (A, Y) or (n, A, Y), and μ is (n, 1 or A, Y).

    `among` is a mask of the actions to choose from. It needs a table for each round.

    >>> best_actions(np.array([[0.1, 0.5], [0.3, 0.3], [0, 0]]), np.array([[[0.5, 0.5]]])).tolist()
    [[True, True, False]]
    """
    if among is not None:  # a second copy of a row changes no gap and no tolerance
        first = payoffs[np.arange(len(among)), among.argmax(axis=1)]
        return among & best_actions(np.where(among[:, :, None], payoffs, first[:, None]), mu)
    return _judged(payoffs, mu)[0]


def action_values(payoffs: Floats, mu: Floats) -> Floats:
    """(n, A): Q. The arguments are those of `best_actions`."""
    return _action_values(*_checked(payoffs, mu))


def tolerance(payoffs: Floats) -> Floats:
    """The regret that is no more than rounding: one number for (A, Y), and n for (n, A, Y)."""
    tables = payoffs.shape[:-2]
    found = _judged(payoffs, np.zeros((math.prod(tables), 1, payoffs.shape[-1])))[1].reshape(tables)
    return np.where(found < np.inf, found, OF_SIZE * abs(payoffs).max(axis=(-2, -1)))


def _judged(payoffs: Floats, mu: Floats) -> tuple[Bools, Floats]:
    return _best_and_tolerances(*_checked(payoffs, mu))


def _checked(payoffs: Floats, mu: Floats) -> tuple[Floats, Floats]:
    tables = payoffs if payoffs.ndim == 3 else payoffs[None]
    (count, actions, replies), (rounds, rows, columns) = tables.shape, mu.shape
    require_sizes(count in (1, rounds), rows in (1, actions), columns == replies)
    return floats(tables, "payoffs", copy=False), floats(mu, "μ", copy=False)


@inlined
def _judge(shape: Shape, one_table: bool, tables: Floats, mu: Floats, gaps: Pointer, out: Any) -> None:
    (actions, replies, rows), payoffs, is_best, tolerances = (
        shape,
        pointer(tables),
        pointer(out[0]),
        pointer(out[1]),
    )
    common = table_scales(payoffs, 0, shape, False) if len(tables) else (0.0, 0.0, 0.0, 0.0)
    for i in range(len(mu)):
        table = 0 if one_table else i * actions * replies
        scales = common if one_table else table_scales(payoffs, table, shape, False)
        write_gaps(payoffs, table, scales[3], pointer(mu), i * rows * replies, shape, gaps)
        for a in range(actions):
            is_best[i * actions + a] = gaps[a] <= scales[2]
        tolerances[i] = scales[2]


@compiled
def _best_and_tolerances(tables: Floats, mu: Floats) -> tuple[Bools, Floats]:
    shape = tables.shape[1], tables.shape[2], mu.shape[1]
    out = np.empty((len(mu), shape[0]), np.bool_), np.empty(len(mu))
    prefer_wide_vectors()
    if shape == (2, 2, 1) and len(tables) > 1:  # with constant sizes the loop is vectorised
        _judge((2, 2, 1), False, tables, mu, stack(2), out)
    elif shape == (2, 2, 1):
        _judge((2, 2, 1), True, tables, mu, stack(2), out)
    else:
        _judge(shape, len(tables) == 1, tables, mu, np.empty(shape[0]), out)
    return out


@inlined
def _write_values(shape: Shape, tables: Floats, mu: Floats, out: Floats) -> None:
    (actions, replies, rows), payoffs, chances, values = shape, pointer(tables), pointer(mu), pointer(out)
    for i in range(len(mu)):
        table = i * actions * replies if len(tables) > 1 else 0
        for a in range(actions):
            value, row = 0.0, (i * rows + (a if rows > 1 else 0)) * replies
            for y in range(replies):
                value += chances[row + y] * payoffs[table + a * replies + y]
            values[i * actions + a] = value


@compiled
def _action_values(tables: Floats, mu: Floats) -> Floats:
    shape, out = (tables.shape[1], tables.shape[2], mu.shape[1]), np.empty((len(mu), tables.shape[1]))
    if shape == (2, 2, 1):
        _write_values((2, 2, 1), tables, mu, out)
    else:
        _write_values(shape, tables, mu, out)
    return out
