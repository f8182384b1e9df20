"""The rules of `rules.py` against a strategy, as compiled loops over many episodes.

A step is several short passes over the slots, most of which the compiler can vectorise.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from regret_envs._checks import Bools, Floats, Ints
from regret_envs._compiled import Pointer, brief, compiled, inlined, pointer, widen
from regret_envs.envs.draws import STOP, episode_key, seat_seed, thresholds, uniform
from regret_envs.games import Strategy

Observations = NDArray[np.float32]


class Machine(NamedTuple):
    """A fitted strategy as the compiled loops take it."""

    thresholds: Floats  # (states, offers or 1, own actions)
    transitions: Ints
    starts: Ints


class Terms(NamedTuple):
    """The scalars of `Rules`, for one seat."""

    place: int  # 0 if it moves before the machine, else 1
    seat_feature: float
    rounds: int
    continuation: float
    sees_move: bool


class Slots(NamedTuple):
    """The state of n environments."""

    seed: Ints
    episode: Ints
    key: Ints
    round: Ints
    state: Ints  # the opponent's
    offer: Ints  # the move that a second mover sees
    over: Bools
    recent: NDArray[np.int32]  # (memory, own action or the other's, n): the latest round first; -1 for none


def machine(strategy: Strategy) -> Machine:
    policy = strategy.policy
    sums = thresholds(policy).reshape(len(policy), -1, policy.shape[-1])
    return Machine(sums, strategy.transitions, strategy.starts)


@inlined
def first_state(player: Machine, key: int, seat: int) -> int:
    state: int = player.starts[seat_seed(key, seat) % len(player.starts) if len(player.starts) > 1 else 0]
    return state


@inlined
def _pick(sums: Pointer, rows: int, actions: int, state: int, seen: int, draw: float) -> int:
    """The action that a draw selects. Counting the thresholds below it spares a branch."""
    action, at = 0, (state * rows + (seen if rows > 1 else 0)) * actions
    for candidate in range(actions - 1):
        action += draw >= sums[at + candidate]
    return action


@inlined
def move(player: Machine, state: int, seen: int, draw: float) -> int:
    _, rows, actions = player.thresholds.shape
    return _pick(pointer(player.thresholds), rows, actions, state, seen, draw)


@inlined
def is_last(key: int, round: int, rounds: int, continuation: float) -> bool:
    return round + 1 == rounds or (continuation < 1.0 and uniform(key, round, STOP) >= continuation)


@inlined
def _begin(slots: Slots, chosen: Bools, opponent: Machine, terms: Terms) -> None:
    for i in range(len(chosen)):
        if chosen[i]:
            slots.episode[i] += 1
            key = slots.key[i] = episode_key(slots.seed[i], slots.episode[i])
            slots.round[i], slots.over[i] = 0, False
            slots.state[i] = first_state(opponent, key, 1 - terms.place)
    recent, count = pointer(slots.recent), len(chosen)
    for row in range(2 * len(slots.recent)):
        for i in range(count):
            recent[row * count + i] = -1 if chosen[i] else recent[row * count + i]


@inlined
def _write_observations(
    slots: Slots, terms: Terms, sizes: tuple[int, int, int, int], out: Observations
) -> None:
    """In the layout of `Window`."""
    actions, replies, memory, width = sizes
    count, end = len(out), memory * (actions + replies)
    recent, round, seen = pointer(slots.recent), pointer(slots.round), pointer(out)
    for i in range(count):
        for age in range(memory):
            own, other = recent[2 * age * count + i], recent[(2 * age + 1) * count + i]
            for a in range(actions):
                seen[i * width + age * (actions + replies) + a] = own == a
            for y in range(replies):
                seen[i * width + age * (actions + replies) + actions + y] = other == y
        _write_clock(terms, round[i], seen, i * width + end)


@inlined
def _write_sparse_observations(
    slots: Slots, terms: Terms, sizes: tuple[int, int, int, int], out: Observations
) -> None:
    """The same, for observations that are mostly zeros."""
    actions, replies, memory, width = sizes
    count, recent, seen = len(out), pointer(slots.recent), pointer(out)
    for at in range(out.size):
        seen[at] = 0.0
    for i in range(count):
        for age in range(memory):
            own, other = recent[2 * age * count + i], recent[(2 * age + 1) * count + i]
            if own >= 0:
                at = i * width + age * (actions + replies)
                seen[at + own] = seen[at + actions + other] = 1.0
        _write_clock(terms, slots.round[i], seen, i * width + memory * (actions + replies))


@inlined
def _write_clock(terms: Terms, round: int, seen: Pointer, at: int) -> None:
    seen[at], seen[at + 1], seen[at + 2] = terms.seat_feature, round / terms.rounds, round == terms.rounds - 1


@inlined
def _observe(slots: Slots, opponent: Machine, terms: Terms, out: Observations) -> None:
    _, replies, actions = opponent.transitions.shape
    sizes = actions, replies, len(slots.recent), out.shape[1]
    if sizes == (2, 2, 1, 7):  # the same code, which the compiler unrolls for the commonest sizes
        _write_observations(slots, terms, (2, 2, 1, 7), out)
    else:
        _write_sparse_observations(slots, terms, sizes, out)
    for i in range(len(out) if terms.sees_move else 0):
        slots.offer[i] = move(opponent, slots.state[i], 0, uniform(slots.key[i], slots.round[i], 0))
        for offer in range(replies):
            out[i, offer - replies] = offer == slots.offer[i] and not slots.over[i]


@inlined
def _reply(
    slots: Slots, opponent: Machine, payoffs: Floats, sizes: tuple[int, int, int], outputs: Any
) -> None:
    """The opponent's moves, and what follows from them. `rewards` comes in holding the draws."""
    actions, replies, rows = sizes
    own, other, rewards = outputs
    sums, following, pays = pointer(opponent.thresholds), pointer(opponent.transitions), pointer(payoffs)
    state, offer = pointer(slots.state), pointer(slots.offer)
    for i in range(len(slots.state)):
        now, action = state[i], own[i]
        reply = _pick(sums, rows, replies, now, action, rewards[i]) if rows else offer[i]
        other[i], rewards[i] = reply, pays[action * replies + reply]
        state[i] = following[(now * replies + reply) * actions + action]


