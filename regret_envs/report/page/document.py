"""`report.html`: one file that opens offline. Every name and reply goes into it as text.

It answers a reader's questions in order: who is best, why each agent loses, where, and what happened. Python
writes the sentences and the tables. The scripts draw the figures, and show the match that the address names.
"""

import base64
import hashlib
from importlib.resources import files
from typing import Any

import jinja2
import pandas as pd

from regret_envs.analysis.measures.agent_notes import AgentNotes
from regret_envs.analysis.measures.cell_key import PLAYER
from regret_envs.analysis.results import Results, analysis_of
from regret_envs.report.page import games, shaded_tables
from regret_envs.report.page.episodes import exchange_texts
from regret_envs.report.page.match_data import MatchData
from regret_envs.report.page.matches import ShownMatches
from regret_envs.report.page.overview import overview_data
from regret_envs.report.words import factor_findings, factor_tables, findings, glossary, text_tables, wording

_AGENTS, _LISTED = 60, 20
_BYTES = 9_500_000
_SCRIPTS = ("dom", "saving", "charts", "overview", "episode", "match", "address")
_TABLES = (
    *(text_tables.standings, text_tables.other_measures, text_tables.neighbours, text_tables.causes),
    *(text_tables.bounds, text_tables.finding_out, text_tables.exploitability, text_tables.guards),
    *(text_tables.behaviour, factor_tables.effects, factor_tables.interactions, factor_tables.by_factor),
)


def page(results: Results, coverage: pd.DataFrame) -> str:
    """`coverage` has a row for each reference under which the bound was checked."""
    manifest, board, matches = (
        analysis_of(results).manifest,
        results.leaderboard.head(_AGENTS),
        ShownMatches(results),
    )
    script = '"use strict";\n' + "\n".join(_resource(f"{name}.js") for name in _SCRIPTS)
    environment = jinja2.Environment(
        loader=jinja2.FunctionLoader(_resource),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    template = environment.get_template("page.jinja")
    overview, measure = overview_data(results, board), findings.compared_by(results)
    diagnoses, shared_caveats = findings.diagnoses(results, _AGENTS)
    context: dict[str, Any] = {
        "words": wording,
        "definitions": glossary.definitions,
        "script": script,
        "script_hash": base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        "style": _resource("page.css"),
        "manifest": manifest,
        "seeds": sorted({each.settings.seed for each in analysis_of(results).source.manifests}),
        "reference": results.reference,
        "errors": list(results.errors.items())[:_LISTED],
        "board": results.leaderboard,
        "measure": wording.headings(results.leaderboard, analysis_of(results).is_audit).get(measure, measure),
        "overview": overview,
        "sentences": findings.sentences(results),
        "notes": wording.notes(results),
        "diagnoses": [(name, each, each.worst and matches.link(each.worst)) for name, each in diagnoses],
        "shared_caveats": shared_caveats,
        "tables": {make.__name__: make(results) for make in _TABLES},
        "factor_sentences": list(factor_findings.sentences(results)),
        "habits": results.behaviour.head(_LISTED).to_dict("records"),
        "by_game": shaded_tables.by_game(results, board, measure),
        "families": shaded_tables.families(results, matches),
        "games": games.described(analysis_of(results).source, matches),
        "matches": matches,
        "episodes": sum(cell.episodes for cell in manifest.cells),
        "coverage": coverage.to_dict("records"),
        "failures": [
            row | {"texts": _last_exchange(row["info"])}
            for row in results.failures.head(_LISTED).to_dict("records")
        ],
        "all_failures": len(results.failures),
    }
    overview["start"] = next((link for _, _, link in context["diagnoses"] if link), None)
    room = _BYTES - len(template.render(context, data=overview).encode())
    players = list(board[PLAYER].itertuples(index=False, name=None))
    return template.render(context, data=overview | MatchData(results, matches, room).of(players))


def _resource(name: str) -> str:
    return files(__package__).joinpath(name).read_text(encoding="utf-8")


def _last_exchange(info: dict[str, Any]) -> list[tuple[str, str]]:
    exchanges = AgentNotes.of(info).exchanges
    return exchange_texts(exchanges[-1]) if exchanges else []
