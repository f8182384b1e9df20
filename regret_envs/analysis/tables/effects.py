"""What each level of a factor changes, and how that depends on another factor or on the model."""

from collections.abc import Iterator, Sequence
from itertools import combinations, product
from typing import NamedTuple

import numpy as np
import pandas as pd

from regret_envs.analysis.measures.by_level import CellsByLevel
from regret_envs.analysis.measures.measurements import Measurements
from regret_envs.analysis.statistics.cell_groups import PER_ROUND, numbered
from regret_envs.analysis.statistics.comparison import CellComparison, tested
from regret_envs.analysis.statistics.intervals import LEVEL, Estimate, holm
from regret_envs.analysis.statistics.power import detectable, episodes_to_halve
from regret_envs.certificate.scored import AVOIDABLE
from regret_envs.store.levels import factor_column

ALL_MODELS = "(all)"
MOST_LEVELS = 20  # of an audit's factor, or of the models, that are compared; each is a test of its own
_SIGNS = {1: (1, -1), 2: (1, -1, -1, 1)}  # the sides are `product((level, baseline), ...)`
_USUAL = ("score", "return", "regret", "cooperation", "expected_cooperation")
_LEVELS = ["factor", "level", "baseline"]
_OTHERS = [f"other_{name}" for name in _LEVELS]
_COLUMNS = [
    "agent",
    "told",
    *_LEVELS,
    "measure",
    "episodes",
    "difference",
    "low",
    "high",
    "p_value",
    "p_holm",
]
_COLUMNS += ["p", "primary", "finding", "detectable", "episodes_to_halve"]


class FactorTests(NamedTuple):
    effects: pd.DataFrame
    interactions: pd.DataFrame


class _Factor(NamedTuple):
    name: str
    column: str


def factor_tests(run: Measurements) -> FactorTests:
    return corrected(uncorrected(run), run.primary)


def uncorrected(run: Measurements) -> pd.DataFrame:
    """A row for each effect or interaction and each measure, with the fields of its `Estimate`."""
    tables: list[pd.DataFrame] = []
    for split in run.by_level:
        cells = split.cells[(split.cells["role"] == "agent") & ~split.cells["agent"].isin(run.bots)]
        if not run.is_audit:
            cells = cells[cells["agent"].isin(list(run.manifest.variants))]
        factors = [_Factor(name, factor_column(name)) for name in split.factors]
        factors = [
            each for each in factors if not run.is_audit or cells[each.column].nunique() <= MOST_LEVELS
        ]
        model = _Factor("(model)" if "model" in run.manifest.factors else "model", "agent")
        several = cells[cells.groupby("told")["agent"].transform("nunique") > 1]
        for varied in (*combinations(factors, 1), *combinations(factors, 2)):
            tables += _contrasts(run, split._replace(cells=several), varied, ["told"])
            tables += _contrasts(run, split._replace(cells=cells), varied, ["told", "agent"])
        for factor in factors if several["agent"].nunique() <= MOST_LEVELS else ():
            tables += _contrasts(run, split._replace(cells=several), (factor, model), ["told"])
    columns = ["agent", "told", *_LEVELS, *_OTHERS, "measure", "episodes", "in_a_cell", *Estimate._fields]
    if not tables:
        return pd.DataFrame(columns=columns)
    table = pd.concat(tables, ignore_index=True).reindex(columns=columns)
    order = {"told": run.cells["told"].unique(), "agent": [ALL_MODELS, *run.cells["agent"].unique()]}
    order["factor"] = run.manifest.factors
    places = {name: {each: place for place, each in enumerate(names)} for name, names in order.items()}
    return table.sort_values(
        list(order), key=lambda column: column.map(places[column.name]), ignore_index=True
    )


def corrected(table: pd.DataFrame, primary: str) -> FactorTests:
    """A measure's effects and interactions are one family of tests, so a new measure hides nothing."""
    estimate = Estimate(*table[list(Estimate._fields)].to_numpy(float).T)
    table = table.assign(**tested(estimate))
    family = table["measure"].replace({f"{name}{PER_ROUND}": name for name in ("return", "regret")})
    p_values = table["p_value"].groupby(family)
    p_holm = p_values.transform(lambda own: holm(own.to_numpy())).astype(float)
    level = LEVEL / p_values.transform("count").to_numpy(float).clip(1)  # that of the first of Holm's steps
    table = table.assign(
        p_holm=p_holm,
        p=table["p_value"],
        primary=family == primary,
        finding=(family == primary) & (p_holm < LEVEL),
        detectable=detectable(estimate, level),
        episodes_to_halve=pd.array(
            episodes_to_halve(estimate, level, table["in_a_cell"].to_numpy(float)), "Int64"
        ),
    )
    is_effect = table["other_factor"].isna()
    effects, interactions = table.loc[is_effect, _COLUMNS], table.loc[~is_effect, _COLUMNS + _OTHERS]
    return FactorTests(effects.reset_index(drop=True), interactions.reset_index(drop=True))


