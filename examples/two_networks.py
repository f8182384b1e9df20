"""Two independent networks learn the prisoner's dilemma in 4,096 games, with exact NashConv at every update.

Run it as `python examples/two_networks.py [UPDATES]`. It writes two-networks.png.
"""

import sys

import numpy as np
import torch
from matplotlib.figure import Figure

import regret_envs
from regret_envs.agents import Decision
from regret_envs.wrappers import CertificateWrapper

GAMES, ROUNDS, UPDATES = 4096, 20, int(sys.argv[1]) if len(sys.argv) > 1 else 100


class Learner:
    """A network and its optimiser. `act` and `act_batch` let `exploitability` ask it about any situation."""

    def __init__(self, inputs):
        self.network = torch.nn.Sequential(
            torch.nn.Linear(inputs, 32), torch.nn.Tanh(), torch.nn.Linear(32, 2)
        )
        self.optimiser = torch.optim.Adam(self.network.parameters(), lr=0.003)

    def policy(self, observations):
        return self.network(torch.from_numpy(observations)).softmax(dim=-1)

    def act(self, view):
        return self.act_batch([view])[0]

    @torch.no_grad()
    def act_batch(self, views):
        return [Decision(row) for row in self.policy(np.stack([view.observation for view in views])).numpy()]

    def learn(self, chances, rewards):
        """REINFORCE. Both arguments are (rounds, games): the chance of each action played, and its reward."""
        returns = rewards.flip(0).cumsum(0).flip(0)
        advantages = returns - returns.mean(dim=1, keepdim=True)
        self.optimiser.zero_grad()
        (-chances.log() * advantages).mean().backward()
        self.optimiser.step()


torch.manual_seed(0)
envs = CertificateWrapper(
    regret_envs.make_parallel_vec("RegretEnvs/PrisonersDilemma-v0", GAMES, rounds=ROUNDS)
)
learners = {agent: Learner(envs.single_observation_space(agent).shape[0]) for agent in envs.possible_agents}
curves = {"return": [], "cooperation": [], "nash_conv": []}

for update in range(UPDATES):
    nash_conv = regret_envs.exploitability(envs.game, *learners.values(), rounds=ROUNDS).nash_conv
    observations, _ = envs.reset(seed=update * GAMES)
    steps = {agent: [] for agent in learners}
    for _ in range(ROUNDS):
        actions, chances = {}, {}
        for agent, learner in learners.items():
            policy = learner.policy(observations[agent])
            envs.declare(policy=policy, agent=agent)  # each seat's policy is the other's μ
            actions[agent] = (torch.rand(GAMES) < policy[:, 1]).long()
            chances[agent] = policy.gather(1, actions[agent][:, None])[:, 0]
        observations, rewards, _, _, infos = envs.step(actions)
        for agent in learners:
            steps[agent].append((chances[agent], torch.from_numpy(rewards[agent]).float(), actions[agent]))

    returns, cooperation = [], []
    for agent, learner in learners.items():
        chances, rewards, actions = map(torch.stack, zip(*steps[agent], strict=True))
        learner.learn(chances, rewards)
        returns.append(rewards.sum(dim=0).mean().item())
        cooperation.append((actions == 0).float().mean().item())
    for curve, value in zip(curves.values(), (returns, cooperation, nash_conv), strict=True):
        curve.append(value)
    if update % 20 == 0:
        regret = infos["player_0"]["certificate_totals"]["regret"].mean()
        print(f"update {update:>3}: return {returns[0]:.1f}, regret {regret:.1f}, NashConv {nash_conv:.2f}")

figure = Figure(figsize=(10, 3), layout="constrained")
titles = "Return in an episode", "Share of moves that cooperate", "NashConv (0 at an equilibrium)"
for axes, title, curve in zip(figure.subplots(1, 3), titles, curves.values(), strict=True):
    axes.plot(curve, color="black" if np.ndim(curve) == 1 else None)
    axes.set(title=title, xlabel="Update", ylim=(0, None))
figure.axes[0].legend(learners)
figure.savefig("two-networks.png", dpi=120)
