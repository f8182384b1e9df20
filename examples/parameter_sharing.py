"""One PPO network in both seats, through SuperSuit, and then certified against itself."""

import pettingzoo
import supersuit
import torch
from stable_baselines3 import PPO

from regret_envs.wrappers import CertificateWrapper

ENV_ID = "RegretEnvs/PrisonersDilemma-v0"

torch.manual_seed(0)  # SuperSuit's vector environment cannot take PPO's own `seed`
seats = supersuit.pettingzoo_env_to_vec_env_v1(pettingzoo.make("parallel", ENV_ID))
envs = supersuit.concat_vec_envs_v1(seats, 8, base_class="stable_baselines3")
model = PPO("MlpPolicy", envs, n_steps=40, batch_size=320, n_epochs=4, learning_rate=3e-3, gae_lambda=0.8)
model.learn(15_000)

env = CertificateWrapper(pettingzoo.make("parallel", ENV_ID))
observations, _ = env.reset(seed=0)
while env.agents:
    actions = {}
    for agent in env.agents:
        with torch.no_grad():
            policy = model.policy.get_distribution(model.policy.obs_to_tensor(observations[agent])[0])
        env.declare(policy=policy.distribution.probs[0].numpy(), agent=agent)
        actions[agent] = policy.sample().item()
    observations, _, _, _, infos = env.step(actions)

regrets = [info["certificate_totals"]["regret"] for info in infos.values()]
print(f"one-step regrets in an episode: {regrets[0]:.2f} and {regrets[1]:.2f}")
