"""One hand of a game of turns, under way; and the record of finished hands."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple, Self

import numpy as np

from regret_envs._checks import Floats, Ints
from regret_envs.envs.match import Match
from regret_envs.envs.rules import Episode, Observation
from regret_envs.envs.steps import Moves, Steps
from regret_envs.games import Side
from regret_envs.games.trees.game import TreeGame
from regret_envs.games.trees.side import TreeSide
from regret_envs.games.trees.tree import CHANCE, END, Tree
from regret_envs.games.worth import PoolWorth

HOW_TO_MASK = "info['action_mask'] has them. In Stable-Baselines3, use MaskablePPO"


class _TreeLists(NamedTuple):
    """A tree's arrays as Python lists, which index several times as fast."""

    mover: list[int]
    first_child: list[int]
    move: list[int]
    information_set: list[int]
    turn: list[int]
    threshold: list[float]


@lru_cache(maxsize=4)
def _as_lists(tree: Tree) -> _TreeLists:
    arrays = tree.mover, tree.first_child, tree.move, tree.information_set, tree.turn, tree.thresholds
    return _TreeLists(*(array.tolist() for array in arrays))


class Caller:
    """The occupant of a place whose actions come from the caller of `step`."""

    information_set = 0

    def begin(self, episode: Episode) -> None:
        """It remembers nothing."""

    def stand_at(self, information_set: int) -> None:
        self.information_set = information_set


class Hand(Match):
    """A match in which the rules say who moves. Chance moves by itself.

    A draw depends on who moves and on how often it has moved. So two agents get the same cards.
    """

    sides: Sequence[TreeSide]

    def __init__(self, sides: Sequence[Side], occupants: Sequence[Any]) -> None:
        super().__init__(sides, occupants)
        tree = self.sides[0].tree
        assert tree.observations
        self._tree, self._observations, self.history = _as_lists(tree), tree.observations, 0

    def start(self, episode: Episode) -> None:
        super().start(episode)
        self.go_to(0)

    @property
    def mover(self) -> int:
        return self._tree.mover[self.history]

    def play(self) -> int:
        mover = self._tree.mover[self.history]
        draw = self.episode.draw_in_turn(mover, self._tree.turn[self.history])
        self.apply(action := self.occupants[mover].move(draw, None))
        return int(action)

    def apply(self, action: int) -> None:
        """Make the mover's move. If it is not legal, nothing changes."""
        tree, history = self._tree, self.history
        first, end = tree.first_child[history], tree.first_child[history + 1]
        try:
            child = tree.move.index(action, first, end)
        except ValueError:
            raise ValueError(
                f"action {action} is not legal: the legal actions are {tree.move[first:end]}. {HOW_TO_MASK}"
            ) from None
        self.go_to(child)

    def play_until(self, place: int) -> None:
        """Let the other move, until it is this place's turn or the hand is over."""
        while self._tree.mover[self.history] == 1 - place:
            self.play()

    def observe(self, seat: int) -> Observation:
        distinct, of_history = self._observations
        observation: Observation = distinct[of_history.item(self.history, seat)].copy()
        return observation

    def end_round(self) -> int:
        episode = self.episode
        episode.round += 1
        episode.over = episode.terminated = self._tree.mover[self.history] == END
        return 0

    @classmethod
    def record(cls, matches: Sequence[Self], places: Sequence[Moves], *_: Any) -> "Hands":
        episode, last = np.array([(match.episode.number, match.history) for match in matches]).T
        return Hands(matches[0].sides[0].game, episode, last, places)

    def go_to(self, history: int) -> None:
        """Go there, and on through chance's moves."""
        tree = self._tree
        while (mover := tree.mover[history]) == CHANCE:
            draw = self.episode.draw_in_turn(CHANCE, tree.turn[history])
            history = bisect_right(
                tree.threshold, draw, tree.first_child[history], tree.first_child[history + 1]
            )
        self.history = history
        if mover != END:
            self.occupants[mover].stand_at(tree.information_set[history])


@dataclass
class Hands:
    """A `PlayRecord` of whole hands. `last` has the history in which each ended.

    A place's `Moves` has an entry for each of its decisions, hand after hand.
    """

    game: TreeGame
    episode: Ints
    last: Ints
    places: Sequence[Moves]

    def begun(self) -> Ints:
        return self.episode

    def decisions(self, seat: int) -> tuple[Ints, Ints]:
        """For each of the seat's decisions: its hand, as a place in `last`; and its history."""
        tree, history = self.game.tree, self.last
        counts = tree.turns_taken[seat, history]
        found, firsts = np.empty(counts.sum(), np.int64), counts.cumsum() - counts
        for _ in tree.levels:
            history = tree.parent[history]
            own = tree.mover[history] == seat
            found[firsts[own] + tree.turns_taken[seat, history[own]]] = history[own]
        return np.repeat(np.arange(len(counts)), counts), found

    def steps(self, side: Side, place: int) -> Steps:
        tree, own, rival = self.game.tree, self.game.side(place), self.game.side(1 - place)
        hand, history = self.decisions(place)
        sets, last, node = tree.information_set[history], self.last[hand], None
        if (state := self.places[1 - place].state) is not None:
            member = state[tree.turns_taken[rival.seat, self.last].cumsum() - 1] // len(rival.legal)
            node = member[hand] * len(own.legal) + sets
        paid = (
            tree.returns[last] * (np.diff(hand, append=-1) != 0)[:, None] + 0.0
        )  # at the hand's last decision
        information = [own.information[each] for each in sets.tolist()]
        return Steps(
            self.episode[hand],
            own.round[sets],
            None,
            self.places[place],
            own.y_of_history[history],
            (paid[:, place], paid[:, 1 - place]),
            node=node,
            columns={"information": information, "history": history, "last_history": last},
        )

    def follow(self, place: int, tabulated: PoolWorth) -> tuple[Ints, Floats | None]:
        rival = self.places[1 - place]
        rival.state = self.game.tree.information_set[self.decisions(1 - place)[1]]
        return rival.state, rival.policy
