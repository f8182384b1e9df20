"""The record of the calls, tokens and money that each command spent on each cell."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from regret_envs._files import write_atomically
from regret_envs.protocol import USAGE

# What is counted for each seat of a cell. `estimated_calls` are paid replies that came without token counts.
SPENDING = (
    *(f"{source}_{amount}" for source in ("paid", "cached") for amount in USAGE),
    "estimated_calls",
    "cost",
)
_RECORD = TypeAdapter(tuple[str, str, dict[int, dict[str, float]]])


def save_spending(folder: Path, command: str, accounts: Mapping[str, Any]) -> None:
    for key, seats in accounts.items():
        write_atomically(folder / f"{key}-{command}.json", json.dumps([key, command, seats]))


def read_spending(folder: Path) -> Iterator[tuple[tuple[str, int, str], dict[str, float]]]:
    for path in sorted(folder.glob("[!.]*.json")):
        try:
            key, command, seats = _RECORD.validate_json(path.read_bytes())
        except ValidationError:
            raise ValueError(
                f"{path} is damaged: without it, the run opens and shows less spending"
            ) from None
        yield from (((key, seat, command), amounts) for seat, amounts in seats.items())
