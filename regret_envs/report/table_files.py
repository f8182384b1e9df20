"""The tables of a run as CSV, and the main ones as LaTeX too."""

import re
from pathlib import Path

import pandas as pd

from regret_envs._files import write_atomically
from regret_envs.analysis.results import Results
from regret_envs.report.words import text_tables
from regret_envs.report.words.latex import as_latex
from regret_envs.store.folder import TABLES

_ALWAYS = ("summary", "leaderboard", "by_game")
_FOR_PAPERS = ("leaderboard", "by_game", "by_factor", "effects", "behaviour", "exploitability")
_FORMULA = re.compile(r"^(?=\s*[=+@-]|[\t\r])")


def write_tables(results: Results, out: Path) -> None:
    for name in TABLES:
        if len(table := getattr(results, name)) or name in _ALWAYS:
            write_atomically(out / f"{name}.csv", as_csv(table))
        else:
            (out / f"{name}.csv").unlink(missing_ok=True)
    for name in _FOR_PAPERS:
        if (shown := getattr(text_tables, name)(results)).rows:
            write_atomically(out / f"{name}.tex", as_latex(shown))
        else:
            (out / f"{name}.tex").unlink(missing_ok=True)


def as_csv(table: pd.DataFrame) -> str:
    safe = table.copy()
    for name in table.select_dtypes(exclude=["number", "bool"]):
        safe[name] = table[name].map(_as_text)
    return str(safe.rename(columns=_as_text).to_csv(index=False, lineterminator="\r\n"))


def _as_text(cell: object) -> object:
    """An apostrophe keeps a spreadsheet from running a name as a formula."""
    return _FORMULA.sub("'", cell) if isinstance(cell, str) else cell
