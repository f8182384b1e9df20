"""What the callback costs PPO."""

from collections.abc import Iterator
from functools import partial

from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env

from regret_envs.wrappers import CertificateCallback, NativeVecEnv

from .timing import compare

PD, STEPS = "RegretEnvs/PrisonersDilemma-v0", 6400


def measure() -> Iterator[str]:
    for native, name in ((True, "NativeVecEnv"), (False, "DummyVecEnv")):
        ours, peer = partial(_learn, native, True), partial(_learn, native, False)
        yield compare(f"PPO on {name}, with the callback / without", ours, peer, 0.9, turns=15, seconds=0.01)


def _learn(native: bool, certified: bool) -> int:
    env = (
        NativeVecEnv(PD, 16, opponent="tft")
        if native
        else make_vec_env(PD, 16, env_kwargs={"opponent": "tft", "render_mode": None})
    )
    model = PPO("MlpPolicy", env, n_steps=40, batch_size=320, n_epochs=4, seed=0, device="cpu")
    model.learn(STEPS, CertificateCallback() if certified else None)
    return STEPS
