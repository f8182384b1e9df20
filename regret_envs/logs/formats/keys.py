"""Our keys for what a column holds, such as `action` or `opponent_belief`."""

from collections.abc import Sequence
from typing import NamedTuple

PREFIXES = ("", "opponent_")
NAME_KEYS = ("agent", "opponent")
ANSWER_KEYS = ("threshold", "acceptance", "answers")  # three ways to give a second mover's whole plan
SECOND_MOVE_KEYS = ("opponent_action", "threshold", "answers")  # with one of these, a row has both moves


class WantedColumns(NamedTuple):
    """For each key, the columns that must be there; and the names of one to take if it is.

    `opponent_action` is among the required, but may be absent unless the user mapped it.
    """

    required: dict[str, list[str]]
    optional: dict[str, Sequence[str]]
    mapped: frozenset[str]
    in_brackets: frozenset[str]
    moves_key: str = "action"


def written(names: Sequence[str], in_brackets: bool = False) -> str:
    return names[0] if len(names) == 1 and not in_brackets else f"[{','.join(names)}]"


def mirrored(key: str) -> str:
    """The key that holds the same for the other player."""
    if key in NAME_KEYS:
        return NAME_KEYS[key == "agent"]
    if key in ("match", "round", *ANSWER_KEYS):
        return key
    return key.removeprefix("opponent_") if key.startswith("opponent_") else f"opponent_{key}"


def kind_of(key: str) -> str:
    """What a key holds, whoever's it is: `belief` for `opponent_belief`, and `by` for `by:treatment`."""
    return key.removeprefix("opponent_").partition(":")[0]
