"""Decisions in which only some actions are legal. The others are left out of the certificate.

They are never padded with a low payoff, for that would inflate L, and so the bound.
"""

import numpy as np
from numpy.typing import ArrayLike

from regret_envs._checks import Bools, Floats, floats
from regret_envs._compiled import compiled_without_allocation, pointer
from regret_envs.certificate.references import ByFormula, NoReference, Reference

ALL_LEGAL, _EVERY_ROW = np.empty((0, 0), np.bool_), np.empty(0, np.bool_)


def checked_mask(legal: ArrayLike, shape: tuple[int, ...]) -> Bools:
    """`legal` in the `shape` of the policy. One mask may serve a whole batch."""
    mask = floats(legal, "legal")
    if mask.shape not in (shape, shape[-1:]) or not np.isin(mask, (0, 1)).all():
        raise ValueError(f"legal must be a mask of shape {shape}: true for each action that is legal")
    return np.broadcast_to(mask, shape).astype(np.bool_, order="C")


def require_legal(policy: Floats, legal: Bools, counted: Bools | None = None) -> None:
    """In a batch, only the `counted` rows are checked."""
    if (row := first_row_outside(policy, legal, counted)) >= 0:
        chances, mask = (policy, legal) if policy.ndim == 1 else (policy[row], legal[row])
        whose, action = (
            "the policy" if policy.ndim == 1 else f"row {row} of the policy",
            ((chances > 0) > mask).argmax(),
        )
        raise ValueError(
            f"{whose} gives probability {chances[action]:.3g} to action {action}, which is not legal. "
            f"The legal actions are {np.flatnonzero(mask).tolist()}"
        )


def first_row_outside(chances: Floats, allowed: Bools, counted: Bools | None = None) -> int:
    """The first counted row that gives a chance to what is not allowed, or -1."""
    if chances.shape != allowed.shape:
        raise ValueError(f"the distribution must have shape {allowed.shape}, not {chances.shape}")
    return _first_row_outside(chances, allowed, _EVERY_ROW if counted is None else counted)


@compiled_without_allocation
def _first_row_outside(chances: Floats, allowed: Bools, counted: Bools) -> int:
    given, mask, width, first = pointer(chances), pointer(allowed), chances.shape[-1], -1
    for row in range(chances.size // width - 1, -1, -1):  # no branch, for it could not be predicted
        strays = False
        for at in range(row * width, (row + 1) * width):
            strays |= (given[at] > 0.0) & (mask[at] == 0)
        first = row if strays & (not len(counted) or counted[row]) else first
    return first


def require_reference_for_masks(reference: Reference | NoReference) -> None:
    if not isinstance(reference, ByFormula):
        raise ValueError("where only some actions are legal, the reference must be a softmax of the values")
