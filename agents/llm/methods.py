"""Three ways to get a policy and a belief out of a model. Each fills in the interviews that it is given."""

import json
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from regret_envs._checks import Floats
from regret_envs.agents.llm import moves, replies
from regret_envs.agents.llm.backend import Reply
from regret_envs.agents.llm.interview import Interview, Question
from regret_envs.agents.llm.prompts import Prompter, ordered
from regret_envs.agents.llm.replies import Part
from regret_envs.errors import AgentStopped, EpisodeFailed

LEAST_LABEL_MASS = 0.01


def stated(interviews: Sequence[Interview]) -> None:
    """The model writes its probabilities as JSON."""
    for interview in interviews:
        parts = _parts(interview.prompter)
        form = _form(interview, parts)
        blanks = json.dumps(form, ensure_ascii=False).replace(": null", ": <number>")
        request = interview.request("stated", form=blanks, asks_reaction="reaction" in parts)
        needed = {name: part for name, part in parts.items() if not part.optional}
        answer = interview.answer(
            replace(request, schema=_schema(form)),
            partial(replies.stated, parts=parts),
            partial(replies.stated, parts=needed),
        )
        interview.policy, interview.reaction = answer["policy"], answer.get("reaction")
        if (belief := answer.get("prediction")) is not None:
            interview.belief = interview.side.from_stated(belief) if parts["prediction"].is_curve else belief


def sampled(interviews: Sequence[Interview]) -> None:
    """Frequencies over several one-word replies."""
    for interview in interviews:
        interview.believe([_frequencies(interview, question) for question in interview.predictions()])
        policy = _frequencies(interview, interview.policy_question())
        assert policy is not None
        interview.policy = policy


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
    questions = [interview.predictions() for interview in interviews]
    if options.predict_first:
        for interview, answers in zip(interviews, _scored(interviews, questions), strict=True):
            interview.believe(answers)
        questions = [[] for _ in interviews]
    place = 0 if interviews[0].prompter.version == 1 else len(questions[0])  # of the policy's question
    for interview, own in zip(interviews, questions, strict=True):
        own.insert(place, interview.policy_question())
    for interview, answers in zip(interviews, _scored(interviews, questions), strict=True):
        chances = answers.pop(place)
        assert chances is not None
        interview.policy = _tempered(chances, options.temperature)
        if answers:
            interview.believe(answers)


def _parts(prompter: Prompter) -> dict[str, Part]:
    parts = {"policy": Part(prompter.own)}
    if prompter.belief_is_a_curve:
        parts["prediction"] = Part(prompter.supposed, is_curve=True)
    elif prompter.predicted:
        parts["prediction"] = Part(prompter.predicted, prompter.supposed)
    if prompter.asks_reaction:
        parts["reaction"] = Part(prompter.other, prompter.own, optional=True)
    return parts


def _form(interview: Interview, parts: dict[str, Part]) -> dict[str, Any]:
    """The JSON that is asked for, with None for each probability."""
    options, prompter, form = interview.options, interview.prompter, dict[str, Any]()
    for name, part in parts.items():
        blanks = dict.fromkeys(ordered(part.labels, interview.reverse))
        form[name] = dict.fromkeys(ordered(part.rows, interview.reverse), blanks) or blanks
    if options.predict_first or prompter.version > 1:
        form["policy"] = form.pop("policy")
    return {"reasoning": "a few sentences"} | form if options.reasoning else form


def _schema(form: Any) -> dict[str, Any]:
    if not isinstance(form, dict):
        return {"type": "number" if form is None else "string"}
    return {
        "type": "object",
        "properties": {name: _schema(part) for name, part in form.items()},
        "required": list(form),
        "additionalProperties": False,
    }


def _frequencies(interview: Interview, question: Question) -> Floats | None:
    options, (topic, labels, facts) = interview.options, question
    answers: list[int] = []

    def no_answer(text: str) -> None:
        """Asked for a prediction, a model may keep giving its own move. It then plays without a belief."""
        if not question.optional:
            moves.label(text, interview.prompter.own)

    for sample in range(options.samples):
        request = interview.request(topic, labels, sample, reasoning=options.reasoning, **facts)
        read = partial(moves.label, labels=labels, is_own_move=topic == "policy")
        answer = interview.answer(request, read, None if topic == "policy" else no_answer)
        if answer is None:
            return None
        answers.append(answer)
    return np.bincount(answers, minlength=len(labels)) / options.samples


def _scored(interviews: Sequence[Interview], questions: list[list[Question]]) -> list[list[Floats | None]]:
    asked = [(slot, question) for slot, own in enumerate(questions) for question in own]
    requests = [
        replace(
            interviews[slot].prefilled(interviews[slot].request(topic, labels, **facts)),
            scored=True,
            temperature=None,
        )
        for slot, (topic, labels, facts) in asked
    ]
    answers: list[list[Floats | None]] = [[] for _ in interviews]
    try:
        found = interviews[0].backend.ask(requests)
    except EpisodeFailed as failure:
        raise interviews[0].failure(str(failure)) from None
    for (slot, question), request, reply in zip(asked, requests, found, strict=True):
        interview = interviews[slot]
        interview.exchanges.append((request, reply))
        try:
            masses = replies.label_masses(reply.tokens, request.labels)
        except replies.Fault as fault:
            if not question.optional:
                raise interview.failure(
                    "the model refused" if reply.refused else str(fault), [request]
                ) from None
            masses = np.zeros(len(request.labels))
        if masses.sum() < LEAST_LABEL_MASS:
            if not question.optional:
                raise AgentStopped(_too_little_mass(reply, float(masses.sum())))
            answers[slot].append(None)
            continue
        interview.label_masses.append(float(masses.sum()))
        answers[slot].append(masses / masses.sum())
    return answers


def _too_little_mass(reply: Reply, mass: float) -> str:
    likeliest = max(reply.tokens, key=reply.tokens.__getitem__)
    instead = f", and {likeliest!r:.40} has {reply.tokens[likeliest]:.2g}" * (reply.tokens[likeliest] > mass)
    return (
        f"the labels have a probability of only {mass:.2g} as its next word{instead}. Below a label mass of "
        f"{LEAST_LABEL_MASS:g} that is no policy: try prefill=true, or method=stated or sampled"
    )


def _tempered(chances: Floats, temperature: float | None) -> Floats:
    """Servers report probabilities before temperature, so it is applied here."""
    if temperature is None:
        return chances
    relative = chances / chances.max()
    weights: Floats = relative ** (1 / temperature) if temperature else (relative == 1) * 1.0
    return weights / float(weights.sum())
