import dataclasses

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.wrappers import TimeLimit, TransformAction, TransformReward
from support.common import PD, ULTIMATUM
from support.players import BlackBox, Fixed

from regret_envs import Cause, ConfidenceBound, Situation, certify
from regret_envs.wrappers import CertificateWrapper, CountBelief


def started(env_id=PD, wrapper=None, **arguments):
    env = CertificateWrapper(gym.make(env_id, **arguments), **(wrapper or {}))
    env.reset(seed=0)
    return env


def test_a_certificate_can_be_made_again_from_its_own_copies():
    env = started()
    env.declare(policy=[0.25, 0.75], belief=[0.8, 0.2])
    found = env.step(1)[-1]["certificate"]
    again = certify(found.pop("payoffs"), found.pop("opponent_policy"), [0.8, 0.2], [0.25, 0.75])
    assert found == dataclasses.asdict(again) | {"played_regret": 0}
    assert found["bound"] == pytest.approx(1.250859, abs=1e-6)
    following = env.step(0)[-1]["certificate"]
    assert (following["has_policy"], following["has_belief"], following["regret"]) == (False, False, 1.5)


@pytest.mark.parametrize(
    ("opponent", "best", "lost"),
    [
        ("all-c", 100, 0),
        ("all-d", 20, 0),
        ("random", 60, 0),
        ("tft", 62, 38),
        ("grim", 62, 38),
        ("wsls", 62, 2),
        ("generous-tft", 62, 12.666667),
        ("extort", 48.706013, 20.706021),
    ],
)
def test_lookahead_regret_sums_to_what_defecting_loses(opponent, best, lost):
    env = started(opponent=opponent, wrapper={"lookahead": True})
    assert env.unwrapped.prospects.against_the_machine.best_return() == pytest.approx(best, abs=1e-6)
    totals = []
    for _ in range(300 if lost % 1 else 1):
        env.reset()
        totals.append([env.step(1)[-1] for _ in range(20)][-1]["certificate_totals"])
    losses = [total["lookahead_regret"] for total in totals]
    assert np.mean(losses) == pytest.approx(lost, abs=1e-6 + 4 * np.std(losses) / np.sqrt(len(losses)))
    assert {total["regret"] for total in totals} == {0}


def test_against_an_equaliser_lookahead_stays_finite_and_bounded():
    env = started(opponent="memory-one,p=[2/3,0,2/3,1/3]", rounds=200, wrapper={"lookahead": True})
    for round in range(200):
        env.declare([0.5, 0.5], [0.9, 0.1])
        found = env.step(round % 2)[-1]["lookahead_certificate"]
        assert 0 <= found["regret"] <= found["tight_bound"] + 1e-8 <= found["bound"] + 1e-8
        assert round > 100 or found["cause"] == Cause.NONE


def test_it_certifies_the_game_whatever_other_wrappers_do_to_rewards_and_time():
    env = CertificateWrapper(
        TimeLimit(TransformReward(gym.make(PD, opponent="tft"), lambda r: -r), 2), lookahead=True
    )
    env.reset()
    env.step(0)
    totals = env.step(0)[-1]["certificate_totals"]
    assert (totals["rounds"], totals["regret"], totals["lookahead_regret"]) == (2, 4, 0)


def test_a_wrapper_that_changes_the_action_is_refused():
    env = CertificateWrapper(TransformAction(gym.make(PD), lambda action: 1 - action, None))
    env.reset()
    with pytest.raises(ValueError, match="changed the action"):
        env.step(0)


def test_an_impossible_action_changes_nothing():
    env = started()
    env.declare(policy=[1, 0])
    with pytest.raises(ValueError, match="probability 0"):
        env.step(1)
    with pytest.raises(ValueError, match="belief"):
        env.declare(policy=[0, 1], belief=[2, 0])
    info = env.step(0)[-1]
    assert (info["round"], info["certificate"]["has_policy"]) == (0, True)


def test_the_proposer_declares_a_curve():
    env = started(ULTIMATUM)
    env.declare(np.eye(11)[4], np.arange(11) / 10)
    assert env.step(4)[-1]["certificate"]["bound"] == pytest.approx(636.219902, abs=1e-6)


def test_the_responder_may_declare_its_whole_curve():
    env = started(ULTIMATUM, seat=1, opponent="offer,amount=30")
    env.declare(acceptance=np.arange(11) / 10)
    assert env.step(0)[-1]["certificate"]["regret"] == pytest.approx(21)


def test_a_policy_as_the_opponent_is_certified_too():
    env = started(opponent=Fixed([0.25, 0.75], [1, 0]))
    env.declare(policy=[0.5, 0.5])
    info = env.step(0)[-1]
    assert (info["certificate"]["regret"], info["opponent_certificate"]["regret"]) == (0.625, 0.375)
    assert not started(opponent=BlackBox()).step(0)[-1]["certificate"]["has_opponent_policy"]
    with pytest.raises(ValueError, match="finite-state"):
        started(opponent="hedge", wrapper={"lookahead": True})


def test_the_confidence_bound_uses_only_earlier_rounds_of_the_episode():
    env = started("RegretEnvs/Chicken-v0", opponent="random,p=0.9", rounds=80, wrapper={"confidence": 0.9})
    for _ in range(2):
        evidence = ConfidenceBound([[3, 2], [4, 0]], 0.9)
        for _ in range(80):
            env.declare([0.1, 0.9])
            info = env.step(1)[-1]
            assert info["confidence_bound"] == evidence.bound([0.1, 0.9])
            evidence.observe(1, info["opponent_action"])
        assert (info["confidence_context"], info["drift_alarm"]) == ("last-round", False)
        env.reset()


def test_the_count_belief_is_the_one_that_the_agent_saw():
    env = CertificateWrapper(CountBelief(gym.make(PD, opponent="all-c")))
    seen = [env.reset()[0][-2:]]
    for _ in range(3):
        observation, *_, info = env.step(0)
        assert info["certificate"]["prediction_error"] == pytest.approx(1.25 * seen[-1][1])
        seen.append(observation[-2:])
    assert [belief[0] for belief in seen] == pytest.approx([1 / 2, 1 / 2, 3 / 4, 5 / 6])


class Bandit(gym.Env):
    action_space, observation_space = gym.spaces.Discrete(3), gym.spaces.Discrete(1)

    def reset(self, *, seed=None, options=None):
        return 0, {}

    def step(self, action):
        return 0, 0.0, True, False, {}

    def situation(self, agent=None):
        return Situation([[0, 1], [0, 4], [1, 1]], [0.5, 0.5])


def test_anyones_environment_can_be_wrapped():
    env = CertificateWrapper(Bandit())
    env.reset()
    assert env.step(0)[-1]["certificate_totals"]["regret"] == 1.5
    envs = CertificateWrapper(gym.vector.SyncVectorEnv([Bandit] * 2))
    envs.reset()
    assert envs.step([1, 2])[-1]["certificate"]["regret"].tolist() == [0, 1]
    with pytest.raises(ValueError, match="situation"):
        CertificateWrapper(gym.make("CartPole-v1"))
