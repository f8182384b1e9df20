"""Which results came from exported files, and what those lack."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np

from regret_envs._listing import listed
from regret_envs.analysis.results import Results, analysis_of


def shipped_agents(results: Results) -> list[str]:
    return [agent for agent, run in analysis_of(results).exported_agents.items() if run.is_shipped]


def notes(results: Results) -> list[str]:
    analysis = analysis_of(results)
    found, shipped = list(sources(results, str, listed, with_shipped=False)), shipped_agents(results)
    lacking = "pairs to read" if analysis.manifest.puzzles else "curves, calibration or episodes to read"
    if found:
        found.append(f"Exported results have no rounds, and so no {lacking}.")
    if shipped:
        found.append(
            f"Results of {listed(shipped)} come with regret-envs. They were played earlier, and have no "
            f"{lacking}. The run folder's CSV files leave them out, and --no-shipped hides them here too."
        )
    if analysis.without_shipped:
        found.append(f"The results that come with regret-envs are not shown: {analysis.without_shipped}.")
    return [" ".join(found)] if found else []


def sources(
    results: Results,
    quoted: Callable[[str], str],
    named: Callable[[Iterable[str]], str],
    with_shipped: bool,
) -> Iterator[str]:
    """A sentence for each file. `quoted` sets off a text that a user wrote, and `named` lists several."""
    analysis = analysis_of(results)
    agents = analysis.exported_agents
    for run in {run.path: run for run in agents.values() if with_shipped or not run.is_shipped}.values():
        held = [agent for agent, own in agents.items() if own.path == run.path]
        in_the_file = np.isin([cell.agent for cell in run.header.cells], held)[run.tables.episodes["cell"]]
        is_all = in_the_file.sum() >= analysis.cells["agent"].isin(held)[analysis.episodes["cell"]].sum()
        where = "come with regret-envs" if run.is_shipped else f"come from the file {quoted(run.path.name)}"
        note = f" (its note: {quoted(run.header.note)})" if run.header.note else ""
        yield f"{'Results' if is_all else 'Some results'} of {named(held)} {where}{note}."
