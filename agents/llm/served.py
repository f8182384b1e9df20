"""Hosted and served models, through the official OpenAI SDK."""

import math
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any
from urllib.parse import urlsplit

import openai

from regret_envs._checks import real, whole
from regret_envs.agents.llm.agent import LanguageAgent
from regret_envs.agents.llm.backend import Reply, Request
from regret_envs.agents.llm.ledger import Ledger, ledger_for
from regret_envs.agents.llm.options import Options
from regret_envs.agents.llm.prompts import answers_in_numbers
from regret_envs.errors import AgentStopped, EpisodeFailed
from regret_envs.policy import Setting
from regret_envs.specs.options import passes_on

_SENTINEL = -9999.0  # OpenAI's log-probability for "too unlikely to report"
_QUOTA = "insufficient_quota"
# What to change when a server's refusal mentions one of these.
_REMEDIES = {
    r"context.{0,20}(length|size|window)|too long": "shorten the history with window=",
    "logprobs": "use method=stated or method=sampled",
    "temperature": "remove temperature=, or the experiment's temperatures",
    "response_format|json_schema": "add schema=false",
    "max_tokens|max_completion_tokens": "use the other of max_tokens= and max_completion_tokens=",
    "reasoning_effort": "remove reasoning_effort=",
}


@passes_on(Options)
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
    limits = {"max_tokens": max_tokens, "max_completion_tokens": max_completion_tokens}
    sent: dict[str, Any] = {
        name: whole(size, name, 1, 10**7) for name, size in limits.items() if size is not None
    }
    if reasoning_effort is not None:
        sent["reasoning_effort"] = reasoning_effort
    if options.get("method") == "logprobs" and answers_in_numbers(setting.side):
        options.setdefault("labels", ["neutral"])  # a server shows one token, and "100" may be three
    backend = _Served(
        {"model": target, "base_url": base_url, "schema": schema, "sent": sent},
        api_key_env,
        real(timeout, "timeout", 1e-3, 86_400),
        whole(retries, "retries", 0, 100),
        ledger_for(setting.ledger, cache),
    )
    options.setdefault("method", "stated")
    agent = LanguageAgent(
        backend,
        Options(**options),
        concurrency=whole(concurrency, "concurrency", 1, 1024),
    )
    return agent.seated(setting)


