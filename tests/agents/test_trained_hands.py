"""Agents that train, in games of turns."""

import re

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
import torch
from sb3_contrib import MaskablePPO, RecurrentPPO
from stable_baselines3 import PPO
from support.common import played

from regret_envs import DoesNotFit, Strategy, exploitability, make_game, tabulate
from regret_envs.agents import make_agent
from regret_envs.agents.make import unprepared_agent
from regret_envs.wrappers import NativeVecEnv
from regret_envs.wrappers.sb3_policy import probabilities

KUHN, LEDUC = "RegretEnvs/KuhnPoker-v0", "RegretEnvs/LeducPoker-v0"
POOL = ["honest,noise=0.1", "bluffer,noise=0.1"]


def hands(env, count=30):
    """Each decision of random play: its information set, observation, mask, and whether it opens a hand."""
    env.action_space.seed(0)
    for seed in range(count):
        (observation, info), over, opens = env.reset(seed=seed), False, True
        while not over:
            yield env.unwrapped.information_set(), observation, info["action_mask"], opens
            observation, _, over, _, info = env.step(env.action_space.sample(info["action_mask"]))
            opens = False


@pytest.mark.parametrize("seat", [0, 1])
def test_a_maskable_checkpoint_plays_the_networks_own_masked_probabilities(seat):
    model = MaskablePPO("MlpPolicy", NativeVecEnv(LEDUC, 2, seat=seat), seed=0)
    model.policy.action_net.weight.data *= 100  # so that its policy depends on every input
    model.save("own.zip")
    machine = tabulate("sb3:own.zip", "leduc-poker", seat)
    for known, observation, mask, _ in hands(gym.make(LEDUC, seat=seat)):
        inputs = torch.as_tensor(observation).expand(3, -1)
        logs = model.policy.evaluate_actions(inputs, torch.arange(3), np.tile(mask, (3, 1)))[1]
        assert machine.policy[known] == pytest.approx(logs.exp().tolist(), abs=1e-5)
        assert not machine.policy[known][mask == 0].any()
    with pytest.raises(DoesNotFit, match="trained on another game"):
        make_agent("sb3:own.zip", "kuhn-poker")


def test_an_lstm_carries_its_state_through_the_hand():
    model = RecurrentPPO("MlpLstmPolicy", NativeVecEnv(KUHN, 1), seed=0)
    model.policy.action_net.weight.data *= 1000
    model.save("lstm.zip")
    machine, states = tabulate("sb3:lstm.zip", "kuhn-poker"), model._last_lstm_states.pi
    for known, observation, _, opens in hands(gym.make(KUHN)):
        expected, states = probabilities(model.policy, observation[None], 0, states, [opens])
        assert machine.policy[known] == pytest.approx(expected[0], abs=1e-5)


@pytest.mark.parametrize(
    ("agent", "game"),
    [
        ("maskable-ppo,steps=60000", "leduc-poker"),
        ("maskable-ppo,steps=60000,reward=regret", "leduc-poker"),
        ("q-learning,steps=30000", "leduc-poker"),
        ("ppo,steps=10000,reward=regret", "kuhn-poker"),
    ],
)
def test_it_learns_to_beat_the_pool_that_it_is_told(agent, game):
    board = played(agents=agent, games=game, opponents=POOL, told="pool", episodes=100).leaderboard
    assert (board.score.item() > 0.7, board.informed.item()) == (True, False)


def test_a_network_is_an_opponent_with_an_exact_best_reply():
    network = "maskable-ppo,steps=1"
    assert exploitability("leduc-poker", network, "nash").gaps[0] > 0.1
    rows = played(agents="nash", games="leduc-poker", opponents=network).rounds
    assert rows.query("role == 'agent'").lookahead_regret.notna().all()


def test_an_agent_is_informed_only_of_a_style_that_it_met():
    def is_informed(opponent):
        spec = "q-learning,train_on=[caller,timid]"
        return unprepared_agent(spec, "kuhn-poker", opponent, 1, 20, 0, 1.0).informed

    assert list(map(is_informed, ["caller", "timid", "honest", "timid,noise=0.1"])) == [
        True,
        True,
        False,
        False,
    ]
    # This one differs from `raiser` only after a check, which neither makes.
    side, policy = make_game("kuhn-poker").side(0), tabulate("raiser", "kuhn-poker").policy.copy()
    policy[side.round == 1] = 0.5
    assert unprepared_agent(
        "q-learning,train_on=[raiser]", "kuhn-poker", Strategy(policy), 1, 20, 0, 1.0
    ).informed


def test_train_saves_a_maskable_checkpoint(cli):
    agent, game = ["--agent", "maskable-ppo,steps=1,reward=regret"], ["--game", "leduc-poker"]
    status, out, errors = cli(
        "train", *agent, *game, "--opponent", "timid", "--opponent", "honest", "--out", "trained"
    )
    assert status == 0, errors
    assert re.search(r"has return \S+, lookahead regret \S+ and avoidable regret", " ".join(out.split()))
    # In chips, although the network is paid its regret. It loses, for it has hardly trained.
    assert -3 < pd.read_csv("trained/curve.csv").episode_reward.item() < 0
    assert "keep one" in cli("train", "--agent", "ppo,train_on=[grim]", "--opponent", "tft")[2]
    summary = played(
        agents="sb3:trained/model.zip", games="leduc-poker", opponents=["timid", "raiser"]
    ).summary
    assert summary.informed.tolist() == [True, False]


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ("ppo", "use maskable-ppo"),
        ("dqn", "use maskable-ppo"),
        ("sb3:plain.zip", "use maskable-ppo"),
        ("maskable-ppo,memory=2", "memory= is for repeated games"),
        ("maskable-ppo,belief=counts", "belief= is for repeated games"),
        ("maskable-ppo,train_games=[leduc-poker]", "train_games= is for repeated games"),
    ],
)
def test_what_has_no_meaning_in_poker_is_refused(spec, cause):
    PPO("MlpPolicy", NativeVecEnv(LEDUC, 1)).save("plain.zip")
    with pytest.raises(DoesNotFit, match=cause):
        make_agent(spec, "leduc-poker")
