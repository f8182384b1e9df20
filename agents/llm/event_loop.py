"""Waiting for a coroutine from ordinary code."""

import asyncio
import os
import threading
from collections.abc import Awaitable
from functools import cache
from typing import TypeVar

Result = TypeVar("Result")
_lock = threading.Lock()


def awaited(awaitable: Awaitable[Result]) -> Result:
    """All calls share one loop, in a thread of its own.

    An asynchronous client belongs to the loop that first used it, and a notebook's own loop is busy.
    """

    async def wait() -> Result | BaseException:
        try:
            return await awaitable
        except (SystemExit, KeyboardInterrupt) as error:  # these would end the loop, and every call on it
            return error

    with _lock:
        loop = _loop(os.getpid())
    future = asyncio.run_coroutine_threadsafe(wait(), loop)
    try:
        result = future.result()
    finally:
        future.cancel()  # if we were interrupted
    if isinstance(result, SystemExit | KeyboardInterrupt):
        raise result
    return result  # type: ignore[return-value]


@cache
def _loop(process: int) -> asyncio.AbstractEventLoop:
    """A forked process has none of our threads, and so needs its own."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    return loop
