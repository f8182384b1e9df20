"""Reading π from a Stable-Baselines3 network."""

from typing import Any

import numpy as np
import torch
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.dqn.policies import DQNPolicy

from regret_envs._checks import Floats, distribution, one_hot


def is_recurrent(network: Any) -> bool:
    return hasattr(network, "lstm_actor")


def require_readable(network: Any) -> None:
    masked = hasattr(getattr(network, "action_dist", None), "apply_masking")
    if not isinstance(network, ActorCriticPolicy | DQNPolicy) or masked:
        raise ValueError(
            f"π can be read from PPO, A2C, DQN and RecurrentPPO, not from a {type(network).__module__}"
        )


@torch.no_grad()
def probabilities(
    network: Any, observations: Any, exploration: float = 0.0, states: Any = None, starts: Any = None
) -> tuple[Floats, Any]:
    """π for a batch of observations, and an LSTM's next states.

    A DQN plays uniformly with probability `exploration`. An LSTM needs its `states` and episode `starts`.
    """
    inputs, _ = network.obs_to_tensor(observations)
    if isinstance(network, DQNPolicy):
        values = network.q_net(inputs).cpu().numpy()
        actions = values.shape[1]
        return (1 - exploration) * one_hot(values.argmax(axis=1), actions) + exploration / actions, None
    if is_recurrent(network):
        starts = torch.as_tensor(np.asarray(starts), dtype=torch.float32, device=network.device)
        categorical, states = network.get_distribution(inputs, states, starts)
    else:
        categorical = network.get_distribution(inputs)
    return distribution(categorical.distribution.probs.cpu().numpy(), "the network's policy"), states
