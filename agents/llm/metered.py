"""What all paid back ends share: each reply is bought once, within the budget, and then cached."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path

from regret_envs import _interrupts
from regret_envs.agents.llm.backend import Backend, Reply, Request
from regret_envs.agents.llm.budget import Order
from regret_envs.agents.llm.cache import CacheKey, ReplyCache
from regret_envs.agents.llm.ledger import Ledger, Receipt


class MeteredBackend(Backend):
    """A subclass sends each request within `_paying_for`."""

    is_batched = False

    def __init__(self, cache: str | None) -> None:
        self._own_ledger = self._run_ledger = Ledger(None if cache is None else Path(cache))

    @property
    def ledger(self) -> Ledger:
        """The run's ledger while the run or any of its threads goes on, and after that its own again."""
        has_left = self._run_ledger.is_over and not _interrupts.is_in_a_run()
        return self._own_ledger if has_left else self._run_ledger

    @property
    def cache(self) -> ReplyCache:
        """An object that was made with a cache of its own keeps that in a run."""
        return self._own_ledger.cache if self._own_ledger.cache.folder else self.ledger.cache

    def join(self, ledger: Ledger) -> None:
        self._run_ledger = ledger

    def join_as_a_spec(self, ledger: Ledger) -> None:
        if self._own_ledger.cache.folder is not None:
            raise ValueError("a run has one cache for all its agents: use --cache in place of cache=")
        self.join(ledger)

    def ask(self, requests: Sequence[Request]) -> list[Reply]:
        return [self.ledger.watched(self._order(each), partial(self._reply, each)) for each in requests]

    def forget(self, requests: Sequence[Request]) -> bool:
        return self.cache.forget(map(self._cache_key, requests))

    def why_unbounded(self, scored: bool) -> str | None:
        """Why a reply may have any length, or None if `max_tokens` or `scored_tokens` bounds it."""
        raise NotImplementedError

    def _reply(self, request: Request) -> Reply:
        cache, key = self.cache, self._cache_key(request)
        if not (reply := cache.get(key)):
            # A reply that is paid for is stored before any interrupt.
            with _interrupts.interruptible(False), cache.claim(key):
                if not (reply := cache.get(key)):  # another episode may have bought it while we waited
                    cache.put(key, reply := self._call(request))
                    return reply
        self.ledger.count_cached(self._order(request), reply)
        return reply

    def _paying_for(self, request: Request) -> AbstractContextManager[Receipt]:
        return self.ledger.call(self._order(request))

    def _order(self, request: Request) -> Order:
        most = None if self.why_unbounded(request.scored) else self._most_output(request.scored)
        return Order(request, repr(self._cache_key(request).model), self.price, most, self.is_batched)

    def _most_output(self, scored: bool) -> int | None:
        return self.scored_tokens if scored else self.max_tokens

    def _cache_key(self, request: Request) -> CacheKey:
        raise NotImplementedError

    def _call(self, request: Request) -> Reply:
        raise NotImplementedError
