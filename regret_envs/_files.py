"""Writing a file so that a reader, or a crash, finds all of it or none."""

import os
import secrets
from pathlib import Path

PARTIAL = ".partial"


def partial_path(folder: Path) -> Path:
    """A new name for a file that is being written. The leading dot hides it from Parquet readers."""
    return folder / f".{secrets.token_hex(8)}{PARTIAL}"


def write_atomically(path: Path, content: bytes | str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = partial_path(path.parent)
    try:
        with partial.open("wb") as file:
            file.write(content.encode(errors="replace") if isinstance(content, str) else content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
