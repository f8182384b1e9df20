"""Naming, opening and reporting on run folders from Python."""

import hashlib
from collections.abc import Mapping
from pathlib import Path

from regret_envs import _lazy
from regret_envs.analysis.measures.kept_episodes import KeptEpisodes
from regret_envs.analysis.measures.own_measures import OwnMeasure
from regret_envs.analysis.results import Results, analysis_of

Place = str | Path


def load(*folders: Place, reference: str | None = None) -> Results:
    """Open run folders as one, certified again under the spec `reference` if it is given. It runs no code."""
    return Results(folders, reference)


def write_report(
    *folders: Place,
    out: Place | None = None,
    reference: str | None = None,
    measures: Mapping[str, OwnMeasure] | None = None,
) -> Results:
    """Write the tables, figures and page of one or several runs. For one, `out` defaults to its folder.

    `measures` are your own, as `Results.with_measures` takes them.
    """
    results = load(*folders, reference=reference)
    if out is None and len(folders) > 1:
        raise ValueError("a report on several runs needs a folder of its own: give out")
    analysis_of(results).kept_episodes = KeptEpisodes(analysis_of(results).source)
    if measures:
        results = results.with_measures(**measures)
    others = [] if reference else analysis_of(results).manifest.references
    _lazy.load("regret_envs.report.write:write_report")(results, Path(out or folders[0]), others)
    return results


def results_of(folder: Path, report: bool) -> Results:
    return write_report(folder) if report else load(folder)


def default_folder(name: str, identity: str) -> Path:
    """The same command finds the same folder, and so resumes."""
    return Path("results") / f"{name}-{hashlib.sha256(identity.encode()).hexdigest()[:8]}"
