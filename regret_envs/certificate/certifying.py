"""From a payoff table and three distributions to a certificate."""

import struct
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache, partial
from typing import Any

import numba
import numpy as np
from numpy.typing import ArrayLike, NDArray

from regret_envs import limits
from regret_envs._checks import Bools, Floats, Ints, distribution, payoff_table
from regret_envs.certificate.blocks import certify_rounds
from regret_envs.certificate.fields import FIELDS, REGRETS, STEP_NUMBERS, Cause, Certificate, Term
from regret_envs.certificate.kernel import NO_REFERENCE, NUMBER_COUNT, RESULT_COUNT, certify_round
from regret_envs.certificate.legality import (
    ALL_LEGAL,
    checked_mask,
    require_legal,
    require_reference_for_masks,
)
from regret_envs.certificate.references import (
    DEFAULT_REFERENCE,
    ByFormula,
    NoReference,
    Reference,
    checked_reference,
)
from regret_envs.certificate.storing import HAS_BELIEF, HAS_MU, HAS_POLICY, aligned

_unpack: Any = struct.Struct(f"{RESULT_COUNT}d").unpack_from
_unpack_regrets: Any = struct.Struct("d48x3d8xd").unpack_from  # `REGRETS` and the cause, of the same results
_AS_INT = {float(code): int(code) for code in (*Term, *Cause)}  # a look-up is quicker than int()
_INT8 = np.dtype(np.int8)
NO_TOTALS = np.empty((0, 0))
_ROUNDS_PER_THREAD = 32_768  # below this, starting a thread costs more than it saves


