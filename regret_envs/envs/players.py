"""The players that a match moves by itself: strategies, and policies."""

from bisect import bisect_right
from collections.abc import Mapping, Sequence
from copy import deepcopy
from typing import Any, NamedTuple
from weakref import WeakValueDictionary

import numpy as np

from regret_envs import limits
from regret_envs._checks import Floats
from regret_envs.envs.draws import sample, thresholds
from regret_envs.envs.rules import Episode, ViewBuilder
from regret_envs.games import Side, Strategy
from regret_envs.policy import CheckedDecision, Message, View
from regret_envs.protocol import Agent, MessageWithInfo, decide, policy_ids, with_usage_of

# The policies with memory that an environment is using, by their ids.
_SEATED: "WeakValueDictionary[int, PolicyPlayer]" = WeakValueDictionary()


class StrategyPlayer:
    """Plays a finite-state strategy. `stream` is the seat whose seed chooses its first state."""

    def __init__(self, strategy: Strategy, stream: int) -> None:
        self.strategy, self._stream, self.state = strategy, stream, 0
        # Python lists, because they index several times as fast as arrays do.
        policy = strategy.policy
        self._thresholds = thresholds(policy).reshape(len(policy), -1, policy.shape[-1]).tolist()
        self._transitions = strategy.transitions.tolist()
        self._policies = list(policy)

    def begin(self, episode: Episode) -> None:
        self.state = self.start = self.strategy.start(episode.seat_seeds[self._stream])

    def stand_at(self, information_set: int) -> None:
        self.state = self.start + information_set

    def plan(self) -> Floats | None:
        policy: Floats = self._policies[self.state].copy()
        return policy

    def move(self, draw: float, seen: int | None) -> int:
        return bisect_right(self._thresholds[self.state][seen or 0], draw)

    def record(self, own: int, other: int) -> None:
        self.state = self._transitions[self.state][own][other]


class Turn(NamedTuple):
    """What a policy decided in a round. `plan` is None where it did not give all of it."""

    choice: CheckedDecision
    plan: Floats | None


class PolicyPlayer:
    """Asks its agent once a round. With `whole_plan`, a second mover is asked about every first move.

    Attributes:
        peers: the players that share its policy in other environments. One call decides for all of them.
    """

    def __init__(
        self,
        agent: Agent,
        side: Side,
        whole_plan: bool = True,
        pool: tuple[Strategy, ...] | None = None,
        talk: int = 0,
    ) -> None:
        self.agent, self._side, self._pool, self._talk = agent, side, pool, talk
        self._whole_plan = whole_plan
        self.choices: list[CheckedDecision] = []  # for `views`, once the agent has been asked
        self._talk_infos: list[Mapping[str, Any]] = []
        self.peers: list[PolicyPlayer] = []
        self._episode: Episode | None = None

    def begin(self, episode: Episode) -> None:
        self.agent.reset()
        self._episode = episode
        self._view_builder = ViewBuilder(episode, self._side.seat, self._pool, self._talk)
        self.choices, self._talk_infos = [], []

    def stand_at(self, information_set: int) -> None:
        self._view_builder.information_set, self.choices = information_set, []

    def views(self, seen: int | None) -> list[View]:
        return self._view_builder.every_view() if self._whole_plan else [self._view_builder.view(seen)]

    def say(self) -> str:
        """Its message, cut to the limit; empty for none."""
        said = self.agent.say(self._view_builder.view())
        if not isinstance(said, str | None):
            raise ValueError(f"say must return text or None, not {type(said).__name__}")
        if isinstance(said, MessageWithInfo):
            self._talk_infos.append(said.info)
        return (said or "").strip()[: limits.MESSAGE_CHARACTERS].encode(errors="replace").decode()

    def hear(self, message: Message) -> None:
        self._view_builder.messages += (message,)

    def plan(self) -> Floats | None:
        choices = self._decided(None)
        if not all(choice.has_policy for choice in choices):
            return None
        return np.array([choice.policy for choice in choices]).reshape(self._side.plan_shape)

    def move(self, draw: float, seen: int | None) -> int:
        choices = self._decided(seen)
        choice = choices[seen if self._whole_plan and seen is not None else 0]
        plan = self.plan() if self._whole_plan else None
        self.turn = Turn(choice._replace(info=self._info(choice, choices)), plan)
        return sample(choice.policy, draw)

    def record(self, own: int, other: int) -> None:
        self._view_builder.record(own, other)
        self.choices, self._talk_infos = [], []

    def failure_info(self, failed: Mapping[str, Any]) -> dict[str, Any]:
        """The info of a round that failed, with the calls and tokens of the round's talk added."""
        return with_usage_of(failed, self._talk_infos)

    def _decided(self, seen: int | None) -> list[CheckedDecision]:
        if not self.choices:
            waiting = [self, *(peer for peer in self.peers if peer is not self and peer._is_waiting())]
            ask_together(waiting, [player.views(seen) for player in waiting])
        return self.choices

    def _is_waiting(self) -> bool:
        return not self.choices and self._episode is not None and not self._episode.over

    def _info(self, choice: CheckedDecision, choices: Sequence[CheckedDecision]) -> Mapping[str, Any]:
        """The played decision's info, plus the usage of the talk and of the answers to other first moves."""
        others = [each.info for each in choices if each is not choice]
        if not others and not self._talk_infos:
            return choice.info
        info = with_usage_of(choice.info, [*others, *self._talk_infos])
        if others and "exchanges" in info:
            info["other_offers"] = [each.get("exchanges") for each in others]
        if self._talk_infos:
            info["talk"] = [exchange for each in self._talk_infos for exchange in each.get("exchanges", ())]
        return info


def ask_together(players: Sequence[PolicyPlayer], views: Sequence[Sequence[View]]) -> None:
    """Give each player the choices for its views, from one call to the policy that they share."""
    choices = iter(decide(players[0].agent, [view for own in views for view in own]))
    for player, own in zip(players, views, strict=True):
        player.choices = [next(choices) for _ in own]


def seated(agent: Agent, side: Side) -> PolicyPlayer:
    """A player for an environment. A policy with memory is copied if it is already in use elsewhere."""
    player = PolicyPlayer(agent, side)
    if not agent.decides_from_the_view:
        if any(part in _SEATED for part in policy_ids(agent)):
            player.agent = deepcopy(agent)
        else:
            _SEATED.update(dict.fromkeys(policy_ids(agent), player))
    return player
