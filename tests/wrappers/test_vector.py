import copy
from functools import partial

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode
from support.common import PD

from regret_envs.wrappers import CertificateWrapper, CountBelief

SLOTS, OPTIONS = 3, {"lookahead": True, "confidence": 0.9}


def make(kind, mode, **settings):
    if kind == "native":
        return gym.make_vec("RegretEnvs/Matrix-v0", SLOTS, autoreset_mode=mode, **settings)
    return gym.make_vec("RegretEnvs/Matrix-v0", SLOTS, kind, {"autoreset_mode": mode}, **settings)


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        *((kind, {"game": "chicken", "opponent": "generous-tft"}) for kind in ("native", "sync", "async")),
        ("native", {"game": "ultimatum"}),
        ("sync", {"game": "ultimatum", "seat": 1}),
    ],
)
def test_each_round_has_the_one_certificate_that_a_single_environment_gives(kind, settings, mode):
    settings = settings | {"rounds": 5, "continuation": 0.8}
    believing = (lambda env: env) if "seat" in settings else CountBelief
    envs = CertificateWrapper(believing(make(kind, mode, **settings)), **OPTIONS)
    singles = [
        CertificateWrapper(believing(gym.make("RegretEnvs/Matrix-v0", **settings)), **OPTIONS)
        for _ in range(SLOTS)
    ]
    envs.reset(seed=4)
    for slot, env in enumerate(singles):
        env.reset(seed=4 + slot)
    rng, actions = np.random.default_rng(0), envs.single_action_space.n
    resetting, sums = np.zeros(SLOTS, bool), np.zeros(SLOTS)
    for _ in range(40):
        policies, moves = rng.dirichlet([1] * actions, SLOTS), rng.integers(actions, size=SLOTS)
        envs.declare(policies)
        _, _, ended, _, info = envs.step(moves)
        assert info["_certificate"].tolist() == (~resetting).tolist()
        sums += info["certificate"]["regret"]
        for slot in np.flatnonzero(~resetting):
            singles[slot].declare(policies[slot])
            expected = singles[slot].step(moves[slot])[-1]
            for key in ("certificate", "lookahead_certificate", *["certificate_totals"] * int(ended[slot])):
                for name, value in expected[key].items():
                    assert np.all(abs(info[key][name][slot] * 1.0 - value) <= 1e-9), f"{key} {name}"
            if ended[slot]:
                assert info["certificate_totals"]["regret"][slot] == pytest.approx(sums[slot])
                sums[slot] = 0
                singles[slot].reset()
        resetting = ended & (mode is AutoresetMode.NEXT_STEP)
        if mode is AutoresetMode.DISABLED and ended.any():
            envs.reset(options={"reset_mask": ended})
    envs.close()


def test_separate_environments_may_have_different_opponents():
    makers = [partial(gym.make, PD, opponent=opponent) for opponent in ("tft", "all-d")]
    envs = CertificateWrapper(gym.vector.SyncVectorEnv(makers), lookahead=True)
    envs.reset()
    info = envs.step([0, 0])[-1]
    assert (info["certificate"]["regret"].tolist(), info["lookahead_certificate"]["regret"].tolist()) == (
        [2, 1],
        [0, 1],
    )


def test_bad_declarations_name_the_slot_and_change_nothing():
    envs = CertificateWrapper(gym.make_vec(PD, 2))
    envs.reset()
    with pytest.raises(ValueError, match="row 1 of policy"):
        envs.declare([[1, 0], [1, 1]])
    envs.declare([[1, 0], [1, 0]], [[1, 0], [0.5, 0.5]])
    with pytest.raises(ValueError, match="slot 1 has probability 0"):
        envs.step([0, 1])
    info = envs.step([0, 0])[-1]
    assert (info["round"].tolist(), info["certificate"]["prediction_error"].tolist()) == ([0, 0], [0.625, 0])


def test_later_steps_leave_an_earlier_info_alone():
    envs = CertificateWrapper(gym.make_vec(PD, 4, opponent="tft", rounds=2), **OPTIONS)
    envs.reset()
    kept = [(info, copy.deepcopy(info)) for step in range(6) for info in [envs.step([step % 2] * 4)[-1]]]
    for info, snapshot in kept:
        np.testing.assert_equal(info, snapshot)
