"""What a server's error means: try again, fail the episode, or stop the agent, and with what advice."""

import json
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import mktime_tz, parsedate_tz
from functools import lru_cache
from typing import Any, NamedTuple

from regret_envs.errors import AgentStopped, EpisodeFailed

_QUOTA = r"insufficient_quota|quotaId\W+\w*PerDay|enforced_spend_limit_reached|credit balance is too low"
_FILTERED_PROMPT = r"content_filter|invalid_prompt|content_policy|moderation|flagged"
_BAD_KEY = r"api.?key|authenticat|unauthori[sz]ed"
_LOWER_THE_LIMIT, _SHORTEN_THE_HISTORY = "lower max_tokens=", "shorten the history with window="
# How a refusal gives the tokens of the prompt, and those that were asked for in the reply.
_PROMPT_SIZE = r"(\d+) (?:in the messages|in your prompt|of text input|input tokens|`inputs` tokens|\+ \d)"
_REPLY_SIZE = r"(\d+) (?:(?:in|for) the (?:completion|output)|output tokens|`max_new)|(?:large:|\d \+) (\d+)"
# What to change when a refusal mentions one of these. The first that fits is given.
_REMEDIES = {
    r"max_\w*tokens\W.{0,40}too (large|big|high)": _LOWER_THE_LIMIT,
    r"context.{0,20}(length|size|window|limit)|(prompt|input|message)s? .{0,12}too long": (
        _SHORTEN_THE_HISTORY
    ),
    r"top_logprobs.{0,80}\d|logprobs.{0,80}(greater than|at most|max)": "ask for fewer, as in top_logprobs=5",
    "logprobs": "use method=stated or method=sampled",
    "temperature": "run it with --temperature 1, or remove temperature=",
    "response_format|json_schema": "add schema=false",
    r"max_\w*tokens.{0,80}(at least|minimum|below|>=|greater than)|higher max_tokens": "set max_tokens=16",
    r"max_\w*tokens.{0,80}(too large|at most|exceed|<=|less than|valid range|\d > \d)": _LOWER_THE_LIMIT,
    "max_tokens|max_completion_tokens": "use the other of max_tokens= and max_completion_tokens=",
    "reasoning_effort": "remove reasoning_effort=",
    "continue_final_message|add_generation_prompt|prefill": "remove prefill=true",
    r"model.{0,80}(not found|not exist|unknown|access)|(unknown|invalid|no such) model": (
        "check the model's name"
    ),
}
_QUOTED_CHARACTERS = 400
_SHORTEST_KEY_FRAGMENT = 8  # this many consecutive characters of a key are hidden


class Response(NamedTuple):
    status: int
    headers: Mapping[str, str]
    body: str

    @property
    def was_turned_away(self) -> bool:
        """Whether no model can have worked on it. After any other error, the provider may still charge."""
        return (400 <= self.status < 500 and self.status not in (408, 499)) or self.status in (503, 529)


class TransientError(Exception):
    """An error that is worth another try. `delay` is how long the server asks us to wait."""

    def __init__(self, reason: str, delay: float | None = None) -> None:
        super().__init__(reason)
        self.delay = delay


def failure(response: Response, key: str, key_name: str) -> Exception:
    """The exception to raise for a response that holds no completion."""
    body, error = response.body[:100_000], _error(response.body)
    status = error["code"] if response.status == 200 and type(error.get("code")) is int else response.status
    own_words = " ".join(str(error[name]) for name in ("param", "message", "code") if error.get(name))
    said = quoted(own_words or body, key)
    if status == 402 and (delay := _delay_in_headers(response.headers)) is not None:
        return TransientError(f"the server gave status 402: {said}", delay)  # too much is in flight at once
    if status == 402 or (status != 200 and re.search(_QUOTA, body)):
        return AgentStopped(f"the account's quota is spent: {said}")
    if status in (408, 409, 429) or status >= 500:
        return TransientError(f"the server gave status {status}: {said}", _delay(response))
    if status == 200:
        if re.search(r'"error"', body):
            return TransientError(f"the server reported a failure: {said}", _delay(response))
        return EpisodeFailed(f"the server's answer is no chat completion; check base_url: {said}")
    if status != 401 and re.search(_FILTERED_PROMPT, own_words or body, re.IGNORECASE):
        return EpisodeFailed(f"the server refused this prompt: {said}")
    if status == 401 or re.search(_BAD_KEY, said, re.IGNORECASE):
        return AgentStopped(f"the server refused the key in {key_name} (status {status}): {said}")
    # The parameter that the server names says more than a word that its message happens to hold.
    fitting = [remedy for words, remedy in _REMEDIES.items() if re.search(words, said, re.IGNORECASE)]
    named = [
        remedy
        for words, remedy in _REMEDIES.items()
        if remedy in fitting and str(error.get("param")) in words
    ]
    otherwise = "check what the account may use" if status == 403 else "check the model and base_url"
    remedy = _remedy_by_sizes(said) or [*named, *fitting, otherwise][0]
    return AgentStopped(f"the server refused the request (status {status}); {remedy}: {said}")


