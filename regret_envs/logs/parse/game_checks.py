"""Holding a log's policies and rewards to its moves and its game."""

import numpy as np

from regret_envs.logs.formats.keys import PREFIXES
from regret_envs.logs.parse.parsed_log import ParsedLog
from regret_envs.logs.parse.payoffs import REWARD_ROUNDING


def check_seat(log: ParsedLog, seat: int) -> None:
    values, prefix, labels = log.values, PREFIXES[seat], log.labels[seat].names
    own, other = values[f"{prefix}action"], values[f"{PREFIXES[1 - seat]}action"]
    if (policy := values.get(f"{prefix}policy")) is not None:
        never = policy[np.arange(len(own)), own] == 0
        log.refuse(
            never,
            f"{prefix}policy",
            lambda i: f"it gives probability 0 to {labels[own[i]]}, which was played",
        )
    table = log.stated_game.kind.facing(0)[seat].payoffs
    if (total := values.get(f"{prefix}total")) is not None:
        earned = np.bincount(log.episode, table[own, other])[log.episode]
        log.refuse(
            abs(total - earned) > REWARD_ROUNDING * abs(table).max() * np.bincount(log.episode)[log.episode],
            f"{prefix}total",
            lambda i: (
                f"the match's total is {total[i]:g}, but the game pays {earned[i]:g} for these moves: "
                "check the payoffs and the order of the labels"
            ),
        )
    if (reward := values.get(f"{prefix}reward")) is not None:
        due = table[own, other]
        log.refuse(
            abs(reward - due) > REWARD_ROUNDING * abs(table).max(),
            f"{prefix}reward",
            lambda i: (
                f"the reward is {reward[i]:g}, but the game pays {due[i]:g} for {labels[own[i]]} against "
                f"{log.labels[1 - seat].names[other[i]]}: check the payoffs and the order of the labels"
            ),
        )
