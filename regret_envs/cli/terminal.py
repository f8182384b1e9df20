"""Printing results. Names are printed as text, never as markup or control codes."""

import textwrap
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path

from rich.console import Console

from regret_envs._listing import listed
from regret_envs.analysis.results import Results, analysis_of
from regret_envs.cli.tables import fitted
from regret_envs.games.words import seat_name
from regret_envs.report.words import (
    baselines,
    caveats,
    exports,
    factor_findings,
    factor_tables,
    findings,
    glossary,
    guards,
    rounding,
    skills,
    text_tables,
    wording,
)
from regret_envs.report.words.columns import ReportTable
from regret_envs.specs.registry import PUZZLE_BASELINES

_AGENTS, _GAMES, _WIDTH = 60, 8, 100


def console(stderr: bool = False) -> Console:
    made = Console(stderr=stderr, markup=False, highlight=False, emoji=False)
    made.width = min(made.width, _WIDTH) if made.is_terminal else _WIDTH
    return made


def say(text: str = "") -> None:
    """A word that is too long for a line, such as a path, is left whole."""
    out = console()
    lines = textwrap.wrap(wording.printable(text), out.width, break_long_words=False, break_on_hyphens=False)
    out.print("\n".join(lines), soft_wrap=True)


def warn(text: str) -> None:
    console(stderr=True).print(wording.printable(text), soft_wrap=True)


def show_table(title: str, headings: Sequence[str], rows: Iterable[Sequence[str]], words: int = 1) -> None:
    """The first `words` columns hold words, and the rest numbers."""
    out, cells = console(), [list(map(wording.printable, row)) for row in rows]
    say()
    say(title)
    for number, table in enumerate(fitted(headings, cells, words, out.width)):
        if number:
            say()
        out.print(table)


def show_results(results: Results, folder: Path, has_page: bool) -> None:
    """In the order of the page. Shipped agents get only their scores, so that the user's own stand out."""
    terms = _show_skills(results) if analysis_of(results).manifest.puzzles else _show_standings(results)
    behaviour = partial(text_tables.behaviour, but=exports.shipped_agents(results))
    tables: list[Callable[[Results], ReportTable]] = [
        text_tables.finding_out,
        text_tables.exploitability,
        behaviour,
    ]
    tables += [factor_tables.by_factor] * analysis_of(results).is_audit
    for make in (*tables, factor_tables.effects, factor_tables.interactions):
        if (table := make(results)).rows:
            show_text_table(table)
            new = {
                term: text for term, text in glossary.definitions(table.terms).items() if term not in terms
            }
            _show_terms(new)
            terms |= new
    say()
    for note in (*factor_findings.sentences(results), *caveats.notes(results)):
        say(note)
    console().print(
        wording.printable(f"Report: {folder / 'report.html'}" if has_page else f"Rows: {folder / 'rounds'}"),
        soft_wrap=True,
    )


def _show_standings(results: Results) -> dict[str, str]:
    """Who is best, why each agent loses, and where. Returns the terms that it defined."""
    say()
    for sentence in (*findings.sentences(results), *guards.sentences(results)):
        say(sentence)
    boards = [
        text_tables.standings(results, division) for division in results.leaderboard["division"].unique()
    ]
    for board in boards:
        show_text_table(board, with_note=board is boards[-1])
    terms = glossary.definitions(heading for board in boards for heading in board.headings)
    if (results.leaderboard["rank_low"] == results.leaderboard["rank_high"]).all():
        terms.pop("rank", None)
    _show_terms(terms | _baselines(results))
    if analysis_of(results).is_audit:
        _show_totals(results)

    diagnoses, shared = findings.diagnoses(results, _AGENTS, exports.shipped_agents(results))
    for name, diagnosis in diagnoses:
        say()
        say(f"{name}: {diagnosis.text}")
    for caveat, whom in shared.items():
        say()
        say(f"About {whom}: {caveat}")

    _show_games(results)
    return terms


def _show_skills(results: Results) -> dict[str, str]:
    """What each agent can do, and who is best. The page has the rest. Returns the terms that it defined."""
    agents, terms = skills.agents(results, _AGENTS), glossary.definitions(["score"])
    opening = [
        f"A score of {terms['score']} {skills.ABOUT_SHORTCUTS} {glossary.DEFINITIONS['credited']}"
    ] * bool(agents)
    abilities = [each.sentence for each in skills.contestants(agents)]
    for sentence in (*opening, *abilities, *findings.sentences(results), *guards.sentences(results)):
        say()
        say(sentence)
    if agents:
        show_text_table(skills.in_brief(results, _AGENTS - len(PUZZLE_BASELINES) - 1))
        if names := [each.name for each in agents if each.is_baseline]:
            say(f"{listed(names)} are baselines: ways to play whose skill is known.")
    return terms


def _baselines(results: Results) -> dict[str, str]:
    agents = baselines.in_sentences(results)
    return {"baselines": f"{glossary.DEFINITIONS['baselines']} {agents}"} if agents else {}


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


def show_text_table(table: ReportTable, with_note: bool = True) -> None:
    show_table(table.title, table.headings, table.rows[:_AGENTS], table.words)
    if more := table.more + len(table.rows[_AGENTS:]):
        say(f"The report's CSV file has {more:,} more rows.")
    if with_note:
        say(table.note)


def _show_terms(definitions: dict[str, str]) -> None:
    for term, text in definitions.items():
        say(f"{term}: {text}")


def _show_games(results: Results) -> None:
    scores = results.by_game.query("told == 'pool'").dropna(subset="score")
    if 1 < scores["game"].nunique() <= _GAMES:
        order = results.leaderboard.query("division == 'pool'")["agent"].head(_AGENTS)
        table = scores.pivot(index="agent", columns="game", values="score").reindex(
            order, columns=scores["game"].unique()
        )
        rows = ([agent, *(rounding.number(score, 3) for score in own)] for agent, own in table.iterrows())
        show_table(
            "Score in each game, told the pool", ["agent", *map(wording.printable, table.columns)], rows
        )


def _show_totals(results: Results) -> None:
    summary = results.summary[results.summary["agent"].isin(findings.without_bots(results)["agent"])]
    if summary["total_regret"].isna().all():
        return
    totals = summary.groupby(["agent", "seat"], sort=False)["total_regret"].sum(min_count=1).unstack()
    totals = totals.reindex(columns=[0, 1])  # a log may tell of only one seat
    rows = [*totals.head(_AGENTS).iterrows(), ("all players", totals.sum(min_count=1))]
    show_table(
        f"Total {wording.shortest_regret(results).words}",
        ["player", seat_name(0), seat_name(1)],
        (
            [name, *(rounding.entry({"total": own[seat]}, "total")[0] for seat in (0, 1))]
            for name, own in rows
        ),
    )
