"""A language model as a policy, whatever its back end and method."""

import json
from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from typing import Any

import numpy as np

from regret_envs.agents.llm import methods, tokens
from regret_envs.agents.llm.backend import Backend, Price, Reply, Request
from regret_envs.agents.llm.elicitation import Elicitation, ElicitationFailed
from regret_envs.agents.llm.idle_options import Idleness, idle_options, refuse_idle
from regret_envs.agents.llm.options import Method, ModelOptions
from regret_envs.agents.llm.prompts import Prompter
from regret_envs.agents.llm.wordings import wording_for
from regret_envs.envs.rules import opening_view
from regret_envs.policy import Decision, Setting, View
from regret_envs.protocol import MessageWithInfo, Stateless, with_usage_of

_METHODS = {
    "stated": methods.stated,
    "logprobs": methods.logprobs,
    "sampled": methods.sampled,
    "move": methods.move,
}


class LanguageAgent(Stateless):
    """A back end gives replies, and `options.method` turns them into a policy and a belief.

    Args:
        batch: how many episodes a run plays side by side, to send their questions together.
        concurrency: how many such batches a run plays at once.
        metered: whether its calls are cached and counted. Such an agent plays in the run's first process.
        default_method: for options that name none.

    Attributes:
        given_options: the names of the options that were set for it.
    """

    def __init__(
        self,
        backend: Backend,
        options: ModelOptions,
        batch: int = 1,
        concurrency: int = 1,
        metered: bool = True,
        default_method: Method = "stated",
    ) -> None:
        self.given_options = options.changed()
        self._configure(backend, replace(options, method=options.method or default_method))
        self.fingerprint = ""
        self.batch, self.concurrency, self.metered = batch, concurrency, metered
        self.uses_gpu = not metered

    def _configure(self, backend: Backend, options: ModelOptions) -> None:
        if options.method not in _METHODS:
            raise ValueError(f"method must be one of {', '.join(_METHODS)}, not {options.method!r}")
        if (
            options.prefill
            and options.method != "logprobs"
            and (options.method == "stated" or options.reasoning)
        ):
            raise ValueError(
                "prefill is for method=logprobs, or for method=sampled or move without reasoning"
            )
        self._backend, self._options, self._method = backend, options, _METHODS[options.method]
        self.method, self.asks_predictions = options.method, options.asks_predictions
        self.temperature = options.temperature
        self.tell_rounds = options.tell_rounds

    def seated(self, setting: Setting) -> "LanguageAgent":
        """Check now, and not in the first round, that the labels and the template fit this seat."""
        self.fingerprint += self._options.template_text
        self.questions(view := opening_view(setting))
        if setting.pool is None:  # a run judges for itself, for an option may act in another of its cells
            refuse_idle(self.idle_options(view), self.given_options)
        return self

    def idle_options(self, view: View | None = None) -> dict[str, Idleness]:
        """The options that would change nothing in this view's seat or, without a view, in any."""
        return idle_options(self._options, view, is_local=not self.metered)

    def caveats(self, view: View) -> list[str]:
        options = self._options
        caveats = wording_for(view, options).caveats(view, options)
        if view.game._relabelling and options.labels in (None, ["game"], ["meaningful"]):
            caveats.append(
                "Its labels follow the original actions through a swap, so it can score without "
                "reading the payoffs: use labels=neutral."
            )
        return caveats

    def recorded_settings(self, view: View) -> dict[str, str]:
        """How it is asked in this view's seat, for the methods of a paper. It holds no text of the user's."""
        options = self._options
        found = {name: getattr(options, name) for name in sorted(options.changed() - {"template"})}
        found |= dict.fromkeys(sorted(found.keys() & {"story", "system"}), "own")
        found["reasks"] = options.reasks
        found["prompt"] = "template" if options.template else wording_for(view, options).number
        return {
            name: ",".join(value) if isinstance(value, list | tuple) else str(value).lower()
            for name, value in found.items()
        }

    def say(self, view: View) -> str:
        elicitation = self._message_elicitation(view)
        said = MessageWithInfo(elicitation.message())
        said.info = elicitation.record()
        return said

    def message_question(self, view: View) -> Request:
        """What `say` would send."""
        return self._message_elicitation(view).request("message")

    def _message_elicitation(self, view: View) -> Elicitation:
        prompter = Prompter(view, self._options)
        return Elicitation(
            self._backend, prompter, self._options, view, reverse=False, faults=(), exchanges=[]
        )

    def _with_options(self, options: ModelOptions) -> "LanguageAgent":
        """A copy that shares the back end."""
        changed = copy(self)
        changed._configure(self._backend, options)
        differs = {
            name for name in options.changed() if getattr(options, name) != getattr(self._options, name)
        }
        changed.given_options = self.given_options | differs
        changed.fingerprint += repr(options)
        return changed

    def join(self, ledger: Any, label: str) -> None:
        self._backend.join(ledger)

    def prepare(self) -> None:
        self._backend.prepare()

    def act_batch(self, views: Sequence[View]) -> list[Decision]:
        return self._decide_with_retries(views)

    def reconsider(self, view: View, earlier: Decision, faults: Sequence[str]) -> Decision:
        """Decide again, told what was wrong. The record holds both tries."""
        (decision,) = self._decide_with_retries([view], faults)
        exchanges = {"exchanges": earlier.info["exchanges"] + decision.info["exchanges"]}
        return replace(decision, info=with_usage_of(decision.info, [earlier.info]) | exchanges)

    def questions(self, view: View) -> list[Request]:
        """The requests that this view would need if every reply were usable. Nothing is sent."""
        recorder = RequestRecorder()
        self._decide(recorder, [view])
        return recorder.requests

    @property
    def backend(self) -> Backend:
        return self._backend

    @property
    def price(self) -> Price | None:
        return self._backend.price

    def expected_output(self, request: Request) -> int:
        """An estimate of the tokens in the reply to one of its `questions`."""
        if request.scored:
            return self._backend.scored_tokens
        return self.capped_output(tokens.output_tokens(request, self._options.reasoning))

    def capped_output(self, output_tokens: int) -> int:
        return min(output_tokens, self._backend.max_tokens or output_tokens)

    def _decide_with_retries(self, views: Sequence[View], faults: Sequence[str] = ()) -> list[Decision]:
        """With `--retry-failed`, the cached replies that make a decision fail are asked for again."""
        while True:
            try:
                return self._decide(self._backend, views, faults)
            except ElicitationFailed as failure:
                if not self._backend.forget(failure.unusable):
                    raise

    def _decide(self, backend: Backend, views: Sequence[View], faults: Sequence[str] = ()) -> list[Decision]:
        orders = (False, True) if self._options.average_orders else (False,)
        by_view = []
        for view in views:
            prompter, exchanges = Prompter(view, self._options), list[tuple[Request, Reply]]()
            by_view.append(
                [
                    Elicitation(backend, prompter, self._options, view, order, faults, exchanges)
                    for order in orders
                ]
            )
        if free := [each for elicitations in by_view for each in elicitations if not each.is_forced]:
            self._method(free)
        return [_averaged(elicitations) for elicitations in by_view]


