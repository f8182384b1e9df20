"""The main tables in words and rounded numbers, the same for the terminal, the page and LaTeX."""

from collections.abc import Collection, Sequence
from itertools import pairwise

import pandas as pd

from regret_envs.analysis.measures.per_round import TERMS
from regret_envs.analysis.results import Results, analysis_of
from regret_envs.analysis.tables.ranking import DIVISIONS
from regret_envs.certificate.scored import ONE_STEP, REGRET_KINDS
from regret_envs.games.words import seat_name
from regret_envs.report.words import legend, rounding, wording
from regret_envs.report.words.columns import (
    MOST_ROWS,
    P_VALUE,
    ReportTable,
    cause_column,
    conclusion_column,
    entry_column,
    mean_columns,
    player_column,
    rounded_column,
    share_column,
    strategy_name,
    table_of,
    text_column,
)
from regret_envs.report.words.findings import conclusion, without_bots

_REGRETS = [kind.column for kind in reversed(REGRET_KINDS)]
_HABITS = {
    "opening": "opens with C",
    "after_cc": "C after CC",
    "after_cd": "C after CD",
    "after_dc": "C after DC",
    "after_dd": "C after DD",
}


def leaderboard(results: Results) -> ReportTable:
    headings = wording.headings(results, results.leaderboard)
    shown = [name for name in headings if name in ("score", "return", "bound") or name.endswith("regret")]
    return _of_the_board(results, "Leaderboard", shown)


def standings(results: Results, division: str | None = None) -> ReportTable:
    """The few columns that say who is best."""
    board = without_bots(results)
    board = board if division is None else board[board["division"] == division]
    # Each main cause stands beside the kind of regret that it explains.
    kinds = {analysis_of(results).diagnoses[place].kind for place in board.index}
    kinds |= {ONE_STEP} if analysis_of(results).is_audit else set()
    scored = [kind.column for kind in reversed(REGRET_KINDS) if kind in kinds]
    names = ["score", "return", *scored, "total_regret", "cause", "label_mass", "failed"]
    return _of_the_board(results, DIVISIONS.get(division or "", "Leaderboard"), names, board)


def other_measures(results: Results) -> ReportTable:
    names = [*_REGRETS, "episodes", "failed", "input_tokens", "output_tokens"]
    return _of_the_board(results, "More measures", names)


def points_by_game(results: Results) -> ReportTable:
    """The points that the leaderboard leaves out, where it does."""
    rows = results.by_game if _mixes_scales(results, results.leaderboard) else results.by_game[:0]
    words = {"agent": player_column(rows), "game": text_column("game")}
    known = [name for name in ("score", "return", *_REGRETS) if rows[name].notna().any()]
    headings = wording.headings(results, results.leaderboard)
    numbers = {headings.get(name) or wording.measure_name(name): entry_column(name) for name in known}
    return table_of("Points in each game", rows, words, numbers, "For one episode, with 95% intervals.")


def neighbours(results: Results) -> ReportTable:
    """Each agent against the next in rank."""
    board, compared = results.leaderboard, results.comparisons.set_index(["first", "second", "told"])
    pairs = [
        {"agent": first, "role": "agent", "told": told, "second": second, **compared.loc[first, second, told]}
        for (_, told), rivals in board[board["rank"].notna()]
        .head(MOST_ROWS)
        .groupby(["division", "told"], sort=False)
        for first, second in pairwise(rivals["agent"])
        if (first, second, told) in compared.index
    ]
    name = pairs[0]["measure"] if pairs else "score"
    words = {"agent": player_column(board), "compared with": text_column("second"), "verdict": conclusion}
    numbers = {f"difference in {name}": lambda row: rounding.signed(row, rounding.digits_of(name)), **P_VALUE}
    note = (
        "With one seed, both agents met the same random draws. Each 95% interval is for its own pair, "
        "but the verdict allows for all the pairs. So an interval may leave out 0, and still be too close "
        "to call."
    )
    return table_of("Is the order real?", pd.DataFrame(pairs), words, numbers, note)


def difference(results: Results, first: str, second: str, told: str | None) -> ReportTable:
    """Two agents, in each measure that both have."""
    rows = results.compare(first, second, told).reset_index()
    words = {
        "measure": lambda row: wording.measure_name(row["measure"]),
        "verdict": conclusion_column("clearly higher", "clearly lower", "tied", "too close to call"),
    }
    numbers = {"difference": rounding.effect, "p": lambda row: rounding.p_value(row["p_value"]), **P_VALUE}
    title = f"{first} minus {second}, on {rows['episodes'].iloc[0]:,} shared {wording.sample_name(results)}s"
    note = "A higher score or return is better, and a higher regret is worse. With 95% intervals."
    if not rows["episodes"].iloc[0]:
        note = "They share none, as when their runs had different seeds. Their ranks rest on Welch's test."
    return table_of(title, rows.dropna(subset="difference"), words, numbers, note)


