"""The ways to get a decision from a model. Each fills in the elicitations that it is given."""

import json
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from regret_envs._checks import Floats, one_hot
from regret_envs.agents.llm import moves
from regret_envs.agents.llm.backend import Reply
from regret_envs.agents.llm.elicitation import Elicitation, Question
from regret_envs.agents.llm.label_mass import label_masses
from regret_envs.agents.llm.labels import ordered
from regret_envs.agents.llm.prompts import Prompter
from regret_envs.agents.llm.replies import UnusableReply
from regret_envs.agents.llm.stated import StatedPart, probabilities
from regret_envs.errors import AgentStopped, EpisodeFailed

LEAST_LABEL_MASS = 0.01


def stated(elicitations: Sequence[Elicitation]) -> None:
    """The model writes its probabilities as JSON."""
    for elicitation in elicitations:
        parts = _parts(elicitation.prompter)
        form = _form(elicitation, parts)
        blanks = json.dumps(form, ensure_ascii=False).replace(": null", ": <number>")
        request = elicitation.request("stated", form=blanks, asks_reaction="reaction" in parts)
        needed = {name: part for name, part in parts.items() if not part.optional}
        answer = elicitation.answer(
            replace(request, schema=_schema(form)),
            partial(probabilities, parts=parts),
            partial(probabilities, parts=needed),
        )
        elicitation.policy, elicitation.reaction = answer["policy"], answer.get("reaction")
        if (belief := answer.get("prediction")) is not None:
            elicitation.belief = (
                elicitation.side.from_stated(belief) if parts["prediction"].is_curve else belief
            )


def sampled(elicitations: Sequence[Elicitation]) -> None:
    """Frequencies over several one-word replies."""
    for elicitation in elicitations:
        elicitation.set_predictions(
            [_frequencies(elicitation, question) for question in elicitation.predictions()]
        )
        policy = _frequencies(elicitation, elicitation.policy_question())
        assert policy is not None
        elicitation.policy = policy


def move(elicitations: Sequence[Elicitation]) -> None:
    """One reply, which names the move."""
    for elicitation in elicitations:
        labels = elicitation.prompter.own
        request = elicitation.request("policy", labels, reasoning=elicitation.options.reasoning)
        elicitation.policy = one_hot(
            elicitation.answer(request, partial(moves.worked_out_label, labels=labels)), len(labels)
        )


def logprobs(elicitations: Sequence[Elicitation]) -> None:
    """The probabilities of the labels as the next word. All the elicitations go to the model together."""
    options = elicitations[0].options
    if options.reasoning:
        for elicitation in elicitations:
            request = replace(elicitation.request("reasoning"), temperature=None)
            elicitation.earlier_turns = (
                *request.messages,
                {"role": "assistant", "content": elicitation.answer(request, str)},
            )
    questions = [elicitation.predictions() for elicitation in elicitations]
    if options.predict_first:
        for elicitation, answers in zip(elicitations, _scored(elicitations, questions), strict=True):
            elicitation.set_predictions(answers)
        questions = [[] for _ in elicitations]
    places = []  # of each one's question about its policy
    for elicitation, own in zip(elicitations, questions, strict=True):
        places.append(len(own) if elicitation.prompter.wording.asks_policy_last else 0)
        own.insert(places[-1], elicitation.policy_question())
    for elicitation, place, answers in zip(
        elicitations, places, _scored(elicitations, questions), strict=True
    ):
        chances = answers.pop(place)
        assert chances is not None
        elicitation.policy = _with_temperature(chances, options.temperature)
        if answers:
            elicitation.set_predictions(answers)


def _parts(prompter: Prompter) -> dict[str, StatedPart]:
    rules_out = prompter.side.role == "turns"
    parts = {"policy": StatedPart(prompter.own, rules_out=rules_out)}
    if prompter.belief_is_a_curve:
        parts["prediction"] = StatedPart(prompter.first_moves, is_curve=True)
    elif prompter.predicted:
        parts["prediction"] = StatedPart(prompter.predicted, prompter.first_moves, rules_out=rules_out)
    if prompter.asks_reaction:
        parts["reaction"] = StatedPart(prompter.other, prompter.own, optional=True)
    return parts


