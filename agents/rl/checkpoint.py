"""Saving a trained baseline, and playing anyone's Stable-Baselines3 checkpoint. Loading one runs its code."""

import base64
import hashlib
import io
import json
import pickle
import re
import zipfile
from pathlib import Path
from typing import Any, Literal

import numpy as np

from regret_envs import _lazy
from regret_envs._files import write_atomically
from regret_envs.agents.rl.network import NetworkPolicy, require_playable
from regret_envs.agents.rl.trained import TrainingConfig, train
from regret_envs.agents.training import fitting_pool, has_trained_against
from regret_envs.certificate.scored import AVOIDABLE
from regret_envs.envs.rules import Rules
from regret_envs.errors import AgentStopped, DoesNotFit, one_line
from regret_envs.games import Strategy
from regret_envs.games.trees.side import TreeSide
from regret_envs.policy import Setting, View
from regret_envs.wrappers.count_belief import OpponentCounts
from regret_envs.wrappers.sb3_callback import CertificateCallback
from regret_envs.wrappers.sb3_policy import require_readable

_READABLE = "we can read checkpoints of PPO, A2C, DQN, RecurrentPPO and MaskablePPO"
# The module of a policy class that we cannot read. The group is its algorithm, such as "sac".
_UNREADABLE_MODULE = re.compile(
    r"(?:stable_baselines3|sb3_contrib)\.(?:common\.)?(?!policies|dqn|recurrent|maskable|common)(\w+)"
)
_NOTES = "regret_envs"  # an attribute of the model, which Stable-Baselines3 stores as JSON


def train_and_save(config: TrainingConfig, path: Path) -> list[dict[str, float]]:
    """Returns the learning curve. The checkpoint also records the network's inputs and its opponents."""
    model = train(config, callback := CertificateCallback(avoidable=config.regret == AVOIDABLE))
    opponent = config.task.opponent
    machine = [table.tolist() for table in (opponent.policy, opponent.transitions, opponent.starts)]
    inputs = {"counts": config.counts, "observe_payoffs": bool(config.games)}
    setattr(model, _NOTES, {"format": 1, **inputs, "trained_on": machine})
    model.save(archive := io.BytesIO())
    write_atomically(path, archive.getvalue())
    return callback.curve


class Checkpoint(NetworkPolicy):
    """A saved Stable-Baselines3 model. `target` is its path.

    Args:
        normalize: the file that `VecNormalize.save` wrote; false if only rewards were normalised.
        belief: "counts" if it was trained under `CountBelief`.
        train_on: whom it was trained against. Without this, a checkpoint from elsewhere counts as informed,
            unless the run tells a pool.
        clock: false if it was trained with `clock=False`.
        observe_payoffs: true if it was trained with `observe_payoffs=True`. Our own checkpoints record that.
    """

    _states_its_layout = False

    def __init__(
        self,
        setting: Setting,
        target: str,
        *,
        normalize: bool | str | None = None,
        belief: Literal["none", "counts"] | None = None,
        train_on: list[str] | None = None,
        clock: bool = True,
        observe_payoffs: bool | None = None,
    ) -> None:
        # The bytes are kept, so that a worker with no shared disk can load them.
        path = target if Path(target).exists() or target.endswith(".zip") else f"{target}.zip"
        self._archive = Path(path).read_bytes()
        self._statistics = Path(normalize).read_bytes() if isinstance(normalize, str) else b""
        self.fingerprint = hashlib.sha256(self._archive + self._statistics).hexdigest()
        try:
            data = json.loads(zipfile.ZipFile(io.BytesIO(self._archive)).read("data"))
            family = data["policy_class"]["__module__"]
        except (zipfile.BadZipFile, KeyError, ValueError):
            raise ValueError(f"{target} is not a Stable-Baselines3 checkpoint") from None
        if other := _UNREADABLE_MODULE.match(family):
            raise ValueError(f"{target} holds a policy of {other[1].upper()}: {_READABLE}")
        self._target, self._algorithm = target, _algorithm(family, data)
        if not self._statistics and (normalize or (normalize is None and _was_normalised(data))):
            raise ValueError(
                f"{target} was trained under VecNormalize: add normalize=PATH for its statistics, "
                "or normalize=false if observations were not normalised"
            )
        notes = data.get(_NOTES, {})
        counts = notes.get("counts", False) if belief is None else belief == "counts"
        sees_payoffs = notes.get("observe_payoffs", False) if notes else bool(observe_payoffs)
        if observe_payoffs not in (None, sees_payoffs):
            raise ValueError(
                f"{target} records that it sees {'the' if sees_payoffs else 'no'} payoffs: "
                "leave out observe_payoffs="
            )
        require_playable(
            setting.side, "maskable" in family, belief=counts, clock=not clock, observe_payoffs=sees_payoffs
        )
        memories = {shown: _memory(setting, data, counts, clock, shown) for shown in (False, True)}
        if (memory := memories[sees_payoffs]) is None:
            raise _misfit(setting, data)
        super().__init__(memory, counts, "recurrent" in family, clock, sees_payoffs)
        # Payoffs can take as many inputs as some rounds of memory do, so the size alone may not tell.
        self._states_its_layout = not notes and memories[True] is not None
        if isinstance(normalize, str):
            _require_fit(self._statistics, normalize, tuple(data["observation_space"]["_shape"]))
        trained_on = None
        if train_on is not None:
            trained_on = fitting_pool(setting, train_on)
        elif notes:
            trained_on = Strategy(*notes["trained_on"])
        self.informed = has_trained_against(trained_on, setting)

    def caveats(self, view: View) -> list[str]:
        if not self._states_its_layout:
            return []
        inputs = [
            f"{self._memory} round{'s' * (self._memory != 1)} of memory",
            "the clock" if self._clock else "no clock",
            *["a count-based belief"] * self._counts,
        ]
        layout = f"Its checkpoint does not record what it sees, so we assumed {', '.join(inputs)}"
        if self._observe_payoffs:
            return [f"{layout} and the payoffs."]
        return [
            f"{layout} and no payoffs. If it trained with observe_payoffs=True, add observe_payoffs=true."
        ]

    def prepare(self) -> None:
        algorithm = _lazy.load(self._algorithm)
        try:
            self._network = algorithm.load(io.BytesIO(self._archive), device="cpu").policy
        except Exception as error:
            raise AgentStopped(
                f"cannot load {self._target} as {algorithm.__name__} ({one_line(error):.200}): {_READABLE}"
            ) from error
        require_readable(self._network)
        self._network.set_training_mode(False)
        self._normaliser = pickle.loads(self._statistics) if self._statistics else None


