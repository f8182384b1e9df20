"""What a certificate holds."""

from dataclasses import dataclass, fields
from enum import IntEnum
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Number: TypeAlias = float | NDArray[np.float64]
Flag: TypeAlias = bool | NDArray[np.bool_]


class Term(IntEnum):
    """The three terms of the bound."""

    PREDICTION = 0
    POLICY_ERROR = 1
    MISMATCH = 2


class Cause(IntEnum):
    """Where a round's regret came from."""

    NONE = 0
    BELIEF = 1
    ACTION = 2
    UNKNOWN = 3


@dataclass(frozen=True, slots=True)
class Certificate:
    """The verdict on one round, as plain numbers, or on a batch, as arrays.

    Q and Q̂ are the action values under the opponent's distribution μ and under the belief μ̂;
    s and ŝ are the reference policies for them.

    Attributes:
        regret: max Q − π·Q, exact.
        prediction_error: C·TV(μ, μ̂), where C is the reference's constant.
        policy_error: the probability that s leaves off the best actions.
        policy_mismatch: TV(π, ŝ).
        lipschitz: L, the most that one action can gain over another.
        bound: L times the sum of the three terms.
        tight_bound: the least of the valid bounds that we know; 0 for a perfect agent.
        belief_regret: the regret that would remain had the agent acted best on its belief.
        action_regret: the rest; negative for a lucky mistake.
        dominant: the largest `Term`, the earlier on a tie.
        cause: the `Cause` of the regret.
        bound_valid: false where the reference's constants guarantee nothing.
        has_policy: whether π was given, rather than taken to be the action played.
        has_belief: whether μ̂ was given, rather than taken to be μ.
        has_opponent_policy: whether μ was given, rather than taken to be the opponent's move.
    """

    regret: Number
    prediction_error: Number
    policy_error: Number
    policy_mismatch: Number
    lipschitz: Number
    bound: Number
    tight_bound: Number
    belief_regret: Number
    action_regret: Number
    dominant: Term | NDArray[np.int8]
    cause: Cause | NDArray[np.int8]
    bound_valid: Flag
    has_policy: Flag
    has_belief: Flag
    has_opponent_policy: Flag


FIELDS = tuple(field.name for field in fields(Certificate))
CODES = ("dominant", "cause", "bound_valid")  # the kernel computes these
FLAGS = ("has_policy", "has_belief", "has_opponent_policy")  # the caller gives these
NUMBERS = tuple(name for name in FIELDS if name not in CODES + FLAGS)
# A wrapper knows the action too, and so adds max Q − Q[the action played].
STEP_NUMBERS = (*NUMBERS, "played_regret")
# Those that `bound=False` keeps, with `cause` and the flags.
REGRETS = ("regret", "belief_regret", "action_regret", "played_regret")
# Without a belief these would show a perfect forecast, so rows and logs leave them out.
NEED_A_BELIEF = ("prediction_error", "belief_regret", "action_regret")
