"""Writing a file so that a reader, or a crash, finds all of it or none."""

import os
import secrets
from collections.abc import Iterator
from pathlib import Path

PARTIAL = ".partial"


def partial_path(folder: Path) -> Path:
    """A new name for a file that is being written. The leading dot hides it from Parquet readers."""
    return folder / f".{secrets.token_hex(8)}{PARTIAL}"


def write_atomically(path: Path, content: bytes | str | Iterator[bytes]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = partial_path(path.parent)
    try:
        with partial.open("wb") as file:
            content = content.encode(errors="replace") if isinstance(content, str) else content
            file.writelines([content] if isinstance(content, bytes) else content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
