"""The cache of replies, the count of calls, tokens and cost, and the limits on them."""

import threading
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from copy import deepcopy
from pathlib import Path
from typing import Any

from regret_envs import _interrupts
from regret_envs.agents.llm import tokens
from regret_envs.agents.llm.backend import Backend, Price, Reply, Request
from regret_envs.agents.llm.cache import CacheKey, ReplyCache
from regret_envs.errors import AgentStopped

Account = tuple[str, int]  # a cell's key, and a seat
_ACCOUNT = ContextVar[Account]("account", default=("", 0))


@contextmanager
def charged_to(account: Account) -> Iterator[None]:
    """Count calls in this block to `account`. One model may play in many cells at once, a thread for each."""
    earlier = _ACCOUNT.set(account)
    try:
        yield
    finally:
        _ACCOUNT.reset(earlier)


class NotSent(Exception):
    """A request did not reach the server, and so is not counted."""


class Ledger:
    """Shared by all the metered agents of a run, across its threads.

    Attributes:
        calls: the requests sent, retries included.
        in_flight: the requests that are waiting for an answer.
        totals: the amounts of `SPENDING` so far. `cost` is absent until a model with a price is called.
        servers: what the run has found out about each model on each server.
        warned_hosts: the hosts of which the user was told that they get OPENAI_API_KEY.
    """

    def __init__(
        self, folder: Path | None = None, max_calls: int | None = None, max_cost: float | None = None
    ) -> None:
        self.cache, self._max_calls, self._max_cost = ReplyCache(folder), max_calls, max_cost
        self.is_over = False
        self.calls = self.in_flight = 0
        self.totals = defaultdict[str, float](int)
        self._accounts: dict[str, dict[int, dict[str, float]]] = {}
        self._changed: set[str] = set()
        self._reserved = 0.0  # what the calls under way are expected to cost
        self._longest: dict[Price, int] = {}  # the most tokens in a reply so far, at each price
        self.servers: dict[tuple[str | None, str], Any] = {}
        self.warned_hosts: set[str | None] = set()
        self._lock = threading.Lock()

    def __deepcopy__(self, memo: dict[int, Any]) -> "Ledger":
        return self  # copies of an agent spend from one budget

    def __reduce__(self) -> tuple[Any, ...]:
        return Ledger, (self.cache.folder, self._max_calls, self._max_cost)

    @contextmanager
    def call(self) -> Iterator[None]:
        """Count the request that is sent in this block, or stop the agent if `max_calls` is reached."""
        _interrupts.check()
        with self._lock:
            if self._max_calls is not None and self.calls >= self._max_calls:
                raise AgentStopped(
                    f"--max-calls {self._max_calls} is spent; the same command goes on from here"
                )
            self.calls, self.in_flight = self.calls + 1, self.in_flight + 1
        was_sent = True
        try:
            yield
        except NotSent:
            was_sent = False
            raise
        finally:
            with self._lock:
                self.in_flight -= 1
                if not was_sent:
                    self.calls -= 1
            self._charge(paid_calls=int(was_sent))

    @contextmanager
    def reserve_cost(self, request: Request, price: Price | None) -> Iterator[None]:
        """Hold back the expected cost of a call during this block, or stop the agent if it is too much.

        The reply is expected to be as long as the longest so far.
        """
        expected = 0.0
        if price and self._max_cost is not None:
            output = max(tokens.output_tokens(request), self._longest.get(price, 0))
            expected = price.cost(tokens.input_tokens(request), output)
        with self._lock:
            spent = self.totals.get("cost", 0.0) + self._reserved
            if expected and self._max_cost is not None and spent + expected > self._max_cost:
                raise AgentStopped(
                    f"--max-cost {self._max_cost:g} is spent; the same command goes on from here"
                )
            self._reserved += expected
        try:
            yield
        finally:
            with self._lock:
                self._reserved -= expected

    def count(self, request: Request, reply: Reply, price: Price | None, is_cached: bool) -> None:
        sent, received = reply.input_tokens, reply.output_tokens
        is_estimate = sent is None or received is None
        sent = tokens.input_tokens(request) if sent is None else sent
        received = tokens.tokens_in(reply.text + (reply.reasoning or "")) if received is None else received
        if is_cached:
            self._charge(cached_calls=1, cached_input_tokens=sent, cached_output_tokens=received)
        else:
            self._charge(paid_input_tokens=sent, paid_output_tokens=received, estimated_calls=is_estimate)
        if price:
            self._charge(cost=0.0 if is_cached else price.cost(sent, received))
            self._longest[price] = max(received, self._longest.get(price, 0))

    def changed_accounts(self) -> dict[str, dict[int, dict[str, float]]]:
        """The totals by cell and seat, for the cells whose totals changed since the last call."""
        with self._lock:
            changed, self._changed = self._changed - {""}, set()
            return {cell: deepcopy(self._accounts[cell]) for cell in changed}

    def _charge(self, **amounts: float) -> None:
        cell, seat = _ACCOUNT.get()
        with self._lock:
            account = self._accounts.setdefault(cell, {}).setdefault(seat, defaultdict(int))
            self._changed.add(cell)
            for name, amount in amounts.items():
                account[name] += amount
                self.totals[name] += amount


class Metered(Backend):
    """A back end whose replies are cached. A subclass makes each request within `ledger.call()`."""

    def __init__(self, cache: str | None) -> None:
        self._own_ledger = self._run_ledger = Ledger(None if cache is None else Path(cache))

    @property
    def ledger(self) -> Ledger:
        """The run's ledger while the run or any of its threads goes on, and after that its own again."""
        return (
            self._own_ledger
            if self._run_ledger.is_over and not _interrupts.is_in_a_run()
            else self._run_ledger
        )

    def join(self, ledger: Ledger) -> None:
        if self._own_ledger.cache.folder is not None:
            raise ValueError("a run has one cache for all its agents: use --cache in place of cache=")
        self._run_ledger = ledger

    def ask(self, requests: Sequence[Request]) -> list[Reply]:
        return [self._reply(request) for request in requests]

    def forget(self, requests: Sequence[Request]) -> bool:
        return self.ledger.cache.forget(map(self._cache_key, requests))

    def _reply(self, request: Request) -> Reply:
        ledger, key = self.ledger, self._cache_key(request)
        if reply := ledger.cache.get(key):
            ledger.count(request, reply, self.price, is_cached=True)
            return reply
        # A reply that is paid for is stored before any interrupt.
        with _interrupts.interruptible(False), ledger.reserve_cost(request, self.price):
            reply = self._call(request)
            ledger.count(request, reply, self.price, is_cached=False)
            ledger.cache.put(key, reply)
        return reply

    def _cache_key(self, request: Request) -> CacheKey:
        raise NotImplementedError

    def _call(self, request: Request) -> Reply:
        raise NotImplementedError
