"""Zero-determinant strategies (Press and Dyson, 2012), derived from the payoffs of the seat that plays them.

If (p_CC − 1, p_CD − 1, p_DC, p_DD) = φ·v, then v averages to 0 over the long run, whatever the other does.
"""

import numpy as np

from regret_envs._checks import Floats, real
from regret_envs.errors import DoesNotFit
from regret_envs.games.sides import Side
from regret_envs.games.strategies import memory_one, require_two_by_two
from regret_envs.games.strategy import Strategy

_REPEAT = np.array([1.0, 1.0, 0.0, 0.0])  # P(C) after CC, CD, DC and DD for repeating one's last move
_INWARD = 1 - 2 * _REPEAT  # the sign of the change to each that keeps it between 0 and 1


def extort(side: Side, *, factor: float = 2.0, phi: float | None = None) -> Strategy:
    """Its gain over DD is `factor` times the other's."""
    return _enforce(side, _shares(side, factor, baseline=(1, 1)), phi)


def generous(side: Side, *, factor: float = 2.0, phi: float | None = None) -> Strategy:
    """Its shortfall from CC is `factor` times the other's (Stewart and Plotkin, 2013)."""
    return _enforce(side, _shares(side, factor, baseline=(0, 0)), phi)


def equaliser(side: Side, *, target: float | None = None, phi: float | None = None) -> Strategy:
    """Holds the other's mean payoff at `target`, by default the middle of those that it can enforce."""
    require_two_by_two(side)
    other = side.other_payoffs
    if target is None:
        target = float(np.median(other))  # a feasible target lies between the payoffs of the two rows
    return _enforce(side, (real(target, "target", -1e100, 1e100) - other).ravel(), phi)


def _shares(side: Side, factor: float, baseline: tuple[int, int]) -> Floats:
    require_two_by_two(side)
    own, other = side.payoffs - side.payoffs[baseline], side.other_payoffs - side.other_payoffs[baseline]
    relation: Floats = (own - real(factor, "factor", 1, 1e9) * other).ravel()
    return relation


def _enforce(side: Side, relation: Floats, phi: float | None) -> Strategy:
    size = np.abs(relation).max()
    for signed in (relation, -relation):
        if size > 0 and (signed * _INWARD >= -1e-12 * size).all():
            phi = 0.5 / size if phi is None else real(phi, "phi", 1e-300, (1 + 1e-9) / size)
            return memory_one(side, p=(_REPEAT + phi * signed).clip(0, 1).tolist())
    raise DoesNotFit("no zero-determinant strategy enforces that relation under these payoffs")