def _form(elicitation: Elicitation, parts: dict[str, StatedPart]) -> dict[str, Any]:
    """The JSON that is asked for, with None for each probability."""
    options, prompter, form = elicitation.options, elicitation.prompter, dict[str, Any]()
    for name, part in parts.items():
        blanks = dict.fromkeys(ordered(part.labels, elicitation.reverse))
        form[name] = dict.fromkeys(ordered(part.rows, elicitation.reverse), blanks) if part.rows else blanks
    if options.predict_first or prompter.wording.asks_policy_last:
        form["policy"] = form.pop("policy")  # moves it to the end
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


def _frequencies(elicitation: Elicitation, question: Question) -> Floats | None:
    options, (topic, labels, facts) = elicitation.options, question
    answers: list[int] = []

    def no_answer(text: str) -> None:
        """Asked for a prediction, a model may keep giving its own move. It then plays without a belief."""
        if not question.optional:
            moves.label(text, elicitation.prompter.own)

    for sample in range(options.samples):
        request = elicitation.request(topic, labels, sample, reasoning=options.reasoning, **facts)
        read = partial(moves.label, labels=labels, is_own_move=topic == "policy")
        answer = elicitation.answer(request, read, None if topic == "policy" else no_answer)
        if answer is None:
            return None
        answers.append(answer)
    return np.bincount(answers, minlength=len(labels)) / options.samples


def _scored(
    elicitations: Sequence[Elicitation], questions: list[list[Question]]
) -> list[list[Floats | None]]:
    """The labels' probabilities for each question, or None for an optional one without an answer."""
    asked = [(slot, question) for slot, own in enumerate(questions) for question in own]
    requests = [
        replace(
            elicitations[slot].prefilled(elicitations[slot].request(topic, labels, **facts)),
            scored=True,
            temperature=None,
        )
        for slot, (topic, labels, facts) in asked
    ]
    answers: list[list[Floats | None]] = [[] for _ in elicitations]
    try:
        found = elicitations[0].backend.ask(requests)
    except EpisodeFailed as failure:
        raise EpisodeFailed(str(failure), elicitations[0].record()) from None
    for (slot, question), request, reply in zip(asked, requests, found, strict=True):
        elicitation = elicitations[slot]
        elicitation.exchanges.append((request, reply))
        try:
            masses = label_masses(reply.tokens, request.labels)
        except UnusableReply as fault:
            if not question.optional:
                raise elicitation.failure(
                    "the model refused" if reply.refused else str(fault), [request]
                ) from None
            masses = np.zeros(len(request.labels))
        if masses.sum() < LEAST_LABEL_MASS:
            reason = _too_little_mass(reply, float(masses.sum()))
            if not elicitation.options.asks_predictions:  # as on puzzles, where no reply may stop the agent
                raise elicitation.failure(reason, [request])
            if not question.optional:
                raise AgentStopped(reason)
            answers[slot].append(None)
            continue
        elicitation.label_masses.append(float(masses.sum()))
        answers[slot].append(masses / masses.sum())
    return answers


def _too_little_mass(reply: Reply, mass: float) -> str:
    likeliest = max(reply.tokens, key=reply.tokens.__getitem__)
    chance = reply.tokens[likeliest]
    instead = f", and {likeliest!r:.40} has {chance:.2g}" if chance > mass else ""
    return (
        f"the labels have a probability of only {mass:.2g} as its next word{instead}. Below a label mass of "
        f"{LEAST_LABEL_MASS:g} that is no policy: try prefill=true, or method=stated or sampled"
    )


def _with_temperature(chances: Floats, temperature: float | None) -> Floats:
    """Servers report probabilities before temperature, so it is applied here."""
    if temperature is None:
        return chances
    relative = chances / chances.max()
    weights: Floats = relative ** (1 / temperature) if temperature else (relative == 1).astype(float)
    return weights / float(weights.sum())
