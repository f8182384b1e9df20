"""Runs, tournaments, audits and reports from Python."""

import hashlib
import time
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from regret_envs import _lazy
from regret_envs._checks import whole
from regret_envs.agents.llm.ledger import Ledger
from regret_envs.games import Game
from regret_envs.report.results import Results
from regret_envs.runs.experiment import read_experiment
from regret_envs.runs.folder import RunFolder
from regret_envs.runs.plan import Plan
from regret_envs.runs.runner import Runner
from regret_envs.specs.build import make_game

Place = str | Path


def run(
    experiment: Place | None = None,
    *,
    out: Place | None = None,
    jobs: int = 1,
    ray: str | None = None,
    cache: Place | None = None,
    max_calls: int | None = None,
    report: bool = True,
    retry_failed: bool = False,
    **settings: Any,
) -> Results:
    """Play a grid of games, opponents and agents into a run folder, or go on with the run that is there.

    A player that raises an error does not end the others: it gives a warning, and is in `Results.errors`.

    Args:
        experiment: a TOML file, or "llm_vs_rl_v2", "llm_vs_rl", "paper" or "ordinal".
        out: the run folder; by default one under `results/` that is named after the grid.
        jobs: processes on this machine.
        ray: the address of a Ray cluster, in place of `jobs`.
        cache: the folder for models' replies; by default `cache/` in the run folder.
        max_calls: the most calls to pay for.
        report: whether to write the tables, the figures and the page.
        retry_failed: whether to ask a model again where its cached reply made an episode fail.
        settings: any key of an experiment file, such as `games`, `opponents`, `agents` and `told`.
            Agents and opponents are specs or objects, in a list, or in a dict by label.
    """
    return _played(Job(experiment, settings, out, jobs, ray, cache, max_calls, False, retry_failed), report)


def tournament(
    experiment: Place | None = None,
    *,
    out: Place | None = None,
    jobs: int = 1,
    ray: str | None = None,
    cache: Place | None = None,
    max_calls: int | None = None,
    report: bool = True,
    retry_failed: bool = False,
    **settings: Any,
) -> Results:
    """As `run`, but each agent meets every agent, itself too, in both seats. None is told its opponent."""
    return _played(Job(experiment, settings, out, jobs, ray, cache, max_calls, True, retry_failed), report)


def audit(
    log: Place,
    game: str | Game,
    *,
    out: Place | None = None,
    columns: Mapping[str, str] | None = None,
    labels: Sequence[str] | None = None,
    opponent_labels: Sequence[str] | None = None,
    strategies: str | Mapping[str, str] | None = None,
    rounds: int | None = None,
    continuation: float = 1.0,
    reference: str = "softmax",
    confidence: float = 0.95,
    context: str | None = None,
    report: bool = True,
) -> Results:
    """Certify both seats of play that was recorded elsewhere, with a row for each round.

    Args:
        log: a CSV, JSON Lines or Parquet file.
        columns: the log's column for each of our keys, such as `{"action": "answer1"}`.
        labels: the log's names for the actions, in order. In the Ultimatum, for reject and accept.
        opponent_labels: seat 1's, where they differ.
        strategies: the strategy that a named player was, such as `{"bot": "tft"}`; or one spec for seat 1.
        rounds, continuation: what lookahead assumes. By default each match ends where it does in the log.
    """
    game = make_game(game)
    # `labels` names a responder's actions; or else seat 0's, and seat 1's too unless those are amounts.
    names = (
        (None, opponent_labels or labels)
        if game.side(0).bargains
        else (labels, opponent_labels or (None if game.side(0).amounts else labels))
    )
    settings = {"continuation": continuation, "references": [reference], "confidence": confidence}
    checked = _lazy.load("regret_envs.runs.audit.audit:Audit")(
        Path(log), game, columns or {}, names, strategies or {}, rounds, context=context, **settings
    )
    folder = RunFolder(out or _usual_folder("audit", checked.manifest.identity()))
    checked.write(folder)
    del checked  # the report needs the memory that the log holds
    return concluded(folder.path, report)


def load(*folders: Place, reference: str | None = None) -> Results:
    """Open run folders as one, certified again under the spec `reference` if it is given. It runs no code."""
    return Results(folders, reference)


def write_report(*folders: Place, out: Place | None = None, reference: str | None = None) -> Results:
    """Write the tables, figures and page of one or several runs. For one, `out` defaults to its folder."""
    results = load(*folders, reference=reference)
    if out is None and len(folders) > 1:
        raise ValueError("a report on several runs needs a folder of its own: give out")
    others = [] if reference else results._source.manifest.references
    _lazy.load("regret_envs.report.write:write_report")(results, Path(out or folders[0]), others)
    return results


class Job:
    """A run that is planned and checked, and has not yet touched the disk."""

    def __init__(
        self,
        source: Place | None,
        settings: Mapping[str, Any],
        out: Place | None,
        jobs: int,
        ray: str | None,
        cache: Place | None,
        max_calls: int | None,
        tournament: bool,
        retry_failed: bool = False,
    ) -> None:
        ledger = self.ledger = Ledger(
            None, None if max_calls is None else whole(max_calls, "max_calls", 0, 10**12)
        )
        ledger.is_shared, ledger.retry_failed = cache is not None, retry_failed
        plan = Plan(*read_experiment(source, settings), ledger, tournament)
        grid: list[object] = [
            plan.manifest.settings,
            plan.manifest.players,
            [cell.key for cell in plan.manifest.cells],
        ]
        grid += [talk] if (talk := plan.manifest.settings.talk) else []
        if plan.has_objects:  # an object may have changed unseen, so its run resumes only where that is asked
            grid.append(time.time_ns())
        self.out = Path(out or _usual_folder(Path(source or plan.manifest.settings.kind).stem, repr(grid)))
        self.caveats = plan.manifest.warnings()
        ledger.folder = Path(cache or self.out / "cache")
        self.runner = Runner(plan, RunFolder(self.out), ledger, jobs, ray)


def concluded(folder: Path, report: bool) -> Results:
    return write_report(folder) if report else load(folder)


def _played(job: Job, report: bool) -> Results:
    job.runner.run()
    results = concluded(job.out, report)
    for caveat in job.caveats:
        warnings.warn(caveat, stacklevel=3)
    for label, message in results.errors.items():
        warnings.warn(f"{label} was stopped: {message}", stacklevel=3)
    return results


def _usual_folder(name: str, identity: str) -> Path:
    """The same command finds the same folder, and so resumes."""
    return Path("results") / f"{name}-{hashlib.sha256(identity.encode()).hexdigest()[:8]}"
