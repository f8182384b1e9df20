from contextlib import nullcontext

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from sb3_contrib import RecurrentPPO
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.vec_env import VecNormalize
from support.common import PD, played, view_after

from regret_envs.agents import make_agent
from regret_envs.wrappers import NativeVecEnv


@pytest.mark.slow
@pytest.mark.parametrize(
    ("agent", "least"),
    [("ppo", 62), ("q-learning", 62), ("dqn", 61), ("a2c", 60), ("recurrent-ppo,steps=10000", 59)],
)
def test_each_baseline_learns_to_cooperate_with_tit_for_tat(agent, least):
    row = played(agents=agent, opponents="tft", episodes=5).summary.iloc[0]
    assert row["return"] >= least
    assert row["informed"]


def test_ppo_offers_half_and_its_belief_is_the_counts():
    rows = played(agents="ppo,belief=counts", games="ultimatum", episodes=5).rounds
    assert (rows.action == 5).mean() > 0.95
    assert rows.belief[0].tolist() == [0.5] * 11
    assert rows.belief[1][rows.action[0]] == (0.75 if rows.opponent_action[0] else 0.25)


def test_an_agent_is_informed_only_of_opponents_that_it_trained_on_under_any_name():
    spec = 'ppo,steps=640,train_on=[all-d,"memory-one,p=[1,0,1,0]",paper]'
    assert played(agents=spec, opponents=["tft", "grim", "random,p=0"]).summary.informed.tolist() == [
        True,
        False,
        True,
    ]


def test_train_saves_a_checkpoint_that_plays_and_a_curve(cli):
    status, out, _ = cli(
        "train", "--agent", "ppo,memory=2,belief=counts", "--opponent", "tft", "--out", "trained"
    )
    curve = pd.read_csv("trained/curve.csv")
    assert status == 0
    assert "sb3:trained/model.zip" in out
    assert curve.episode_lookahead_regret.iloc[0] > 10 > 0.5 > curve.episode_lookahead_regret.iloc[-1]
    assert curve.episode_regret.iloc[-1] == pytest.approx(38, abs=0.5)
    summary = played(agents="sb3:trained/model.zip", opponents=["tft", "all-c"]).summary
    assert (summary["return"][0], summary.informed.tolist()) == (62, [True, False])
    assert "exists already" in cli("train", "--out", "trained")[2]


def test_a_users_checkpoint_needs_and_uses_its_statistics():
    env = VecNormalize(NativeVecEnv(PD, 2, memory=2))
    model = PPO("MlpPolicy", env, n_steps=64, learning_rate=0.01, seed=0).learn(256)
    model.save("own.zip")
    env.save("statistics.pkl")
    with pytest.raises(ValueError, match="normalize="):
        make_agent("sb3:own.zip")
    single = gym.make(PD, memory=2, opponent="all-d")
    single.reset()
    inputs = model.policy.obs_to_tensor(env.normalize_obs(single.step(0)[0]))[0]
    expected = model.policy.get_distribution(inputs).distribution.probs.detach().numpy()[0]
    found = make_agent("sb3:own.zip,normalize=statistics.pkl").act(view_after([(0, 1)])).policy
    assert found == pytest.approx(expected, abs=1e-6)


def test_a_recurrent_checkpoint_carries_its_state_through_the_episode():
    model = RecurrentPPO(
        "MlpLstmPolicy", NativeVecEnv(PD, 2), n_steps=32, batch_size=64, learning_rate=0.01, seed=0
    )
    model.learn(64).save("lstm.zip")
    rows = played(agents="sb3:lstm.zip", episodes=3).rounds.query("episode == 2")
    from regret_envs.wrappers.sb3_policy import probabilities

    states, history = tuple(part[:, :1] * 0 for part in model._last_lstm_states.pi), []
    assert len(rows) == 20
    for row in rows.itertuples():
        expected, states = probabilities(model.policy, view_after(history).observation[None], 0, states, [0])
        np.testing.assert_allclose(row.policy, expected[0], atol=1e-5)
        history.append((row.action, row.opponent_action))


def test_a_checkpoint_of_another_algorithm_is_refused_by_name():
    from sb3_contrib import QRDQN

    QRDQN("MlpPolicy", gym.make(PD), buffer_size=10).save("other.zip")
    with pytest.raises(ValueError, match=r"QRDQN.*we can read checkpoints of PPO"):
        make_agent("sb3:other.zip")


def test_a_dqn_that_train_saved_plays_and_is_not_taken_to_have_been_told(cli):
    assert cli("train", "--agent", "dqn,steps=200", "--opponent", "tft", "--out", "trained")[0] == 0
    results = played(agents="sb3:trained/model.zip", opponents=["tft", "all-d"], told=["pool", "opponent"])
    assert (list(results.summary["episodes"]), len(results.finding_out)) == ([2] * 4, 0)


@pytest.mark.parametrize("norm_obs", [False, True])
def test_a_users_dqn_needs_statistics_only_if_its_observations_were_normalised(norm_obs):
    DQN("MlpPolicy", VecNormalize(NativeVecEnv(PD, 1), norm_obs=norm_obs), buffer_size=50).learn(30).save(
        "own"
    )
    with pytest.raises(ValueError, match="normalize=") if norm_obs else nullcontext():
        assert sum(make_agent("sb3:own.zip").act(view_after([])).policy) == 1


@pytest.mark.parametrize("dry_run", [[], ["--dry-run"]])
def test_statistics_that_do_not_fit_are_refused_before_play(cli, dry_run):
    PPO("MlpPolicy", NativeVecEnv(PD, 1)).save("own.zip")
    VecNormalize(NativeVecEnv(PD, 1, memory=2)).save("other.pkl")
    for statistics, reason in (("other.pkl", "do not fit"), ("own.zip", "VecNormalize.save")):
        status, _, error = cli(
            "run", "--game", "chicken", "--agent", f"sb3:own.zip,normalize={statistics}", *dry_run
        )
        assert status
        assert reason in " ".join(error.split())
