"""Stopping a paid player that fails again and again, before it spends a whole budget on nothing."""

from collections import Counter
from collections.abc import Sequence

from regret_envs.protocol import Agent
from regret_envs.runs.plan.cell import Cell
from regret_envs.runs.play.lockstep import PlayerError
from regret_envs.runs.play.tasks import PlayedPart
from regret_envs.store.folder import RunFolder
from regret_envs.store.records import CellRecord

MOST_IN_A_ROW = 10


class FailureStreaks:
    """An episode that had failed before does not count, or a resumed run would never get past those."""

    def __init__(self, cells: Sequence[Cell], folder: RunFolder) -> None:
        self._metered = {
            label
            for cell in cells
            for label, player in zip(cell.labels, cell.players, strict=True)
            if isinstance(player, Agent) and player.metered
        }
        earlier = folder.failures() if self._metered else ()
        self._known = {(CellRecord(**failure["cell"]).key, failure["episode"]) for failure in earlier}
        self._streaks = Counter[str]()

    def error_after(self, part: PlayedPart) -> PlayerError | None:
        labels = {rows.seat: rows.agent for rows in part.cell.certified}
        for label in labels.values() if len(part.episodes) else ():
            self._streaks[label] = 0
        for failure in part.failures:
            label = labels[failure.seat]
            if label in self._metered and (part.cell.key, failure.episode) not in self._known:
                self._streaks[label] += 1
                if self._streaks[label] >= MOST_IN_A_ROW:
                    reason = f"{MOST_IN_A_ROW} episodes failed in a row, the last because {failure.reason}"
                    return PlayerError(label, reason, final=True)
        return None
