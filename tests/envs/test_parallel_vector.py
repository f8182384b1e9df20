"""The vector environment of all seats, against PettingZoo's parallel environment, seed for seed."""

import gymnasium as gym
import numpy as np
import pettingzoo
import pytest
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode
from pettingzoo.test import api_test, parallel_api_test, state_test
from pettingzoo.utils.wrappers import BaseParallelWrapper
from support.common import IDS, PD

from regret_envs import make_parallel_vec
from regret_envs.wrappers import CertificateWrapper

SLOTS = 3


def of_slot(info, slot):
    """What the masks let through."""
    return {
        key: of_slot(values, slot) if isinstance(values, dict) else values[slot]
        for key, values in info.items()
        if key[0] != "_" and info[f"_{key}"][slot]
    }


def assert_close(found, expected):
    assert found.keys() == expected.keys()
    for key, value in expected.items():
        if isinstance(value, dict):
            assert_close(found[key], value)
        else:
            assert found[key] == (value if isinstance(value, str) else pytest.approx(value, abs=1e-9)), key


def play_beside_singles(env_id, mode, declaring, **settings):
    envs = CertificateWrapper(make_parallel_vec(env_id, SLOTS, mode, **settings), confidence=0.9)
    singles = [
        CertificateWrapper(pettingzoo.make("parallel", env_id, **settings), confidence=0.9)
        for _ in range(SLOTS)
    ]
    first, (observations, _) = envs.possible_agents[0], envs.reset(seed=5)
    seen = [single.reset(seed=5 + slot)[0] for slot, single in enumerate(singles)]
    rng, endings = np.random.default_rng(0), set()
    for _ in range(16):
        for slot, single in enumerate(singles):
            np.testing.assert_equal({agent: rows[slot] for agent, rows in observations.items()}, seen[slot])
            np.testing.assert_equal(envs.state()[slot], single.state())
        actions, declared = {}, {}
        for agent, side in envs.sides.items():
            actions[agent] = rng.integers(side.actions, size=SLOTS)
            if declaring(side.seat):
                belief = rng.dirichlet([1] * side.other_actions, (SLOTS, *side.mu_shape[:-1]))
                declared[agent] = rng.dirichlet([1] * side.actions, SLOTS), belief
                envs.declare(*declared[agent], agent=agent)
        observations, *results, infos = envs.step(actions)
        for slot, single in enumerate(singles):
            found = {agent: of_slot(info, slot) for agent, info in infos.items()}
            if not single.agents:
                seen[slot] = single.reset()[0]
                assert not any(found.values())
                assert not any(values[slot] for result in results for values in result.values())
                continue
            for agent, (policy, belief) in declared.items():
                single.declare(policy[slot], belief[slot], agent=agent)
            seen[slot], *expected, expected_infos = single.step(
                {agent: own[slot] for agent, own in actions.items()}
            )
            assert [{agent: values[slot] for agent, values in each.items()} for each in results] == expected
            endings.add((any(expected[1].values()), any(expected[2].values())))
            if not single.agents and mode is AutoresetMode.SAME_STEP:
                for agent, info in found.items():
                    np.testing.assert_equal(info.pop("final_obs"), seen[slot][agent])
                    info |= info.pop("final_info")
                seen[slot] = single.reset()[0]
            assert_close(found, expected_infos)
        if mode is AutoresetMode.DISABLED and (ended := results[1][first] | results[2][first]).any():
            observations, _ = envs.reset(options={"reset_mask": ended})
            seen = [
                single.reset()[0] if ends else last
                for single, ends, last in zip(singles, ended, seen, strict=True)
            ]
    return endings


@pytest.mark.parametrize("env_id", IDS)
def test_every_id_plays_and_certifies_as_pettingzoo_does(env_id):
    endings = play_beside_singles(env_id, AutoresetMode.NEXT_STEP, lambda seat: True, rounds=3)
    assert endings == {(False, False), (True, False)}


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize("name", ["Unfair", "Ultimatum", "Volunteer"])
@pytest.mark.parametrize(("declarer", "memory"), [(0, 1), (1, 2), (None, 0)])
def test_with_a_hidden_clock_and_missing_declarations(name, mode, declarer, memory):
    settings = {"rounds": 3, "continuation": 0.7, "clock": False, "memory": memory}
    endings = play_beside_singles(f"RegretEnvs/{name}-v0", mode, lambda seat: seat == declarer, **settings)
    assert endings == {(False, False), (True, False), (False, True)}


