"""The native vector environment as a Stable-Baselines3 `VecEnv`."""

from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode
from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices, VecEnvStepReturn


class NativeVecEnv(VecEnv):
    """`num_envs` copies of an environment id, stepped in one compiled loop.

    Args:
        wrappers: vector wrappers to apply, such as `[CountBelief]`.
        kwargs: the environment's arguments.

    As with any `VecEnv`, wrap it in `VecMonitor` to log episode returns.
    """

    def __init__(self, env_id: str, num_envs: int, wrappers: Sequence[Any] = (), **kwargs: Any) -> None:
        self.vector_env = gymnasium.make_vec(
            env_id, num_envs, autoreset_mode=AutoresetMode.SAME_STEP, **kwargs
        )
        for wrapper in wrappers:
            self.vector_env = wrapper(self.vector_env)
        super().__init__(
            num_envs, self.vector_env.single_observation_space, self.vector_env.single_action_space
        )

    def reset(self) -> Any:
        options = {key: value for each in self._options for key, value in each.items()}
        self._reset_options()
        observations, _ = self.vector_env.reset(seed=self._seeds, options=options or None)  # type: ignore[arg-type]
        self._reset_seeds()
        return observations

    def step_async(self, actions: Any) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        observations, rewards, terminated, truncated, info = self.vector_env.step(self._actions)
        infos = _by_slot(info, self.num_envs)
        dones = terminated | truncated
        for slot in np.flatnonzero(dones):
            last = infos[slot]
            last.update(last.pop("final_info", {}), terminal_observation=last.pop("final_obs"))
            last["TimeLimit.truncated"] = not terminated[slot]
        return observations, rewards.astype(np.float32), dones, infos

    def close(self) -> None:
        self.vector_env.close()

    def get_images(self) -> Sequence[Any]:
        return self.vector_env.render() or [None] * self.num_envs

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return [getattr(self.vector_env.unwrapped, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        raise NotImplementedError(
            "the slots of a NativeVecEnv are rows of arrays, and have no attributes to set"
        )

    def env_method(
        self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any
    ) -> list[Any]:
        if method_name == "action_masks" and hasattr(
            self.vector_env.unwrapped, method_name
        ):  # for MaskablePPO
            return list(getattr(self.vector_env.unwrapped, method_name)()[list(self._get_indices(indices))])
        call = getattr(self.vector_env.unwrapped, "call", None)  # it exists only if the opponent is a policy
        if call is None:
            raise NotImplementedError("the slots of a NativeVecEnv have no methods: use its vector_env")
        results = call(method_name, *args, **kwargs)
        return [results[slot] for slot in self._get_indices(indices)]

    def env_is_wrapped(self, wrapper_class: Any, indices: VecEnvIndices = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]


def _by_slot(info: dict[str, Any], slots: int) -> list[dict[str, Any]]:
    infos: list[dict[str, Any]] = [{} for _ in range(slots)]
    everywhere = np.ones(slots, np.bool_)
    for key, values in info.items():
        if key[0] == "_":  # Gymnasium's mask of the slots that have a key
            continue
        if isinstance(values, dict):
            rows = _by_slot(values, slots)
        else:
            rows = values.tolist() if values.ndim == 1 else values
        mask = info.get(f"_{key}", everywhere).tolist()
        for slot_info, value, present in zip(infos, rows, mask, strict=True):
            if present:
                slot_info[key] = value
    return infos
