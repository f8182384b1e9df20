"""Runs and tournaments from Python."""

import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Unpack

from regret_envs._checks import real, whole
from regret_envs.agents.llm.ledger import Ledger
from regret_envs.analysis.results import Results
from regret_envs.api.folders import Place, default_folder, results_of
from regret_envs.runs.execute.max_cost import check_max_cost
from regret_envs.runs.execute.runner import Runner
from regret_envs.runs.plan.experiment import ExperimentKeys, read_experiment
from regret_envs.runs.plan.grid import GridPlan
from regret_envs.runs.plan.puzzles import PuzzlePlan
from regret_envs.store.folder import RunFolder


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
    max_cost: float | None = None,
    shipped: bool = True,
    **settings: Unpack[ExperimentKeys],
) -> Results:
    """Play a grid of games, opponents and agents into a run folder, or go on with the run that is there.

    A player that raises an error does not end the others: it gives a warning, and is in `Results.errors`.

    Args:
        experiment: a TOML file, or "puzzles_v1", "poker_v1", "llm_vs_rl_v2", "llm_vs_rl", "paper" or
            "ordinal".
        out: the run folder; by default one under `results/` that is named after the grid.
        jobs: processes on this machine.
        ray: the address of a Ray cluster, in place of `jobs`.
        cache: the folder for models' replies; by default `cache/` in the run folder.
        max_calls: the most calls to pay for.
        report: whether to write the tables, the figures and the page.
        retry_failed: whether to ask a model again where its cached reply made an episode fail.
        max_cost: the most money to spend, by each model's `price`.
        shipped: whether the report of an unchanged suite also shows the results that come with the package.
        settings: any key of an experiment file, such as `games`, `opponents`, `agents` and `told`.
            Agents and opponents are specs or objects, in a list, or in a dict by label.
    """
    job = PlannedRun(
        experiment,
        settings,
        out=out,
        jobs=jobs,
        ray=ray,
        cache=cache,
        max_calls=max_calls,
        max_cost=max_cost,
        retry_failed=retry_failed,
    )
    return _played(job, report, shipped)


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
    max_cost: float | None = None,
    **settings: Unpack[ExperimentKeys],
) -> Results:
    """As `run`, but each agent meets every agent, itself too, in both seats. None is told its opponent."""
    job = PlannedRun(
        experiment,
        settings,
        is_tournament=True,
        out=out,
        jobs=jobs,
        ray=ray,
        cache=cache,
        max_calls=max_calls,
        max_cost=max_cost,
        retry_failed=retry_failed,
    )
    return _played(job, report)


class PlannedRun:
    """A run that is planned and checked, and has not yet touched the disk. `run` explains the arguments."""

    def __init__(
        self,
        source: Place | None,
        settings: Mapping[str, Any],
        *,
        is_tournament: bool = False,
        out: Place | None = None,
        jobs: int = 1,
        ray: str | None = None,
        cache: Place | None = None,
        max_calls: int | None = None,
        max_cost: float | None = None,
        retry_failed: bool = False,
    ) -> None:
        ledger = self.ledger = Ledger(
            None,
            None if max_calls is None else whole(max_calls, "max_calls", 0, 10**12),
            None if max_cost is None else real(max_cost, "max_cost", 0, 1e15),
        )
        ledger.cache.is_shared, ledger.cache.retry_failed = cache is not None, retry_failed
        experiment, lenient = read_experiment(source, settings)
        has_puzzles = experiment.puzzles is not None and not is_tournament
        if has_puzzles and retry_failed:
            raise ValueError(
                "retry_failed has no effect on puzzles: an unusable reply counts as uniform play, and a pair "
                "that the server failed on is asked again anyway"
            )
        plan = (
            PuzzlePlan(experiment, ledger)
            if has_puzzles
            else GridPlan(experiment, lenient, ledger, is_tournament)
        )
        if max_cost is not None:
            check_max_cost(plan.cells)
        name = Path(source or plan.manifest.settings.kind).stem
        self.out = Path(out or default_folder(name, plan.identity()))
        self.changed_suite = None if plan.manifest.suite else experiment._suite_of_the_file
        self.caveats = plan.manifest.warnings  # play may add to them
        ledger.cache.folder = Path(cache or self.out / "cache")
        self.runner = Runner(plan, RunFolder(self.out), ledger, jobs, ray)


def _played(job: PlannedRun, report: bool, shipped: bool = True) -> Results:
    job.runner.run()
    results = results_of(job.out, report, shipped)
    for caveat in job.caveats():
        warnings.warn(caveat, stacklevel=3)
    for label, message in results.errors.items():
        warnings.warn(f"{label} was stopped: {message}", stacklevel=3)
    return results
