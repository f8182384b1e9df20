"""The columns to look for, given the game and the user's mapping."""

from collections.abc import Mapping, Sequence
from typing import Any

from regret_envs.errors import unknown
from regret_envs.games import Game, Ultimatum
from regret_envs.logs.formats.keys import NAME_KEYS, PREFIXES, WantedColumns, written

Columns = Mapping[str, str | Sequence[Any]]
# A column with one of these names may well hold something else, such as a reaction time.
TENTATIVE = ("reaction", "opponent_reaction", "answers")
_PAIRED = ("action", "policy", "belief", "reward")
_OF_A_HAND = ("cards", "actions", *NAME_KEYS, "seat", "reward", "opponent_reward")
CARDS_BY_PLAYER = ("card", "opponent_card", "board")  # in place of `cards`, which are in dealing order
_MATCH_NAMES = ("match", "match_id", "episode")


def wanted_columns(game: Game | None, columns: Columns, extra: Mapping[str, str]) -> WantedColumns:
    """`extra` holds the columns that the options name, under keys with a colon in them."""
    keys = _keys(game, "answers" in columns)
    mapped = {"match" if key in _MATCH_NAMES else key: listed(names) for key, names in columns.items()}
    if len(mapped) < len(columns):
        raise ValueError(f"{', '.join(_MATCH_NAMES)} are names of one key: for two columns, map match=[A,B]")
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
    return WantedColumns(required, optional, frozenset(mapped), _in_brackets(columns))


def wanted_for_hands(has_cards: bool, columns: Columns, extra: Mapping[str, str]) -> WantedColumns:
    """As `wanted_columns`, for a log with a row for each hand."""
    mapped = {key: listed(names) for key, names in columns.items()}
    for key in mapped:
        if key not in (keys := _OF_A_HAND + CARDS_BY_PLAYER):
            raise unknown("key of columns for a log of hands", key, keys)
    if mapped.keys() & set(CARDS_BY_PLAYER):
        own, others, board = (mapped.pop(key, []) for key in CARDS_BY_PLAYER)
        if len(own) != 1 or len(others) != 1 or "cards" in mapped:
            raise ValueError(
                "map card and opponent_card to one column each, with any board; or else map cards"
            )
        mapped["cards"] = own + others + board
    required = {"cards": ["cards"]} if has_cards and "cards" not in mapped else {}
    required |= {"actions": ["actions"]} | {key: names for key, names in mapped.items() if names}
    if required["actions"] == required.get("cards"):
        raise ValueError(
            "cards and actions are mapped to one column. If it holds both, map cards= to nothing"
        )
    optional: dict[str, Sequence[str]] = {key: (key,) for key in _OF_A_HAND if key not in mapped | required}
    required |= {key: [name] for key, name in extra.items()}
    return WantedColumns(required, optional, frozenset(mapped), _in_brackets(columns), "actions")


def _in_brackets(columns: Columns) -> frozenset[str]:
    return frozenset(key for key, names in columns.items() if not isinstance(names, str))


def _keys(game: Game | None, has_answers: bool) -> list[str]:
    """In the order that the names of default folders depend on."""
    keys = [prefix + key for prefix in PREFIXES for key in _PAIRED] + [*NAME_KEYS, "match", "round"]
    if game is None:
        return (
            [*(key for key in keys if key != "opponent_belief"), "answers"]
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
