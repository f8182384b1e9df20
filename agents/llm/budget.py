"""`--max-calls` and `--max-cost`: whether the next call may be sent."""

import threading
import warnings
from collections import Counter
from typing import NamedTuple

from regret_envs import _interrupts
from regret_envs.agents.llm import tokens
from regret_envs.agents.llm.backend import Price, Reply, Request
from regret_envs.errors import AgentStopped


class Order(NamedTuple):
    """A request, with all that decides what it may cost.

    Attributes:
        model: text that tells this model and its settings from the others of the run.
        most_output: the most tokens that the reply can have, thinking included, or None without a bound.
        is_batched: whether it waits for others to be sent with it, and for hours to be answered.
    """

    request: Request
    model: str
    price: Price | None
    most_output: int | None
    is_batched: bool = False


class Budget:
    """Before a call is sent, the most that it can cost is set aside. Its real cost then takes that place.

    Where a reply has no bound, we can only set aside the cost of the longest reply so far.

    Attributes:
        calls: the requests sent, retries included.
    """

    def __init__(self, max_calls: int | None, max_cost: float | None) -> None:
        self.max_calls, self.max_cost = max_calls, max_cost
        self.calls = 0
        self._spent = 0.0
        self._set_aside: list[float] = []
        self._in_flight = Counter[str]()
        self._longest: dict[tuple[str, bool], int] = {}  # by model, and whether the request was scored
        self._hidden_input = Counter[str]()  # the most by which a server's count has passed our bound
        self._changed = threading.Condition()

    @property
    def in_flight(self) -> int:
        return len(self._set_aside)

    def take(self, order: Order) -> float:
        """Count a call, and return what is set aside for it. Waits if calls under way may leave room."""
        with self._changed:
            while True:
                _interrupts.check()
                if self.max_calls is not None and self.calls >= self.max_calls:
                    raise AgentStopped(
                        f"--max-calls {self.max_calls} is spent; the same command goes on from here"
                    )
                amount = self._most_cost(order)
                if not amount or self._has_room(order, amount):
                    break
                self._changed.wait()
            self.calls += 1
            self._in_flight[order.model] += 1
            self._set_aside.append(amount)
        return amount

    def settle(
        self, order: Order, set_aside: float, cost: float, was_sent: bool, reply: Reply | None
    ) -> None:
        """In one step, or a call could learn that the first is back before its cost is counted."""
        with self._changed:
            self.calls -= not was_sent
            self._in_flight[order.model] -= 1
            self._set_aside.remove(set_aside)
            self._spent += cost
            self._changed.notify_all()
            if reply is not None:
                self.observe(order, *tokens.used(order.request, reply))

    def observe(self, order: Order, input_tokens: int, output_tokens: int) -> None:
        """Learn from the size of a reply. A server may not keep to our bounds."""
        if self.max_cost is None or not order.price:
            return
        with self._changed:
            longest = self._longest.get(_kind(order), 0)
            self._longest[_kind(order)] = max(longest, output_tokens)
            hidden = input_tokens - tokens.most_input_tokens(order.request)
            self._hidden_input[order.model] = max(self._hidden_input[order.model], hidden)
        if order.most_output is not None and longest <= order.most_output < output_tokens:
            warnings.warn(
                f"a server charged {output_tokens:,} tokens for a reply that was limited to "
                f"{order.most_output:,}, so --max-cost is no true limit for its model",
                stacklevel=1,
            )

    def _most_cost(self, order: Order) -> float:
        if self.max_cost is None or not order.price:
            return 0.0
        if order.most_output is None:
            sent, received = tokens.input_tokens(order.request), tokens.output_tokens(order.request)
        else:
            sent, received = tokens.most_input_tokens(order.request), order.most_output
        return order.price.cost(
            sent + self._hidden_input[order.model], max(received, self._longest.get(_kind(order), 0))
        )

    def _has_room(self, order: Order, amount: float) -> bool:
        """Stops the agent if there will never be room."""
        assert self.max_cost is not None
        if self._spent + amount > self.max_cost:
            advice = "the same command goes on from here" if amount <= self.max_cost else "raise it"
            raise AgentStopped(
                f"--max-cost {self.max_cost:g} is spent, as the next call may cost {amount:.2g}; {advice}"
            )
        # A model's first call goes alone: until it is back, we know nothing of what its server charges.
        if _kind(order) not in self._longest and self._in_flight[order.model] and not order.is_batched:
            return False
        return self._spent + sum(self._set_aside) + amount <= self.max_cost


def _kind(order: Order) -> tuple[str, bool]:
    return order.model, order.request.scored
