"""`CertificateWrapper` for Gymnasium's vector environments."""

from typing import Any

import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode, VectorWrapper

from regret_envs._checks import Bools, Ints
from regret_envs.envs.episodes import action_array, as_numpy
from regret_envs.envs.seat import SeatVectorEnv
from regret_envs.wrappers.certificate import CertificateWrapper
from regret_envs.wrappers.count_belief import BELIEF_KEY
from regret_envs.wrappers.seat_batch import SeatBatch
from regret_envs.wrappers.seat_certifier import NO_SITUATION, SEVERAL_ROUNDS, require_actions_from_zero
from regret_envs.wrappers.situations import (
    SituationReader,
    autoreset_mode,
    follow_pool,
    of_the_round,
    require_same_actions,
)


class VectorCertificateWrapper(CertificateWrapper, VectorWrapper):
    """Every value is an array over the slots, with Gymnasium's `_key` mask beside it.

    In every autoreset mode a round's certificate is at the top of the `info` of the step that played it.
    A slot that only resets has a false mask, and zeros.
    """

    _reader: SituationReader

    def _wrap(self, env: Any) -> None:
        VectorWrapper.__init__(self, env)
        if not hasattr(env.unwrapped, "situation") and not hasattr(env.unwrapped, "call"):
            raise ValueError(f"{NO_SITUATION}: wrap each environment before it is vectorised")
        require_actions_from_zero(env.single_action_space)
        self._is_bare = isinstance(env, SeatVectorEnv)
        self._batch: SeatBatch | None = None
        self._last_round = np.full(self.num_envs, -1)

    def declare(
        self, policy: Any = None, belief: Any = None, reaction: Any = None, *, acceptance: Any = None
    ) -> None:
        """Give the policies and the beliefs behind the next actions, with a row for each slot."""
        seat = self._seat
        if reaction is not None:
            self._options.require_use_for_a_reaction(self._reader.prospects is not None)
        seat.declare(policy, belief, acceptance, reaction)

    def reset(self, *, seed: Any = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        chosen = np.array((options or {}).get("reset_mask", np.ones(self.num_envs, np.bool_)))
        base, wanted = self.env.unwrapped, self._options
        call_each = getattr(base, "call", None)
        if self._batch is None and wanted.avoidable:
            follow_pool(base, call_each)
        result = self.env.reset(seed=seed, options=options)
        if self._batch is None:  # separate environments can describe themselves only now
            reader = self._reader = SituationReader(
                base, call_each, wanted.lookahead, wanted.avoidable, wanted.values
            )
            skips_a_step = autoreset_mode(self.env) is AutoresetMode.NEXT_STEP
            self._batch = SeatBatch(reader.side, self.num_envs, self._options, skips_a_step)
        self._batch.begin(chosen)
        self._last_round[chosen] = -1
        return result

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        seat = self._seat
        if not (self._is_bare and seat.has_short_path and seat.is_fully_declared):
            return self._step_in_general(seat, actions)
        env: Any = self.env
        seat.checked_policy(moves := action_array(actions, len(seat.playing)))
        payoffs, mu = env.prospects.situation(env.position())
        observations, rewards, terminated, truncated, info = env.step(moves)
        seat.certify_declared(info, payoffs, mu, moves)
        seat.end_step(info, terminated, truncated)
        return observations, rewards, terminated, truncated, info

    def _step_in_general(self, seat: SeatBatch, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        reader, side, played = self._reader, seat.side, seat.playing
        situations = reader.now(played)
        moves = action_array(actions, len(played))
        # A second mover's μ is certain of the move that it sees.
        seen = situations.mu.argmax(axis=1) if side.visible else moves
        policy, belief = seat.checked_policy(moves, seen), seat.declared[1]
        legal = reader.checked_legal(situations, policy, belief, played)

        observations, rewards, terminated, truncated, info = self.env.step(actions)

        ends: tuple[Bools, ...] = terminated, truncated
        replies = of_the_round(info, "opponent_action")
        if not self._is_bare:
            ends = tuple(np.array(as_numpy(each), np.bool_).reshape(len(played)) for each in ends)
            self._check_inner_wrappers(info, moves, played, ends[0] | ends[1])
            belief = self._shown_belief(info, played) if belief is None else belief
            replies = replies if played.any() else np.zeros_like(moves)
            if self.env is self.env.unwrapped:
                reader.check_rewards(rewards, situations.payoffs, moves, replies, played)
        decisions = reader.decisions(
            situations, moves * played if policy is None else moves, replies, policy, belief, legal
        )
        for kind, tables, judged in situations.to_certify(decisions):
            seat.certify(info, tables, judged, kind.prefix)
        if self._options.values:  # the last kind is the one that is scored
            drawn = None if situations.where else of_the_round(info, "table")
            seat.add_values(info, (situations.payoffs, tables), judged, drawn, situations.where)
        if self._options.confidence is not None:
            seat.bound_from_history(info, situations.payoffs, decisions.policy, belief, moves, replies)
        seat.end_step(info, *ends)
        return observations, rewards, terminated, truncated, info

    @property
    def _seat(self) -> SeatBatch:
        if self._batch is None:
            raise ResetNeeded("there is no episode yet: call reset() first")
        return self._batch

    def _check_inner_wrappers(self, info: dict[str, Any], moves: Ints, played: Bools, ended: Bools) -> None:
        require_same_actions(info, moves, played)
        if self._reader.is_ours and (round := of_the_round(info, "round")) is not None:
            if ((self._last_round >= 0) & (round > self._last_round + 1) & played).any():
                raise ValueError(SEVERAL_ROUNDS)
            self._last_round = np.where(played & ~ended, round, -1)

    def _shown_belief(self, info: dict[str, Any], played: Bools) -> Any:
        """The belief that `CountBelief` showed the agent, if that wrapper is there."""
        if (shown := of_the_round(info, BELIEF_KEY)) is None:
            return None
        shown = shown.copy()
        shown[~played] = 1 / shown.shape[-1]
        return self._reader.side.checked_belief(shown, (self.num_envs,))
