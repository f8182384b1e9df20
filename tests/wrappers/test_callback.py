from functools import partial

import gymnasium as gym
import numpy as np
import pytest
import torch
from sb3_contrib import RecurrentPPO
from stable_baselines3 import A2C, DQN, PPO
from stable_baselines3.common.callbacks import EvalCallback
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv, VecFrameStack, VecNormalize
from support.common import EIGHT, PD
from support.wrappers import Twice, Weather
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from regret_envs.wrappers import CertificateCallback, CertificateWrapper, CountBelief, NativeVecEnv

MAKERS = [partial(gym.make, f"regret_envs:{PD}", opponent="generous-tft", rounds=7)] * 2
ENVIRONMENTS = {
    "native": lambda: NativeVecEnv(PD, 2, opponent="generous-tft", rounds=7),
    "dummy": lambda: DummyVecEnv(MAKERS),
    "subprocesses": lambda: SubprocVecEnv(MAKERS),
    "normalised": lambda: VecNormalize(ENVIRONMENTS["native"]()),
    "stacked": lambda: VecFrameStack(DummyVecEnv(MAKERS), 3),
}
MODELS = {
    "ppo": partial(PPO, "MlpPolicy", n_steps=32, batch_size=64, learning_rate=0.01),
    "a2c": partial(A2C, "MlpPolicy", n_steps=16, learning_rate=0.01),
    "recurrent": partial(
        RecurrentPPO, "MlpLstmPolicy", n_steps=32, batch_size=64, n_epochs=2, learning_rate=0.01
    ),
    "dqn": partial(DQN, "MlpPolicy", learning_starts=50, train_freq=1),
}


class Checked(CertificateCallback):
    def _on_rollout_end(self):
        super()._on_rollout_end()
        chances = np.take_along_axis(self.latest["policy"], self.latest["action"][..., None], axis=2)[..., 0]
        np.testing.assert_allclose(chances, np.exp(self.model.rollout_buffer.log_probs), atol=1e-5)


@pytest.mark.parametrize(
    ("model", "env"), [*(("ppo", env) for env in ENVIRONMENTS), ("a2c", "dummy"), ("recurrent", "normalised")]
)
def test_the_policy_is_the_one_that_stable_baselines_sampled_from(model, env):
    vector, callback = ENVIRONMENTS[env](), Checked()
    MODELS[model](vector, seed=0).learn(256, callback)
    vector.close()
    assert callback.curve[-1]["timesteps"] == 256


def test_dqns_policy_matches_its_sampled_frequencies():
    chances, actions = [], []

    class Kept(CertificateCallback):
        def _log(self, *arguments):
            chances.extend(self.latest["policy"][..., 1].ravel())
            actions.extend(self.latest["action"].ravel())

    settings = {"learning_starts": 1000, "exploration_fraction": 0.5, "exploration_final_eps": 0.3, "seed": 0}
    DQN("MlpPolicy", NativeVecEnv(PD, 4, opponent="tft"), **settings).learn(12_000, Kept())
    chances, actions = np.array(chances), np.array(actions)
    assert len(chances) == 12_000
    for chosen in (chances < 0.5, chances == 0.5, chances > 0.5):
        # One draw decides whether all four environments explore, so they count as one.
        assert actions[chosen].mean() == pytest.approx(
            chances[chosen].mean(), abs=2 / np.sqrt(chosen.sum() / 4)
        )


@pytest.mark.parametrize("model", MODELS)
def test_training_is_unchanged(model):
    weights = [
        MODELS[model](ENVIRONMENTS["native"](), seed=0).learn(128, callback).policy.state_dict()
        for callback in (None, CertificateCallback())
    ]
    assert all(torch.equal(weights[0][name], weights[1][name]) for name in weights[0])


def test_the_native_environment_trains_as_separate_ones_do():
    first, second = (
        MODELS["ppo"](ENVIRONMENTS[env](), seed=0).learn(128).policy for env in ("native", "dummy")
    )
    assert np.array_equal(first.parameters_to_vector(), second.parameters_to_vector())