@dataclass
class _Served:
    model: dict[str, Any]  # all that shapes a reply beside the request, and so part of the cache's key
    key_name: str | None
    timeout: float
    retries: int
    ledger: Ledger
    stopped: str | None = field(default=None, init=False)

    def prepare(self) -> None:
        self._key()

    def ask(self, requests: Sequence[Request]) -> list[Reply]:
        return [self.ledger.reply(self.model, request, self._call) for request in requests]

    def _key(self) -> str:
        name = self.key_name or "OPENAI_API_KEY"
        key = os.environ.get(name, "").strip()
        if not key and (self.key_name or not self.model["base_url"]):
            raise AgentStopped(f"the environment variable {name} must hold the API key")
        if not (key.isascii() and key.isprintable()):
            raise AgentStopped(f"the environment variable {name} holds characters that no API key has")
        return key or "none"

    def _without_key(self, text: str) -> str:
        key = self._key()
        return text.replace(key, "[key]") if len(key) >= 8 else text

    def _call(self, request: Request) -> Reply:
        if self.stopped:  # another thread met it first
            raise AgentStopped(self.stopped)
        client = _client(self.model["base_url"], self._key(), self.timeout, self.retries)
        try:
            return self._reply(client.chat.completions.create(**self._arguments(request)), request)
        except (openai.OpenAIError, ValueError) as error:
            failure = self._failure(error)
        self.stopped = str(failure) if isinstance(failure, AgentStopped) else self.stopped
        raise failure  # out here, the SDK's error, which may quote the key, is not attached

    def _arguments(self, request: Request) -> dict[str, Any]:
        """Only what the user set and what the method needs: some models refuse even a default."""
        arguments = {"model": self.model["model"], "messages": list(request.messages), **self.model["sent"]}
        if request.temperature is not None:
            arguments["temperature"] = request.temperature
        if request.schema and self.model["schema"]:
            shape = {"name": "decision", "strict": True, "schema": request.schema}
            arguments["response_format"] = {"type": "json_schema", "json_schema": shape}
        if request.scored:
            limit = "max_completion_tokens" if "max_completion_tokens" in arguments else "max_tokens"
            arguments |= {"logprobs": True, "top_logprobs": 20, limit: 1}
        return arguments

    def _reply(self, completion: Any, request: Request) -> Reply:
        if not getattr(completion, "choices", None) or completion.choices[0].message is None:
            raise ValueError(getattr(completion, "error", None) or completion)
        choice, usage = completion.choices[0], completion.usage
        refusal = getattr(choice.message, "refusal", None)
        refused = bool(refusal) or choice.finish_reason == "content_filter"
        tokens: dict[str, float] = {}
        if request.scored and not refused:
            if choice.logprobs is None:
                raise AgentStopped(f"the server gave no log-probabilities: {_REMEDIES['logprobs']}")
            for top in (choice.logprobs.content[0].top_logprobs or ()) if choice.logprobs.content else ():
                if top.logprob is not None and top.logprob > _SENTINEL:
                    tokens[top.token] = tokens.get(top.token, 0.0) + math.exp(min(top.logprob, 0.0))
        return Reply(
            self._without_key(str(refusal or choice.message.content or "")),
            tokens,
            cut_off=choice.finish_reason == "length" and not request.scored,
            refused=refused,
            input_tokens=getattr(usage, "prompt_tokens", None),
            output_tokens=getattr(usage, "completion_tokens", None),
        )

    def _failure(self, error: Exception) -> Exception:
        """What may pass fails the episode, which a resume tries again. What cannot stops the agent."""
        status = getattr(error, "status_code", 0)
        whole_text = error.response.text if isinstance(error, openai.APIStatusError) else str(error)
        said = " ".join(self._without_key(whole_text).split())[:400]
        if isinstance(error, openai.APITimeoutError):
            return EpisodeFailed(
                f"no answer within timeout={self.timeout:g} seconds, in {self.retries + 1} tries"
            )
        if isinstance(error, openai.APIConnectionError):
            if type(error.__cause__).__name__ == "ConnectError":
                return AgentStopped(f"cannot connect to {self.model['base_url'] or 'OpenAI'}: check base_url")
            return EpisodeFailed(f"the connection was dropped, in {self.retries + 1} tries")
        if _QUOTA in whole_text or status == 402:
            return AgentStopped(f"the account's quota is spent: {said}")
        if status in (401, 403):  # such a message often quotes a part of the key
            return AgentStopped(
                f"the server refused the key in {self.key_name or 'OPENAI_API_KEY'} (status {status})"
            )
        if not status:
            return EpisodeFailed(f"the server's answer is no chat completion; check base_url: {said}")
        if status in (408, 409, 429) or status >= 500:
            return EpisodeFailed(f"the server gave status {status} in {self.retries + 1} tries: {said}")
        remedies = (remedy for words, remedy in _REMEDIES.items() if re.search(words, said, re.IGNORECASE))
        return AgentStopped(
            f"the server refused the request; {next(remedies, 'check the model and base_url')}: {said}"
        )


@lru_cache(maxsize=8)
def _client(base_url: str | None, key: str, timeout: float, retries: int) -> openai.OpenAI:
    http = openai.DefaultHttpxClient(event_hooks={"response": [_never_retry_a_spent_quota]})
    return openai.OpenAI(
        base_url=base_url, api_key=key, timeout=timeout, max_retries=retries, http_client=http
    )


def _never_retry_a_spent_quota(response: Any) -> None:
    """It comes as a 429, like a rate limit. The SDK obeys this header."""
    if response.status_code == 429 and _QUOTA.encode() in response.read():
        response.headers["x-should-retry"] = "false"
