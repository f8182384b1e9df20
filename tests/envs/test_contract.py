"""What every id must do, bare and wrapped."""

import pickle
import subprocess
import sys

import gymnasium as gym
import numpy as np
import pettingzoo
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence
from support.common import IDS

from regret_envs import make_parallel_vec
from regret_envs.wrappers import CertificateWrapper

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::DeprecationWarning")
each_id = pytest.mark.parametrize("env_id", IDS)
bare_and_wrapped = pytest.mark.parametrize(
    "wrap", [lambda env: env, CertificateWrapper], ids=["bare", "wrapped"]
)


@each_id
@bare_and_wrapped
@pytest.mark.parametrize("seat", [0, 1])
def test_gymnasium_checks(env_id, wrap, seat):
    check_env(wrap(gym.make(env_id, seat=seat)))


@each_id
@bare_and_wrapped
def test_stable_baselines_checks(env_id, wrap):
    pytest.importorskip("stable_baselines3.common.env_checker").check_env(wrap(gym.make(env_id)))


@each_id
@bare_and_wrapped
def test_pettingzoo_checks(env_id, wrap):
    from pettingzoo.test import api_test, parallel_api_test, parallel_seed_test, seed_test

    api_test(wrap(pettingzoo.make("aec", env_id)), num_cycles=30)
    seed_test(lambda: wrap(pettingzoo.make("aec", env_id, continuation=0.9)), num_cycles=30)
    parallel_api_test(wrap(pettingzoo.make("parallel", env_id)), num_cycles=30)
    parallel_seed_test(lambda: wrap(pettingzoo.make("parallel", env_id, continuation=0.9)), num_cycles=30)


@each_id
def test_a_pickle_and_a_spec_give_the_same_environment(env_id):
    env = CertificateWrapper(gym.make(env_id, rounds=6), lookahead=True, confidence=0.9)
    remade = gym.make(env.spec)
    for each in (env, remade):
        each.reset(seed=3)
        each.step(1)
    copies = env, remade, pickle.loads(pickle.dumps(env))
    for _ in range(5):
        first, *others = (each.step(1) for each in copies)
        assert all(data_equivalence(first, other, exact=True) for other in others)


@each_id
@pytest.mark.parametrize("kind", ["aec", "parallel"])
def test_pettingzoo_environments_survive_pickling(env_id, kind):
    env = CertificateWrapper(pettingzoo.make(kind, env_id))
    env.reset(seed=0)
    copy = pickle.loads(pickle.dumps(env))
    for each in (env, copy):
        for _ in env.agents:
            infos = (
                each.step(1) or each.infos if kind == "aec" else each.step(dict.fromkeys(each.agents, 1))[-1]
            )
        assert "certificate" in infos[env.agents[1]]


def test_a_fresh_interpreter_loads_every_id_and_nothing_heavy():
    script = f"""
import sys, gymnasium, pettingzoo
for env_id in {IDS}:
    gymnasium.make("regret_envs:" + env_id).reset()
    pettingzoo.make("parallel", env_id).reset()
print([name for name in ("torch", "pandas", "matplotlib", "agents", "wrappers") if name in sys.modules])
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"


@each_id
def test_rendering(env_id):
    frames = {}
    for mode in ("ansi", "rgb_array"):
        env = gym.make(env_id, render_mode=mode)
        env.reset(seed=0)
        before = env.render()
        env.step(1)
        frames[mode] = env.render()
        assert not np.array_equal(before, frames[mode])
    assert "1 of 20 rounds" in frames["ansi"]
    assert (frames["rgb_array"].dtype, frames["rgb_array"].shape[2]) == (np.uint8, 3)


@pytest.mark.parametrize(
    "make",
    [
        gym.make,
        lambda env_id: gym.make_vec(env_id, 2),
        lambda env_id: gym.make_vec(env_id, 2, opponent="hedge"),
        lambda env_id: pettingzoo.make("parallel", env_id),
        lambda env_id: pettingzoo.make("aec", env_id),
        lambda env_id: make_parallel_vec(env_id, 2),
    ],
)
@bare_and_wrapped
def test_reset_refuses_options(make, wrap):
    env = wrap(make(IDS[0]))
    env.reset(options={})
    for options in ({"opponent": "grim"}, {"rounds": 5}):
        with pytest.raises(ValueError, match=f"has no option '{min(options)}'"):
            env.reset(options=options)


def test_so_does_the_adapter_for_stable_baselines():
    pytest.importorskip("stable_baselines3")
    from regret_envs.wrappers import NativeVecEnv

    envs = NativeVecEnv(IDS[0], 2)
    envs.set_options({"opponent": "grim"})
    with pytest.raises(ValueError, match="has no option 'opponent'"):
        envs.reset()