@compiled
def reset_slots(slots: Slots, opponent: Machine, terms: Terms, chosen: Bools, out: Observations) -> None:
    """Start the next episode in the chosen slots, and observe all of them."""
    _begin(slots, chosen, opponent, terms)
    _observe(slots, opponent, terms, out)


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
) -> bool:
    """Play a round in each slot, or start the next episode in one that is over.

    `moves` (3, n) gets the round, the action and the opponent's. Returns false, having changed no slot,
    if an action is out of range.
    """
    count, (place, _, rounds, continuation, sees_move) = len(actions), terms
    key, round, over, recent = pointer(slots.key), pointer(slots.round), slots.over, pointer(slots.recent)
    number, own, other, paid = pointer(moves[0]), pointer(moves[1]), pointer(moves[2]), pointer(rewards)
    least = most = resetting = 0
    widen()
    for i in range(count):
        played[i], own[i] = not over[i], actions[i] * (not over[i])
        least, most, resetting = min(least, own[i]), max(most, own[i]), resetting + over[i]
    if least < 0 or most >= len(payoffs):
        return False

    for i in range(count):
        paid[i] = uniform(key[i], round[i], 1 - place)
    sizes = payoffs.shape[0], payoffs.shape[1], 0 if sees_move else opponent.thresholds.shape[1]
    if sizes == (2, 2, 1):
        _reply(slots, opponent, payoffs, (2, 2, 1), (own, other, paid))
    else:
        _reply(slots, opponent, payoffs, sizes, (own, other, paid))
    for i in range(count):
        number[i], round[i] = round[i], round[i] + 1
    for i in range(count):
        over[i] = is_last(key[i], number[i], rounds, continuation)
    for at in range(slots.recent.size - 1, 2 * count - 1, -1):
        recent[at] = recent[at - 2 * count]
    latest = pointer(moves[1:])
    for at in range(min(2 * count, slots.recent.size)):
        recent[at] = latest[at]

    if resetting:
        for i in range(count):
            number[i], other[i], paid[i] = (
                number[i] * played[i],
                other[i] * played[i],
                paid[i] if played[i] else 0.0,
            )
        _begin(slots, ~played, opponent, terms)
    _observe(slots, opponent, terms, out)
    return True


@brief
def gather(table: Floats, rows: Ints, out: Floats) -> None:
    """`table.take(rows, axis=0)`, which is three times as slow for short rows."""
    width, source, target = table.size // len(table), pointer(table), pointer(out)
    if width == 2:
        for i, row in enumerate(rows):
            target[2 * i], target[2 * i + 1] = source[2 * row], source[2 * row + 1]
        return
    for i, row in enumerate(rows):
        for column in range(width):
            target[i * width + column] = source[row * width + column]
