"""Puzzles from Python, for training and for other harnesses."""

from collections.abc import Sequence
from dataclasses import astuple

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
