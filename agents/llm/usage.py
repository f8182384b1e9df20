"""The tokens that a server says a call used, read in the forms in which real servers give them."""

from typing import Any

from regret_envs.agents.llm.backend import Reply


def reported_usage(body: Any) -> Reply:
    """A reply that holds only the counts and the model's name. Any answer may have them, an error too."""
    usage, model = _at(body, "usage"), _at(body, "model")
    sent, total = _count(usage, "prompt_tokens", "input_tokens"), _count(usage, "total_tokens")
    written = _count(usage, "completion_tokens", "output_tokens")
    thinking = _count(usage, "completion_tokens_details.reasoning_tokens", "reasoning_tokens")
    if not (sent or written or total):  # some gateways fill in zeros
        sent = written = total = None
    if sent is None and written is None:  # a total alone is priced as output, so that a budget still holds
        written = total
    return Reply(
        input_tokens=sent,
        output_tokens=with_thinking(sent, written, thinking, total),
        cached_input_tokens=_count(
            usage, "prompt_tokens_details.cached_tokens", "prompt_cache_hit_tokens", "cached_tokens"
        ),
        model=model.encode(errors="replace").decode() if isinstance(model, str) else None,
    )


def with_thinking(
    sent: int | None, written: int | None, thinking: int | None, total: int | None
) -> int | None:
    """All the output that is charged, with the thinking counted once.

    OpenAI counts thinking within `written`. Gemini and xAI do not, and there it shows in the total, or in a
    count of thinking that is too large to be a part of `written`.
    """
    if sent is not None and total is not None and total - sent > (written or 0):
        return total - sent
    if thinking and thinking > (written or 0):
        return thinking + (written or 0)
    return written


def _count(usage: Any, *places: str) -> int | None:
    """The largest at any of these places. One that cannot be read is unknown, and loses no reply."""
    texts = (str(_at(usage, place)).removesuffix(".0") for place in places)
    return max(
        (int(text) for text in texts if text.isascii() and text.isdigit() and len(text) < 13), default=None
    )


def _at(value: Any, place: str) -> Any:
    for name in place.split("."):
        value = value.get(name) if isinstance(value, dict) else None
    return value
