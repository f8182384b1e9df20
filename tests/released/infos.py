"""The keys of a step's `info`, with every certificate switched on."""

import gymnasium as gym

from regret_envs import agents, wrappers


def keys(release):
    arguments = {"id": "RegretEnvs/PrisonersDilemma-v0", "opponent": ["tft", "grim"], "rounds": 1}
    certificates = {"lookahead": True, "confidence": 0.9} | ({"avoidable": True} if release > 1 else {})
    steps = {
        "single": (wrappers.CertificateWrapper(gym.make(**arguments), **certificates), 0),
        "vector": (
            wrappers.CertificateWrapper(gym.make_vec(**arguments, num_envs=2), **certificates),
            [0, 1],
        ),
    }
    if release > 1:
        steps["text"] = agents.TextWrapper(gym.make(**arguments), told="pool"), "C"
    found = {}
    for name, (env, action) in steps.items():
        env.reset(seed=0)
        found[name] = sorted(_paths(env.step(action)[-1]))
    return found


def _paths(info):
    for key, value in info.items():
        yield key
        if isinstance(value, dict):
            yield from (f"{key}.{inner}" for inner in _paths(value))
