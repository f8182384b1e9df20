"""Factors in stored rows. A factor is something that was varied, and a level is one of its values."""

import json
import re
from collections.abc import Mapping

_PLAIN = re.compile(r"[\w./+-]+( [\w./+-]+)*")


def factor_column(factor: str) -> str:
    """Its column in the files. Factors are named by users, so no column of ours starts like this."""
    return f"factor_{factor}"


def levels_text(levels: Mapping[str, str | None]) -> str:
    """Such as `labels=neutral, story=shop`. Different levels never get the same text."""
    return ", ".join(
        f"{_quoted(factor)}={_quoted(level)}" for factor, level in sorted(levels.items()) if level is not None
    )


def _quoted(name: str) -> str:
    return name if _PLAIN.fullmatch(name) else json.dumps(name, ensure_ascii=False)