def causes(results: Results) -> ReportTable:
    analysis = analysis_of(results)
    has_rounds = analysis.cells["is_repeated"].any()
    board = results.leaderboard.assign(
        kind=[each.regret for each in analysis.diagnoses],
        looks_ahead=[has_rounds and each.kind != ONE_STEP for each in analysis.diagnoses],
    )
    words = {"agent": player_column(board), "shares of its": text_column("kind")}
    numbers = {text: cause_column(name) for name, (text, _) in legend.SOURCES.items()}
    rows = board[board["cause"].notna() & (board["cause"] != "none")]
    return table_of(
        "Sources of regret",
        rows,
        words,
        numbers,
        "With 95% intervals. A dash is a share that cannot be measured, because the agent stated no belief "
        "or because the game cannot show it.",
    )


def bounds(results: Results) -> ReportTable:
    board = results.leaderboard
    headings = wording.headings(results, board)
    names = {"regret": None, "tight_bound": "tight bound", "bound": None}
    names |= {name: name.replace("_", " ") for name in TERMS} | {"dominant": None, "coverage": None}
    numbers = {
        text or headings[name]: entry_column(name)
        for name, text in names.items()
        if board[name].notna().any()
    }
    note = "Regret and bounds are sums over an episode, and terms are means for a round. With 95% intervals."
    return table_of(
        "The bound and its terms",
        board if numbers else board[:0],
        {"agent": player_column(board)},
        numbers,
        note,
    )


def finding_out(results: Results) -> ReportTable:
    rows = results.finding_out
    more = rows.assign(
        difference=rows["finding_out"], low=rows["finding_out_low"], high=rows["finding_out_high"]
    )
    numbers = {
        "loss when told": entry_column("when_told"),
        "extra loss when not told": rounding.signed,
        "unavoidable extra loss": rounded_column("unavoidable"),
    }
    words = {
        "agent": text_column("agent"),
        "game": text_column("game"),
        "verdict": conclusion_column("not knowing costs it more", "not knowing costs it less"),
    }
    note = (
        "These agents played the same matchups twice: told their opponent, and told only the pool of "
        "possible opponents. The losses are lookahead regret in an episode. Even the best play has the "
        "unavoidable loss."
    )
    return table_of("Told its opponent, or left to find out", more, words, numbers, note)


def exploitability(results: Results) -> ReportTable:
    rows = results.exploitability
    words = {
        "agent": text_column("agent"),
        "game": text_column("game"),
        "seat": lambda row: seat_name(row["seat"]),
    }
    if rows["training_seed"].notna().any():
        words["training seed"] = lambda row: rounding.number(row["training_seed"], 0)
    names = ("best_reply_return", "self_play_return", "exploitability", "nash_conv")
    headings = ("best reply earns", "its copy earns", "exploitability", "NashConv")
    numbers = {heading: rounded_column(name) for heading, name in zip(headings, names, strict=True)}
    note = "These are exact expected points in an episode. Only agents with a short memory can be listed."
    return table_of("How far each agent can be exploited", rows, words, numbers, note)


def by_game(results: Results) -> ReportTable:
    rows = results.by_game
    words = {"agent": player_column(rows), "game": text_column("game")}
    return table_of("Means in each game", rows, words, mean_columns(results, rows), "With 95% intervals.")


def behaviour(results: Results, but: Collection[str] = ()) -> ReportTable:
    rows = results.behaviour[~results.behaviour["agent"].isin(but)]
    words = {"agent": player_column(rows), "game": text_column("game"), "plays like": strategy_name}
    numbers = {"errors": share_column("error_rate")} | {
        text: share_column(name) for name, text in _HABITS.items()
    }
    for name, text in (("brier", "Brier score"), ("brier_of_truth", "truth's score")):
        if rows[name].notna().any():
            numbers[text] = rounded_column(name)
    note = (
        "“C after CD” is how often the agent played C after a round in which it played C and the other "
        "played D. Errors are moves that depart from the best-fitting strategy."
    )
    return table_of("Behaviour in 2×2 games", rows, words, numbers, note)


def _of_the_board(
    results: Results, title: str, names: Sequence[str], board: pd.DataFrame | None = None
) -> ReportTable:
    board = results.leaderboard if board is None else board
    headings = wording.headings(results, board)
    note = "Points are for one episode, averaged over the matchups."
    if _mixes_scales(results, board):
        names = [name for name in names if name not in ("return", "bound", *_REGRETS)]
        note = "Points are left out, because the games' points are not of one size."
    words = {"agent": player_column(board)} | ({"rank": rounding.rank} if board["rank"].notna().any() else {})
    if board["division"].nunique() > 1:
        words["division"] = lambda row: DIVISIONS[row["division"]].partition(":")[0]
    if "cause" in names and "cause" in headings:
        words[headings["cause"]] = entry_column("cause")
    numbers = {headings[name]: entry_column(name) for name in names if name in headings and name != "cause"}
    return table_of(title, board, words, numbers, f"{note} A ± or brackets give the 95% interval.")


def _mixes_scales(results: Results, board: pd.DataFrame) -> bool:
    """Then a mean of points is mostly the largest game's, and can contradict the ranks."""
    return bool(board["score"].notna().any() and results.summary["range"].nunique() > 1)
