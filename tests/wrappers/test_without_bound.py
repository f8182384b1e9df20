"""`bound=False` keeps some fields, to the last bit. A short path keeps all that the long one gives."""

from functools import partial

import gymnasium as gym
import numpy as np
import pettingzoo
import pytest
from support.common import EIGHT, PD, PUBLIC_GOODS, ULTIMATUM

from regret_envs import Softmax, certify, make_parallel_vec
from regret_envs.certificate.certifying import certify_batch
from regret_envs.certificate.references import NoReference
from regret_envs.wrappers import CertificateWrapper
from regret_envs.wrappers.trainer_logs import SeatLog

KEPT = {"regret", "belief_regret", "action_regret", "played_regret", "cause", "payoffs", "opponent_policy"}
KEPT |= {"has_policy", "has_belief", "has_opponent_policy"}
OF_THE_BOUND = [
    "prediction_error",
    "policy_error",
    "policy_mismatch",
    "lipschitz",
    "bound",
    "dominant",
    "bound_valid",
]
GAMES = [
    (PD, {"opponent": EIGHT}),
    (PD, {"game": "generated,count=5", "opponent": EIGHT}),
    (ULTIMATUM, {}),
    (PUBLIC_GOODS, {"opponent": "matcher,noise=0.1"}),
    (PD, {"game": "rock-paper-scissors,swap=all"}),
]
RULES = {"rounds": 3, "continuation": 0.9}


def without_the_bound(info):
    return {
        key: without_the_bound(value) if isinstance(value, dict) else value
        for key, value in info.items()
        if key.endswith("confidence_bound") or not key.endswith(tuple(OF_THE_BOUND))
    }


def infos(env, steps=8):
    """Of random play, in which the policy or the belief is sometimes left out."""
    rng, batch, base = (
        np.random.default_rng(0),
        np.shape(np.ones(getattr(env, "num_envs", ()))),
        env.unwrapped,
    )
    sides = base.sides if isinstance(env, pettingzoo.ParallelEnv) else {None: base.side}
    env.reset(seed=0)
    for step in range(steps):
        for agent, side in sides.items():
            policy = rng.dirichlet([1] * side.actions, batch)
            belief = rng.dirichlet([1] * side.other_actions, batch + side.mu_shape[:-1])
            whose = {"agent": agent} if agent else {}
            env.declare(None if step == 4 else policy, None if step == 5 else belief, **whose)
        actions = {agent: rng.integers(side.actions, size=batch)[()] for agent, side in sides.items()}
        *_, terminated, _, info = env.step(actions.get(None, actions))
        yield info
        if not batch and (terminated is True or getattr(env, "agents", None) == []):
            env.reset()


@pytest.mark.parametrize(
    "options", [{}, {"lookahead": True, "avoidable": True, "values": True, "confidence": 0.9}]
)
@pytest.mark.parametrize("make", [gym.make, partial(gym.make_vec, num_envs=150)])
@pytest.mark.parametrize(("env_id", "rules"), GAMES)
def test_one_seat_keeps_the_same_values(env_id, rules, make, options):
    full, lean = (
        CertificateWrapper(make(env_id, **rules, **RULES), bound=b, **options) for b in (True, False)
    )
    for whole, part in zip(infos(full), infos(lean), strict=True):
        np.testing.assert_equal(part, without_the_bound(whole))
        assert {key for key in part["certificate"] if key[0] != "_"} - {"confidence_bound"} == KEPT


@pytest.mark.parametrize(
    "make", [partial(pettingzoo.make, "parallel"), partial(make_parallel_vec, num_envs=150)]
)
@pytest.mark.parametrize("game", ["chicken", "generated,count=5", "ultimatum", "volunteer"])
def test_every_seat_keeps_the_same_values(game, make):
    full, lean = (CertificateWrapper(make(PD, game=game, **RULES), bound=b) for b in (True, False))
    for whole, part in zip(infos(full), infos(lean), strict=True):
        np.testing.assert_equal(part, without_the_bound(whole))


