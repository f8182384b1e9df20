import gymnasium as gym
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode
from support.common import PD

SETTINGS = [
    {"game": "prisoners-dilemma", "opponent": "generous-tft", "rounds": 4},
    {
        "game": "unfair",
        "opponent": ["grim", "random", "wsls,noise=0.2"],
        "seat": 1,
        "memory": 3,
        "continuation": 0.8,
    },
    {"game": "rock-paper-scissors", "opponent": "cycle,noise=0.3", "memory": 0, "rounds": 3},
    {"game": "ultimatum", "opponent": "human", "rounds": 5},
    {"game": "ultimatum", "opponent": "haggler,noise=0.2", "seat": 1, "continuation": 0.7},
    {"game": "trust", "opponent": "grudger,noise=0.3", "rounds": 4},
    {"game": "trust", "opponent": "investor,noise=0.3", "seat": 1, "rounds": 4},
    {
        "game": "public-goods",
        "opponent": ["matcher,noise=0.2", "trigger"],
        "seat": 2,
        "memory": 2,
        "rounds": 5,
    },
    {"game": "volunteer", "opponent": "lineup,of=[random,cycle,matcher]", "continuation": 0.7},
]


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize("settings", SETTINGS)
def test_slots_play_as_single_environments_do(settings, mode):
    native = gym.make_vec("RegretEnvs/Matrix-v0", 5, autoreset_mode=mode, **settings)
    singles = gym.make_vec("RegretEnvs/Matrix-v0", 5, "sync", {"autoreset_mode": mode}, **settings)
    np.testing.assert_equal(native.reset(seed=7)[0], singles.reset(seed=7)[0])
    native.action_space.seed(0)
    for _ in range(60):
        actions = native.action_space.sample()
        (*ours, info), (*theirs, expected) = native.step(actions), singles.step(actions)
        np.testing.assert_equal(ours, theirs)
        np.testing.assert_equal(
            {key: info[key] for key in expected if key != "final_obs"},
            {key: expected[key] for key in expected if key != "final_obs"},
        )
        np.testing.assert_equal(list(info.get("final_obs", ())), list(expected.get("final_obs", ())))
        if mode is AutoresetMode.DISABLED and ours[2].any():
            np.testing.assert_equal(
                *(envs.reset(options={"reset_mask": ours[2]})[0] for envs in (native, singles))
            )


def trajectories(envs, seed):
    envs.reset(seed=seed)
    return np.array([envs.step(np.zeros(2, int))[1] for _ in range(64)]).T.tolist()


@pytest.mark.parametrize("mode", ["vector_entry_point", "async"])
def test_seeded_copies_repeat_and_unseeded_ones_diverge(mode):
    envs = gym.make_vec(PD, 2, mode, rounds=64)
    first, second = trajectories(envs, None)
    assert first != second
    assert trajectories(envs, 3) == trajectories(gym.make_vec(PD, 2, "sync", rounds=64), 3)
    envs.close()


@pytest.mark.parametrize("actions", [[0, 2], [0], [0.5, 1.0]])
def test_bad_actions_change_no_slot(actions):
    envs = gym.make_vec(PD, 2)
    envs.reset()
    with pytest.raises(ValueError, match="action"):
        envs.step(actions)
    assert envs.step([0, 0])[-1]["round"].tolist() == [0, 0]


def test_any_policy_can_be_the_opponent():
    envs = gym.make_vec(PD, 2, opponent="fictitious-play")
    envs.reset()
    assert envs.step([0, 1])[1].tolist() == [0, 1]


@pytest.mark.parametrize("settings", SETTINGS)
def test_the_single_environments_short_path_plays_as_the_general_loop_does(settings):
    short, general = (gym.make("RegretEnvs/Matrix-v0", **settings) for _ in range(2))
    general.unwrapped._has_short_path = False
    np.testing.assert_equal(short.reset(seed=3), general.reset(seed=3))
    short.action_space.seed(0)
    for _ in range(40):
        np.testing.assert_equal(*(env.unwrapped.situation() for env in (short, general)))
        np.testing.assert_equal(
            step := short.step(action := short.action_space.sample()), general.step(action)
        )
        if step[2]:
            np.testing.assert_equal(short.reset(), general.reset())