@pytest.mark.parametrize("wrapped", [False, True])
@pytest.mark.parametrize(
    ("actions", "reason"),
    [
        ({"player_0": [0, 0]}, "an action for each"),
        ({"player_0": [0, 0], "player_1": [0, 2]}, "action of player_1 in slot 1"),
        ({"player_0": [-1, 0], "player_1": [0, 0]}, "action of player_0 in slot 0"),
        ({"player_0": [0, 0], "player_1": [0.5, 1]}, "actions of player_1 must be 2 whole numbers"),
    ],
)
def test_bad_actions_change_no_slot(actions, reason, wrapped):
    envs = make_parallel_vec(PD, 2)
    envs = CertificateWrapper(envs) if wrapped else envs
    good = dict.fromkeys(envs.possible_agents, (0, 0))
    with pytest.raises(ResetNeeded):
        envs.step(good)
    envs.reset()
    with pytest.raises(ValueError, match=reason):
        envs.step(actions)
    assert envs.step(good)[-1]["player_0"]["round"].tolist() == [0, 0]


def test_what_the_wrapper_refuses():
    class Contrary(BaseParallelWrapper):
        def step(self, actions):
            return self.env.step({agent: 1 - np.array(own) for agent, own in actions.items()})

    envs = CertificateWrapper(Contrary(make_parallel_vec(PD, 2)))
    envs.reset()
    envs.declare([[1, 0], [1, 0]], agent="player_1")
    with pytest.raises(ValueError, match="action 1 of player_1 in slot 1 has probability 0"):
        envs.step(dict.fromkeys(envs.agents, (0, 1)))
    with pytest.raises(ValueError, match="changed the action"):
        envs.step(dict.fromkeys(envs.agents, (0, 0)))
    with pytest.raises(ValueError, match="exploitability"):
        CertificateWrapper(make_parallel_vec(PD), lookahead=True)
    with pytest.raises(ValueError, match="PrisonersDilemma"):
        make_parallel_vec("RegretEnvs/PrisonerDilemma-v0")


def test_spaces_and_rendering():
    envs = make_parallel_vec("RegretEnvs/Ultimatum-v0", 2, render_mode="ansi")
    single = pettingzoo.make("parallel", "RegretEnvs/Ultimatum-v0", render_mode="ansi")
    envs.reset(), single.reset()
    actions = {agent: envs.action_space(agent).sample() for agent in envs.agents}
    observations = envs.step(actions)[0]
    single.step({agent: own[1] for agent, own in actions.items()})
    assert all(observations[agent] in envs.observation_space(agent) for agent in envs.agents)
    assert (envs.state() in envs.state_space, single.state() in single.state_space) == (True, True)
    assert envs.render()[1] == single.render()


@pytest.mark.parametrize("seat", [0, 1])
def test_a_hidden_clock_leaves_the_round_out_and_lookahead_as_it_was(seat):
    settings = {"game": "chicken,sequential=true", "rounds": 3, "seat": seat}
    shown, hidden = (
        CertificateWrapper(gym.make(PD, clock=clock, **settings), lookahead=True) for clock in (True, False)
    )
    shown.reset(seed=1), hidden.reset(seed=1)
    for _ in range(3):
        (full, _, *ends, info), (short, _, *hidden_ends, hidden_info) = shown.step(0), hidden.step(0)
        np.testing.assert_equal((short, hidden_info), (np.delete(full, [5, 6]), info))
    assert (ends, hidden_ends) == ([True, False], [False, True])


@pytest.mark.parametrize("env_id", [PD, "RegretEnvs/Ultimatum-v0"])
def test_pettingzoos_own_tests_pass_with_a_hidden_clock(env_id):
    made = [pettingzoo.make(form, env_id, clock=False, rounds=5) for form in ("aec", "parallel")]
    api_test(made[0], 20), parallel_api_test(made[1], 20), state_test(*made)
