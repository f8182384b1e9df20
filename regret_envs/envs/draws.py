"""Counter-based randomness: a draw is a pure function of seed, episode, round and stream.

So an opponent's draws do not depend on the agent, and episodes can be played in any order.
The mixing function is SplitMix64's (Steele, Lea and Flood, 2014).
"""

import os
from typing import Any

import numpy as np

from regret_envs._checks import Floats, Ints, whole
from regret_envs._compiled import compiled, inlined

# An episode has several streams of draws. Streams 0 and 1 choose the actions of seats 0 and 1. In a group,
# each further pair of seats uses the same streams under a key of its own.
STOP = 2  # the stream that decides whether play continues
_SEAT_SEED = 3  # streams 3 and 4 give the two seats' seeds
_TABLE = 5  # chooses the episode's table
_STREAMS = 8
LARGEST_SEED = 2**63 - 1


@inlined
def _mix(key: int, counter: int) -> Any:
    bits = np.uint64(key) + np.uint64(counter + 1) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@inlined
def episode_key(seed: int, episode: int) -> Any:
    return np.int64(_mix(_mix(seed, 0), episode))


@inlined
def uniform(key: int, round: int, stream: int) -> Any:
    return np.int64(_mix(key, round * _STREAMS + stream) >> np.uint64(11)) * 2.0**-53


@inlined
def seat_seed(key: int, seat: int) -> Any:
    """A seat's seed for the episode, small enough for any library."""
    return np.int64(_mix(key, _SEAT_SEED + seat) >> np.uint64(32))


@inlined
def table_of(key: int, tables: int) -> Any:
    return np.int64(_mix(key, _TABLE) >> np.uint64(1)) % tables


@compiled
def draw_table(seed: int, episode: int, tables: int) -> int:
    table: int = table_of(episode_key(seed, episode), tables)
    return table


@compiled
def draw_block(seed: int, episode: int, first: int, rounds: int, seats: int) -> tuple[Floats, Ints]:
    """The draws of several rounds, with a row for each seat and a last for stopping; and each seat's seed."""
    key = episode_key(seed, episode)
    block, seeds = np.empty((seats + 1, rounds)), np.empty(seats, np.int64)
    for seat in range(seats):
        own: Any = key if seat < 2 else np.int64(_mix(key, -1 - seat // 2))
        seeds[seat] = seat_seed(own, seat % 2)
        for i in range(rounds):
            block[seat, i] = uniform(own, first + i, seat % 2)
    for i in range(rounds):
        block[seats, i] = uniform(key, first + i, STOP)
    return block, seeds


def thresholds(policy: Floats) -> Floats:
    """Cumulative probabilities. A draw selects the first action whose threshold exceeds it."""
    sums = policy.cumsum(axis=-1)
    # Rounding may leave the total just under 1. Put the last possible action above every draw.
    sums[sums >= sums[..., -1:]] = 2.0
    return sums


def sample(policy: Floats, draw: float) -> int:
    return int(thresholds(policy).searchsorted(draw, side="right"))


def checked_seed(seed: Any) -> int:
    return whole(seed, "seed", 0, 2**128) & LARGEST_SEED


def fresh_seeds(count: int) -> Ints:
    return np.frombuffer(os.urandom(8 * count), np.int64) & LARGEST_SEED


class Seeding:
    """Gives each episode a seed and a number, which counts the episodes since that seed was set.

    Until a seed is set, every episode gets a random one. Copies of an unseeded environment then differ.
    """

    def __init__(self) -> None:
        self._seed: int | None = None
        self._episode = 0

    def next(self, seed: int | None) -> tuple[int, int]:
        if seed is not None:
            self._seed, self._episode = checked_seed(seed), 0
        elif self._seed is None:
            return int.from_bytes(os.urandom(8)) & LARGEST_SEED, 0
        else:
            self._episode += 1
        return self._seed, self._episode
