"""A row of facts and counts for each cell, those in which no episode finished included."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from regret_envs._checks import Floats
from regret_envs.analysis.measures.cell_key import CellKey
from regret_envs.analysis.measures.running_sums import RunningSums
from regret_envs.analysis.measures.slips import OTHERS, OWN, SEEN, unseen_episodes
from regret_envs.analysis.measures.stored_rows import StoredRows, episode_ids
from regret_envs.certificate.ties import tolerance
from regret_envs.games import Side
from regret_envs.games.relabelling import original_name
from regret_envs.games.values import expected_rounds
from regret_envs.protocol import USAGE
from regret_envs.store.levels import factor_column, levels_text
from regret_envs.store.records import CellRecord
from regret_envs.store.spending import SPENDING

_NO_MACHINE = dict.fromkeys(("best", "gap", "worst"), np.nan)


def cell_table(source: StoredRows, running: RunningSums) -> tuple[pd.DataFrame, list[dict[str, Any]]]:
    """The table, indexed by the cells' numbers and in the order of the experiment; and the failures."""
    asked: dict[tuple[int, str], CellRecord] = {}
    for manifest, origin in zip(source.manifests, source.origins, strict=True):
        for cell in manifest.cells:
            asked[origin, cell.key] = max(
                cell, asked.get((origin, cell.key), cell), key=lambda each: each.episodes
            )
    planned = Counter[CellKey]()
    for cell in asked.values():
        planned.update(dict.fromkeys(_keys(cell), cell.episodes))
    spent = list(_spending(source))
    keys = sorted(
        dict.fromkeys([*planned, *running.keys, *(key for key, _ in spent)]),
        key=lambda key: key.role != "agent",
    )
    numbers = [running.keys.setdefault(key, len(running.keys)) for key in keys]

    counted = {number: defaultdict(float, running.totals[number]) for number in numbers}
    failures = list(_failures(source, running))
    failed, spoiled = Counter[CellKey](), Counter[CellKey]()  # by its own fault, and by the other player's
    for failure in failures:
        for key in _keys(CellRecord(**failure["cell"])):
            (failed if key.seat == failure["seat"] else spoiled)[key] += 1
            for name in USAGE:
                counted[running.keys[key]][name] += failure[name][key.seat]
    for key, amounts in spent:
        totals_of_cell = counted[running.keys[key]]
        for name in amounts.keys() & SPENDING:
            totals_of_cell[name] += amounts[name]

    table = pd.DataFrame(keys, numbers, CellKey._fields)
    if source.manifest.settings.kind != "audit":
        levels = {
            levels_text(own): own for cell in asked.values() for own in (cell.levels, cell.others_levels)
        }
        for factor in source.manifest.factors:
            table[factor_column(factor)] = [levels[key.levels].get(factor) for key in keys]
    totals = pd.DataFrame(list(counted.values()), numbers)
    table = table.join(totals.reindex(columns=dict.fromkeys([*totals, "method", "confidence_context"])))
    table["exported"] = [counted[number]["exported"] for number in numbers]
    table["episodes"] = np.bincount(running.episodes["cell"], minlength=len(keys))[numbers]
    table["failed"], table["spoiled"] = ([counts[key] for key in keys] for counts in (failed, spoiled))
    tried = table[["episodes", "failed", "spoiled"]].sum(axis=1)
    table["unplayed"] = ([planned[key] for key in keys] - tried).clip(lower=0)
    table = table.join(pd.DataFrame(_scales(source, keys), numbers))
    table["pool_size"] = [len(source.manifest.told_labels(key.game, key.seat, "", key.told)) for key in keys]
    table.loc[_without_a_score(table), ["gap", "worst"]] = np.nan
    # Cells of one stream meet the same random numbers. Those that are told something each have their own.
    streams = table.groupby(["game", "opponent"]).ngroup() + 1
    table["stream"] = streams.where(table["told"] != "nothing", 0)
    return table.assign(**_unseen(table, running.episodes)), failures


def _keys(cell: CellRecord) -> Iterator[CellKey]:
    for rows in cell.certified:
        levels = levels_text(cell.levels_in(rows.seat))
        yield CellKey(rows.agent, rows.role, cell.game, rows.opponent, rows.seat, cell.told, levels)


def _spending(source: StoredRows) -> Iterator[tuple[CellKey, dict[str, float]]]:
    """Each command's spending once, however many folders hold a copy of it."""
    spent = dict(each for folder in source.folders for each in folder.spending())
    cells = {cell.key: cell for cell in source.manifest.cells if spent}
    return (
        (_payer(cells[cell], seat), amounts) for (cell, seat, _), amounts in spent.items() if cell in cells
    )


def _payer(cell: CellRecord, seat: int) -> CellKey:
    """A member of a lineup may have been replaced before it had rows. What it spent is the lineup's."""
    lineup = CellKey(
        cell.opponent, "opponent", cell.game, cell.agent, seat, "nothing", levels_text(cell.others_levels)
    )
    return next((key for key in _keys(cell) if key.seat == seat), lineup)


