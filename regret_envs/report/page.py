"""`report.html`: one file that opens offline. Every name and reply goes into it as text."""

import base64
import hashlib
from collections.abc import Iterator
from importlib.resources import files
from itertools import pairwise
from typing import Any

import jinja2
import pandas as pd

from regret_envs.report import drilldown, wording
from regret_envs.report.ranking import DIVISIONS
from regret_envs.report.results import Results

_AGENTS, _COMPARISONS, _FAILURES, _MATRICES = 200, 20, 20, 12


def page(results: Results, coverage: pd.DataFrame) -> str:
    manifest, board = results._source.manifest, results.leaderboard.head(_AGENTS)
    script, style, template = (
        files(__package__).joinpath(f"page.{kind}").read_text(encoding="utf-8")
        for kind in ("js", "css", "jinja")
    )
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    environment.tests["known"] = pd.notna
    return environment.from_string(template).render(
        words=wording,
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        style=style,
        manifest=manifest,
        seeds=sorted({each.settings.seed for each in results._source.manifests}),
        reference=results.reference,
        errors=list(results.errors.items())[:_FAILURES],
        agents=board.to_dict("records"),
        all_agents=len(results.leaderboard),
        all_cells=int((results.summary["episodes"] > 0).sum()),
        divisions=DIVISIONS,
        headings=wording.headings(board, manifest.settings.kind == "audit"),
        notes=wording.notes(results),
        neighbours=[_difference(results, *pair) for pair in list(_neighbours(board))[:_COMPARISONS]],
        guards=list(_guards(results))[:_COMPARISONS],
        matrices=list(_matrices(results)) if manifest.settings.kind != "run" else [],
        coverage=coverage.to_dict("records"),
        failures=[
            row
            | {
                "reason": drilldown.clipped(row["reason"]),
                "exchanges": drilldown.exchanges(_last(row["info"])),
            }
            for row in results.failures.head(_FAILURES).to_dict("records")
        ],
        all_failures=len(results.failures),
        data=drilldown.page_data(results, board),
    )


def _last(info: dict[str, Any]) -> dict[str, Any]:
    listed = info.get("exchanges")
    return {"exchanges": listed[-1:]} if isinstance(listed, list) else {}


def _neighbours(board: pd.DataFrame) -> Iterator[tuple[str, str]]:
    for _, division in board[board["rank"].notna()].groupby("division", sort=False):
        yield from pairwise(division["agent"])


def _difference(results: Results, first: str, second: str) -> dict[str, Any]:
    compared = results.compare(first, second)
    row = {"first": first, "second": second, "episodes": compared["episodes"].iloc[0]}
    for name, (difference, _, high, _) in compared.iterrows():
        row |= {name: difference, f"{name}_high": high}
    return row


def _guards(results: Results) -> Iterator[dict[str, Any]]:
    """Each guarded agent, beside the same agent without its guard if that played too."""
    manifest, board = results._source.manifest, results.leaderboard
    agents = board[board["role"] == "agent"]
    labels = {manifest.players[label].rsplit(" #", 1)[0]: label for label in agents["agent"]}
    for row in agents[agents["unguarded_regret"].notna()].to_dict("records"):
        inner = labels.get(manifest.guards.get(row["agent"], ""))
        yield row | {"against": inner and _difference(results, row["agent"], inner)}


def _matrices(results: Results) -> Iterator[tuple[str, pd.DataFrame]]:
    """For each game, the row player's mean return against the column player, over the seats that it took."""
    if len(order := results.leaderboard["agent"]) <= 40:
        for game, cells in list(results.summary.groupby("game", sort=False))[:_MATRICES]:
            yield (
                game,
                cells.groupby(["agent", "opponent"])["return"].mean().unstack().reindex(order, columns=order),
            )
