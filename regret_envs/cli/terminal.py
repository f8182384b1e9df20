"""Printing results. Names are printed as text, never as markup or control codes."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import pandas as pd
from rich import box
from rich.console import Console
from rich.table import Table

from regret_envs.report import readable, wording
from regret_envs.report.ranking import DIVISIONS
from regret_envs.report.results import Results

_AGENTS, _GAMES = 60, 8
_WORDS = ("agent", "game", "cause", "measure", "player", "factor", "level", "change", "plays like")


def console(stderr: bool = False) -> Console:
    made = Console(stderr=stderr, markup=False, highlight=False, emoji=False)
    if not made.is_terminal:
        made.width = 250
    return made


def say(text: str = "") -> None:
    console().print(wording.printable(text), soft_wrap=True)


def warn(text: str) -> None:
    console(stderr=True).print(wording.printable(text), soft_wrap=True)


def show_table(title: str, headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for heading in headings:
        table.add_column(heading, justify="left" if heading in _WORDS else "right", overflow="fold")
    for row in rows:
        table.add_row(*map(wording.printable, row))
    say()
    say(title)
    console().print(table)


def show_results(results: Results, folder: Path, has_page: bool) -> None:
    board = results.leaderboard.head(_AGENTS)
    is_audit = bool((board["division"] == "recorded").any())
    headings = wording.headings(board, is_audit)
    headings.pop("dominant", None)
    if "avoidable_regret" in headings:  # it is what the score is made of
        headings = {
            name: text for name, text in headings.items() if name not in ("regret", "bound", "coverage")
        }
    if console().width < 120:  # the page and the tables have the rest
        headings = {
            name: text for name, text in headings.items() if "tokens" not in name and name != "episodes"
        }
    for division, agents in board.groupby("division", sort=False):
        rows = [
            [wording.rank(row), wording.player(row, agents)]
            + [" ".join(wording.entry(row, name)).replace("± ", "±").strip() for name in headings]
            for row in agents.to_dict("records")
        ]
        show_table(DIVISIONS[division], ["#", "agent", *headings.values()], rows)
    if is_audit:
        _show_totals(results.summary)
    _show_games(results)
    if len(results.finding_out):
        show_table(
            "Lookahead regret in an episode: told the opponent, or left to find it out",
            ["agent", "game", "loss when told", "extra loss when not told", "unavoidable extra loss"],
            (
                [
                    row["agent"],
                    row["game"],
                    *(" ".join(wording.entry(row, name)) for name in ("when_told", "finding_out")),
                    wording.number(row["unavoidable"]),
                ]
                for row in results.finding_out.head(_AGENTS).to_dict("records")
            ),
        )
    _show_readable(readable.behaviour(results))
    _show_readable(readable.by_factor(results) if is_audit else readable.effects(results))
    say()
    for sentence in readable.factor_sentences(results):
        say(sentence)
    for row in board.to_dict("records"):
        unranked = f" No rank: {row['unranked']}." if pd.notna(row["unranked"]) else ""
        say(f"{wording.player(row, board)}: {row['diagnosis']}{unranked}")
    say()
    for note in ["Figures are for an episode, with 95% intervals.", *wording.notes(results)]:
        say(note)
    say(f"Report: {folder / 'report.html'}" if has_page else f"Rows: {folder / 'rounds'}")


def show_trouble(results: Results) -> int:
    """Say what went wrong, and return the exit status."""
    for label, message in results.errors.items():
        warn(f"error: {label} was stopped: {message}")
    for player, failed in results.failures.groupby("player"):
        warn(f"error: {player} failed {len(failed):,} episodes, the first because {failed['reason'].iloc[0]}")
    if any("exchanges" in info for info in results.failures["info"]):
        warn(
            "The same command plays failed episodes again. "
            "With --retry-failed it does not reuse their bad replies."
        )
    cells = results.summary
    return int(bool(results.errors) or ((cells["failed"] > 0) & (cells["episodes"] == 0)).any())


def _show_readable(table: readable.Table) -> None:
    if table.rows:
        show_table(table.title, table.headings, table.rows[:_AGENTS])
        more = table.more + len(table.rows[_AGENTS:])
        say(table.note + f" The report's CSV file has {more:,} more rows." * bool(more))


def _show_games(results: Results) -> None:
    scores = results.by_game.query("told == 'pool'").dropna(subset="score")
    if 1 < scores["game"].nunique() <= _GAMES:
        order = results.leaderboard.query("division == 'pool'")["agent"].head(_AGENTS)
        table = scores.pivot(index="agent", columns="game", values="score").reindex(
            order, columns=scores["game"].unique()
        )
        rows = ([agent, *map(wording.number, own)] for agent, own in table.iterrows())
        show_table(
            "Score in each game, told the pool", ["agent", *map(wording.printable, table.columns)], rows
        )


def _show_totals(summary: pd.DataFrame) -> None:
    totals = summary.groupby(["agent", "seat"], sort=False)["total_regret"].sum(min_count=1).unstack()
    totals = totals.reindex(columns=[0, 1])  # a log may tell of only one seat
    rows = [*totals.head(_AGENTS).iterrows(), ("all players", totals.sum(min_count=1))]
    show_table(
        "Total one-step regret",
        ["player", "first seat", "second seat"],
        ([name, *(wording.entry({"total": own[seat]}, "total")[0] for seat in (0, 1))] for name, own in rows),
    )
