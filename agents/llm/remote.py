"""What the back ends that ask a server share: their options, the retries, and the checks on a reply."""

import json
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from typing import Any
from urllib.parse import urlsplit

from regret_envs import _interrupts
from regret_envs._checks import whole
from regret_envs.agents.llm import server_errors
from regret_envs.agents.llm.agent import LanguageAgent
from regret_envs.agents.llm.backend import Reply, Request
from regret_envs.agents.llm.cache import CacheKey
from regret_envs.agents.llm.labels import answers_in_numbers
from regret_envs.agents.llm.ledger import NotSent
from regret_envs.agents.llm.metered import MeteredBackend
from regret_envs.agents.llm.options import ModelOptions
from regret_envs.agents.llm.server_errors import Response, TransientError
from regret_envs.agents.llm.truncation import PromptCounts
from regret_envs.errors import AgentStopped, EpisodeFailed
from regret_envs.policy import Setting

PREFILL = {"continue_final_message": True, "add_generation_prompt": False}
RESERVED_FIELDS = ("model", "messages", "stream", "n")
LENGTHS = ("max_tokens", "max_completion_tokens")
TOKENS_FOR_A_LABEL = 16  # only the first is read, but some servers refuse to give fewer
MOST_CONCURRENCY = 1024
XAI_THINKS_FREELY = "xAI does not count thinking against max_tokens"
# llama.cpp, vLLM and others narrow the distribution unless they are told not to. OpenAI does not.
_NEUTRAL_SAMPLING = {
    "temperature": 1.0,
    "top_p": 1.0,
    "top_k": -1,
    "min_p": 0.0,
    "repeat_penalty": 1.0,
    "repetition_penalty": 1.0,
}
_LONGEST_WAIT = 300.0


def checked_url(base_url: str | None) -> str | None:
    address = urlsplit(base_url or "https://default")
    if address.scheme not in ("http", "https") or not address.hostname:
        raise ValueError("base_url must start with http:// or https://, as in http://127.0.0.1:8080/v1")
    # Specs are stored with the results, so they may hold no secret.
    if address.username or address.password or address.query:
        raise ValueError(
            "base_url may hold no user, password or query: put the key in an environment variable"
        )
    return base_url


def json_object(text: str | None, option: str, reserved: Collection[str]) -> dict[str, Any]:
    try:
        fields = {} if text is None else json.loads(text)
    except (ValueError, RecursionError):
        fields = None
    if not isinstance(fields, dict):
        raise ValueError(f"""{option} must be a JSON object in quotes, as in {option}='{{"top_k": 20}}'""")
    if ours := fields.keys() & reserved:
        raise ValueError(f"{option} cannot set {min(ours)}")
    return fields


def seated_agent(
    backend: "RemoteBackend", setting: Setting, concurrency: int, options: dict[str, Any]
) -> LanguageAgent:
    if options.get("method") == "logprobs" and answers_in_numbers(setting.side):
        options.setdefault("labels", ["neutral"])  # a server shows one token, and "100" may be three
    if setting.ledger:
        backend.join_as_a_spec(setting.ledger)
    concurrency = whole(concurrency, "concurrency", 1, MOST_CONCURRENCY)
    agent = LanguageAgent(backend, ModelOptions(**options), concurrency=concurrency)
    if backend._model.get("top_logprobs", 20) != 20:
        agent.given_options.add("top_logprobs")
    return agent.seated(setting)


@dataclass
class ServerState:
    """What a run has found out about one model on one server."""

    refused: set[str] = field(default_factory=set)  # the neutral sampling settings that it does not take
    counts: PromptCounts = field(default_factory=PromptCounts)
    clients: dict[str, Any] = field(default_factory=dict)  # by their settings


class RemoteBackend(MeteredBackend):
    """`model` holds all the settings that can change a reply, and so is part of the cache's key."""

    def __init__(self, model: dict[str, Any], timeout: float, retries: int, cache: str | None) -> None:
        super().__init__(cache)
        self._model, self._timeout, self._retries = model, timeout, retries

    def _cache_key(self, request: Request) -> CacheKey:
        return CacheKey(self._model, request)

    @property
    def _server_state(self) -> ServerState:
        server = self._model["base_url"], self._model["model"]
        state: ServerState = self.ledger.servers.setdefault(server, ServerState())
        return state

    def _call(self, request: Request) -> Reply:
        """Transient errors are retried. If they persist, the episode fails, and a resumed run replays it."""
        for retry in range(self._retries + 1):
            delay = None
            try:
                return self._checked(self._try(request), request)
            except NotSent:
                fault: Exception = AgentStopped(
                    f"cannot connect to {self._model['base_url'] or 'the provider'}: check base_url"
                )
            except TransientError as error:
                fault, delay = EpisodeFailed(f"in {retry + 1} tries, {error}"), error.delay
            if (delay or 0) > _LONGEST_WAIT:
                raise AgentStopped(
                    f"the server asks us to wait {delay:,.0f} seconds; the same command goes on then: {fault}"
                )
            if retry < self._retries:
                _interrupts.sleep(min(0.5 * 2**retry, 8.0) if delay is None else delay)
        raise fault

    def _neutral_sampling(self, request: Request) -> dict[str, Any]:
        """The fields that make a server draw a label from the model's whole distribution."""
        if request.scored or not request.labels:
            return {}
        left_out = {*self._server_state.refused, *self._model["sent"], *self._model.get("extra_body", ())}
        if request.temperature is not None:
            left_out.add("temperature")
        return {name: value for name, value in _NEUTRAL_SAMPLING.items() if name not in left_out}

    def _drops_a_setting(self, response: Response, neutral: Collection[str]) -> bool:
        """Whether the server refused a neutral setting. The user did not ask for it, so it is left out."""
        named = {name for name in neutral if response.status in (400, 422) and name in response.body}
        self._server_state.refused |= named
        return bool(named)

    def _checked(self, reply: Reply, request: Request) -> Reply:
        prompt = "\n".join(message["content"] for message in request.messages)
        if self._server_state.counts.shows_a_cut(prompt, reply.input_tokens):
            raise AgentStopped(
                f"the server counted {reply.input_tokens:,} tokens in a prompt of {len(prompt):,} "
                "characters, so it seems to have cut the prompt: "
                "give it a larger context, or shorten the history with window="
            )
        return reply

    def _without_key(self, reply: Reply) -> Reply:
        texts = {name: getattr(reply, name) for name in ("text", "reasoning", "model", "fingerprint")}
        hidden: Any = {
            name: text and server_errors.without_key(text, self._key()) for name, text in texts.items()
        }
        return replace(reply, **hidden)

    def _key(self) -> str:
        raise NotImplementedError

    def _try(self, request: Request) -> Reply:
        """Send the request once."""
        raise NotImplementedError
