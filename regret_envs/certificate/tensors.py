"""The arguments of `certify_tensors`, in one library, type and device, with their shapes checked."""

from functools import cache
from importlib import import_module
from typing import Any, TypeAlias

import array_api_compat
import numpy as np

from regret_envs.certificate.fields import Certificate

Tensor: TypeAlias = Any


def as_tensors(
    payoffs: Tensor, opponent_policy: Tensor, belief: Tensor | None, policy: Tensor
) -> tuple[Any, Tensor, Tensor, Tensor, Tensor]:
    """The array namespace, and then the arguments. μ and the belief get the shape (..., 1 or A, Y)."""
    if opponent_policy is None:
        raise ValueError("opponent_policy is needed: for regret in hindsight, give one-hot on the move made")
    xp, (pi, believed, mu, table) = alike(
        policy, opponent_policy if belief is None else belief, opponent_policy, payoffs
    )
    if table.ndim < 2 or table.shape[-2] < 2 or pi.shape[-1:] != table.shape[-2:-1]:
        raise ValueError(
            "payoffs must have a row for each of the policy's actions, and at least two, "
            f"but the shapes are {tuple(table.shape)} and {tuple(pi.shape)}"
        )
    answers = mu.ndim > pi.ndim
    wanted = tuple(table.shape[-2:] if answers else table.shape[-1:])
    for name, given in (("opponent_policy", mu), ("belief", believed)):
        has_the_axes = given.ndim in ((pi.ndim + 1,) if answers else (1, pi.ndim))
        if not has_the_axes or tuple(given.shape[-len(wanted) :]) != wanted:
            raise ValueError(
                f"{name} has shape {tuple(given.shape)}. It must have the policy's leading axes "
                f"{tuple(pi.shape[:-1])}, or axes of length 1 in their place, and then {wanted}"
            )
    mu, believed = (mu, believed) if answers else (mu[..., None, :], believed[..., None, :])
    try:
        np.broadcast_shapes(table.shape[:-2], mu.shape[:-2], believed.shape[:-2], pi.shape[:-1])
    except ValueError as error:
        raise ValueError(
            f"the leading axes of payoffs, μ, the belief and the policy differ: {error}"
        ) from None
    return xp, table, mu, believed, pi


def alike(*values: Any) -> tuple[Any, list[Tensor]]:
    """Converts all `values` to the library and device of the tensors among them, as floats of 32+ bits."""
    values = tuple(each if _is_tensor(each) else np.asarray(each) for each in values)
    leading = [each for each in values if _is_tensor(each)] or values
    xp, device = array_api_compat.array_namespace(*leading), array_api_compat.device(leading[0])
    if array_api_compat.is_jax_namespace(xp):
        _let_jax_return_certificates()
    floats = [each.dtype for each in leading if xp.isdtype(each.dtype, "real floating")]
    dtype = xp.result_type(xp.float32, *floats) if floats else xp.asarray(0.0).dtype
    return xp, [
        xp.astype(each, dtype, copy=False)
        if _is_tensor(each)
        else xp.asarray(each.copy(), dtype=dtype, device=device)
        for each in values
    ]


def _is_tensor(value: Any) -> bool:
    return array_api_compat.is_array_api_obj(value) and not isinstance(value, np.ndarray)


@cache
def _let_jax_return_certificates() -> None:
    import_module("jax.tree_util").register_dataclass(Certificate)