def _averaged(elicitations: Sequence[Elicitation]) -> Decision:
    """One decision from the answers under each order of the labels."""

    def mean(name: str) -> Any:
        given = [value for elicitation in elicitations if (value := getattr(elicitation, name)) is not None]
        return np.mean(given, axis=0) if given else None

    first, info = elicitations[0], elicitations[0].record()
    policy = np.zeros(first.view.game.side(first.view.seat).actions)
    policy[list(first.view.legal or range(len(policy)))] = 1.0 if first.is_forced else mean("policy")
    if first.options.method == "move" and len(elicitations) == 1:
        return Decision(action=int(policy.argmax()), info=info)  # it gave no probabilities
    if masses := [mass for elicitation in elicitations for mass in elicitation.label_masses]:
        info["label_mass"] = min(masses)
    belief = None if (mu := mean("belief")) is None else first.side.stated(mu)
    return Decision(policy, belief, info, reaction=mean("reaction"))


class RequestRecorder(Backend):
    """Keeps the requests, and gives each a made-up reply, because later requests quote earlier replies."""

    def __init__(self) -> None:
        self.requests: list[Request] = []

    def ask(self, requests: Sequence[Request]) -> list[Reply]:
        self.requests += requests
        return [self._placeholder_reply(request) for request in requests]

    def _placeholder_reply(self, request: Request) -> Reply:
        if request.schema:
            return Reply(json.dumps(_uniform(request.schema)))
        text = request.labels[0] if request.labels else "(the model's reasoning)"
        return Reply(text, {label: 1 / len(request.labels) for label in request.labels})


def _uniform(schema: dict[str, Any], chance: float = 1.0) -> Any:
    parts = schema.get("properties")
    return {name: _uniform(part, 1 / len(parts)) for name, part in parts.items()} if parts else chance
