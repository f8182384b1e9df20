"""What an agent recorded in a round's `info`: above all, a language model's prompts and replies."""

from collections.abc import Mapping
from typing import Any, NamedTuple


class StoredExchange(NamedTuple):
    """`messages` are (role, text). `reasoning` is what a server gave apart from the reply."""

    messages: tuple[tuple[str, str], ...]
    reply: str
    reasoning: str


class AgentNotes(NamedTuple):
    """A user's policy may store anything under our keys. That ends up in `rest`.

    Attributes:
        talk: the exchanges behind its messages.
        exchanges: those behind its move.
        names: under "own" and "other", what its prompts called each move, if they renamed the moves.
    """

    talk: list[StoredExchange]
    exchanges: list[StoredExchange]
    names: dict[str, dict[str, str]]
    rest: dict[str, Any]

    @classmethod
    def of(cls, info: Mapping[str, Any]) -> "AgentNotes":
        talk, exchanges = _exchanges(info.get("talk")), _exchanges(info.get("exchanges"))
        read = ("talk", "exchanges", "other_offers", "labels") if talk or exchanges else ()
        return cls(
            talk,
            exchanges,
            _names(info.get("labels", {})),
            {key: info[key] for key in info if key not in read},
        )


def _exchanges(stored: Any) -> list[StoredExchange]:
    try:
        return [
            StoredExchange(
                tuple((str(turn["role"]), str(turn["content"])) for turn in each["messages"]),
                str(each["reply"]),
                str(each.get("reasoning", "")),
            )
            for each in stored or ()
        ]
    except (KeyError, TypeError):
        return []


def _names(stored: Any) -> dict[str, dict[str, str]]:
    try:
        return {
            whose: {str(usual): str(given) for usual, given in stored[whose].items()}
            for whose in ("own", "other")
            if whose in stored
        }
    except (KeyError, AttributeError, TypeError, IndexError):
        return {}
