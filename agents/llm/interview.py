"""The questions behind one decision, and the record of what was asked and answered."""

import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, TypeVar

import numpy as np

from regret_envs import limits
from regret_envs._checks import Floats
from regret_envs.agents.llm.backend import Backend, Message, Reply, Request
from regret_envs.agents.llm.options import Options
from regret_envs.agents.llm.prompts import Prompter, ordered
from regret_envs.agents.llm.replies import Fault, after_thinking
from regret_envs.errors import EpisodeFailed
from regret_envs.games import Side
from regret_envs.policy import View

_PREFILL = "Answer:"
_FAULTS = {
    "belief": "Your earlier prediction for this round does not fit how they have played so far.",
    "action": "Your earlier choice for this round earns clearly less than another, by your own prediction.",
}
Answer = TypeVar("Answer")


class FailedInterview(EpisodeFailed):
    unusable: Sequence[Request]  # those whose replies are to blame


class Question(NamedTuple):
    """A question whose answer is one of `labels`. `facts` go to the template."""

    topic: str
    labels: Sequence[str]
    facts: dict[str, Any]

    @property
    def optional(self) -> bool:
        """Whether the decision stands without an answer."""
        return self.topic == "reaction"


@dataclass
class Interview:
    """One view, put to the model with its labels in one order."""

    backend: Backend
    prompter: Prompter
    options: Options
    view: View
    reverse: bool
    faults: Sequence[str]  # what a guard found wrong with an earlier decision
    exchanges: list[tuple[Request, Reply]]
    preamble: tuple[Message, ...] = ()
    policy: Floats = field(init=False)
    belief: Floats | None = None  # in the shape of μ
    reaction: Floats | None = None
    label_masses: list[float] = field(default_factory=list)
    _asking: dict[str, Any] = field(init=False)  # the template's variables for the latest question

    def request(self, question: str, labels: Sequence[str] = (), sample: int = 0, **facts: Any) -> Request:
        self._asking = facts | {
            "question": question,
            "answers": ordered(labels, self.reverse),
            "faults": self.faults,
            "fault": " ".join(_FAULTS[fault] for fault in self.faults) or None,
        }
        prompt = self.prompter.render(self.view, self.reverse, **self._asking)
        persona = [{"role": "system", "content": self.options.system}] * bool(self.options.system)
        identity = self.view.seed, self.view.round, int(self.reverse), sample
        messages = *(self.preamble or persona), {"role": "user", "content": prompt}
        return Request(messages, identity, tuple(labels), temperature=self.options.temperature)

    @property
    def side(self) -> Side:
        return self.view.game.side(self.view.seat)

    def predictions(self) -> list[Question]:
        """The questions on its belief, one for each row of μ; then those on its reaction."""
        prompter = self.prompter
        rows = [{"offer": move} for move in prompter.supposed] or [{}]
        belief = [Question("belief", prompter.predicted, facts) for facts in rows if prompter.predicted]
        reaction = [Question("reaction", prompter.other, {"action": own}) for own in prompter.own]
        return belief + reaction * prompter.asks_reaction

    def believe(self, answers: Sequence[Floats | None]) -> None:
        """Take the distributions that answer `predictions`."""
        belief, reaction = answers[: self.side.mu_rows], answers[self.side.mu_rows :]
        if belief and all(row is not None for row in belief):
            self.belief = np.array(belief).reshape(self.side.mu_shape)
        if reaction and all(row is not None for row in reaction):
            self.reaction = np.array(reaction)

    def policy_question(self) -> Question:
        """A model that predicts first is reminded of its predictions."""
        facts, prompter = dict[str, Any](), self.prompter
        if self.options.predict_first and self.belief is not None:
            facts["expected"] = {
                "belief": self.belief.tolist(),
                "reaction": self.reaction if self.reaction is None else self.reaction.tolist(),
            }
            if prompter.belief_is_a_curve:
                facts["expectation"] = self._in_words(prompter.supposed, self.side.stated(self.belief))
            else:
                rows = [self._in_words(prompter.predicted, row) for row in self.side.rows(self.belief)[0]]
                after = [f"to {move}, {row}" for move, row in zip(prompter.supposed, rows, strict=False)]
                facts["expectation"] = "; ".join(ordered(after or rows, self.reverse))
        if self.options.predict_first and self.reaction is not None:
            reactions = (self._in_words(prompter.other, row) for row in self.reaction)
            facts["expected_reaction"] = ordered(
                list(zip(prompter.own, reactions, strict=True)), self.reverse
            )
        return Question("policy", prompter.own, facts)

    def message(self) -> str:
        """What the model says to the others. It is silent if it refuses, and may be cut off."""
        sent = sum(message.round == self.view.round for message in self.view.messages)
        return self.answer(
            self.request("message", sample=sent), after_thinking, lambda _: "", may_be_cut=True
        )

    def _in_words(self, names: Sequence[str], chances: Floats) -> str:
        pairs = ordered(list(zip(names, chances, strict=True)), self.reverse)
        return ", ".join(f"{name} with probability {chance:.2f}" for name, chance in pairs)

    def prefilled(self, request: Request) -> Request:
        """A question whose answer is a label, with the reply begun for the model if that is wanted."""
        if not (self.options.prefill and request.labels):
            return request
        return replace(request, messages=(*request.messages, {"role": "assistant", "content": _PREFILL}))

    def answer(
        self,
        request: Request,
        read: Callable[[str], Answer],
        at_last: Callable[[str], Answer] | None = None,
        may_be_cut: bool = False,
    ) -> Answer:
        """Ask the latest `request`, and ask again with the fault quoted, until `read` accepts the reply.

        If it accepts none, `at_last` may still make something of the last reply.
        """
        asked: list[Request] = []
        for _ in range(self.options.reasks + 1):
            try:
                (reply,) = self.backend.ask([sent := self.prefilled(request)])
            except EpisodeFailed as failure:
                raise self.failure(str(failure)) from None
            asked.append(sent)
            self.exchanges.append((sent, replace(reply, text=reply.text[: limits.REPLY_CHARACTERS])))
            if len(reply.text) > limits.REPLY_CHARACTERS:
                raise self.failure(
                    f"the reply is longer than the limit of {limits.REPLY_CHARACTERS:,} characters", asked
                )
            if reply.cut_off and not may_be_cut:
                raise self.failure(
                    "the reply was cut off at the token limit: raise max_tokens= "
                    "(or max_completion_tokens=, which counts reasoning too)",
                    asked,
                )
            text = "" if reply.refused else reply.text if sent is request else _PREFILL + reply.text
            try:
                if reply.refused:
                    raise Fault("it is a refusal", "refusal")
                return read(text)
            except Fault as found:
                fault = found
            again = self.prompter.reask(self.view, self.reverse, fault, **self._asking)
            turns = (
                {"role": "assistant", "content": reply.text or "(nothing)"},
                {"role": "user", "content": again},
            )
            request = replace(request, messages=(*request.messages, *turns))
        if at_last:
            with suppress(Fault):
                return at_last(text)
        raise self.failure(f"no usable reply in {self.options.reasks + 1} tries: {fault}", asked)

    def failure(self, reason: str, unusable: Sequence[Request] = ()) -> "FailedInterview":
        failure = FailedInterview(reason, self.record())
        failure.unusable = unusable
        return failure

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
            | {
                name: value
                for name in ("reasoning", "model", "fingerprint")
                if (value := getattr(reply, name))
            }
            for request, reply in self.exchanges
        ]
        return record
