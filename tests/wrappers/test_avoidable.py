import gymnasium as gym
import numpy as np
import pettingzoo
import pytest
from support import by_hand
from support.common import EIGHT, PD, THRESHOLDS, ULTIMATUM, members
from support.players import Fixed

from regret_envs import make_game
from regret_envs.wrappers import CertificateWrapper


def test_each_step_agrees_with_a_search_over_histories():
    env = CertificateWrapper(gym.make(PD, opponent=EIGHT, rounds=4), avoidable=True)
    pool, payoffs, rng = members(EIGHT), make_game("prisoners-dilemma").payoffs(0), np.random.default_rng(0)
    for seed in range(6):
        env.reset(seed=seed)
        history, total = [], 0.0
        for _ in range(4):
            env.declare(policy := rng.dirichlet([1, 1]))
            info = env.step(int(rng.integers(2)))[-1]
            values, certificate = (
                by_hand.bayes_values(payoffs, pool, history, 4),
                info["avoidable_certificate"],
            )
            assert certificate["regret"] == pytest.approx(values.max() - policy @ values)
            assert certificate["opponent_policy"] == pytest.approx(by_hand.prediction(pool, history))
            assert certificate.keys() == info["certificate"].keys()
            history.append((info["action"], info["opponent_action"]))
            total += certificate["regret"]
        assert info["certificate_totals"]["avoidable_regret"] == pytest.approx(total)


def test_against_one_opponent_it_is_lookahead_regret():
    env = CertificateWrapper(gym.make(PD, opponent="generous-tft"), lookahead=True, avoidable=True)
    env.reset(seed=0)
    for step in range(20):
        env.declare([0.3, 0.7], [0.6, 0.4])
        info = env.step(step % 2)[-1]
        np.testing.assert_equal(info["avoidable_certificate"], info["lookahead_certificate"])


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
@pytest.mark.parametrize("kind", ["vector_entry_point", "sync"])
@pytest.mark.parametrize(
    ("env_id", "pool", "seat"),
    [(PD, EIGHT, 0), (ULTIMATUM, THRESHOLDS, 0), (ULTIMATUM, ["haggler", "offer,amount=50", "random"], 1)],
)
def test_a_vector_slot_is_certified_as_a_single_environment(env_id, pool, seat, kind, mode):
    rules = {"opponent": pool, "seat": seat, "rounds": 4, "continuation": 0.8}
    how = {"vector_kwargs": {"autoreset_mode": mode}} if kind == "sync" else {"autoreset_mode": mode}
    envs = CertificateWrapper(gym.make_vec(env_id, 3, kind, **how, **rules), avoidable=True)
    singles = [CertificateWrapper(gym.make(env_id, **rules), avoidable=True) for _ in range(3)]
    envs.reset(seed=5)
    envs.action_space.seed(0)
    for slot, env in enumerate(singles):
        env.reset(seed=5 + slot)
    ended = np.zeros(3, bool)
    for _ in range(20):
        resetting = ended & (mode == "NextStep")
        _, _, ended, _, info = envs.step(actions := envs.action_space.sample())
        assert info["_avoidable_certificate"].tolist() == (~resetting).tolist()
        for slot in np.flatnonzero(info["_avoidable_certificate"]):
            *_, over, _, own = singles[slot].step(actions[slot])
            for name, value in own["avoidable_certificate"].items():
                assert info["avoidable_certificate"][name][slot] == pytest.approx(value)
            if over:
                total = own["certificate_totals"]["avoidable_regret"]
                assert info["certificate_totals"]["avoidable_regret"][slot] == pytest.approx(total)
                singles[slot].reset()


def test_its_sum_is_what_an_agent_loses_against_the_bayes_optimal_return():
    envs = CertificateWrapper(gym.make_vec(ULTIMATUM, 4000, opponent=THRESHOLDS), avoidable=True)
    envs.reset(seed=0)
    envs.action_space.seed(0)
    for _ in range(20):
        envs.declare(np.full((4000, 11), 1 / 11))
        info = envs.step(envs.action_space.sample())[-1]
    assert info["certificate_totals"]["avoidable_regret"].mean() == pytest.approx(1028.75 - 372.73, rel=0.02)


def test_it_needs_a_pool_and_every_round():
    for env in (gym.make(PD, opponent=Fixed()), pettingzoo.make("parallel", PD)):
        with pytest.raises(ValueError, match="finite-state"):
            CertificateWrapper(env, avoidable=True)
    bare = gym.make(PD, opponent=EIGHT)
    bare.reset(seed=0)
    bare.step(0)
    env = CertificateWrapper(bare, avoidable=True)
    with pytest.raises(ValueError, match="could not see"):
        env.step(0)
    env.reset()
    assert "avoidable_certificate" in env.step(0)[-1]
