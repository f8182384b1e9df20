"""What each agent can and cannot do on puzzles, in sentences and tables."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import pandas as pd

from regret_envs.analysis.results import Results, analysis_of
from regret_envs.analysis.tables.abilities import abilities, is_credited
from regret_envs.analysis.tables.by_rounds_left import by_rounds_left
from regret_envs.certificate.scored import AVOIDABLE
from regret_envs.puzzles.position import TWINS
from regret_envs.report.words import findings, rounding, wording
from regret_envs.report.words.columns import (
    MOST_ROWS,
    Column,
    ReportTable,
    entry_column,
    rounded_column,
    table_of,
    text_column,
)

_Row = Mapping[str, Any]
SHORTCUT = "best known shortcut"
ABOUT_SHORTCUTS = "A shortcut is a simple rule that wins a part of a skill's score without having that skill."
BY_ROUNDS_LEFT = (
    "If one twin has more rounds left than the other, their pair is counted under the larger number. "
    "The mix of skills is not the same at each number."
)


class AgentSkills(NamedTuple):
    """An agent at one combination of levels, with its rows of `Results.skills`."""

    name: str
    is_baseline: bool
    skills: dict[str, _Row]

    @property
    def sentence(self) -> str:
        return abilities(self.name, list(self.skills.values()))


def agents(results: Results, most: int) -> list[AgentSkills]:
    """Those that finished a pair, in the order of the leaderboard, and the baselines last."""
    by_agent: dict[str, dict[str, dict[str, _Row]]] = {}
    for row in results.skills.dropna(subset="score").to_dict("records"):
        by_agent.setdefault(row["agent"], {}).setdefault(_name(row), {})[row["skill"]] = row
    found = [
        AgentSkills(name, findings.is_baseline(results, overall), rows)
        for overall in (results.leaderboard.to_dict("records") if by_agent else ())
        for name, rows in by_agent.get(overall["agent"], {}).items()
    ]
    return [each for each in found if not each.is_baseline][:most] + [
        each for each in found if each.is_baseline
    ]


def contestants(everyone: list[AgentSkills]) -> list[AgentSkills]:
    return [each for each in everyone if not each.is_baseline] or everyone


def shortcuts(results: Results) -> dict[str, tuple[float, str]]:
    """For each skill, the score to beat and the rule that gets it, on the most pairs that were played."""
    rows = results.skills.dropna(subset="shortcut")
    rows = rows.loc[rows.groupby("skill", sort=False)["pairs"].idxmax()].to_dict("records")
    return {row["skill"]: (row["shortcut"], row["shortcut_rule"]) for row in rows}


def scores_by_rounds_left(results: Results) -> pd.DataFrame:
    """With each row's `name` among the `agents`."""
    rows = by_rounds_left(analysis_of(results))
    return rows.assign(name=[_name(row) for row in rows.to_dict("records")])


def skills(results: Results, most: int = MOST_ROWS) -> ReportTable:
    """A row for each agent, above one for the shortcuts."""
    shown, to_beat = agents(results, most), shortcuts(results)
    rows = [[each.name, *(_score(each.skills.get(skill)) for skill in to_beat)] for each in shown]
    if rows:
        rows.append([SHORTCUT, *(rounding.number(amount) for amount, _ in to_beat.values())])
    note = (
        "A ± or brackets give the 95% interval. A star marks a skill that is credited: its whole interval "
        f"lies above the {SHORTCUT}."
    )
    played = results.skills.dropna(subset="score")
    if played.groupby("skill")["pairs"].nunique().max() > 1:
        note += " An agent that finished fewer pairs is held to the shortcut's score on its own pairs."
    more = len(played) - sum(len(each.skills) for each in shown)
    return ReportTable("The score of each skill", ["agent", *to_beat], rows, 1, note, more)


def in_brief(results: Results, most: int) -> ReportTable:
    """For the terminal: each skill without its interval, and the mean of the skills with it."""
    table, shown = skills(results, most), agents(results, most)
    means = {row["agent"]: rounding.estimate(row, "score") for row in results.leaderboard.to_dict("records")}
    own = [means[next(iter(each.skills.values()))["agent"]] for each in shown]
    rows = [
        [name, *(score.partition(" ")[0] for score in scores), *[mean] * (not results.factors)]
        for (name, *scores), mean in zip(table.rows, [*own, ""], strict=True)
    ]
    note = "A star marks a skill that is credited. A ± or brackets give the mean's 95% interval."
    return table._replace(headings=table.headings + ["mean"] * (not results.factors), rows=rows, note=note)


def standings(results: Results) -> ReportTable:
    board = results.leaderboard
    board = board.assign(per_puzzle=board[AVOIDABLE.column] / TWINS)
    numbers = {
        "score": entry_column("score"),
        "regret in a puzzle": rounded_column("per_puzzle"),
        "pairs": entry_column("episodes"),
    }
    headings = wording.headings(results, board)
    for name in ("failed", "label_mass", "input_tokens", "output_tokens"):
        if name in headings:
            numbers["failed pairs" if name == "failed" else headings[name]] = entry_column(name)
    words = {"agent": wording.player, "rank": rounding.rank}
    return table_of("The mean of the skills", board, words, numbers, "A ± or brackets give the 95% interval.")


def unusable_replies(results: Results) -> ReportTable:
    rows = results.skills[results.skills["unusable"] > 0]
    numbers: dict[str, Column] = {
        "puzzles": lambda row: rounding.number(TWINS * row["pairs"], 0),
        "with no usable reply": lambda row: rounding.percent(row["unusable"]),
    }
    note = (
        "A reply is unusable if it names no move, refuses, or is cut off, even when it is asked for again. "
        "It counts as a move at random, for leaving it out would reward giving up on hard puzzles."
    )
    return table_of("Unusable replies", rows, {"agent": _name, "skill": text_column("skill")}, numbers, note)


def rounds_left(results: Results) -> ReportTable:
    numbers = {
        "rounds left": text_column("rounds_left"),
        "pairs": text_column("pairs"),
        "score": entry_column("score"),
    }
    rows = scores_by_rounds_left(results)
    note = f"With 95% intervals. {BY_ROUNDS_LEFT}"
    return table_of("Score by the number of rounds left", rows, {"agent": text_column("name")}, numbers, note)


def _name(row: _Row) -> str:
    return wording.player_at_levels({"role": "agent", **row})


def _score(row: _Row | None) -> str:
    if row is None:
        return rounding.ABSENT
    value, margin = rounding.mean_and_margin(row, "score")
    return rounding.estimate(row, "score", [value + "*" * is_credited(row), margin])
