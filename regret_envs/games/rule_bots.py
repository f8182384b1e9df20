"""Strategies for any simultaneous table of two players: a fixed pattern, and best replies to the past."""

import numpy as np

from regret_envs import limits
from regret_envs._checks import Ints, require_within_limit, whole
from regret_envs.errors import DoesNotFit
from regret_envs.games.sides import Side
from regret_envs.games.strategy import Strategy

_OPENING = "opens with any move, each equally likely; then plays "


def pattern(side: Side, *, actions: list[int]) -> Strategy:
    """Repeats `actions`, whatever the other does."""
    if side.visible:
        raise DoesNotFit("it cannot answer an offer or a first move")
    if not actions:
        raise ValueError("actions must list at least one action, as in actions=[2,0,1]")
    if (highest := max(whole(action, "an action", 0, limits.ACTIONS) for action in actions)) >= side.actions:
        raise DoesNotFit(f"this seat has no action {highest}")
    following = np.roll(np.arange(len(actions)), -1).reshape(-1, 1, 1)
    in_order = ", then ".join(f"{{{action}}}" for action in actions)
    words = f"plays {in_order}, and so on in turn"
    return Strategy(np.eye(side.actions)[actions], following, description=words)


def counter_last(side: Side) -> Strategy:
    """Cournot's rule: the best reply to the other's last move."""
    replies = _best_replies(side)
    following = np.tile(np.arange(side.other_actions), (side.other_actions + 1, 1))
    words = "; ".join(f"{{{reply}}} if you played {{{move}}}" for move, reply in enumerate(replies))
    return _after_a_uniform_opening(side, replies, following, f"according to your last move: {words}")


def counter_most(side: Side, *, lead: int = 25) -> Strategy:
    """The best reply to the other's most frequent move, which is the earliest action on a tie.

    A state says how far each move's count is behind the highest. So that there are finitely many, no count
    falls more than `lead` behind. That changes no move in the first 2 × `lead` + 1 rounds.
    """
    replies, moves = _best_replies(side), side.other_actions
    shape = (whole(lead, "lead", 1, limits.ROUNDS) + 1,) * moves
    try:
        require_within_limit((lead + 1) ** moves * moves * max(moves, side.actions), f"lead={lead}")
    except ValueError as error:
        raise DoesNotFit(f"the other has too many actions to count: {error}") from None
    behind = np.indices(shape).reshape(moves, -1).T
    codes = np.flatnonzero(behind.min(axis=1) == 0)
    behind = behind[np.append(0, codes)]  # the opening has the counts of the first state: all are level
    after = behind[:, None, :] - np.eye(moves, dtype=np.int64)
    after = (after - after.min(axis=2, keepdims=True)).clip(max=lead)
    following = np.searchsorted(codes, np.ravel_multi_index(tuple(np.moveaxis(after, 2, 0)), shape))
    words = "; ".join(f"{{{reply}}} if you played {{{move}}}" for move, reply in enumerate(replies))
    return _after_a_uniform_opening(
        side,
        replies[behind[1:].argmin(axis=1)],
        following,
        f"according to your most frequent move so far, the first listed on a tie: {words}. "
        f"It lets no move's count fall more than {lead} behind the highest",
    )


def _best_replies(side: Side) -> Ints:
    """To each of the other's moves; the earliest action where several are best."""
    if type(side) is not Side or side.bargains:
        raise DoesNotFit("it plays only simultaneous tables of two players")
    replies: Ints = side.payoffs.argmax(axis=0)
    return replies


def _after_a_uniform_opening(side: Side, actions: Ints, following: Ints, words: str) -> Strategy:
    """`actions` has one for each later state. `following` numbers those, from the opening and from each."""
    policy = np.vstack([np.full(side.actions, 1 / side.actions), np.eye(side.actions)[actions]])
    return Strategy(policy, 1 + following[:, None, :], description=_OPENING + words)
