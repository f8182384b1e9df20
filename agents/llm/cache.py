"""The cache of replies, which is why a resumed run pays for nothing twice."""

from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

from regret_envs.agents.llm.backend import Reply, Request
from regret_envs.errors import AgentStopped
from regret_envs.store import replies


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
        self._asked_afresh: set[Path] = set()
        self._stale: set[Path] = set()

    def get(self, key: CacheKey) -> Reply | None:
        if not self.folder or self._path(key) in self._stale:
            return None
        path = replies.find_reply(self.folder, key.model, asdict(key.request), key.has_unique_name)
        try:
            return path and Reply(**replies.read_reply(path))
        except (ValueError, TypeError):
            raise AgentStopped(f"the cached reply {path} is damaged: delete it to ask again") from None

    def put(self, key: CacheKey, reply: Reply) -> None:
        if path := self._path(key):
            try:
                replies.write_reply(path, asdict(reply))
            except OSError as error:
                raise AgentStopped(f"replies cannot be stored, so no more are bought: {error}") from None
            self._stale.discard(path)
            if self.retry_failed:
                self._asked_afresh.add(path)

    def forget(self, keys: Iterable[CacheKey]) -> bool:
        """With `retry_failed`, ignore these replies from now on, unless this very run asked for them."""
        paths = {path for key in keys if self.retry_failed and (path := self._path(key))}
        self._stale |= paths - self._asked_afresh
        return bool(paths - self._asked_afresh)

    def _path(self, key: CacheKey) -> Path | None:
        return self.folder and replies.reply_path(self.folder, key.model, asdict(key.request))
