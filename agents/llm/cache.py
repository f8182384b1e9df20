"""The cache of replies, which is why no reply is paid for twice."""

import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple
from weakref import WeakValueDictionary

import filelock

from regret_envs import _interrupts
from regret_envs.agents.llm.backend import Reply, Request
from regret_envs.errors import AgentStopped
from regret_envs.store import replies

_POLL = 0.1  # seconds between two looks at whether the run was asked to stop


class CacheKey(NamedTuple):
    """`model` holds all that can change the reply, apart from the request."""

    model: dict[str, Any]
    request: Request
    has_unique_name: bool = True


class ReplyCache:
    """Without a folder it keeps nothing.

    Attributes:
        is_shared: whether other runs or agents may use the same folder.
        retry_failed: whether to ask again where an old reply makes an episode fail.
    """

    def __init__(self, folder: Path | None) -> None:
        self.folder, self.is_shared, self.retry_failed = folder, folder is not None, False
        self._lock = threading.Lock()
        self._claims = WeakValueDictionary[Path, threading.Semaphore]()
        self._asked_afresh: set[Path] = set()
        self._stale: set[Path] = set()
        self._old_reads: set[tuple[int, Path]] = set()  # which thread was last given an earlier run's reply

    def get(self, key: CacheKey) -> Reply | None:
        if not self.folder or (path := self._path(key)) in self._stale:
            return None
        is_old = path not in self._asked_afresh
        found = replies.find_reply(self.folder, key.model, asdict(key.request), key.has_unique_name)
        if found and is_old and self.retry_failed:
            self._old_reads.add((threading.get_ident(), path))
        try:
            return Reply(**replies.read_reply(found)) if found else None
        except (ValueError, TypeError):
            raise AgentStopped(f"the cached reply {found} is damaged: delete it to ask again") from None

    def put(self, key: CacheKey, reply: Reply) -> None:
        if self.folder:
            path = self._path(key)
            with _storing(), self._lock if self.retry_failed else nullcontext():
                replies.write_reply(path, asdict(reply))
                if self.retry_failed:
                    self._asked_afresh.add(path)
                    self._stale.discard(path)

    @contextmanager
    def claim(self, key: CacheKey) -> Iterator[None]:
        """Be the only one to ask for this reply. Other threads wait, and so do other runs on this folder."""
        if not self.folder:
            yield
            return
        path = self._path(key)
        with self._lock:
            claim = self._claims.setdefault(path, threading.Semaphore())
        with claim, _file_lock(self.folder / f".{path.stem}.lock") if self.is_shared else nullcontext():
            yield

    def forget(self, keys: Iterable[CacheKey]) -> bool:
        """With `retry_failed`, drop these replies if an earlier run bought them, and say whether it did.

        Another episode may have replaced one since this thread read it. The new one is then worth reading.
        """
        with self._lock:
            read = self._old_reads & {(threading.get_ident(), self._path(key)) for key in keys if self.folder}
            self._old_reads -= read
            self._stale |= {path for _, path in read} - self._asked_afresh
        return bool(read)

    def _path(self, key: CacheKey) -> Path:
        assert self.folder
        return replies.reply_path(self.folder, key.model, asdict(key.request))


@contextmanager
def _file_lock(path: Path) -> Iterator[None]:
    """The system frees it if the process dies."""
    lock = filelock.FileLock(path, timeout=_POLL)
    while not lock.is_locked:
        _interrupts.check()
        with _storing(), suppress(filelock.Timeout):
            path.parent.mkdir(parents=True, exist_ok=True)
            lock.acquire()
    try:
        yield
    finally:
        with suppress(OSError):
            path.unlink()
        lock.release()


@contextmanager
def _storing() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise AgentStopped(f"replies cannot be stored, so no more are bought: {error}") from None
