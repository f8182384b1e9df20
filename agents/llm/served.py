"""Hosted and served models, through the official OpenAI SDK."""

import json
import os
import re
import warnings
from dataclasses import dataclass, field, replace
from typing import Any
from urllib.parse import urlsplit

from pydantic import ValidationError

from regret_envs import _interrupts, limits
from regret_envs._checks import real, whole
from regret_envs.agents.llm import server_errors, transport
from regret_envs.agents.llm.agent import LanguageAgent
from regret_envs.agents.llm.backend import Price, Reply, Request
from regret_envs.agents.llm.cache import CacheKey
from regret_envs.agents.llm.completions import Completion
from regret_envs.agents.llm.labels import answers_in_numbers
from regret_envs.agents.llm.ledger import Ledger, Metered, NotSent
from regret_envs.agents.llm.options import ModelOptions
from regret_envs.agents.llm.server_errors import TransientError
from regret_envs.agents.llm.truncation import PromptCounts
from regret_envs.errors import AgentStopped, EpisodeFailed
from regret_envs.policy import Setting
from regret_envs.specs.options import passes_on

_OPENAI = "api.openai.com"
# llama.cpp, vLLM and others narrow the distribution unless they are told not to. OpenAI does not.
_NEUTRAL_SAMPLING = {
    "temperature": 1.0,
    "top_p": 1.0,
    "top_k": -1,
    "min_p": 0.0,
    "repeat_penalty": 1.0,
    "repetition_penalty": 1.0,
}
_PREFILL = {"continue_final_message": True, "add_generation_prompt": False}
_RESERVED_FIELDS = ("model", "messages", "stream", "n")
_LONGEST_WAIT = 300.0
_TOKENS_FOR_A_LABEL = 16  # only the first is read, but some servers refuse to give fewer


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
    base_url = base_url or os.environ.get("OPENAI_BASE_URL")
    address = urlsplit(base_url or "https://default")
    if address.scheme not in ("http", "https") or not address.hostname:
        raise ValueError("base_url must start with http:// or https://, as in http://127.0.0.1:8080/v1")
    # Specs are stored with the results, so they may hold no secret.
    if address.username or address.password or address.query:
        raise ValueError(
            "base_url may hold no user, password or query: put the key in an environment variable"
        )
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
    if options.get("method") == "logprobs" and answers_in_numbers(setting.side):
        options.setdefault("labels", ["neutral"])  # a server shows one token, and "100" may be three
    model: dict[str, Any] = {"model": target, "base_url": base_url, "schema": schema, "sent": sent}
    # These join the cache's key only where they are set, so that older replies are still found.
    if whole(top_logprobs, "top_logprobs", 1, 1000) != 20:
        model["top_logprobs"] = top_logprobs
    if extra_body is not None:
        model["extra_body"] = _extra_body(extra_body)
    timeout, retries = real(timeout, "timeout", 1e-3, 86_400), whole(retries, "retries", 0, 100)
    backend = _ServedBackend(model, api_key_env, timeout, retries, cache)
    backend.price, backend.max_tokens = Price.of(price), max_completion_tokens or max_tokens
    backend.scored_tokens = min(backend.max_tokens or 1, _TOKENS_FOR_A_LABEL)
    if setting.ledger:
        Metered.join(backend, setting.ledger)  # unlike `backend.join`, this refuses `cache=` in a run's spec
    agent = LanguageAgent(
        backend,
        ModelOptions(**options),
        concurrency=whole(concurrency, "concurrency", 1, 1024),
    )
    if top_logprobs != 20:
        agent.given_options.add("top_logprobs")
    return agent.seated(setting)


def _extra_body(text: str) -> dict[str, Any]:
    try:
        body = json.loads(text)
    except (ValueError, RecursionError):
        body = None
    if not isinstance(body, dict):
        raise ValueError("""extra_body must be a JSON object in quotes, as in extra_body='{"top_k": 20}'""")
    if ours := body.keys() & _RESERVED_FIELDS:
        raise ValueError(f"extra_body cannot set {min(ours)}")
    return body


@dataclass
class _ServerState:
    """What a run has found out about one model on one server."""

    refused: set[str] = field(default_factory=set)  # settings of `_NEUTRAL_SAMPLING`
    counts: PromptCounts = field(default_factory=PromptCounts)


