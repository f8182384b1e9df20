"""Writing a report: the tables, the figures and the page."""

import hashlib
import re
import warnings
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from regret_envs._files import write_atomically
from regret_envs.analysis.measures.cell_key import PLAYER
from regret_envs.analysis.results import Results, WithoutRounds, analysis_of, with_shipped
from regret_envs.report.figures import fonts
from regret_envs.report.figures.by_round import AGENTS_IN_A_FIGURE, by_round
from regret_envs.report.figures.leaderboard import leaderboard
from regret_envs.report.figures.skills import skills_figure
from regret_envs.report.figures.style import save
from regret_envs.report.page.document import page
from regret_envs.report.table_files import as_csv, write_tables
from regret_envs.report.words import baselines, skills, wording
from regret_envs.report.words.methods import methods

_AGENTS_IN_THE_LEADERBOARD = 40
_LONGEST_NAME = 120
# Users may keep files beside ours. A matchup's name has "against", unless it was cut before that word.
_OUR_FIGURE = re.compile(
    rf"(leaderboard|skills|([a-z0-9-]*against[a-z0-9-]*|[a-z0-9-]{{{_LONGEST_NAME}}})-[0-9a-f]{{6}})\.(png|pdf)"
)


def write_report(results: Results, out: Path, other_references: list[str], shipped: bool = True) -> None:
    """Figures and coverage are also given under each of `other_references`, for the runs that have rows.

    Programs read the CSV files, so those hold the runs alone. The rest also has the `shipped` results.
    """
    with warnings.catch_warnings(action="ignore", category=WithoutRounds):  # the report says so itself
        _write(results, with_shipped(results, shipped), out, other_references)


def _write(own: Results, results: Results, out: Path, other_references: list[str]) -> None:
    write_tables(own, out, results)
    write_atomically(out / "methods.md", methods(results))
    folders = [folder for folder in own.folders if folder.is_dir()]
    others = [Results(folders, other) for other in other_references if folders and other != own.reference]
    each = [results, *others]
    columns = [
        "reference",
        "agent",
        "role",
        "game",
        "opponent",
        "seat",
        "rounds",
        "bound_valid",
        "coverage",
        "told",
        "levels",
    ]
    write_atomically(
        out / "coverage.csv", as_csv(pd.concat([under.summary[columns] for under in (own, *others)]))
    )
    coverage = pd.concat([under.summary[columns] for under in each])
    write_atomically(out / "report.html", page(results, _by_reference(coverage.dropna(subset="coverage"))))
    for earlier in (out / "figures").glob("*"):
        if _OUR_FIGURE.fullmatch(earlier.name):
            earlier.unlink()
    missing, manifest = set(), analysis_of(results).manifest
    figures = _figures_of_puzzles(results) if manifest.puzzles else _figures(each)
    for name, figure in islice(figures, manifest.max_figures):
        missing |= save(figure, out / "figures" / name)
    fonts.warn_of(missing)


def _by_reference(coverage: pd.DataFrame) -> pd.DataFrame:
    grouped = coverage.assign(covered=coverage["coverage"] * coverage["rounds"]).groupby(
        "reference", sort=False
    )
    table = grouped.agg(bound_valid=("bound_valid", "all"), worst_cell=("coverage", "min"))
    return table.assign(coverage=grouped["covered"].sum() / grouped["rounds"].sum()).reset_index()


def _figures_of_puzzles(results: Results) -> Iterator[tuple[str, Figure]]:
    if agents := skills.agents(results, _AGENTS_IN_THE_LEADERBOARD):
        yield "skills", skills_figure(agents, list(skills.shortcuts(results)))


def _figures(each: list[Results]) -> Iterator[tuple[str, Figure]]:
    yield (
        "leaderboard",
        leaderboard(each[0].leaderboard.head(_AGENTS_IN_THE_LEADERBOARD), baselines.marks(each[0])),
    )
    for results in each:
        valid = bool(results.summary["bound_valid"].all())
        for (game, opponent, seat), rows in results.by_round.groupby(
            ["game", "opponent", "seat"], sort=False
        ):
            curves = [
                (wording.player_at_levels(curve.iloc[0], rows), curve)
                for _, curve in rows.groupby([*PLAYER, "levels"], sort=False)
            ]
            title = wording.matchup(game, opponent, seat)
            title += "" if results.reference == "softmax" else f" ({results.reference})"
            for part, first in enumerate(range(0, len(curves), AGENTS_IN_A_FIGURE), 1):
                shown = dict(curves[first : first + AGENTS_IN_A_FIGURE])
                yield (
                    _file_name(f"{title} {part}" if part > 1 else title),
                    by_round(shown, title, valid),
                )


def _file_name(title: str) -> str:
    """Letters, digits and hyphens. The digest keeps apart titles that differ only in other characters."""
    words = re.sub(r"[^a-z0-9]+", "-", title.lower()).strip("-")
    return f"{words[:_LONGEST_NAME]}-{hashlib.sha256(title.encode()).hexdigest()[:6]}".lstrip("-")
