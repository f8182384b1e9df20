"""Comparing two sets of cells on the episodes that both finished, in which the opponents drew alike."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from regret_envs.analysis.statistics.estimator import Difference, holm
from regret_envs.analysis.statistics.ratios import Groups, Ratio
from regret_envs.store.levels import factor_column

_MATCHUP = ["game", "opponent", "seat"]
ALL_MODELS = "(all)"
_EFFECT = ["agent", "told", "factor", "level", "baseline", "measure", "episodes", *Difference._fields]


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
    avoidable = [] if told == "nothing" else ["avoidable_regret"]
    for name in ("return", "regret", "lookahead_regret", *avoidable):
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


def effects(
    cells: pd.DataFrame, episodes: pd.DataFrame, factors: Sequence[str], varied: Iterable[str]
) -> pd.DataFrame:
    """Each level of each factor less its first, for each of the `varied` agents and for all together."""
    cells = cells[(cells["role"] == "agent") & cells["agent"].isin(list(varied))]
    rows = []
    for told, everyone in cells.groupby("told", sort=False):
        agents = list(everyone.groupby("agent", sort=False))
        if len(agents) > 1:
            agents.insert(0, (ALL_MODELS, everyone))
        for agent, own in agents:
            for factor in factors:
                others = ["agent", *(factor_column(other) for other in factors if other != factor)]
                rows += [
                    [agent, told, factor, *row]
                    for row in _contrasts(own, episodes, factor_column(factor), others)
                ]
    table = pd.DataFrame(rows, columns=_EFFECT)
    return table.assign(p_holm=holm(table["p_value"].to_numpy(float)))


def _contrasts(
    cells: pd.DataFrame, episodes: pd.DataFrame, column: str, alike: list[str]
) -> Iterator[list[Any]]:
    levels = list(cells[column].dropna().unique())
    for level in levels[1:]:
        both = cells[cells[column].isin([level, levels[0]])]
        groups, pairs = _shared(both, episodes, both[column] == levels[0], alike)
        if (both["gap"] > 0).any():
            found = {"score": _difference(groups, groups.lost()).negated()}
        else:
            found = {"return": _difference(groups, groups.in_an_episode("return"))}
        found["regret"] = _difference(groups, groups.in_an_episode("regret"))
        if not np.isnan(groups.measure("cooperation")).all():
            found["cooperation"] = _difference(groups, groups.in_a_round("cooperation"))
        for measure, difference in found.items():
            yield [level, levels[0], measure, pairs, *np.array(difference)[:, 0]]


def _shared(
    cells: pd.DataFrame, episodes: pd.DataFrame, is_second: pd.Series, alike: Sequence[str] = ()
) -> tuple[Groups, int]:
    """Two groups that hold only the episodes that both finished, and the number of those.

    The two cells of a pair are of one matchup, and agree in the columns `alike` too.
    """
    own = episodes[episodes["cell"].isin(cells.index)]
    matchup, side = (
        each.reindex(own["cell"]).to_numpy()
        for each in (cells.groupby([*_MATCHUP, *alike], dropna=False).ngroup(), is_second)
    )
    pairs = pd.Series(side).groupby([matchup, own["episode_id"].to_numpy()])
    both, pair = pairs.transform("nunique").to_numpy() == 2, pairs.ngroup().to_numpy()
    own, pair = own[both].copy(), pair[both]
    for name in own.columns[own.isna().any()]:  # a measure that one of the two lacks is left out for both
        own[name] = own[name].where(np.bincount(pair, own[name].isna())[pair] == 0)
    unscored = cells["gap"].isna().groupby([cells[name] for name in _MATCHUP]).transform("any")
    return Groups(cells.assign(gap=cells["gap"].mask(unscored)), own, is_second.astype(int)), len(set(pair))


def _difference(groups: Groups, ratio: Ratio) -> Difference:
    found = groups.estimate.differences(*ratio)
    return found if len(found.difference) else Difference(*np.full((4, 1), np.nan))
