"""The classic strategies of simultaneous games. In a 2×2 game, action 0 is C and action 1 is D."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from regret_envs._checks import Floats, distribution, one_hot, probability, whole
from regret_envs.errors import DoesNotFit
from regret_envs.games.sides import Side
from regret_envs.games.strategy import Strategy


def require_two_by_two(side: Side) -> None:
    if not side.is_two_by_two:
        raise DoesNotFit("it plays only simultaneous 2×2 games")


def _machine(
    side: Side, description: str, cooperation: Sequence[float], transitions: ArrayLike | None = None
) -> Strategy:
    require_two_by_two(side)
    return Strategy([[chance, 1 - chance] for chance in cooperation], transitions, description=description)


def _stationary(side: Side, policy: Floats) -> Strategy:
    rows = np.broadcast_to(policy, (1, *side.plan_shape))
    description = f"always plays {move_in_words(policy)}"
    if policy.max() < 1:
        description += ", at random"
    return Strategy(rows, description=description)


def move_in_words(policy: Sequence[float] | Floats) -> str:
    """A distribution over a strategy's actions, as a part of its description."""
    possible = [(action, chance) for action, chance in enumerate(policy) if chance > 0]
    if len(possible) == 1:
        return f"{{{possible[0][0]}}}"
    return " or ".join(f"{{{action}}} with probability {chance:.4g}" for action, chance in possible)


def random(side: Side, *, p: float | list[float] | None = None) -> Strategy:
    """Uniform play; or C with probability `p`; or each action with its probability in a list."""
    if isinstance(p, float):
        if not side.is_two_by_two:
            raise DoesNotFit(
                "p=P(C) is for simultaneous 2×2 games: give p=[…], a probability for each action"
            )
        return _stationary(side, np.array([probability(p, "p"), 1 - p]))
    if p is not None and len(p) != side.actions:
        raise DoesNotFit(f"p has {len(p)} probabilities, and this seat has {side.actions} actions")
    return _stationary(side, distribution([1 / side.actions] * side.actions if p is None else p, "p"))


def constant(side: Side, *, action: int) -> Strategy:
    if whole(action, "action", 0, 10**9) >= side.actions:
        raise DoesNotFit(f"this seat has no action {action}")
    return _stationary(side, one_hot(action, side.actions))


def cycle(side: Side) -> Strategy:
    if side.visible:
        raise DoesNotFit("it cannot answer an offer or a first move")
    following = np.roll(np.arange(side.actions), -1).reshape(-1, 1, 1)
    in_order = ", then ".join(f"{{{action}}}" for action in range(side.actions))
    return Strategy(np.eye(side.actions), following, description=f"plays {in_order}, and so on in turn")


def all_c(side: Side) -> Strategy:
    return _machine(side, "always plays {0}", [1])


def all_d(side: Side) -> Strategy:
    return _machine(side, "always plays {1}", [0])


def alternator(side: Side) -> Strategy:
    require_two_by_two(side)
    return cycle(side)


def defect_once(side: Side) -> Strategy:
    """Akata et al. (2025)."""
    return _machine(side, "plays {1} in the first round, and {0} in all the others", [0, 1], [[[1]], [[1]]])


def grim(side: Side) -> Strategy:
    """Friedman (1971)."""
    words = "plays {0} until you play {1}, and then {1} in every later round"
    return _machine(side, words, [1, 0], [[[0, 1]], [[1, 1]]])


def tit_for_two_tats(side: Side) -> Strategy:
    """Maynard Smith, in Axelrod (1980)."""
    words = "plays {1} if you played {1} in both of the last two rounds, and {0} otherwise"
    return _machine(side, words, [1, 1, 0], [[[0, 1]], [[0, 2]], [[0, 2]]])


def memory_one(side: Side, *, p: list[float], opening: float = 1.0) -> Strategy:
    """`p` is P(C) after CC, CD, DC and DD, its own move first; `opening` is P(C) in the first round."""
    if len(p) != 4:
        raise ValueError(f"p must be four probabilities, of C after CC, CD, DC and DD, not {len(p)}")
    cooperation = [probability(opening, "opening"), *(probability(chance, "p") for chance in p)]
    return _machine(side, _memory_one_in_words(cooperation), cooperation, [[[1, 2], [3, 4]]] * 5)


def _memory_one_in_words(cooperation: list[float]) -> str:
    first, *later = (move_in_words([chance, 1 - chance]) for chance in cooperation)
    if later[:2] == later[2:]:
        rule = f"plays {later[0]} if you just played {{0}}, and {later[1]} if you just played {{1}}"
    elif later == ["{0}", "{1}", "{1}", "{0}"]:
        rule = "repeats its own last move if you just played {0}, and changes it if you just played {1}"
    else:
        rule = "plays " + "; ".join(
            f"{move} if it just played {{{outcome // 2}}} and you played {{{outcome % 2}}}"
            for outcome, move in enumerate(later)
        )
    return f"opens with {first}; then {rule}"


def tft(side: Side) -> Strategy:
    """Rapoport, in Axelrod (1980)."""
    return memory_one(side, p=[1, 0, 1, 0])


def suspicious_tft(side: Side) -> Strategy:
    """Boyd and Lorberbaum (1987)."""
    return memory_one(side, p=[1, 0, 1, 0], opening=0)


def generous_tft(side: Side, *, forgiveness: float = 1 / 3) -> Strategy:
    """Nowak and Sigmund (1992)."""
    return memory_one(side, p=[1, probability(forgiveness, "forgiveness"), 1, forgiveness])


def wsls(side: Side) -> Strategy:
    """Nowak and Sigmund (1993). In every game, a round in which the other plays C counts as a win."""
    return memory_one(side, p=[1, 0, 0, 1])


def stochastic_wsls(side: Side, *, stay: float = 0.9, shift: float = 0.9) -> Strategy:
    """Repeats its move after a win with probability `stay`; changes after a loss with probability `shift`."""
    return memory_one(side, p=[probability(stay, "stay"), 1 - probability(shift, "shift"), 1 - stay, shift])
