"""Which of a log's columns each of our keys stands for."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from regret_envs.errors import unknown
from regret_envs.games import Game, Ultimatum
from regret_envs.logs.formats.cells import structure, tidy

Columns = Mapping[str, str | Sequence[Any]]
PREFIXES = ("", "opponent_")
NAME_KEYS = ("agent", "opponent")
ANSWER_KEYS = ("threshold", "acceptance", "answers")  # three ways to give a second mover's whole plan
# A column with one of these names may well hold something else, such as a reaction time.
TENTATIVE = ("reaction", "opponent_reaction", "answers")
_PAIRED = ("action", "policy", "belief", "reward")
_MATCH_NAMES = ("match", "match_id", "episode")
_STEP = re.compile(r"\[(\d+|\*)\]|\.([^.[\]]+)")


class Wanted(NamedTuple):
    """For each key, the columns that must be there; and the names of one to take if it is.

    `opponent_action` is among the required, but may be absent unless the user mapped it.
    """

    required: dict[str, list[str]]
    optional: dict[str, Sequence[str]]
    mapped: frozenset[str]
    in_brackets: frozenset[str]


class Place(NamedTuple):
    """A column of the header, and the way into its cells: `moves[0]` or `payoffs.ann`."""

    column: int
    steps: tuple[str | int, ...] = ()


def wanted_columns(game: Game | None, columns: Columns, extra: Mapping[str, str]) -> Wanted:
    """`extra` holds the columns that the options name, under keys with a colon in them."""
    keys = _keys(game, "answers" in columns)
    mapped = {"match" if key in _MATCH_NAMES else key: listed(names) for key, names in columns.items()}
    for key in mapped:
        if key not in keys:
            raise unknown("key of columns", key, keys)
    needed = ["action"] if "threshold" in mapped else ["action", "opponent_action"]
    # Mapping a key to nothing leaves a column of that name unread.
    required = {key: [key] for key in needed if mapped.get(key) != [] or key == "action"}
    required |= {key: names for key, names in mapped.items() if names}
    if required["action"] == required.get("opponent_action"):
        raise ValueError(
            f"action and opponent_action are both mapped to the column {written(required['action'])!r}"
        )
    optional: dict[str, Sequence[str]] = {
        key: _MATCH_NAMES if key == "match" else (key,)
        for key in keys
        if key not in mapped | required and not key.endswith("prediction")
    }
    for prefix in PREFIXES:
        if mapped.get(f"{prefix}prediction"):
            if mapped.get(f"{prefix}belief"):
                raise ValueError(f"map {prefix}belief or {prefix}prediction, but not both")
            optional.pop(f"{prefix}belief", None)
    required |= {key: [name] for key, name in extra.items()}
    in_brackets = frozenset(key for key, names in columns.items() if not isinstance(names, str))
    return Wanted(required, optional, frozenset(mapped), in_brackets)


def _keys(game: Game | None, has_answers: bool) -> list[str]:
    """In the order that the names of default folders depend on."""
    keys = [prefix + key for prefix in PREFIXES for key in _PAIRED] + [*NAME_KEYS, "match", "round"]
    if game is None:
        return (
            [*keys, "answers"]
            if has_answers
            else keys + [prefix + key for prefix in PREFIXES for key in ("reaction", "prediction")]
        )
    first, second = game.kind.facing(0)
    if not second.predicts or not second.is_one_player:
        keys.remove("opponent_belief")
    if not second.is_one_player:
        keys.remove("opponent_reward")
    keys += ["threshold", "acceptance"] * isinstance(game, Ultimatum)
    if not first.takes_reaction:
        return [*keys, "answers"]
    seats = PREFIXES if second.is_one_player else PREFIXES[:1]
    return keys + [prefix + key for prefix in seats for key in ("reaction", "prediction")]


def listed(names: str | Sequence[Any]) -> list[str]:
    """The columns of a key, as one flat list."""
    if isinstance(names, str):
        return [names] if names else []
    return [name for each in names for name in listed(each)]


def written(names: Sequence[str], in_brackets: bool = False) -> str:
    return names[0] if len(names) == 1 and not in_brackets else f"[{','.join(names)}]"


def mirrored(key: str) -> str:
    """The key that holds the same for the other player."""
    if key in NAME_KEYS:
        return NAME_KEYS[key == "agent"]
    if key in ("match", "round", *ANSWER_KEYS):
        return key
    return key.removeprefix("opponent_") if key.startswith("opponent_") else f"opponent_{key}"


def heading(text: str) -> str:
    """A column's name, whatever its case and spacing."""
    return tidy(text).casefold().replace(" ", "_").replace("-", "_")


def places_of(name: str, header: Sequence[str]) -> list[Place]:
    """Every column that `name` could stand for."""
    headings = [heading(each) for each in header]
    for end in (len(name), *(found.start() for found in reversed(list(re.finditer(r"[.[]", name))))):
        if _STEP.sub("", name[end:]) or not end:
            continue
        steps = tuple(
            key or (index if index == "*" else int(index)) for index, key in _STEP.findall(name[end:])
        )
        found = [place for place, each in enumerate(header) if each == name[:end]]
        if found := found or [place for place, each in enumerate(headings) if each == heading(name[:end])]:
            return [Place(column, steps) for column in found]
    return []


def selected(cell: Any, steps: Sequence[str | int]) -> Any:
    """The part of a cell that `steps` lead to, or None. A key or `*` applies to each item of a list."""
    for number, step in enumerate(steps):
        cell = structure(cell)
        if isinstance(cell, list) and not isinstance(step, int):
            return [selected(item, steps[number + (step == "*") :]) for item in cell]
        if isinstance(cell, dict):
            cell = cell.get(str(step))
        elif isinstance(step, int) and isinstance(cell, list | str):
            items = cell.strip() if isinstance(cell, str) else cell  # "CD" holds two moves
            cell = items[step] if step < len(items) else None
        else:
            return None
    return cell
