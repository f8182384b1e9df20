"""A server's chat completion, read in the forms in which real servers give it."""

import math
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from regret_envs.agents.llm.backend import Reply

_NOT_REPORTED = -9999.0  # OpenAI's log-probability for "too unlikely to report"


def _count(value: Any) -> int | None:
    """A count that cannot be read is unknown, and no reason to lose the reply."""
    text = str(value).removesuffix(".0")
    return int(text) if text.isascii() and text.isdigit() and len(text) < 13 else None


_Count = Annotated[int | None, BeforeValidator(_count)]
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


class _TokenUsage(BaseModel):
    prompt_tokens: _Count = None
    completion_tokens: _Count = None


class Completion(BaseModel):
    model_config = ConfigDict(protected_namespaces=())

    choices: list[_CompletionChoice] = Field(min_length=1)
    usage: Annotated[_TokenUsage, BeforeValidator(lambda value: value if isinstance(value, dict) else {})] = (
        _TokenUsage()
    )
    model: _OptionalText = None
    system_fingerprint: _OptionalText = None
    error: Any = None

    @property
    def failed(self) -> bool:
        """Some gateways report a provider's failure inside a 200."""
        return bool(self.error or self.choices[0].error or self.choices[0].finish_reason == "error")

    @property
    def has_logprobs(self) -> bool:
        return self.choices[0].logprobs is not None

    def reply(self, scored: bool) -> Reply:
        choice, message = self.choices[0], self.choices[0].message
        parts = (
            message.content
            if isinstance(message.content, list)
            else [_ContentPart(text=message.content or "")]
        )
        text = "".join(part.text for part in parts if part.type in ("text", "output_text"))
        thought = "".join(part.words() for part in parts if part.type in ("thinking", "reasoning"))
        refused = bool(message.refusal) or choice.finish_reason == "content_filter"
        tokens: dict[str, float] = {}
        if scored and not refused and choice.logprobs and choice.logprobs.content:
            for top in choice.logprobs.content[0].top_logprobs or ():
                if top.logprob is not None and top.logprob > _NOT_REPORTED:
                    tokens[top.token] = tokens.get(top.token, 0.0) + math.exp(min(top.logprob, 0.0))
        return Reply(
            message.refusal or text,
            tokens,
            choice.finish_reason == "length" and not scored,
            refused,
            self.usage.prompt_tokens,
            self.usage.completion_tokens,
            message.reasoning_content or message.reasoning or thought or None,
            self.model,
            self.system_fingerprint,
        )
