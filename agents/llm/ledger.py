"""Paying for each reply once: a cache on disk, and a budget of calls."""

import hashlib
import json
import threading
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

from regret_envs._files import write_atomically
from regret_envs.agents.llm.backend import Reply, Request
from regret_envs.errors import AgentStopped


class Ledger:
    """Shared by all the metered agents of a run, across its threads."""

    def __init__(self, folder: Path | None = None, max_calls: int | None = None) -> None:
        self.folder, self._max_calls = folder, max_calls
        self._lock = threading.Lock()
        self.calls = self.cached = 0
        self.closed = False

    def __deepcopy__(self, memo: dict[int, Any]) -> "Ledger":
        return self  # copies of an agent spend from one budget

    def __reduce__(self) -> tuple[Any, ...]:
        return Ledger, (self.folder, self._max_calls)

    def reply(self, model: dict[str, Any], request: Request, call: Callable[[Request], Reply]) -> Reply:
        """The stored reply, or a new one, stored before it is used. `model` is all else that shapes it."""
        key = hashlib.sha256(json.dumps([model, asdict(request)], sort_keys=True).encode()).hexdigest()
        path = self.folder and self.folder / key[:2] / f"{key}.json"
        if path and path.exists():
            with self._lock:
                self.cached += 1
            return _read(path)
        with self._lock:
            if self.closed:
                raise AgentStopped("the run was interrupted")
            if self._max_calls is not None and self.calls >= self._max_calls:
                raise AgentStopped(
                    f"--max-calls {self._max_calls} is spent; the same command goes on from here"
                )
            self.calls += 1
        reply = call(request)
        try:
            if path:
                write_atomically(path, json.dumps(asdict(reply)))
        except OSError as error:
            raise AgentStopped(f"replies cannot be stored, so no more are bought: {error}") from None
        return reply


def ledger_for(shared: Ledger | None, cache: str | None) -> Ledger:
    """A run's ledger, or else the agent's own."""
    if shared is not None and cache is not None:
        raise ValueError("a run has one cache for all its agents: use --cache in place of cache=")
    return shared or Ledger(None if cache is None else Path(cache))


def _read(path: Path) -> Reply:
    try:
        return Reply(**json.loads(path.read_bytes()))
    except (ValueError, TypeError):
        raise AgentStopped(f"the cached reply {path} is damaged: delete it to ask again") from None
