"""A certificate on every step of Stable-Baselines3's `learn()`."""

from typing import Any, NamedTuple

import numpy as np
import torch
from stable_baselines3 import DQN
from stable_baselines3.common.callbacks import BaseCallback

from regret_envs._checks import Floats
from regret_envs.certificate.fields import NEED_A_BELIEF, NUMBERS
from regret_envs.certificate.references import DEFAULT_REFERENCE, Reference, checked_reference
from regret_envs.wrappers.batch import Source
from regret_envs.wrappers.count_belief import BELIEF_KEY
from regret_envs.wrappers.episode_sums import EpisodeSums
from regret_envs.wrappers.sb3_env import NativeVecEnv
from regret_envs.wrappers.sb3_policy import is_recurrent, probabilities, require_readable
from regret_envs.wrappers.seat import SEVERAL_ROUNDS, changed, require_actions_from_zero

_OFF_POLICY_STEPS = 512  # an off-policy rollout is a step or two: too few to certify alone


class _Step(NamedTuple):
    situation: Any
    inputs: Any  # what the network was given or, for DQN, whose weights are about to change, π itself
    actions: Any
    infos: list[dict[str, Any]]
    dones: Any


class CertificateCallback(BaseCallback):
    """Certifies the exact π of PPO, A2C, DQN or RecurrentPPO on every step, and leaves training as it was.

    Each rollout logs means for a round as `certificate/regret` and so on, and sums for a finished episode
    as `certificate/episode_regret` and so on. What needs a belief is left out where there is none.

    Args:
        lookahead: also certify regret over the episode. By default, wherever the opponent allows it.

    Attributes:
        curve: the logged values, with `timesteps`, as a list of dicts.
        latest: every field for the steps last certified, with `policy` and `action`, shaped (steps, envs).
    """

    def __init__(self, lookahead: bool | None = None, reference: Reference = DEFAULT_REFERENCE) -> None:
        super().__init__()
        self._lookahead, self._reference = lookahead, checked_reference(reference)
        self.curve: list[dict[str, float]] = []
        self.latest: dict[str, Any] = {}

    def _on_training_start(self) -> None:
        require_readable(self.model.policy)
        self._recurrent = is_recurrent(self.model.policy)
        base: Any = self.training_env.unwrapped
        base = base.vector_env.unwrapped if isinstance(base, NativeVecEnv) else base
        require_actions_from_zero(self.model.action_space)
        if type(base).__module__.startswith("supersuit"):
            raise ValueError(
                "SuperSuit hides each seat's game: use CertificateWrapper on the PettingZoo environment"
            )
        self._source = Source(base, self.training_env.env_method, self._lookahead)
        self._coming = self._source.read()
        self._steps: list[_Step] = []
        self._sums = EpisodeSums(self.model.n_envs, fresh=self.model.num_timesteps == 0)

    def _on_step(self) -> bool:
        # The step is made, but `_last_obs` and the weights are still those that chose it.
        model: Any = self.model
        if isinstance(model, DQN):
            warming_up = model.num_timesteps - model.n_envs < model.learning_starts
            inputs: Any = probabilities(
                model.policy, model._last_obs, 1.0 if warming_up else model.exploration_rate
            )[0]
        elif self._recurrent:
            inputs = model._last_obs.copy(), model._last_lstm_states.pi, model._last_episode_starts
        else:
            inputs = (model._last_obs.copy(),)
        step = self.locals
        self._steps.append(_Step(self._coming, inputs, step["actions"], step["infos"], step["dones"]))
        self._coming = self._source.read()
        return True

    def _on_rollout_end(self) -> None:
        if not isinstance(self.model, DQN) or len(self._steps) * self.model.n_envs >= _OFF_POLICY_STEPS:
            self._certify()

    def _on_training_end(self) -> None:
        self._certify()

    def _certify(self) -> None:
        steps, self._steps = self._steps, []
        if not steps:
            return
        source, infos = self._source, [info for step in steps for info in step.infos]
        actions = np.concatenate([step.actions for step in steps]).ravel()
        made, replies, rounds, shown = (
            np.array([info[key] for info in infos]) if key in infos[0] else None
            for key in ("action", "opponent_action", "round", BELIEF_KEY)
        )
        if made is not None and (differs := made != actions).any():
            raise changed(actions[differs][0], made[differs][0])
        situations = source.gathered([step.situation for step in steps])
        belief = None if shown is None else source.side.checked_belief(shown, actions.shape)
        decisions = source.decisions(situations, actions, replies, self._policy(steps), belief)
        if not np.all(decisions.certified):
            raise ValueError(
                "a first mover's certificate needs the answer to every move, and this opponent gives none"
            )

        fields = {"policy": decisions.policy, "action": actions}
        logged: dict[str, Floats] = {}
        names = [
            name
            for name in NUMBERS
            if name != "lipschitz" and (decisions.has_belief or name not in NEED_A_BELIEF)
        ]
        for prefix, table in (("", situations.payoffs), ("lookahead_", situations.lookahead)):
            if table is not None:
                certificate = decisions.certify(table, self._reference)
                fields |= {prefix + name: values for name, values in certificate.items()}
                logged |= {prefix + name: certificate[name] for name in names}
        if replies is not None:  # in the game's own payoffs, whatever a wrapper does to rewards
            tables = np.broadcast_to(situations.payoffs, (len(actions), *source.side.payoffs.shape))
            logged["reward"] = tables[np.arange(len(actions)), actions, replies]
        self.latest = {
            name: values.reshape(len(steps), -1, *values.shape[1:]) for name, values in fields.items()
        }
        self._log(logged, np.array([step.dones for step in steps]), rounds if source.is_ours else None)

    def _policy(self, steps: list[_Step]) -> Floats:
        inputs = [step.inputs for step in steps]
        if isinstance(self.model, DQN):
            return np.concatenate(inputs)
        # The weights are fixed during a rollout, so one pass serves all of its steps.
        seen, *memory = zip(*inputs, strict=True)
        if isinstance(seen[0], dict):
            observations: Any = {key: np.concatenate([each[key] for each in seen]) for key in seen[0]}
        else:
            observations = np.concatenate(seen)
        if not memory:
            return probabilities(self.model.policy, observations)[0]
        states = tuple(torch.cat(part, dim=1) for part in zip(*memory[0], strict=True))
        return probabilities(
            self.model.policy, observations, states=states, starts=np.concatenate(memory[1])
        )[0]

    def _log(self, logged: dict[str, Floats], dones: Any, rounds: Any) -> None:
        values = np.stack(list(logged.values()), axis=-1).reshape(*dones.shape, len(logged))
        unbroken = (
            np.ones_like(dones) if rounds is None else self._sums.unbroken(rounds.reshape(dones.shape), dones)
        )
        if len(dones) > 2 and not unbroken[1:].any():
            raise ValueError(SEVERAL_ROUNDS)
        if not unbroken.any():
            return
        row = dict(zip(logged, values[unbroken].mean(axis=0).tolist(), strict=True))
        if len(finished := self._sums.finished(values, dones, unbroken)):
            totals = finished.mean(axis=0).tolist()
            row |= {f"episode_{name}": total for name, total in zip(logged, totals, strict=True)}
        for name, value in row.items():
            self.logger.record(f"certificate/{name}", value)
        self.curve.append({"timesteps": self.model.num_timesteps} | row)
