"""A language model as a policy, whatever its back end and method."""

import json
from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from typing import Any

import numpy as np

from regret_envs.agents.llm import methods
from regret_envs.agents.llm.backend import Backend, Reply, Request
from regret_envs.agents.llm.interview import Interview
from regret_envs.agents.llm.options import Options
from regret_envs.agents.llm.prompts import Prompter
from regret_envs.agents.make import Stateless
from regret_envs.envs.rules import Episode, Rules, Viewpoint
from regret_envs.games import Game
from regret_envs.policy import Decision, Setting, View, call_hook

_METHODS = {"stated": methods.stated, "logprobs": methods.logprobs, "sampled": methods.sampled}
_FAULTS = {
    "belief": "Your earlier prediction for this round does not fit how they have played so far.",
    "action": "Your earlier choice for this round earns clearly less than another, by your own prediction.",
}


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
        self._prompters: dict[tuple[Game, str, int, int], Prompter] = {}
        self.method, self.temperature, self.tell_rounds = (
            options.method,
            options.temperature,
            options.tell_rounds,
        )

    @property
    def tells_pool(self) -> bool:
        """A user's own template may: it gets the pool as a variable."""
        return self._options.prompt != 1 or self._options.template is not None

    def seated(self, setting: Setting) -> "LanguageAgent":
        """Check now, and not in the first round, that the labels and the template fit this seat."""
        viewpoint = Viewpoint(Episode(Rules(setting.game), 0, 0), setting.seat, setting.pool or None)
        view = viewpoint.view(0 if setting.side.responds else None)
        if self._options.template:
            self.fingerprint += self._prompter(view).source
        self.questions(view)
        return self

    def _with_options(self, options: Options) -> "LanguageAgent":
        """A copy that shares the back end."""
        changed = copy(self)
        changed._configure(self._backend, options)
        changed.fingerprint += repr(options)
        return changed

    def prepare(self) -> None:
        call_hook(self._backend, "prepare")

    def act_batch(self, views: Sequence[View]) -> list[Decision]:
        return self._decide(self._backend, views)

    def reconsider(self, view: View, earlier: Decision, faults: Sequence[str]) -> Decision:
        """Decide again, told what was wrong. The record holds both tries."""
        (decision,) = self._decide(self._backend, [view], " ".join(_FAULTS[fault] for fault in faults))
        added = ("calls", "input_tokens", "output_tokens", "exchanges")
        both = {key: (earlier.info[key], decision.info[key]) for key in added}
        totals = {key: None if None in pair else pair[0] + pair[1] for key, pair in both.items()}
        return replace(decision, info={**decision.info, **totals})

    def questions(self, view: View) -> list[Request]:
        """What would be sent for this view, were every reply usable. Nothing is sent."""
        rehearsal = _Rehearsal()
        self._decide(rehearsal, [view])
        return rehearsal.requests

    def _decide(self, backend: Backend, views: Sequence[View], fault: str | None = None) -> list[Decision]:
        orders = (False, True) if self._options.average_orders else (False,)
        by_view = []
        for view in views:
            prompter, exchanges = self._prompter(view), list[tuple[Request, Reply]]()
            by_view.append(
                [
                    Interview(backend, prompter, self._options, view, order, fault, exchanges)
                    for order in orders
                ]
            )
        self._method([interview for interviews in by_view for interview in interviews])
        return [_averaged(interviews) for interviews in by_view]

    def _prompter(self, view: View) -> Prompter:
        version = self._options.version(view)
        if (key := (view.game, view.game.name, view.seat, version)) not in self._prompters:
            self._prompters[key] = Prompter(view.game, view.seat, self._options, version)
        return self._prompters[key]


def _averaged(interviews: Sequence[Interview]) -> Decision:
    def mean(name: str) -> Any:
        given = [value for interview in interviews if (value := getattr(interview, name)) is not None]
        return np.mean(given, axis=0) if given else None

    info = interviews[0].record()
    if masses := [mass for interview in interviews for mass in interview.label_masses]:
        info["label_mass"] = min(masses)
    return Decision(mean("policy"), mean("belief"), info, reaction=mean("reaction"))


class _Rehearsal:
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
