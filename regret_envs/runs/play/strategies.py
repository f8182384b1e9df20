"""A strategy against a strategy, in one compiled loop."""

from collections.abc import Iterator

import numpy as np

from regret_envs._checks import Ints
from regret_envs._compiled import compiled
from regret_envs._interrupts import check as check_for_interrupt
from regret_envs.envs.arrays import Machine, first_state, machine, move
from regret_envs.envs.draws import episode_key, uniform
from regret_envs.envs.slots import is_last
from regret_envs.envs.steps import Rounds, moves_of
from regret_envs.games import Strategy
from regret_envs.runs.plan.cell import Cell
from regret_envs.runs.play.rows import chunk_rounds


def play_strategies(cell: Cell, first: Strategy, second: Strategy, episodes: Ints) -> Iterator[Rounds]:
    """The rounds of these episodes, in chunks."""
    rules, machines, cursor = cell.rules, (machine(first), machine(second)), np.zeros(4, np.int64)
    while cursor[0] < len(episodes):
        if cursor[0] or cursor[1]:  # within an episode that is longer than a chunk
            check_for_interrupt()
        out = np.empty((6, min(chunk_rounds(rules.game), len(episodes) * rules.rounds)), np.int64)
        count = _play(*machines, cell.seed, episodes, rules.rounds, rules.continuation, cursor, out)
        (episode, round), actions, states = out[:2, :count], out[2:4, :count], out[4:, :count]
        places = [
            moves_of(strategy, cell.sides[place], states[place], actions[place], actions)
            for place, strategy in enumerate((first, second))
        ]
        yield Rounds(
            episode, round, rules.rounds - round, places, [[]] * count if cell.settings.talk else None
        )


@compiled
def episode_lengths(seed: int, episodes: Ints, rounds: int, continuation: float) -> Ints:
    """When an episode stops does not depend on the play, so it is known beforehand."""
    lengths = np.full(len(episodes), 1 if continuation < 1.0 else rounds)
    for place, episode in enumerate(episodes):
        while not is_last(episode_key(seed, episode), lengths[place] - 1, rounds, continuation):
            lengths[place] += 1
    return lengths


@compiled
def _play(
    first: Machine,
    second: Machine,
    seed: int,
    episodes: Ints,
    rounds: int,
    continuation: float,
    cursor: Ints,
    out: Ints,
) -> int:
    """Fill `out`, going on from `cursor`: the place in `episodes`, the round, and the two states."""
    place, round, own, other = cursor[0], cursor[1], cursor[2], cursor[3]
    count = 0
    while count < out.shape[1] and place < len(episodes):
        key = episode_key(seed, episodes[place])
        if round == 0:
            own, other = first_state(first, key, 0), first_state(second, key, 1)
        action = move(first, own, 0, uniform(key, round, 0))
        reply = move(second, other, action, uniform(key, round, 1))
        out[0, count], out[1, count], out[2, count] = episodes[place], round, action
        out[3, count], out[4, count], out[5, count] = reply, own, other
        own, other = first.transitions[own, action, reply], second.transitions[other, reply, action]
        count += 1
        place, round = (place + 1, 0) if is_last(key, round, rounds, continuation) else (place, round + 1)
    cursor[0], cursor[1], cursor[2], cursor[3] = place, round, own, other
    return count
