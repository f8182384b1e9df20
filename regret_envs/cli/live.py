"""The display of a run under way: each agent's progress, and its mean regret and bound in a round."""

from collections import Counter, defaultdict
from typing import Self

from rich import progress
from rich.table import Column

from regret_envs.cli import terminal
from regret_envs.report.words.wording import printable
from regret_envs.runs.play.tasks import PlayedPart


class ProgressDisplay:
    """Where the output is no terminal, it prints a line at each tenth of an agent's episodes."""

    def __init__(self) -> None:
        self._console = terminal.console(stderr=True)
        self._bars = progress.Progress(
            progress.SpinnerColumn(),
            progress.TextColumn(
                "{task.description}", markup=False, table_column=Column(max_width=40, no_wrap=True)
            ),
            progress.BarColumn(20),
            progress.MofNCompleteColumn(),
            progress.TextColumn("{task.fields[means]}", markup=False),
            progress.TimeElapsedColumn(),
            console=self._console,
            transient=True,
            disable=not self._console.is_terminal,
        )
        self._sums: dict[str, Counter[str]] = defaultdict(Counter)

    def __enter__(self) -> Self:
        self._bars.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._bars.stop()

    def begin(self, episodes: dict[str, int]) -> None:
        self._totals = episodes
        if not episodes:
            terminal.warn("The folder holds every episode already, so nothing is played.")
        self._ids = {
            agent: self._bars.add_task(printable(agent), total=total, means="")
            for agent, total in episodes.items()
        }

    def advance(self, part: PlayedPart) -> None:
        agent, count = part.cell.agent, len(part.episodes) + len(part.failures)
        sums, total = self._sums[agent], self._totals[agent]
        sums.update(part.sums | {"episodes": count, "failed": len(part.failures)})
        means = [
            f"{name} {sums[name] / sums['rounds']:.3f}" for name in ("regret", "bound") if sums["rounds"]
        ]
        text = ", ".join(means + [f"{sums['failed']} failed"] * bool(sums["failed"]))
        self._bars.update(self._ids[agent], advance=count, means=text)
        if self._bars.disable and 10 * sums["episodes"] // total > 10 * (sums["episodes"] - count) // total:
            terminal.warn(f"{agent}: {sums['episodes']:,} of {total:,} episodes; in a round, {text}")
