"""The errors that a caller may want to tell apart. All other bad input is a plain `ValueError`."""

from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from typing import Any

from regret_envs._plain import snapshot


class DoesNotFit(ValueError):
    """A player cannot take this seat of this game. A grid skips such a pairing."""


class EpisodeFailed(Exception):
    """A policy has no decision to give. A run records the episode as failed and goes on."""

    def __init__(self, reason: str, info: Mapping[str, Any] | None = None) -> None:
        super().__init__(reason)
        self.info = snapshot(info, "info")


class NoUsableReply(EpisodeFailed):
    """The model answered, but it refused, was cut off or could not be read. The server is not at fault."""


class AgentStopped(Exception):
    """No further call to this agent can succeed: a bad key, a spent quota, a refused parameter."""


def unknown(kind: str, name: object, known: Iterable[str]) -> ValueError:
    """The error for a name that is not among `known`, with the nearest matches."""
    names = sorted(known)
    nearest = get_close_matches(str(name).lower(), names, n=3, cutoff=0.5)
    if nearest:
        advice = f"did you mean {' or '.join(nearest)}?"
    else:
        advice = f"choose from {', '.join(names[:60])}" if names else "there are none"
    return ValueError(f"unknown {kind} {str(name)[:80]!r}: {advice}")


def one_line(error: BaseException) -> str:
    """An error's message on one line. An unexpected error starts with its type's name."""
    is_expected = isinstance(error, ValueError | OSError | ImportError | EpisodeFailed | AgentStopped)
    message = " ".join(str(error).split())
    return message if is_expected and message else f"{type(error).__name__}: {message}".removesuffix(": ")
