"""Under other people's wrappers a number is right, or there is an error."""

import gymnasium as gym
import numpy as np
import pettingzoo
import pytest
from gymnasium.utils.env_checker import data_equivalence
from support.common import PD
from support.players import BlackBox
from support.wrappers import Twice, Weather

from regret_envs import Situation
from regret_envs.wrappers import CertificateWrapper, CountBelief


@pytest.mark.parametrize("length", [{"rounds": 2}, {"max_episode_steps": 2}])
def test_a_step_that_only_resets_has_no_certificate(length):
    env = CertificateWrapper(gym.wrappers.Autoreset(gym.make(PD, opponent="all-c", **length)))
    env.reset()
    infos = [env.step(0)[-1] for _ in range(5)]
    assert ["certificate" in info for info in infos] == [True, True, False, True, True]
    assert infos[-1]["certificate_totals"]["regret"] == 4


def test_several_rounds_in_one_step_are_refused():
    env = CertificateWrapper(Twice(gym.make(PD)))
    envs = CertificateWrapper(gym.make_vec(PD, 2, "sync", wrappers=[Twice]))
    for each, action in ((env, 0), (envs, [0, 0])):
        each.reset()
        with pytest.raises(ValueError, match="several rounds"):
            [each.step(action) for _ in range(2)]


def test_supersuit_cannot_add_or_hide_rounds():
    supersuit = pytest.importorskip("supersuit")
    env = CertificateWrapper(supersuit.frame_skip_v0(pettingzoo.make("parallel", PD), 2))
    env.reset(seed=0)
    with pytest.raises(ValueError, match="several rounds"):
        env.step(dict.fromkeys(env.agents, 0))

    env = CertificateWrapper(supersuit.black_death_v3(pettingzoo.make("parallel", PD, rounds=4)))
    env.reset()
    totals = [env.step(dict.fromkeys(env.agents, 0))[-1] for _ in range(4)][-1]["player_0"][
        "certificate_totals"
    ]
    assert (totals["rounds"], totals["regret"]) == (4, 8)


def test_actions_must_start_at_zero():
    env = Weather()
    env.action_space = gym.spaces.Discrete(2, start=1)
    with pytest.raises(ValueError, match="start at 0"):
        CertificateWrapper(env)


def test_a_finished_environment_is_not_asked_for_its_situation():
    class Scheduled(Weather):
        def situation(self, agent=None):
            return Situation(self.payoffs, [[1, 0], [0, 1]][self.day])

        def step(self, action):
            return super().step(action)[0], 0.0, self.day == 2, False, {}

    envs = CertificateWrapper(gym.vector.SyncVectorEnv([Scheduled] * 2))
    envs.reset()
    assert [envs.step([0, 0])[-1]["certificate"]["regret"][0] for _ in range(5)] == [0, 4, 0, 0, 4]


def test_the_confidence_bound_survives_a_step_on_which_every_slot_resets():
    envs = CertificateWrapper(gym.make_vec(PD, 2, opponent="hedge", rounds=2), confidence=0.9)
    envs.reset()
    assert [envs.step([0, 0])[-1]["confidence_bound"][0] for _ in range(4)] == [2, 2, 0, 2]


@pytest.mark.parametrize("mode", ["vector_entry_point", "sync"])
def test_slots_do_not_share_an_opponents_memory(mode):
    envs = gym.make_vec(PD, 2, mode, opponent=BlackBox())
    envs.reset()
    assert [envs.step(np.zeros(2, int))[-1]["opponent_action"].tolist() for _ in range(3)] == [
        [0, 0],
        [0, 0],
        [1, 1],
    ]


@pytest.mark.parametrize("counted", [False, True])
def test_a_wrapper_that_deals_in_tensors_may_be_inside(counted):
    torch = pytest.importorskip("torch")

    def certificates(inner, actions):
        envs = gym.make_vec(PD, 2, opponent=["tft", "grim"], rounds=2)
        envs = CountBelief(envs) if counted else envs
        envs = CertificateWrapper(inner(envs), lookahead=True, confidence=0.9, avoidable=True)
        envs.reset(seed=0)
        infos = [envs.step(actions)[-1] for _ in range(5)]
        return [{key: info[key] for key in info if "certificate" in key} for info in infos]

    inner = gym.wrappers.vector.NumpyToTorch
    assert data_equivalence(
        certificates(inner, torch.tensor([0, 1])), certificates(lambda envs: envs, [0, 1])
    )


def test_so_may_one_around_a_single_environment():
    torch = pytest.importorskip("torch")
    env = gym.wrappers.NumpyToTorch(gym.make(PD, opponent=["all-c", "tft"]))
    env = CertificateWrapper(env, confidence=0.9, avoidable=True)
    env.reset(seed=0)
    assert env.step(torch.tensor(0))[-1]["certificate"]["regret"] == 2
