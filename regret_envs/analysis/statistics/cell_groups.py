"""Groups of a run's cells, and each of its measures as a ratio with the range that it can lie in."""

from typing import Any

import numpy as np
import pandas as pd

from regret_envs._checks import Floats, Ints
from regret_envs.analysis.measures.cell_key import PLAYER
from regret_envs.analysis.measures.per_round import TERMS
from regret_envs.analysis.statistics.allowance import Allowance
from regret_envs.analysis.statistics.estimator import Estimator, Ratio
from regret_envs.analysis.statistics.grouping import Grouping
from regret_envs.analysis.statistics.intervals import SHARE, Interval, PossibleRange
from regret_envs.analysis.statistics.sampling import CellFacts, EpisodeKeys
from regret_envs.certificate.scored import LOOKAHEAD, REGRET_KINDS
from regret_envs.store.primary import OWN

MATCHUP = ["game", "opponent", "seat"]
MEANS_OVER_ROUNDS = (*TERMS, "cooperation", "brier", "label_mass", "expected_cooperation")
PER_ROUND = "_per_round"  # after the name of a sum over an episode, for its mean over rounds
_AT_MOST_THE_RANGE = (
    *(kind.column for kind in REGRET_KINDS),
    *("belief_regret", "unguarded_regret", "tight_bound", "confidence_bound"),
)
_NEVER_NEGATIVE = ("bound", "lookahead_belief_regret")
_STREAM_BITS = 44  # an episode's id has fewer


def numbered(cells: pd.DataFrame, by: list[str]) -> Ints:
    """Cells that agree in these columns get the same number, in order of first appearance."""
    numbers: Ints = cells.groupby(by, sort=False, dropna=False).ngroup().to_numpy()
    return numbers


def allowance_for(name: str) -> Allowance:
    """One slip can cost a whole episode's score, return or regret."""
    is_costly = name in ("score", "return") or name.endswith("regret")
    return Allowance.FOR_SLIPS if is_costly else Allowance.FOR_CHANCE


class CellGroups:
    """Only the cells that are given count. `group` numbers the group of each.

    Each cell of a group has the same weight. Cells with the same number in `merged` count as one, in which
    each episode has the same weight. `player` and `matchup` replace the usual numbers of `CellFacts`.

    Attributes:
        place: for each episode of these cells, the row of its cell.
    """

    def __init__(
        self,
        cells: pd.DataFrame,
        episodes: pd.DataFrame,
        group: Ints,
        *,
        merged: Ints | None = None,
        player: Ints | None = None,
        matchup: Ints | None = None,
        groups: int = 0,
    ) -> None:
        self._cells, self._episodes = cells, episodes
        place = cells.index.get_indexer(episodes["cell"]).astype(np.int32)
        self._rows = slice(None) if (place >= 0).all() else np.flatnonzero(place >= 0)
        self.place: Ints = place[self._rows]
        facts = CellFacts(
            group,
            numbered(cells, PLAYER) if player is None else player,
            numbered(cells, ["family"]),
            numbered(cells, MATCHUP) if matchup is None else matchup,
            *(cells[name].fillna(0.0).to_numpy() for name in CellFacts._fields[4:]),
        )
        if merged is not None:
            rules = dict.fromkeys(CellFacts._fields, "max") | {"slips_expected": "sum", "slips_seen": "sum"}
            joined = pd.DataFrame(facts._asdict()).groupby(merged).agg(rules)
            facts = CellFacts(*(joined[name].to_numpy() for name in joined))
        sample = Grouping(self.measure("episode_id") + (self.of_its_cell("stream") << _STREAM_BITS)).number
        cell = self.place if merged is None else merged[self.place]
        keys = EpisodeKeys(cell, sample, self.measure("training_seed"))
        self.estimate = Estimator(keys, facts, groups or int(group.max(initial=-1)) + 1)

    def measure(self, name: str) -> Any:
        """A column of the episodes, or NaN if no episode has it."""
        return self._episodes[name].to_numpy()[self._rows] if name in self._episodes else np.nan

    def of_its_cell(self, values: str | pd.Series) -> Any:
        """A column of the cells, for each episode."""
        return (self._cells[values] if isinstance(values, str) else values).to_numpy()[self.place]

    def interval(self, name: str) -> Interval:
        ratio = self.ratio(name)
        interval = self.estimate(ratio).interval()
        # Sums over different episodes must not stand side by side.
        is_a_sum = name != "score" and name not in MEANS_OVER_ROUNDS and OWN + name not in self._episodes
        return interval.where(self.estimate.is_complete(ratio)) if is_a_sum else interval

    def ratio(self, name: str) -> Ratio:
        if OWN + name in self._episodes:
            return Ratio(self.measure(OWN + name), 1.0, PossibleRange(size=0.0), Allowance.NONE)
        if name == "score":
            return self._score()
        if name in MEANS_OVER_ROUNDS:
            within = PossibleRange(0.0) if name == "prediction_error" else SHARE
            return Ratio(self.measure(name), self.measure("rounds"), within)
        if name.endswith(PER_ROUND):
            name, rounds = name.removesuffix(PER_ROUND), self.measure("rounds")
            most = self.scale("range") * rounds
            least = self.scale("least_reward") * rounds if name == "return" else 0.0
            within = PossibleRange(least, least + most, most)
            return Ratio(self.measure(name), rounds, within, allowance_for(name))
        return Ratio(self.measure(name), 1.0, self._range_of_a_sum(name), allowance_for(name))

    def _score(self) -> Ratio:
        """`loss` is the scored regret. Where that is one-step regret, there is no score."""
        if "pair_score" in self._episodes:
            return Ratio(self.measure("pair_score"), 1.0, PossibleRange(-1.0, 1.0))
        scale, gap = self.scale("range"), self.scale("gap")
        loss = np.where(np.isnan(self.measure(LOOKAHEAD.column)), np.nan, self.measure("loss"))
        within = PossibleRange((gap - self.scale("worst")) / scale, 1.0)
        return Ratio((gap - loss) / scale, gap / scale, within, Allowance.FOR_SLIPS)

    def _range_of_a_sum(self, name: str) -> PossibleRange:
        most = self.scale("most_regret")
        if name == "return":
            return PossibleRange(self.scale("least_return"), self.scale("most_return"), most)
        if name in _AT_MOST_THE_RANGE:
            return PossibleRange(0.0, most, most)
        if name == "action_regret":
            return PossibleRange(-most, most, most)
        return PossibleRange(0.0 if name in _NEVER_NEGATIVE else -np.inf, np.inf, most)

    def scale(self, name: str) -> Floats:
        """What an episode is measured against: its own value if the episodes have one, or else its cell's."""
        values: Floats = self.measure(name) if name in self._episodes else self.of_its_cell(name)
        return values
