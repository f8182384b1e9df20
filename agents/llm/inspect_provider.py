"""Any of Inspect's providers as a back end. Inspect sends the request; the cache and the budget are ours."""

import asyncio
import json
import os
import re
import threading
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

from inspect_ai._util.background import set_background_task_group
from inspect_ai._util.registry import registry_find, registry_unqualified_name
from inspect_ai.model import GenerateConfig, Model, ModelOutput, ResponseSchema, get_model
from inspect_ai.util import JSONSchema
from pydantic import ValidationError

from regret_envs._checks import real, whole
from regret_envs.agents.llm import remote, server_errors
from regret_envs.agents.llm.agent import LanguageAgent
from regret_envs.agents.llm.backend import Price, Reply, Request
from regret_envs.agents.llm.event_loop import awaited
from regret_envs.agents.llm.inspect_messages import reply_of, to_inspect, usage_of
from regret_envs.agents.llm.ledger import NotSent, Receipt
from regret_envs.agents.llm.options import ModelOptions
from regret_envs.agents.llm.server_errors import Response, TransientError
from regret_envs.errors import AgentStopped, one_line
from regret_envs.policy import Setting
from regret_envs.specs.options import passes_on

_BATCHING = ("openai", "anthropic", "google", "grok", "together")  # the others ignore `batch`
# Servers that take OpenAI's protocol with more fields, as llama.cpp and vLLM do.
_SELF_HOSTED = ("openai-api", "vllm", "sglang", "llama-cpp-python")
_BATCH_CONCURRENCY, _BATCH_TIMEOUT = 512, 2 * 86_400  # a provider may take a day
# Fields of Inspect's `GenerateConfig` that we set, or that would buy more than the one reply that we count.
_RESERVED_CONFIG = {
    *("max_tokens", "reasoning_effort", "reasoning_tokens", "temperature", "system_message", "extra_body"),
    *("logprobs", "top_logprobs", "response_schema", "batch", "cache", "max_connections", "max_retries"),
    *("adaptive_connections", "timeout", "attempt_timeout", "fail_on_refusal", "extra_headers"),
    *("num_choices", "best_of", "fallback_models"),
}
_RESERVED_ARGUMENTS = {"api_key", "base_url", "config", "default_headers", "max_retries", "memoize", "model"}
_connecting = threading.Lock()


@passes_on(ModelOptions)
def inspect_model(
    setting: Setting,
    target: str,
    *,
    base_url: str | None = None,
    max_tokens: int | None = None,
    reasoning_effort: str | None = None,
    reasoning_tokens: int | None = None,
    batch: str | None = None,
    schema: bool = True,
    concurrency: int | None = None,
    timeout: float | None = None,
    retries: int = 4,
    cache: str | None = None,
    top_logprobs: int = 20,
    extra_body: str | None = None,
    config: str | None = None,
    model_args: str | None = None,
    price: list[float] | None = None,
    **options: Any,
) -> LanguageAgent:
    provider, _, name = target.partition("/")
    if not (
        name and registry_find(lambda it: (it.type, registry_unqualified_name(it)) == ("modelapi", provider))
    ):
        raise ValueError(
            f"{target!r} is not PROVIDER/MODEL with a provider of Inspect, as in anthropic/MODEL"
        )
    sent = remote.json_object(config, "config", _RESERVED_CONFIG)
    for key, size in {"max_tokens": max_tokens, "reasoning_tokens": reasoning_tokens}.items():
        sent |= {} if size is None else {key: whole(size, key, int(key == "max_tokens"), 10**7)}
    sent |= {} if reasoning_effort is None else {"reasoning_effort": reasoning_effort}
    model = {
        "through": "inspect",
        "model": target,
        "base_url": remote.checked_url(base_url),
        "url_in_environment": None if base_url else _url_in_environment(provider, name),
        "schema": schema,
        "sent": sent,
        "top_logprobs": whole(top_logprobs, "top_logprobs", 1, 1000),
        "extra_body": remote.json_object(extra_body, "extra_body", remote.RESERVED_FIELDS),
        "model_args": remote.json_object(model_args, "model_args", _RESERVED_ARGUMENTS),
    }
    batching = _checked_config(sent | {"batch": _batch(batch)}).batch
    if batching and provider not in _BATCHING:
        raise ValueError(f"Inspect sends batches only to {', '.join(_BATCHING)}: remove batch=")
    if concurrency is None:
        concurrency = _BATCH_CONCURRENCY if batching else 8
    if timeout is None:
        timeout = _BATCH_TIMEOUT if batching else 120.0
    timeout, retries = real(timeout, "timeout", 1, _BATCH_TIMEOUT), whole(retries, "retries", 0, 100)
    # One layer retries. For a batch it is Inspect, or one failed download would lose every reply in it.
    backend = _InspectBackend(model, timeout, 0 if batching else retries, cache)
    backend.transport = {"batch": batching, "max_retries": retries if batching else 0}
    backend.is_batched, backend.price, backend.max_tokens = bool(batching), Price.of(price), max_tokens
    # OpenAI's newer protocol refuses to write fewer.
    backend.scored_tokens = min(max_tokens or remote.TOKENS_FOR_A_LABEL, remote.TOKENS_FOR_A_LABEL)
    return remote.seated_agent(backend, setting, concurrency, options)


