"""Comparing two sets of cells on the episodes that both finished, in which the opponents drew alike."""

import numpy as np
import pandas as pd

from regret_envs.report.groups import Groups, Ratio
from regret_envs.report.intervals import Difference, holm

_MATCHUP = ["game", "opponent", "seat"]


def differences(
    cells: pd.DataFrame, episodes: pd.DataFrame, first: str, second: str, told: str | None
) -> pd.DataFrame:
    """The first agent's means less the second's, with a row for each measure. Every training seed counts."""
    if first == second:
        raise ValueError(f"a comparison needs two agents, and both are {first}")
    cells = cells[(cells["role"] == "agent") & cells["agent"].isin([first, second])]
    conditions = cells.groupby("told")["agent"].nunique()
    shared = [name for name in ("pool", "nothing", "opponent") if conditions.get(name) == 2]
    if told not in (None, *shared) or (cells["agent"].nunique() == 2 and not shared):
        raise ValueError(
            f"{first} and {second} were not both told {told or 'the same'}, so they cannot be compared"
        )
    told = told or next(iter(shared), "nothing")
    cells = cells[cells["told"] == told]
    groups, pairs = _shared(cells, episodes, cells["agent"] == second)
    found = {"score": _difference(groups, groups.lost()).negated()}
    for name in ("return", "regret", "lookahead_regret", *["avoidable_regret"] * (told != "nothing")):
        found[name] = _difference(groups, groups.in_an_episode(name))
    values = np.array(list(found.values()))[..., 0]
    table = pd.DataFrame(values[:, :3], list(found), ["difference", "low", "high"]).rename_axis("measure")
    return table.assign(episodes=pairs, p_value=values[:, 3], p_holm=holm(values[:, 3]))


def finding_out(cells: pd.DataFrame, episodes: pd.DataFrame) -> pd.DataFrame:
    """What each agent loses in each game when told its opponent, and what more when told only the pool."""
    rows = []
    for (agent, game), own in cells[cells["told"] != "nothing"].groupby(["agent", "family"], sort=False):
        own = own[own["episodes"] > 0]
        both = own.groupby(_MATCHUP)["told"].transform("nunique") == 2
        # The price that nobody can avoid is known only over a whole pool.
        own = own[both.groupby([own["game"], own["seat"]]).transform("all")]
        own = own[own["gap"].notna().groupby([own["game"], own["seat"]]).transform("all")]
        if own.empty:
            continue
        groups, pairs = _shared(own, episodes, own["told"] == "opponent")
        regret = groups.in_an_episode("lookahead_regret")
        when_told, more = (
            np.array(groups.estimate(*regret))[:, 1],
            np.array(_difference(groups, regret))[:, 0],
        )
        best_in_pool, best_when_told = groups.estimate.mean(groups.of_its_cell("best"))
        rows.append([agent, game, pairs, *when_told, *more, max(best_when_told - best_in_pool, 0.0)])
    intervals = [f"{name}{end}" for name in ("when_told", "finding_out") for end in ("", "_low", "_high")]
    table = pd.DataFrame(rows, columns=["agent", "game", "episodes", *intervals, "p_value", "unavoidable"])
    return table.assign(p_holm=holm(table["p_value"].to_numpy(float)))


def _shared(cells: pd.DataFrame, episodes: pd.DataFrame, is_second: pd.Series) -> tuple[Groups, int]:
    """Two groups that hold only the episodes that both finished, and the number of those."""
    own = episodes[episodes["cell"].isin(cells.index)]
    matchup, side = (
        each.reindex(own["cell"]).to_numpy() for each in (cells.groupby(_MATCHUP).ngroup(), is_second)
    )
    pairs = pd.Series(side).groupby([matchup, own["draw"].to_numpy()])
    both, pair = pairs.transform("nunique").to_numpy() == 2, pairs.ngroup().to_numpy()
    own, pair = own[both].copy(), pair[both]
    for name in own.columns[own.isna().any()]:  # a measure that one of the two lacks is left out for both
        own[name] = own[name].where(np.bincount(pair, own[name].isna())[pair] == 0)
    unscored = cells["gap"].isna().groupby([cells[name] for name in _MATCHUP]).transform("any")
    return Groups(cells.assign(gap=cells["gap"].mask(unscored)), own, is_second.astype(int)), len(set(pair))


def _difference(groups: Groups, ratio: Ratio) -> Difference:
    found = groups.estimate.differences(*ratio)
    return found if len(found.difference) else Difference(*np.full((4, 1), np.nan))
