"""Who is best, and why each agent loses, in sentences for the page and the terminal."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

import pandas as pd

from regret_envs._listing import MOST_NAMED, listed
from regret_envs.analysis.results import Results, analysis_of
from regret_envs.analysis.statistics.intervals import LEVEL
from regret_envs.analysis.tables.diagnoses import Diagnosis
from regret_envs.analysis.tables.ranking import is_a_clear_lead
from regret_envs.report.words import baselines, rounding, wording

_Row = Mapping[str, Any]
_AMONG = {
    "pool": "Among the agents that were told the pool of possible opponents, ",
    "unseen": "Among the agents that were told nothing, ",
    "told": "Among the agents that were told their opponent, ",
    "informed": "Among the agents that knew their opponents or trained on them, which are ranked apart, ",
}
_CAUSES = {
    "belief": "belief: a wrong picture of the opponent, or of what it holds",
    "action": "action: moves that were wrong even by the agent's own picture, or made at random",
    "short-sightedness": "short-sightedness: not looking far enough ahead",
    "unknown": "unknown: too little was stated to tell it",
}


def compared_by(results: Results) -> str:
    """The column by which agents are compared."""
    board = results.leaderboard
    if analysis_of(results).is_audit:
        return "regret" if board["regret"].notna().any() else "return"
    return "score" if board["score"].notna().any() else "return"


def is_baseline(results: Results, row: _Row) -> bool:
    """Whether it only marks the score's axis."""
    return row["division"] == "pool" and analysis_of(results).manifest.players[
        row["agent"]
    ] in baselines.words_by_spec(results)


def without_bots(results: Results) -> pd.DataFrame:
    board = results.leaderboard
    return board[~board["agent"].isin(analysis_of(results).bots)]


def sentences(results: Results) -> list[str]:
    board = results.leaderboard
    if not board["episodes"].any():
        return [f"No {wording.sample_name(results)} was finished, so there are no results."]
    if analysis_of(results).is_audit:
        return list(_of_an_audit(results, compared_by(results)))
    ranked, found = board[board["rank"].notna()], list[str]()
    divisions = list(ranked.groupby(["division", "told"], sort=False))
    for (division, _), rivals in divisions:
        rows = rivals.to_dict("records")
        contestants = [row for row in rows if not is_baseline(results, row)] or rows
        among = _AMONG[division] if len(divisions) > 1 else ""
        if not among and any(is_baseline(results, row) for row in rows if row not in contestants):
            among = "Apart from the baselines, "
        told = wording.player({"agent": "", "role": "agent", "told": rows[0]["told"]}, ranked)
        if division == "informed" and told:
            among = among.replace(", which", f"{told}, which")
        found.append(" ".join(_of_a_division(results, contestants, among)))
    unranked = board[board["unranked"].notna() & (board["role"] == "agent")].to_dict("records")
    found += [
        f"{wording.player(row, board)} has no rank: {_in_the_pages_words(results, row['unranked'])}."
        for row in unranked[:MOST_NAMED]
    ]
    return found


def diagnoses(
    results: Results, most: int, but: Collection[str] = ()
) -> tuple[list[tuple[str, Diagnosis]], dict[str, str]]:
    """Each agent's name and diagnosis; and the caveats that several share, with whom they are about."""
    board, has_marks = results.leaderboard, bool(baselines.marks(results))
    rows = without_bots(results).loc[lambda rows: ~rows["agent"].isin(but)].head(most).to_dict("index")
    shown = [(row, analysis_of(results).diagnoses[place]) for place, row in rows.items()]
    shown = [each for each in shown if not (has_marks and is_baseline(results, each[0]))] or shown
    about = defaultdict(list)
    for row, diagnosis in shown:
        for caveat in diagnosis.caveats:
            about[caveat].append(row)
    shared = {
        caveat: "each of them" if len(rows) == len(shown) else f"each of {_names(rows, board)}"
        for caveat, rows in about.items()
        if len(rows) > 1
    }
    return [
        (
            wording.player(row, board),
            diagnosis._replace(caveats=tuple(each for each in diagnosis.caveats if each not in shared)),
        )
        for row, diagnosis in shown
    ], shared


def main_causes(results: Results) -> str:
    """Why the first agents lose what they lose, in the words of the figure of the shares."""
    board, found = without_bots(results), defaultdict(list)
    rows = [row for row in board.to_dict("records") if pd.notna(row["cause"]) and row["role"] == "agent"]
    for row in [row for row in rows if not is_baseline(results, row)][: MOST_NAMED + 1]:
        found[row["cause"]].append(row)
    return " ".join(
        f"{_names(own, board)} {'gives' if len(own) == 1 else 'give'} up no points"
        f"{_unless_failed(results, own)}."
        if cause == "none"
        else f"For {_names(own, board)}, the main cause of lost points is {_CAUSES[cause]}."
        for cause, own in found.items()
    )


