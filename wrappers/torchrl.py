"""Certificates in TorchRL. The tensordict carries π to the environment, and the certificate back.

env = certified_env(CertificateWrapper(game))
for batch in Collector(env, DeclarePolicy(actor), ...):
    logger.log_metrics(certificate_means(batch))
"""

from math import nan
from typing import Any

import gymnasium
import numpy as np
import pettingzoo
import torch
from pettingzoo.utils.wrappers import BaseParallelWrapper
from tensordict import TensorDict
from torchrl.data import Composite, Unbounded
from torchrl.envs import GymWrapper, PettingZooWrapper, Transform, TransformedEnv

from regret_envs.wrappers.torchrl_policy import DeclarePolicy, Key, nested, numbered
from regret_envs.wrappers.trainer_logs import SeatLog, logged_fields

__all__ = ["DeclarePolicy", "certificate_means", "certified_env"]


def certified_env(env: Any, **options: Any) -> Any:
    """A TorchRL environment whose steps hold a certificate, from a Gymnasium or a parallel one.

    A number is at `("next", "certificate", "regret")`, or with several seats at
    `("next", "certificate", "player_0", "regret")`. It is NaN where it is not known: an episode's sums before
    its last round, what needs a belief, and everything where the action came without its π.

    Args:
        env: a `CertificateWrapper`, under any other wrappers.
        options: for TorchRL's `GymWrapper` or `PettingZooWrapper`.
    """
    if isinstance(env, pettingzoo.ParallelEnv):
        inner: Any = _ParallelInfos(env)
        declare, adapter = getattr(env, "declare", None), PettingZooWrapper
    elif isinstance(env, gymnasium.Env):
        inner, adapter = _SingleInfos(env), GymWrapper
        declare = env.get_wrapper_attr("declare") if env.has_wrapper_attr("declare") else None
    else:
        raise ValueError(
            "certified_env takes a Gymnasium or a parallel PettingZoo environment, not "
            f"{type(env).__name__}; for many at once, put it in TorchRL's SerialEnv or ParallelEnv"
        )
    if declare is None:
        raise ValueError("put CertificateWrapper around the environment")
    base = adapter(inner, **options)
    groups = base.group_map if adapter is PettingZooWrapper else None
    return TransformedEnv(base, _Certify(inner, declare, groups))


def certificate_means(batch: Any) -> dict[str, float]:
    """Means for a round, as `certificate/regret`, and for an episode, as `certificate/episode_regret`.

    With several seats, those are means over the seats, and each has its own, as `certificate/player_0/…`.
    """
    certificate = batch.get(("next", "certificate"), None)
    if certificate is None:
        raise ValueError("this batch holds no certificates: collect it from a certified_env")
    if (played := batch.get(("collector", "mask"), None)) is not None:  # the rest is padding
        certificate = certificate[played]
    found: dict[str, list[Any]] = {}
    for key, values in certificate.items(include_nested=True, leaves_only=True):
        path, known = nested(key), values[~values.isnan()]
        if path[-1] == "regret" and known.numel() < values.numel():
            raise ValueError(
                "some of these actions came without their π: collect with DeclarePolicy(actor), "
                "and leave out batches of random actions"
            )
        for name in {"/".join(path), path[-1]} if known.numel() else ():
            found.setdefault(f"certificate/{name}", []).append(known)
    return {name: torch.cat(found[name]).double().mean().item() for name in sorted(found)}


class _ParallelInfos(BaseParallelWrapper):  # type: ignore[misc]
    """Keeps each step's infos, because TorchRL passes on only the keys that `reset` gave."""

    def step(self, actions: Any) -> Any:
        *results, self.latest = self.env.step(actions)
        return *results, {
            agent: {key: value for key, value in info.items() if not isinstance(value, dict)}
            for agent, info in self.latest.items()
        }


class _SingleInfos(gymnasium.Wrapper[Any, Any, Any, Any]):
    """Keeps each step's info, and passes its flat values on as arrays, which TorchRL's info reader needs."""

    def step(self, action: Any) -> Any:
        *results, info = self.env.step(action)
        self.latest = {None: info}
        return *results, {
            key: np.asarray(value) for key, value in info.items() if not isinstance(value, dict)
        }


