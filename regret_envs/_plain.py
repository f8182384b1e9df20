"""A copy of a user's record that holds only what JSON can, so that it neither changes nor fails later."""

from collections.abc import Mapping
from typing import Any

_SCALARS = (str, int, float, bool, type(None))


def snapshot(record: Any, name: str) -> dict[str, Any]:
    """None is an empty record."""
    if not isinstance(record, Mapping | None):
        raise ValueError(f"{name} must be a dict, not {type(record).__name__}")
    try:
        copied: dict[str, Any] = plain(record) if record else {}
    except RecursionError:
        raise ValueError(f"{name} is circular, or nested too deeply to be stored") from None
    return copied


def plain(value: Any) -> Any:
    if type(value) in _SCALARS:
        return value
    if isinstance(value, Mapping):
        entries = {_key(key): plain(item) for key, item in value.items()}
        if len(entries) < len(value):
            raise ValueError(f"two of the keys {list(value)!r:.80} would be stored alike")
        return entries
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if hasattr(value, "tolist"):
        return plain(listed) if type(listed := value.tolist()) is not type(value) else float(value)
    return value if isinstance(value, _SCALARS) else repr(value)


def _key(key: Any) -> Any:
    """JSON writes a scalar key as text by itself."""
    if isinstance(key, tuple):
        return repr(tuple(plain(key)))
    return simple if isinstance(simple := plain(key), _SCALARS) else repr(simple)
