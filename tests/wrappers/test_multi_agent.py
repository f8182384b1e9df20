import numpy as np
import pettingzoo
import pytest
from support.common import ULTIMATUM

from regret_envs import Cause
from regret_envs.wrappers import CertificateWrapper


def started(kind, env_id="RegretEnvs/Unfair-v0", **arguments):
    env = CertificateWrapper(pettingzoo.make(kind, env_id, **arguments))
    env.reset(seed=0)
    return env


def play_round(env, *actions):
    if isinstance(env, pettingzoo.ParallelEnv):
        infos = env.step(dict(zip(env.agents, actions, strict=True)))[-1]
    else:
        for action in actions:
            env.step(action)
        infos = env.infos
    return [info.get("certificate") for info in infos.values()]


@pytest.mark.parametrize("kind", ["parallel", "aec"])
def test_one_players_policy_is_the_others_distribution(kind):
    env = started(kind)
    env.declare([0.5, 0.5], [0, 1], agent="player_0")
    env.declare([0.75, 0.25], agent="player_1")
    first, second = play_round(env, 0, 1)
    assert (first["regret"], first["cause"], second["regret"]) == (1.375, Cause.BELIEF, 0.375)
    first, second = play_round(env, 0, 1)
    assert (first["regret"], first["has_opponent_policy"], second["regret"]) == (4, False, 5)


def test_the_turn_based_loop_shows_each_certificate_once():
    env, regrets = started("aec", rounds=3), {"player_0": [], "player_1": []}
    for agent in env.agent_iter():
        *_, terminated, _, info = env.last()
        regrets[agent] += [info["certificate"]["regret"]] if "certificate" in info else []
        if terminated:
            assert info["certificate_totals"]["regret"] == sum(regrets[agent])
        env.step(None if terminated else int(agent[-1]))
    assert regrets == {"player_0": [4] * 3, "player_1": [5] * 3}


def test_a_proposer_has_a_certificate_only_if_the_curve_was_declared():
    env = started("aec", ULTIMATUM)
    proposer, responder = play_round(env, 4, 0)
    assert (proposer, responder["regret"]) == (None, 40)
    env.declare(acceptance=np.arange(11) / 10, agent="responder")
    proposer, responder = play_round(env, 4, 0)
    assert (proposer["regret"], responder["regret"]) == pytest.approx((1, 24))


def test_the_parallel_responders_policy_implies_its_curve():
    env = started("parallel", ULTIMATUM)
    env.declare(np.eye(11)[3], agent="proposer")
    env.declare((np.eye(12)[2] + np.eye(12)[5]) / 2, agent="responder")
    proposer, responder = play_round(env, 3, 5)
    assert (proposer["regret"], responder["regret"]) == (15, 15)


def test_bad_use_is_named():
    with pytest.raises(ValueError, match="unknown agent"):
        started("parallel").declare([1, 0], agent="player_2")
    with pytest.raises(ValueError, match="finite-state"):
        CertificateWrapper(pettingzoo.make("parallel", ULTIMATUM), lookahead=True)
    with pytest.raises(ValueError, match="an action for each"):
        started("parallel").step({"player_0": 0})