@pytest.mark.parametrize("bound", [True, False])
@pytest.mark.parametrize(
    ("make", "inner"),
    [(gym.make, gym.Wrapper), (partial(gym.make_vec, num_envs=150), gym.vector.VectorWrapper)],
)
@pytest.mark.parametrize(("env_id", "rules"), GAMES)
def test_a_short_path_gives_what_the_long_one_does(env_id, rules, make, inner, bound):
    short = CertificateWrapper(make(env_id, **rules, **RULES), bound=bound)
    long = CertificateWrapper(inner(make(env_id, **rules, **RULES)), bound=bound)
    np.testing.assert_equal(list(infos(short)), list(infos(long)))


def test_a_short_path_gives_what_the_long_one_does_in_poker():
    pytest.importorskip("pyspiel")

    def played(inner):
        env = CertificateWrapper(inner(gym.make("RegretEnvs/LeducPoker-v0", opponent="bluffer,noise=0.3")))
        rng, base = np.random.default_rng(0), env.unwrapped
        env.reset(seed=0)
        for _ in range(200):
            policy, belief = (rng.random(3) * mask for mask in (base.action_masks(), base.hidden_masks()))
            env.declare(policy / policy.sum(), belief / belief.sum())
            if not base.action_masks().all():
                with pytest.raises(ValueError, match="not legal"):
                    env.declare(np.full(3, 1 / 3), belief / belief.sum())
            if not base.hidden_masks().all():
                with pytest.raises(ValueError, match="can rule out"):
                    env.declare(policy / policy.sum(), np.full(3, 1 / 3))
            *_, terminated, _, info = env.step(int(policy.argmax()))
            yield info
            if terminated:
                env.reset()

    np.testing.assert_equal(list(played(lambda env: env)), list(played(gym.Wrapper)))


@pytest.mark.parametrize("batch", [(), (3,)])
def test_a_declaration_is_copied_and_outlasts_one_that_is_refused(batch):
    env = CertificateWrapper(gym.make_vec(PD, 3, opponent="tft") if batch else gym.make(PD, opponent="tft"))
    env.reset(seed=0)
    policy, belief = np.full((*batch, 2), [0.25, 0.75]), np.full((*batch, 2), 0.5)
    env.declare(policy, belief)
    policy[:] = [1, 0]
    with pytest.raises(ValueError, match="belief must be probabilities"):
        env.declare(policy, 3 * belief)
    assert np.all(env.step(np.ones(batch, int)[()])[-1]["certificate"]["regret"] == 0.5)
    env.declare(policy, belief)
    with pytest.raises(ValueError, match="probability 0"):
        env.step(np.ones(batch, int)[()])


@pytest.mark.parametrize("shape", [(2, 2), (3, 3), (4, 6)])
def test_with_legal_masks(shape):
    rng = np.random.default_rng(0)
    legal = (rng.random((300, shape[0])) < 0.6) | (
        np.arange(shape[0]) == rng.integers(shape[0], size=(300, 1))
    )
    policy = rng.random(legal.shape) * legal
    policy /= policy.sum(axis=1, keepdims=True)
    payoffs, (mu, belief) = rng.integers(4, size=(300, *shape)) * 1.0, rng.dirichlet([1] * shape[1], (2, 300))
    whole = certify(payoffs, mu, belief, policy, legal=legal)
    part = certify_batch(payoffs, mu, belief, policy, (True, True, True), NoReference(), legal=legal)
    for name in ("regret", "belief_regret", "action_regret", "cause"):
        np.testing.assert_allclose(part[name], getattr(whole, name), atol=1e-14)


def test_a_trainers_log_has_what_is_kept():
    info = next(infos(CertificateWrapper(gym.make(PD), bound=False)))
    assert SeatLog().read(info).keys() == {
        "regret",
        "belief_regret",
        "action_regret",
        "played_regret",
        "reward",
    }


def test_a_reference_would_have_no_effect():
    with pytest.raises(ValueError, match="bound=False"):
        CertificateWrapper(gym.make(PD), reference=Softmax(1), bound=False)
