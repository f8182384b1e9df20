"""Which results came from exported files, and what those lack."""

from collections.abc import Callable, Iterable, Iterator

from regret_envs._listing import listed
from regret_envs.analysis.results import Results, analysis_of


def shipped_agents(results: Results) -> list[str]:
    return [agent for agent, run in analysis_of(results).exported_agents.items() if run.is_shipped]


def notes(results: Results) -> list[str]:
    analysis = analysis_of(results)
    found = list(sources(results, str, listed))
    if found:
        lacking = "pairs to read" if analysis.manifest.puzzles else "curves, calibration or episodes to read"
        found.append(f"Exported results have no rounds, and so no {lacking}.")
    if shipped_agents(results):
        found[-1] += " Those that come with regret-envs are not in the CSV files. --no-shipped hides them."
    if analysis.without_shipped:
        found.append(f"The results that come with regret-envs are not shown: {analysis.without_shipped}.")
    return [" ".join(found)] if found else []


def sources(
    results: Results,
    quoted: Callable[[str], str],
    named: Callable[[Iterable[str]], str],
    with_notes: bool = False,
) -> Iterator[str]:
    """A sentence for each file. `quoted` sets off a text that a user wrote, and `named` lists several."""
    agents = analysis_of(results).exported_agents
    for run in {run.path: run for run in agents.values()}.values():
        names = named(agent for agent, own in agents.items() if own.path == run.path)
        where = "come with regret-envs" if run.is_shipped else f"come from the file {quoted(run.path.name)}"
        says = run.header.note and (with_notes or not run.is_shipped)
        yield f"Results of {names} {where}" + (f" (its note: {quoted(run.header.note)})." if says else ".")
