"""What tells one cell of the tables from another."""

from typing import NamedTuple

PLAYER = ["agent", "role", "told"]  # what a row of the leaderboard stands for


class CellKey(NamedTuple):
    """A cell of the report: one certified seat."""

    agent: str
    role: str
    game: str
    opponent: str
    seat: int
    told: str
    levels: str  # of an experiment's factors, in words

    @property
    def player(self) -> tuple[str, str, str]:
        return self.agent, self.role, self.told
