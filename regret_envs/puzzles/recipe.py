"""Which puzzles to draw."""

from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

from regret_envs import limits
from regret_envs._checks import real, whole
from regret_envs.errors import unknown
from regret_envs.puzzles.position import MEMBERS, SKILLS, Skill

Span: TypeAlias = int | Sequence[int]  # one number, or the least and the most


class Difficulty(NamedTuple):
    """Each span is the least and the most. `margin` is the least by which a best move wins."""

    members: tuple[int, int]
    rounds_left: tuple[int, int]
    margin: float


class Recipe(NamedTuple):
    pairs: int
    seed: int
    skills: tuple[Skill, ...]
    difficulty: Difficulty


def checked_recipe(
    pairs: int = 60,
    seed: int = 0,
    skills: str | Sequence[str] = SKILLS,
    members: Span = (2, 4),
    rounds_left: Span = (1, 10),
    margin: float = 0.5,
) -> Recipe:
    """`make_puzzles` explains the arguments."""
    wanted = [skills] if isinstance(skills, str) or not isinstance(skills, Sequence) else list(skills)
    if not wanted:
        raise ValueError(f"skills must name at least one of {', '.join(SKILLS)}")
    for name in wanted:
        if name not in SKILLS:
            raise unknown("skill", name, SKILLS)
    difficulty = Difficulty(
        _span(members, "members", 2, len(MEMBERS) - 1),
        _span(rounds_left, "rounds_left", 1, limits.PUZZLE_ROUNDS),
        real(margin, "margin", 1e-6, 1e6),
    )
    return Recipe(
        whole(pairs, "pairs", 1, limits.PUZZLE_PAIRS),
        whole(seed, "seed", 0, 2**63 - 1),
        tuple(name for name in SKILLS if name in wanted),
        difficulty,
    )


def _span(given: Any, name: str, least: int, most: int) -> tuple[int, int]:
    if isinstance(given, range) and given.step == 1:
        given = given.start, given.stop - 1
    ends = given if isinstance(given, list | tuple) else (given, given)
    if len(ends) != 2 or any(isinstance(end, str) for end in ends):
        raise ValueError(
            f"{name} must be a number, or the least and the most as in (2, 4), not {given!r:.60}"
        )
    low = whole(ends[0], name, least, most)
    return low, whole(ends[1], f"the most of {name}", low, most)
