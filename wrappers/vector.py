"""`CertificateWrapper` for vector environments."""

from functools import cache
from typing import Any

import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode, VectorWrapper

from regret_envs._checks import Bools, Floats, Ints, affordable
from regret_envs._compiled import Pointer, brief, inlined, pointer, widen
from regret_envs.certificate.confidence import Witness, witness
from regret_envs.certificate.fields import CODES, FLAGS, NUMBERS
from regret_envs.certificate.stand_ins import Decisions
from regret_envs.envs.rules import checked_action
from regret_envs.envs.vector import VectorGameEnv, action_array
from regret_envs.wrappers.avoidable import KnowledgeTracker
from regret_envs.wrappers.batch import Source, autoreset_mode, of_the_round
from regret_envs.wrappers.certificate import CertificateWrapper
from regret_envs.wrappers.count_belief import BELIEF_KEY
from regret_envs.wrappers.seat import (
    COUNTS,
    NO_SITUATION,
    NOTHING,
    SEVERAL_ROUNDS,
    changed,
    declaration,
    impossible,
    named_sums,
    require_actions_from_zero,
)


class VectorCertificateWrapper(CertificateWrapper, VectorWrapper):
    """Every value is an array over the slots, with Gymnasium's `_key` mask beside it.

    In every autoreset mode a round's certificate is at the top of the `info` of the step that played it.
    A slot that only resets has a false mask, and zeros.
    """

    def _wrap(self, env: Any) -> None:
        VectorWrapper.__init__(self, env)
        if not isinstance(env.unwrapped, VectorGameEnv) and not hasattr(env.unwrapped, "call"):
            raise ValueError(f"{NO_SITUATION}: wrap each environment before it is vectorised")
        require_actions_from_zero(env.single_action_space)
        self._skips_a_step = autoreset_mode(env) is AutoresetMode.NEXT_STEP
        self._found: Source | None = None
        self._witness: Witness | None = None
        self._declared = NOTHING
        self._playing, self._fresh = np.ones(self.num_envs, np.bool_), np.ones(self.num_envs, np.bool_)
        self._last_round = np.full(self.num_envs, -1)
        self._knowledge: KnowledgeTracker | None = None
        prefixes = "", *self._options.prefixes
        # A row for each number, and then one for each count.
        self._sums = {prefix: np.zeros((len(NUMBERS) + len(COUNTS), self.num_envs)) for prefix in prefixes}

    def declare(self, policy: Any = None, belief: Any = None, *, acceptance: Any = None) -> None:
        """Give the policies and the beliefs behind the next actions, with a row for each slot."""
        self._declared = declaration(self._source.side, policy, belief, acceptance, (self.num_envs,))

    def reset(self, *, seed: Any = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        chosen = (options or {}).get("reset_mask", np.ones(self.num_envs, np.bool_))
        result = self.env.reset(seed=seed, options=options)
        if self._found is None:  # separate environments can describe themselves only now
            base = self.env.unwrapped
            self._found = Source(base, getattr(base, "call", None), self._options.lookahead)  # type: ignore[arg-type]
            side = self._found.side
            affordable(self.num_envs * int(np.prod(side.mu_shape)), "μ for this many environments")
            self._same_payoffs = np.broadcast_to(side.payoffs, (self.num_envs, *side.payoffs.shape))
        if self._options.avoidable and self._knowledge is None:
            self._knowledge = self._found.knowledge(self.num_envs)
        self._declared = NOTHING
        self._playing = self._playing | chosen
        self._end_episodes(np.array(chosen))
        return result

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        source, played = self._source, self._playing
        situations = source.now(played)
        moves = action_array(actions, self.num_envs)
        # A second mover's μ is certain of the move that it sees.
        seen = situations.mu.argmax(axis=1) if source.side.visible else moves
        policy = self._checked_policy(moves, seen, played)
        if self._knowledge is not None:
            assert situations.round is not None
            known_tables, predicted = self._knowledge.coming(situations.round, seen, played)

        observations, rewards, terminated, truncated, info = self.env.step(actions)

        belief, self._declared = self._declared[1], NOTHING
        if not isinstance(self.env, VectorGameEnv):
            self._check_inner_wrappers(info, moves, played)
        if belief is None and (shown := of_the_round(info, BELIEF_KEY)) is not None:
            shown = shown.copy()
            shown[~played] = 1 / shown.shape[-1]
            belief = source.side.checked_belief(shown, (self.num_envs,))
        replies = of_the_round(info, "opponent_action") if np.count_nonzero(played) else np.zeros_like(moves)
        decisions = source.decisions(
            situations, moves * played if policy is None else moves, replies, policy, belief
        )
        if self.env is self.env.unwrapped:
            source.check_rewards(rewards, situations.payoffs, moves, replies, played)
        certified = played if decisions.certified is True else played & decisions.certified
        self._certify(info, "", situations.payoffs, decisions, certified)
        if situations.lookahead is not None:
            self._certify(info, "lookahead_", situations.lookahead, decisions, certified)
        if self._knowledge is not None:
            self._certify(info, "avoidable_", known_tables, decisions.against(predicted), certified)
            self._knowledge.record(moves, source.checked_replies(replies), played)
        if self._options.confidence is not None:
            self._bound_from_history(
                info, situations.payoffs, decisions.policy, belief, moves, replies, played, certified
            )

        ended = terminated | truncated
        if np.count_nonzero(ended):  # several times as quick as any()
            totals = self._end_episodes(ended)
            has_totals = totals["rounds"] > 0
            _put(info, {"certificate_totals": _put({}, totals, has_totals)}, has_totals)
        self._playing = ~ended if self._skips_a_step else np.ones(self.num_envs, np.bool_)
        return observations, rewards, terminated, truncated, info

    @property
    def _source(self) -> Source:
        if self._found is None:
            raise ResetNeeded("there is no episode yet: call reset() first")
        return self._found

    def _check_inner_wrappers(self, info: dict[str, Any], moves: Ints, played: Bools) -> None:
        made, round = of_the_round(info, "action"), of_the_round(info, "round")
        if made is not None and (differs := (made != moves) & played).any():
            raise changed(moves[differs][0], made[differs][0])
        if self._source.is_ours and round is not None:
            if ((self._last_round >= 0) & (round > self._last_round + 1) & played).any():
                raise ValueError(SEVERAL_ROUNDS)
            self._last_round = np.where(played, round, -1)

    def _checked_policy(self, moves: Ints, seen: Ints, played: Bools) -> Floats | None:
        """The declared policy, if any, once the actions have been found possible under it."""
        (policy, _, plans), side = self._declared, self._source.side
        if plans is not None:
            policy = side.policy_in(plans, seen)
        if policy is None:
            wrong = played & (moves.view(np.uint64) >= side.actions)  # a negative action reads as a huge one
            slot = int(wrong.argmax()) if wrong.any() else -1
        else:
            slot = _first_impossible(policy, moves, played)
        if slot >= 0:
            checked_action(int(moves[slot]), side.actions, f"the action in slot {slot}")
            raise impossible(moves[slot], f" in slot {slot}")
        return policy

    def _certify(
        self, info: dict[str, Any], prefix: str, table: Floats, decisions: Decisions, certified: Bools
    ) -> None:
        numbers = np.empty((len(NUMBERS), self.num_envs))
        fields = decisions.certify(table, self._options.reference, numbers)
        flags: Any = fields[FLAGS[0]].base  # the three are rows of one array
        if not _add_certified(self._sums[prefix], numbers, flags, certified):
            for name in (*CODES, *FLAGS):
                fields[name] *= certified
        fields["payoffs"] = self._same_payoffs if table.shape == self._same_payoffs.shape[1:] else table
        fields["opponent_policy"] = decisions.mu.copy() if prefix == "lookahead_" else decisions.mu
        _put(info, {f"{prefix}certificate": _put({}, fields, certified)}, certified)

    def _bound_from_history(
        self,
        info: dict[str, Any],
        payoffs: Floats,
        policy: Floats,
        belief: Floats | None,
        moves: Ints,
        replies: Any,
        played: Bools,
        certified: Bools,
    ) -> None:
        side, confidence, context = self._source.side, self._options.confidence, self._options.context
        assert confidence is not None
        self._witness = self._witness or witness(side, confidence, context, self.num_envs)
        pairs = np.where(
            played[:, None], np.stack([moves, self._source.checked_replies(replies)], axis=1), -1
        )
        results = self._witness.judge(payoffs, policy, belief, np.arange(self.num_envs), self._fresh, pairs)
        name, self._fresh = self._witness.context, np.zeros(self.num_envs, np.bool_)
        _put(info, {key: values * played for key, values in results.items()}, played)
        _put(info, {"confidence_context": np.full(self.num_envs, name, object)}, played)
        _put(info["certificate"], {"confidence_bound": info["confidence_bound"]}, certified)

    def _end_episodes(self, ended: Bools) -> dict[str, Any]:
        """Start afresh in these slots. Returns their totals."""
        self._fresh |= ended
        self._last_round[ended] = -1
        totals: dict[str, Any] = {}
        for prefix, sums in self._sums.items():
            taken = np.empty_like(sums)
            _take_sums(sums, ended, taken)
            counts = dict(zip(COUNTS, taken[len(NUMBERS) :].astype(np.int64), strict=False))
            totals |= named_sums(taken, prefix) if prefix else counts | named_sums(taken)
        return totals


def _put(info: dict[str, Any], values: dict[str, Any], mask: Bools) -> dict[str, Any]:
    info.update(values)
    info.update(dict.fromkeys(_mask_keys(*values), mask))
    return info


@cache
def _mask_keys(*keys: str) -> list[str]:
    return [f"_{key}" for key in keys]


@inlined
def _first_without_chance(chances: Pointer, width: int, actions: Ints, played: Bools) -> int:
    first = count = len(actions)
    for slot in range(count):
        possible = False
        for action in range(width):
            possible |= (action == actions[slot]) & (chances[slot * width + action] > 0.0)
        first = min(first, slot if played[slot] > possible else count)
    return first if first < count else -1


@brief
def _first_impossible(policy: Floats, actions: Ints, played: Bools) -> int:
    if policy.shape[1] == 2:  # with a constant width the loop is vectorised
        return _first_without_chance(pointer(policy), 2, actions, played)
    for slot, action in enumerate(actions):
        if played[slot] and not (0 <= action < policy.shape[1] and policy[slot, action] > 0.0):
            return slot
    return -1


@brief
def _add_certified(sums: Floats, numbers: Floats, flags: Bools, certified: Bools) -> bool:
    """Zero the numbers of the other slots, and add all to the sums. Returns whether there were no others."""
    total, new, count, kept = pointer(sums), pointer(numbers), len(certified), 0
    widen()
    for slot in range(count):
        kept += certified[slot]
        total[numbers.size + slot] += certified[slot]
    given, taken = pointer(flags), pointer(certified)
    for row in range(len(flags)):
        for slot in range(count):
            total[numbers.size + (row + 1) * count + slot] += given[row * count + slot] & taken[slot]
    for row in range(len(numbers) if kept < count else 0):
        for slot in range(count):
            new[row * count + slot] = new[row * count + slot] if certified[slot] else 0.0
    for at in range(numbers.size if kept else 0):
        total[at] += new[at]
    return kept == count


@brief
def _take_sums(sums: Floats, ended: Bools, out: Floats) -> None:
    """Move the sums of the slots that ended to `out`, which gets zeros for the others."""
    total, taken, count = pointer(sums), pointer(out), len(ended)
    for row in range(len(sums)):
        for slot in range(count):
            value = total[row * count + slot]
            taken[row * count + slot], total[row * count + slot] = (
                (value, 0.0) if ended[slot] else (0.0, value)
            )
