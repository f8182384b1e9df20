"""The main tables in words and rounded numbers, the same for the terminal, the page and LaTeX."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

import pandas as pd

from regret_envs.report import wording
from regret_envs.report.behaviour import POOR_FIT
from regret_envs.report.paired import ALL_MODELS
from regret_envs.report.ranking import DIVISIONS, LEVEL
from regret_envs.report.results import Results

_ROWS = 200  # the CSV files have all
_Row = Mapping[str, Any]
_MEANS = {
    "score": "score",
    "return": "return",
    "regret": "one-step regret",
    "cooperation": "cooperation",
    "return_per_round": "return in a round",
    "regret_per_round": "regret in a round",
}
_HABITS = {
    "opening": "opens with C",
    "after_cc": "C after CC",
    "after_cd": "C after CD",
    "after_dc": "C after DC",
    "after_dd": "C after DD",
}


class Table(NamedTuple):
    """The first `words` columns hold words, and the rest numbers. `more` counts the rows left out."""

    title: str
    headings: list[str]
    rows: list[list[str]]
    words: int
    note: str
    more: int


def leaderboard(results: Results) -> Table:
    board = results.leaderboard
    headings = wording.headings(board, results._is_audit)
    shown = [name for name in headings if name in ("score", "return", "bound") or name.endswith("regret")]
    words = {"rank": wording.rank, "agent": _player(board)}
    if board["division"].nunique() > 1:
        words["division"] = lambda row: DIVISIONS[row["division"]].partition(":")[0]
    numbers = {headings[name]: _entry(name) for name in shown}
    return _table("Leaderboard", board, words, numbers, "Sums over an episode, with 95% intervals.")


def by_game(results: Results) -> Table:
    rows = results.by_game
    words = {"agent": _player(rows), "game": _text("game")}
    return _table("Means in each game", rows, words, _means(rows), "With 95% intervals.")


def by_factor(results: Results) -> Table:
    rows = results.by_factor
    words = {"agent": _player(rows), "factor": _text("factor"), "level": _text("level")}
    shown = rows.drop(columns=["return_per_round", "regret_per_round"] * (not results._is_audit))
    return _table("Means at each level", rows, words, _means(shown), "With 95% intervals.")


def effects(results: Results) -> Table:
    rows = results.effects.assign(role="agent")
    words = {
        "agent": _player(rows),
        "factor": _text("factor"),
        "change": lambda row: f"{row['baseline']} to {row['level']}",
        "measure": lambda row: _MEANS[row["measure"]],
    }
    numbers = {"effect": _effect, "p, corrected": lambda row: wording.p_value(row["p_holm"])}
    note = (
        "Paired on the same episodes, and averaged over the other factors. Each 95% interval is for its own "
        "row. The p-values have Holm's correction over all the rows."
    )
    return _table("What each factor changes", rows, words, numbers, note)


def behaviour(results: Results) -> Table:
    rows = results.behaviour
    words = {"agent": _player(rows), "game": _text("game"), "plays like": _strategy}
    numbers = {"errors": _share("error_rate")} | {text: _share(name) for name, text in _HABITS.items()}
    for name, text in (("brier", "Brier score"), ("brier_of_truth", "of the truth")):
        if rows[name].notna().any():
            numbers[text] = _rounded(name)
    note = "In CD it played C, and the other D. Errors are moves that depart from the best-fitting strategy."
    return _table("Behaviour in 2×2 games", rows, words, numbers, note)


def factor_sentences(results: Results) -> Iterator[str]:
    """For each factor, its clearest effect or the largest that these episodes leave open."""
    for factor, rows in results.effects.groupby("factor", sort=False):
        tested, clear = rows.dropna(subset="p_holm"), rows[rows["p_holm"] < LEVEL]
        if tested.empty:
            yield f"The effect of {factor} cannot be tested: each cell needs two episodes at both levels."
        elif clear.empty:
            reach = tested[["low", "high"]].abs().max(axis=1).groupby(tested["measure"], sort=False).max()
            sizes = ", ".join(f"{wording.number(size)} in {_MEANS[name]}" for name, size in reach.items())
            yield f"No effect of {factor} was found. These episodes leave room for one of up to {sizes}."
        else:
            row = clear.loc[clear["p_holm"].idxmin()]
            who = "the models together" if row["agent"] == ALL_MODELS else row["agent"]
            others = f" The table has {len(clear) - 1} more below {LEVEL}." * (len(clear) > 1)
            yield (
                f"{factor} matters. Going from {row['baseline']} to {row['level']} changes the "
                f"{_MEANS[row['measure']]} of {who} by {_effect(row)}, with a corrected p of "
                f"{wording.p_value(row['p_holm'])}.{others}"
            )


def _table(
    title: str,
    rows: pd.DataFrame,
    words: Mapping[str, Callable[[_Row], str]],
    numbers: Mapping[str, Callable[[_Row], str]],
    note: str,
) -> Table:
    columns = {**words, **numbers}
    cells = [
        [wording.printable(cell(row)) for cell in columns.values()]
        for row in rows.head(_ROWS).to_dict("records")
    ]
    return Table(title, list(columns), cells, len(words), note, len(rows) - len(cells))


def _player(rows: pd.DataFrame) -> Callable[[_Row], str]:
    conditions = rows.drop_duplicates("told")
    return lambda row: wording.player(row, conditions)


def _text(name: str) -> Callable[[_Row], str]:
    return lambda row: str(row[name])


def _entry(name: str) -> Callable[[_Row], str]:
    return lambda row: " ".join(wording.entry(row, name)).strip()


def _rounded(name: str) -> Callable[[_Row], str]:
    return lambda row: wording.number(row[name])


def _share(name: str) -> Callable[[_Row], str]:
    return lambda row: wording.ABSENT if pd.isna(row[name]) else f"{row[name]:.0%}"


def _means(rows: pd.DataFrame) -> dict[str, Callable[[_Row], str]]:
    return {text: _entry(name) for name, text in _MEANS.items() if name in rows and rows[name].notna().any()}


def _effect(row: _Row) -> str:
    ends = {"effect": row["difference"], "effect_low": row["low"], "effect_high": row["high"]}
    return " ".join(wording.mean_and_margin(ends, "effect", 3 if row["measure"] == "score" else 2)).strip()


def _strategy(row: _Row) -> str:
    if pd.notna(row["strategy"]):
        return str(row["strategy"])
    return "cannot tell" if row["error_rate"] <= POOR_FIT else "none"
