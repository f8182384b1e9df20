"""The exact returns of two memory-one policies, in array code for NumPy, torch and JAX."""

import reprlib
from typing import Any

import array_api_compat
import numpy as np

from regret_envs import limits
from regret_envs._checks import SUM_TOLERANCE, probability, whole
from regret_envs.certificate.tensors import Tensor, alike
from regret_envs.games import Game
from regret_envs.specs.build import make_game


def expected_returns(
    game: str | Game, first: Tensor, second: Tensor, rounds: int | None = 20, discount: float = 1.0
) -> Tensor:
    """What two memory-one policies earn against each other in a 2×2 game: Σ_t discount^t · s·P^t·r.

    Here s is the first round's distribution over the four outcomes, P holds the chances of going from one
    outcome to the next, and r the payoffs. The result has the library and the device of the policies. It can
    be differentiated any number of times, and works under `jax.jit` and `vmap`.

    A number outside [0, 1] is an error in NumPy. In a tensor it gives NaN: a check would stall a GPU.

    Args:
        first, second: the policies of seats 0 and 1, of shape (..., 5). Leading axes broadcast. The numbers
            are P(C) in the first round, and then after CC, CD, DC and DD, with the player's own move first.
        rounds: None for a game without end, which needs a discount below 1.

    Returns:
        Both seats' returns, of shape (..., 2).

    >>> expected_returns("prisoners-dilemma", [1, 1, 0, 1, 0], [0, 0, 0, 0, 0]).tolist()  # tft and all-d
    [19.0, 24.0]
    """
    discount = probability(discount, "discount")
    if rounds is None and discount == 1:
        raise ValueError("a game without end has no finite return unless discount is below 1")
    _require_shapes(first, second)
    xp, (first, second, payoffs) = alike(first, second, _outcome_payoffs(make_game(game)))
    first, second = _checked(xp, first, "first"), _checked(xp, second, "second")

    # The outcome that the first player calls CD is the second player's DC.
    second = xp.stack([second[..., place] for place in (0, 1, 3, 2, 4)], axis=-1)
    outcomes = xp.stack([a * b for a in (first, 1 - first) for b in (second, 1 - second)], axis=-1)
    start, transitions = outcomes[..., :1, :], outcomes[..., 1:, :]
    payoffs = xp.broadcast_to(payoffs, (*transitions.shape[:-1], 2))
    if rounds is None:
        identity = xp.eye(4, dtype=payoffs.dtype, device=array_api_compat.device(payoffs))
        values = xp.linalg.solve(identity - discount * transitions, payoffs)
    else:
        values = _values(xp, transitions, payoffs, whole(rounds, "rounds", 1, limits.ROUNDS), discount)
    return (start @ values)[..., 0, :]


def _values(xp: Any, transitions: Tensor, payoffs: Tensor, rounds: int, discount: float) -> Tensor:
    """The returns of `rounds` rounds that open with each outcome. Doubling takes log(rounds) products."""
    values, power, done = payoffs, transitions, 1
    for bit in f"{rounds:b}"[1:]:
        values, power, done = values + discount**done * (power @ values), power @ power, 2 * done
        if bit == "1":
            values, power, done = payoffs + discount * (transitions @ values), transitions @ power, done + 1
        power = power / xp.sum(power, axis=-1, keepdims=True)  # each squaring would double the rounding
    return values


def _outcome_payoffs(game: Game) -> Tensor:
    """Shape (4, 2): both seats' payoffs at CC, CD, DC and DD."""
    if game.sequential or len(game.players) != 2 or game.payoffs(0).shape != (2, 2):
        raise ValueError(
            f"expected_returns is for two players who move at once with two actions each, and {game.name} "
            "is not such a game: use exploitability"
        )
    return np.stack([game.payoffs(0).ravel(), game.payoffs(1).T.ravel()], axis=-1)


def _require_shapes(first: Tensor, second: Tensor) -> None:
    shapes = tuple(np.shape(first)), tuple(np.shape(second))
    for name, given, shape in zip(("first", "second"), (first, second), shapes, strict=True):
        if shape[-1:] != (5,):
            raise ValueError(
                f"{name} must have shape (..., 5), for P(C) in the first round and after CC, CD, DC and DD, "
                f"not {f'shape {shape}' if shape else reprlib.repr(given)}"
            )
    try:
        np.broadcast_shapes(*shapes)
    except ValueError:
        raise ValueError(f"the leading axes of first and second differ: {shapes[0]}, {shapes[1]}") from None


def _checked(xp: Any, policy: Tensor, name: str) -> Tensor:
    is_probability = abs(policy - 0.5) <= 0.5 + SUM_TOLERANCE
    if isinstance(policy, np.ndarray) and not is_probability.all():
        raise ValueError(f"{name} must hold probabilities from 0 to 1, not {policy[~is_probability][0]:g}")
    return policy * xp.where(is_probability, xp.ones_like(policy), xp.nan)  # a product spoils gradients too
