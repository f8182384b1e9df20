"""Runs and tournaments from Python."""

import time
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from regret_envs._checks import real, whole
from regret_envs.agents.llm.agent import LanguageAgent
from regret_envs.agents.llm.ledger import Ledger
from regret_envs.api.folders import Place, default_folder, results_of
from regret_envs.protocol import innermost
from regret_envs.report.results import Results
from regret_envs.runs.experiment import read_experiment
from regret_envs.runs.folder import RunFolder
from regret_envs.runs.plan import Plan
from regret_envs.runs.runner import Runner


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
        max_cost: the most money to spend, by each model's `price`.
        settings: any key of an experiment file, such as `games`, `opponents`, `agents` and `told`.
            Agents and opponents are specs or objects, in a list, or in a dict by label.
    """
    return _played(
        PlannedRun(experiment, settings, out, jobs, ray, cache, max_calls, False, retry_failed, max_cost),
        report,
    )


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
    **settings: Any,
) -> Results:
    """As `run`, but each agent meets every agent, itself too, in both seats. None is told its opponent."""
    return _played(
        PlannedRun(experiment, settings, out, jobs, ray, cache, max_calls, True, retry_failed, max_cost),
        report,
    )


class PlannedRun:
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
        max_cost: float | None = None,
    ) -> None:
        ledger = self.ledger = Ledger(
            None,
            None if max_calls is None else whole(max_calls, "max_calls", 0, 10**12),
            None if max_cost is None else real(max_cost, "max_cost", 0, 1e15),
        )
        ledger.is_shared, ledger.retry_failed = cache is not None, retry_failed
        plan = Plan(*read_experiment(source, settings), ledger, tournament)
        if max_cost is not None:
            _require_prices(plan)
        grid: list[object] = [
            plan.manifest.settings,
            plan.manifest.players,
            [cell.key for cell in plan.manifest.cells],
        ]
        grid += [talk] if (talk := plan.manifest.settings.talk) else []
        grid += [plan.manifest.variants] if plan.manifest.variants else []
        if plan.has_objects:  # an object may have changed unseen, so its run resumes only where that is asked
            grid.append(time.time_ns())
        self.out = Path(out or default_folder(Path(source or plan.manifest.settings.kind).stem, repr(grid)))
        self.caveats = plan.manifest.warnings  # play may add to them
        ledger.folder = Path(cache or self.out / "cache")
        self.runner = Runner(plan, RunFolder(self.out), ledger, jobs, ray)


def _require_prices(plan: Plan) -> None:
    for cell in plan.cells:
        for label, model in zip(cell.labels, map(innermost, cell.players), strict=True):
            if isinstance(model, LanguageAgent) and model.metered and not model.price:
                raise ValueError(
                    f"--max-cost needs a price for {label}: add price=[input,output], for a million tokens"
                )


def _played(job: PlannedRun, report: bool) -> Results:
    job.runner.run()
    results = results_of(job.out, report)
    for caveat in job.caveats():
        warnings.warn(caveat, stacklevel=3)
    for label, message in results.errors.items():
        warnings.warn(f"{label} was stopped: {message}", stacklevel=3)
    return results
