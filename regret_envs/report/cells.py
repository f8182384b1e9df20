"""A row of facts and counts for each cell, those in which no episode finished included."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from regret_envs.report.source import Source, draws
from regret_envs.report.tally import Key, Tally
from regret_envs.runs.manifest import CellRecord
from regret_envs.runs.rows import USAGE


def cell_table(source: Source, tally: Tally) -> tuple[pd.DataFrame, list[dict[str, Any]]]:
    """The table, indexed by the tally's numbers and in the order of the experiment; and the failures."""
    asked: dict[tuple[int, str], CellRecord] = {}
    for manifest, origin in zip(source.manifests, source.origins, strict=True):
        for cell in manifest.cells:
            asked[origin, cell.key] = max(
                cell, asked.get((origin, cell.key), cell), key=lambda each: each.episodes
            )
    planned = Counter[Key]()
    for cell in asked.values():
        planned.update(dict.fromkeys(_keys(cell), cell.episodes))
    keys = sorted(dict.fromkeys([*planned, *tally.keys]), key=lambda key: key.role != "agent")
    numbers = [tally.keys.setdefault(key, len(tally.keys)) for key in keys]

    failures = list(_failures(source, tally))
    failed, spoiled = Counter[Key](), Counter[Key]()  # by its own fault, and by the other player's
    for failure in failures:
        for key in _keys(CellRecord(**failure["cell"])):
            (failed if key.seat == failure["seat"] else spoiled)[key] += 1
            for name in USAGE:
                tally.totals[tally.keys[key]][name] += failure[name][key.seat]

    table = pd.DataFrame(keys, numbers, Key._fields)
    totals = pd.DataFrame([tally.totals[number] for number in numbers], numbers)
    table = table.join(totals.reindex(columns=dict.fromkeys([*totals, "method", "confidence_context"])))
    table["episodes"] = np.bincount(tally.episodes["cell"], minlength=len(keys))[numbers]
    table["failed"], table["spoiled"] = ([counts[key] for key in keys] for counts in (failed, spoiled))
    tried = table[["episodes", "failed", "spoiled"]].sum(axis=1)
    table["unplayed"] = ([planned[key] for key in keys] - tried).clip(lower=0)
    table["range"] = [np.ptp(source.games[key.game].side(key.seat).payoffs) or 1.0 for key in keys]
    gaps = {
        matchup: _gap(source, *matchup) for matchup in {(key.game, key.seat, key.opponent) for key in keys}
    }
    table["gap"] = [gaps[key.game, key.seat, key.opponent] for key in keys]
    return table, failures


def _keys(cell: CellRecord) -> Iterator[Key]:
    yield Key(cell.agent, "agent", cell.game, cell.opponent, cell.seat)
    if cell.opponent_role:
        yield Key(cell.opponent, cell.opponent_role, cell.game, cell.agent, 1 - cell.seat)


def _failures(source: Source, tally: Tally) -> Iterator[dict[str, Any]]:
    """Each failed episode once, unless it has been played since."""
    seen, finished = set(), None
    for folder, origin in zip(source.folders, source.origins, strict=True):
        for failure in folder.failures():
            if finished is None:
                finished = pd.MultiIndex.from_frame(tally.episodes[["cell", "training_seed", "draw"]])
            cell = CellRecord(**failure["cell"])
            seed = -1 if cell.training_seed is None else cell.training_seed
            episode = tally.keys[next(_keys(cell))], seed, draws(origin, failure["episode"])
            if episode not in seen and episode not in finished:
                seen.add(episode)
                player = cell.agent if failure["seat"] == cell.seat else cell.opponent
                yield failure | {"player": player, "infos": failure["infos"][failure["seat"]][-1]}


def _gap(source: Source, game: str, seat: int, opponent: str) -> float:
    """What uniform play loses in an episode, where that is known."""
    lookahead = source.manifest.settings.kind == "run" and source.lookahead(game, seat, opponent)
    if not lookahead:
        return np.nan
    gap = lookahead.best_return() - lookahead.uniform_return()
    return gap if gap > 1e-11 * source.rounds * abs(source.games[game].side(seat).payoffs).max() else 0.0
