"""What a trainer should log when networks play each other, from the rewards of the bare game alone."""

from itertools import product

import numpy as np
import pettingzoo
import pytest

from support.common import PD, ULTIMATUM, VOLUNTEER

# Symmetric, asymmetric, of two steps, and a group.
GAMES = PD, "RegretEnvs/Unfair-v0", ULTIMATUM, VOLUNTEER
ROUNDS = 5


def make_game(env_id, kind="parallel"):
    return pettingzoo.make(kind, env_id, rounds=ROUNDS)


def reward_tables(env):
    """Indexed by each seat's action, and then by the seat that is paid."""
    agents = env.possible_agents
    shape = [env.action_space(agent).n for agent in agents]
    tables = np.zeros([*shape, len(agents)])
    for joint in product(*map(range, shape)):
        env.reset(seed=0)
        tables[joint] = list(env.step(dict(zip(agents, joint, strict=True)))[1].values())
    return tables


def expected_means(env, policies, actions):
    """By agent, `policies` are (episodes, rounds, actions) and `actions` are (episodes, rounds)."""
    agents, tables, means = env.possible_agents, reward_tables(env), {}
    for seat, agent in enumerate(agents):
        values = np.zeros(policies[agent].shape)
        for joint in np.ndindex(tables.shape[:-1]):
            others = [
                policies[other][..., a] for other, a in zip(agents, joint, strict=True) if other != agent
            ]
            values[..., joint[seat]] += np.prod(others, axis=0) * tables[joint][seat]
        played = np.take_along_axis(values, actions[agent][..., None], axis=-1)[..., 0]
        numbers = {
            "regret": values.max(axis=-1) - (policies[agent] * values).sum(axis=-1),
            "played_regret": values.max(axis=-1) - played,
            "reward": tables[*(actions[each] for each in agents), seat],
        }
        for name, rounds in numbers.items():
            for key, mean in ((name, rounds.mean()), (f"episode_{name}", rounds.sum(axis=1).mean())):
                means[f"certificate/{agent}/{key}"] = mean
                means[f"certificate/{key}"] = means.get(f"certificate/{key}", 0) + mean / len(agents)
    return means


def assert_logged(logged, expected):
    assert {name: logged[name] for name in expected} == pytest.approx(expected, rel=1e-4, abs=1e-5)
    assert "certificate/tight_bound" in logged
    assert "certificate/belief_regret" not in logged
