"""From a payoff table and three distributions to a certificate."""

import struct
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numba
import numpy as np
from numpy.typing import ArrayLike, NDArray

from regret_envs import limits
from regret_envs._checks import Bools, Floats, distribution, payoff_table
from regret_envs.certificate.blocks import SCRATCH, certify_rounds
from regret_envs.certificate.fields import CODES, FLAGS, NUMBERS, Cause, Certificate, Term
from regret_envs.certificate.kernel import certify_round
from regret_envs.certificate.references import (
    DEFAULT_REFERENCE,
    PrintedSoftmax,
    Reference,
    Softmax,
    checked_reference,
)

_unpack: Any = struct.Struct("12d").unpack_from
_WHOLE = {float(code): code for code in range(4)}  # quicker than int()
_ROUNDS_PER_THREAD = 32_768  # below this, starting a thread costs more than it saves


def certify(
    payoffs: ArrayLike,
    opponent_policy: ArrayLike,
    belief: ArrayLike | None,
    policy: ArrayLike,
    reference: Reference = DEFAULT_REFERENCE,
) -> Certificate:
    """Certify one round, or a batch of rounds.

    Args:
        payoffs: (A, Y), the agent's payoff for its action and the opponent's.
        opponent_policy: μ, of shape (Y,), or (A, Y) where the opponent answers the agent's action.
        belief: the agent's prediction of μ, in the same shape, or None.
        policy: (A,), the agent's distribution over its actions.
        reference: the rule from which the bound's terms are measured.

    A batch has a leading axis on `policy`, `opponent_policy` and `belief`, and optionally on `payoffs`.

    >>> certify([[3, 0], [5, 1]], [0.5, 0.5], [0.8, 0.2], [0.25, 0.75]).regret
    0.375
    """
    reference = checked_reference(reference)
    pi = distribution(policy, "policy")
    if pi.ndim > 2:
        raise ValueError(f"policy must have shape (actions,) or (batch, actions), not {pi.shape}")
    batch = pi.shape[:-1]
    table, mu = checked_situation(payoffs, opponent_policy, batch)
    if mu is None:
        raise ValueError("opponent_policy is needed: for regret in hindsight, give one-hot on the move made")
    if pi.shape[-1] != table.shape[-2]:
        raise ValueError(f"policy has {pi.shape[-1]} actions, but payoffs has {table.shape[-2]} rows")
    believed = mu if belief is None else distribution(belief, "belief", mu.shape)

    known = (True, belief is not None, True)
    if batch:
        return Certificate(**certify_batch(table, mu, believed, pi, known, reference))
    fields = certify_batch(table, mu[None], believed[None], pi[None], known, reference)
    plain = {name: values.item() for name, values in fields.items()}
    plain.update(dominant=Term(plain["dominant"]), cause=Cause(plain["cause"]))
    return Certificate(**plain)


def checked_situation(
    payoffs: ArrayLike, opponent_policy: ArrayLike | None, batch: tuple[int, ...] = ()
) -> tuple[Floats, Floats | None]:
    """Copies of a payoff table and of μ, with their values and shapes checked."""
    table = payoff_table(payoffs, "payoffs")
    if table.ndim < 2 or table.shape[:-2] not in ((), batch):
        raise ValueError(
            f"payoffs must be a table, or one for each round of the batch, not of shape {table.shape}"
        )
    actions, replies = table.shape[-2:]
    if actions < 2 or replies < 1 or actions > limits.ACTIONS + 1 or replies > limits.TOTALS:
        raise ValueError(
            f"payoffs must give the agent from 2 to {limits.ACTIONS} actions and the opponent "
            f"from 1 to {limits.TOTALS:,}, not {actions} and {replies}"
        )
    if opponent_policy is None:
        return table, None
    mu = distribution(opponent_policy, "opponent_policy")
    shapes = (*batch, replies), (*batch, actions, replies)
    if mu.shape not in shapes:
        raise ValueError(f"opponent_policy must have shape {shapes[0]} or {shapes[1]}, not {mu.shape}")
    return table, mu


def require_sizes(*fits: bool) -> None:
    """The last check before a compiled loop, which trusts every size."""
    if not all(fits):
        raise ValueError("the shapes of the payoffs, μ, the belief and the policy do not fit each other")


