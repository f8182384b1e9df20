"""Puzzles from Python, for training and for other harnesses."""

from collections.abc import Sequence
from dataclasses import astuple
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from regret_envs._checks import distribution, whole
from regret_envs.agents.llm import puzzle_play
from regret_envs.envs.puzzle_views import view_of
from regret_envs.policy import View
from regret_envs.puzzles.position import SKILLS, Position
from regret_envs.puzzles.recipe import Span, checked_recipe
from regret_envs.puzzles.search import find_puzzles


def make_puzzles(
    pairs: int = 60,
    seed: int = 0,
    *,
    skills: str | Sequence[str] = SKILLS,
    members: Span = (2, 4),
    rounds_left: Span = (1, 10),
    margin: float = 0.5,
) -> list["Puzzle"]:
    """Pairs of puzzles, twins side by side. The defaults give the suite `puzzles_v1`, on every machine.

    Args:
        pairs: for each skill. Fewer give the first of the same pairs.
        skills: some of "payoffs", "history", "opponent", "horizon" and "probing".
        members: how many strategies a pool has: a number, or the least and the most.
        rounds_left: the same for the rounds that are left, this one included.
        margin: the least number of points by which each best move wins.
    """
    positions = find_puzzles(checked_recipe(pairs, seed, skills, members, rounds_left, margin))
    return [Puzzle(*astuple(position)) for position in positions]


class Puzzle(Position):
    """One decision whose best move is known. Its twin has the same `skill` and `pair`."""

    @property
    def view(self) -> View:
        """What a policy is shown."""
        return view_of(self)

    def messages(self, labels: str | Sequence[str] = "neutral", **options: Any) -> list[dict[str, str]]:
        """The chat messages that a run would send. `options` are a model's, such as `reasoning=True`."""
        return puzzle_play.messages(self.view, labels=labels, **options)

    def regret(
        self, answer: str | int | ArrayLike, labels: str | Sequence[str] = "neutral", **options: Any
    ) -> float:
        """The points that an answer gives up: a reply to `messages`, an action's number, or a policy.

        A reply that cannot be used has the worst action's regret, so training never prefers it to a move.
        """
        regrets = self.values.max() - self.values
        if isinstance(answer, str):
            action = puzzle_play.action_in(answer, self.view, labels=labels, **options)
            return float(regrets.max() if action is None else regrets[action])
        if np.ndim(answer) == 0:
            return float(regrets[whole(answer, "the action", 0, len(regrets) - 1)])
        return float(regrets @ distribution(answer, "the policy", regrets.shape))
