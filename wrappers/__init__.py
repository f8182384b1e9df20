"""Wrappers that certify an environment's steps, and their counterparts for Stable-Baselines3."""

from typing import TYPE_CHECKING

from regret_envs import _lazy
from regret_envs.wrappers.certificate import CertificateWrapper
from regret_envs.wrappers.count_belief import CountBelief

if TYPE_CHECKING:
    from regret_envs.wrappers.sb3_callback import CertificateCallback
    from regret_envs.wrappers.sb3_env import NativeVecEnv
else:
    __getattr__ = _lazy.attributes(
        __name__, {"sb3_callback": "CertificateCallback", "sb3_env": "NativeVecEnv"}
    )

__all__ = ["CertificateCallback", "CertificateWrapper", "CountBelief", "NativeVecEnv"]
