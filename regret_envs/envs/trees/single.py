"""One seat of a game of turns as a Gymnasium environment."""

from typing import Any

import numpy as np

from regret_envs._checks import Bools, Floats
from regret_envs.envs.draws import Seeding
from regret_envs.envs.opponents import prepared_opponents
from regret_envs.envs.players import StrategyPlayer, seated
from regret_envs.envs.rendering import RENDER_METADATA, checked_render_mode
from regret_envs.envs.rules import (
    Episode,
    Observation,
    Rules,
    checked_action,
    refuse_reset_options,
    require_running,
    require_started,
)
from regret_envs.envs.seat import SeatEnv
from regret_envs.envs.trees.hand import Caller, Hand
from regret_envs.envs.trees.prospects import HandProspects
from regret_envs.envs.trees.rendering import rendered
from regret_envs.envs.trees.spaces import LegalActions, WithItsMasks, observation_space
from regret_envs.games import Strategy
from regret_envs.games.trees.game import TreeGame
from regret_envs.games.trees.side import TreeSide
from regret_envs.protocol import as_agent
from regret_envs.specs.others import count_members

_NO_STRATEGY = (
    "in a game of turns, regret depends on the opponent's whole strategy: "
    "give opponent=regret_envs.tabulate(policy, game, seat)"
)


class HandEnv(SeatEnv):
    """An episode is one hand against `opponent`, and a step is one decision. The last step has the reward.

    `info` holds `action_mask` for the coming step and, after a step, `round`, `action` and `payoff`, which is
    the reward before any wrapper has changed it. If the hand ends before the seat has moved, `reset` still
    returns, with action 0 as a forced move that brings the reward. Once a hand is over, both masks allow all.
    """

    metadata = RENDER_METADATA.copy()
    side: TreeSide
    action_space: LegalActions
    prospects: HandProspects | None

    def __init__(self, rules: Rules, opponent: Any, seat: int, render_mode: str | None) -> None:
        assert isinstance(rules.game, TreeGame)
        self.rules, self.game, self.seat, self.side = rules, rules.game, seat, rules.game.side(seat)
        self.opponent, self.render_mode = opponent, checked_render_mode(render_mode)
        self.action_space, self.observation_space = (
            LegalActions(self.side.actions),
            observation_space(self.game),
        )
        (other,) = prepared_opponents(opponent, rules, seat)
        self.prospects, self._caller = None, Caller()
        if isinstance(other, Strategy):
            self.prospects = HandProspects(self.side, other, count_members(opponent, other))
            self._first_nodes: list[int] = self.prospects.first_nodes.tolist()
            rival: Any = StrategyPlayer(other, 1 - seat)
        else:
            rival = seated(as_agent(other), self.game.side(1 - seat))
        self.machine = rival if self.prospects else None
        self._hand = Hand(self.game.kind.sides, [rival, self._caller] if seat else [self._caller, rival])
        self._masks = np.vstack([self.side.legal, np.ones(self.side.actions)]).astype(np.int8)
        self.action_space.openings = self.side.legal[self.side.round == 0].all(axis=0).astype(np.int8)
        self._seeding = Seeding()

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        refuse_reset_options(options)
        self.episode, episode = None, Episode(self.rules, *self._seeding.next(seed))
        if seed is not None:
            super().reset(seed=int(seed))
        self._hand.begin(episode)
        self._hand.play_until(self.seat)
        self.episode = episode
        return self._hand.observe(self.seat), {"action_mask": self._offer_actions(False)}

    def step(self, action: Any) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        episode, hand, before = require_running(self.episode), self._hand, self._hand.history
        if type(action) is not int:
            action = checked_action(action, self.side.actions)
        try:
            hand.apply(action)
            hand.play_until(self.seat)
        except BaseException:
            hand.go_to(before)  # so that the step can be tried again
            raise
        round = episode.round
        hand.end_round()
        reward, mask = self.game.tree.returns.item(hand.history, self.seat), self._offer_actions(episode.over)
        info = {"round": round, "action": action, "payoff": reward, "action_mask": mask}
        return hand.observe(self.seat), reward, episode.over, False, info

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"action_space": WithItsMasks(self.action_space)}

    @property
    def history(self) -> int:
        """Where the hand stands in `game.tree`. It gives away the cards."""
        return self._hand.history

    def action_masks(self) -> Bools:
        """The legal actions, as MaskablePPO asks for them."""
        return self._mask(self.side.legal)

    def hidden_masks(self) -> Bools:
        """The values of y that the seat cannot rule out."""
        return self._mask(self.side.possible)

    def coming(self) -> tuple[Floats, Floats | None]:
        if self.prospects is None:
            raise ValueError(_NO_STRATEGY)
        payoffs, mu = self.prospects.situation(self.position())
        return payoffs, None if self._hand.episode.over else mu

    def information_set(self) -> int:
        return self._caller.information_set

    def position(self) -> tuple[int, ...]:
        episode, known = require_started(self.episode), self._caller.information_set
        start = episode.seat_seeds[1 - self.seat] % len(self._first_nodes)
        return episode.round, self._first_nodes[start] + known, known, start

    def render(self) -> Any:
        return rendered(self.game, self.history, self.render_mode)

    def _offer_actions(self, is_over: bool) -> Any:
        mask = self.action_space.legal = self._masks[-1 if is_over else self._caller.information_set]
        return mask.copy()

    def _mask(self, by_set: Bools) -> Bools:
        mask: Bools = by_set[self._caller.information_set] | require_started(self.episode).over
        return mask
