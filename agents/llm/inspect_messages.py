"""Our messages in Inspect's form, and its outputs in ours."""

from collections.abc import Iterable
from dataclasses import replace

from inspect_ai import model as inspect

from regret_envs.agents.llm.backend import ChatMessage, Reply
from regret_envs.agents.llm.completions import finished
from regret_envs.agents.llm.server_errors import TransientError
from regret_envs.agents.llm.usage import with_thinking
from regret_envs.errors import AgentStopped


def to_inspect(messages: Iterable[ChatMessage]) -> list[inspect.ChatMessage]:
    def converted(role: str, content: str) -> inspect.ChatMessage:
        if role == "system":
            return inspect.ChatMessageSystem(content=content)
        if role == "assistant":
            return inspect.ChatMessageAssistant(content=content)
        return inspect.ChatMessageUser(content=content)

    return [converted(**message) for message in messages]


def usage_of(output: inspect.ModelOutput) -> Reply:
    """A reply that holds only the counts and the model's name."""
    usage = output.usage
    if usage is None or not (usage.input_tokens or usage.output_tokens or usage.total_tokens):
        return Reply(model=output.model or None)
    # Inspect counts cached input apart.
    sent = usage.input_tokens + (usage.input_tokens_cache_read or 0) + (usage.input_tokens_cache_write or 0)
    return Reply(
        input_tokens=sent,
        output_tokens=with_thinking(sent, usage.output_tokens, usage.reasoning_tokens, usage.total_tokens),
        cached_input_tokens=usage.input_tokens_cache_read,
        model=output.model or None,
    )


def reply_of(output: inspect.ModelOutput, scored: bool = False) -> Reply:
    """`scored` says that the labels' probabilities were asked for.

    Raises:
        TransientError: if the provider gave no reply, or did not say that it is whole.
        AgentStopped: if the prompt is too long, or the probabilities are missing.
    """
    if output.empty:
        raise TransientError(f"the provider gave no reply: {output.error or 'it gave no reason'}")
    choice, usage = output.choices[0], usage_of(output)
    if choice.stop_reason == "model_length" and not usage.output_tokens:  # Inspect's form of that error
        raise AgentStopped("the prompt is too long: shorten the history with window=, or lower max_tokens=")
    parts = choice.message.content if isinstance(choice.message.content, list) else []
    thoughts = [part for part in parts if isinstance(part, inspect.ContentReasoning)]
    reply = replace(
        usage,
        text=choice.message.text,
        refused=any(isinstance(part, inspect.ContentText) and part.refusal for part in parts),
        reasoning="".join((each.summary or "") if each.redacted else each.reasoning for each in thoughts)
        or None,
    )
    likeliest = None
    if choice.logprobs:
        first = choice.logprobs.content[0].top_logprobs if choice.logprobs.content else None
        likeliest = [(each.token, each.logprob) for each in first or ()]
    return finished(reply, choice.stop_reason, scored, likeliest)
