"""A language model as a policy, whatever its back end and method."""

import json
from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from typing import Any

import numpy as np

from regret_envs.agents.llm import methods, tokens
from regret_envs.agents.llm.backend import Backend, Price, Reply, Request
from regret_envs.agents.llm.interview import FailedInterview, Interview
from regret_envs.agents.llm.options import Options
from regret_envs.agents.llm.prompts import MOST_PREDICTED, Prompter
from regret_envs.envs.rules import opening_view
from regret_envs.games import Game
from regret_envs.policy import Decision, Setting, View
from regret_envs.protocol import MessageWithInfo, Stateless, with_usage_of

_METHODS = {"stated": methods.stated, "logprobs": methods.logprobs, "sampled": methods.sampled}


class LanguageAgent(Stateless):
    """
    Args:
        batch: how many episodes a run plays in step, so that the back end gets their questions together.
        concurrency: how many such batches a run plays at once.
        metered: whether calls go through a ledger, which keeps them in the run's own process.
    """

    def __init__(
        self, backend: Backend, options: Options, batch: int = 1, concurrency: int = 1, metered: bool = True
    ) -> None:
        self._configure(backend, options)
        self.fingerprint = ""
        self.batch, self.concurrency, self.metered = batch, concurrency, metered
        self.uses_gpu = not metered

    def _configure(self, backend: Backend, options: Options) -> None:
        if options.method not in _METHODS:
            raise ValueError(f"method must be one of {', '.join(_METHODS)}, not {options.method!r}")
        if (
            options.prefill
            and options.method != "logprobs"
            and (options.method == "stated" or options.reasoning)
        ):
            raise ValueError("prefill is for method=logprobs, or for method=sampled without reasoning")
        self._backend, self._options, self._method = backend, options, _METHODS[options.method]
        self._prompters: dict[tuple[Game, str, int, int, bool], Prompter] = {}
        self.method, self.temperature, self.tell_rounds = (
            options.method,
            options.temperature,
            options.tell_rounds,
        )

    def seated(self, setting: Setting) -> "LanguageAgent":
        """Check now, and not in the first round, that the labels and the template fit this seat."""
        view = opening_view(setting)
        if self._options.template:
            self.fingerprint += self._prompter(view).source
        self.questions(view)
        return self

    def caveats(self, view: View) -> list[str]:
        prompter, options, side = self._prompter(view), self._options, view.game.side(view.seat)
        found = {
            "It is scored as if told the pool, but prompt=1 does not describe the pool.": (
                view.pool and prompter.version == 1 and not options.template
            ),
            f"In {view.game.name} there are more than {MOST_PREDICTED} outcomes to predict, "
            "so it was asked for its policy alone.": side.predicts and not prompter.predicted,
            "Its labels follow the original actions through a swap, so it can score without "
            "reading the payoffs: use labels=neutral.": view.game._relabelling
            and options.labels in (None, ["game"], ["meaningful"]),
        }
        return [sentence for sentence, applies in found.items() if applies]

    def say(self, view: View) -> str:
        interview = self._before_a_message(view)
        said = MessageWithInfo(interview.message())
        said.info = interview.record()
        return said

    def message_question(self, view: View) -> Request:
        """What `say` would send."""
        return self._before_a_message(view).request("message")

    def _before_a_message(self, view: View) -> Interview:
        return Interview(self._backend, self._prompter(view), self._options, view, False, (), [])

    def _with_options(self, options: Options) -> "LanguageAgent":
        """A copy that shares the back end."""
        changed = copy(self)
        changed._configure(self._backend, options)
        changed.fingerprint += repr(options)
        return changed

    def join(self, ledger: Any, label: str) -> None:
        self._backend.join(ledger)

    def prepare(self) -> None:
        self._backend.prepare()

    def act_batch(self, views: Sequence[View]) -> list[Decision]:
        return self._asked(views)

    def reconsider(self, view: View, earlier: Decision, faults: Sequence[str]) -> Decision:
        """Decide again, told what was wrong. The record holds both tries."""
        (decision,) = self._asked([view], faults)
        exchanges = {"exchanges": earlier.info["exchanges"] + decision.info["exchanges"]}
        return replace(decision, info=with_usage_of(decision.info, [earlier.info]) | exchanges)

    def questions(self, view: View) -> list[Request]:
        """What would be sent for this view, were every reply usable. Nothing is sent."""
        rehearsal = _Rehearsal()
        self._decide(rehearsal, [view])
        return rehearsal.requests

    @property
    def price(self) -> Price | None:
        return self._backend.price

    def expected_output(self, request: Request) -> int:
        """An estimate of the tokens in the reply to one of its `questions`."""
        return self.within_limit(tokens.output_tokens(request, self._options.reasoning))

    def within_limit(self, output_tokens: int) -> int:
        return min(output_tokens, self._backend.max_tokens or output_tokens)

    def _asked(self, views: Sequence[View], faults: Sequence[str] = ()) -> list[Decision]:
        while True:
            try:
                return self._decide(self._backend, views, faults)
            except FailedInterview as failure:
                if not self._backend.forget(failure.unusable):
                    raise

    def _decide(self, backend: Backend, views: Sequence[View], faults: Sequence[str] = ()) -> list[Decision]:
        orders = (False, True) if self._options.average_orders else (False,)
        by_view = []
        for view in views:
            prompter, exchanges = self._prompter(view), list[tuple[Request, Reply]]()
            by_view.append(
                [
                    Interview(backend, prompter, self._options, view, order, faults, exchanges)
                    for order in orders
                ]
            )
        self._method([interview for interviews in by_view for interview in interviews])
        return [_averaged(interviews) for interviews in by_view]

    def _prompter(self, view: View) -> Prompter:
        if (key := (view.game, view.game.name, view.seat, view.talk, bool(view.pool))) not in self._prompters:
            self._prompters[key] = Prompter(view, self._options)
        return self._prompters[key]


def _averaged(interviews: Sequence[Interview]) -> Decision:
    def mean(name: str) -> Any:
        given = [value for interview in interviews if (value := getattr(interview, name)) is not None]
        return np.mean(given, axis=0) if given else None

    info = interviews[0].record()
    if masses := [mass for interview in interviews for mass in interview.label_masses]:
        info["label_mass"] = min(masses)
    belief = None if (mu := mean("belief")) is None else interviews[0].side.stated(mu)
    return Decision(mean("policy"), belief, info, reaction=mean("reaction"))


class _Rehearsal(Backend):
    """Keeps the requests, and gives each a stand-in reply that lets the next one be written."""

    def __init__(self) -> None:
        self.requests: list[Request] = []

    def ask(self, requests: Sequence[Request]) -> list[Reply]:
        self.requests += requests
        return [self._stand_in(request) for request in requests]

    def _stand_in(self, request: Request) -> Reply:
        if request.schema:
            return Reply(json.dumps(_uniform(request.schema)))
        text = request.labels[0] if request.labels else "(the model's reasoning)"
        return Reply(text, dict.fromkeys(request.labels, 1.0))


def _uniform(schema: dict[str, Any], chance: float = 1.0) -> Any:
    parts = schema.get("properties")
    return {name: _uniform(part, 1 / len(parts)) for name, part in parts.items()} if parts else chance
