"""Any Python function from messages to text as a back end."""

import inspect
from collections.abc import Callable, Sequence
from typing import Any

from regret_envs._checks import whole
from regret_envs.agents.llm.agent import LanguageAgent
from regret_envs.agents.llm.backend import Backend, Reply, Request
from regret_envs.agents.llm.ledger import Ledger, ledger_for
from regret_envs.agents.llm.options import Options
from regret_envs.policy import Setting
from regret_envs.specs.build import import_object, source_code
from regret_envs.specs.options import passes_on


class _Function(Backend):
    def __init__(self, function: Callable[..., str], name: str, ledger: Ledger) -> None:
        self._function, self.name, self.ledger = function, name, ledger
        self._code = source_code(function)

    def ask(self, requests: Sequence[Request]) -> list[Reply]:
        return [
            self.ledger.reply({"function": self.name, "code": self._code}, request, self._call)
            for request in requests
        ]

    def _call(self, request: Request) -> Reply:
        settings = {} if request.temperature is None else {"temperature": request.temperature}
        text = self._function([dict(message) for message in request.messages], **settings)
        if not isinstance(text, str):
            raise ValueError(f"{self.name} must return text, not {type(text).__name__}")
        return Reply(text)


class ChatAgent(LanguageAgent):
    """A function from a list of `{"role", "content"}` messages to text, as a policy.

    It takes the options of any language model. The cache knows the function by its source and by
    `name`, which defaults to its own name and, in a run, the agent's label.
    """

    def __init__(
        self,
        function: Callable[..., str],
        *,
        name: str | None = None,
        concurrency: int = 1,
        cache: str | None = None,
        **options: Any,
    ) -> None:
        if isinstance(options.get("labels"), str):
            options["labels"] = [options["labels"]]
        options.setdefault("method", "stated")
        chosen = Options(**options)
        if chosen.method == "logprobs":
            raise ValueError("a function gives only text: use method=stated or method=sampled")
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
        self._name, self._cache, self._named = name or own_name, cache, name is not None
        self._function = _Function(function, self._name, ledger_for(None, cache))
        super().__init__(self._function, chosen, concurrency=whole(concurrency, "concurrency", 1, 1024))
        self.fingerprint = repr((self._name, source_code(function), chosen))

    def join(self, ledger: Ledger, label: str) -> None:
        """Take a run's cache and budget. Two closures may share a name, but never a label."""
        self._function.ledger = ledger_for(ledger, self._cache)
        if not self._named:
            self._function.name = f"{self._name} as {label}"


@passes_on(Options)
def chat(
    setting: Setting, target: str, *, concurrency: int = 1, cache: str | None = None, **options: Any
) -> Any:
    agent = ChatAgent(import_object(target), name=target, concurrency=concurrency, cache=cache, **options)
    if setting.ledger:
        agent.join(setting.ledger, target)
    return agent.seated(setting)
