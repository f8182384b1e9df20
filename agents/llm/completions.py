"""A server's chat completion, read in the forms in which real servers give it."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, Field

from regret_envs.agents.llm.backend import Reply
from regret_envs.agents.llm.server_errors import TransientError
from regret_envs.errors import AgentStopped

_NOT_REPORTED = -9999.0  # OpenAI's log-probability for "too unlikely to report"
# The values of `finish_reason` that we know. Any other may mean that the server gave up halfway.
_WHOLE = ("stop", "eos", "eos_token", "stop_sequence", "end_turn")
_CUT_OFF = ("length", "max_tokens", "model_length")
_REFUSED = ("content_filter", "refusal")
_OptionalText = Annotated[
    str | None, BeforeValidator(lambda value: value if isinstance(value, str) else None)
]


class _ContentPart(BaseModel):
    type: str = "text"
    text: str = ""
    thinking: "str | list[_ContentPart]" = ""

    def words(self) -> str:
        inner = (
            self.thinking
            if isinstance(self.thinking, str)
            else "".join(map(_ContentPart.words, self.thinking))
        )
        return self.text + inner


class _AssistantMessage(BaseModel):
    content: str | list[_ContentPart] | None = None
    refusal: _OptionalText = None
    reasoning: _OptionalText = None
    reasoning_content: _OptionalText = None


class _LikelyToken(BaseModel):
    token: str
    logprob: float | None = None


class _TokenPosition(BaseModel):
    top_logprobs: list[_LikelyToken] | None = None


class _Logprobs(BaseModel):
    content: list[_TokenPosition] | None = None


class _CompletionChoice(BaseModel):
    message: _AssistantMessage
    finish_reason: _OptionalText = None
    logprobs: _Logprobs | None = None
    error: Any = None


class Completion(BaseModel):
    choices: list[_CompletionChoice] = Field(min_length=1)
    system_fingerprint: _OptionalText = None
    error: Any = None

    @property
    def failed(self) -> bool:
        """Some gateways report a provider's failure inside a 200."""
        return bool(self.error or self.choices[0].error or self.choices[0].finish_reason == "error")

    def reply(self, scored: bool, usage: Reply) -> Reply:
        choice, message = self.choices[0], self.choices[0].message
        parts = (
            message.content
            if isinstance(message.content, list)
            else [_ContentPart(text=message.content or "")]
        )
        text = "".join(part.text for part in parts if part.type in ("text", "output_text"))
        thought = "".join(part.words() for part in parts if part.type in ("thinking", "reasoning"))
        first = (
            choice.logprobs.content[0] if choice.logprobs and choice.logprobs.content else _TokenPosition()
        )
        likeliest = [(each.token, each.logprob) for each in first.top_logprobs or ()]
        reply = replace(
            usage,
            text=message.refusal or text,
            refused=bool(message.refusal),
            reasoning=message.reasoning_content or message.reasoning or thought or None,
            fingerprint=self.system_fingerprint,
        )
        return finished(reply, choice.finish_reason, scored, likeliest if choice.logprobs else None)


def finished(
    reply: Reply, reason: str | None, scored: bool, likeliest: Sequence[tuple[str, float | None]] | None
) -> Reply:
    """The reply, with how it ended and its probabilities. Raises if the server does not vouch for its end.

    `likeliest` has pairs of a first token and its log-probability. It is None if the server gave none.
    """
    ending = (reason or "").partition(":")[0].lower()  # Gemini adds details after a colon
    if reply.refused or ending in _REFUSED:
        return replace(reply, refused=True)
    if ending not in _WHOLE + _CUT_OFF:
        raise TransientError(
            f"the server did not say that the reply is whole: its finish_reason is {ending!r:.40}"
        )
    if not scored:
        return replace(reply, cut_off=ending in _CUT_OFF)
    if likeliest is None:
        raise AgentStopped("the server gave no log-probabilities: use method=stated or method=sampled")
    tokens: dict[str, float] = {}
    for token, logprob in likeliest:
        if logprob is not None and logprob > _NOT_REPORTED:
            tokens[token] = tokens.get(token, 0.0) + math.exp(min(logprob, 0.0))
    return replace(reply, tokens=tokens)
