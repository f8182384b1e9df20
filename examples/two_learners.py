"""Two bandit learners in one PettingZoo environment. Each one's policy is the other's μ."""

import numpy as np
import pettingzoo

from regret_envs.wrappers import CertificateWrapper

rng = np.random.default_rng(0)
env = CertificateWrapper(pettingzoo.make("parallel", "RegretEnvs/StagHunt-v0"))
values = {agent: np.zeros(2) for agent in env.possible_agents}

for episode in range(50):
    env.reset(seed=episode)
    exploration = 1 / (1 + episode)
    while env.agents:
        actions = {}
        for agent in env.agents:
            policy = exploration / 2 + (1 - exploration) * np.eye(2)[values[agent].argmax()]
            env.declare(policy=policy, agent=agent)
            actions[agent] = rng.choice(2, p=policy)
        _, rewards, _, _, infos = env.step(actions)
        for agent, action in actions.items():
            values[agent][action] += 0.1 * (rewards[agent] - values[agent][action])

    regrets = [info["certificate_totals"]["regret"] for info in infos.values()]
    if episode % 10 == 0:
        print(f"episode {episode:>2}: regrets {regrets[0]:.2f} and {regrets[1]:.2f}")
