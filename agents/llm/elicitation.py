"""Asking a model the questions that make one decision, and recording what was asked and answered."""

import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, TypeVar

import numpy as np

from regret_envs import limits
from regret_envs._checks import Floats
from regret_envs.agents.llm.backend import Backend, ChatMessage, Reply, Request
from regret_envs.agents.llm.labels import ordered
from regret_envs.agents.llm.options import ModelOptions
from regret_envs.agents.llm.prompts import Prompter
from regret_envs.agents.llm.replies import UnusableReply, after_thinking
from regret_envs.errors import EpisodeFailed, NoUsableReply
from regret_envs.games import Side
from regret_envs.policy import View

_PREFILL = "Answer:"
_GUARD_OBJECTIONS = {
    "belief": "Your earlier prediction for this round does not fit how they have played so far.",
    "action": "Your earlier choice for this round earns clearly less than another, by your own prediction.",
}
Answer = TypeVar("Answer")


class ElicitationFailed(NoUsableReply):
    unusable: Sequence[Request]  # the requests whose replies caused the failure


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
class Elicitation:
    """The questions and answers for one view, with the labels in one order.

    A function of `methods` asks the questions, and fills in `policy`, `belief` and `reaction`.
    """

    backend: Backend
    prompter: Prompter
    options: ModelOptions
    view: View
    reverse: bool
    faults: Sequence[str]  # what a guard found wrong with an earlier decision
    exchanges: list[tuple[Request, Reply]]
    earlier_turns: tuple[ChatMessage, ...] = ()
    policy: Floats = field(init=False)
    belief: Floats | None = None  # in the shape of μ
    reaction: Floats | None = None
    label_masses: list[float] = field(default_factory=list)
    _question_variables: dict[str, Any] = field(
        init=False
    )  # the template's variables for the latest question

    def request(self, question: str, labels: Sequence[str] = (), sample: int = 0, **facts: Any) -> Request:
        self._question_variables = facts | {
            "question": question,
            "answers": ordered(labels, self.reverse),
            "faults": self.faults,
            "fault": " ".join(_GUARD_OBJECTIONS[fault] for fault in self.faults) or None,
        }
        prompt = self.prompter.render(self.view, self.reverse, **self._question_variables)
        persona = [{"role": "system", "content": self.options.system}] if self.options.system else []
        identity = self.view.seed, self.view.round, int(self.reverse), sample
        messages = *(self.earlier_turns or persona), {"role": "user", "content": prompt}
        return Request(messages, identity, tuple(labels), temperature=self.options.temperature)

    @property
    def side(self) -> Side:
        return self.prompter.side

    @property
    def is_forced(self) -> bool:
        return len(self.view.legal or ()) == 1

    def predictions(self) -> list[Question]:
        """The questions about the belief, one for each row of μ, and then those about the reaction."""
        prompter = self.prompter
        rows = [{"offer": move} for move in prompter.first_moves] or [{}]
        belief = [Question("belief", prompter.predicted, facts) for facts in rows if prompter.predicted]
        reaction = [Question("reaction", prompter.other, {"action": own}) for own in prompter.own]
        return belief + reaction if prompter.asks_reaction else belief

    def set_predictions(self, answers: Sequence[Floats | None]) -> None:
        """Set the belief and the reaction from the answers to `predictions`, where none is missing."""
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
                "reaction": None if self.reaction is None else self.reaction.tolist(),
            }
            if prompter.belief_is_a_curve:
                facts["expectation"] = self._in_words(prompter.first_moves, self.side.stated(self.belief))
            else:
                rows = [self._in_words(prompter.predicted, row) for row in self.side.rows(self.belief)[0]]
                after = [f"to {move}, {row}" for move, row in zip(prompter.first_moves, rows, strict=False)]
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
        """With `prefill`, a request for a label gets the start of the reply as its last message."""
        if not (self.options.prefill and request.labels):
            return request
        return replace(request, messages=(*request.messages, {"role": "assistant", "content": _PREFILL}))

    def answer(
        self,
        request: Request,
        read: Callable[[str], Answer],
        fallback: Callable[[str], Answer] | None = None,
        may_be_cut: bool = False,
    ) -> Answer:
        """Send the request that `self.request` last made, and return what `read` finds in the reply.

        If `read` rejects the reply, the model is told why and asked again. When the re-asks run out,
        `fallback` gets a chance to read the last reply.
        """
        asked: list[Request] = []
        for _ in range(self.options.reasks + 1):
            sent = self.prefilled(request)
            try:
                (reply,) = self.backend.ask([sent])
            except EpisodeFailed as failure:
                raise EpisodeFailed(str(failure), self.record()) from None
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
            prefill = "" if sent is request else _PREFILL
            text = "" if reply.refused else prefill + reply.text
            try:
                if reply.refused:
                    raise UnusableReply("it is a refusal", "refusal")
                return read(text)
            except UnusableReply as found:
                fault = found
            again = self.prompter.reask(self.view, self.reverse, fault, **self._question_variables)
            turns = (
                {"role": "assistant", "content": reply.text or "(nothing)"},
                {"role": "user", "content": again},
            )
            request = replace(request, messages=(*request.messages, *turns))
        if fallback:
            with suppress(UnusableReply):
                return fallback(text)
        raise self.failure(f"no usable reply in {self.options.reasks + 1} tries: {fault}", asked)

    def failure(self, reason: str, unusable: Sequence[Request]) -> ElicitationFailed:
        failure = ElicitationFailed(reason, self.record())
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
        if self.prompter.renamed:
            record["labels"] = self.prompter.renamed
        return record
