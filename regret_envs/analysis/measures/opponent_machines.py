"""The machines that a run's seats faced: scripted strategies, and the policies that it tabulated."""

from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

from regret_envs.games import Strategy
from regret_envs.store.exported_run import ExportedRun
from regret_envs.store.folder import RunFolder
from regret_envs.store.machines import decoded
from regret_envs.store.manifest import Manifest

Matchup = tuple[str, int, str]  # a game, a seat, and the label of the player that it faces


class OpponentMachines:
    """A policy counts as a machine only if every file that faces it holds one.

    A resumed or merged run may have older files without. Lookahead would then cover some episodes only, and
    be mixed with the one-step regret of the others.
    """

    def __init__(
        self, folders: Sequence[RunFolder | ExportedRun], manifests: Sequence[Manifest], joined: Manifest
    ) -> None:
        self._manifest, self._decoded = joined, lru_cache(maxsize=16)(decoded)
        self._in_file: dict[tuple[Path, int], bytes] = {}
        # For each matchup, the machine under each run's seed and training seed.
        self._tabulated: dict[Matchup, dict[tuple[int, int | None], bytes]] = defaultdict(dict)
        incomplete, distinct = defaultdict[Matchup, set[Path]](set), dict[bytes, bytes]()
        summed: list[tuple[Matchup, Path]] = []
        for folder, manifest in zip(folders, manifests, strict=True):
            cells = {cell.key: cell for cell in manifest.cells if cell.opponent_role and not manifest.log}
            for path, key, stored in folder.machines(cells):
                for rows in (cell := cells[key]).certified:
                    matchup = cell.game, rows.seat, rows.opponent
                    if rows.seat not in stored:
                        incomplete[matchup].add(folder.path)
                        continue
                    machine = self._in_file[path, rows.seat] = distinct.setdefault(
                        stored[rows.seat], stored[rows.seat]
                    )
                    self._tabulated[matchup].setdefault((manifest.settings.seed, cell.training_seed), machine)
                    if isinstance(folder, ExportedRun) and not joined.strategy(*matchup):
                        summed.append((matchup, path))
        for matchup, path in summed:  # unlike rows, a file's sums cannot do without their machine
            if matchup in incomplete and path not in incomplete[matchup]:
                raise ValueError(
                    f"{path} cannot be merged with {min(incomplete[matchup])}: "
                    f"only the first has lookahead regret against {matchup[2]}"
                )
        self._tabulated = {key: each for key, each in self._tabulated.items() if key not in incomplete}

    def in_file(self, path: Path, matchup: Matchup) -> Strategy | None:
        """The machine of the policy that a file's rows faced."""
        return self._machine(self._in_file[path, matchup[1]]) if matchup in self._tabulated else None

    def by_training_seed(self, matchup: Matchup) -> list[tuple[int | None, Strategy]]:
        """The machine that a player is, or one for each time that it was trained. None for no training."""
        if scripted := self._manifest.strategy(*matchup):
            return [(None, scripted)]
        trainings = self._tabulated.get(matchup, {})
        if len(set(trainings.values())) == 1:  # its opponent's training seeds may have repeated it
            trainings = dict([min(trainings.items(), key=lambda each: each[0][1] is not None)])
        return [(seed, self._machine(stored)) for (_, seed), stored in trainings.items()]

    def _machine(self, stored: bytes) -> Strategy:
        return self._decoded(stored, self._manifest.settings.rounds)