def _remedy_by_sizes(said: str) -> str | None:
    """Where the prompt and the reply do not fit in the context together, the larger one should shrink."""
    prompt, reply = re.search(_PROMPT_SIZE, said), re.search(_REPLY_SIZE, said)
    if not (prompt and reply):
        return None
    return _LOWER_THE_LIMIT if int(reply[1] or reply[2]) > int(prompt[1]) else _SHORTEN_THE_HISTORY


def quoted(text: str, key: str) -> str:
    """A server's words, on one short line and without any part of the API key."""
    one_line = " ".join(without_key(text, key).split())
    # Fragments are hidden before the last cut, which could otherwise leave a piece too short to recognise.
    return _without_fragments(one_line[: 2 * _QUOTED_CHARACTERS], key)[:_QUOTED_CHARACTERS]


def without_key(text: str, key: str) -> str:
    """The text with the API key hidden, however the server has escaped it."""
    return _pattern(key).sub("[key]", text) if len(key) >= _SHORTEST_KEY_FRAGMENT else text


def _without_fragments(text: str, key: str) -> str:
    """A server may quote only a part of the key."""
    pieces = (
        key[start : start + _SHORTEST_KEY_FRAGMENT] for start in range(len(key) - _SHORTEST_KEY_FRAGMENT + 1)
    )
    hidden = {
        at for piece in pieces for found in _pattern(piece).finditer(text) for at in range(*found.span())
    }
    return "".join(
        character if at not in hidden else "" if at - 1 in hidden else "[key]"
        for at, character in enumerate(text)
    )


@lru_cache(maxsize=1024)
def _pattern(secret: str) -> re.Pattern[str]:
    def spellings(character: str) -> str:
        code = ord(character)
        escapes = rf"%{code:02x}|\\{{1,2}}u00{code:02x}|&#x{code:02x};|&#{code};"
        return rf"(?:\\{{0,3}}{re.escape(character)}|(?i:{escapes}))"

    return re.compile("".join(map(spellings, secret)))


def _error(body: str) -> dict[str, Any]:
    """The error object: Gemini puts it in a list, and some gateways in a choice."""
    with suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
        found = json.loads(body)
        found = found[0] if isinstance(found, list) else found
        found = found.get("error") or (found["choices"][0]["error"] if "choices" in found else found)
        return found if isinstance(found, dict) else {"message": found}
    return {}


def _delay(response: Response) -> float | None:
    """From a header or, as Gemini gives it, from the body."""
    if (delay := _delay_in_headers(response.headers)) is not None:
        return delay
    found = re.search(
        r"(?:retryDelay\W+|(?:retry|try again) in )(\d+(?:\.\d+)?) ?(ms|s)", response.body[:100_000]
    )
    return float(found[1]) * (1e-3 if found[2] == "ms" else 1.0) if found else None


def _delay_in_headers(headers: Mapping[str, str]) -> float | None:
    for header, unit in (("retry-after-ms", 1e-3), ("retry-after", 1.0)):
        if re.fullmatch(r"\d+(\.\d+)?", given := headers.get(header, "")):
            return float(given) * unit
    with suppress(ValueError, OverflowError):
        if then := parsedate_tz(headers.get("retry-after", "")):
            now = parsedate_tz(headers.get("date", ""))  # the server's clock may differ from ours
            return max(mktime_tz(then) - (mktime_tz(now) if now else time.time()), 0.0)
    return None
