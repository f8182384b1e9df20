"""Our certified vector environments against pgx, which is written in JAX and certifies nothing.

It needs the trainers' environment. pgx has no repeated game, so its smallest, Kuhn poker, stands in for one.
"""

import os
from collections.abc import Iterator
from typing import Any

from . import environments, poker
from .timing import Work, compare

_STEPS = 30


def measure() -> Iterator[str]:
    if hasattr(os, "sched_setaffinity"):  # XLA starts a thread for each core that it may use
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    leduc, dilemma = poker.slots(), environments.vector(environments.PD, True)
    stepped, scanned = pgx_hands("leduc_holdem")
    yield compare("4,096, Leduc, certified / pgx, stepped from Python", leduc, stepped, 3)
    yield compare("the same / pgx, in one compiled scan", leduc, scanned)
    stepped, scanned = pgx_hands("kuhn_poker")
    yield compare("4,096, dilemma, every field / pgx's Kuhn, stepped", dilemma, stepped)
    yield compare("the same / pgx's Kuhn, in one compiled scan", dilemma, scanned)


def pgx_hands(name: str) -> tuple[Work, Work]:
    """The same moves, stepped from Python and in one scan. As with ours, they were chosen beforehand."""
    import jax
    import pgx
    from pgx.experimental import act_randomly, auto_reset

    env = pgx.make(name)
    step = jax.jit(jax.vmap(auto_reset(env.step, env.init)))
    first_keys, *keys = jax.random.split(jax.random.key(0), (_STEPS + 1, poker.SLOTS))
    state = start = jax.jit(jax.vmap(env.init))(first_keys)
    moves = []
    for each in keys:
        moves.append((act_randomly(each[0], state.legal_action_mask), each))
        state = step(state, *moves[-1])
    stacked = tuple(map(jax.numpy.stack, zip(*moves, strict=True)))

    def stepped() -> int:
        state = start
        for actions, each in moves:
            state = step(state, actions, each)
        jax.block_until_ready(state)
        return _STEPS * poker.SLOTS

    def all_steps(state: Any, moves: Any) -> Any:
        return jax.lax.scan(lambda state, move: (step(state, *move), None), state, moves)[0]

    scan = jax.jit(all_steps)

    def scanned() -> int:
        jax.block_until_ready(scan(start, stacked))
        return _STEPS * poker.SLOTS

    return stepped, scanned
