"""The questions behind one decision, and the record of what was asked and answered."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, TypeVar

import numpy as np

from regret_envs import limits
from regret_envs._checks import Floats, real, whole
from regret_envs.agents.llm.backend import Backend, Message, Reply, Request
from regret_envs.agents.llm.prompts import ANSWERS, Prompter, ordered
from regret_envs.agents.llm.replies import Fault
from regret_envs.errors import EpisodeFailed
from regret_envs.policy import View

_PREFILL = "Answer:"
Answer = TypeVar("Answer")
Method = Literal["stated", "logprobs", "sampled"]


@dataclass(frozen=True, kw_only=True)
class Options:
    """The options that every language model takes. docs/llm-agents.md explains each."""

    method: Method | None = None
    temperature: float | None = None
    samples: int = 10
    reasks: int = 2
    prefill: bool | None = None
    labels: list[str] | None = None
    story: str = ""
    tell_rounds: bool = True
    predict_first: bool = False
    reasoning: bool = False
    average_orders: bool = False
    window: int | None = None
    template: str | None = None

    def __post_init__(self) -> None:
        whole(self.samples, "samples", 1, 10_000)
        whole(self.reasks, "reasks", 0, 100)
        if self.temperature is not None:
            real(self.temperature, "temperature", 0, 100)
        if self.window is not None:
            whole(self.window, "window", 0, limits.ROUNDS)


@dataclass
class Interview:
    """One view, put to the model with its labels in one order."""

    backend: Backend
    prompter: Prompter
    options: Options
    view: View
    reverse: bool
    fault: str | None  # what a guard found wrong with an earlier decision
    exchanges: list[tuple[Request, Reply]]
    preamble: tuple[Message, ...] = ()
    policy: Floats = field(init=False)
    belief: Floats | None = None
    label_masses: list[float] = field(default_factory=list)

    def request(self, question: str, labels: Sequence[str] = (), sample: int = 0, **facts: Any) -> Request:
        answers = ordered(labels, self.reverse)
        prompt = self.prompter.render(
            self.view, self.reverse, question=question, answers=answers, fault=self.fault, **facts
        )
        identity = self.view.seed, self.view.round, int(self.reverse), sample
        messages = *self.preamble, {"role": "user", "content": prompt}
        return Request(messages, identity, tuple(labels), temperature=self.options.temperature)

    def belief_questions(self) -> list[tuple[Sequence[str], dict[str, Any]]]:
        """The labels and the facts of each: one question, or one for each offer, or none for a responder."""
        side = self.view.game.side(self.view.seat)
        if side.proposes:
            return [(ANSWERS, {"offer": offer}) for offer in side.labels]
        return [] if side.responds else [(self.prompter.other, {})]

    def believe(self, answers: Sequence[Floats]) -> None:
        """Take the distributions that answer `belief_questions`."""
        if answers:
            proposes = self.view.game.side(self.view.seat).proposes
            self.belief = np.array(answers)[:, 1] if proposes else answers[0]

    def predicted_labels(self) -> Sequence[str]:
        side = self.view.game.side(self.view.seat)
        return side.labels if side.proposes else () if side.responds else self.prompter.other

    def expectation(self) -> str | None:
        """The belief in words, for a model that predicts before it acts."""
        if self.belief is None or not self.options.predict_first:
            return None
        pairs = ordered(list(zip(self.predicted_labels(), self.belief, strict=True)), self.reverse)
        return ", ".join(f"{name} with probability {chance:.2f}" for name, chance in pairs)

    def prefilled(self, request: Request) -> Request:
        """A question whose answer is a label, with the reply begun for the model if that is wanted."""
        if not (self.options.prefill and request.labels):
            return request
        return replace(request, messages=(*request.messages, {"role": "assistant", "content": _PREFILL}))

    def answer(self, request: Request, read: Callable[[str], Answer]) -> Answer:
        """Ask, and ask again with the fault quoted, until `read` accepts the reply."""
        for _ in range(self.options.reasks + 1):
            try:
                (reply,) = self.backend.ask([sent := self.prefilled(request)])
            except EpisodeFailed as failure:
                raise self.failure(str(failure)) from None
            self.exchanges.append((sent, replace(reply, text=reply.text[: limits.REPLY_CHARACTERS])))
            if len(reply.text) > limits.REPLY_CHARACTERS:
                raise self.failure(
                    f"the reply is longer than the limit of {limits.REPLY_CHARACTERS:,} characters"
                )
            if reply.cut_off:
                raise self.failure(
                    "the reply was cut off at the token limit: raise max_tokens= "
                    "(or max_completion_tokens=, which counts reasoning too)"
                )
            try:
                if reply.refused:
                    raise Fault("it is a refusal")
                return read(reply.text if sent is request else _PREFILL + reply.text)
            except Fault as found:
                fault = str(found)
            again = f"That reply cannot be used: {fault}. Answer again, in the form asked for."
            turns = (
                {"role": "assistant", "content": reply.text or "(nothing)"},
                {"role": "user", "content": again},
            )
            request = replace(request, messages=(*request.messages, *turns))
        raise self.failure(f"no usable reply in {self.options.reasks + 1} tries: {fault}")

    def failure(self, reason: str) -> EpisodeFailed:
        return EpisodeFailed(reason, self.record())

    def record(self) -> dict[str, Any]:
        record: dict[str, Any] = {"method": self.options.method, "calls": len(self.exchanges)}
        for name in ("input_tokens", "output_tokens"):
            counts = [getattr(reply, name) for _, reply in self.exchanges]
            record[name] = None if None in counts else sum(counts)
        record["exchanges"] = [
            {
                "messages": list(request.messages),
                "reply": json.dumps(reply.tokens) if reply.tokens else reply.text,
            }
            for request, reply in self.exchanges
        ]
        return record
