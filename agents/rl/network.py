"""A frozen network as a policy."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import numpy as np
import torch

from regret_envs._checks import Floats
from regret_envs.envs.rules import ObservationWindow, Rules
from regret_envs.errors import DoesNotFit
from regret_envs.games import Game, Side
from regret_envs.games.trees.side import TreeSide
from regret_envs.policy import Decision, RunningSummary, View
from regret_envs.protocol import Stateless
from regret_envs.wrappers.count_belief import OpponentCounts
from regret_envs.wrappers.sb3_policy import is_recurrent, probabilities


@dataclass
class _Inputs:
    """What the network has been shown in one episode."""

    window: ObservationWindow
    counts: OpponentCounts | None
    side: Side
    round: int = 0
    unread: list[Any] = field(default_factory=list)  # past observations that an LSTM has yet to take in
    hidden: Any = None

    def observation(self, offer: int | None) -> Any:
        seen = self.window.observe(self.round, offer)
        return seen if self.counts is None else np.append(seen, self.counts.prediction())


@dataclass
class _HandInputs:
    """The same in a game of turns, where the view has the whole observation."""

    seen: Any
    unread: list[Any]
    hidden: Any = None
    counts: None = None

    def observation(self, offer: int | None) -> Any:
        return self.seen


def require_playable(side: Side, masks: bool, **of_repeated_games: bool) -> None:
    """In a game of turns, refuse the options that are set, and a network that might play illegally."""
    if not isinstance(side, TreeSide):
        return
    for name in filter(of_repeated_games.get, of_repeated_games):
        raise DoesNotFit(f"{name}= is for repeated games, and here a network sees all that its seat knows")
    if not masks and not side.legal.all():
        raise DoesNotFit("some actions are not always legal here: use maskable-ppo, which masks them")


@lru_cache(maxsize=1024)
def _rules(game: Game, rounds: int, memory: int, clock: bool, observe_payoffs: bool) -> Rules:
    return Rules(game, rounds, memory, clock=clock, observe_payoffs=observe_payoffs)


class NetworkPolicy(Stateless):
    """Rebuilds from the history the observations that the network was trained on, and reads π from it.

    A subclass sets `_network` in `prepare`. A DQN plays greedily.
    """

    _network: Any
    _normaliser: Any = None
    _observe_payoffs = False  # for a network that an earlier release pickled
    has_learned_its_game = True

    def __init__(
        self, memory: int, counts: bool, recurrent: bool, clock: bool = True, observe_payoffs: bool = False
    ) -> None:
        self._memory, self._counts, self._clock = memory, counts, clock
        self._observe_payoffs, self.has_learned_its_game = observe_payoffs, not observe_payoffs
        self._has_long_memory = counts or recurrent
        self.rounds_remembered = math.inf if self._has_long_memory else memory
        self._inputs = RunningSummary(self._new_inputs, self._record)

    def act_batch(self, views: Sequence[View]) -> list[Decision]:
        inputs = list(map(self._inputs_at, views))
        while behind := list({id(each): each for each in inputs if each.unread}.values()):
            _, hidden = self._forward(behind, [each.unread.pop(0) for each in behind])
            for slot, each in enumerate(behind):
                each.hidden = tuple(part[:, slot : slot + 1] for part in hidden)
        seen = [each.observation(view.offer) for each, view in zip(inputs, views, strict=True)]
        masks = views[0].game.side(views[0].seat).legal_at([view.information_set for view in views])
        policies, _ = self._forward(inputs, seen, masks)
        return [
            Decision(policy, None if each.counts is None else each.counts.belief()[0])
            for policy, each in zip(policies, inputs, strict=True)
        ]

    def _inputs_at(self, view: View) -> _Inputs | _HandInputs:
        if view.information_set is None:
            return self._inputs(view) if self._has_long_memory else self._latest(view)
        side = view.game.side(view.seat)
        assert isinstance(side, TreeSide)
        earlier = side.sets_on_the_way(view.information_set)[:-1] if self._has_long_memory else []
        return _HandInputs(view.observation, list(side.observations[earlier]))

    def _forward(
        self, inputs: list[_Inputs | _HandInputs], seen: list[Any], masks: Any = None
    ) -> tuple[Floats, Any]:
        observations = np.stack(seen)
        if self._normaliser is not None:
            observations = self._normaliser.normalize_obs(observations)
        if not is_recurrent(self._network):
            return probabilities(self._network, observations, masks=masks)
        blank = (torch.zeros(self._network.lstm_hidden_state_shape, device=self._network.device),) * 2
        states = tuple(
            torch.cat(part, dim=1) for part in zip(*(each.hidden or blank for each in inputs), strict=True)
        )
        return probabilities(self._network, observations, states=states, starts=np.zeros(len(inputs)))

    def _new_inputs(self, view: View) -> _Inputs:
        side = view.game.side(view.seat)
        rules = _rules(view.game, view.rounds, self._memory, self._clock, self._observe_payoffs)
        return _Inputs(
            ObservationWindow(rules, view.seat), OpponentCounts(side) if self._counts else None, side
        )

    def _latest(self, view: View) -> _Inputs:
        """A network that sees only a window needs no earlier round."""
        inputs = self._new_inputs(view)
        for own, other in view.history[max(len(view.history) - self._memory, 0) :]:
            inputs.window.record(own, other)
        inputs.round = len(view.history)
        return inputs

    def _record(self, inputs: _Inputs, own: int, other: int) -> _Inputs:
        if is_recurrent(self._network):
            inputs.unread.append(inputs.observation(inputs.side.seen([other])))
        inputs.window.record(own, other)
        if inputs.counts is not None:
            inputs.counts.record(own, other)
        inputs.round += 1
        return inputs