class _ServedBackend(Metered):
    """`model` holds all the settings that can change a reply, and so is part of the cache's key."""

    def __init__(
        self, model: dict[str, Any], key_name: str | None, timeout: float, retries: int, cache: str | None
    ) -> None:
        super().__init__(cache)
        self._model, self._key_name, self._timeout, self._retries = model, key_name, timeout, retries
        self._host = urlsplit(model["base_url"] or f"https://{_OPENAI}").hostname

    def join(self, ledger: Ledger) -> None:
        """An object that was made with a cache of its own keeps that."""
        if self._own_ledger.cache.folder is None:
            super().join(ledger)

    def prepare(self) -> None:
        sends_the_usual_key = self._key() != "none" and self._key_name is None
        if sends_the_usual_key and self._host != _OPENAI and self._host not in self.ledger.warned_hosts:
            self.ledger.warned_hosts.add(self._host)
            warnings.warn(
                f"the key in OPENAI_API_KEY is sent to {self._host}. To send another, add api_key_env=NAME",
                stacklevel=1,
            )

    def _cache_key(self, request: Request) -> CacheKey:
        return CacheKey(self._model, request)

    @property
    def _server_state(self) -> _ServerState:
        server = self._model["base_url"], self._model["model"]
        state: _ServerState = self.ledger.servers.setdefault(server, _ServerState())
        return state

    def _key(self) -> str:
        name = self._key_name or "OPENAI_API_KEY"
        key = os.environ.get(name, "").strip()
        if not key and (self._key_name or not self._model["base_url"]):
            raise AgentStopped(f"the environment variable {name} must hold the API key")
        if not (key.isascii() and key.isprintable()):
            raise AgentStopped(f"the environment variable {name} holds characters that no API key has")
        return key or "none"

    def _call(self, request: Request) -> Reply:
        """Transient errors are retried. If they persist, the episode fails, and a resumed run replays it."""
        for retry in range(self._retries + 1):
            delay = None
            try:
                return self._try(request)
            except NotSent:
                fault: Exception = AgentStopped(
                    f"cannot connect to {self._model['base_url'] or 'OpenAI'}: check base_url"
                )
            except (TransientError, transport.ResponseLost) as error:
                fault = EpisodeFailed(f"in {retry + 1} tries, {error}")
                delay = error.delay if isinstance(error, TransientError) else None
            if (delay or 0) > _LONGEST_WAIT:
                raise AgentStopped(
                    f"the server asks us to wait {delay:,.0f} seconds; the same command goes on then: {fault}"
                )
            if retry < self._retries:
                _interrupts.sleep(min(0.5 * 2**retry, 8.0) if delay is None else delay)
        raise fault

    def _try(self, request: Request) -> Reply:
        arguments, neutral = self._arguments(request)
        try:
            with self.ledger.call():
                response = transport.post(
                    self._model["base_url"], self._key(), self._timeout, neutral | arguments
                )
        except transport.ResponseTooLarge:
            raise EpisodeFailed(
                f"the server's answer is larger than the limit of {limits.RESPONSE_BYTES:,} bytes"
            ) from None
        if response.status in (400, 422) and (named := {name for name in neutral if name in response.body}):
            self._server_state.refused |= named  # the user did not ask for these, so they can be left out
            return self._try(request)
        try:
            completion = (
                Completion.model_validate(json.loads(response.body)) if response.status == 200 else None
            )
        except (ValidationError, ValueError, RecursionError):
            completion = None
        if completion is None or completion.failed:
            raise server_errors.failure(response, self._key(), self._key_name or "OPENAI_API_KEY")
        return self._checked(completion, request)

    def _arguments(self, request: Request) -> tuple[dict[str, Any], dict[str, Any]]:
        """The request's fields, and apart from them the neutral sampling settings, which a server may refuse.

        Only what the user set or the method needs is sent, because some models refuse even a default value.
        """
        model = self._model
        arguments = {"model": model["model"], "messages": list(request.messages), **model["sent"]}
        if request.temperature is not None:
            arguments["temperature"] = request.temperature
        if request.schema and model["schema"]:
            shape = {"name": "decision", "strict": True, "schema": request.schema}
            arguments["response_format"] = {"type": "json_schema", "json_schema": shape}
        if request.scored:
            limit = "max_completion_tokens" if "max_completion_tokens" in arguments else "max_tokens"
            arguments[limit] = min(arguments.get(limit, 1), _TOKENS_FOR_A_LABEL)
            arguments |= {"logprobs": True, "top_logprobs": model.get("top_logprobs", 20)}
        if request.messages[-1]["role"] == "assistant":
            arguments |= _PREFILL
        arguments |= model.get("extra_body", {})
        is_a_sample = request.labels and not request.scored and self._host != _OPENAI
        left_out = self._server_state.refused | arguments.keys()
        return arguments, {
            name: value for name, value in _NEUTRAL_SAMPLING.items() if is_a_sample and name not in left_out
        }

    def _checked(self, completion: Completion, request: Request) -> Reply:
        reply = completion.reply(request.scored)
        if request.scored and not reply.refused and not completion.has_logprobs:
            raise AgentStopped("the server gave no log-probabilities: use method=stated or method=sampled")
        characters = sum(len(message["content"]) for message in request.messages)
        if self._server_state.counts.shows_a_cut(characters, reply.input_tokens):
            raise AgentStopped(
                f"the server counted {reply.input_tokens:,} tokens in a prompt of {characters:,} characters, "
                "so it seems to have cut the prompt: "
                "give it a larger context, or shorten the history with window="
            )
        texts = {name: getattr(reply, name) for name in ("text", "reasoning", "model", "fingerprint")}
        hidden: Any = {
            name: text and server_errors.without_key(text, self._key()) for name, text in texts.items()
        }
        return replace(reply, **hidden)
