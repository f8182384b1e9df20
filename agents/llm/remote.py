"""What the back ends that ask a server share: the retries, and the checks on a reply before it is kept."""

from dataclasses import dataclass, field, replace
from typing import Any

from regret_envs import _interrupts
from regret_envs.agents.llm import server_errors
from regret_envs.agents.llm.backend import Reply, Request
from regret_envs.agents.llm.cache import CacheKey
from regret_envs.agents.llm.ledger import NotSent
from regret_envs.agents.llm.metered import MeteredBackend
from regret_envs.agents.llm.server_errors import TransientError
from regret_envs.agents.llm.truncation import PromptCounts
from regret_envs.errors import AgentStopped, EpisodeFailed

_LONGEST_WAIT = 300.0


@dataclass
class ServerState:
    """What a run has found out about one model on one server."""

    refused: set[str] = field(default_factory=set)  # the neutral sampling settings that it does not take
    counts: PromptCounts = field(default_factory=PromptCounts)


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
