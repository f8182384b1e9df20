"""What a run found, as tables. Each is made in a module of `tables/`."""

import warnings
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import pandas as pd

from regret_envs._listing import listed
from regret_envs.analysis.analysis import Analysis
from regret_envs.analysis.measures.own_measures import OwnMeasure
from regret_envs.analysis.measures.stored_rows import StoredRows
from regret_envs.analysis.tables.actions import actions
from regret_envs.analysis.tables.behaviour import behaviour, behaviour_by_factor
from regret_envs.analysis.tables.by_factor import by_factor
from regret_envs.analysis.tables.by_round import by_round
from regret_envs.analysis.tables.calibration import calibration
from regret_envs.analysis.tables.compare import compare
from regret_envs.analysis.tables.episodes import episodes, episodes_in_pieces
from regret_envs.analysis.tables.exploitability import exploitability_table
from regret_envs.analysis.tables.failures import failures
from regret_envs.analysis.tables.finding_out import finding_out
from regret_envs.analysis.tables.layout import check_new_measures
from regret_envs.analysis.tables.leaderboard import leaderboard
from regret_envs.analysis.tables.rounds import rounds
from regret_envs.analysis.tables.summary import by_game


class WithoutRounds(UserWarning):
    """A table that needs the rounds leaves out what came from an exported file."""


class Results:
    """Run folders and exported files, read when a table is first asked for. Every table is a DataFrame.

    A column `x` comes with `x_low` and `x_high`, its 95% interval. docs/runs.md defines the columns.

    Attributes:
        folders: where the runs are.
        reference: the spec of the reference under which the rounds are certified.
        errors: for each player that the latest run had to stop, why.
        factors: the names of what an experiment varied, or of the columns by which an audit groups.
    """

    def __init__(self, folders: Sequence[str | Path], reference: str | None = None) -> None:
        self.folders = [Path(folder) for folder in folders]
        self._open(Analysis(StoredRows(self.folders, reference)))

    @cached_property
    def rounds(self) -> pd.DataFrame:
        """A row for each round and certified seat. Of the tables, only this one loads them all at once."""
        self._warn_of_files("rounds")
        return rounds(self._analysis)

    @cached_property
    def summary(self) -> pd.DataFrame:
        """A row for each agent, game, opponent and seat, what the agent was told, and factors' levels."""
        return self._analysis.summary

    @cached_property
    def leaderboard(self) -> pd.DataFrame:
        """A row for each agent and what it was told, in order of rank within each division."""
        return leaderboard(self._analysis.ranking.board, self._analysis.diagnoses)

    @cached_property
    def skills(self) -> pd.DataFrame:
        """In a run of puzzles, a row for each agent and skill. docs/puzzles.md explains the columns."""
        return self._analysis.skills

    @cached_property
    def by_game(self) -> pd.DataFrame:
        """A row for each agent and game. A game's relabellings count together."""
        return by_game(self._analysis)

    @cached_property
    def by_factor(self) -> pd.DataFrame:
        """A row for each agent and each level of each factor. It tests nothing."""
        return by_factor(self._analysis)

    @cached_property
    def effects(self) -> pd.DataFrame:
        """What each level of a factor changes, compared with its first. In a run, episodes are paired.

        `p_holm` is corrected over one measure's effects and interactions. A row is a `finding` if that is
        below 0.05 and the measure is the `primary` one.
        """
        return self._analysis.factor_tests.effects

    @cached_property
    def interactions(self) -> pd.DataFrame:
        """As `effects`, for how much an effect changes with another factor's level, or with the model."""
        return self._analysis.factor_tests.interactions

    @cached_property
    def episodes(self) -> pd.DataFrame:
        """A row for each episode and certified seat, with every measure."""
        return episodes(self._analysis)

    @cached_property
    def behaviour(self) -> pd.DataFrame:
        """A row for each agent and 2×2 game: how it opens and reacts, and which strategy it plays like."""
        return behaviour(self._analysis)

    @cached_property
    def behaviour_by_factor(self) -> pd.DataFrame:
        """As `behaviour`, for each level of each factor."""
        return behaviour_by_factor(self._analysis)

    @cached_property
    def comparisons(self) -> pd.DataFrame:
        """A row for every two agents that are ranked together, with Holm's correction over their division."""
        return self._analysis.ranking.comparisons

    @cached_property
    def finding_out(self) -> pd.DataFrame:
        """For each agent that played both told the pool and told its opponent: its lookahead regret, by game.

        `when_told` is what it loses even when told its opponent. `finding_out` is what more it loses when
        told only the pool, and `unavoidable` is what the best play loses by that too.
        """
        return finding_out(self._analysis)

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
        return failures(self._analysis)

    @cached_property
    def by_round(self) -> pd.DataFrame:
        """Means in each round; over spans of rounds, and then without intervals, past 100 rounds."""
        self._warn_of_files("by_round")
        return by_round(self._analysis)

    @cached_property
    def actions(self) -> pd.DataFrame:
        """How often each agent played each action, in each cell."""
        return actions(self._analysis)

    @cached_property
    def calibration(self) -> pd.DataFrame:
        """Each agent's forecasts in tenths of probability: how many, their mean, and how often they held."""
        self._warn_of_files("calibration")
        return calibration(self._analysis)

    def compare(self, first: str, second: str, told: str | None = None) -> pd.DataFrame:
        """The first agent's score, return and regrets less the second's, on episodes that both finished.

        `p_holm` is `p_value` with Holm's correction over this table's rows. `told` chooses among several
        conditions: by default the first of "pool", "nothing" and "opponent" that both played.
        """
        return compare(self._analysis, first, second, told)

    def with_measures(self, /, **measures: OwnMeasure) -> "Results":
        """These results with measures of your own, which get the same intervals and tests.

        Each is a function of one seat's `rounds` in one episode. It returns a number or, to leave that
        episode out, NaN.
        """
        check_new_measures(
            measures,
            self._analysis,
            [self.summary, self.leaderboard, self.by_factor, next(episodes_in_pieces(self._analysis))],
        )
        self._warn_of_files("a measure of your own")
        return self._of(self._analysis.with_measures(measures))

    def __repr__(self) -> str:
        return f"Results({[str(folder) for folder in self.folders]}, reference={self.reference!r})"

    @cached_property
    def _with_shipped(self) -> "Results":
        analysis = self._analysis.with_shipped()
        return self if analysis is self._analysis else self._of(analysis)

    def _of(self, analysis: Analysis) -> "Results":
        results = object.__new__(type(self))
        results.folders = self.folders
        results._open(analysis)
        return results

    def _warn_of_files(self, view: str) -> None:
        if self._analysis.source.exported_runs and (agents := self._analysis.exported_agents):
            message = f"{view} needs the rounds, so it lacks the exported episodes of {listed(agents)}"
            warnings.warn(message, WithoutRounds, stacklevel=4)

    def _open(self, analysis: Analysis) -> None:
        self._analysis, self.reference = analysis, analysis.source.reference
        self.errors, self.factors = analysis.manifest.errors, analysis.manifest.factors


def with_shipped(results: Results, shipped: bool = True) -> Results:
    """On an unchanged suite, these results beside those that come with the package."""
    return results._with_shipped if shipped else results


def analysis_of(results: Results) -> Analysis:
    """For the report and the command line, which need more than the public tables."""
    return results._analysis
