"""The results that come with the package: `benchmarks/shipped/SUITE.NAME.tar.xz`."""

from dataclasses import replace
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

from regret_envs.store.exported_run import SUFFIX, ExportedRun
from regret_envs.store.manifest import Manifest


class ShippedResults(NamedTuple):
    """`obstacle` says why a suite's results, or some of them, cannot stand beside a run."""

    runs: list[ExportedRun]
    obstacle: str | None = None


def shipped_files() -> dict[str, list[Path]]:
    """By the suite's name."""
    found: dict[str, list[Path]] = {}
    for path in sorted(Path(str(files("regret_envs.benchmarks.shipped"))).glob(f"*{SUFFIX}")):
        found.setdefault(path.name.partition(".")[0], []).append(path)
    return found


def shipped_beside(manifest: Manifest, seeds: set[int], reference: str) -> ShippedResults:
    """The agents that are shipped for the run's suite, less those with a label or a spec of its own."""
    runs, obstacle = [], None
    taken = {name for cell in manifest.cells for name in (cell.agent, manifest.players.get(cell.agent))}
    for path in shipped_files().get(manifest.suite or "", ()):
        run = ExportedRun.read(path)
        theirs = run.header.manifest
        labels = {cell.agent for cell in theirs.cells}
        labels = {label for label in labels if taken.isdisjoint([label, theirs.players[label]])}
        if not labels:
            continue
        run = replace(run.of_agents(labels), is_shipped=True)
        if reason := _obstacle(manifest, seeds, reference, run.header.manifest):
            obstacle = reason
        else:
            runs.append(run)
            taken |= labels
    return ShippedResults(runs, obstacle)


def _obstacle(ours: Manifest, seeds: set[int], reference: str, theirs: Manifest) -> str | None:
    if theirs.settings.seed not in seeds:
        return f"they have the seed {theirs.settings.seed}, and so met other random draws"
    if theirs.settings.reference != reference:
        return f"they are certified under the reference {theirs.settings.reference}"
    own, other = ({(c.game, c.opponent, c.seat, c.told) for c in each.cells} for each in (ours, theirs))
    conflict = ours.conflict(theirs, ["seed", "reference"])
    # A network for 2×2 tables sits the Ultimatum out.
    return conflict or (None if other <= own else "they have other matchups")
