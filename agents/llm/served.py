"""Hosted and served models, through the official OpenAI SDK."""

import json
import os
import re
import warnings
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

from regret_envs._checks import real, whole
from regret_envs.agents.llm import remote, server_errors, transport
from regret_envs.agents.llm.agent import LanguageAgent
from regret_envs.agents.llm.backend import Price, Reply, Request
from regret_envs.agents.llm.completions import Completion
from regret_envs.agents.llm.options import ModelOptions
from regret_envs.agents.llm.usage import reported_usage
from regret_envs.errors import AgentStopped
from regret_envs.policy import Setting
from regret_envs.specs.options import passes_on

_OPENAI, _XAI, _OLLAMA, _OLLAMA_PORT = "api.openai.com", "api.x.ai", "ollama.com", 11434


@passes_on(ModelOptions)
def openai_compatible(
    setting: Setting,
    target: str,
    *,
    base_url: str | None = None,
    api_key_env: str | None = None,
    max_tokens: int | None = None,
    max_completion_tokens: int | None = None,
    reasoning_effort: str | None = None,
    schema: bool = True,
    concurrency: int = 8,
    timeout: float = 120.0,
    retries: int = 4,
    cache: str | None = None,
    top_logprobs: int = 20,
    extra_body: str | None = None,
    price: list[float] | None = None,
    **options: Any,
) -> LanguageAgent:
    base_url = remote.checked_url(base_url or os.environ.get("OPENAI_BASE_URL"))
    if api_key_env is not None and not re.fullmatch(r"[A-Z_][A-Z0-9_]*", api_key_env):
        raise ValueError(
            "api_key_env must be the name of an environment variable, in capitals, and not the key"
        )
    lengths = {"max_tokens": max_tokens, "max_completion_tokens": max_completion_tokens}
    sent: dict[str, Any] = {
        name: whole(size, name, 1, 10**7) for name, size in lengths.items() if size is not None
    }
    if reasoning_effort is not None:
        sent["reasoning_effort"] = reasoning_effort
    model: dict[str, Any] = {"model": target, "base_url": base_url, "schema": schema, "sent": sent}
    # These join the cache's key only where they are set, so that older replies are still found.
    if whole(top_logprobs, "top_logprobs", 1, 1000) != 20:
        model["top_logprobs"] = top_logprobs
    if extra_body is not None:
        model["extra_body"] = remote.json_object(extra_body, "extra_body", remote.RESERVED_FIELDS)
    timeout, retries = real(timeout, "timeout", 1e-3, 86_400), whole(retries, "retries", 0, 100)
    backend = _ServedBackend(model, api_key_env, timeout, retries, cache)
    backend.price, backend.max_tokens = Price.of(price), max_completion_tokens or max_tokens
    backend.scored_tokens = min(backend.max_tokens or 1, remote.TOKENS_FOR_A_LABEL)
    return remote.seated_agent(backend, setting, concurrency, options)


class _ServedBackend(remote.RemoteBackend):
    def __init__(
        self, model: dict[str, Any], key_name: str | None, timeout: float, retries: int, cache: str | None
    ) -> None:
        super().__init__(model, timeout, retries, cache)
        self._key_name, self._address = key_name, urlsplit(model["base_url"] or f"https://{_OPENAI}")
        self._host = self._address.hostname

    def prepare(self) -> None:
        sends_the_usual_key = self._key() != "none" and self._key_name is None
        if sends_the_usual_key and self._host != _OPENAI and self._host not in self.ledger.warned_hosts:
            self.ledger.warned_hosts.add(self._host)
            warnings.warn(
                f"the key in OPENAI_API_KEY is sent to {self._host}. To send another, add api_key_env=NAME",
                stacklevel=1,
            )

    def why_unbounded(self, scored: bool) -> str | None:
        lengths = self._lengths(scored)
        if (self._host or "").endswith(_XAI):
            return remote.XAI_THINKS_FREELY
        if not lengths or not all(type(size) is int and size > 0 for size in lengths.values()):
            return "its replies may have any length: set max_tokens= or max_completion_tokens="
        if "max_tokens" not in lengths and (self._address.port == _OLLAMA_PORT or self._host == _OLLAMA):
            return "Ollama ignores max_completion_tokens: set max_tokens="
        return None

    def _most_output(self, scored: bool) -> int:
        return int(max(self._lengths(scored).values()))  # given two limits, a server may heed either

    def _lengths(self, scored: bool) -> dict[str, Any]:
        """The limits on a reply's length, as they are sent."""
        lengths = {name: size for name, size in self._model["sent"].items() if name in remote.LENGTHS}
        if scored:
            lengths = {name: min(size, remote.TOKENS_FOR_A_LABEL) for name, size in lengths.items()}
            lengths = lengths or {"max_tokens": 1}
        return lengths | {
            name: size for name, size in self._model.get("extra_body", {}).items() if name in remote.LENGTHS
        }

    def _key(self) -> str:
        name = self._key_name or "OPENAI_API_KEY"
        key = os.environ.get(name, "").strip()
        if not key and (self._key_name or not self._model["base_url"]):
            raise AgentStopped(f"the environment variable {name} must hold the API key")
        if not (key.isascii() and key.isprintable()):
            raise AgentStopped(f"the environment variable {name} holds characters that no API key has")
        return key or "none"

    def _try(self, request: Request) -> Reply:
        arguments, neutral, key = self._arguments(request), self._neutral_sampling(request), self._key()
        with self._paying_for(request) as receipt:
            response = transport.post(self._model["base_url"], key, self._timeout, neutral | arguments)
            receipt.was_turned_away = response.was_turned_away
            body = completion = None
            with suppress(ValueError, RecursionError):
                body = json.loads(response.body)
                completion = Completion.model_validate(body) if response.status == 200 else None
            usage = self._without_key(reported_usage(body))
            if usage.input_tokens is not None or usage.output_tokens is not None:
                receipt.reply = usage
            if completion and not completion.failed:
                receipt.reply = self._without_key(completion.reply(request.scored, usage))
                return receipt.reply
        if self._drops_a_setting(response, neutral):
            return self._try(request)
        raise server_errors.failure(response, key, self._key_name or "OPENAI_API_KEY")

    def _arguments(self, request: Request) -> dict[str, Any]:
        """Only what the user set or the method needs, because some models refuse even a default value."""
        model = self._model
        arguments = {"model": model["model"], "messages": list(request.messages), **model["sent"]}
        if request.temperature is not None:
            arguments["temperature"] = request.temperature
        if request.schema and model["schema"]:
            shape = {"name": "decision", "strict": True, "schema": request.schema}
            arguments["response_format"] = {"type": "json_schema", "json_schema": shape}
        if request.scored:
            arguments |= self._lengths(scored=True)
            arguments |= {"logprobs": True, "top_logprobs": model.get("top_logprobs", 20)}
        if request.messages[-1]["role"] == "assistant":
            arguments |= remote.PREFILL
        arguments |= model.get("extra_body", {})
        return arguments

    def _neutral_sampling(self, request: Request) -> dict[str, Any]:
        return {} if self._host == _OPENAI else super()._neutral_sampling(request)