def _unless_failed(results: Results, rows: Sequence[_Row]) -> str:
    return f" in the {wording.sample_name(results)}s that were finished" * any(row["failed"] for row in rows)


def conclusion(row: _Row) -> str:
    """What a row of `Results.comparisons`, or of `Results.compare`, shows."""
    if pd.isna(row["p_holm"]):
        return "cannot be tested"
    if row["p_holm"] < LEVEL:
        return "clearly better" if row["difference"] > 0 else "clearly worse"
    return "tied" if abs(row["difference"]) < 1e-9 else "too close to call"


def _of_a_division(results: Results, rows: Sequence[_Row], among: str) -> Iterator[str]:
    name, best, unit = compared_by(results), rows[0], wording.sample_name(results)
    leaders, others = (
        [row for row in rows if (row["rank"] == best["rank"]) is each] for each in (True, False)
    )
    who, amount = among + _names(leaders), _amount(best, name, with_interval=len(leaders) == 1)
    if len(rows) == 1:
        yield f"{who} is the only agent to rank. It has {amount}."
    elif len(leaders) > 1:
        yield f"{who} tie for first place, with {amount}."
    else:
        yield f"{who} {'scores highest' if name == 'score' else 'earns most'}, with {amount}."

    compared = results.comparisons
    compared = compared[(compared["first"] == best["agent"]) & (compared["told"] == best["told"])]
    p_values = dict(zip(compared["second"], compared["p_holm"], strict=True))
    beaten = set(compared["second"][is_a_clear_lead(compared)])
    close = [row for row in others if row["agent"] not in beaten]
    if failed := best["failed"]:
        yield f"That leaves out {failed:,} {unit}{'s' * (failed > 1)} in which {_names([best])} failed."
    if any(pd.isna(p_values.get(row["agent"])) for row in close):
        yield f"There are too few {unit}s to say whether that lead is real."
    elif close:
        yield f"The lead over {_names(close)} could be luck: these {unit}s cannot tell them apart."
    elif others:
        following = [row for row in others if row["rank"] == others[0]["rank"]]
        yield f"{'It' if failed else 'That'} is clearly ahead of {_names(following)},"
        yield f"at {rounding.entry(others[0], name)[0]}."

    if best["division"] == "pool" and not is_baseline(results, best):
        marks = baselines.rows(results).values()
        if above := [row for row in marks if best["score_high"] < row["score"] < 1 - 1e-9]:
            yield f"The {'baseline' if len(above) == 1 else 'baselines'} {_names(above)} did better."
    if name == "score":
        rows = [row for row in rows if analysis_of(results).manifest.players[row["agent"]] != "random"]
        if worse := [row for row in rows if row["score_high"] < -1e-9]:
            yield f"{_names(worse)} {_do(worse)} worse than choosing at random."
        if same := [row for row in rows if row["score_low"] <= 1e-9 and row["score_high"] >= -1e-9]:
            yield f"{_names(same)} {_do(same)} not clearly beat choosing at random."


def _of_an_audit(results: Results, name: str) -> Iterator[str]:
    board = without_bots(results)
    yield "This is recorded play. Players are not ranked, because they need not have met the same opponents."
    if bots := results.leaderboard.drop(board.index).to_dict("records"):
        yield f"Players that were declared to be strategies are left out here: {_names(bots)}."
    known = board.dropna(subset="regret")
    if name != "regret" or known.empty:
        yield "Their regret cannot be known without the opponents' strategies, so only returns are given."
        return
    least, most = (
        known[(known["regret"] - end).abs() <= 1e-9 * abs(end)].to_dict("records")
        for end in (known["regret"].min(), known["regret"].max())
    )
    kind = wording.regret_term(wording.shortest_regret(results), (known["hindsight"] == 1).all())
    low, high = (rounding.entry(rows[0], "regret")[0] for rows in (least, most))
    if len(least) == len(known):
        yield f"The {kind} of {_names(least)} is {low} points an episode."
    else:
        yield (
            f"{_names(least)} {_have(least)} the least {kind}: {low} points an episode. "
            f"{_names(most)} {_have(most)} the most: {high}."
        )


def _in_the_pages_words(results: Results, reason: str) -> str:
    cells = "skills" if analysis_of(results).manifest.puzzles else "matchups"
    return reason.replace("cells", cells).replace("episode", wording.sample_name(results))


def _amount(row: _Row, name: str, with_interval: bool) -> str:
    value, margin = rounding.entry(row, name)
    text = f"{value} {margin}".strip() if with_interval else value
    return f"a score of {text}" if name == "score" else f"{text} points an episode"


def _names(rows: Sequence[_Row], among: pd.DataFrame | None = None) -> str:
    return listed(wording.player(row, among) for row in rows)


def _do(rows: Sequence[_Row]) -> str:
    return "does" if len(rows) == 1 else "do"


def _have(rows: Sequence[_Row]) -> str:
    return "has" if len(rows) == 1 else "have"
