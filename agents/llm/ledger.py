"""Paying for each reply once: a cache on disk, and a budget of calls."""

import hashlib
import json
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from regret_envs import _interrupts
from regret_envs._files import write_atomically
from regret_envs.agents.llm.backend import Backend, Reply, Request
from regret_envs.errors import AgentStopped


class NotSent(Exception):
    """A request did not reach the server, and so is not counted."""


class Ledger:
    """Shared by all the metered agents of a run, across its threads.

    Attributes:
        is_shared: whether other runs or agents may use the same folder.
        retry_failed: whether to ask again where an old reply makes an episode fail.
        calls, cached, in_flight: requests sent, retries included; those not needed; those under way.
        learned: what the run has found out about each server.
    """

    def __init__(self, folder: Path | None = None, max_calls: int | None = None) -> None:
        self.folder, self._max_calls = folder, max_calls
        self.is_shared, self.retry_failed, self.is_over = folder is not None, False, False
        self.calls = self.cached = self.in_flight = 0
        self.learned: dict[Any, Any] = {}
        self._lock = threading.Lock()
        self._asked_afresh: set[Path] = set()
        self._stale: set[Path] = set()

    def __deepcopy__(self, memo: dict[int, Any]) -> "Ledger":
        return self  # copies of an agent spend from one budget

    def __reduce__(self) -> tuple[Any, ...]:
        return Ledger, (self.folder, self._max_calls)

    def path(self, model: dict[str, Any], request: Request) -> Path | None:
        """`model` is all that shapes a reply beside the request."""
        key = hashlib.sha256(json.dumps([model, asdict(request)], sort_keys=True).encode()).hexdigest()
        return self.folder and self.folder / key[:2] / f"{key}.json"

    def stored(self, paths: Sequence[Path | None]) -> Reply | None:
        """The reply in the first of these files that there is."""
        found = next((path for path in paths if path and path.exists()), None)
        if found is None or paths[0] in self._stale:
            return None
        with self._lock:
            self.cached += 1
        return _read(found)

    def store(self, path: Path | None, reply: Reply) -> None:
        if path:
            try:
                write_atomically(path, json.dumps(asdict(reply)))
            except OSError as error:
                raise AgentStopped(f"replies cannot be stored, so no more are bought: {error}") from None
            self._stale.discard(path)
            if self.retry_failed:
                self._asked_afresh.add(path)

    def forget(self, paths: Sequence[Path | None]) -> bool:
        old = {path for path in paths if self.retry_failed and path and path not in self._asked_afresh}
        self._stale |= old
        return bool(old)

    @contextmanager
    def call(self) -> Iterator[None]:
        """Around each request that is sent."""
        _interrupts.check()
        with self._lock:
            if self._max_calls is not None and self.calls >= self._max_calls:
                raise AgentStopped(
                    f"--max-calls {self._max_calls} is spent; the same command goes on from here"
                )
            self.calls, self.in_flight = self.calls + 1, self.in_flight + 1
        unsent = False
        try:
            yield
        except NotSent:
            unsent = True
            raise
        finally:
            with self._lock:
                self.calls, self.in_flight = self.calls - unsent, self.in_flight - 1


class Metered(Backend):
    """A back end whose replies are cached. A subclass makes each request within `ledger.call()`."""

    def __init__(self, cache: str | None) -> None:
        self._own = self._of_the_run = Ledger(None if cache is None else Path(cache))

    @property
    def ledger(self) -> Ledger:
        """A run's until that run is over, and for any of its threads that are left."""
        return self._own if self._of_the_run.is_over and not _interrupts.is_in_a_run() else self._of_the_run

    def join(self, ledger: Ledger) -> None:
        if self._own.folder is not None:
            raise ValueError("a run has one cache for all its agents: use --cache in place of cache=")
        self._of_the_run = ledger

    def ask(self, requests: Sequence[Request]) -> list[Reply]:
        return [self._reply(request) for request in requests]

    def forget(self, requests: Sequence[Request]) -> bool:
        return self.ledger.forget([self.ledger.path(self._identities()[0], request) for request in requests])

    def _reply(self, request: Request) -> Reply:
        ledger = self.ledger
        paths = [ledger.path(model, request) for model in self._identities()]
        if (reply := ledger.stored(paths)) is None:
            with _interrupts.interruptible(False):  # a reply that is paid for is stored first
                ledger.store(paths[0], reply := self._call(request))
        return reply

    def _identities(self) -> list[dict[str, Any]]:
        """What the cache knows it by; and then any earlier identity whose replies are its own."""
        raise NotImplementedError

    def _call(self, request: Request) -> Reply:
        raise NotImplementedError


def _read(path: Path) -> Reply:
    try:
        reply = Reply(**json.loads(path.read_bytes()))
    except (ValueError, TypeError):
        raise AgentStopped(f"the cached reply {path} is damaged: delete it to ask again") from None
    # Format 1 kept token counts in whatever form the server gave them.
    counts: Any = {
        name: None for name in ("input_tokens", "output_tokens") if type(getattr(reply, name)) is not int
    }
    return replace(reply, **counts)
