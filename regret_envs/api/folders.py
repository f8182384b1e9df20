"""Naming, opening, exporting and reporting on run folders from Python."""

import hashlib
from collections.abc import Mapping, Sequence
from pathlib import Path

from regret_envs import _lazy
from regret_envs.analysis.measures.exported_sums import exported, made_public
from regret_envs.analysis.measures.kept_episodes import KeptEpisodes
from regret_envs.analysis.measures.own_measures import OwnMeasure
from regret_envs.analysis.measures.stored_rows import StoredRows
from regret_envs.analysis.results import Results, analysis_of, with_shipped
from regret_envs.errors import unknown
from regret_envs.store.exported_run import SUFFIX, ExportedRun

Place = str | Path


def load(*folders: Place, reference: str | None = None, shipped: bool = False) -> Results:
    """Open run folders and exported files as one. It runs no code.

    Args:
        reference: the spec of a reference under which to certify the rounds again.
        shipped: whether to add the results that come with the package, if the run is an unchanged suite.
    """
    return with_shipped(Results(folders, reference), shipped)


def export(
    folder: Place, out: Place | None = None, *, agents: str | Sequence[str] | None = None, note: str = ""
) -> Path:
    """Write a run's results to one small file, without prompts, replies, keys, addresses or paths.

    Args:
        out: the file; by default `FOLDER.export.tar.xz`. Only an earlier export is overwritten.
        agents: the labels of the agents to keep; by default all.
        note: words that a report shows beside these results, such as the command that made them.
    """
    if Path(folder).is_file():
        raise ValueError(f"{folder} is a file: give the run folder to export")
    source = StoredRows([Path(folder)])
    path = Path(
        out or f"{Path(folder).resolve() if Path(folder).name in ('', '..') else Path(folder)}.export{SUFFIX}"
    )
    if path.exists():
        try:
            ExportedRun.read(path)
        except (ValueError, OSError):
            raise ValueError(f"{path} exists and is no exported file: choose another name") from None
    labels = [agents] if isinstance(agents, str) else list(agents or ())
    if labels and source.manifest.settings.kind != "run":
        raise ValueError(
            "agents chooses among those of a run. In a tournament or an audit, they share matches"
        )
    for label in set(labels) - (known := {cell.agent for cell in source.manifest.cells}):
        raise unknown("agent", label, known)
    run = exported(source, path, note)
    made_public(run.of_agents(labels) if labels else run).write()
    return path


def write_report(
    *folders: Place,
    out: Place | None = None,
    reference: str | None = None,
    measures: Mapping[str, OwnMeasure] | None = None,
    shipped: bool = True,
) -> Results:
    """Write the tables, figures and page of one or several runs. For one folder, `out` defaults to it.

    `measures` are your own, as `Results.with_measures` takes them. On an unchanged suite, the report also
    shows the `shipped` results, which come with the package. The CSV files and the returned tables do not.
    """
    results = load(*folders, reference=reference)
    if out is None and (len(folders) > 1 or Path(folders[0]).is_file()):
        raise ValueError("a report on several runs, or on a file, needs a folder of its own: give out")
    analysis_of(results).kept_episodes = KeptEpisodes(analysis_of(results).source)
    if measures:
        results = results.with_measures(**measures)
    others = [] if reference else analysis_of(results).manifest.references
    _lazy.load("regret_envs.report.write:write_report")(results, Path(out or folders[0]), others, shipped)
    return results


def results_of(folder: Path, report: bool, shipped: bool = True) -> Results:
    return write_report(folder, shipped=shipped) if report else load(folder)


def default_folder(name: str, identity: str) -> Path:
    """The same command finds the same folder, and so resumes."""
    return Path("results") / f"{name}-{hashlib.sha256(identity.encode()).hexdigest()[:8]}"