class _Certify(Transform):  # type: ignore[misc]
    """Declares π before a step, and writes the certificate after it."""

    def __init__(self, inner: Any, declare: Any, groups: dict[str, list[str]] | None) -> None:
        super().__init__()
        self._inner, self._declare = inner, declare
        # For each agent, its group's key and its index there. A single environment's agent is None.
        self._places: dict[Any, tuple[Key, Any]] = {}
        self._shapes: dict[Key, tuple[int, ...]] = {}  # of each group's policies
        if groups is None:
            self._places[None], self._shapes[()] = ((), ...), (int(inner.action_space.n),)
        for group, agents in (groups or {}).items():
            actions, *others = {int(inner.action_space(agent).n) for agent in agents}
            if others:
                raise ValueError(
                    f"the seats in the group {group!r} have different numbers of actions: give "
                    "group_map=MarlGroupMapType.ONE_GROUP_PER_AGENT"
                )
            self._places |= {agent: ((group,), index) for index, agent in enumerate(agents)}
            self._shapes[(group,)] = len(agents), actions
        options = declare.__self__._options
        fields = logged_fields(has_belief=True, among=options.numbers)
        names = ["reward", *(prefix + name for prefix in ("", *options.prefixes) for name in fields)]
        self._names = [*names, *(f"episode_{name}" for name in names)]

    def transform_observation_spec(self, spec: Any) -> Any:
        numbers = Composite({name: Unbounded(1, device=spec.device) for name in self._names})
        for agent in self._places:
            spec[_certificate_key(agent)] = numbers.clone()
        return self.transform_state_spec(spec)

    def transform_state_spec(self, spec: Any) -> Any:
        """Only the keys that are named here reach an environment in another process."""
        for group, actions in self._shapes.items():
            if group and group not in spec.keys(include_nested=True):
                spec[group] = Composite(shape=actions[:-1], device=spec.device)
            spec[*group, "declared"] = Composite(
                policy=Unbounded(actions),
                action=Unbounded(actions[:-1], dtype=torch.int64),
                shape=actions[:-1],
                device=spec.device,
            )
        return spec

    def _reset(self, tensordict: Any, reset: Any) -> Any:
        self._logs = {agent: SeatLog() for agent in self._places}
        return self._written(reset, {})

    def _inv_call(self, tensordict: Any) -> Any:
        for agent, (group, index) in self._places.items():
            declared = tensordict.get((*group, "declared"), None)
            if declared is None or not (policy := declared["policy"][index]).any():
                continue
            if numbered(tensordict[*group, "action"][index], policy) != declared["action"][index]:
                raise ValueError(
                    "an action was changed after its π was declared: put exploration inside DeclarePolicy"
                )
            self._declare(policy=policy.cpu().numpy(), **({} if agent is None else {"agent": agent}))
        return tensordict

    def _step(self, tensordict: Any, after: Any) -> Any:
        infos, numbers = self._inner.latest, {}
        if all(info.get("certificate", {}).get("has_policy") for info in infos.values()):
            numbers = {agent: self._logs[agent].read(info) for agent, info in infos.items()}
        return self._written(after, numbers)

    def _written(self, tensordict: Any, numbers: dict[Any, dict[str, float]]) -> Any:
        for agent in self._places:
            known = numbers.get(agent, {})
            values = torch.tensor([[known.get(name, nan)] for name in self._names])
            tensordict[_certificate_key(agent)] = TensorDict(dict(zip(self._names, values, strict=True)))
        for group, actions in self._shapes.items():  # so that no later step finds this one's π
            tensordict[*group, "declared", "policy"] = torch.zeros(actions)
            tensordict[*group, "declared", "action"] = torch.zeros(actions[:-1], dtype=torch.int64)
        return tensordict


def _certificate_key(agent: Any) -> Key:
    return ("certificate",) if agent is None else ("certificate", str(agent))
