"""Which actions are best, exactly as the certificate judges it. Agents and reports ask here.

The formulas are inlined from `kernel.py`.
"""

import math

import numpy as np

from regret_envs._checks import Bools, Floats, floats
from regret_envs._compiled import compiled, pointer
from regret_envs.certificate.certifying import require_sizes
from regret_envs.certificate.kernel import table_scales, write_gaps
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
    gaps, tolerances = _judged(payoffs, mu)
    return gaps <= tolerances[:, None]


def tolerance(payoffs: Floats) -> Floats:
    """The regret that is no more than rounding: one number for (A, Y), and n for (n, A, Y)."""
    tables = payoffs.shape[:-2]
    found = _judged(payoffs, np.zeros((math.prod(tables), 1, payoffs.shape[-1])))[1].reshape(tables)
    return np.where(found < np.inf, found, OF_SIZE * abs(payoffs).max(axis=(-2, -1)))


def _judged(payoffs: Floats, mu: Floats) -> tuple[Floats, Floats]:
    tables = payoffs if payoffs.ndim == 3 else payoffs[None]
    (count, actions, replies), (rounds, rows, columns) = tables.shape, mu.shape
    require_sizes(count in (1, rounds), rows in (1, actions), columns == replies)
    return _gaps_and_tolerances(floats(tables, "payoffs", copy=False), floats(mu, "μ", copy=False))


@compiled
def _gaps_and_tolerances(tables: Floats, mu: Floats) -> tuple[Floats, Floats]:
    (count, actions, replies), (rounds, rows, _) = tables.shape, mu.shape
    shape, payoffs = (actions, replies, rows), pointer(tables)
    gaps, tolerances = np.empty((rounds, actions)), np.empty(rounds)
    table, scales = 0, (0.0, 0.0, 0.0, 0.0)
    for i in range(rounds):
        if i < count:
            table = i * actions * replies
            scales = table_scales(payoffs, table, shape, False)
        write_gaps(payoffs, table, scales[3], pointer(mu), i * rows * replies, shape, pointer(gaps[i]))
        tolerances[i] = scales[2]
    return gaps, tolerances
