"""Copying a user's dict into plain JSON values, so that it cannot change or fail to be stored later."""

from collections.abc import Mapping
from typing import Any

_SCALARS = (str, int, float, bool, type(None))


def snapshot(record: Any, name: str) -> dict[str, Any]:
    """A plain copy of a dict. None gives an empty one."""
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
            raise ValueError(f"two of the keys {list(value)!r:.80} would be stored as the same text")
        return entries
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if hasattr(value, "tolist"):
        listed = value.tolist()
        # NumPy's long double has no Python type, and its `tolist` returns it unchanged.
        return float(value) if type(listed) is type(value) else plain(listed)
    return value if isinstance(value, _SCALARS) else repr(value)


def _key(key: Any) -> Any:
    """A scalar key is kept, since `json` turns it into text. Any other key becomes its `repr`."""
    if isinstance(key, tuple):
        return repr(tuple(plain(key)))
    return simple if isinstance(simple := plain(key), _SCALARS) else repr(simple)
