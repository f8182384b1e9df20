"""Runs a command of the page, and writes a table as the page has it."""

import io
import shlex
from collections.abc import Iterable, Iterator, Sequence
from contextlib import redirect_stdout
from pathlib import Path

import regret_envs
from regret_envs import cli
from regret_envs.analysis.results import Results


def run(command: str, scratch: Path) -> Results:
    out = scratch / str(len(list(scratch.iterdir())))
    with redirect_stdout(io.StringIO()):
        if cli.main([*shlex.split(command)[1:], "--no-report", "--out", str(out)]):
            raise RuntimeError(f"this failed: {command}")
    return regret_envs.load(out)


def table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> Iterator[str]:
    yield f"| {' | '.join(headings)} |"
    yield "|---" * len(headings) + "|"
    yield from (f"| {' | '.join(map(str, row))} |" for row in rows)
    yield ""
