"""The tables of a run as CSV."""

import re
from pathlib import Path

import pandas as pd

from regret_envs._files import write_atomically
from regret_envs.report.results import Results


def write_tables(results: Results, out: Path) -> None:
    for name in ("summary", "leaderboard", "by_game"):
        write_atomically(out / f"{name}.csv", as_csv(getattr(results, name)))


def as_csv(table: pd.DataFrame) -> str:
    """An apostrophe keeps a spreadsheet from running a name as a formula."""
    text = table.select_dtypes(exclude=["number", "bool"])
    safe = text.map(
        lambda cell: re.sub(r"^(?=\s*[=+@-]|[\t\r])", "'", cell) if isinstance(cell, str) else cell
    )
    return str(table.assign(**safe).to_csv(index=False, lineterminator="\r\n"))
