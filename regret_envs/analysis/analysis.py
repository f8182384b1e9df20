"""What several tables, or the report, take from a run. Nothing here is public."""

from functools import cached_property

import pandas as pd

from regret_envs.analysis.measures.measurements import Measurements
from regret_envs.analysis.tables.abilities import diagnoses_of_puzzles
from regret_envs.analysis.tables.diagnoses import Diagnosis, diagnoses
from regret_envs.analysis.tables.effects import FactorTests, factor_tests
from regret_envs.analysis.tables.ranking import Ranking, ranked
from regret_envs.analysis.tables.skills import skills
from regret_envs.analysis.tables.summary import summary


class Analysis(Measurements):
    """The measurements, and the tables that others are made from. Each is made once."""

    @cached_property
    def summary(self) -> pd.DataFrame:
        return summary(self)

    @cached_property
    def ranking(self) -> Ranking:
        return ranked(self)

    @cached_property
    def factor_tests(self) -> FactorTests:
        return factor_tests(self)

    @cached_property
    def skills(self) -> pd.DataFrame:
        return skills(self, self.summary)

    @cached_property
    def diagnoses(self) -> list[Diagnosis]:
        """For each row of the leaderboard."""
        if self.manifest.puzzles:
            return diagnoses_of_puzzles(self.ranking.board, self.skills)
        return diagnoses(self.ranking.board, self.summary, self.cells, self.manifest.settings.kind)
