"""A certificate on every step of Stable-Baselines3's `learn()`."""

from typing import Any, NamedTuple

import numpy as np
import torch
from stable_baselines3 import DQN
from stable_baselines3.common.callbacks import BaseCallback

from regret_envs._checks import Bools, Floats, flag
from regret_envs.certificate.references import DEFAULT_REFERENCE, Reference, checked_reference
from regret_envs.wrappers.count_belief import BELIEF_KEY
from regret_envs.wrappers.episode_sums import EpisodeSums
from regret_envs.wrappers.sb3_env import NativeVecEnv
from regret_envs.wrappers.sb3_policy import is_maskable, is_recurrent, probabilities, require_readable
from regret_envs.wrappers.seat_certifier import (
    NO_LOOKAHEAD_BETWEEN_LEARNERS,
    SEVERAL_ROUNDS,
    changed_action_error,
    require_actions_from_zero,
)
from regret_envs.wrappers.situations import SituationReader, follow_pool
from regret_envs.wrappers.supersuit_seats import (
    SeatSteps,
    against_each_other,
    is_supersuit,
    seat_readers,
    unpadded,
)
from regret_envs.wrappers.trainer_logs import PREFIXES, logged_fields

_INFO_KEYS = "action", "opponent_action", "payoff", "round", BELIEF_KEY
_OFF_POLICY_STEPS = 512  # an off-policy rollout is a step or two: too few to certify alone


class _Step(NamedTuple):
    situations: list[Any]  # one reading for each seat
    inputs: Any  # what the network was given; for DQN it is π itself, because the weights soon change
    actions: Any
    infos: list[dict[str, Any]]
    dones: Any


