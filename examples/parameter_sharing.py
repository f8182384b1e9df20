"""One PPO network in both seats, through SuperSuit. Each seat is certified against the other's π."""

import pettingzoo
import supersuit
import torch
from stable_baselines3 import PPO

from regret_envs.wrappers import CertificateCallback

torch.manual_seed(0)  # SuperSuit's vector environment cannot take PPO's own `seed`
seats = supersuit.pettingzoo_env_to_vec_env_v1(pettingzoo.make("parallel", "RegretEnvs/PrisonersDilemma-v0"))
envs = supersuit.concat_vec_envs_v1(seats, 8, base_class="stable_baselines3")
model = PPO("MlpPolicy", envs, n_steps=40, batch_size=320, n_epochs=4, learning_rate=3e-3, gae_lambda=0.8)

certificate = CertificateCallback()
model.learn(10_000, callback=certificate)

for row in certificate.curve[::3]:
    print(
        f"step {row['timesteps']:>5}: return {row['episode_reward']:.1f}, "
        f"regrets {row['player_0/episode_regret']:.1f} and {row['player_1/episode_regret']:.1f}"
    )
