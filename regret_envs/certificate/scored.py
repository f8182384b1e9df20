"""Which of the three regrets a decision is scored on."""

from typing import NamedTuple


class RegretKind(NamedTuple):
    """`prefix` begins the names of its columns and `info` keys."""

    prefix: str
    words: str

    @property
    def column(self) -> str:
        return f"{self.prefix}regret"

    @property
    def info_key(self) -> str:
        return f"{self.prefix}certificate"


ONE_STEP = RegretKind("", "one-step regret")
LOOKAHEAD = RegretKind("lookahead_", "lookahead regret")
AVOIDABLE = RegretKind("avoidable_", "avoidable regret")
REGRET_KINDS = ONE_STEP, LOOKAHEAD, AVOIDABLE


def scored_regret(*, is_told: bool, has_lookahead: bool) -> RegretKind:
    """An agent that was told who it may face is held to the best play with that knowledge.

    Any other is held to the best play against its opponent's machine or, without one, to the best move for
    the round.
    """
    return AVOIDABLE if is_told else LOOKAHEAD if has_lookahead else ONE_STEP
