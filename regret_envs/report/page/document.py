"""`report.html`: one file that opens offline. Every name and reply goes into it as text.

It answers a reader's questions in order: who is best, why each agent loses, where, and what happened. Python
writes the sentences and the tables. The scripts draw the figures, and show what the address names.
"""

import base64
import hashlib
from collections.abc import Callable
from importlib.resources import files
from typing import Any, NamedTuple

import jinja2
import pandas as pd

from regret_envs.analysis.measures.agent_notes import AgentNotes
from regret_envs.analysis.measures.cell_key import PLAYER
from regret_envs.analysis.results import Results, analysis_of
from regret_envs.games.words import amount
from regret_envs.report.page import games, shaded_tables
from regret_envs.report.page.episodes import clipped
from regret_envs.report.page.match_data import MatchData
from regret_envs.report.page.matches import ShownMatches
from regret_envs.report.page.overview import overview_data
from regret_envs.report.page.puzzle_data import PairData, chart_data
from regret_envs.report.page.room import PageRoom
from regret_envs.report.words import (
    baselines,
    caveats,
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
from regret_envs.report.words.exchanges import exchange_texts

_AGENTS, _LISTED = 60, 20
_BYTES = 9_500_000
_SCRIPTS = ("dom", "tables", "saving", "charts", "overview", "episode", "match", "skills", "pairs", "address")
_TABLES = (
    *(text_tables.neighbours, text_tables.causes, guards.guards, guards.guards_by_game),
    *(factor_tables.effects, factor_tables.interactions, factor_tables.by_factor),
)
_OF_MATCHES = (
    *(
        text_tables.standings,
        text_tables.other_measures,
        text_tables.points_by_game,
        text_tables.bounds,
        text_tables.finding_out,
    ),
    *(text_tables.exploitability, text_tables.behaviour),
)
_OF_PUZZLES = skills.standings, skills.skills, skills.unusable_replies, skills.rounds_left


class _Sections(NamedTuple):
    """What one kind of run adds to the page. `fill` gives more `data`, as far as there is room."""

    context: dict[str, Any]
    data: dict[str, Any]
    fill: Callable[[PageRoom], dict[str, Any]]


def page(results: Results, coverage: pd.DataFrame) -> str:
    """`coverage` has a row for each reference under which the bound was checked."""
    analysis, board, matches = analysis_of(results), results.leaderboard, ShownMatches(results)
    has_puzzles, measure = bool(analysis.manifest.puzzles), findings.compared_by(results)
    sections = _of_puzzles(results, matches) if has_puzzles else _of_matches(results, matches, coverage)
    data = overview_data(results, board.head(_AGENTS)) | sections.data
    tables = (*_TABLES, *(_OF_PUZZLES if has_puzzles else _OF_MATCHES))
    script = '"use strict";\n' + "\n".join(_resource(f"{name}.js") for name in _SCRIPTS)
    context = {
        "words": wording,
        "rounding": rounding,
        "definitions": glossary.definitions,
        "script": script,
        "script_hash": base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        "style": _resource("page.css"),
        "manifest": analysis.manifest,
        "sample": wording.sample_name(results),
        "seeds": sorted({each.settings.seed for each in analysis.source.manifests}),
        "reference": results.reference,
        "errors": list(results.errors.items())[:_LISTED],
        "board": board,
        "measure": wording.headings(results, board).get(measure, measure),
        "overview": data,
        "sentences": findings.sentences(results),
        "main_causes": "" if has_puzzles else findings.main_causes(results),
        "guard_sentences": guards.sentences(results),
        "baselines": baselines.in_sentences(results),
        "notes": caveats.notes(results),
        "tables": {make.__name__: make(results) for make in tables},
        "factor_sentences": list(factor_findings.sentences(results)),
        "matches": matches,
        "agents": games.agents_in_words(analysis.source, matches),
        "failures": [
            row | {"texts": _last_exchange(row["info"])}
            for row in results.failures.head(_LISTED).to_dict("records")
        ],
        "all_failures": len(results.failures),
    } | sections.context
    template = _environment().get_template("page.jinja")
    room = PageRoom(_BYTES - len(template.render(context, data=data).encode()))
    return template.render(context, data=data | sections.fill(room))


def _of_matches(results: Results, matches: ShownMatches, coverage: pd.DataFrame) -> _Sections:
    analysis, board = analysis_of(results), results.leaderboard.head(_AGENTS)
    diagnoses, shared_caveats = findings.diagnoses(results, _AGENTS)
    linked = [(name, each, each.worst and matches.link(each.worst)) for name, each in diagnoses]
    context = {
        "diagnoses": linked,
        "shared_caveats": shared_caveats,
        "habits": results.behaviour.head(_LISTED).to_dict("records"),
        "by_game": shaded_tables.by_game(results, board, findings.compared_by(results)),
        "families": shaded_tables.families(results, matches),
        "seats": games.seats_in_words(analysis.source, matches),
        "episodes": sum(cell.episodes for cell in analysis.manifest.cells),
        "episode": games.episode_in_words(analysis.source, matches),
        "coverage": coverage.to_dict("records"),
    }
    players = list(board[PLAYER].itertuples(index=False, name=None))
    with_rounds = (
        link for _, each, link in linked if each.worst and each.worst.agent not in analysis.exported_agents
    )
    start = next(with_rounds, None) or next((link for _, _, link in linked if link), None)
    return _Sections(context, {"start": start}, lambda room: MatchData(results, matches, room).of(players))


def _of_puzzles(results: Results, matches: ShownMatches) -> _Sections:
    agents = skills.agents(results, _AGENTS)
    pairs = PairData(results, matches, {each.name for each in agents if each.is_baseline})
    context = {
        "abilities": [(each.sentence, pairs.link(each.name)) for each in skills.contestants(agents)],
        "shortcuts": skills.shortcuts(results),
        "about_shortcuts": skills.ABOUT_SHORTCUTS,
        "about_skills": glossary.SKILLS,
        "about_rounds_left": skills.BY_ROUNDS_LEFT,
    }
    return _Sections(context, chart_data(results, agents), pairs.within)


def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FunctionLoader(_resource),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )
    environment.filters["amount"] = amount
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    return environment


def _resource(name: str) -> str:
    return files(__package__).joinpath(name).read_text(encoding="utf-8")


def _last_exchange(info: dict[str, Any]) -> list[tuple[str, str]]:
    exchanges = AgentNotes.of(info).exchanges
    return [(title, clipped(text)) for _, title, text in exchange_texts(exchanges[-1:])]
