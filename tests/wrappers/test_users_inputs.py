"""Other people's environments and arrays, as they really come."""

import warnings

import gymnasium as gym
import numpy as np
import pettingzoo
import pytest
from support.common import PD

from regret_envs import ConfidenceBound, Situation, certify
from regret_envs.wrappers import CertificateWrapper

TABLE = [[3, 0], [5, 1]]


class Shifting(gym.Env):
    """A test sets its table's width."""

    action_space, observation_space, width = gym.spaces.Discrete(2), gym.spaces.Discrete(1), 2

    def reset(self, *, seed=None, options=None):
        return 0, {}

    def step(self, action):
        return 0, float(action), False, False, {"opponent_action": self.width - 1}

    def situation(self, agent=None):
        return Situation([[0] * self.width, [1] * self.width], np.full(self.width, 1 / self.width))


class ShiftingPair(pettingzoo.ParallelEnv):
    possible_agents = agents = ("ann", "bob")
    width, situation, metadata = 2, Shifting.situation, {}

    def action_space(self, agent):
        return Shifting.action_space

    def reset(self, seed=None, options=None):
        return dict.fromkeys(self.agents, 0), {agent: {} for agent in self.agents}

    def step(self, actions):
        steps = [Shifting.step(self, action) for action in actions.values()]
        return tuple(dict(zip(actions, part, strict=True)) for part in zip(*steps, strict=True))


def played_once(env):
    return env.step(0)[-1] if isinstance(env, gym.Env) else env.step({"ann": 0, "bob": 0})[-1]["ann"]


@pytest.mark.parametrize("kind", [Shifting, ShiftingPair])
@pytest.mark.parametrize("across_a_reset", [False, True])
def test_a_table_may_change_but_not_under_a_confidence_bound(kind, across_a_reset):
    free, bounded = CertificateWrapper(kind()), CertificateWrapper(kind(), confidence=0.95)
    for env in (free, bounded):
        env.reset()
        played_once(env)
        env.env.width = 10
        if across_a_reset:
            env.reset()
    assert played_once(free)["certificate"]["regret"] == pytest.approx(1)
    with pytest.raises(ValueError, match="confidence bound needs one shape"):
        played_once(bounded)


@pytest.mark.parametrize(("kind", "whose"), [(Shifting, {}), (ShiftingPair, {"agent": "ann"})])
def test_a_table_that_changes_after_declare_is_an_error(kind, whose):
    env = CertificateWrapper(kind())
    env.reset()
    env.declare([1, 0], [0.5, 0.5], **whose)
    env.env.width = 10
    with pytest.raises(ValueError, match="changed its shape since declare"):
        played_once(env)


@pytest.mark.parametrize("moves", [(2, 0), (0, 2), (-1, 0)])
def test_a_move_outside_the_table_reaches_no_compiled_loop(moves):
    with pytest.raises(ValueError, match="action"):
        ConfidenceBound(TABLE).observe(*moves)


class Misdescribed(Shifting):
    def situation(self, agent=None):
        return Situation([[0, 100], [0, 100]], [0.5, 0.5])


@pytest.mark.parametrize(
    ("inner", "expected"),
    [(Misdescribed(), 1), (Shifting(), 0), (gym.wrappers.TransformReward(Shifting(), lambda reward: 9), 0)],
)
def test_a_reward_that_is_not_the_tables_gives_one_warning(inner, expected):
    env = CertificateWrapper(inner)
    env.reset()
    with warnings.catch_warnings(record=True) as warned:
        warnings.simplefilter("always")
        for action in (0, 1, 1):
            env.step(action)
    assert ["paid a reward" in str(each.message) for each in warned] == [True] * expected


def test_labels_and_masks_are_not_ignored():
    import pandas as pd

    with pytest.raises(ValueError, match="has the labels"):
        certify(TABLE, pd.Series({"D": 0.9, "C": 0.1}), None, [1, 0])
    with pytest.raises(ValueError, match="has the labels"):
        certify(pd.DataFrame(TABLE, index=["D", "C"]), [1, 0], None, [1, 0])
    with pytest.raises(ValueError, match="masked"):
        certify(TABLE, np.ma.array([0.9, 0.1], mask=[0, 1]), None, [1, 0])
    assert certify(TABLE, pd.Series({"C": 0.1, "D": 0.9}), None, [1, 0]).regret == pytest.approx(1.1)


@pytest.mark.parametrize("kind", ["float32", "float16", "bfloat16"])
def test_tensors_are_read_to_the_precision_of_their_type(kind):
    torch = pytest.importorskip("torch")
    policy = torch.tensor([0.3, 0.7], dtype=getattr(torch, kind), requires_grad=True)
    env = CertificateWrapper(gym.make(PD, opponent="all-c"))
    env.reset()
    env.declare(policy, policy)
    assert env.step(0)[-1]["certificate"]["regret"] == pytest.approx(0.6, abs=0.005)
    with pytest.raises(ValueError, match="sum"):
        env.declare(policy * 0.9)


def test_a_sum_that_is_fine_for_float16_is_not_for_float64():
    coarse = np.array([0.3, 0.6997], np.float16)
    assert certify(TABLE, [1, 0], None, coarse).regret == pytest.approx(0.6, abs=0.001)
    with pytest.raises(ValueError, match="sum"):
        certify(TABLE, [1, 0], None, coarse.astype(float))


def test_the_totals_say_how_many_rounds_were_in_hindsight():
    env = CertificateWrapper(pettingzoo.make("parallel", "RegretEnvs/MatchingPennies-v0", rounds=3))
    env.reset(seed=0)
    env.declare([0.5, 0.5], agent="player_0")
    for _ in range(3):
        infos = env.step({"player_0": 0, "player_1": 0})[-1]
    counts = "rounds", "has_policy", "has_belief", "has_opponent_policy"
    found = [[info["certificate_totals"][name] for name in counts] for info in infos.values()]
    assert found == [[3, 1, 0, 0], [3, 0, 0, 1]]
