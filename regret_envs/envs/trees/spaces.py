"""The spaces of a game of turns."""

from copy import deepcopy
from typing import Any

import numpy as np
from gymnasium.spaces import Box, Discrete, MultiDiscrete

from regret_envs.games.trees.game import TreeGame


def observation_space(game: TreeGame) -> Any:
    assert game.tree.observations
    distinct = game.tree.observations.distinct
    return Box(min(distinct.min(), 0.0), max(distinct.max(), 1.0), distinct.shape[1:], np.float32)


class LegalActions(Discrete):  # it is not generic in Gymnasium 1.1
    """Without a mask, `sample` draws from the actions that are legal now. The environment sets `legal`.

    Gymnasium's checker seeds the space and draws an action, and only then resets. So the first draw after
    `seed` keeps to `openings`, the actions that are legal at the start of every hand. It is also legal now,
    unless none of those is.
    """

    legal: Any = None
    openings: Any = None
    _was_seeded = False

    def seed(self, seed: int | None = None) -> Any:
        self._was_seeded = seed is not None
        return super().seed(seed)

    def sample(self, mask: Any = None, probability: Any = None) -> Any:
        if mask is None and probability is None:
            mask = self.legal
            if self._was_seeded and np.any(self.openings):
                both = self.openings if mask is None else self.openings & mask
                mask = both if both.any() else self.openings
        self._was_seeded = False
        return super().sample(mask, probability)

    def __reduce__(self) -> Any:
        """A checkpoint stores its spaces, and should open without this package."""
        return Discrete, (int(self.n),)

    def __deepcopy__(self, memo: dict[int, Any]) -> "LegalActions":
        copy = LegalActions(int(self.n))
        vars(copy).update(deepcopy(vars(self), memo))
        return copy


class WithItsMasks:
    """What an environment pickles in place of its `LegalActions`, which then comes back whole."""

    def __init__(self, space: LegalActions) -> None:
        self._space = space

    def __reduce__(self) -> Any:
        return LegalActions, (int(self._space.n),), vars(self._space)


class LegalActionsOfSlots(MultiDiscrete):
    """The same for a vector environment."""

    legal: Any = None

    def sample(self, mask: Any = None, probability: Any = None) -> Any:
        if mask is None and probability is None and self.legal is not None:
            return (self.np_random.random(self.legal.shape) * self.legal).argmax(axis=1)
        return super().sample(mask, probability)