def _url_in_environment(provider: str, name: str) -> str | None:
    """Inspect reads it for itself. We need it because two servers must not share their cached replies."""
    service = name.partition("/")[0] if provider == "openai-api" else provider
    variable = f"{service.upper().replace('-', '_')}_BASE_URL"
    return os.environ.get(variable) or os.environ.get("INSPECT_EVAL_MODEL_BASE_URL")


def _batch(text: str | None) -> Any:
    try:
        return text and json.loads(text)
    except (ValueError, RecursionError):
        raise ValueError("batch must be true, the size of a batch, or a JSON object in quotes") from None


def _checked_config(fields: dict[str, Any]) -> GenerateConfig:
    try:
        return GenerateConfig(**fields)
    except ValidationError as error:
        first = error.errors()[0]
        raise ValueError(f"Inspect refuses {(*first['loc'], 'config')[0]}: {first['msg']}") from None


class _InspectBackend(remote.RemoteBackend):
    transport: dict[str, Any]  # fields of Inspect's configuration that cannot change a reply

    def prepare(self) -> None:
        self._connected()

    def why_unbounded(self, scored: bool) -> str | None:
        if self._provider == "grok":
            return remote.XAI_THINKS_FREELY
        return None if self._most_output(scored) else "its replies may have any length: set max_tokens="

    def _most_output(self, scored: bool) -> int | None:
        limit = self.scored_tokens if scored else self.max_tokens
        others = [size for name, size in self._model["extra_body"].items() if name in remote.LENGTHS]
        if not limit or not all(type(size) is int and size > 0 for size in others):
            return None
        return int(max([limit, *others]) + self._model["sent"].get("reasoning_tokens", 0))

    @property
    def _provider(self) -> str:
        return str(self._model["model"].partition("/")[0])

    def _connected(self) -> Model:
        """The cells of a run share one model, so that their requests can share a batch."""
        clients, settings = self._server_state.clients, repr((self._model["model_args"], self.transport))
        with _connecting:
            if settings not in clients:
                clients[settings] = self._new_model()
        model: Model = clients[settings]
        return model

    def _new_model(self) -> Model:
        name, url, arguments = (self._model[key] for key in ("model", "base_url", "model_args"))
        try:
            model = get_model(name, base_url=url, memoize=False, **arguments)
        except Exception as error:  # such as a missing key or library, which each provider words itself
            reason = " ".join(str(getattr(error, "message", error)).split())
            raise AgentStopped(f"Inspect cannot use {name}: {_without_markup(reason)}") from None
        client = getattr(model.api, "client", None)
        if client is not None and hasattr(client, "max_retries"):
            client.max_retries = 0  # the provider's own library would retry too, unseen
        return model

    def _key(self) -> str:
        return self._connected().api.api_key or ""

    def _try(self, request: Request) -> Reply:
        model, neutral = self._connected(), self._neutral_sampling(request)
        config = self._config(request, neutral)
        with self._paying_for(request) as receipt:
            try:
                output = awaited(self._generate(model, request, config))
            except Exception as error:
                response = self._response_in(error, receipt)
            else:
                if (usage := usage_of(output)).input_tokens is not None:
                    receipt.reply = self._without_key(usage)
                receipt.reply = self._without_key(reply_of(output, request.scored))
                return receipt.reply
        if self._drops_a_setting(response, neutral):
            return self._try(request)
        raise server_errors.failure(
            response, self._key(), " or ".join(model.api.api_key_vars) or "the environment"
        )

    async def _generate(self, model: Model, request: Request, config: GenerateConfig) -> ModelOutput:
        if self.is_batched:
            set_background_task_group(_BatchWorkers())  # type: ignore[arg-type]
        return await model.generate(to_inspect(request.messages), config=config)

    def _neutral_sampling(self, request: Request) -> dict[str, Any]:
        return super()._neutral_sampling(request) if self._provider in _SELF_HOSTED else {}

    def _config(self, request: Request, neutral: dict[str, Any]) -> GenerateConfig:
        model = self._model
        fields = {
            "cache_prompt": False,  # Anthropic charges more for what it caches, and we have no price for that
            **model["sent"],
            **self.transport,
            "cache": False,
            "attempt_timeout": round(self._timeout),
            "max_connections": remote.MOST_CONCURRENCY,  # the run's threads are the limit
            "temperature": request.temperature,
        }
        if request.schema and model["schema"]:
            shape = JSONSchema.model_validate(request.schema)
            fields["response_schema"] = ResponseSchema(name="decision", json_schema=shape, strict=True)
        if request.scored:
            fields |= {
                "logprobs": True,
                "top_logprobs": model["top_logprobs"],
                "max_tokens": self.scored_tokens,
            }
        is_prefilled = request.messages[-1]["role"] == "assistant" and self._provider in _SELF_HOSTED
        body = neutral | (remote.PREFILL if is_prefilled else {}) | model["extra_body"]
        return GenerateConfig(**fields, extra_body=body or None)

    def _response_in(self, error: BaseException, receipt: Receipt) -> Response:
        """The server's answer, from within Inspect's errors and its providers'. Raises if there was none."""
        chain = [error]
        while (cause := chain[-1].__cause__) and cause not in chain:
            chain.append(cause)
        for each in reversed(chain):
            status = getattr(each, "status_code", None) or getattr(each, "code", None)
            if isinstance(status, int) and 400 <= status < 600:
                body = getattr(each, "body", None)
                response = Response(
                    status,
                    getattr(getattr(each, "response", None), "headers", {}),
                    json.dumps(body, default=str) if isinstance(body, dict | list) else str(each),
                )
                receipt.was_turned_away = response.was_turned_away
                return response
        names = [type(each).__name__ for each in chain]
        if "ConnectError" in names or "ConnectTimeout" in names:
            raise NotSent from None
        if "AttemptTimeoutError" in names:
            raise TransientError(f"no answer within timeout={self._timeout:g} seconds") from None
        reason = server_errors.quoted(
            one_line(chain[names[0] == "RetryError" and len(chain) > 1]), self._key()
        )
        raise TransientError(f"the provider failed: {reason}") from None


class _BatchWorkers:
    """Inspect's worker dies if the provider refuses one batch, and all other requests then wait for ever."""

    def start_soon(self, worker: Callable[[], Awaitable[None]]) -> None:
        async def restarting() -> None:
            while True:
                with suppress(Exception):  # that batch's own requests have been given the error
                    return await worker()
                await asyncio.sleep(1)

        self._task = asyncio.create_task(restarting())


def _without_markup(text: str) -> str:
    return re.sub(r"\[/?(bold|blue)\]", "", text)
