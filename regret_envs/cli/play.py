"""`regret-envs run` and `tournament`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from regret_envs.cli import flags
from regret_envs.cli.flags import flag, switch

_File = Annotated[
    str | None,
    typer.Argument(
        metavar="[EXPERIMENT]",
        help="A TOML file, or puzzles_v1, poker_v1, llm_vs_rl_v2, llm_vs_rl, paper or ordinal.",
    ),
]
_Games = Annotated[list[str] | None, flag("--game", "SPEC", "A game. Repeat it for more.")]
_Opponents = Annotated[list[str] | None, flag("--opponent", "SPEC", "An opponent. Repeat it for more.")]
_Agents = Annotated[list[str] | None, flag("--agent", "SPEC", "An agent. Repeat it for more.")]
_Seats = Annotated[list[int] | None, flag("--seat", "N", "The agent's seat: 0. Repeat it for more.")]
_Told = Annotated[
    list[str] | None,
    flag(
        "--told",
        "WHAT",
        "What agents are told of the opponent: nothing, pool or opponent. Repeat it for more.",
    ),
]
_Talk = Annotated[int | None, flag("--talk", "N", "Messages that each player may send before a round: 0.")]
_Episodes = Annotated[int | None, flag("--episodes", "N", "Episodes of each matchup: 20.")]
_Pairs = Annotated[int | None, flag("--pairs", "N", "Pairs of puzzles for each skill: 60.")]
_Rounds = Annotated[int | None, flag("--rounds", "N", "Rounds in an episode: 20.")]
_Continuation = Annotated[float | None, flag("--continuation", "P", "The chance that play goes on: 1.")]
_Seed = Annotated[int | None, flag("--seed", "N", "The seed of every draw: 0.")]
_TrainingSeeds = Annotated[list[int] | None, flag("--training-seed", "N", "Train once for each.")]
_Temperatures = Annotated[list[float] | None, flag("--temperature", "T", "Play each language model at each.")]
_References = Annotated[list[str] | None, flag("--reference", "SPEC", "Certify under each: softmax.")]
_Jobs = Annotated[int, flag("--jobs", "N", "Processes on this machine: 1.")]
_Ray = Annotated[str | None, flag("--ray", "ADDRESS", "Play on a Ray cluster.")]
_Cache = Annotated[Path | None, flag("--cache", "DIR", "Where models' replies are kept: in the run folder.")]
_MaxCalls = Annotated[int | None, flag("--max-calls", "N", "The most model calls to pay for.")]
_MaxCost = Annotated[
    float | None, flag("--max-cost", "AMOUNT", "The most money to spend, by each model's price=.")
]
_RetryFailed = Annotated[
    bool, switch("--retry-failed", "Ask again where a cached reply made an episode fail.")
]
_DryRun = Annotated[
    bool, switch("--dry-run", "Check everything, and estimate calls, tokens and cost. Play nothing.")
]
_Pilot = Annotated[
    int | None, flag("--pilot", "N", "With --dry-run: send N of the calls, and estimate from them.")
]


def run(
    experiment: _File = None,
    games: _Games = None,
    opponents: _Opponents = None,
    agents: _Agents = None,
    seats: _Seats = None,
    episodes: _Episodes = None,
    rounds: _Rounds = None,
    continuation: _Continuation = None,
    seed: _Seed = None,
    training_seeds: _TrainingSeeds = None,
    temperatures: _Temperatures = None,
    references: _References = None,
    confidence: flags.Confidence = None,
    context: flags.Context = None,
    out: flags.Out = None,
    jobs: _Jobs = 1,
    ray: _Ray = None,
    cache: _Cache = None,
    max_calls: _MaxCalls = None,
    dry_run: _DryRun = False,
    no_report: flags.NoReport = False,
    told: _Told = None,
    talk: _Talk = None,
    retry_failed: _RetryFailed = False,
    max_cost: _MaxCost = None,
    pairs: _Pairs = None,
    primary: flags.Primary = None,
    pilot: _Pilot = None,
    no_shipped: flags.NoShipped = False,
) -> int:
    """Play agents against opponents, and write the report.

    Flags override the experiment file. The same command on the same folder resumes.

    \b
    Examples:
      regret-envs run --game chicken --opponent tft --agent hedge --agent oracle --out results/chicken
      regret-envs run puzzles_v1 --agent openai:MODEL,base_url=http://127.0.0.1:8080/v1 --dry-run
    """
    return _play(False, **locals())


def tournament(
    experiment: _File = None,
    games: _Games = None,
    agents: _Agents = None,
    episodes: _Episodes = None,
    rounds: _Rounds = None,
    continuation: _Continuation = None,
    seed: _Seed = None,
    training_seeds: _TrainingSeeds = None,
    temperatures: _Temperatures = None,
    references: _References = None,
    confidence: flags.Confidence = None,
    context: flags.Context = None,
    out: flags.Out = None,
    jobs: _Jobs = 1,
    ray: _Ray = None,
    cache: _Cache = None,
    max_calls: _MaxCalls = None,
    dry_run: _DryRun = False,
    no_report: flags.NoReport = False,
    talk: _Talk = None,
    retry_failed: _RetryFailed = False,
    max_cost: _MaxCost = None,
    primary: flags.Primary = None,
    pilot: _Pilot = None,
) -> int:
    """Play every agent against every agent, in both seats.

    \b
    Example:
      regret-envs tournament --game prisoners-dilemma --agent tft --agent grim --agent hedge
    """
    return _play(True, **locals())


def _play(
    is_tournament: bool,
    experiment: str | None,
    dry_run: bool,
    no_report: bool,
    pilot: int | None,
    no_shipped: bool = False,
    **given: Any,
) -> int:
    from regret_envs.analysis.measures.shipped import shipped_files
    from regret_envs.analysis.results import with_shipped
    from regret_envs.api.folders import results_of
    from regret_envs.api.playing import PlannedRun
    from regret_envs.cli import costs, live, terminal

    how = {
        name: given.pop(name)
        for name in ("out", "jobs", "ray", "cache", "max_calls", "retry_failed", "max_cost")
    }
    if (pairs := given.pop("pairs", None)) is not None:
        given["puzzles"] = {"pairs": pairs}
    if pilot is not None and not dry_run:
        raise ValueError("--pilot is for an estimate: add --dry-run")
    job = PlannedRun(experiment, given, **how, is_tournament=is_tournament)
    if dry_run:
        trial = None if pilot is None else job.runner.pilot(pilot)
        if trial:
            costs.show_pilot(trial)
            costs.show_spending(job.ledger.totals)
        costs.show_estimate(job.runner.estimate(trial), trial is not None)
        for caveat in job.caveats():
            terminal.warn(caveat)
        return int(bool(trial and trial.errors))
    try:
        with live.ProgressDisplay() as display:
            job.runner.run(display)
        results = results_of(job.out, not no_report, not no_shipped)
    except KeyboardInterrupt:
        terminal.warn(f"interrupted: {job.out} holds the finished episodes, and the same command goes on")
        raise
    terminal.show_results(with_shipped(results, not no_shipped), job.out, not no_report)
    if job.changed_suite in shipped_files() and not no_shipped:
        terminal.say(f"This run changes the suite {job.changed_suite}, so its shipped results are not shown.")
    costs.show_spending(job.ledger.totals)
    return terminal.show_trouble(results)
