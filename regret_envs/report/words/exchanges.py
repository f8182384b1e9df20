"""What a model was asked in a round, and what it replied, with each prompt under its own question."""

import json
import re
import textwrap
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from regret_envs.analysis.measures.agent_notes import AgentNotes, StoredExchange

_Messages = tuple[tuple[str, str], ...]
_SENTENCES = re.compile(r"(?<=[.?!])\s+|\n")


class RecordedText(NamedTuple):
    """`kind` is "prompt", "reasoning", "reply" or "other"."""

    kind: str
    title: str
    text: str


def recorded_texts(notes: AgentNotes) -> Iterator[RecordedText]:
    """Those behind the move. `exchange_texts(notes.talk)` gives those behind its messages."""
    yield from exchange_texts(notes.exchanges)
    if (intervention := notes.rest.get("intervention", "none")) != "none":
        yield RecordedText("other", "Corrected by its guard", str(intervention))
    if notes.rest and not notes.exchanges:
        yield RecordedText("other", "Also recorded", json.dumps(notes.rest, ensure_ascii=False))


def exchange_texts(exchanges: Sequence[StoredExchange], purpose: str = "") -> Iterator[RecordedText]:
    """A prompt that was sent several times comes once. One that goes on from another gives what is new."""
    answers = defaultdict[_Messages, Counter[tuple[str, str]]](Counter)
    for messages, reply, reasoning in exchanges:
        answers[messages][reasoning, reply] += 1
    earlier: _Messages = ()
    for number, (messages, replies) in enumerate(answers.items(), 1):
        title = f"Prompt{purpose}"
        if len(answers) > 1:
            title += f" {number} of {len(answers)}: {_question(messages, list(answers))}"
        goes_on = earlier == messages[: len(earlier)] != messages
        new = messages[len(earlier) if goes_on else 0 :]
        yield RecordedText("prompt", title, "\n\n".join(f"[{role}]\n{text}" for role, text in new))
        for (reasoning, reply), times in replies.items():
            if reasoning:
                yield RecordedText("reasoning", "Reasoning", reasoning)
            yield RecordedText("reply", "Reply" + f", {times} times" * (times > 1), reply)
        earlier = (*messages, ("assistant", reply))


def _question(messages: _Messages, prompts: Sequence[_Messages]) -> str:
    """No folder stores what a prompt is for, and a template may be the user's. So it is read off the text.

    It is the last question among the sentences that some other prompt lacks, or else the first of them.
    """
    own, shared = _sentences(messages), set.intersection(*(set(_sentences(each)) for each in prompts))
    distinct = [each for each in own if each not in shared] or own or [""]
    questions = [each for each in distinct if each.endswith("?")]
    return textwrap.shorten(questions[-1] if questions else distinct[0], 160, placeholder="…")


def _sentences(messages: _Messages) -> list[str]:
    asked = next((text for role, text in reversed(messages) if role == "user"), "")
    return [each for each in _SENTENCES.split(asked) if each.strip()]
