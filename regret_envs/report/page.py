"""`report.html`: one file that opens offline. Every name and reply goes into it as text."""

import base64
import hashlib
from collections.abc import Iterator
from importlib.resources import files
from itertools import islice, pairwise
from typing import Any

import jinja2
import pandas as pd

from regret_envs.report import drilldown, readable, wording
from regret_envs.report.ranking import DIVISIONS
from regret_envs.report.results import Results
from regret_envs.report.tally import PLAYER

_AGENTS, _COMPARISONS, _FAILURES, _MATRICES, _GAMES = 200, 20, 20, 12, 12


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
        neighbours=list(islice(_neighbours(results, board), _COMPARISONS)),
        axis=_axis(board, wording.marks(results)),
        by_game=_scores_by_game(results, board),
        finding_out=results.finding_out.head(_AGENTS).to_dict("records"),
        board=board,
        tables={name: getattr(readable, name)(results) for name in ("effects", "by_factor", "behaviour")},
        sentences={
            "effects": list(readable.factor_sentences(results)),
            "behaviour": [
                f"{wording.player(row, board)} in {row['game']}: {row['description']}"
                for row in results.behaviour.head(_COMPARISONS).to_dict("records")
            ],
        },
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


def _axis(board: pd.DataFrame, marks: dict[str, float]) -> dict[str, Any] | None:
    """The scores under the pool, with each position as a percentage of the axis."""
    scored = board[(board["division"] == "pool") & board["score"].notna()]
    if not marks:
        return None
    ends = scored[["score", "score_low", "score_high"]].T.ffill().T
    least, most = min(ends.min().min(), 0) - 0.03, 1.03
    return {
        "marks": [(words, score, 100 * (score - least) / (most - least)) for words, score in marks.items()],
        "agents": list(
            zip(scored.to_dict("records"), (100 * (ends - least) / (most - least)).to_numpy(), strict=True)
        ),
    }


def _scores_by_game(results: Results, board: pd.DataFrame) -> dict[str, Any] | None:
    scores = results.by_game.dropna(subset="score")
    if not 1 < scores["game"].nunique() <= _GAMES:
        return None
    rows = {(*(row[name] for name in PLAYER), row["game"]): row for row in scores.to_dict("records")}
    return {
        "games": list(scores["game"].unique()),
        "rows": rows,
        "agents": board[board["score"].notna()].to_dict("records"),
    }


def _neighbours(results: Results, board: pd.DataFrame) -> Iterator[dict[str, Any]]:
    """Each agent against the next in rank."""
    compared = results.comparisons.set_index(["first", "second", "told"])
    for (_, told), rivals in board[board["rank"].notna()].groupby(["division", "told"], sort=False):
        for first, second in pairwise(rivals["agent"]):
            if (first, second, told) in compared.index:
                row = compared.loc[first, second, told]
                ends = {"gain": row["difference"], "gain_low": row["low"], "gain_high": row["high"]}
                yield dict(row) | ends | {"first": first, "second": second, "told": told}


def _difference(results: Results, first: str, second: str, told: str) -> dict[str, Any]:
    row: dict[str, Any] = {"first": first, "second": second}
    for name, found in results.compare(first, second, told).iterrows():
        row |= {name: found["difference"], f"{name}_low": found["low"], f"{name}_high": found["high"]}
    return row


def _guards(results: Results) -> Iterator[dict[str, Any]]:
    """Each guarded agent, beside the same agent without its guard if that played too."""
    manifest, board = results._source.manifest, results.leaderboard
    agents = board[board["role"] == "agent"]
    labels = {manifest.players[label].rsplit(" #", 1)[0]: label for label in agents["agent"]}
    for row in agents[agents["unguarded_regret"].notna()].to_dict("records"):
        inner = labels.get(manifest.guards.get(row["agent"], ""))
        inner = inner if ((agents["agent"] == inner) & (agents["told"] == row["told"])).any() else None
        yield row | {"against": inner and _difference(results, row["agent"], inner, row["told"])}


def _matrices(results: Results) -> Iterator[tuple[str, pd.DataFrame]]:
    """For each game, the row player's mean return against the column player, over the seats that it took."""
    if len(order := results.leaderboard["agent"]) <= 40:
        for game, cells in list(results.summary.groupby("game", sort=False))[:_MATRICES]:
            yield (
                game,
                cells.groupby(["agent", "opponent"])["return"].mean().unstack().reindex(order, columns=order),
            )
