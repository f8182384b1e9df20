"""Why a move lost: which actions were best by the agent's opponent model, and which by the truth.

An opponent model is a belief μ̂ about this round and a reaction ρ̂(z | a), the chance that the other plays z in
the next round if the agent plays a now. If that reaction holds to the end of the episode, an action is worth

    M[a] = Σ_y μ̂(y)·R[a, y] + γ·W_{t+1}(a),  where  W_t(a) = max_b (Σ_z ρ̂(z | a)·R[b, z] + γ·W_{t+1}(b)).
"""

from typing import NamedTuple

import numpy as np

from regret_envs._checks import Bools, Floats, Ints
from regret_envs._compiled import compiled
from regret_envs.certificate.ties import best_actions


class Shares(NamedTuple):
    """The parts of each round's regret. None is negative, and they add up to the regret."""

    belief: Floats  # the action was best by the agent's model, but the model was wrong
    short_sightedness: Floats  # it was best by the true μ and ρ too, or best for this round alone
    rest: Floats  # it was not best even by the model: the action's fault, if the agent stated a whole model


def shares(gaps: Floats, policy: Floats, by_model: Bools, by_truth: Bools, immediate: Bools) -> Shares:
    """Divide the regret π·gaps. All arguments are (n, A).

    Args:
        gaps: max Q − Q, on which the agent is scored.
        by_model, by_truth: the best actions by M, under the agent's model and under the true μ and ρ.
        immediate: the best actions for this round alone, under the agent's belief.
    """
    greedy = immediate & ~by_model
    noise = policy.min(axis=1, keepdims=True)  # the mass that it gives to every move alike
    belief = policy * (by_model & ~by_truth)
    short_sighted = policy * (by_model & by_truth) + (policy - noise) * greedy
    rest = policy * (~by_model & ~greedy) + noise * greedy
    return Shares(*((mass * gaps).sum(axis=1) for mass in (belief, short_sighted, rest)))


def shares_without_a_plan(
    payoffs: Floats,
    mu: Floats,
    belief: Floats,
    has_belief: Bools,
    policy: Floats,
    legal: Bools,
    endings: Bools,
) -> tuple[Floats, Floats, Floats]:
    """Divide the regret of decisions in a hand. The agent states a belief about y, but none about later play.

    Returns belief's part, the action's, and the rest, whose cause cannot be told. Belief has what was best by
    the agent's belief. The action has the mass that every legal move gets alike, and any way to end the hand
    that its belief ranks below another. `payoffs` is (n, A, Y), and μ and the belief are (n, 1, Y).
    """
    values = (payoffs * mu).sum(axis=2)
    gaps = (values.max(axis=1, keepdims=True, where=legal, initial=-np.inf) - values) * legal
    is_known = has_belief[:, None]
    believed_best = best_actions(payoffs, belief, legal) & is_known
    ends_badly = endings & ~best_actions(payoffs, belief, endings) & is_known
    noise = policy.min(axis=1, keepdims=True, where=legal, initial=1.0)
    by_action = np.where(ends_badly, policy, noise) * ~believed_best
    masses = policy * believed_best, by_action, policy * ~believed_best - by_action
    by_belief, by_action, rest = ((mass * gaps).sum(axis=1) for mass in masses)
    return by_belief, by_action, rest


def later_values(payoffs: Floats, reactions: Floats, rounds: Ints, continuation: float) -> Floats:
    """γ·W for each action, (n, A), with `rounds` still to come after this one. `payoffs` may be (n, A, Y)."""
    return continuation * _best_paths(reactions @ np.swapaxes(payoffs, -1, -2), rounds, float(continuation))


@compiled
def _extend(stride: Floats, discount: float, values: Floats, out: Floats) -> None:
    for a in range(len(out)):
        out[a] = -np.inf
        for b in range(len(out)):
            out[a] = max(out[a], stride[a, b] + discount * values[b])


@compiled
def _best_paths(gains: Floats, rounds: Ints, continuation: float) -> Floats:
    """W for each action. `gains[i, a, b]` is what b earns in the round after a.

    `stride[a, b]` is the best total over several rounds that follow a and end in b. Combining a stride with
    itself doubles its length, so the time grows only with the logarithm of the number of rounds.
    """
    count, actions, _ = gains.shape
    values, scratch = np.zeros((count, actions)), np.empty((actions, actions))
    for i in range(count):
        stride, discount, strides = gains[i], continuation, rounds[i]
        while strides:
            if strides % 2 or strides <= 4 * actions:
                _extend(stride, discount, values[i], scratch[0])
                values[i], strides = scratch[0], strides - 1
                continue
            for last in range(actions):
                _extend(stride, discount, stride[:, last], scratch[:, last])
            stride, discount, strides = scratch.copy(), discount * discount, strides // 2
    return values
