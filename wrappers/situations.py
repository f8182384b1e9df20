"""Gathering the situations of many environments, for the vector wrapper and the training callback."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from regret_envs._checks import Bools, Floats, Ints, payoff_table
from regret_envs.certificate.certifying import checked_situation
from regret_envs.certificate.legality import first_row_outside, require_legal
from regret_envs.certificate.scored import AVOIDABLE, LOOKAHEAD, ONE_STEP, RegretKind
from regret_envs.certificate.stand_ins import Decisions, needs_reply
from regret_envs.envs.episodes import as_numpy
from regret_envs.envs.prospects import Prospects
from regret_envs.envs.rules import Situation
from regret_envs.envs.seat import SeatVectorEnv, owner_if_ours
from regret_envs.envs.single import NO_LOOKAHEAD
from regret_envs.games.sides import Side, bare_side
from regret_envs.wrappers.reward_check import rewards_are_unchanged, warn_if_reward_differs
from regret_envs.wrappers.seat_batch import checked_replies
from regret_envs.wrappers.seat_certifier import (
    NO_POOL,
    NO_SITUATION,
    changed_action_error,
    checked_lookahead,
    foreign_situation,
)
from regret_envs.wrappers.values import Whereabouts


class SituationBatch(NamedTuple):
    """Of a batch of steps. With `gaps`, a μ that is not known is a row of NaN."""

    payoffs: Floats  # one table, or one for each step
    mu: Floats
    lookahead: Floats | None
    gaps: bool = False
    avoidable: tuple[Floats, Floats] | None = None  # the tables and the predictions
    where: Whereabouts | None = None
    information_sets: Ints | None = None

    def to_certify(self, decisions: Decisions) -> list[tuple[RegretKind, Floats, Decisions]]:
        """Each kind of regret that was asked for, with its tables and with the decisions under its μ."""
        kinds = [(ONE_STEP, self.payoffs, decisions)]
        if self.lookahead is not None:
            kinds.append((LOOKAHEAD, self.lookahead, decisions))
        if self.avoidable is not None:
            kinds.append((AVOIDABLE, self.avoidable[0], decisions.against(self.avoidable[1])))
        return kinds


class SituationReader:
    """Reads the coming step from a native vector environment, ours or someone else's, or from separate ones.

    `call_each` calls a method, by name, on each of the separate environments.
    `lookahead` may be None, for "where it can be computed". `avoidable` needs `follow_pool` first.
    """

    def __init__(
        self,
        base: Any,
        call_each: Any,
        lookahead: bool | None,
        avoidable: bool = False,
        keeps_positions: bool = False,
    ) -> None:
        self._native = base if isinstance(base, SeatVectorEnv) else None
        self._call_each, self._methods = call_each, dict[str, list[Any]]()
        self._batched: Any = base if call_each is None and self._native is None else None
        self._answers: dict[str, list[Any]] = {}
        self._in_this_process = vars(base).get("envs")
        # Those of all the environments, if they are ours and alike.
        self.prospects: Prospects | None = self._native.prospects if self._native else None
        if self._native:
            self.side: Side = self._native.side
            has_lookahead = self.is_ours = True
        elif self._batched is not None:
            payoffs, mu = self._batched_situation()
            self.side = bare_side(
                payoffs[0] if payoffs.ndim == 3 else payoffs, mu is not None and mu.ndim == 3
            )
            has_lookahead, self.is_ours = hasattr(base, "lookahead_payoffs"), False
        elif not self._all_have("situation"):
            raise ValueError(NO_SITUATION)
        else:
            side = call_each("get_wrapper_attr", "side")[0] if self._all_have("side") else None
            self.is_ours = isinstance(side, Side)
            self.side = side if isinstance(side, Side) else foreign_situation(call_each("situation")[0])[0]
            has_lookahead = self._all_have("lookahead_payoffs") and all(
                table is not None for table in call_each("lookahead_payoffs")
            )
            if has_lookahead and self._all_have("position"):
                self.prospects = _common_prospects(call_each("get_wrapper_attr", "situation"))
        if lookahead and not has_lookahead:
            raise ValueError(NO_LOOKAHEAD)
        if avoidable and not self.prospects:
            raise ValueError(NO_POOL)
        self.lookahead, self._avoidable = has_lookahead and lookahead is not False, avoidable
        self._keeps_positions = keeps_positions
        foreign = [] if self.is_ours else self._in_this_process or []
        self._checks_rewards = bool(foreign) and all(
            rewards_are_unchanged(env, env.get_wrapper_attr("situation")) for env in foreign
        )

    def check_rewards(
        self, rewards: Any, payoffs: Floats, actions: Ints, replies: Any, played: Bools
    ) -> None:
        """For rewards that came straight from the separate environments."""
        if self._checks_rewards and replies is not None:
            slots = np.flatnonzero(played)
            self._checks_rewards = not any(
                warn_if_reward_differs(rewards[i], payoffs[i], actions[i], replies[i]) for i in slots
            )

    def now(self, playing: Bools) -> SituationBatch:
        if self._batched is not None:
            return self._of_the_batch()
        return self._at(self._native.position()) if self._native else self.gathered([self.read(playing)])

    def read(self, playing: Bools | None = None) -> Any:
        """The coming step, as it is cheapest to get. `gathered` turns readings into arrays."""
        if self._native:
            return self._native.position().T.copy()
        if self.prospects:
            return self._from_each("position")
        situations = self._from_each("situation", playing)
        tables = self._from_each("lookahead_payoffs", playing) if self.lookahead else None
        if self.is_ours:
            has_sets = self.side.first_information_set is not None
            return situations, tables, self._from_each("information_set", playing) if has_sets else ()
        # Someone else's environment may go on to change these arrays in place.
        return (
            _snapshots(situations),
            tables and [payoff_table(each, "lookahead_payoffs") for each in tables],
            (),
        )

    def gathered(self, readings: Sequence[Any]) -> SituationBatch:
        if self.prospects:
            return self._at(np.concatenate(readings).T.copy())
        each = [situation for reading in readings for situation in reading[0]]
        shape, gaps = self.side.mu_shape, [found.opponent_policy is None for found in each]
        payoffs = _stacked([found.payoffs for found in each], "payoffs", self.side.payoffs.shape)
        policies = [
            np.full(shape, np.nan) if gap else found.opponent_policy
            for found, gap in zip(each, gaps, strict=True)
        ]
        tables = [table for reading in readings for table in reading[1] or ()]
        later = _stacked(tables, "lookahead_payoffs", self.side.payoffs.shape) if self.lookahead else None
        mu, sets = (
            _stacked(policies, "opponent_policy", shape),
            [at for reading in readings for at in reading[2]],
        )
        return SituationBatch(
            payoffs, mu, later, any(gaps), information_sets=np.array(sets) if sets else None
        )

    def checked_legal(
        self,
        situations: SituationBatch,
        policy: Floats | None,
        belief: Floats | None,
        played: Bools | None = None,
    ) -> Bools | None:
        """The legal actions, unless all always are, once what was stated for the `played` steps fits them."""
        side, sets = self.side, situations.information_sets
        if sets is None:
            return None
        legal = side.legal_at(sets)
        if legal is not None and policy is not None:
            require_legal(policy, legal, played)
        if belief is not None and (possible := side.possible_at(sets)) is not None:
            row = first_row_outside(belief, possible, played)
            if row >= 0:
                side.checked_belief_at(belief[row], sets[row])  # raises, with the name of the card
        return legal

    def decisions(
        self,
        situations: SituationBatch,
        actions: Ints,
        replies: Any,
        policy: Floats | None,
        belief: Floats | None,
        legal: Bools | None,
    ) -> Decisions:
        if situations.gaps and needs_reply(self.side):
            replies = checked_replies(replies, self.side)
        return Decisions(
            self.side, actions, replies, policy, belief, situations.mu, gaps=situations.gaps, legal=legal
        )

    def _at(self, positions: Ints) -> SituationBatch:
        prospects = self.prospects
        assert prospects
        payoffs, mu = prospects.situation(positions)
        later = prospects.lookahead(positions) if self.lookahead else None
        avoidable = prospects.avoidable(positions) if self._avoidable else None
        where = Whereabouts(prospects, positions.copy()) if self._keeps_positions else None
        return SituationBatch(
            payoffs, mu, later, False, avoidable, where, prospects.information_set(positions)
        )

    def _batched_situation(self) -> tuple[Floats, Floats | None]:
        found = self._batched.situation()
        return checked_situation(found.payoffs, found.opponent_policy, (self._batched.num_envs,))

    def _of_the_batch(self) -> SituationBatch:
        (payoffs, mu), side, slots = self._batched_situation(), self.side, self._batched.num_envs
        if payoffs.shape[-2:] != side.payoffs.shape or (mu is not None and mu.shape[1:] != side.mu_shape):
            raise ValueError(
                "in a vector environment, payoffs and μ must keep "
                f"the shapes {side.payoffs.shape} and {side.mu_shape}"
            )
        shape = slots, *side.payoffs.shape
        later = checked_lookahead(self._batched.lookahead_payoffs(), shape) if self.lookahead else None
        unknown = np.full((slots, *side.mu_shape), np.nan)
        return SituationBatch(
            np.broadcast_to(payoffs, shape).copy(), unknown if mu is None else mu, later, mu is None
        )

    def _from_each(self, name: str, playing: Bools | None = None) -> Sequence[Any]:
        """An environment that is not `playing` has no coming step, so its last answer stands."""
        if self._in_this_process is None:
            return list(self._call_each(name))
        if name not in self._methods:  # finding a method through wrappers takes longer than calling it
            self._methods[name] = [env.get_wrapper_attr(name) for env in self._in_this_process]
        if playing is None or name not in self._answers:
            self._answers[name] = [method() for method in self._methods[name]]
        else:
            each = zip(self._methods[name], playing, self._answers[name], strict=True)
            self._answers[name] = [method() if plays else last for method, plays, last in each]
        return self._answers[name]

    def _all_have(self, name: str) -> bool:
        return all(self._call_each("has_wrapper_attr", name))


def _stacked(arrays: list[Floats], name: str, shape: tuple[int, ...]) -> Floats:
    if any(array.shape != shape for array in arrays):
        raise ValueError(f"in a vector environment, {name} must keep the shape {shape}")
    return np.array(arrays)


def _snapshots(situations: Sequence[Any]) -> list[Situation]:
    return [Situation(*checked_situation(found.payoffs, found.opponent_policy)) for found in situations]


def _common_prospects(situations: Sequence[Any]) -> Prospects | None:
    """Those of the first environment, if all are ours and have the same."""
    first, *others = (env.prospects if env else None for env in map(owner_if_ours, situations))
    return first if all(other == first for other in others) else None


def follow_pool(base: Any, call_each: Any) -> None:
    """Have the environments follow what an agent can know of its opponent, before their episodes begin."""
    if isinstance(base, SeatVectorEnv):
        base.follow_pool()
    elif call_each and all(call_each("has_wrapper_attr", "follow_pool")):
        call_each("follow_pool")


def of_the_round(info: dict[str, Any], key: str) -> Any:
    """A vector info's value for the round just played, which same-step autoreset moves to `final_info`."""
    final = info.get("final_info", {})
    if key not in final:
        values = info.get(key)
        return values if values is None or type(values) is np.ndarray else as_numpy(values)
    last, ended = as_numpy(final[key]), as_numpy(final[f"_{key}"])
    values = as_numpy(info[key]).copy() if key in info else np.zeros_like(last)
    values[ended] = last[ended]
    return values


def require_same_actions(info: dict[str, Any], actions: Ints, played: Bools) -> None:
    made = of_the_round(info, "action")
    if made is not None and (differs := (made != actions) & played).any():
        raise changed_action_error(actions[differs][0], made[differs][0])


def autoreset_mode(env: Any) -> Any:
    # The attribute first: environments of one class may share their metadata.
    return getattr(env.unwrapped, "autoreset_mode", None) or env.metadata["autoreset_mode"]