def certify_batch(
    payoffs: Floats,
    mu: Floats,
    belief: Floats,
    policy: Floats,
    known: tuple[bool | Bools, bool | Bools, bool | Bools],
    reference: Reference,
    numbers: Floats | None = None,
) -> dict[str, NDArray[Any]]:
    """Every field for a batch whose input is already checked.

    `known` holds the three `has_` flags. The real-valued fields are the rows of `numbers`, if it is given.
    """
    rounds, actions = policy.shape
    if mu.ndim == 2:
        mu, belief = mu[:, None], belief[:, None]
    require_sizes(
        payoffs.shape[:-1] in ((actions,), (1, actions), (rounds, actions)) and actions <= limits.ACTIONS + 1,
        mu.shape == belief.shape
        and mu.shape[1] in (1, actions)
        and mu.shape[::2] == (rounds, payoffs.shape[-1]),
    )
    if numbers is None:
        numbers = np.empty((len(NUMBERS), rounds))
    codes = np.empty((len(CODES), rounds), np.int8)
    flags = np.empty((len(FLAGS), rounds), np.bool_)
    has_policy, has_belief, has_mu = flags[0], flags[1], flags[2]
    has_policy[:], has_belief[:], has_mu[:] = known
    table = payoffs if payoffs.ndim == 3 else payoffs[None]
    inputs = (table, mu, belief, policy, flags, *reference._for_kernel(mu, belief, actions))

    def certify_span(start: int, stop: int) -> None:
        certify_rounds(*inputs, numbers, codes, start, stop, np.empty((actions + 1) * SCRATCH))

    if rounds < 2 * _ROUNDS_PER_THREAD:
        certify_span(0, rounds)
    else:
        _in_threads(certify_span, rounds)

    # Not strict: an array signals its end with an error, which is slow.
    fields: dict[str, NDArray[Any]] = dict(zip(NUMBERS, numbers, strict=False))
    fields.update(dominant=codes[0], cause=codes[1], bound_valid=codes[2].view(np.bool_))
    fields.update(has_policy=has_policy, has_belief=has_belief, has_opponent_policy=has_mu)
    return fields


def _in_threads(certify_span: Callable[[int, int], None], rounds: int) -> None:
    threads = min(rounds // _ROUNDS_PER_THREAD, numba.config.NUMBA_NUM_THREADS)
    edges = [rounds * part // threads for part in range(threads + 1)]
    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(certify_span, edges[:-1], edges[1:]))


class RoundCertifier:
    """Certifies checked input one round at a time, and keeps the sums."""

    def __init__(self, reference: Reference) -> None:
        self._reference = reference
        nothing = np.empty((0, 1, 1))
        by_formula = isinstance(reference, Softmax | PrintedSoftmax)
        self._formula = reference._for_kernel(nothing, nothing, 0)[:2] if by_formula else None
        self._results = np.zeros(2 * len(NUMBERS) + len(CODES))

    def sums(self) -> list[float]:
        return self._results[-len(NUMBERS) :].tolist()  # type: ignore[no-any-return]

    def clear(self) -> None:
        self._results.fill(0.0)

    def certify(
        self,
        payoffs: Floats,
        mu: Floats,
        believed: Floats,
        policy: Floats,
        has_policy: bool,
        has_belief: bool,
        has_mu: bool,
    ) -> dict[str, Any]:
        if self._formula:
            kind, parameter = self._formula
        else:
            true, held = (each.reshape(1, -1, payoffs.shape[1]) for each in (mu, believed))
            kind, parameter, supplied = self._reference._for_kernel(true, held, len(policy))
            policy = np.append(policy, supplied)
        if not certify_round(
            payoffs, mu, believed, policy, has_belief and has_mu, kind, parameter, self._results
        ):
            require_sizes(False)
        # Spelled out, because a literal is built three times as fast as dict(zip(...)).
        (
            regret,
            prediction,
            error,
            mismatch,
            lipschitz,
            bound,
            tight,
            by_belief,
            by_action,
            dominant,
            cause,
            valid,
        ) = _unpack(self._results)
        certificate = {
            "regret": regret,
            "prediction_error": prediction,
            "policy_error": error,
            "policy_mismatch": mismatch,
            "lipschitz": lipschitz,
            "bound": bound,
            "tight_bound": tight,
            "belief_regret": by_belief,
            "action_regret": by_action,
            "dominant": _WHOLE[dominant],
            "cause": _WHOLE[cause],
            "bound_valid": valid == 1,
            "has_policy": has_policy,
            "has_belief": has_belief,
            "has_opponent_policy": has_mu,
        }
        certificate["payoffs"], certificate["opponent_policy"] = payoffs, mu  # a longer literal is slower
        return certificate
