"""What the callback costs PPO, and what exact exploitability costs a training loop."""

import timeit
from collections.abc import Iterator
from functools import partial
from statistics import median

from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env

from regret_envs import exploitability
from regret_envs.agents import make_agent
from regret_envs.wrappers import CertificateCallback, NativeVecEnv

from .timing import compare, limit

PD, STEPS = "RegretEnvs/PrisonersDilemma-v0", 6400


def measure() -> Iterator[str]:
    for native, name in ((True, "NativeVecEnv"), (False, "DummyVecEnv")):
        ours, peer = partial(_learn, native, True), partial(_learn, native, False)
        yield compare(f"PPO on {name}, with the callback / without", ours, peer, 0.9, turns=15, seconds=0.01)
    yield limit("exploitability of two memory-one networks, 20 rounds", _exploitability_ms(), "ms", 50)


def _exploitability_ms() -> float:
    networks = [make_agent("ppo,steps=640", seat=seat) for seat in (0, 1)]
    times = timeit.repeat(lambda: exploitability("prisoners-dilemma", *networks), number=1, repeat=21)  # type: ignore[arg-type]
    return 1000 * median(times)


def _learn(native: bool, certified: bool) -> int:
    env = (
        NativeVecEnv(PD, 16, opponent="tft")
        if native
        else make_vec_env(PD, 16, env_kwargs={"opponent": "tft", "render_mode": None})
    )
    model = PPO("MlpPolicy", env, n_steps=40, batch_size=320, n_epochs=4, seed=0, device="cpu")
    model.learn(STEPS, CertificateCallback() if certified else None)
    return STEPS
