"""Decisions in which only some actions are legal. The others are left out of the certificate.

They are never padded with a low payoff, for that would inflate L, and so the bound.
"""

import numpy as np
from numpy.typing import ArrayLike

from regret_envs._checks import Bools, Floats, floats
from regret_envs.certificate.references import PrintedSoftmax, Reference, Softmax

ALL_LEGAL = np.empty((0, 0), np.bool_)


def checked_mask(legal: ArrayLike, shape: tuple[int, ...]) -> Bools:
    """`legal` in the `shape` of the policy. One mask may serve a whole batch."""
    mask = floats(legal, "legal")
    if mask.shape not in (shape, shape[-1:]) or not np.isin(mask, (0, 1)).all():
        raise ValueError(f"legal must be a mask of shape {shape}: true for each action that is legal")
    return np.broadcast_to(mask, shape).astype(np.bool_, order="C")


def require_legal(policy: Floats, legal: Bools) -> None:
    if (is_wrong := (policy > 0) > legal).any():
        *row, action = np.argwhere(is_wrong)[0].tolist()
        whose = f"row {row[0]} of the policy" if row else "the policy"
        raise ValueError(
            f"{whose} gives probability {policy[*row, action]:.3g} to action {action}, which is not legal. "
            f"The legal actions are {np.flatnonzero(legal[*row,]).tolist()}"
        )


def require_reference_for_masks(reference: Reference) -> None:
    if not isinstance(reference, Softmax | PrintedSoftmax):
        raise ValueError("where only some actions are legal, the reference must be a softmax of the values")
