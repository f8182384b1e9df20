"""Any Python function from messages to text as a back end."""

import hashlib
import inspect
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import asdict
from typing import Any

from pydantic import TypeAdapter, ValidationError

from regret_envs._checks import whole
from regret_envs.agents.llm.agent import LanguageAgent
from regret_envs.agents.llm.backend import Price, Reply, Request
from regret_envs.agents.llm.bindings import Bindings
from regret_envs.agents.llm.cache import CacheKey
from regret_envs.agents.llm.event_loop import awaited
from regret_envs.agents.llm.idle_options import refuse_idle
from regret_envs.agents.llm.ledger import Ledger
from regret_envs.agents.llm.metered import MeteredBackend
from regret_envs.agents.llm.options import ModelOptions
from regret_envs.policy import Setting
from regret_envs.specs.build import import_object, source_code
from regret_envs.specs.options import passes_on

ChatFunction = Callable[..., str | Reply | Awaitable[str | Reply]]
_REPLY = TypeAdapter(Reply)
_DEFAULT_LABELS = ("ChatAgent", "Guard")  # what a run calls an object that was given none


class _FunctionBackend(MeteredBackend):
    """`is_named` says whether the user has told it apart from other functions, by a name or a label."""

    def __init__(self, function: ChatFunction, name: str, is_named: bool, cache: str | None) -> None:
        super().__init__(cache)
        self._function, self.name, self.is_named = function, name, is_named
        self._code, self._bindings = source_code(function), Bindings(function)
        values = self._bindings.values
        self.digest = hashlib.sha256(repr(values).encode()).hexdigest()[:16] if values else ""
        self.require_identity()

    def require_identity(self) -> None:
        if self.cache.is_shared and not self.is_named and not self._bindings.is_complete:
            raise ValueError(
                f"{self.name} holds values that we cannot compare, so in a shared cache it could be given "
                "another function's replies: give it a label, or ChatAgent(…, name=…)"
            )

    def _cache_key(self, request: Request) -> CacheKey:
        model = {"function": self.name, "code": self._code} | (
            {"bindings": self.digest} if self.digest else {}
        )
        return CacheKey(model, request, has_unique_name=self.is_named or not self.cache.is_shared)

    def why_unbounded(self, scored: bool) -> str:
        return "we cannot limit the length of a function's replies"

    def _call(self, request: Request) -> Reply:
        settings = {} if request.temperature is None else {"temperature": request.temperature}
        with self._paying_for(request) as receipt:
            answer = self._function([dict(message) for message in request.messages], **settings)
            receipt.reply = self._as_reply(awaited(answer) if inspect.isawaitable(answer) else answer)
        return receipt.reply

    def _as_reply(self, answer: object) -> Reply:
        reply = answer if isinstance(answer, Reply) else Reply(answer)  # type: ignore[arg-type]
        if not isinstance(reply.text, str):
            raise ValueError(
                f"{self.name} must return text or a Reply of text, not {type(reply.text).__name__}"
            )
        try:
            return _REPLY.validate_python(asdict(reply) | _counts(reply))
        except ValidationError as error:
            fault = error.errors()[0]
            raise ValueError(
                f"{self.name} gave a Reply with a bad {fault['loc'][0]}: {fault['msg']}"
            ) from None


def _counts(reply: Reply) -> dict[str, int]:
    names = ("input_tokens", "output_tokens", "cached_input_tokens")
    return {
        name: whole(count, name, 0, 10**12) for name in names if (count := getattr(reply, name)) is not None
    }


class ChatAgent(LanguageAgent):
    """A function from a list of `{"role", "content"}` messages to text, as a policy.

    The function may be `async`, and may return a `Reply` to give real token counts.
    It takes the options of any language model. The cache knows the function by its source, the constants
    bound to it, and `name`, which defaults to its own name and, in a run, the agent's label.
    """

    def __init__(
        self,
        function: ChatFunction,
        *,
        name: str | None = None,
        concurrency: int = 1,
        cache: str | None = None,
        price: Sequence[float] | None = None,
        **options: Any,
    ) -> None:
        chosen = ModelOptions(**options)
        if chosen.method == "logprobs":
            raise ValueError("a function gives only text: use method=stated, sampled or move")
        if not callable(function):
            raise ValueError(f"a chat function must be callable, not {type(function).__name__}")
        if chosen.temperature is not None:
            try:
                inspect.signature(function).bind([], temperature=0)
            except TypeError:
                raise ValueError(
                    "a temperature is set, and the function takes no temperature argument"
                ) from None
        own_name = f"{function.__module__}:{getattr(function, '__qualname__', type(function).__name__)}"
        self._name, self._named = name or own_name, name is not None
        self._function = _FunctionBackend(function, self._name, self._named, cache)
        self._function.price = Price.of(price)
        super().__init__(self._function, chosen, concurrency=whole(concurrency, "concurrency", 1, 1024))
        self.fingerprint = repr((self._name, source_code(function), self._options))
        self.bindings = self._function.digest
        if not isinstance(self, _ChatAgentFromSpec):
            refuse_idle(self.idle_options(), self.given_options)

    def join(self, ledger: Ledger, label: str) -> None:
        """Use a run's cache and budget. The label joins the cache's key, as two closures may share a name."""
        self._function.join(ledger)
        if not self._named and self._function.cache is ledger.cache:
            self._function.name, self._function.is_named = (
                f"{self._name} as {label}",
                label not in _DEFAULT_LABELS,
            )
        self._function.require_identity()


class _ChatAgentFromSpec(ChatAgent):
    """A spec may hold options that a run gives to all its models, so they are judged once it is seated."""


@passes_on(ModelOptions)
def chat(
    setting: Setting,
    target: str,
    *,
    concurrency: int = 1,
    cache: str | None = None,
    price: list[float] | None = None,
    **options: Any,
) -> Any:
    agent = _ChatAgentFromSpec(
        import_object(target), name=target, concurrency=concurrency, cache=cache, price=price, **options
    )
    if setting.ledger:
        agent._function.join_as_a_spec(setting.ledger)
    return agent.seated(setting)
