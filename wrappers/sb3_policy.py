"""Reading π from a Stable-Baselines3 network."""

from typing import Any

import numpy as np
import torch
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.dqn.policies import DQNPolicy

from regret_envs._checks import Floats, distribution, one_hot


def is_recurrent(network: Any) -> bool:
    return hasattr(network, "lstm_actor")


def is_maskable(network: Any) -> bool:
    return hasattr(getattr(network, "action_dist", None), "apply_masking")


def require_readable(network: Any) -> None:
    if not isinstance(network, ActorCriticPolicy | DQNPolicy) and not is_maskable(network):
        raise ValueError(
            "π can be read from PPO, A2C, DQN, RecurrentPPO and MaskablePPO, "
            f"not from a {type(network).__module__}"
        )


@torch.no_grad()
def probabilities(
    network: Any,
    observations: Any,
    exploration: float = 0.0,
    states: Any = None,
    starts: Any = None,
    masks: Any = None,
) -> tuple[Floats, Any]:
    """π for a batch of observations, and an LSTM's next states.

    A DQN plays uniformly with probability `exploration`. An LSTM needs its `states` and episode `starts`.
    MaskablePPO needs the `masks` of the legal actions, unless all are.
    """
    inputs, _ = network.obs_to_tensor(observations)
    if isinstance(network, DQNPolicy):
        values = network.q_net(inputs).cpu().numpy()
        actions = values.shape[1]
        return (1 - exploration) * one_hot(values.argmax(axis=1), actions) + exploration / actions, None
    if is_recurrent(network):
        starts = torch.as_tensor(np.asarray(starts), dtype=torch.float32, device=network.device)
        categorical, states = network.get_distribution(inputs, states, starts)
    elif is_maskable(network):
        categorical = network.get_distribution(inputs, masks)
    else:
        categorical = network.get_distribution(inputs)
    return distribution(categorical.distribution.probs.cpu().numpy(), "the network's policy"), states
