"""Certificates in RLlib's new API stack: a connector declares π, and a callback logs the results.

The environment is a `CertificateWrapper`. A PettingZoo one goes inside RLlib's own adapter.

    config.env_runners(module_to_env_connector=DeclarePolicies).callbacks(LogCertificates)
"""

from collections import defaultdict
from typing import Any

import numpy as np
from ray.rllib.callbacks.callbacks import RLlibCallback
from ray.rllib.connectors.connector_v2 import ConnectorV2
from ray.rllib.core.columns import Columns
from ray.rllib.env.multi_agent_episode import MultiAgentEpisode
from ray.rllib.env.wrappers.pettingzoo_env import ParallelPettingZooEnv, PettingZooEnv
from scipy.special import softmax

from regret_envs._checks import Floats, one_hot
from regret_envs.wrappers.trainer_logs import SeatLog


class DeclarePolicies(ConnectorV2):  # type: ignore[misc]
    """Declares the distribution from which each action was drawn, just before the environment's step.

    It serves modules that give logits and let RLlib draw from them, as those of PPO, APPO and IMPALA do.
    With `explore=False`, RLlib plays the likeliest action, and π is certain of that one.

    Args:
        env, spaces: what RLlib passes to a `module_to_env_connector`.
    """

    def __init__(self, env: Any = None, spaces: Any = None) -> None:
        super().__init__()
        self._declares = [] if env is None else _declare_methods(env.unwrapped)

    def get_ctor_args_and_kwargs(self) -> tuple[tuple[()], dict[str, Any]]:
        return (), {}  # keeps the environments out of checkpoints

    def __call__(self, *, batch: Any, episodes: Any, explore: bool, **_: Any) -> Any:
        slots = {episode.id_: slot for slot, episode in enumerate(episodes) if episode.is_reset}
        for key in batch.get(Columns.ACTIONS, ()):
            episode_id, *agent_and_module = key
            if episode_id in slots:  # the others spend this step on a reset
                seat = {"agent": agent_and_module[0]} if agent_and_module else {}
                self._declares[slots[episode_id]](policy=_policy(batch, key, explore), **seat)
        return batch


class LogCertificates(RLlibCallback):  # type: ignore[misc]
    """Logs means for a round as `certificate/regret`, and for an episode as `certificate/episode_regret`.

    With several seats, those are means over the seats, and each has its own, as `certificate/player_0/…`.
    """

    def __init__(self) -> None:
        super().__init__()
        self._logs: dict[int, dict[Any, SeatLog]] = {}

    def on_episode_start(self, *, env_index: int, **_: Any) -> None:
        self._logs[env_index] = defaultdict(SeatLog)

    def on_episode_step(self, *, episode: Any, env_index: int, metrics_logger: Any, **_: Any) -> None:
        latest = episode.get_infos(-1)
        infos = latest if isinstance(episode, MultiAgentEpisode) else {None: latest}
        for agent, info in infos.items():
            if "certificate" not in info:
                if "round" in info or episode.is_done:
                    raise ValueError(
                        f"{agent or 'the agent'} has no certificate. Put CertificateWrapper around the "
                        "environment. A game of two steps needs the parallel form, in which the answer to "
                        "every first move is known"
                    )
                continue  # in the AEC form, its first round is not over yet
            if not info["certificate"]["has_policy"]:
                raise ValueError(
                    "an action came without its π: set "
                    "config.env_runners(module_to_env_connector=DeclarePolicies)"
                )
            for name, value in self._logs[env_index][agent].read(info).items():
                metrics_logger.log_value(("certificate", name), value, reduce="mean")
                if agent is not None:
                    metrics_logger.log_value(("certificate", str(agent), name), value, reduce="mean")


def _declare_methods(vector: Any) -> list[Any]:
    if not hasattr(vector, "envs"):
        raise ValueError("π cannot be declared to these environments: leave gym_env_vectorize_mode at 'sync'")
    methods = []
    for env in vector.envs:
        base = env.unwrapped
        if isinstance(base, ParallelPettingZooEnv | PettingZooEnv):
            methods.append(
                getattr(base.env if isinstance(base, PettingZooEnv) else base.par_env, "declare", None)
            )
        else:
            methods.append(env.get_wrapper_attr("declare") if env.has_wrapper_attr("declare") else None)
    if None in methods:
        raise ValueError("put CertificateWrapper around the Gymnasium or PettingZoo environment")
    return methods


def _policy(batch: Any, key: tuple[Any, ...], explore: bool) -> Floats:
    """π for one action. RLlib's own log-probability of that action shows whether it was drawn from π."""
    action, logits, log_probability = (
        batch.get(column, {}).get(key, [None])[0]
        for column in (Columns.ACTIONS, Columns.ACTION_DIST_INPUTS, Columns.ACTION_LOGP)
    )
    if logits is not None and log_probability is not None:
        logits = np.asarray(logits, float)
        policy: Floats = softmax(logits) if explore else one_hot(int(logits.argmax()), len(logits))
        if np.isclose(policy[action], np.exp(log_probability), rtol=1e-3):
            return policy
    raise ValueError(
        "this action was not drawn from the logits in the module's action_dist_inputs, so its π is not "
        "known. PPO, APPO and IMPALA can be certified; a module that picks its own actions, as DQN's "
        "does, cannot"
    )
