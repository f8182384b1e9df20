import copy

import gymnasium as gym
import numpy as np
import pettingzoo
import pytest
from gymnasium.error import ResetNeeded
from support.common import PD, ULTIMATUM

from regret_envs import Game


def replies(env, seed=None, action=0):
    env.reset(seed=seed)
    return [env.step(action)[-1]["opponent_action"] for _ in range(env.unwrapped.rules.rounds)]


def test_an_observation_is_from_the_seats_own_side():
    env = gym.make("RegretEnvs/Unfair-v0", opponent="tft", seat=1, memory=2, rounds=4)
    assert env.reset(seed=0)[0].tolist() == [0, 0, 0, 0, 0, 0, 0, 0, 1, 0, 0]
    assert env.step(1)[1] == 0
    env.step(1)
    observation, reward, terminated, *_ = env.step(0)
    assert (observation.tolist(), reward, terminated) == ([1, 0, 0, 1, 0, 1, 0, 1, 1, 0.75, 1], 1, False)
    assert env.step(0)[1:4] == (5, True, False)


def test_a_responder_sees_the_offer():
    env = gym.make(ULTIMATUM, opponent="offer,amount=30", seat=1)
    assert env.reset()[0][-11:].tolist() == np.eye(11)[3].tolist()
    assert [env.step(answer)[1] for answer in (1, 0)] == [30, 0]


def test_a_table_of_any_shape():
    game = Game([[1, 2, 3], [4, 5, 6]], [[7, 8, 9], [10, 11, 12]])
    env = gym.make("RegretEnvs/Matrix-v0", game=game, seat=1, opponent="constant,action=1")
    env.reset()
    assert (env.action_space.n, env.step(2)[1]) == (3, 12)


def test_the_opponents_draws_do_not_depend_on_the_agent():
    env = gym.make(PD, rounds=600)
    assert replies(env, 5, action=0) == replies(env, 5, action=1) != replies(env, 6)


def test_unseeded_copies_diverge():
    env = gym.make(PD, rounds=64)
    env.reset()
    assert replies(copy.deepcopy(env)) != replies(env)


def test_continuation_gives_geometric_lengths():
    envs = gym.make_vec(PD, 20_000, rounds=200, continuation=0.75)
    envs.reset(seed=0)
    ends = np.array([envs.step(np.zeros(20_000, int))[2] for _ in range(60)])
    assert (ends.argmax(axis=0) + 1).mean() == pytest.approx(4, abs=0.1)


def test_a_pool_draws_one_member_for_each_episode():
    env = gym.make(PD, opponent=["all-c", "all-d"], rounds=5)
    totals = [sum(replies(env, seed)) for seed in range(200)]
    assert set(totals) == {0, 5}
    assert 70 < totals.count(0) < 130


@pytest.mark.parametrize("action", [2, -1, 0.5, "C", None])
def test_a_bad_action_changes_nothing(action):
    env = gym.make(PD)
    expected = replies(env, 0)
    env.reset(seed=0)
    with pytest.raises(ValueError, match="action must be a whole number from 0 to 1"):
        env.step(action)
    assert [env.step(0)[-1]["opponent_action"] for _ in range(20)] == expected


@pytest.mark.parametrize(
    ("make", "action"),
    [
        (lambda: gym.make(PD, rounds=1), 0),
        (lambda: gym.make_vec(PD, 1, rounds=1, autoreset_mode="Disabled"), [0]),
        (lambda: pettingzoo.make("parallel", PD, rounds=1), {"player_0": 0, "player_1": 0}),
    ],
)
def test_a_step_needs_a_running_episode(make, action):
    env = make()
    with pytest.raises(ResetNeeded, match="reset"):
        env.step(action)
    env.reset()
    env.step(action)
    with pytest.raises(ResetNeeded, match="over"):
        env.step(action)


@pytest.mark.parametrize(
    "bad", [{"rounds": 0}, {"rounds": 10**9}, {"memory": 10**6}, {"seat": 2}, {"pie": 10}, {"round": 3}]
)
def test_bad_arguments_are_named(bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        gym.make(PD, **bad)


def test_only_a_responder_sees_the_other_move_first():
    for env_id, hidden in ((PD, True), (ULTIMATUM, False)):
        env, seen = pettingzoo.make("aec", env_id), []
        for action in (0, 1):
            env.reset()
            env.step(action)
            seen.append(env.last()[0].tolist())
        assert (seen[0] == seen[1]) is hidden


@pytest.mark.parametrize(("least", "rewards"), [(4, [60, 40]), (5, [0, 0]), (11, [0, 0])])
def test_the_parallel_responder_names_its_least_offer(least, rewards):
    env = pettingzoo.make("parallel", ULTIMATUM)
    env.reset()
    assert list(env.step({"proposer": 4, "responder": least})[1].values()) == rewards
