"""Estimates of token counts, without a tokenizer: before a call, or where a server gives no counts."""

import json
import re
from typing import Any

from regret_envs.agents.llm.backend import Reply, Request

# Tokenizers mostly keep a common word whole, and split off each digit, sign and line break.
_PIECE = re.compile(r"[A-Za-z]{1,9}|[\u00c0-\u058f]{1,2}| (?=\d)|[^\w\s]{1,2}|[^ ]")
_OVERHEAD_PER_MESSAGE, _OVERHEAD_PER_CALL = 5, 10  # the chat template's own tokens
_MOST_PER_MESSAGE, _MOST_PER_CALL = 10, 100
# The assumed lengths of replies.
MESSAGE_TOKENS = 50
_REASONING_TOKENS = 150
_LABEL_TOKENS = 2


def tokens_in(text: str) -> int:
    return len(_PIECE.findall(text))


def input_tokens(request: Request) -> int:
    return _OVERHEAD_PER_CALL + sum(
        _OVERHEAD_PER_MESSAGE + tokens_in(each["content"]) for each in request.messages
    )


def most_input_tokens(request: Request) -> int:
    """A bound, since a token is at least one byte. A server may put the schema in the prompt."""
    texts = [each["content"] for each in request.messages] + [json.dumps(request.schema or "")]
    return _MOST_PER_CALL + sum(_MOST_PER_MESSAGE + len(text.encode(errors="replace")) for text in texts)


def used(request: Request, reply: Reply) -> tuple[int, int]:
    """The input and the output of a call: as the reply counts them or, failing that, as we estimate them."""
    sent, received = reply.input_tokens, reply.output_tokens
    return (
        input_tokens(request) if sent is None else sent,
        tokens_in(reply.text + (reply.reasoning or "")) if received is None else received,
    )


def output_tokens(request: Request, reasons: bool = False) -> int:
    """`reasons` says that it was asked to reason first. What a model thinks unasked cannot be foreseen."""
    if request.scored:
        return 1
    if request.schema:
        answer = tokens_in(json.dumps(_filled(request.schema), ensure_ascii=False))
    elif request.labels:
        answer = _LABEL_TOKENS
    elif reasons:
        answer = 0  # the reasoning is the whole reply
    else:
        answer = MESSAGE_TOKENS
    return answer + _REASONING_TOKENS if reasons else answer


def _filled(schema: dict[str, Any]) -> Any:
    parts = schema.get("properties")
    return {name: _filled(part) for name, part in parts.items()} if parts else 0.5
