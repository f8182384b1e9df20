"""Reading π from a TorchRL actor."""

from collections.abc import Iterator
from typing import Any

import torch
from tensordict import unravel_key
from tensordict.nn import (
    InteractionType,
    ProbabilisticTensorDictModule,
    TensorDictModuleBase,
    TensorDictSequential,
)
from torchrl.envs.utils import exploration_type
from torchrl.modules import EGreedyModule, QValueModule

Key = tuple[str, ...]


class DeclarePolicy(TensorDictModuleBase):  # type: ignore[misc]
    """Runs an actor, and writes beside each action the distribution from which it came.

    That is the actor's own distribution where it samples, and certainty where it plays its likeliest action.

    Args:
        actor: the whole policy, exploration included. Its actions come from a `ProbabilisticActor`, or from a
            `QValueModule` with or without an `EGreedyModule`.
    """

    def __init__(self, actor: Any) -> None:
        super().__init__()
        self.actor = actor
        self._writers: dict[Key, list[Any]] = {}  # for each group, the modules that set its action, in order
        for module in _steps(actor):
            for *group, name in map(nested, getattr(module, "out_keys", ())):
                if name == "action":
                    self._writers.setdefault(tuple(group), []).append(module)
        if not self._writers or not all(map(_is_readable, self._writers.values())):
            raise ValueError(
                "π can be read where the key 'action' comes from a ProbabilisticActor, or from a "
                "QValueModule with or without an unmasked EGreedyModule, and not from this actor"
            )
        declared = [(*group, "declared", name) for group in self._writers for name in ("policy", "action")]
        self.in_keys, self.out_keys = actor.in_keys, [*actor.out_keys, *declared]

    def forward(self, tensordict: Any) -> Any:
        tensordict = self.actor(tensordict)
        for group, writers in self._writers.items():
            action = tensordict[*group, "action"]
            with torch.no_grad():
                policy = _policy(writers, tensordict, action)
            tensordict[*group, "declared", "policy"] = policy.float()
            tensordict[*group, "declared", "action"] = numbered(action, policy)
        return tensordict


def nested(key: Any) -> Key:
    key = unravel_key(key)
    return key if isinstance(key, tuple) else (key,)


def _steps(module: Any) -> Iterator[Any]:
    """The modules that a sequence runs, in order, however it is nested."""
    if isinstance(module, TensorDictSequential):
        for each in module.module.children():
            yield from _steps(each)
    else:
        yield module


def _is_readable(writers: list[Any]) -> bool:
    *earlier, last = writers
    if isinstance(last, EGreedyModule):
        return bool(earlier) and isinstance(earlier[-1], QValueModule) and last.action_mask_key is None
    return isinstance(last, ProbabilisticTensorDictModule | QValueModule)


def _policy(writers: list[Any], tensordict: Any, action: Any) -> Any:
    last = writers[-1]
    if isinstance(last, ProbabilisticTensorDictModule):
        policy = last.get_dist(tensordict).probs
        if (exploration_type() or last.default_interaction_type) is InteractionType.RANDOM:
            return policy
        return _certain(numbered(action, policy), policy)
    explores = isinstance(last, EGreedyModule)
    values = tensordict[writers[-2 if explores else -1].action_value_key]
    if not explores or exploration_type() not in (InteractionType.RANDOM, None):
        return _certain(numbered(action, values), values)
    return (1 - last.eps) * _certain(values.argmax(dim=-1), values) + last.eps / values.shape[-1]


def numbered(action: Any, like: Any) -> Any:
    """Actions as numbers. TorchRL may write them one-hot, in the shape of a policy `like`."""
    return (
        action.long().argmax(dim=-1)
        if action.shape == like.shape
        else action.reshape(like.shape[:-1]).clone()
    )


def _certain(action: Any, like: Any) -> Any:
    return torch.nn.functional.one_hot(action, like.shape[-1]).to(like.dtype)
