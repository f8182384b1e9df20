"""A training loop of one's own, top to bottom: REINFORCE on the vector Ultimatum."""

import gymnasium as gym
import torch

from regret_envs.wrappers import CertificateWrapper

torch.manual_seed(0)
envs = gym.make_vec("RegretEnvs/Ultimatum-v0", num_envs=512, opponent="human", autoreset_mode="SameStep")
envs = CertificateWrapper(envs)
network = torch.nn.Linear(envs.single_observation_space.shape[0], envs.single_action_space.n)
optimiser = torch.optim.Adam(network.parameters(), lr=0.03)

observations, _ = envs.reset(seed=0)
for step in range(400):
    policy = torch.distributions.Categorical(logits=network(torch.from_numpy(observations)))
    actions = policy.sample()

    envs.declare(policy=policy.probs.detach().numpy())  # the one added line
    observations, rewards, _, _, info = envs.step(actions.numpy())

    advantages = torch.from_numpy(rewards - rewards.mean()).float() / 100
    optimiser.zero_grad()
    (-policy.log_prob(actions) * advantages).mean().backward()
    optimiser.step()

    regret = info["certificate"]["regret"].mean()
    if step % 50 == 0:
        print(f"step {step:>3}: reward {rewards.mean():.1f}, regret {regret:.2f}")