def _was_normalised(data: dict[str, Any]) -> bool:
    """Only `VecNormalize` makes an on-policy model keep an original observation. A DQN always keeps one."""
    if data.get("_last_original_obs") is None or "exploration_fraction" not in data:
        return data.get("_last_original_obs") is not None
    if not (last := data.get("_last_obs")):
        return True  # we cannot tell
    seen = pickle.loads(base64.b64decode(last[":serialized:"]))
    return not (isinstance(seen, np.ndarray) and seen.min() >= 0 and seen.max() <= 1)  # as all of ours are


def _require_fit(statistics: bytes, path: str, shape: tuple[int, ...]) -> None:
    try:
        normaliser = pickle.loads(statistics)
        found = normaliser.obs_rms.mean.shape if normaliser.norm_obs else shape
    except Exception as error:
        raise ValueError(
            f"{path} is not a file that VecNormalize.save wrote: {one_line(error):.200}"
        ) from None
    if found != shape:
        raise ValueError(
            f"the statistics in {path} do not fit: they are of observations of shape {found}, "
            f"and the network sees shape {shape}"
        )


def _algorithm(family: str, data: dict[str, Any]) -> str:
    if "recurrent" in family:
        return "sb3_contrib:RecurrentPPO"
    if "maskable" in family:
        return "sb3_contrib:MaskablePPO"
    if "exploration_fraction" in data:
        return "stable_baselines3:DQN"
    return "stable_baselines3:PPO" if "clip_range" in data else "stable_baselines3:A2C"


def _memory(setting: Setting, data: dict[str, Any], counts: bool, clock: bool, payoffs: bool) -> int | None:
    """How many past rounds the network sees, from the size of its input. None if no number fits."""
    side, shape = setting.side, data["observation_space"].get("_shape", ())
    if len(shape) != 1 or str(data["action_space"].get("n")) != str(side.actions):
        return None
    if isinstance(side, TreeSide):
        return 0 if not payoffs and shape[0] == side.observations.shape[1] else None
    fixed = Rules(setting.game, memory=0, clock=clock, observe_payoffs=payoffs).observation_size(setting.seat)
    if counts:
        fixed += OpponentCounts(side).size
    memory, spare = divmod(shape[0] - fixed, side.actions + side.other_actions)
    return int(memory) if memory >= 0 and not spare else None


def _misfit(setting: Setting, data: dict[str, Any]) -> DoesNotFit:
    shape, actions = data["observation_space"].get("_shape", ()), data["action_space"].get("n")
    sizes = f"it sees shape {tuple(shape)} and has {actions} actions"
    if not setting.game.kind.is_repeated:
        return DoesNotFit(f"{sizes}, so it was trained on another game")
    return DoesNotFit(
        f"{sizes}, which no memory= gives here (add belief=counts if it was trained under CountBelief, "
        "clock=false if it was trained with a hidden clock, or observe_payoffs=true if it saw the payoffs)"
    )
