"""One seat against a strategy, as compiled loops over many episodes."""

from typing import Any, NamedTuple

from regret_envs._checks import Bools, Floats, Ints
from regret_envs._compiled import (
    Pointer,
    compiled,
    compiled_without_allocation,
    inlined,
    pointer,
    prefer_wide_vectors,
)
from regret_envs.envs.draws import seat_seed, thresholds, uniform
from regret_envs.envs.slots import (
    KEY,
    ROUND,
    TABLE,
    Observations,
    Recent,
    Repetition,
    begin,
    clear_unplayed,
    copy_rows,
    end_round,
    mark_played,
    observe,
    pay,
    remember,
    show_payoffs,
    take_actions,
)
from regret_envs.games import Strategy

# More rows of counters. From `ROUND` on, they are the slots' positions, as `MachineProspects` describes them.
STATE, OFFER, START, KNOWN = range(TABLE + 1, TABLE + 5)
# `Repetition`, `Machine` and `AgentSeat` as plain tuples, which enter compiled code several times as fast.
Setup = tuple[Any, Any, Any]


class Machine(NamedTuple):
    """A fitted strategy as the compiled loops take it."""

    thresholds: Floats  # (states, offers or 1, own actions)
    transitions: Ints
    starts: Ints


class AgentSeat(NamedTuple):
    place: int  # 0 if it moves before the machine, else 1
    feature: float
    sees_move: bool
    shown_payoffs: Observations


def machine(strategy: Strategy) -> Machine:
    policy = strategy.policy
    sums = thresholds(policy).reshape(len(policy), -1, policy.shape[-1])
    return Machine(sums, strategy.transitions, strategy.starts)


@inlined
def _start(player: Machine, key: int, seat: int) -> int:
    return seat_seed(key, seat) % len(player.starts) if len(player.starts) > 1 else 0


@inlined
def first_state(player: Machine, key: int, seat: int) -> int:
    state: int = player.starts[_start(player, key, seat)]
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
def _begin(
    counters: Ints,
    over: Bools,
    recent: Recent,
    chosen: Bools,
    tables: int,
    opponent: Machine,
    seat: AgentSeat,
) -> None:
    begin(counters, over, recent, chosen, tables)
    for i in range(len(chosen)):
        if chosen[i]:
            start = counters[START, i] = _start(opponent, counters[KEY, i], 1 - seat.place)
            counters[STATE, i] = opponent.starts[start]


@inlined
def _observe(
    counters: Ints,
    over: Bools,
    recent: Recent,
    repetition: Repetition,
    opponent: Machine,
    seat: AgentSeat,
    out: Observations,
) -> None:
    _, replies, actions = opponent.transitions.shape
    observe(recent, counters[ROUND], repetition, seat.feature, actions, replies, out)
    show_payoffs(seat.shown_payoffs, counters[TABLE], out)
    first = out.shape[1] - seat.shown_payoffs.shape[1] - replies
    for i in range(len(out) if seat.sees_move else 0):
        offer = move(opponent, counters[STATE, i], 0, uniform(counters[KEY, i], counters[ROUND, i], 0))
        counters[OFFER, i], out[i, first + offer] = offer, not over[i]


@inlined
def _reply(
    counters: Ints, opponent: Machine, sizes: tuple[int, int, int], stream: int, moves: Any, draws: Pointer
) -> None:
    """The opponent's moves, and its next states. `draws` is room for a number for each slot."""
    (actions, replies, rows), (own, other) = sizes, moves
    sums, following = pointer(opponent.thresholds), pointer(opponent.transitions)
    state, offer = pointer(counters[STATE]), pointer(counters[OFFER])
    key, round = pointer(counters[KEY]), pointer(counters[ROUND])
    prefer_wide_vectors()
    for i in range(counters.shape[1] if rows else 0):  # in a loop of their own, they are vectorised
        draws[i] = uniform(key[i], round[i], stream)
    for i in range(counters.shape[1]):
        now, action = state[i], own[i]
        other[i] = reply = _pick(sums, rows, replies, now, action, draws[i]) if rows else offer[i]
        state[i] = following[(now * replies + reply) * actions + action]


@compiled
def reset_slots(
    counters: Ints, over: Bools, recent: Recent, setup: Setup, chosen: Bools, out: Observations
) -> None:
    """Start the next episode in the chosen slots, and observe all of them."""
    repetition, opponent, seat = Repetition(*setup[0]), Machine(*setup[1]), AgentSeat(*setup[2])
    _begin(counters, over, recent, chosen, repetition.tables, opponent, seat)
    _observe(counters, over, recent, repetition, opponent, seat, out)


@compiled
def step_slots(
    counters: Ints,
    over: Bools,
    recent: Recent,
    setup: Setup,
    payoffs: Floats,
    actions: Ints,
    out: Observations,
    rewards: Floats,
    moves: Ints,
    played: Bools,
) -> bool:
    """Play a round in each slot, or start the next episode in one that is over.

    `payoffs` has a table for each game. `moves` (3, n) gets the round, the action and the opponent's. Returns
    false, having changed no slot, if an action is out of range.
    """
    repetition, opponent, seat = Repetition(*setup[0]), Machine(*setup[1]), AgentSeat(*setup[2])
    number, own, other, paid = pointer(moves[0]), pointer(moves[1]), pointer(moves[2]), pointer(rewards)
    prefer_wide_vectors()
    resetting = mark_played(over, played)
    if not take_actions(pointer(actions), played, resetting, payoffs.shape[1], own):
        return False

    sizes = payoffs.shape[1], payoffs.shape[2], 0 if seat.sees_move else opponent.thresholds.shape[1]
    if sizes == (2, 2, 1):
        _reply(counters, opponent, (2, 2, 1), 1 - seat.place, (own, other), paid)
    else:
        _reply(counters, opponent, sizes, 1 - seat.place, (own, other), paid)
    pay(payoffs, sizes[:2], counters[TABLE], own, other, paid)
    end_round(counters, over, repetition, number)
    remember(recent, own, other)

    if resetting:
        clear_unplayed(played, number, other, paid)
        _begin(counters, over, recent, ~played, repetition.tables, opponent, seat)
    _observe(counters, over, recent, repetition, opponent, seat, out)
    return True


@compiled_without_allocation
def learn(counters: Ints, transitions: Ints, first: int, moves: Ints) -> None:
    """After a step, move each slot's state of knowledge on. One that was not followed stays negative."""
    known, round, following = pointer(counters[KNOWN]), pointer(counters[ROUND]), pointer(transitions)
    own, other, (_, replies, actions) = pointer(moves[1]), pointer(moves[2]), transitions.shape
    for i in range(counters.shape[1]):
        if round[i] == 0:
            known[i] = first
        elif known[i] >= 0:
            known[i] = following[(known[i] * replies + other[i]) * actions + own[i]]


@compiled_without_allocation
def gather(table: Floats, rows: Ints, out: Floats) -> None:
    """`table.take(rows, axis=0)`, which is three times as slow for short rows."""
    width, source, target = table.size // len(table), pointer(table), pointer(out)
    if width == 2:  # the compiler unrolls a constant width
        copy_rows(source, rows, 2, target, 2, 0)
    elif width == 4:
        copy_rows(source, rows, 4, target, 4, 0)
    elif width == 8:
        copy_rows(source, rows, 8, target, 8, 0)
    else:
        copy_rows(source, rows, width, target, width, 0)
