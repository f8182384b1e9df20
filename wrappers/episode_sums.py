"""Sums over episodes from steps that come in batches. Only an episode seen from its start counts."""

from typing import Any

import numpy as np

from regret_envs._checks import Bools, Floats, Ints


class EpisodeSums:
    """Arrays are (steps, envs). `fresh` says whether the environments have just been reset."""

    def __init__(self, envs: int, fresh: bool) -> None:
        self._running: Any = None  # the sums of the episodes under way
        self._whole = np.full(envs, fresh)  # whether every round of the episode under way has been seen
        self._coming_round = np.full(envs, -1)

    def unbroken(self, rounds: Ints, dones: Bools) -> Bools:
        """Which steps played the expected round. A step does not after an evaluation used its environment."""
        following = np.where(dones, 0, rounds + 1)
        first = self._coming_round < 0
        self._whole[first] = rounds[0, first] == 0
        due = np.vstack([np.where(first, rounds[0], self._coming_round), following[:-1]])
        self._coming_round = following[-1]
        in_turn: Bools = rounds == due
        return in_turn

    def finished(self, values: Floats, dones: Bools, unbroken: Bools) -> tuple[Floats, Ints]:
        """The sums of the episodes that end in these steps, and their slots. `values` has a third axis."""
        if self._running is None:
            self._running = np.zeros(values.shape[1:])
        sums = self._running
        finished, slots, first = [], [], 0
        for last in sorted({*np.flatnonzero(dones.any(axis=1)).tolist(), len(dones) - 1}):
            sums += values[first : last + 1].sum(axis=0)
            self._whole &= unbroken[first : last + 1].all(axis=0)
            slots.append(np.flatnonzero(dones[last] & self._whole))
            finished.append(sums[slots[-1]])
            sums[dones[last]], self._whole[dones[last]], first = 0.0, True, last + 1
        return np.concatenate(finished), np.concatenate(slots)
