"""The algorithms that train the built-in networks, and their hyperparameters."""

from copy import deepcopy
from typing import Any, NamedTuple

import torch


class Preset(NamedTuple):
    """
    Attributes:
        algorithm: the path of a class, which takes `settings` as its keywords.
        anneals: whether the learning rate falls in a straight line, to a hundredth of its first value.
    """

    algorithm: str
    steps: int
    environments: int
    settings: dict[str, Any]
    anneals: bool = False


_PPO = {
    "n_steps": 40,
    "batch_size": 320,
    "n_epochs": 4,
    "learning_rate": 3e-3,
    "gae_lambda": 0.8,
    "ent_coef": 0.01,
}
PRESETS = {
    "ppo": Preset("stable_baselines3:PPO", 40_000, 16, _PPO),
    "a2c": Preset(
        "stable_baselines3:A2C",
        100_000,
        16,
        {
            "n_steps": 10,
            "learning_rate": 3e-3,
            "gae_lambda": 0.8,
            "ent_coef": 0.03,
            "normalize_advantage": True,
        },
    ),
    "dqn": Preset(
        "stable_baselines3:DQN",
        30_000,
        8,
        {
            "learning_rate": 2e-3,
            "target_update_interval": 200,
            "train_freq": 1,
            "batch_size": 128,
            "exploration_fraction": 0.4,
            "buffer_size": 50_000,
        },
    ),
    "recurrent-ppo": Preset(
        "sb3_contrib:RecurrentPPO", 40_000, 16, _PPO | {"policy_kwargs": {"lstm_hidden_size": 32}}
    ),
    # Cards make returns noisy, so it learns from large batches, and at a falling rate.
    "maskable-ppo": Preset(
        "sb3_contrib:MaskablePPO",
        400_000,
        256,
        _PPO | {"n_steps": 16, "batch_size": 512, "n_epochs": 3, "gamma": 1.0, "ent_coef": 0.05},
        anneals=True,
    ),
}
# A network that must read the payoffs is wider, and needs far more play.
_FOR_MANY_TABLES = {
    "ppo": Preset(
        "stable_baselines3:PPO",
        3_000_000,
        512,
        {
            "n_steps": 20,
            "batch_size": 1024,
            "n_epochs": 2,
            "learning_rate": 3e-3,
            "gae_lambda": 0.5,
            "ent_coef": 0.05,
            "policy_kwargs": {"net_arch": [128, 128], "activation_fn": torch.nn.ReLU},
        },
        anneals=True,
    )
}


def preset_for(name: str, many_tables: bool, on_regret: bool) -> Preset:
    preset = deepcopy((PRESETS | _FOR_MANY_TABLES if many_tables else PRESETS)[name])
    if on_regret:
        preset.settings["gamma"] = 0.0  # a move's regret already counts all that it costs in later rounds
    return preset
