"""The diagnosis of a run of puzzles: which skills an agent has shown."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import pandas as pd

from regret_envs._listing import listed
from regret_envs.analysis.tables.diagnoses import Diagnosis
from regret_envs.certificate.scored import AVOIDABLE
from regret_envs.puzzles.position import TWINS

_Row = Mapping[str, Any]  # of `Results.skills`
_ROUNDING = 1e-9
_ABILITIES = {
    "payoffs": "read the payoffs",
    "history": "learn from past moves",
    "opponent": "allow for each possible opponent",
    "horizon": "plan ahead",
    "probing": "probe its opponent",
}


def is_credited(row: _Row) -> bool:
    return bool(row["score_low"] > row["shortcut"] + _ROUNDING)


def abilities(subject: str, rows: Sequence[_Row]) -> str:
    """What one agent can and cannot do, at one combination of levels."""
    return " ".join(_sentences(subject, rows))


def diagnoses_of_puzzles(board: pd.DataFrame, skills: pd.DataFrame) -> list[Diagnosis]:
    """For each row of the leaderboard."""
    found: dict[str, list[str]] = {}
    for (agent, levels), rows in skills.dropna(subset="score").groupby(["agent", "levels"], sort=False):
        subject = f"At {levels}, it" if levels else "It"
        found.setdefault(agent, []).append(abilities(subject, rows.to_dict("records")))
    return [
        Diagnosis(
            " ".join(found.get(agent, ["It finished no pair."])), regret=AVOIDABLE.words, kind=AVOIDABLE
        )
        for agent in board["agent"]
    ]


def _sentences(subject: str, rows: Sequence[_Row]) -> Iterator[str]:
    can = [_ABILITIES[row["skill"]] for row in rows if is_credited(row)]
    cannot = [_ABILITIES[row["skill"]] for row in rows if row["score_high"] < row["shortcut"] - _ROUNDING]
    yield f"{subject} can {listed(can)}." if can else f"{subject} is credited with no skill."
    if cannot:
        yield f"It does worse than a simple rule when it must {listed(cannot, 'or')}."
    if can and cannot and max(row["score_low"] for row in rows) <= min(row["score_high"] for row in rows):
        yield "But it scores about the same on every skill, as an agent that slips at random would."
    if undecided := [each for row in rows if (each := _ABILITIES[row["skill"]]) not in can + cannot]:
        yield f"These pairs do not show whether it can {listed(undecided, 'or')}."
    if unusable := round(sum(TWINS * row["pairs"] * row["unusable"] for row in rows)):
        puzzles = sum(TWINS * row["pairs"] for row in rows)
        yield f"It gave no usable reply in {unusable:,} of {puzzles:,} puzzles. Those count as random moves."
    if failed := sum(row["failed"] for row in rows):
        tried = failed + sum(row["pairs"] for row in rows)
        yield f"Of {tried:,} pairs, {failed:,} failed. If they were the hard ones, its scores are too high."
