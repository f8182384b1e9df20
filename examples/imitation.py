"""One network for every 2×2 table. It imitates exact action values, and then plays unseen tables."""

import sys
from pathlib import Path

import gymnasium as gym
import torch
from stable_baselines3 import PPO

import regret_envs
from regret_envs.wrappers import CertificateWrapper

SEED, ROLLOUTS = int(sys.argv[1]) if len(sys.argv) > 1 else 0, 150
POOL = ["all-c", "all-d", "tft", "grim", "wsls", "alternator", "random,p=0.25", "random,p=0.75"]
TASK = {"game": "generated,count=1000", "opponent": POOL, "memory": 20, "observe_payoffs": True}

envs = CertificateWrapper(gym.make_vec("RegretEnvs/Matrix-v0", 512, **TASK), avoidable=True, values=True)
# PPO never learns here. It lends its network, and a file that a run can load.
layers = {"net_arch": {"pi": [128, 128], "vf": []}, "activation_fn": torch.nn.ReLU}
model = PPO(
    "MlpPolicy", gym.make("RegretEnvs/Matrix-v0", **TASK), policy_kwargs=layers, seed=SEED, device="cpu"
)
network = torch.nn.Sequential(model.policy.mlp_extractor.policy_net, model.policy.action_net)
optimiser = torch.optim.Adam(network.parameters())

envs.reset(seed=SEED)
for rollout in range(ROLLOUTS):
    observation, seen, values = envs.reset()[0], [], []
    for _ in range(20):
        seen.append(torch.as_tensor(observation))
        actions = torch.distributions.Categorical(logits=network(seen[-1]).detach()).sample()
        observation, *_, info = envs.step(actions.numpy())
        values.append(torch.tensor(info["action_values"], dtype=torch.float32))
    seen, values = torch.cat(seen), torch.cat(values)
    regrets = values.max(dim=1, keepdim=True).values - values

    # The loss is least for the policy softmax(values / temperature), which grows sharper as training goes on.
    left = 1 - rollout / ROLLOUTS
    temperature, optimiser.param_groups[0]["lr"] = 0.5 * left, 0.005 * left
    for batch in torch.randperm(len(seen)).split(256):
        logs = network(seen[batch]).log_softmax(dim=1)
        optimiser.zero_grad()
        (logs.exp() * (regrets[batch] + temperature * logs)).sum(dim=1).mean().backward()
        optimiser.step()

Path("results").mkdir(exist_ok=True)
model.save(path := f"results/imitation-{SEED}.zip")
results = regret_envs.run(
    "llm_vs_rl_v2", agents=f"sb3:{path},observe_payoffs=true,label=imitation", baselines=False, report=False
)
print(results.leaderboard[["agent", "score", "score_low", "score_high"]])
