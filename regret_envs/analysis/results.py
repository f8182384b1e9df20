"""What a run found, as tables."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from regret_envs.analysis.measures.cell_key import PLAYER, CellKey
from regret_envs.analysis.measures.measurements import Measurements
from regret_envs.analysis.measures.per_round import TERMS
from regret_envs.analysis.measures.running_sums import CURVES
from regret_envs.analysis.measures.stored_rows import StoredRows
from regret_envs.analysis.statistics.estimator import SHARE, Estimator, Range, columns, half_width, widened
from regret_envs.analysis.tables.behaviour import behaviour
from regret_envs.analysis.tables.diagnoses import Diagnosis, diagnoses
from regret_envs.analysis.tables.exploitability import exploitability_table
from regret_envs.analysis.tables.factors import by_factor, named_for_users
from regret_envs.analysis.tables.paired import differences, effects, finding_out
from regret_envs.analysis.tables.ranking import ranked
from regret_envs.analysis.tables.summary import summarise, told_last
from regret_envs.errors import unknown
from regret_envs.store.levels import factor_column, levels_text
from regret_envs.store.schema import TEXT, schema_with

_CELL = list(CellKey._fields)
_FAILURE = [
    "agent",
    "game",
    "opponent",
    "seat",
    "episode",
    "round",
    "player",
    "reason",
    "info",
    "told",
    "levels",
]


class Analysis(Measurements):
    """The measurements, and what several tables or the report take from them. It is not public."""

    @cached_property
    def summary(self) -> pd.DataFrame:
        table = summarise(self.cells, self.episodes, _CELL)
        known = {name: self.cells[name].to_numpy() for name in ("range", "gap")}
        return pd.concat([table, pd.DataFrame(known | {"reference": self.source.reference})], axis=1)

    @cached_property
    def ranking(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        agents = summarise(self.cells, self.episodes, PLAYER).copy().assign(reference=self.source.reference)
        return ranked(agents, self.cells, self.episodes, self.manifest.settings.kind)

    @cached_property
    def diagnoses(self) -> list[Diagnosis]:
        """For each row of the leaderboard."""
        return diagnoses(self.ranking[0], self.summary, self.cells, self.manifest.settings.kind)


class Results:
    """One or several run folders, read when a table is first asked for. Every table is a DataFrame.

    A column `x` comes with `x_low` and `x_high`, its 95% interval. docs/runs.md defines the columns.

    Attributes:
        folders: where the runs are.
        reference: the spec of the reference under which the rounds are certified.
        errors: for each player that the latest run had to stop, why.
        factors: the names of what an experiment varied, or of the columns by which an audit groups.
    """

    def __init__(self, folders: Sequence[str | Path], reference: str | None = None) -> None:
        self.folders = [Path(folder) for folder in folders]
        self._analysis = Analysis(StoredRows(self.folders, reference))
        self.reference, self.errors = self._analysis.source.reference, self._analysis.manifest.errors
        self.factors = self._analysis.manifest.factors

    @cached_property
    def rounds(self) -> pd.DataFrame:
        """A row for each round and certified seat. Of the tables, only this one loads them all at once."""
        schema = schema_with(self.factors)
        plain = pa.schema({each.name: pa.string() if each.type == TEXT else each.type for each in schema})
        tables = [chunk.table.cast(plain) for chunk in self._analysis.source.chunks()]
        rows = pa.concat_tables([plain.empty_table(), *tables]).to_pandas()
        order = [*_CELL[:-1], *map(factor_column, [] if self._analysis.is_audit else self.factors)]
        rows = rows.sort_values([*order, "training_seed"], kind="stable", ignore_index=True)
        return named_for_users(rows, self.factors)

    @cached_property
    def summary(self) -> pd.DataFrame:
        """A row for each agent, game, opponent and seat, what the agent was told, and factors' levels."""
        return self._with_factors(self._analysis.summary)

    @cached_property
    def leaderboard(self) -> pd.DataFrame:
        """A row for each agent and what it was told, in order of rank within each division."""
        board = self._analysis.ranking[0].copy()
        diagnosis = [each.text for each in self._analysis.diagnoses]
        board.insert(board.columns.get_loc("unranked") + 1, "diagnosis", diagnosis)
        return board

    @cached_property
    def by_game(self) -> pd.DataFrame:
        """A row for each agent and game. A game's relabellings count together."""
        table = summarise(
            self._analysis.cells, self._analysis.sums.episodes, ["agent", "role", "family", "told"]
        )
        return table.rename(columns={"family": "game"})

    @cached_property
    def by_factor(self) -> pd.DataFrame:
        """A row for each agent and each level of each factor. It tests nothing."""
        return by_factor(self._analysis.cells, self._analysis.sums, self._analysis.is_audit)

    @cached_property
    def effects(self) -> pd.DataFrame:
        """What each level of a factor changes, compared with its first, paired on the same episodes.

        `p_holm` is corrected over the whole table. An audit has no rows, for its episodes are not paired.
        """
        return effects(
            self._analysis.cells, self._analysis.sums.episodes, self.factors, self._analysis.manifest.variants
        )

    @cached_property
    def behaviour(self) -> pd.DataFrame:
        """A row for each agent and 2×2 game: how it opens and reacts, and which strategy it plays like."""
        return told_last(behaviour(self._analysis.cells, self._analysis.sums.sums_by_level))

    @cached_property
    def behaviour_by_factor(self) -> pd.DataFrame:
        """As `behaviour`, for each level of each factor."""
        tables = [
            behaviour(self._analysis.cells, self._analysis.sums.sums_by_level, factor)
            for factor in self.factors
        ]
        empty = pd.DataFrame(columns=["agent", "role", "told", "game", "factor", "level"])
        return told_last(pd.concat(tables or [empty], ignore_index=True))

    @cached_property
    def comparisons(self) -> pd.DataFrame:
        """A row for every two agents that are ranked together, with Holm's correction over their division."""
        return self._analysis.ranking[1]

    @cached_property
    def finding_out(self) -> pd.DataFrame:
        """For each agent that played both told the pool and told its opponent: its lookahead regret, by game.

        `when_told` is what it loses even when told its opponent. `finding_out` is what more it loses when
        told only the pool, and `unavoidable` is what the best play loses by that too.
        """
        return finding_out(self._analysis.cells, self._analysis.sums.episodes)

    @cached_property
    def exploitability(self) -> pd.DataFrame:
        """In a tournament, a row for each game and seat of each agent that is a machine, or was tabulated.

        `best_reply_return` is what the best reply to the agent earns. `self_play_return` is what the agent's
        own copy earns in that other seat. `exploitability` is the difference, and `nash_conv` is its sum over
        the two seats.
        """
        return exploitability_table(self._analysis.source)

    @cached_property
    def failures(self) -> pd.DataFrame:
        """A row for each failed episode. `info` is the player's last, with a model's prompts and replies."""
        rows = [
            each["cell"]
            | each
            | {
                "seat": each["cell"]["seat"],
                "info": each["infos"],
                "levels": levels_text(each["cell"]["levels"]),
            }
            for each in self._analysis.failures
        ]
        return self._with_factors(pd.DataFrame(rows, columns=_FAILURE))

    @cached_property
    def by_round(self) -> pd.DataFrame:
        """Means in each round; over spans of rounds, and then without intervals, past 100 rounds."""
        by_cell = defaultdict(list)
        for (cell, _), sums in self._analysis.sums.curves.items():
            by_cell[cell].append(sums)
        pieces: dict[str, list[Any]] = defaultdict(list)
        facts = self._analysis.cells[["unseen", "episodes", "range"]].to_dict("index")
        for cell in (cell for cell in self._analysis.cells.index if cell in by_cell):
            mean, margin = _curve(np.array(by_cell[cell]))
            points = np.flatnonzero(~np.isnan(mean).all(axis=0))
            pieces["cell"].append(np.full(len(points), cell))
            pieces["round"].append(points * self._analysis.sums.span)
            margin = margin if self._analysis.sums.span == 1 else margin * np.nan
            unseen = min(facts[cell]["unseen"] * len(by_cell[cell]) / facts[cell]["episodes"], 1)
            for name, middle, spread in zip(CURVES, mean[:, points], margin[:, points], strict=True):
                estimate = widened(middle, spread, unseen, _in_one_round(name, facts[cell]["range"]))
                for column, values in columns(name, estimate).items():
                    pieces[column].append(values)
        table = pd.DataFrame(
            {name: np.concatenate(each) for name, each in pieces.items()} or {"cell": np.zeros(0)}
        )
        table = self._analysis.cells[_CELL].join(table.set_index("cell"), how="inner").reset_index(drop=True)
        return self._with_factors(told_last(table))

    @cached_property
    def actions(self) -> pd.DataFrame:
        """How often each agent played each action, in each cell."""
        episodes, (episode, action, times) = self._analysis.sums.episodes, self._analysis.sums.actions
        cells = self._analysis.cells[_CELL].sort_index()
        estimate = Estimator(episodes, np.arange(len(cells)), self._analysis.cells.sort_index())
        labels = [
            self._analysis.source.games[game].labels[seat]
            for game, seat in zip(cells["game"], cells["seat"], strict=True)
        ]
        tables = []
        for number in range(max(map(len, labels))):
            played = np.bincount(episode[action == number], times[action == number], len(episodes))
            frequency = columns("frequency", estimate(played, episodes["rounds"].to_numpy(), SHARE))
            names = [own[number] if number < len(own) else None for own in labels]
            tables.append(cells.assign(action=number, label=names, **frequency).dropna(subset="label"))
        return self._with_factors(
            told_last(pd.concat(tables).loc[self._analysis.cells.index].reset_index(drop=True))
        )

    @cached_property
    def calibration(self) -> pd.DataFrame:
        """Each agent's forecasts in tenths of probability: how many, their mean, and how often they held."""
        rows = [
            (*agent, int(count), forecast / count, outcome / count)
            for agent, bins in self._analysis.sums.calibration.items()
            for count, forecast, outcome in bins.T
            if count
        ]
        table = told_last(pd.DataFrame(rows, columns=[*PLAYER, "forecasts", "forecast", "frequency"]))
        return table if (self._analysis.cells["told"] != "nothing").any() else table.drop(columns="told")

    def compare(self, first: str, second: str, told: str | None = None) -> pd.DataFrame:
        """The first agent's score, return and regrets less the second's, on episodes that both finished.

        `p_holm` is `p_value` with Holm's correction over this table's rows. `told` chooses among several
        conditions: by default the first of "pool", "nothing" and "opponent" that both played.
        """
        for agent in (first, second):
            if agent not in (known := set(self._analysis.cells["agent"])):
                raise unknown("agent", agent, known)
        return differences(self._analysis.cells, self._analysis.sums.episodes, first, second, told)

    def __repr__(self) -> str:
        return f"Results({[str(folder) for folder in self.folders]}, reference={self.reference!r})"

    def _with_factors(self, table: pd.DataFrame) -> pd.DataFrame:
        """A table of cells, with a column for each factor. An audit's cells have no levels."""
        if self._analysis.is_audit or not self.factors:
            return table
        levels = self._analysis.cells.drop_duplicates("levels").set_index("levels")
        return named_for_users(
            table.join(levels[list(map(factor_column, self.factors))], on="levels"), self.factors
        )


def analysis_of(results: Results) -> Analysis:
    """For the report and the command line, which need more than the public tables."""
    return results._analysis


def _in_one_round(name: str, payoff_range: float) -> Range:
    if name in ("bound", "lookahead_regret", "avoidable_regret", "prediction_error"):
        return Range(0.0, np.inf, 1.0 if name in TERMS else payoff_range)
    return SHARE if name in (*TERMS, "cooperation") else Range(0.0, payoff_range)


@np.errstate(divide="ignore", invalid="ignore")
def _curve(by_seed: Any) -> tuple[Any, Any]:
    """Means and half-widths from (seeds, series, count / sum / squares, rounds)."""
    count, total, squares = by_seed.sum(axis=0).transpose(1, 0, 2)
    mean, seeds = total / count, len(by_seed)
    episodes = count / seeds  # the seeds all meet the same draws
    variance = (squares / count - mean**2).clip(0) / (episodes - 1)
    if seeds > 1:
        variance += (by_seed[:, :, 1] / by_seed[:, :, 0]).var(axis=0, ddof=1) / seeds
    freedom = np.minimum(episodes, seeds if seeds > 1 else np.inf) - 1
    return mean, np.where(episodes > 1, half_width(variance, freedom), np.nan)
