"""The record of the calls, tokens and money that each command spent on each cell.

A command has one file, with a line of JSON for each charge. A line is written as the charge happens, so a
kill loses none. Lines add up, and a later one may take back an earlier one.
"""

import threading
import uuid
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from pydantic import BaseModel, TypeAdapter, ValidationError

from regret_envs._files import write_atomically
from regret_envs.protocol import USAGE

_COUNTS_OF_FORMAT_2 = (
    *(f"{source}_{amount}" for source in ("paid", "cached") for amount in USAGE),
    "estimated_calls",
)
# What is counted for each seat of a cell. docs/studies.md explains each.
SPENDING = (*_COUNTS_OF_FORMAT_2, "cost", "unknown_cost_calls", "provider_cached_tokens")
_FILE_OF_FORMAT_2 = TypeAdapter(tuple[str, str, dict[int, dict[str, float]]])
Amounts = dict[str, float]


class Charge(BaseModel):
    """`cell` is a cell's key. `model` is the server's own name for what answered, which often has a date."""

    command: str
    cell: str
    seat: int
    model: str | None = None
    amounts: dict[str, int | float]


class ServedModel(NamedTuple):
    """How many of one command's replies, paid or cached, came under this name from the server."""

    cell: str
    seat: int
    command: str
    model: str
    replies: int


class SpendingLog:
    """One command's file. Any thread may add to it."""

    def __init__(self, folder: Path) -> None:
        self._command = uuid.uuid4().hex[:12]
        self._path = folder / f"{self._command}.jsonl"
        self._lock = threading.Lock()
        self._failure: OSError | None = None

    def add(self, cell: str, seat: int, by_model: Iterable[tuple[str | None, Amounts]]) -> None:
        """The charges go in one write, so that a kill leaves all of them or none."""
        charges = (
            Charge(command=self._command, cell=cell, seat=seat, model=model, amounts=amounts)
            for model, amounts in by_model
        )
        with self._lock:
            if self._failure:  # a line may be half written, and only the last one may be so
                raise self._failure
            try:
                self._path.parent.mkdir(parents=True, exist_ok=True)
                with self._path.open("ab") as file:
                    file.write(_lines(charges))
            except OSError as error:
                self._failure = error
                raise

    def compact(self) -> None:
        """Leave one line for each cell, seat and model, so that a long run opens quickly."""
        with self._lock, suppress(OSError):
            write_atomically(self._path, _lines(_summed(_charges_in(self._path))))


def read_spending(folder: Path) -> Iterator[tuple[tuple[str, int, str], Amounts]]:
    """Under a cell's key, a seat and a command. An amount that was not recorded is absent."""
    for path in sorted(folder.glob("[!.]*.json")):
        with _naming(path):
            cell, command, seats = _FILE_OF_FORMAT_2.validate_json(path.read_bytes())
        for seat, amounts in seats.items():
            yield (cell, seat, command), dict.fromkeys(_COUNTS_OF_FORMAT_2, 0.0) | amounts
    counts = [name for name in SPENDING if name != "cost"]  # a model without a price has no cost
    for path in sorted(folder.glob("[!.]*.jsonl")):
        for each in _summed(charge.model_copy(update={"model": None}) for charge in _charges_in(path)):
            yield (each.cell, each.seat, each.command), dict.fromkeys(counts, 0.0) | each.amounts


def read_served_models(folder: Path) -> Iterator[ServedModel]:
    """Formats 1 and 2 recorded none."""
    for path in sorted(folder.glob("[!.]*.jsonl")):
        for each in _summed(_charges_in(path)):
            if each.model:
                replies = int(each.amounts.get("paid_calls", 0) + each.amounts.get("cached_calls", 0))
                yield ServedModel(each.cell, each.seat, each.command, each.model, replies)


def _charges_in(path: Path) -> Iterator[Charge]:
    with _naming(path), path.open("rb") as file:
        # A last line without its end was cut short by a crash or a full disk.
        yield from (Charge.model_validate_json(line) for line in file if line.endswith(b"\n"))


def _summed(charges: Iterable[Charge]) -> Iterator[Charge]:
    sums = defaultdict[tuple[str, str, int, str | None], Amounts](lambda: defaultdict(int))
    for each in charges:
        for name, amount in each.amounts.items():
            sums[each.command, each.cell, each.seat, each.model][name] += amount
    for (command, cell, seat, model), amounts in sums.items():
        if any(amounts.values()):
            yield Charge(command=command, cell=cell, seat=seat, model=model, amounts=amounts)


def _lines(charges: Iterable[Charge]) -> bytes:
    return b"".join(each.model_dump_json(exclude_none=True).encode() + b"\n" for each in charges)


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except ValidationError:
        raise ValueError(f"{path} is damaged: without it, the run opens and shows less spending") from None
