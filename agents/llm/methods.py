"""Three ways to get a policy and a belief out of a model. Each fills in the interviews that it is given."""

import json
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from regret_envs._checks import Floats
from regret_envs.agents.llm import replies
from regret_envs.agents.llm.backend import Request
from regret_envs.agents.llm.interview import Interview
from regret_envs.agents.llm.prompts import ordered


def stated(interviews: Sequence[Interview]) -> None:
    """The model writes its probabilities as JSON."""
    for interview in interviews:
        options, view = interview.options, interview.view
        parts = {"policy": interview.prompter.own, "prediction": interview.predicted_labels()}
        parts = {name: parts[name] for name in ordered(list(parts), options.predict_first) if parts[name]}
        shown = {name: ordered(labels, interview.reverse) for name, labels in parts.items()}
        schema = {
            name: _object({label: {"type": "number"} for label in labels}) for name, labels in shown.items()
        }
        form: dict[str, Any] = {name: dict.fromkeys(labels) for name, labels in shown.items()}
        if options.reasoning:
            schema, form = {"reasoning": {"type": "string"}} | schema, {"reasoning": "a few sentences"} | form
        blanks = json.dumps(form, ensure_ascii=False).replace(": null", ": <number>")
        request = replace(interview.request("stated", form=blanks), schema=_object(schema))
        curves = ["prediction"] if view.game.side(view.seat).proposes else []
        answer = interview.answer(request, partial(replies.stated, parts=parts, curves=curves))
        interview.policy, interview.belief = answer["policy"], answer.get("prediction")


def sampled(interviews: Sequence[Interview]) -> None:
    """Frequencies over several one-word replies."""
    for interview in interviews:
        questions = interview.belief_questions()
        interview.believe([_frequencies(interview, "belief", labels, facts) for labels, facts in questions])
        facts = {"expectation": interview.expectation()}
        interview.policy = _frequencies(interview, "policy", interview.prompter.own, facts)


def logprobs(interviews: Sequence[Interview]) -> None:
    """The probabilities of the labels as the next word. All the interviews go to the model together."""
    options = interviews[0].options
    if options.reasoning:
        for interview in interviews:
            request = replace(interview.request("reasoning"), temperature=None)
            interview.preamble = (
                *request.messages,
                {"role": "assistant", "content": interview.answer(request, str)},
            )

    def beliefs(interview: Interview) -> list[Request]:
        return [
            interview.request("belief", labels, **facts) for labels, facts in interview.belief_questions()
        ]

    def policy(interview: Interview) -> list[Request]:
        return [interview.request("policy", interview.prompter.own, expectation=interview.expectation())]

    if options.predict_first:
        for interview, answers in zip(
            interviews, _scored(interviews, list(map(beliefs, interviews))), strict=True
        ):
            interview.believe(answers)
    requests = [policy(each) + ([] if options.predict_first else beliefs(each)) for each in interviews]
    for interview, (chances, *answers) in zip(interviews, _scored(interviews, requests), strict=True):
        interview.policy = _tempered(chances, options.temperature)
        interview.believe(answers)


def _object(properties: dict[str, Any]) -> dict[str, Any]:
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


def _frequencies(interview: Interview, question: str, labels: Sequence[str], facts: dict[str, Any]) -> Floats:
    options, read = interview.options, partial(replies.label, labels=labels)
    answers = [
        interview.answer(
            interview.request(question, labels, sample, reasoning=options.reasoning, **facts), read
        )
        for sample in range(options.samples)
    ]
    return np.bincount(answers, minlength=len(labels)) / options.samples


def _scored(interviews: Sequence[Interview], requests: list[list[Request]]) -> list[list[Floats]]:
    asked = [
        (slot, replace(interviews[slot].prefilled(request), scored=True, temperature=None))
        for slot, own in enumerate(requests)
        for request in own
    ]
    answers: list[list[Floats]] = [[] for _ in interviews]
    for (slot, request), reply in zip(
        asked, interviews[0].backend.ask([each for _, each in asked]), strict=True
    ):
        interview = interviews[slot]
        interview.exchanges.append((request, reply))
        try:
            masses = replies.label_masses(reply.tokens, request.labels)
        except replies.Fault as fault:
            raise interview.failure("the model refused" if reply.refused else str(fault)) from None
        interview.label_masses.append(float(masses.sum()))
        answers[slot].append(masses / masses.sum())
    return answers


def _tempered(chances: Floats, temperature: float | None) -> Floats:
    """Servers report probabilities before temperature, so it is applied here."""
    if temperature is None:
        return chances
    relative = chances / chances.max()
    weights: Floats = relative ** (1 / temperature) if temperature else (relative == 1) * 1.0
    return weights / float(weights.sum())