class CertificateCallback(BaseCallback):
    """Certifies the exact π of PPO, A2C, DQN, RecurrentPPO or MaskablePPO, and leaves training as it was.

    Each rollout logs means for a round as `certificate/regret` and so on, and sums for a finished episode
    as `certificate/episode_regret` and so on. What needs a belief is left out where there is none.

    Under SuperSuit the network plays every seat, and the other seats' π make each seat's μ. The means are
    then over the seats, and each seat also has its own, as `certificate/player_0/regret`.

    Args:
        lookahead: also certify regret over the episode. By default, wherever the opponent allows it.
        avoidable: also certify avoidable regret, against the environment's pool of opponents.

    Attributes:
        curve: the logged values, with `timesteps`, as a list of dicts.
        latest: every field for the steps last certified, with `policy` and `action`, shaped (steps, envs).
    """

    def __init__(
        self, lookahead: bool | None = None, reference: Reference = DEFAULT_REFERENCE, avoidable: bool = False
    ) -> None:
        super().__init__()
        self._lookahead, self._reference = lookahead, checked_reference(reference)
        self._avoidable = flag(avoidable, "avoidable")
        self.curve: list[dict[str, float]] = []
        self.latest: dict[str, Any] = {}

    def _on_training_start(self) -> None:
        require_readable(self.model.policy)
        self._recurrent = is_recurrent(self.model.policy)
        base: Any = self.training_env.unwrapped
        base = base.vector_env.unwrapped if isinstance(base, NativeVecEnv) else base
        require_actions_from_zero(self.model.action_space)
        self._plays_itself = is_supersuit(base)
        if not self._plays_itself:
            call_each = self.training_env.env_method
            if self._avoidable:
                follow_pool(base, call_each)
            self._readers = {"": SituationReader(base, call_each, self._lookahead, self._avoidable)}
        elif self._avoidable:
            raise ValueError(NO_LOOKAHEAD_BETWEEN_LEARNERS)
        elif isinstance(self.model, DQN):
            raise ValueError(
                "DQN explores in all seats at once, so one seat's π is not another's μ: under SuperSuit, "
                "use PPO, A2C or RecurrentPPO"
            )
        else:
            self._readers = seat_readers(base, self._lookahead)
        self._coming = [reader.read() for reader in self._readers.values()]
        if self._avoidable:  # an episode that is under way is refused now, and not after a rollout
            self._readers[""].gathered(self._coming)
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
        elif is_maskable(model.policy) and self.locals["action_masks"] is not None:
            inputs = model._last_obs.copy(), self.locals["action_masks"].copy()
        else:
            inputs = (model._last_obs.copy(),)
        step = self.locals
        self._steps.append(_Step(self._coming, inputs, step["actions"], step["infos"], step["dones"]))
        self._coming = [reader.read() for reader in self._readers.values()]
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
        readers, infos = list(self._readers.values()), [info for step in steps for info in step.infos]
        policy, actions = self._policy(steps), np.concatenate([step.actions for step in steps]).ravel()
        columns = {key: np.array([info[key] for info in infos]) for key in _INFO_KEYS if key in infos[0]}
        seats = []
        for place, reader in enumerate(readers):
            own = np.arange(place, len(actions), len(readers))
            situations = reader.gathered([step.situations[place] for step in steps])
            seat = SeatSteps(
                reader, situations, policy[own], actions[own], {key: columns[key][own] for key in columns}
            )
            seats.append(_checked(unpadded(seat) if self._plays_itself else seat))
        if self._plays_itself:
            seats = against_each_other(seats)
        certified = [self._certify_seat(seat) for seat in seats]

        shape = len(steps), self.model.n_envs
        fields = {
            name: np.stack([seat[name] for seat in certified], axis=1).reshape(shape) for name in certified[0]
        }
        names = logged_fields(has_belief=BELIEF_KEY in columns)
        logged = [*(prefix + name for prefix in PREFIXES for name in names), "reward"]
        self.latest = {"policy": policy.reshape(*shape, -1), "action": actions.reshape(shape)} | fields
        self._log(
            {name: fields[name] for name in logged if name in fields},
            np.array([step.dones for step in steps], bool),
            columns.get("round") if readers[0].is_ours else None,
        )

    def _certify_seat(self, seat: SeatSteps) -> dict[str, Any]:
        reader, situations, policy, actions, columns = seat
        side, replies = reader.side, columns.get("opponent_action")
        belief = side.checked_belief(columns[BELIEF_KEY], actions.shape) if BELIEF_KEY in columns else None
        legal = reader.checked_legal(situations, policy, belief)
        decisions = reader.decisions(situations, actions, replies, policy, belief, legal)
        if not np.all(decisions.certified):
            raise ValueError(
                "a first mover's certificate needs the answer to every move, and this opponent gives none"
            )
        fields: dict[str, Any] = {}
        for kind, tables, judged in situations.to_certify(decisions):
            certificate = judged.certify(tables, self._reference)
            fields |= {kind.prefix + name: values for name, values in certificate.items()}
        # The reward is in the game's own payoffs, whatever a wrapper pays.
        if legal is not None:
            fields["reward"] = columns["payoff"]
        elif replies is not None:
            tables = np.broadcast_to(situations.payoffs, (len(actions), *side.payoffs.shape))
            fields["reward"] = tables[np.arange(len(actions)), actions, replies]
        return fields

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
        if not self._recurrent:
            masks = np.concatenate(memory[0]) if memory else None
            return probabilities(self.model.policy, observations, masks=masks)[0]
        states = tuple(torch.cat(part, dim=1) for part in zip(*memory[0], strict=True))
        return probabilities(
            self.model.policy, observations, states=states, starts=np.concatenate(memory[1])
        )[0]

    def _log(self, logged: dict[str, Floats], dones: Any, rounds: Any) -> None:
        values = np.stack(list(logged.values()), axis=-1)
        unbroken = (
            np.ones_like(dones) if rounds is None else self._sums.unbroken(rounds.reshape(dones.shape), dones)
        )
        if _skips_rounds(unbroken, dones):
            raise ValueError(SEVERAL_ROUNDS)
        if not unbroken.any():
            return
        sums, slots = self._sums.finished(values, dones, unbroken)
        seats = np.arange(self.model.n_envs) % len(self._readers)
        groups = {"": np.ones(len(seats), np.bool_)}
        if self._plays_itself:
            groups |= {f"{agent}/": seats == place for place, agent in enumerate(self._readers)}
        row: dict[str, float] = {}
        for group, members in groups.items():
            for span, found in (("", values[unbroken & members]), ("episode_", sums[members[slots]])):
                if len(found):
                    row.update(
                        zip([group + span + name for name in logged], found.mean(0).tolist(), strict=True)
                    )
        for name, value in row.items():
            self.logger.record(f"certificate/{name}", value)
        self.curve.append({"timesteps": self.model.num_timesteps} | row)


def _checked(seat: SeatSteps) -> SeatSteps:
    """Make sure that the game was given the network's actions."""
    made, stated, due = seat.infos.get("action", seat.actions), seat.policy.shape[1], seat.reader.side.actions
    if (differs := made != seat.actions).any():
        raise changed_action_error(seat.actions[differs][0], made[differs][0])
    if stated != due:
        raise ValueError(f"the network has {stated} actions, but the payoffs have {due} rows")
    return seat


def _skips_rounds(unbroken: Bools, dones: Bools) -> bool:
    """Detects a frame skip. It misses rounds in every episode, while an evaluation does so only at times."""
    openings = dones[:-1]
    never_opens = openings.any(axis=1).sum() > 1 and not unbroken[1:][openings].any()
    return bool(never_opens or (len(dones) > 2 and not unbroken[1:].any()))
