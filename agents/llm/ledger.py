"""The account of a run's model calls: each is checked against the budget, counted and recorded."""

import threading
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from regret_envs.agents.llm import tokens
from regret_envs.agents.llm.backend import Reply
from regret_envs.agents.llm.budget import Budget, Order
from regret_envs.agents.llm.cache import ReplyCache
from regret_envs.errors import AgentStopped
from regret_envs.store.spending import Amounts, SpendingLog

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


@dataclass
class Receipt:
    """What a back end has learned of one call.

    Attributes:
        reply: what came back, whether or not it can be used. It may hold token counts alone.
        was_turned_away: whether the server declined the request before any model saw it.
    """

    reply: Reply | None = None
    was_turned_away: bool = False


class RequestWatcher(Protocol):
    """Told of each request, cached or not. It may stop the agent before one."""

    def before(self, order: Order) -> None: ...
    def after(self, account: Account, order: Order, reply: Reply) -> None: ...


class Ledger:
    """Shared by all the metered agents of a run, across its threads.

    Attributes:
        log: where each charge is written as it happens, if anywhere.
        totals: the amounts of `SPENDING` so far. `cost` is absent until a model with a price has answered.
        servers: what the run has found out about each model on each server.
        warned_hosts: the hosts of which the user was told that they get OPENAI_API_KEY.
    """

    def __init__(
        self, folder: Path | None = None, max_calls: int | None = None, max_cost: float | None = None
    ) -> None:
        self.cache, self.budget = ReplyCache(folder), Budget(max_calls, max_cost)
        self.log: SpendingLog | None = None
        self.watcher: RequestWatcher | None = None
        self.is_over = False
        self.totals = defaultdict[str, float](int)
        self.servers: dict[tuple[str | None, str], Any] = {}
        self.warned_hosts: set[str | None] = set()
        self._lock = threading.Lock()

    def __deepcopy__(self, memo: dict[int, Any]) -> "Ledger":
        return self  # copies of an agent spend from one budget

    def __reduce__(self) -> tuple[Any, ...]:
        return Ledger, (self.cache.folder, self.budget.max_calls, self.budget.max_cost)

    @property
    def calls(self) -> int:
        return self.budget.calls

    @contextmanager
    def call(self, order: Order) -> Iterator[Receipt]:
        """Send one request in this block, and fill in the receipt. Stops the agent if the budget is spent.

        The call is first recorded as one of unknown cost. It stays so if no usage comes, or if we are killed.
        """
        set_aside, receipt = self.budget.take(order), Receipt()
        was_sent, cost = False, 0.0
        try:
            self._charge((None, _unknown_cost(1)))
            was_sent = True
            try:
                yield receipt
            except NotSent:
                was_sent = False
                self._charge((None, _unknown_cost(-1)))
                raise
            finally:
                cost = self._close(order, receipt, set_aside) if was_sent else 0.0
        finally:
            self.budget.settle(order, set_aside, cost, was_sent, receipt.reply)

    def watched(self, order: Order, get_reply: Callable[[], Reply]) -> Reply:
        if self.watcher is None:
            return get_reply()
        self.watcher.before(order)
        self.watcher.after(_ACCOUNT.get(), order, reply := get_reply())
        return reply

    def count_cached(self, order: Order, reply: Reply) -> None:
        sent, received = tokens.used(order.request, reply)
        self.budget.observe(order, sent, received)
        amounts: Amounts = {"cached_calls": 1, "cached_input_tokens": sent, "cached_output_tokens": received}
        self._charge((reply.model, amounts | ({"cost": 0.0} if order.price else {})))

    def _close(self, order: Order, receipt: Receipt, set_aside: float) -> float:
        """Record what a call brought. Returns what it counts against `--max-cost`."""
        if (reply := receipt.reply) is None:
            return 0.0 if receipt.was_turned_away else set_aside
        sent, received = tokens.used(order.request, reply)
        is_estimate = reply.input_tokens is None or reply.output_tokens is None
        reused = min(reply.cached_input_tokens or 0, sent)
        amounts: Amounts = {
            "paid_calls": 1,
            "paid_input_tokens": sent,
            "paid_output_tokens": received,
            "provider_cached_tokens": reused,
        }
        if is_estimate:
            amounts |= {"estimated_calls": 1, "unknown_cost_calls": 1}
        if order.price:
            amounts["cost"] = order.price.cost(sent, received, reused)
        self._charge((None, _unknown_cost(-1)), (reply.model, amounts))
        # An estimate may be too low, and a true limit must allow for that.
        return set_aside if is_estimate and order.most_output is not None else amounts.get("cost", 0.0)

    def _charge(self, *by_model: tuple[str | None, Amounts]) -> None:
        try:
            if self.log:
                self.log.add(*_ACCOUNT.get(), by_model)
        except OSError as error:
            raise AgentStopped(f"spending cannot be recorded, so no more is spent: {error}") from None
        with self._lock:
            for name, amount in (item for _, amounts in by_model for item in amounts.items()):
                self.totals[name] += amount


def _unknown_cost(calls: int) -> Amounts:
    return {"paid_calls": calls, "unknown_cost_calls": calls}
