"""The main tables in words and rounded numbers, the same for the terminal, the page and LaTeX."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import pandas as pd

from regret_envs.report import wording
from regret_envs.report.behaviour import POOR_FIT
from regret_envs.report.measures import TERMS
from regret_envs.report.paired import ALL_MODELS
from regret_envs.report.ranking import DIVISIONS, LEVEL
from regret_envs.report.results import Results
from regret_envs.report.standings import comparison
from regret_envs.report.verdicts import share_in_words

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
_P_VALUE: dict[str, Callable[[_Row], str]] = {"p, corrected": lambda row: wording.p_value(row["p_holm"])}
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
    headings = wording.headings(results.leaderboard, results._is_audit)
    shown = [name for name in headings if name in ("score", "return", "bound") or name.endswith("regret")]
    return _of_the_board(results, "Leaderboard", shown)


def standings(results: Results, division: str | None = None) -> Table:
    """The few columns that say who is best."""
    board = results.leaderboard
    board = board if division is None else board[board["division"] == division]
    scored = "avoidable_regret" if board["avoidable_regret"].notna().any() else "lookahead_regret"
    # The main cause is of lookahead regret wherever there is any, so one-step regret beside it would mislead.
    looks_ahead = any(each.regret == "lookahead regret" for each in results._verdicts)
    if results._is_audit or (board["score"].isna().all() and not looks_ahead):
        scored = "regret"
    names = ["score", "return", scored, "total_regret", "cause", "label_mass", "failed"]
    return _of_the_board(results, DIVISIONS.get(division or "", "Leaderboard"), names, board)


def other_measures(results: Results) -> Table:
    names = [
        "avoidable_regret",
        "lookahead_regret",
        "regret",
        "episodes",
        "failed",
        "input_tokens",
        "output_tokens",
    ]
    return _of_the_board(results, "Each kind of regret, and what was played", names)


def neighbours(results: Results) -> Table:
    """Each agent against the next in rank."""
    board, compared = results.leaderboard, results.comparisons.set_index(["first", "second", "told"])
    pairs = [
        {"agent": first, "role": "agent", "told": told, "second": second, **compared.loc[first, second, told]}
        for (_, told), rivals in board[board["rank"].notna()]
        .head(_ROWS)
        .groupby(["division", "told"], sort=False)
        for first, second in pairwise(rivals["agent"])
        if (first, second, told) in compared.index
    ]
    name = pairs[0]["measure"] if pairs else "score"
    words = {"agent": _player(board), "compared with": _text("second"), "verdict": comparison}
    numbers = {f"difference in {name}": lambda row: wording.signed(row, _digits(name)), **_P_VALUE}
    note = (
        "Both agents met the same random draws. Each 95% interval is for its own pair, but the verdict "
        "allows for all the pairs. So an interval may leave out 0, and still be too close to call."
    )
    return _table("Is the order real?", pd.DataFrame(pairs), words, numbers, note)


def difference(results: Results, first: str, second: str, told: str | None) -> Table:
    """Two agents, in each measure that both have."""
    rows = results.compare(first, second, told).reset_index()
    names = _MEANS | {"lookahead_regret": "lookahead regret", "avoidable_regret": "avoidable regret"}
    words = {
        "measure": lambda row: names[row["measure"]],
        "verdict": _change("clearly higher", "clearly lower", "tied", "too close to call"),
    }
    numbers = {"difference": _effect, "p": lambda row: wording.p_value(row["p_value"]), **_P_VALUE}
    title = f"{first} minus {second}, on {rows['episodes'].iloc[0]:,} shared episodes"
    note = "A higher score or return is better, and a higher regret is worse. With 95% intervals."
    return _table(title, rows.dropna(subset="difference"), words, numbers, note)


def causes(results: Results) -> Table:
    board = results.leaderboard.assign(kind=[each.regret for each in results._verdicts])
    words = {"agent": _player(board), "shares of its": _text("kind")}
    numbers = {text: _cause(name) for name, (text, _) in wording.SOURCES.items()}
    rows = board[board["cause"].notna() & (board["cause"] != "none")]
    return _table(
        "Sources of regret",
        rows,
        words,
        numbers,
        "With 95% intervals. A dash is a share that cannot be measured, because no belief was stated.",
    )


def bounds(results: Results) -> Table:
    board = results.leaderboard
    headings = wording.headings(board, results._is_audit)
    names = {"regret": None, "tight_bound": "tight bound", "bound": None}
    names |= {name: name.replace("_", " ") for name in TERMS} | {"dominant": None, "coverage": None}
    numbers = {
        text or headings[name]: _entry(name) for name, text in names.items() if board[name].notna().any()
    }
    note = "Regret and bounds are sums over an episode, and terms are means for a round. With 95% intervals."
    return _table(
        "The bound and its terms", board if numbers else board[:0], {"agent": _player(board)}, numbers, note
    )


def finding_out(results: Results) -> Table:
    rows = results.finding_out
    more = rows.assign(
        difference=rows["finding_out"], low=rows["finding_out_low"], high=rows["finding_out_high"]
    )
    numbers = {
        "loss when told": _entry("when_told"),
        "extra loss when not told": wording.signed,
        "unavoidable extra loss": _rounded("unavoidable"),
    }
    words = {
        "agent": _text("agent"),
        "game": _text("game"),
        "verdict": _change("not knowing costs it more", "not knowing costs it less"),
    }
    note = (
        "These agents played the same matches twice: told their opponent, and told only the pool of "
        "possible opponents. The losses are lookahead regret in an episode. Even the best play has the "
        "unavoidable loss."
    )
    return _table("Told its opponent, or left to find out", more, words, numbers, note)


def exploitability(results: Results) -> Table:
    rows = results.exploitability
    words = {"agent": _text("agent"), "game": _text("game"), "seat": _text("seat")}
    if rows["training_seed"].notna().any():
        words["training seed"] = lambda row: wording.number(row["training_seed"], 0)
    names = ("best_reply_return", "self_play_return", "exploitability", "nash_conv")
    headings = ("best reply earns", "its copy earns", "exploitability", "NashConv")
    numbers = {heading: _rounded(name) for heading, name in zip(headings, names, strict=True)}
    note = "These are exact expected points in an episode. Only agents with a short memory can be listed."
    return _table("How far each agent can be exploited", rows, words, numbers, note)


def guards(results: Results) -> Table:
    """Each guarded agent, beside the same agent without its guard if that played too."""
    manifest, board = results._source.manifest, results.leaderboard
    agents = board[board["role"] == "agent"]
    labels = {manifest.players[label].rsplit(" #", 1)[0]: label for label in agents["agent"]}
    rows = agents[agents["unguarded_regret"].notna()].head(_ROWS).to_dict("records")
    for row in rows:
        inner = labels.get(manifest.guards.get(row["agent"], ""))
        row |= dict.fromkeys(("difference", "low", "high", "p_holm"), float("nan"))
        row["inner"] = "it did not play without its guard"
        if inner and ((agents["agent"] == inner) & (agents["told"] == row["told"])).any():
            row |= results.compare(row["agent"], inner, row["told"]).loc["return"].to_dict() | {
                "inner": inner
            }
    words = {"agent": _player(board), "compared with": _text("inner"), "verdict on return": comparison}
    numbers = {
        "difference in return": wording.signed,
        "rounds corrected": lambda row: wording.percent(row["interventions"] / row["rounds"]),
        "one-step regret (before the guard)": _entry("unguarded_regret"),
        "one-step regret (after it)": _entry("regret"),
    }
    note = (
        "A guard corrects an agent's belief or move. It judges one round at a time, so it can cost return "
        "against an opponent that retaliates."
    )
    return _table("With and without the guard", pd.DataFrame(rows), words, numbers, note)


def by_game(results: Results) -> Table:
    rows = results.by_game
    words = {"agent": _player(rows), "game": _text("game")}
    return _table("Means in each game", rows, words, _means(rows), "With 95% intervals.")


def by_factor(results: Results) -> Table:
    rows = results.by_factor
    words = {"agent": _player(rows), "factor": _text("factor"), "level": _text("level")}
    shown = rows if results._is_audit else rows.drop(columns=["return_per_round", "regret_per_round"])
    return _table("Means at each level", rows, words, _means(shown), "With 95% intervals.")


def effects(results: Results) -> Table:
    rows = results.effects.assign(role="agent")
    words = {
        "agent": _player(rows),
        "factor": _text("factor"),
        "change": lambda row: f"{row['baseline']} to {row['level']}",
        "measure": lambda row: _MEANS[row["measure"]],
    }
    words["verdict"] = _change("raises it", "lowers it")
    numbers = {"effect": _effect, **_P_VALUE}
    note = (
        "Paired on the same episodes, and averaged over the other factors. Each 95% interval is for its own "
        "row. The p-values have Holm's correction over all the rows."
    )
    return _table("What each factor changes", rows, words, numbers, note)


def behaviour(results: Results) -> Table:
    rows = results.behaviour
    words = {"agent": _player(rows), "game": _text("game"), "plays like": _strategy}
    numbers = {"errors": _share("error_rate")} | {text: _share(name) for name, text in _HABITS.items()}
    for name, text in (("brier", "Brier score"), ("brier_of_truth", "truth's score")):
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
            sizes = ", ".join(
                f"{wording.at_most(size, _digits(name))} in {_MEANS[name]}" for name, size in reach.items()
            )
            yield f"No effect of {factor} was found. These episodes leave room for one of up to {sizes}."
        else:
            row = clear.loc[clear["p_holm"].idxmin()]
            who = "the models together" if row["agent"] == ALL_MODELS else row["agent"]
            others = f" The table has {len(clear) - 1} more below {LEVEL}." if len(clear) > 1 else ""
            yield (
                f"{factor} matters. Going from {row['baseline']} to {row['level']} changes the "
                f"{_MEANS[row['measure']]} of {who} by {_effect(row)}, with a corrected p of "
                f"{wording.p_value(row['p_holm'])}.{others}"
            )


def _of_the_board(
    results: Results, title: str, names: Sequence[str], board: pd.DataFrame | None = None
) -> Table:
    board = results.leaderboard if board is None else board
    headings = wording.headings(board, results._is_audit)
    words = {"agent": _player(board)} | ({"rank": wording.rank} if board["rank"].notna().any() else {})
    if board["division"].nunique() > 1:
        words["division"] = lambda row: DIVISIONS[row["division"]].partition(":")[0]
    if "cause" in names and "cause" in headings:
        words[headings["cause"]] = _entry("cause")
    numbers = {headings[name]: _entry(name) for name in names if name in headings and name != "cause"}
    note = "Points are for one episode, averaged over the matches. A ± or brackets give the 95% interval."
    return _table(title, board, words, numbers, note)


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
    return wording.signed(row, _digits(row["measure"]))


def _digits(measure: str) -> int:
    return 3 if measure == "score" else 2


def _change(
    higher: str, lower: str, equal: str = "no change", unclear: str = "no clear change"
) -> Callable[[_Row], str]:
    words = {"clearly better": higher, "clearly worse": lower, "tied": equal, "too close to call": unclear}
    return lambda row: words.get(verdict := comparison(row), verdict)


def _cause(name: str) -> Callable[[_Row], str]:
    def text(row: _Row) -> str:
        share, low, high = (row[f"{name}_share{end}"] for end in ("", "_low", "_high"))
        if name in ("belief", "action") and pd.isna(row["brier"]) and not share > 0:
            return wording.ABSENT
        return share_in_words(share) + (
            f" ({share_in_words(low)} to {share_in_words(high)})" if pd.notna(low) else ""
        )

    return text


def _strategy(row: _Row) -> str:
    if pd.notna(row["strategy"]):
        return str(row["strategy"])
    return "cannot tell" if row["error_rate"] <= POOR_FIT else "none"
