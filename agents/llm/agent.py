"""A language model as a policy, whatever its back end and method."""

import json
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from regret_envs.agents.llm import methods
from regret_envs.agents.llm.backend import Backend, Reply, Request
from regret_envs.agents.llm.interview import Interview, Options
from regret_envs.agents.llm.prompts import Prompter
from regret_envs.agents.make import Stateless
from regret_envs.envs.rules import Episode, Rules, Viewpoint
from regret_envs.games import Game
from regret_envs.policy import Decision, View, call_hook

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
        if options.method not in _METHODS:
            raise ValueError(f"method must be one of {', '.join(_METHODS)}, not {options.method!r}")
        if (
            options.prefill
            and options.method != "logprobs"
            and (options.method == "stated" or options.reasoning)
        ):
            raise ValueError("prefill is for method=logprobs, or for method=sampled without reasoning")
        self._backend, self._options, self._method = backend, options, _METHODS[options.method]
        self._prompters: dict[tuple[Game, int], Prompter] = {}
        self.fingerprint = ""
        self.method, self.temperature = options.method, options.temperature
        self.batch, self.concurrency, self.metered = batch, concurrency, metered

    def seated(self, game: Game, seat: int) -> "LanguageAgent":
        """Check now, and not in the first round, that the labels and the template fit this seat."""
        source = self._prompter(game, seat).source
        if self._options.template:
            self.fingerprint += source
        self.questions(
            Viewpoint(Episode(Rules(game), 0, 0), seat).view(0 if game.side(seat).responds else None)
        )
        return self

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
            prompter, exchanges = self._prompter(view.game, view.seat), list[tuple[Request, Reply]]()
            by_view.append(
                [
                    Interview(backend, prompter, self._options, view, order, fault, exchanges)
                    for order in orders
                ]
            )
        self._method([interview for interviews in by_view for interview in interviews])
        return [_averaged(interviews) for interviews in by_view]

    def _prompter(self, game: Game, seat: int) -> Prompter:
        if (game, seat) not in self._prompters:
            options = self._options
            self._prompters[game, seat] = Prompter(
                game.side(seat),
                options.labels or ["game"],
                options.template,
                options.story,
                options.tell_rounds,
                options.window,
            )
        return self._prompters[game, seat]


def _averaged(interviews: Sequence[Interview]) -> Decision:
    info = interviews[0].record()
    if masses := [mass for interview in interviews for mass in interview.label_masses]:
        info["label_mass"] = min(masses)
    beliefs = [interview.belief for interview in interviews if interview.belief is not None]
    policy = np.mean([interview.policy for interview in interviews], axis=0)
    return Decision(policy, np.mean(beliefs, axis=0) if beliefs else None, info)


class _Rehearsal:
    """Keeps the requests, and gives each a stand-in reply that lets the next one be written."""

    def __init__(self) -> None:
        self.requests: list[Request] = []

    def ask(self, requests: Sequence[Request]) -> list[Reply]:
        self.requests += requests
        return [self._stand_in(request) for request in requests]

    def _stand_in(self, request: Request) -> Reply:
        if request.schema:
            parts = {name: part.get("required", ()) for name, part in request.schema["properties"].items()}
            return Reply(
                json.dumps({name: {key: 1 / len(keys) for key in keys} for name, keys in parts.items()})
            )
        text = request.labels[0] if request.labels else "(the model's reasoning)"
        return Reply(text, dict.fromkeys(request.labels, 1.0))