def certify(
    payoffs: ArrayLike,
    opponent_policy: ArrayLike,
    belief: ArrayLike | None,
    policy: ArrayLike,
    reference: Reference = DEFAULT_REFERENCE,
    legal: ArrayLike | None = None,
) -> Certificate:
    """Certify one round, or a batch of rounds.

    Args:
        payoffs: (A, Y), the agent's payoff for its action and the opponent's.
        opponent_policy: μ, of shape (Y,), or (A, Y) where the opponent answers the agent's action.
        belief: the agent's prediction of μ, in the same shape, or None.
        policy: (A,), the agent's distribution over its actions.
        reference: the rule from which the bound's terms are measured.
        legal: (A,), true for each action that may be played. The other rows of `payoffs` are not used.

    A batch has a leading axis on `policy`, `opponent_policy` and `belief`, and optionally on `payoffs` and
    `legal`.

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
    mask = None
    if legal is not None:
        if mu.ndim > pi.ndim:
            raise ValueError("legal needs one opponent_policy for all actions, of shape (Y,)")
        require_legal(pi, mask := checked_mask(legal, pi.shape))
        mask = np.atleast_2d(mask)

    known = (True, belief is not None, True)
    if batch:
        fields = certify_batch(table, mu, believed, pi, known, reference, legal=mask)
        return Certificate(**{name: fields[name] for name in FIELDS})
    fields = certify_batch(table, mu[None], believed[None], pi[None], known, reference, legal=mask)
    plain = {name: fields[name].item() for name in FIELDS}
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
    """Raise unless all sizes fit. Compiled loops do not check their indices."""
    if not all(fits):
        raise ValueError("the shapes of the payoffs, μ, the belief and the policy do not fit each other")


def certify_batch(
    payoffs: Floats,
    mu: Floats,
    belief: Floats,
    policy: Floats,
    known: tuple[bool | Bools, bool | Bools, bool | Bools],
    reference: Reference | NoReference,
    actions: Ints | None = None,
    counted: Bools | None = None,
    totals: Floats = NO_TOTALS,
    legal: Bools | None = None,
) -> dict[str, NDArray[Any]]:
    """Every field for a batch whose input is already checked.

    Args:
        known: the three `has_` flags.
        actions: those that were played. Without them `played_regret` means nothing.
        counted: the rounds to certify; by default all. The others get zeros.
        totals: running totals for each place in the batch, to which the counted rounds are added.
        legal: (n, A), where some actions are not.
    """
    rounds, width = policy.shape
    if legal is not None:
        require_reference_for_masks(reference)
    if mu.ndim == 2:
        mu, belief = mu[:, None], belief[:, None]
    bits = known[0] * HAS_POLICY + known[1] * HAS_BELIEF + known[2] * HAS_MU
    arguments = (
        payoffs if payoffs.ndim == 3 else payoffs[None],
        mu,
        belief,
        policy,
        np.zeros(rounds, np.int64) if actions is None else actions,
        same_bits(bits, rounds) if isinstance(bits, int) else bits.astype(np.uint8),
        np.ones(rounds, np.bool_) if counted is None else counted,
        ALL_LEGAL if legal is None else legal,
        *reference._for_kernel(mu, belief, width),
    )
    return write_fields({}, arguments, not isinstance(reference, NoReference), rounds, totals)


def write_fields(
    fields: dict[str, Any], arguments: tuple[Any, ...], has_bound: bool, rounds: int, totals: Floats
) -> dict[str, NDArray[Any]]:
    """Certify a batch into `fields`. `arguments` are those of `certify_rounds`, up to its results."""
    names = STEP_NUMBERS if has_bound else REGRETS
    numbers, flags = aligned(len(names), rounds), np.empty((6 if has_bound else 4, rounds), np.bool_)
    codes = flags.view(_INT8)
    kernel: Any = certify_rounds
    if rounds >= 2 * _ROUNDS_PER_THREAD:
        require_sizes(*_in_threads(partial(kernel, *arguments, numbers, codes, totals), rounds))
    elif not kernel(*arguments, numbers, codes, totals, 0, rounds):
        require_sizes(False)
    for row, name in enumerate(names):
        fields[name] = numbers[row]
    if has_bound:
        fields["dominant"], fields["bound_valid"] = codes[4], flags[5]
    fields["cause"] = codes[0]
    fields["has_policy"], fields["has_belief"], fields["has_opponent_policy"] = flags[1], flags[2], flags[3]
    return fields


@lru_cache(maxsize=8)
def same_bits(bits: int, rounds: int) -> NDArray[np.uint8]:
    return np.full(rounds, bits, np.uint8)


def _in_threads(certify_span: Callable[[int, int], bool], rounds: int) -> list[bool]:
    threads = min(rounds // _ROUNDS_PER_THREAD, numba.config.NUMBA_NUM_THREADS)
    edges = [rounds * part // threads for part in range(threads + 1)]
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(certify_span, edges[:-1], edges[1:]))


class RoundCertifier:
    """Certifies checked input one round at a time, and keeps the sums."""

    def __init__(self, reference: Reference | NoReference) -> None:
        self._reference = reference
        nothing = np.empty((0, 1, 1))
        self._formula = (
            reference._for_kernel(nothing, nothing, 0)[:2] if isinstance(reference, ByFormula) else None
        )
        self._results = np.zeros(RESULT_COUNT + NUMBER_COUNT)

    def sums(self) -> dict[str, float]:
        return dict(zip(STEP_NUMBERS, self._results.tolist()[RESULT_COUNT:], strict=True))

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
        action: int,
        legal: Bools | None = None,
    ) -> dict[str, Any]:
        table = payoffs
        if legal is not None and 0 in (mask := legal.tobytes()):
            rows = legal.nonzero()[0]
            table, policy, action = payoffs.take(rows, 0), policy.take(rows), mask.count(1, 0, action)
        if self._formula:
            kind, parameter = self._formula
        else:
            mus, beliefs = (each.reshape(1, -1, payoffs.shape[1]) for each in (mu, believed))
            kind, parameter, supplied = self._reference._for_kernel(mus, beliefs, len(policy))
            policy = np.append(policy, supplied)  # the kernel reads s and ŝ after π, in the same array
        if not certify_round(
            table, mu, believed, policy, action, has_belief and has_mu, kind, parameter, self._results
        ):
            require_sizes(False)
        # Spelled out, because a literal is built three times as fast as dict(zip(...)).
        if kind == NO_REFERENCE:
            regret, by_belief, by_action, played, cause = _unpack_regrets(self._results)
            return {
                "regret": regret,
                "belief_regret": by_belief,
                "action_regret": by_action,
                "cause": _AS_INT[cause],
                "has_policy": has_policy,
                "has_belief": has_belief,
                "has_opponent_policy": has_mu,
                "played_regret": played,
                "payoffs": payoffs,
                "opponent_policy": mu,
            }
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
            played,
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
            "dominant": _AS_INT[dominant],
            "cause": _AS_INT[cause],
            "bound_valid": valid == 1,
            "has_policy": has_policy,
            "has_belief": has_belief,
            "has_opponent_policy": has_mu,
        }
        certificate["played_regret"] = played  # a literal of more than 15 entries is slower
        certificate["payoffs"], certificate["opponent_policy"] = payoffs, mu
        return certificate
