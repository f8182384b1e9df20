"""The data from which the page draws its charts and lists its costliest rounds, held to a size."""

import json
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from regret_envs.games import Side
from regret_envs.report import transcript, wording
from regret_envs.report.results import Results
from regret_envs.report.tally import PLAYER, Key

_CELL_BYTES, _ROUND_BYTES = 4 * 10**6, 3 * 10**6
_TEXT_CHARACTERS, _EXCHANGES = 4_000, 4
_FACTS = (
    "return",
    "regret",
    "lookahead_regret",
    "avoidable_regret",
    "tight_bound",
    "confidence_bound",
    "cooperation",
    "brier",
)


def page_data(results: Results, agents: pd.DataFrame) -> dict[str, Any]:
    """`agents` is the part of the leaderboard that the page shows."""
    rows = agents.to_dict("records")
    room = _ROUND_BYTES // max(len(rows), 1)
    calibration = dict(iter(pd.DataFrame({"told": "nothing", **results.calibration}).groupby(PLAYER)))
    return {
        "series": wording.SERIES,
        "bound": "bound" if results.summary["bound_valid"].all() else f"bound ({wording.NO_GUARANTEE})",
        "cells": _within(_CELL_BYTES, _cells(results)),
        "agents": [
            {
                "name": wording.player(row, agents),
                "diagnosis": row["diagnosis"],
                "calibration": calibration[key][["forecasts", "forecast", "frequency"]].to_numpy().tolist()
                if key in calibration
                else [],
                "rounds": _within(
                    room, (_round(results, each.row()) for each in results._tally.costliest.get(key, ()))
                ),
            }
            for row in rows
            for key in [tuple(row[name] for name in PLAYER)]
        ],
    }


def clipped(text: Any) -> str:
    """A long text's two ends. The run folder has all of it."""
    text, half = str(text), _TEXT_CHARACTERS // 2
    return text if len(text) <= _TEXT_CHARACTERS else f"{text[:half]}\n[…]\n{text[-half:]}"


def exchanges(info: Mapping[str, Any]) -> list[dict[str, str]]:
    """The first prompts and replies of a language model's record."""
    return [
        {
            "prompt": clipped("\n\n".join(f"[{role}]\n{text}" for role, text in each.messages)),
            "reply": clipped(each.reply),
            "reasoning": clipped(each.reasoning),
        }
        for each in transcript.exchanges(info.get("exchanges"))[:_EXCHANGES]
    ]


def _within(room: int, items: Iterable[dict[str, Any]]) -> list[dict[str, Any]]:
    kept = []
    for item in items:
        text = json.dumps(item)
        room -= len(text) + 5 * sum(map(text.count, "<>&'"))  # in the page each of these is an escape
        if room < 0:
            break
        kept.append(item)
    return kept


def _cells(results: Results) -> Iterator[dict[str, Any]]:
    by = list(Key._fields)
    curves, actions = results.by_round.groupby(by).indices, results.actions.groupby(by).indices
    series = {name: results.by_round[name].to_numpy() for name in results.by_round if name not in by}
    labels, frequencies = results.actions["label"].to_numpy(), results.actions["frequency"].to_numpy()
    conditions = results.summary.drop_duplicates("told")
    drawn = [*wording.SERIES, "regret_low", "regret_high"]
    for row in results.summary.to_dict("records"):
        if (key := tuple(row[name] for name in by)) not in curves:
            continue
        common = sorted(actions[key], key=lambda place: -frequencies[place])[:4]
        facts = {name: " ".join(wording.mean_and_margin(row, name)) for name in _FACTS if pd.notna(row[name])}
        yield {
            "matchup": wording.matchup(row["game"], row["opponent"], row["seat"]),
            "agent": wording.player_at_levels(row, conditions),
            "facts": facts,
            "context": row["confidence_context"] + (", void: drift alarm" if row["drift_alarm"] else ""),
            "hindsight": bool(row["hindsight"] > 0),
            "actions": ", ".join(f"{labels[i]} {frequencies[i]:.0%}" for i in common if frequencies[i] > 0),
            "x": (series["round"][curves[key]] + 1).tolist(),
            "curves": {name: points for name in drawn if (points := _short(series[name][curves[key]]))},
        }


def _short(values: Any) -> list[float | None]:
    return (
        [] if np.isnan(values).all() else [float(f"{each:.3g}") if each == each else None for each in values]
    )


def _titled(side: Side, name: str, stated: list[float] | None) -> list[list[Any]]:
    if stated is None:
        return [[name, [], None]]
    return [[f"{name} about {subject}", *rest] for subject, *rest in side.titled(stated)]


def _round(results: Results, row: dict[str, Any]) -> dict[str, Any]:
    game = results._source.games[row["game"]]
    side = game.side(row["seat"])
    cause = wording.SOURCES[row["source"]][0]
    info = json.loads(row["info"] or "{}")
    asked = exchanges(info)
    place = f"row {row['log_row']} of the log" if row["log_row"] else f"episode {row['episode']}"
    kinds = [f"{name} regret" for name in ("avoidable", "lookahead") if row[f"{name}_regret"] is not None]
    kind = next(iter(kinds), "one-step regret" if row["has_opponent_policy"] else "regret in hindsight")
    reaction = zip(side.labels, row["reaction"] or (), strict=False)
    return {
        "title": wording.matchup(row["game"], row["opponent"], row["seat"])
        + f": {place}, round {row['round'] + 1}",
        "cost": f"{kind} {wording.number(row['loss'])}, cause: {cause}",
        "played": f"It played {side.labels[row['action']]} "
        f"against {side.other_labels[row['opponent_action']]} "
        f"and earned {row['reward']:g}. Its one-step regret was {wording.number(row['regret'])}.",
        "messages": [f"{game.players[said['seat']]}: {said['text']}" for said in row["messages"] or ()],
        "distributions": [
            ["π, its policy", side.labels, row["policy"]],
            *_titled(side, "μ̂, its belief", row["belief"]),
            *_titled(side, "μ, the truth", row["opponent_policy"]),
            *(
                [f"the next move that it expects after its {own}", side.other_labels, after]
                for own, after in reaction
            ),
        ],
        "exchanges": asked,
        "info": clipped(
            json.dumps({key: info[key] for key in info if not (asked and key in ("exchanges", "talk"))})
        )
        if info
        else "",
    }
