"""Naive learners end in mutual defection, and LOLA learners mostly cooperate (Foerster et al., 2018).

Each of 100 pairs starts from its own random policies. A policy is five logits, and its gradient is exact.
"""

import sys

import torch

from regret_envs import expected_returns

SEED, DISCOUNT, STEP = int(sys.argv[1]) if len(sys.argv) > 1 else 0, 0.96, 25.0


def payoffs(first, second):
    """Each seat's mean payoff in a round: 1 for mutual defection, and 3 for mutual cooperation."""
    returns = expected_returns("prisoners-dilemma", first.sigmoid(), second.sigmoid(), None, DISCOUNT)
    return (1 - DISCOUNT) * returns


def gradient(payoff, logits):
    return torch.autograd.grad(payoff.sum(), logits, create_graph=True)[0]


def train(foresight):
    """Each expects the other to take a step of size `foresight`, and differentiates through that step."""
    logits = torch.randn(2, 100, 5, generator=torch.Generator().manual_seed(SEED))
    for _ in range(200):
        first, second = logits.requires_grad_()
        now = payoffs(first, second)
        next_first = first + foresight * gradient(now[:, 0], first)
        next_second = second + foresight * gradient(now[:, 1], second)
        own = payoffs(first, next_second)[:, 0], payoffs(next_first, second)[:, 1]
        logits = (logits + STEP * torch.stack([gradient(own[0], first), gradient(own[1], second)])).detach()
    return payoffs(*logits).mean(dim=-1)


ends = {"naive": train(foresight=0.0), "LOLA": train(foresight=STEP)}
for name, pairs in ends.items():
    print(f"{name:>5}: {pairs.mean():.2f} a round; {(pairs > 2.5).sum()} of 100 pairs earn more than 2.5")
