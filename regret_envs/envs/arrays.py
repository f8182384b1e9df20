"""The rules of `rules.py` against a strategy, as compiled loops over many episodes."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from regret_envs._checks import Bools, Floats, Ints
from regret_envs._compiled import compiled, inlined
from regret_envs.envs.draws import STOP, episode_key, pick, seat_seed, thresholds, uniform
from regret_envs.games import Strategy

Observations = NDArray[np.float32]


class Machine(NamedTuple):
    """A fitted strategy as the compiled loops take it."""

    thresholds: Floats  # (states, offers or 1, own actions)
    transitions: Ints
    starts: Ints


class Terms(NamedTuple):
    """The scalars of `Rules`, for one seat."""

    seat: int
    rounds: int
    continuation: float
    responds: bool


class Slots(NamedTuple):
    """The state of n environments."""

    seed: Ints
    episode: Ints
    key: Ints
    round: Ints
    state: Ints  # the opponent's
    offer: Ints  # what a responder is answering
    over: Bools
    recent: NDArray[np.int16]  # (n, memory, 2): the latest round first


def machine(strategy: Strategy) -> Machine:
    policy = strategy.policy
    return Machine(
        thresholds(policy).reshape(len(policy), -1, policy.shape[-1]), strategy.transitions, strategy.starts
    )


@inlined
def first_state(player: Machine, key: int, seat: int) -> int:
    state: int = player.starts[seat_seed(key, seat) % len(player.starts) if len(player.starts) > 1 else 0]
    return state


@inlined
def move(player: Machine, state: int, seen: int, draw: float) -> int:
    return pick(player.thresholds, state, int(np.int64(seen)) if player.thresholds.shape[1] > 1 else 0, draw)


@inlined
def is_last(key: int, round: int, rounds: int, continuation: float) -> bool:
    return round + 1 == rounds or (continuation < 1.0 and uniform(key, round, STOP) >= continuation)


@inlined
def _begin(slots: Slots, i: int, opponent: Machine, terms: Terms) -> None:
    slots.episode[i] += 1
    key = slots.key[i] = episode_key(slots.seed[i], slots.episode[i])
    slots.round[i], slots.over[i] = 0, False
    slots.state[i] = first_state(opponent, key, 1 - terms.seat)
    if terms.responds:
        slots.offer[i] = move(opponent, slots.state[i], 0, uniform(key, 0, 0))


@inlined
def _observe(slots: Slots, i: int, opponent: Machine, terms: Terms, out: Observations) -> None:
    """Write into a row of zeros, in the layout of `Window`."""
    _, replies, actions = opponent.transitions.shape
    memory, round = slots.recent.shape[1], slots.round[i]
    row, end = np.uint64(i), memory * (actions + replies)
    for age in range(min(memory, round)):
        out[row, np.uint64(age * (actions + replies) + slots.recent[row, age, 0])] = 1.0
        out[row, np.uint64(age * (actions + replies) + actions + slots.recent[row, age, 1])] = 1.0
    out[row, np.uint64(end)] = terms.seat
    out[row, np.uint64(end + 1)] = round / terms.rounds
    out[row, np.uint64(end + 2)] = round == terms.rounds - 1
    if terms.responds and not slots.over[i]:
        out[row, end + 3 + slots.offer[i]] = 1.0


@compiled
def reset_slots(slots: Slots, opponent: Machine, terms: Terms, chosen: Bools, out: Observations) -> None:
    """Start the next episode in the chosen slots, and observe all of them."""
    for i in range(len(chosen)):
        if chosen[i]:
            _begin(slots, i, opponent, terms)
        _observe(slots, i, opponent, terms, out)


@compiled
def step_slots(
    slots: Slots,
    opponent: Machine,
    terms: Terms,
    payoffs: Floats,
    actions: Ints,
    out: Observations,
    rewards: Floats,
    moves: Ints,
    played: Bools,
) -> int:
    """Play a round in each slot, or start the next episode in one that is over.

    `moves` (3, n) gets the round, the action and the opponent's. Returns -1 or, having changed nothing,
    the first slot whose action is out of range.
    """
    for i in range(len(actions)):
        if not 0 <= actions[i] < len(payoffs) and not slots.over[i]:
            return i
    for i in range(len(actions)):
        played[i] = not slots.over[i]
        if slots.over[i]:
            _begin(slots, i, opponent, terms)
            rewards[i], moves[0, i], moves[1, i], moves[2, i] = 0.0, 0, 0, 0
        else:
            key, round, state, action = (
                slots.key[i],
                slots.round[i],
                np.uint64(slots.state[i]),
                np.uint64(actions[i]),
            )
            if terms.responds:
                reply = np.uint64(slots.offer[i])
            else:
                reply = np.uint64(move(opponent, state, action, uniform(key, round, 1 - terms.seat)))  # type: ignore[arg-type]
            rewards[i], moves[0, i], moves[1, i], moves[2, i] = payoffs[action, reply], round, action, reply
            slots.state[i] = opponent.transitions[state, reply, action]
            for age in range(slots.recent.shape[1] - 1, 0, -1):
                slots.recent[i, age, 0], slots.recent[i, age, 1] = (
                    slots.recent[i, age - 1, 0],
                    slots.recent[i, age - 1, 1],
                )
            if slots.recent.shape[1]:
                slots.recent[i, 0, 0], slots.recent[i, 0, 1] = action, reply
            slots.round[i], slots.over[i] = round + 1, is_last(key, round, terms.rounds, terms.continuation)
            if terms.responds:
                slots.offer[i] = move(opponent, slots.state[i], 0, uniform(key, round + 1, 0))
        _observe(slots, i, opponent, terms, out)
    return -1
