"""The other seat of a Gymnasium environment, played by a strategy or by any policy."""

from bisect import bisect_right
from copy import deepcopy
from typing import Any
from weakref import WeakValueDictionary

import numpy as np

from regret_envs._checks import Floats
from regret_envs.envs.draws import sample, thresholds
from regret_envs.envs.rules import Episode, Rules, Viewpoint
from regret_envs.games import Strategy
from regret_envs.policy import Choice, Player, Policy, Setting, call_hook, decide
from regret_envs.specs.build import build_player, default_opponent

_SEATED: "WeakValueDictionary[int, PolicyOpponent]" = WeakValueDictionary()


def build_opponent(opponent: Any, rules: Rules, seat: int) -> Player:
    """The player that faces `seat`, ready to play."""
    setting = Setting(rules.game, seat, rules.rounds, continuation=rules.continuation).across()
    player = build_player(default_opponent(rules.game, seat) if opponent is None else opponent, setting)
    call_hook(player, "prepare")
    return player


class StrategyOpponent:
    def __init__(self, strategy: Strategy, seat: int) -> None:
        self.strategy, self._seat, self.state = strategy, seat, 0
        self._answers = strategy.policy.ndim == 3
        # Python lists, because they index several times as fast as arrays do.
        self._thresholds = thresholds(strategy.policy).tolist()
        self._transitions = strategy.transitions.tolist()
        self._policies = list(strategy.policy)

    def begin(self, episode: Episode) -> None:
        self.state = self.strategy.start(episode.seat_seeds[self._seat])

    def distribution(self) -> Floats | None:
        policy: Floats = self._policies[self.state].copy()
        return policy

    def move(self, draw: float, seen: int) -> int:
        sums = self._thresholds[self.state]
        return bisect_right(sums[seen] if self._answers else sums, draw)

    def record(self, own: int, other: int) -> None:
        self.state = self._transitions[self.state][own][other]


class PolicyOpponent:
    def __init__(self, policy: Policy, seat: int, responds: bool) -> None:
        if not hasattr(policy, "act_batch") and _SEATED.setdefault(id(policy), self) is not self:
            policy = deepcopy(policy)  # it remembers, and another environment is using it
        self.policy, self._seat, self._responds = policy, seat, responds
        self._choices: list[Choice] = []
        self.last_choice: Choice | None = None

    def begin(self, episode: Episode) -> None:
        call_hook(self.policy, "reset")
        self._viewpoint, self._choices = Viewpoint(episode, self._seat), []

    def distribution(self) -> Floats | None:
        choices = self._decided()
        if not all(choice.has_policy for choice in choices):
            return None
        return np.stack([choice.policy for choice in choices]) if self._responds else choices[0].policy.copy()

    def move(self, draw: float, seen: int) -> int:
        self._chosen = self._decided()[seen if self._responds else 0]
        return sample(self._chosen.policy, draw)

    def record(self, own: int, other: int) -> None:
        self._viewpoint.record(own, other)
        self.last_choice, self._choices = self._chosen, []

    def _decided(self) -> list[Choice]:
        if not self._choices:
            views = self._viewpoint.views_of_each_offer() if self._responds else [self._viewpoint.view()]
            self._choices = decide(self.policy, views)
        return self._choices
