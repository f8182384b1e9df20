"""Functions that are asynchronous, or that count their own tokens."""

import asyncio

import numpy as np
import pytest
from support.chat_server import GOOD
from support.common import played, view_after

from regret_envs.agents import ChatAgent, Reply


def test_async_calls_overlap_on_one_loop():
    loops, together = set(), asyncio.Barrier(4)

    async def model(messages):
        loops.add(asyncio.get_running_loop())
        await asyncio.wait_for(together.wait(), 60)
        return GOOD

    results = played(agents=ChatAgent(model, concurrency=4), episodes=4, rounds=2)
    assert (len(results.rounds), len(loops)) == (8, 1)


def test_an_async_function_plays_where_a_loop_is_running_and_its_errors_come_out():
    async def model(messages, temperature):
        return {0: GOOD}[temperature]

    async def notebook(temperature):
        return ChatAgent(model, temperature=temperature).act(view_after())

    assert asyncio.run(notebook(0)).policy.tolist() == [0.25, 0.75]
    with pytest.raises(KeyError):
        asyncio.run(notebook(1))


def test_a_reply_gives_real_counts_and_cached_input_has_its_own_price():
    def model(messages):
        return Reply(GOOD, input_tokens=np.int64(310), output_tokens=12, cached_input_tokens=300)

    for out, price, cost in (("two", [1000, 2000], 0.334), ("three", [1000, 2000, 100], 0.064)):
        row = played(out, agents=ChatAgent(model, price=price), episodes=1, rounds=1).summary.iloc[0]
        assert (row.input_tokens, row.paid_output_tokens, row.unknown_cost_calls) == (310, 12, 0)
        assert row.cost == pytest.approx(cost)


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (None, "must return text"),
        (Reply(None), "must return text"),
        (Reply(GOOD, input_tokens=-1), "input_tokens"),
        (Reply(GOOD, output_tokens="many"), "output_tokens"),
        (Reply(GOOD, 310, 12), "bad tokens"),
    ],
)
def test_a_bad_answer_is_named(answer, message):
    with pytest.raises(ValueError, match=message):
        ChatAgent(lambda messages: answer).act(view_after())


def test_prices_in_another_order_are_refused():
    with pytest.raises(ValueError, match="third price is for cached input"):
        ChatAgent(str, price=[1, 0.1, 4])
