"""Networks that read the payoffs, and networks that train on regret."""

import json
import zipfile

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from gymnasium.vector import AutoresetMode
from stable_baselines3 import PPO
from support.common import EIGHT, PD, played, view_after

from regret_envs import DoesNotFit
from regret_envs.agents import make_agent
from regret_envs.agents.make import unprepared_agent
from regret_envs.agents.rl import trained
from regret_envs.agents.rl.rewards import TrainingReward
from regret_envs.certificate.scored import AVOIDABLE, LOOKAHEAD
from regret_envs.specs.build import build_games
from regret_envs.wrappers import NativeVecEnv
from regret_envs.wrappers.sb3_policy import probabilities

MATRIX, POOL = "RegretEnvs/Matrix-v0", ["all-c", "all-d", "tft"]
GENERAL = 'ppo,train_games=["generated,count=200"]'
TOLD = {"opponents": POOL, "told": "pool", "rounds": 5}


@pytest.fixture
def trainings(monkeypatch):
    configs, train = [], trained.train
    trained._network.cache_clear()
    monkeypatch.setattr(trained, "train", lambda config: configs.append(config) or train(config))
    return configs


@pytest.mark.parametrize("reward", ["points", "regret"])
def test_one_training_plays_unseen_tables_of_its_shape(reward, trainings):
    games = ["prisoners-dilemma,swap=all", "win-win,swap=all", "rock-paper-scissors"]
    agents = [f"{GENERAL},steps=100000,reward={reward},label=general", "hedge"]
    results = played(games=games, agents=agents, **TOLD | {"opponents": [*POOL, "cycle"]})
    own = results.summary.query("agent == 'general'")
    assert (len(trainings), own.game.nunique(), own.informed.any()) == (1, 8, False)
    # Play that ignores the payoffs scores 0 over a table's four relabellings.
    assert results.by_game.query("agent == 'general'").score.min() > 0.6


@pytest.mark.parametrize(
    ("regret", "centred", "expected"),
    [(None, True, [0.15, 0.15]), (None, False, [0.6, 0.8]), (LOOKAHEAD, True, [-0.4, -0.4])],
)
def test_rewards_are_scaled_by_the_episodes_own_table(regret, centred, expected):
    games = build_games(["prisoners-dilemma", 'matrix,payoffs="40,10;60,20"'])
    envs = gym.make_vec(
        MATRIX, 16, game=games, opponent="all-c", rounds=1, autoreset_mode=AutoresetMode.SAME_STEP
    )
    envs = TrainingReward(envs, games, 0, regret, centred)
    envs.reset(seed=0)
    for _ in range(3):  # each step ends an episode, and draws the next one's table
        _, rewards, _, _, info = envs.step(np.zeros(16, int))
        assert set(tables := info["final_info"]["table"]) == {0, 1}
        assert rewards == pytest.approx(np.take(expected, tables))


def test_it_trains_on_the_regret_on_which_it_is_scored(trainings):
    spec = "ppo,steps=1,reward=regret,train_on=[all-c,tft]"
    played(agents=spec, **TOLD)
    played("untold", agents=spec, opponents="tft")
    make_agent("ppo,steps=1,reward=regret", opponent=EIGHT)
    assert [config.regret for config in trainings] == [AVOIDABLE, LOOKAHEAD, AVOIDABLE]


@pytest.mark.parametrize("name", ["ppo", "a2c", "dqn"])
def test_regret_teaches_the_last_rounds_defection(name):
    summary = played(agents=f"{name},reward=regret,steps=8000", opponents="tft", rounds=5).summary
    assert summary.lookahead_regret.item() < 0.5


@pytest.mark.parametrize(
    "tables", [["--agent", f"{GENERAL},steps=1"], ["--agent", "ppo,steps=1", "--game", "generated,count=5"]]
)
def test_train_saves_a_checkpoint_that_records_that_it_sees_the_payoffs(cli, tables):
    tables = [tables[0], tables[1] + ",reward=regret", *tables[2:]]
    status, out, _ = cli("train", *tables, "--opponent", "pool,of=[all-c,tft]", "--out", "trained")
    assert (status, "avoidable regret" in out) == (0, True)
    assert pd.read_csv("trained/curve.csv").episode_avoidable_regret.item() > 0
    assert json.loads(zipfile.ZipFile("trained/model.zip").read("data"))["regret_envs"]["observe_payoffs"]
    agent, network = make_agent("sb3:trained/model.zip"), PPO.load("trained/model.zip").policy
    env = gym.make(MATRIX, game="unfair", observe_payoffs=True)
    expected = probabilities(network, env.reset()[0][None])[0][0]
    assert agent.act(view_after(game="unfair")).policy == pytest.approx(expected)
    assert not agent.caveats(view_after())
    with pytest.raises(ValueError, match="records that it sees the payoffs"):
        make_agent("sb3:trained/model.zip,observe_payoffs=false")


@pytest.mark.parametrize("seat", [0, 1])
def test_a_users_checkpoint_is_shown_what_it_saw_in_training(seat):
    seen = {"memory": 2, "observe_payoffs": True, "seat": seat}
    model = PPO("MlpPolicy", NativeVecEnv(MATRIX, 1, game="generated,count=3", **seen), seed=0)
    model.policy.action_net.weight.data *= 100  # so that its policy depends on every input
    model.save("own.zip")
    env = gym.make(MATRIX, game="unfair", opponent="all-d", **seen)
    env.reset()
    expected = probabilities(model.policy, env.step(0)[0][None])[0][0]
    agent = make_agent("sb3:own.zip,observe_payoffs=true", "chicken", seat=seat)
    assert agent.act(view_after([(0, 1)], "unfair", seat)).policy == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(
    ("option", "layout"),
    [
        (",observe_payoffs=true", "assumed 1 round of memory, the clock and the payoffs."),
        ("", "assumed 3 rounds of memory, the clock and no payoffs."),
    ],
)
def test_a_run_prints_the_layout_that_it_assumed(cli, option, layout):
    PPO("MlpPolicy", NativeVecEnv(PD, 1, observe_payoffs=True)).save("own.zip")
    status, out, errors = cli("run", "--game", "chicken", "--agent", f"sb3:own.zip{option}", "--dry-run")
    assert (status, layout in " ".join((out + errors).split())) == (0, True)


def test_a_users_checkpoint_has_a_score_where_the_pool_is_told():
    PPO("MlpPolicy", NativeVecEnv(PD, 1, opponent=POOL), seed=0).save("own.zip")
    results = played(agents="sb3:own.zip", episodes=20, **TOLD | {"told": ["pool", "nothing"]})
    board = results.leaderboard.set_index("told")
    assert board.informed.to_dict() == {"pool": False, "nothing": True}
    assert board.score["pool"] == pytest.approx(0, abs=0.15)  # a new network plays uniformly


@pytest.mark.parametrize(
    ("spec", "error", "cause"),
    [
        ("ppo,train_games=[ultimatum]", DoesNotFit, "no game of train_games has its shape"),
        ("ppo,train_games=[]", DoesNotFit, "no game of train_games"),
        ("ppo,train_games=[chiken]", ValueError, "chicken"),
        ("ppo,train_games=[generated,count=9]", ValueError, "put that spec in quotes"),
        ("ppo,reward=regrets", ValueError, "points, regret"),
    ],
)
def test_bad_options(spec, error, cause):
    with pytest.raises(error, match=cause):
        unprepared_agent(spec, "chicken", None, 0, 20, 0, 1.0)
