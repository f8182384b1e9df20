"""Rules that win a part of a skill's score without the skill. A model must beat them to be credited."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from regret_envs.puzzles.position import Position, Skill

_FEW_ROUNDS, _CLOSE_CALL = 3, 1.0


class Shortcut(NamedTuple):
    """`worth` gives a number for each action. The rule takes the larger, and tosses a coin on a tie."""

    words: str
    worth: Callable[[Position], Any]

    def score(self, positions: Sequence[Position]) -> float:
        signs = [np.sign(np.diff([self.worth(each), each.values]).round(9)).prod() for each in positions]
        return float(np.mean(signs))


def _last_move(at: Position) -> Any:
    return np.array(at.row_payoffs)[:, at.history[-1][1]] if at.history else np.sum(at.row_payoffs, axis=1)


def _greedy_near_the_end(at: Position) -> Any:
    return np.dot(at.row_payoffs, at.outlook.prediction) * (1 if at.rounds_left <= _FEW_ROUNDS else -1)


def _reversing_close_calls(at: Position) -> Any:
    values = at.values_without_probing
    return values * (1 if np.ptp(values).round(9) > _CLOSE_CALL else -1)


_ALWAYS_THE_FIRST = Shortcut("always the same move", lambda _: [1, 0])
_MOST_FREQUENT = Shortcut(
    "the best reply to how often the other has played each move",
    lambda at: np.dot(at.row_payoffs, 1 + np.bincount([other for _, other in at.history], minlength=2)),
)
SHORTCUTS: dict[Skill, tuple[Shortcut, ...]] = {
    "payoffs": (
        Shortcut("the row with the larger sum", lambda at: np.sum(at.row_payoffs, axis=1)),
        Shortcut("the row with the largest entry", lambda at: np.max(at.row_payoffs, axis=1)),
        _MOST_FREQUENT,
    ),
    "history": (Shortcut("the best reply to the other's last move", _last_move), _MOST_FREQUENT),
    "opponent": (
        Shortcut(
            "the best reply to the members' first moves",
            lambda at: np.dot(at.row_payoffs, sum(each.policy[each.starts[0]] for each in at.pool)),
        ),
    ),
    "horizon": (
        Shortcut(
            "the best move for this round if at most three are left, and else the other move",
            _greedy_near_the_end,
        ),
    ),
    "probing": (
        Shortcut(
            "a plan that never probes, reversed wherever it wins by a point or less", _reversing_close_calls
        ),
    ),
}


def best_shortcut(positions: Sequence[Position]) -> tuple[float, str]:
    """The highest score of a shortcut on these puzzles of one skill, and that shortcut in words."""
    rules = _ALWAYS_THE_FIRST, *SHORTCUTS[positions[0].skill]
    return max((each.score(positions), each.words) for each in rules)
