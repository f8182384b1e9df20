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

from regret_envs.analysis.measures.cell_key import PLAYER
from regret_envs.analysis.results import Results, analysis_of
from regret_envs.report.page import figures, games, grids
from regret_envs.report.page.episodes import exchanges
from regret_envs.report.page.matches import MatchData, Matches
from regret_envs.report.words import glossary, standings, text_tables, wording

_AGENTS, _LISTED = 60, 20
_BYTES = 9_500_000
_SCRIPTS = ("dom", "saving", "charts", "overview", "episode", "match", "address")
_TABLES = (
    *("standings", "other_measures", "neighbours", "causes", "bounds", "finding_out", "exploitability"),
    *("guards", "effects", "by_factor", "behaviour"),
)


def page(results: Results, coverage: pd.DataFrame) -> str:
    """`coverage` has a row for each reference under which the bound was checked."""
    manifest, board, matches = (
        analysis_of(results).manifest,
        results.leaderboard.head(_AGENTS),
        Matches(results),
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
    overview, measure = figures.overview(results, board), standings.measure(results)
    verdicts, shared_caveats = standings.reasons(results, _AGENTS)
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
        "sentences": standings.sentences(results),
        "notes": wording.notes(results),
        "verdicts": [(name, each, each.worst and matches.link(each.worst)) for name, each in verdicts],
        "shared_caveats": shared_caveats,
        "tables": {name: getattr(text_tables, name)(results) for name in _TABLES},
        "factor_sentences": list(standings.factor_sentences(results)),
        "habits": results.behaviour.head(_LISTED).to_dict("records"),
        "by_game": grids.by_game(results, board, measure),
        "families": grids.families(results, matches),
        "games": games.described(analysis_of(results).source, matches),
        "matches": matches,
        "episodes": sum(cell.episodes for cell in manifest.cells),
        "coverage": coverage.to_dict("records"),
        "failures": [
            row | {"exchanges": _last_exchange(row["info"])}
            for row in results.failures.head(_LISTED).to_dict("records")
        ],
        "all_failures": len(results.failures),
    }
    overview["start"] = next((link for _, _, link in context["verdicts"] if link), None)
    room = _BYTES - len(template.render(context, data=overview).encode())
    players = list(board[PLAYER].itertuples(index=False, name=None))
    return template.render(context, data=overview | MatchData(results, matches, room).of(players))


def _resource(name: str) -> str:
    return files(__package__).joinpath(name).read_text(encoding="utf-8")


def _last_exchange(info: dict[str, Any]) -> list[dict[str, str]]:
    listed = info.get("exchanges")
    return exchanges(listed[-1:] if isinstance(listed, list) else None)
