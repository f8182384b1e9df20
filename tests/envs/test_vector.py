import gymnasium as gym
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode
from support.common import PD

from regret_envs.agents import Decision
from regret_envs.wrappers import CertificateWrapper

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
    {"game": "chicken", "opponent": "generous-tft", "rounds": 3, "continuation": 0.8, "clock": False},
    {"game": "chicken,sequential=true", "seat": 1, "rounds": 3, "clock": False},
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


class Batched:
    """Leans to an action that depends on the history, and notes the size of each batch."""

    def __init__(self):
        self.batches = []

    def act(self, view):
        weights = 1 + (np.arange(len(view.payoffs)) == sum(map(sum, view.history)) % len(view.payoffs))
        return Decision(weights / weights.sum())

    def act_batch(self, views):
        self.batches.append(len(views))
        return [self.act(view) for view in views]


AGAINST_A_POLICY = [
    {"game": game, "seat": seat, "opponent": Batched(), "rounds": 4, "continuation": 0.8}
    for game, seat in [("chicken", 0), ("ultimatum", 0), ("ultimatum", 1), ("volunteer", 1)]
]


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize("settings", SETTINGS + AGAINST_A_POLICY)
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
        if mode is AutoresetMode.DISABLED and (ended := ours[2] | ours[3]).any():
            np.testing.assert_equal(
                *(envs.reset(options={"reset_mask": ended})[0] for envs in (native, singles))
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


@pytest.mark.parametrize("certified", [False, True])
@pytest.mark.parametrize(
    ("game", "seat", "views"), [("chicken", 0, 6), ("ultimatum", 0, 66), ("ultimatum", 1, 6)]
)
def test_a_policy_is_asked_once_a_step_for_the_whole_batch(game, seat, views, certified):
    policy = Batched()
    envs = gym.make_vec(PD, 6, game=game, seat=seat, opponent=policy, rounds=3)
    envs = CertificateWrapper(envs) if certified else envs
    envs.reset(seed=0)
    for _ in range(3 + 1 + 3):
        envs.step(np.zeros(6, int))
    assert policy.batches == [views] * 6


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
        if step[2] or step[3]:
            np.testing.assert_equal(short.reset(), general.reset())