def _contrasts(
    run: Measurements, split: CellsByLevel, varied: Sequence[_Factor], by: list[str]
) -> Iterator[pd.DataFrame]:
    """Each level of one factor, or each two levels of two, against the first. `by` tells the rows apart."""
    cells = split.cells.dropna(subset=[each.column for each in varied])
    row = numbered(cells, by)
    found = [(_sorted if run.is_audit else pd.factorize)(cells[each.column]) for each in varied]
    codes, names = np.array([each[0] for each in found]), [np.asarray(each[1]) for each in found]
    baselines = pd.DataFrame(codes.T).groupby(row).transform("min").to_numpy().T
    fixed = ["agent"] if run.is_audit else ["agent", *map(factor_column, split.factors)]
    alike = [name for name in fixed if name not in {each.column for each in varied}]
    for levels in product(*(range(1, len(each)) for each in names)):
        at_level, at_baseline = codes == np.array(levels)[:, None], codes == baselines
        is_used = (at_level != at_baseline).all(axis=0)
        side = 2 ** np.arange(len(varied))[::-1] @ at_baseline
        used = cells.assign(row=row, side=side, place=np.arange(len(cells)))[is_used]
        used = used[used.groupby("row")["side"].transform("nunique") == 2 ** len(varied)]
        if used.empty:
            continue
        used = used.assign(contrast=numbered(used, ["row"]))
        first = used.drop_duplicates("contrast")
        keys = {"agent": ALL_MODELS} | {name: first[name].to_numpy() for name in by}
        for columns, factor, level, own, baseline in zip(
            (_LEVELS, _OTHERS), varied, levels, names, baselines, strict=False
        ):
            keys |= dict(zip(columns, (factor.name, own[level], own[baseline[first["place"]]]), strict=True))
        comparison = CellComparison(
            used, split.episodes, _SIGNS[len(varied)], _alike(used, alike, run), run.is_audit
        )
        has_score = (used["gap"] > 0).groupby(used["contrast"]).any().to_numpy()
        yield from _measured(run, comparison, pd.DataFrame(keys), has_score, split.is_whole)


def _sorted(levels: pd.Series) -> tuple[np.ndarray, pd.Index]:
    """A log's levels and their codes. The order of its rows must not choose the baseline."""
    codes, names = pd.factorize(levels, sort=True)
    numbers = pd.to_numeric(np.asarray(names, object), errors="coerce")
    order = np.arange(len(names)) if np.isnan(numbers).any() else numbers.argsort(kind="stable")
    return order.argsort()[codes], names[order]


def _alike(cells: pd.DataFrame, columns: list[str], run: Measurements) -> list[str]:
    """Where no player of a log met an opponent at two levels, as in a laboratory, the players are pooled."""
    is_between_players = (
        run.is_audit and cells.groupby(["agent", "game", "opponent"])["side"].nunique().max() == 1
    )
    return [] if is_between_players else columns


def _measured(
    run: Measurements, comparison: CellComparison, keys: pd.DataFrame, has_score: np.ndarray, is_whole: bool
) -> Iterator[pd.DataFrame]:
    """The return stands in where there is no score. Cooperation has a row only where it is known."""
    per_cell = comparison.episodes / (1 if run.is_audit else comparison.matchups.clip(1))
    keys = keys.assign(episodes=comparison.episodes, in_a_cell=per_cell)
    # The best move of a puzzle often has one-step regret.
    usual = ("score", AVOIDABLE.column) if run.source.puzzles else _USUAL
    names = dict.fromkeys([*usual, *([run.primary] if run.has_primary else []), *run.own_measures])
    for name in names if is_whole else _USUAL[1:]:
        is_shown = {"score": has_score, "return": ~has_score}.get(name, np.True_) | (name == run.primary)
        if not is_shown.any():
            continue
        measure = name + PER_ROUND if name in ("return", "regret") and not is_whole else name
        estimate = comparison.difference(measure)
        if name.endswith("cooperation") and name in _USUAL and name != run.primary:
            is_shown = ~np.isnan(estimate.mean)
        yield keys.assign(measure=measure, **estimate._asdict())[np.broadcast_to(is_shown, len(keys))]
