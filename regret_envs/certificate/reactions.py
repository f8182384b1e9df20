"""What an action is worth later on, if one reaction holds to the end of the episode.

A reaction ρ(z | a) is the chance that the other plays z in the next round if the agent plays a now. Then

    W_t(a) = max_b (Σ_z ρ(z | a)·R[b, z] + γ·W_{t+1}(b)),  with W = 0 after the last round.
"""

from typing import Any

import numpy as np

from regret_envs._checks import Floats, Ints
from regret_envs._compiled import Pointer, compiled, inlined, pointer, stack
from regret_envs.certificate.certifying import require_sizes


def later_values(payoffs: Floats, reactions: Floats, rounds: Ints, continuation: float) -> Floats:
    """γ·W for each action, (n, A), with `rounds` still to come after this one. `payoffs` may be (n, A, Y)."""
    tables = np.ascontiguousarray(payoffs).reshape(-1, *reactions.shape[1:])
    require_sizes(len(tables) in (1, len(rounds)), len(reactions) == len(rounds))
    return _later_values(
        tables, np.ascontiguousarray(reactions), rounds.astype(np.int64), float(continuation)
    )


@inlined
def _best_paths(
    actions: int, strides: int, discount: float, stride: Pointer, spare: Pointer, out: Pointer
) -> None:
    """`stride[a, b]` is the best total over several rounds that follow a and end in b.

    Combining a stride with itself doubles its length, so the time grows only with the logarithm of the number
    of rounds.
    """
    while strides:
        if strides % 2 or strides <= 2 * actions:
            for a in range(actions):
                best = -np.inf
                for b in range(actions):
                    best = max(best, stride[a * actions + b] + discount * out[b])
                spare[a] = best
            for a in range(actions):
                out[a] = spare[a]
            strides -= 1
            continue
        for a in range(actions):
            for last in range(actions):
                best = -np.inf
                for b in range(actions):
                    best = max(best, stride[a * actions + b] + discount * stride[b * actions + last])
                spare[a * actions + last] = best
        for cell in range(actions * actions):
            stride[cell] = spare[cell]
        discount, strides = discount * discount, strides // 2


@inlined
def _write_later_values(actions: int, replies: int, inputs: Any, room: Any, out: Floats) -> None:
    (tables, reactions, rounds, continuation), (stride, spare, values) = inputs, room
    payoffs, chances, size = pointer(tables), pointer(reactions), actions * replies
    for i in range(len(rounds)):
        table = i * size if len(tables) > 1 else 0
        for a in range(actions):
            values[a] = 0.0
            for b in range(actions):
                gain = 0.0
                for z in range(replies):
                    gain += chances[i * size + a * replies + z] * payoffs[table + b * replies + z]
                stride[a * actions + b] = gain
        _best_paths(actions, rounds[i], continuation, stride, spare, values)
        for a in range(actions):
            out[i, a] = continuation * values[a]


@compiled
def _later_values(tables: Floats, reactions: Floats, rounds: Ints, continuation: float) -> Floats:
    (count, actions, replies), inputs = reactions.shape, (tables, reactions, rounds, continuation)
    out, scratch = np.empty((count, actions)), np.empty((3, actions * actions))
    if (actions, replies) == (2, 2):  # the compiler unrolls constant sizes
        _write_later_values(2, 2, inputs, (stack(4), stack(4), stack(2)), out)
    else:
        _write_later_values(actions, replies, inputs, (scratch[0], scratch[1], scratch[2]), out)
    return out
