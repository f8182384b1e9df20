"""Reference rules: the yardstick policies s and ŝ from which the bound's three terms are measured."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from regret_envs._checks import Floats, distribution, real
from regret_envs.certificate.kernel import NO_REFERENCE, PRINTED, SOFTMAX, SUPPLIED

_NOT_SUPPLIED = np.empty((0, 2, 0))
_KernelArguments: TypeAlias = tuple[int, float, Floats]


def _check_temperature(temperature: float) -> None:
    real(temperature, "the reference's temperature", 1e-100, 1e100)


@dataclass(frozen=True)
class Softmax:
    """softmax(Q/T), with the valid constant C = D/(4T).

    T defaults to 0.1·L, so that scaling the payoffs scales the bound and changes no term.
    """

    temperature: float | None = None

    def __post_init__(self) -> None:
        if self.temperature is not None:
            _check_temperature(self.temperature)

    def _for_kernel(self, mu: Floats, belief: Floats, actions: int) -> _KernelArguments:
        return SOFTMAX, float(self.temperature or 0), _NOT_SUPPLIED


@dataclass(frozen=True)
class PrintedSoftmax:
    """softmax(Q/T) with the constants that the paper prints. Its `bound` is no guarantee."""

    temperature: float

    def __post_init__(self) -> None:
        _check_temperature(self.temperature)

    def _for_kernel(self, mu: Floats, belief: Floats, actions: int) -> _KernelArguments:
        return PRINTED, float(self.temperature), _NOT_SUPPLIED


@dataclass(frozen=True)
class OpponentSoftmax:
    """softmax(μ/T), for which C = 1/(2T) is valid. Both players need the same actions."""

    temperature: float

    def __post_init__(self) -> None:
        _check_temperature(self.temperature)

    def _for_kernel(self, mu: Floats, belief: Floats, actions: int) -> _KernelArguments:
        if mu.shape[1:] != (1, actions):
            raise ValueError(
                "the softmax of μ needs a simultaneous game with as many actions for each player"
            )
        both = np.concatenate([mu, belief], axis=1)
        weights = np.exp((both - both.max(axis=-1, keepdims=True)) / self.temperature)
        return SUPPLIED, 0.5 / self.temperature, weights / weights.sum(axis=-1, keepdims=True)


@dataclass(frozen=True)
class CustomReference:
    """Your own rule from one round's μ to a policy, with its Lipschitz constant in total variation.

    In a round where the rule moves further than the constant allows, `bound_valid` is false.
    """

    rule: Callable[[Floats], ArrayLike]
    constant: float

    def __post_init__(self) -> None:
        real(self.constant, "the reference's constant", 0, 1e100)

    def _for_kernel(self, mu: Floats, belief: Floats, actions: int) -> _KernelArguments:
        policies = np.empty((len(mu), 2, actions))
        for side, batch in enumerate((mu, belief)):
            for i, rows in enumerate(batch.copy()):
                policy = self.rule(rows[0] if len(rows) == 1 else rows)
                policies[i, side] = distribution(policy, "the reference rule's policy", (actions,))
        return SUPPLIED, float(self.constant), policies


@dataclass(frozen=True)
class NoReference:
    """What a wrapper with `bound=False` certifies with. The certificate then has `REGRETS` and no terms."""

    def _for_kernel(self, mu: Floats, belief: Floats, actions: int) -> _KernelArguments:
        return NO_REFERENCE, 0.0, _NOT_SUPPLIED


Reference: TypeAlias = Softmax | PrintedSoftmax | OpponentSoftmax | CustomReference
ByFormula: TypeAlias = Softmax | PrintedSoftmax | NoReference  # the kernel works these out by itself
DEFAULT_REFERENCE = Softmax()


def checked_reference(reference: object) -> Reference:
    if not isinstance(reference, Reference):
        raise ValueError(
            f"reference must be a Softmax, another built-in or a CustomReference, not {reference!r}"
        )
    return reference
