"""Differences between sets of cells, on what all the sides have in common."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from regret_envs._checks import Bools, Floats, Ints
from regret_envs.analysis.statistics.cell_groups import MATCHUP, CellGroups, numbered
from regret_envs.analysis.statistics.estimator import Ratio
from regret_envs.analysis.statistics.grouping import Grouping
from regret_envs.analysis.statistics.intervals import Estimate
from regret_envs.analysis.statistics.variance import Contrasts

DIFFERENCE = (1, -1)  # the first side less the second


def tested(estimate: Estimate) -> dict[str, Floats]:
    difference, low, high = estimate.interval()
    return {"difference": difference, "low": low, "high": high, "p_value": estimate.p_value()}


class CellComparison:
    """`cells` have a `side`, which is a place in `signs`, and a `contrast`, which numbers the estimate.

    Episodes pair up if they have the same draws and matchup, and their cells agree in the columns `alike`.
    Recorded matches share no draws. So in an audit nothing is paired, and the sides are compared within the
    games and opponents that all of them have.

    Attributes:
        groups: a group for each contrast and side, in that order.
        episodes: for each contrast, how many pairs it has or, in an audit, how many matches.
        matchups: for each contrast, how many it has.
    """

    def __init__(
        self,
        cells: pd.DataFrame,
        episodes: pd.DataFrame,
        signs: tuple[int, ...] = DIFFERENCE,
        alike: Sequence[str] = (),
        is_audit: bool = False,
    ) -> None:
        contrast, side = (cells[name].to_numpy(np.int64) for name in ("contrast", "side"))
        size, sides = int(contrast.max(initial=0)) + 1, len(signs)
        self._contrasts = Contrasts(np.arange(size * sides).reshape(size, sides), signs)
        group, where = contrast * sides + side, ["game", "opponent", "unlike_seat"] if is_audit else MATCHUP
        matchup = numbered(cells, ["contrast", *where, *alike])
        self.groups = CellGroups(
            cells,
            episodes,
            group,
            merged=Grouping(group, matchup).number if is_audit else None,
            player=group if is_audit else Grouping(group, numbered(cells, ["agent"])).number,
            matchup=matchup,
            groups=size * sides,
        )
        place = self.groups.place
        self._side, draw = side[place], Grouping(self.groups.measure("episode_id")).number
        self._pairs = Grouping(matchup[place]) if is_audit else Grouping(matchup[place], draw)
        rows = self._is_on_every_side(np.ones(len(place), np.bool_))[self._pairs.number]

        def distinct(keys: Ints, owners: Ints = contrast, count: int = size) -> Ints:
            owner = owners[place[rows]]
            return np.bincount(Grouping(owner, keys[rows]).shared(owner), minlength=count)

        self.episodes = distinct(draw if is_audit else self._pairs.number)
        self.matchups = distinct(matchup[place])
        # The two seats of one match would otherwise pass for two samples.
        matches = distinct(draw, group, size * sides).reshape(size, sides)
        self._has_a_lone_match = is_audit & (matches < 2).any(axis=1)

    def difference(self, name: str) -> Estimate:
        found = self.groups.estimate(self.shared(self.groups.ratio(name)), self._contrasts)
        return found._replace(variance=np.where(self._has_a_lone_match, np.nan, found.variance))

    def shared(self, ratio: Ratio) -> Ratio:
        """A measure that one side of a pair lacks is left out for all."""
        is_whole = self._is_on_every_side(np.broadcast_to(ratio.is_known(), self._side.shape))
        return ratio._replace(top=np.where(is_whole[self._pairs.number], ratio.top, np.nan))

    def _is_on_every_side(self, is_known: Bools) -> Bools:
        found = np.zeros((len(self._contrasts.signs), self._pairs.size), np.bool_)
        found[self._side[is_known], self._pairs.number[is_known]] = True
        return np.asarray(found.all(axis=0))