def _failures(source: StoredRows, running: RunningSums) -> Iterator[dict[str, Any]]:
    """Each failed episode once, unless it has been played since."""
    seen, finished = set(), None
    for folder, origin in zip(source.folders, source.origins, strict=True):
        for failure in folder.failures():
            if finished is None:
                finished = pd.MultiIndex.from_frame(running.episodes[["cell", "training_seed", "episode_id"]])
            cell = CellRecord(**failure["cell"])
            seed = -1 if cell.training_seed is None else cell.training_seed
            episode = running.keys[next(_keys(cell))], seed, episode_ids(origin, failure["episode"])
            if episode not in seen and episode not in finished:
                seen.add(episode)
                player = next(rows.agent for rows in cell.certified if rows.seat == failure["seat"])
                yield failure | {"player": player, "infos": failure["infos"][failure["seat"]][-1]}


def _scales(source: StoredRows, keys: list[CellKey]) -> list[dict[str, Any]]:
    """What each cell's numbers are measured against, and the range within which they can lie."""
    settings = source.manifest.settings
    longest = expected_rounds(source.rounds, settings.continuation)
    lengths = np.array([1, source.rounds] if settings.kind == "audit" else [longest])

    @cache
    def of_the_seat(game: str, seat: int) -> dict[str, Any]:
        side, first, kind = source.games[game].side(seat), source.games[game].side(0), source.games[game].kind
        is_like_the_first = np.array_equal(side.payoffs, first.payoffs) and not source.games[game].sequential
        (least, most), paid = side.reward_range, lengths if kind.is_repeated else np.ones(1)
        return {
            "unlike_seat": 0 if is_like_the_first else seat,
            "family": original_name(source.games[game]),
            "is_repeated": kind.is_repeated,
            "players": len(source.games[game].players),
            "range": most - least or 1.0,
            "least_reward": least,
            "least_return": (paid * least).min(),
            "most_return": (paid * most).max(),
            "most_regret": kind.most_rounds(lengths.max()) * (most - least),
        }

    @cache
    def of_the_machine(game: str, seat: int, opponent: str, told: str) -> dict[str, float]:
        """The best return in an episode, what uniform play loses of it, and what the worst play loses."""
        if source.puzzles:
            return source.puzzles.scales(game)
        machines = (
            [
                source.lookahead(game, seat, each)
                for _, each in source.opponent_machines.by_training_seed((game, seat, opponent))
            ]
            if told == "nothing"
            else [source.knowledge(game, seat, opponent, told)]
        )
        if not machines:
            return _NO_MACHINE
        best, uniform, worst = np.mean(
            [(each.best_return(), each.uniform_return(), each.worst_return()) for each in machines], axis=0
        )
        rounding = 10 * source.rounds * tolerance(_stakes(source.games[game].side(seat)))
        lost = {"gap": best - uniform, "worst": best - worst}
        return {"best": best} | {name: amount if amount > rounding else 0.0 for name, amount in lost.items()}

    return [
        of_the_seat(key.game, key.seat)
        | (
            of_the_machine(key.game, key.seat, "" if key.told == "pool" else key.opponent, key.told)
            if settings.kind == "run"
            else _NO_MACHINE
        )
        for key in keys
    ]


def _stakes(side: Side) -> Floats:
    """The seat's table or, where each decision has its own, one that spans its rewards."""
    return np.array(side.reward_range)[:, None] if np.isnan(side.payoffs).any() else side.payoffs


def _without_a_score(table: pd.DataFrame) -> pd.Series:
    """A told agent has a score only over a whole pool, and only if it knows no more than the pool."""
    has_regret = table.reindex(columns=["avoidable"])["avoidable"] > 0
    met = has_regret.groupby([table[name] for name in ("agent", "told", "game", "seat", "levels")]).transform(
        "sum"
    )
    return (table["told"] != "nothing") & (~has_regret | (met < table["pool_size"]))


def _unseen(table: pd.DataFrame, episodes: pd.DataFrame) -> dict[str, Any]:
    found = table.reindex(columns=[*OWN, *OTHERS, *SEEN, "opaque", "has_lookahead"]).fillna(0.0)
    # Where the other player is no machine, its own rows say what it might have done.
    sides = found.set_axis(pd.MultiIndex.from_frame(table[["agent", "opponent", "game", "seat"]]))
    mirrors = pd.MultiIndex.from_arrays([table["opponent"], table["agent"], table["game"], 1 - table["seat"]])
    others = sides.groupby(level=[0, 1, 2, 3]).max().reindex(mirrors).fillna(0.0).set_axis(table.index)
    others.loc[table["players"] > 2, "opaque"] = 1.0  # not every member of a lineup has rows
    others = others.mul(found["has_lookahead"] == 0, axis=0)
    expected = found[list(OWN)] + found[list(OTHERS)].to_numpy() + others[list(OWN)]

    by_cell = episodes.groupby("cell")
    # Episodes that differ though their rows show no chance have a source of it that we cannot see.
    sums = [name for name in ("return", "bound") if name in episodes]
    spread = (by_cell[sums].max() - by_cell[sums].min()).max(axis=1).reindex(table.index)
    hidden = (spread > 1e-9 * table["most_regret"]) & (expected.sum(axis=1) == 0)
    trainings = by_cell["training_seed"].nunique().reindex(table.index)  # they all meet the same draws
    expected, is_opaque = expected.div(trainings, axis=0), hidden | (found["opaque"] + others["opaque"] > 0)
    return {
        "unseen": unseen_episodes(expected, is_opaque),
        "slips_expected": expected["own_rare"],
        "slips_seen": (found[list(SEEN)].sum(axis=1) + others["own_slips"]) / trainings,
    }