def test_means_reach_tensorboard_and_the_counts_are_the_belief(tmp_path):
    callback = CertificateCallback()
    env = NativeVecEnv(PD, 2, [CountBelief], opponent="tft", rounds=8)
    MODELS["ppo"](env, tensorboard_log=tmp_path).learn(128, callback)
    events = EventAccumulator(str(tmp_path / "PPO_1")).Reload()
    for name in ("regret", "prediction_error", "episode_lookahead_regret"):
        logged = [event.value for event in events.Scalars(f"certificate/{name}")]
        assert logged == pytest.approx([row[name] for row in callback.curve])
    assert callback.curve[0]["episode_regret"] == pytest.approx(8 * callback.curve[0]["regret"])


def test_only_whole_episodes_are_summed_however_training_is_resumed_or_interrupted():
    def env():
        return NativeVecEnv(
            PD, 1, [gym.wrappers.vector.RecordEpisodeStatistics], game='matrix,payoffs="1,1;1,1"'
        )

    callback, later = CertificateCallback(), CertificateCallback()
    model = PPO("MlpPolicy", env(), n_steps=30, batch_size=30, n_epochs=1).learn(30, callback)
    model.learn(60, later, reset_num_timesteps=False)
    model.set_env(env())
    model.learn(30, callback, reset_num_timesteps=False)
    model.learn(150, [callback, EvalCallback(model.get_env(), eval_freq=47, n_eval_episodes=1, warn=False)])
    returns = [row["episode_reward"] for row in callback.curve + later.curve if "episode_reward" in row]
    assert len(returns) >= 6
    assert set(returns) == {20}


def test_an_array_that_the_environment_changes_in_place_is_read_in_time():
    callback = CertificateCallback()
    PPO("MlpPolicy", Weather(), n_steps=4, batch_size=4).learn(4, callback)
    takes_it = callback.latest["policy"][:, 0, 1]
    assert callback.latest["regret"][:, 0] == pytest.approx([takes_it[0], *(4 * (1 - takes_it[1:]))])


def test_several_rounds_in_one_step_are_refused():
    with pytest.raises(ValueError, match="several rounds"):
        PPO("MlpPolicy", Twice(gym.make(PD)), n_steps=32, batch_size=32).learn(32, CertificateCallback())


@pytest.mark.parametrize("kind", ["native", "dummy", pytest.param("subprocesses", marks=pytest.mark.slow)])
def test_avoidable_regret_is_the_wrappers(kind):
    rules = {"game": "chicken,swap=all", "opponent": EIGHT, "rounds": 5}
    makers = [partial(gym.make, f"regret_envs:{PD}", **rules)] * 2
    vector = (
        NativeVecEnv(PD, 2, **rules)
        if kind == "native"
        else (DummyVecEnv if kind == "dummy" else SubprocVecEnv)(makers)
    )
    callback = CertificateCallback(avoidable=True)
    MODELS["a2c"](vector, seed=0).learn(32, callback)
    vector.close()
    envs = CertificateWrapper(gym.make_vec(PD, 2, autoreset_mode="SameStep", **rules), avoidable=True)
    envs.reset(seed=0)
    regrets = []
    for policy, actions in zip(callback.latest["policy"], callback.latest["action"], strict=True):
        envs.declare(policy)
        regrets.append(envs.step(actions)[-1]["avoidable_certificate"]["regret"])
    np.testing.assert_allclose(callback.latest["avoidable_regret"], regrets, atol=1e-6)
    assert callback.curve[0]["episode_avoidable_regret"] == pytest.approx(np.sum(regrets[:15]) / 6)


def test_avoidable_regret_needs_episodes_from_their_start():
    model = MODELS["a2c"](ENVIRONMENTS["native"](), seed=0).learn(32)
    with pytest.raises(ValueError, match="set_env"):
        model.learn(32, CertificateCallback(avoidable=True), reset_num_timesteps=False)
    model.set_env(model.get_env())
    model.learn(32, callback := CertificateCallback(avoidable=True), reset_num_timesteps=False)
    assert callback.curve[0]["avoidable_regret"] == callback.curve[0]["lookahead_regret"]
