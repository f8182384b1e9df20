"""A belief for RL agents: a count-based prediction of the opponent, appended to the observation."""

import math
from typing import Any, overload

import gymnasium
import numpy as np
from gymnasium.spaces import Box
from gymnasium.utils import RecordConstructorArgs
from gymnasium.vector import AutoresetMode, VectorWrapper
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

from regret_envs._checks import Bools, Ints, require_within_limit
from regret_envs.envs.seat import AnyVectorEnv
from regret_envs.errors import DoesNotFit
from regret_envs.games.sides import Side
from regret_envs.wrappers.situations import autoreset_mode, of_the_round

BELIEF_KEY = "count_belief"


class OpponentCounts:
    """Counts of the opponent's moves in n episodes.

    In a simultaneous game there are counts for each *context*: 0 is the first round, and the others are the
    last round's joint actions. A first mover has one context, with counts of the answers to each move.
    The prediction is Krichevsky and Trofimov's: half a count is added to every move.
    """

    def __init__(self, side: Side, slots: int = 1) -> None:
        side.require_one_table()
        if not side.predicts:
            raise DoesNotFit("a responder sees the offer or first move, so it has nothing to predict")
        self._side, self.size, self._rows = side, math.prod(side.belief_shape), side.mu_rows
        self._contexts = side.payoffs.size + 1 if self._rows == 1 else 1
        require_within_limit(
            slots * self._contexts * self._rows * side.other_actions, "counting the opponent's moves"
        )
        self._counts = np.full((slots, self._contexts, self._rows, side.other_actions), 0.5)
        self._context, self._slots = np.zeros(slots, np.int64), np.arange(slots)

    def clear(self, chosen: Bools | slice = slice(None)) -> None:
        self._counts[chosen], self._context[chosen] = 0.5, 0

    def record(self, actions: Ints | int, replies: Ints | int) -> "OpponentCounts":
        if self._rows > 1:
            self._counts[self._slots, 0, actions, replies] += 1
        else:
            self._counts[self._slots, self._context, 0, replies] += 1
            self._context[:] = 1 + actions * self._side.other_actions + replies
        return self

    def belief(self) -> NDArray[np.float32]:
        """For each episode, the prediction as an agent would state it."""
        counts = self._counts[self._slots, self._context]
        shares = (counts / counts.sum(axis=-1, keepdims=True)).reshape(-1, *self._side.mu_shape)
        return self._side.stated(shares).astype(np.float32)

    def prediction(self) -> NDArray[np.float32]:
        """The same as (n, size), for an observation."""
        return self.belief().reshape(-1, self.size)


class CountBelief:
    """Appends the prediction to the observation of one of our Gymnasium or vector environments.

    A step's `info["count_belief"]` is the prediction that the agent saw when it chose the action.
    `CertificateWrapper` and `CertificateCallback` take that as its belief. Each episode starts afresh.
    """

    @overload
    def __new__(cls, env: gymnasium.Env[Any, Any]) -> "SingleCountBelief": ...
    @overload
    def __new__(cls, env: AnyVectorEnv) -> "VectorCountBelief": ...
    def __new__(cls, env: Any = None) -> Any:
        if cls is CountBelief:
            cls = VectorCountBelief if isinstance(env, gymnasium.vector.VectorEnv) else SingleCountBelief
        return object.__new__(cls)

    def _start_counting(self, space: Any, side: Any, slots: int) -> Box:
        """Returns the observation `space` with the prediction appended."""
        if not isinstance(side, Side):
            raise ValueError("CountBelief needs one of the RegretEnvs environments")
        self._counts = OpponentCounts(side, slots)
        zeros = np.zeros(self._counts.size, np.float32)
        return Box(np.append(space.low, zeros), np.append(space.high, zeros + 1))


class SingleCountBelief(CountBelief, gymnasium.Wrapper[Any, Any, Any, Any], RecordConstructorArgs):
    def __init__(self, env: gymnasium.Env[Any, Any]) -> None:
        RecordConstructorArgs.__init__(self)
        gymnasium.Wrapper.__init__(self, env)
        self.observation_space = self._start_counting(
            env.observation_space, getattr(env.unwrapped, "side", None), 1
        )

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        observation, info = self.env.reset(seed=seed, options=options)
        self._counts.clear()
        return np.append(observation, self._counts.prediction()), info

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        observation, reward, terminated, truncated, info = self.env.step(action)
        info[BELIEF_KEY] = self._counts.belief()[0]
        self._counts.record(info["action"], info["opponent_action"])
        return np.append(observation, self._counts.prediction()), reward, terminated, truncated, info


class VectorCountBelief(CountBelief, VectorWrapper):
    def __init__(self, env: Any) -> None:
        VectorWrapper.__init__(self, env)
        base = env.unwrapped
        side = base.get_attr("side")[0] if hasattr(base, "get_attr") else getattr(base, "side", None)
        self.single_observation_space = self._start_counting(
            env.single_observation_space, side, self.num_envs
        )
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self._mode, self._resetting = autoreset_mode(env), np.zeros(self.num_envs, np.bool_)

    def reset(self, *, seed: Any = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        chosen = (options or {}).get("reset_mask", slice(None))
        observations, info = self.env.reset(seed=seed, options=options)
        self._counts.clear(chosen)
        self._resetting[chosen] = False
        return np.hstack([observations, self._counts.prediction()]), info

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        observations, rewards, terminated, truncated, info = self.env.step(actions)
        played, ended = ~self._resetting, terminated | truncated
        info[BELIEF_KEY], info[f"_{BELIEF_KEY}"] = self._counts.belief(), played
        if played.any():
            self._counts.record(of_the_round(info, "action"), of_the_round(info, "opponent_action"))
        self._counts.clear(self._resetting)
        if self._mode is AutoresetMode.NEXT_STEP:
            self._resetting = ended
        elif self._mode is AutoresetMode.SAME_STEP and ended.any():
            last = self._counts.prediction()
            for slot in np.flatnonzero(ended):
                info["final_obs"][slot] = np.append(info["final_obs"][slot], last[slot])
            self._counts.clear(ended)
        return np.hstack([observations, self._counts.prediction()]), rewards, terminated, truncated, info
