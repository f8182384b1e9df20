"""The tables of a run as CSV, and the main ones as LaTeX too."""

import io
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

import pandas as pd
import pyarrow as pa
from pyarrow import csv

from regret_envs._files import write_atomically
from regret_envs.analysis.results import Results, analysis_of
from regret_envs.analysis.tables.episodes import episodes_in_pieces
from regret_envs.report.words import factor_tables, skills, text_tables
from regret_envs.report.words.latex import as_latex
from regret_envs.report.words.paper_leaderboard import latex_leaderboard
from regret_envs.store.folder import TABLES

_ALWAYS = ("summary", "leaderboard", "by_game")
_FOR_PAPERS = (
    *(text_tables.by_game, text_tables.behaviour, text_tables.exploitability),
    *(factor_tables.by_factor, factor_tables.effects, factor_tables.interactions, skills.skills),
)
# A level such as -0.5 is text to us, but it is no formula, and whoever reads the file wants a number.
_FORMULA = re.compile(r"^(?![+-]([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?\Z)(?=\s*[=+@-]|[\t\r])")


def write_tables(results: Results, out: Path, for_papers: Results | None = None) -> None:
    """`for_papers` takes the place of `results` in the LaTeX files."""
    for name in TABLES:
        if name == "episodes" and len(analysis_of(results).episodes):
            write_atomically(out / "episodes.csv", _as_long_csv(episodes_in_pieces(analysis_of(results))))
        elif len(table := getattr(results, name)) or name in _ALWAYS:
            write_atomically(out / f"{name}.csv", as_csv(table))
        else:
            (out / f"{name}.csv").unlink(missing_ok=True)
    write_atomically(out / "leaderboard.tex", latex_leaderboard(for_papers or results))
    for make in _FOR_PAPERS:
        if (shown := make(for_papers or results)).rows:
            write_atomically(out / f"{make.__name__}.tex", as_latex(shown))
        else:
            (out / f"{make.__name__}.tex").unlink(missing_ok=True)


def as_csv(table: pd.DataFrame) -> str:
    return str(_without_formulas(table).to_csv(index=False, lineterminator="\r\n"))


def _as_long_csv(pieces: Iterable[pd.DataFrame]) -> Iterator[bytes]:
    """Arrow writes numbers ten times as fast as pandas, and a run may have a million episodes."""
    for number, piece in enumerate(pieces):
        table = pa.Table.from_pandas(_without_formulas(piece), preserve_index=False)
        csv.write_csv(table, written := io.BytesIO(), csv.WriteOptions(include_header=number == 0))
        yield written.getvalue()


def _without_formulas(table: pd.DataFrame) -> pd.DataFrame:
    safe = table.rename(columns=_as_text)
    for name in safe.select_dtypes(exclude=["number", "bool"]):
        texts = {cell: _as_text(cell) for cell in safe[name].dropna().unique()}
        if any(cell != text for cell, text in texts.items()):
            safe[name] = safe[name].map(texts)
    return safe


def _as_text(cell: object) -> object:
    """An apostrophe keeps a spreadsheet from running a name as a formula."""
    return _FORMULA.sub("'", cell) if isinstance(cell, str) else cell
