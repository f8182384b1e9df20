"""How each agent plays in 2×2 games, whatever that earns. docs/diagnosis.md explains the columns."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import bdtrc, xlogy

from regret_envs._checks import Floats, Ints
from regret_envs._listing import listed
from regret_envs.analysis.measures.cell_key import PLAYER
from regret_envs.analysis.measures.measurements import Measurements
from regret_envs.analysis.measures.situations import (
    CHANCE,
    IS_C,
    OUTCOME,
    OUTCOMES,
    STRATEGIES,
)
from regret_envs.analysis.statistics.intervals import Interval
from regret_envs.analysis.statistics.move_counts import MoveCounts
from regret_envs.analysis.tables.layout import told_last

_LIKELIHOOD_RATIO = 100  # by which the best strategy must lead, to rule out another
POOR_FIT = 0.2  # an error rate above which no strategy is named
_UNEVEN = 0.001  # the p-value below which errors cluster after one outcome, and so are no slips
_WHEN = ("in the first round", "after CC", "after CD", "after DC", "after DD")
_RANDOM = STRATEGIES.index("random")
_IS_PRESCRIBED, _IS_ERROR = (CHANCE == 0) | (CHANCE == 1), CHANCE == 0


def behaviour_by_factor(run: Measurements) -> pd.DataFrame:
    tables = [behaviour(run, factor) for factor in run.manifest.factors]
    empty = pd.DataFrame(columns=["agent", "role", "game", "factor", "level", "told"])
    return pd.concat(tables or [empty], ignore_index=True)


def behaviour(run: Measurements, factor: str | None = None) -> pd.DataFrame:
    """A row for each agent and 2×2 game and, with `factor`, for each of its levels."""
    table, group = _rows(run, factor)
    play = MoveCounts(run.sums.sums_by_level, group, len(table))
    rates = {
        name: play.rate((place == OUTCOME) & IS_C, place == OUTCOME) for place, name in enumerate(OUTCOMES)
    }
    mean, low, high = rates["after_cd"]
    rates |= {"retaliation": Interval(1 - mean, 1 - high, 1 - low), "forgiveness": rates["after_dc"]}
    measures: dict[str, Any] = {"moves": play.counts.sum(axis=1).astype(int)}
    for name, rate in rates.items():
        measures |= rate.columns(name)
    fit, departures = _fitted(play)
    table = pd.concat([table, pd.DataFrame(measures | fit | _beliefs(play))], axis=1)
    return told_last(table.assign(description=list(map(_description, table.to_dict("records"), departures))))


def _rows(run: Measurements, factor: str | None) -> tuple[pd.DataFrame, Ints]:
    """What each row stands for; and each segment's row, which is -1 if it has no level or no moves."""
    by, sums = run.cells[[*PLAYER, "family"]].rename(columns={"family": "game"}), run.sums.sums_by_level
    player = by.groupby(list(by), sort=False).ngroup().sort_index().to_numpy()
    level, levels = pd.factorize(sums.levels[factor] if factor else np.zeros(len(sums.levels)))
    level, level_count = level[sums.table["levels"]], max(len(levels), 1)
    is_used = (level >= 0) & (np.bincount(sums.moves[0], minlength=len(level)) > 0)
    pairs = player[sums.table["cell"]] * level_count + level
    row: Any = np.full(len(level), -1, np.int32)
    found, row[is_used] = np.unique(pairs[is_used], return_inverse=True)
    player_of_row, level_of_row = np.divmod(found, level_count)
    table = by.drop_duplicates().iloc[player_of_row].reset_index(drop=True)
    return table.assign(
        factor=factor, level=np.asarray(levels, object)[level_of_row]
    ) if factor else table, row


def _fitted(play: MoveCounts) -> tuple[dict[str, Any], list[str]]:
    """Fit an error rate to each strategy, and compare the strategies by the likelihood of the moves.

    It returns the columns, and where each row departs from its best fit on purpose.
    """
    rows, strategies = np.arange(len(play.counts)), range(len(STRATEGIES))
    error_rates = (play.counts @ _IS_ERROR.T / (play.counts @ _IS_PRESCRIBED.T).clip(1)).clip(max=0.5)

    def log_chances(strategy: Any) -> Any:
        error_rate = error_rates[rows, strategy][:, None]
        chances = CHANCE[strategy] * (1 - error_rate) + (1 - CHANCE[strategy]) * error_rate
        return xlogy(play.counts > 0, chances)  # 0 for a kind of move that was never made

    likelihood = np.array([(log_chances(each) * play.counts).sum(axis=1) for each in strategies]).T.round(9)
    order = np.argsort(-likelihood, axis=1, kind="stable")
    best = order[:, 0]
    is_candidate = likelihood.max(axis=1, keepdims=True) - likelihood < np.log(_LIKELIHOOD_RATIO)
    for each in strategies:
        is_candidate[:, each] |= ~play.is_significantly_positive(log_chances(best) - log_chances(each))
    # At an error rate of 1/2 any strategy is `random`, so none is named while that is a candidate.
    is_random = is_candidate[:, _RANDOM]
    error = play.rate(_IS_ERROR[best], _IS_PRESCRIBED[best])
    names = np.array(STRATEGIES, object)
    is_named = (is_candidate.sum(axis=1) == 1) & (error.mean <= POOR_FIT) & ~is_random
    departures = _departures(play, best, error.mean)
    is_named &= np.array([not each for each in departures], bool)
    return {
        "strategy": pd.Series(names[best]).where(is_named),
        "best_fit": names[best],
        **error.columns("error_rate"),
        "candidates": [
            ", ".join(names[own[kept[own]]]) for own, kept in zip(order, is_candidate, strict=True)
        ],
    }, departures


def _departures(play: MoveCounts, best: Ints, error_rate: Floats) -> list[str]:
    """A slip is as likely after any outcome. Errors that crowd after one are a rule of the agent's own."""
    after = np.equal.outer(OUTCOME, np.arange(len(OUTCOMES)))
    errors, moves = (
        ((play.counts * kinds[best]) @ after).astype(int) for kinds in (_IS_ERROR, _IS_PRESCRIBED)
    )
    rates = errors / moves.clip(1)
    rates[(rates <= POOR_FIT) | ~(bdtrc(errors - 1, moves, error_rate[:, None]) < _UNEVEN)] = 0
    return [
        f"{_WHEN[own.argmax()]} it departs from that in {own.max():.0%} of its moves" if own.any() else ""
        for own in rates
    ]


def _beliefs(play: MoveCounts) -> dict[str, Floats]:
    """The truth's Brier score is given only if the truth is known in every round that has a belief."""
    believed = play.sum_of_column("believed")
    is_known = play.total(play.sum_of_column("truth_known")) == play.total(believed)
    found = play.share(play.sum_of_column("brier"), believed).columns("brier")
    for name in ("brier_of_truth", "belief_error"):
        found |= play.share(play.sum_of_column(name), believed).where(is_known).columns(name)
    return found


def _description(row: dict[str, Any], departure: str) -> str:
    candidates, error = row["candidates"].split(", "), f"{row['error_rate']:.0%}"
    if "random" in candidates:
        fit = "No built-in strategy explains these moves clearly better than a coin toss does."
    elif row["error_rate"] > POOR_FIT:
        fit = f"No built-in strategy fits well. The nearest is {row['best_fit']}, with {error} errors."
    elif departure:
        fit = f"It follows no built-in strategy. The nearest is {row['best_fit']}, but {departure}."
    elif len(candidates) == 1:
        fit = f"It plays like {row['best_fit']} against these opponents, with {error} errors."
    else:
        fit = f"These moves cannot tell {listed(candidates)} apart. The best has {error} errors."
    if np.isnan(row["brier"]):
        return fit
    score = (
        f"Its predictions have a Brier score of {row['brier']:.2f}, where 0 is perfect and a coin gets 0.25."
    )
    if np.isnan(row["brier_of_truth"]):
        return f"{fit} {score}"
    return f"{fit} {score} The true probabilities get {row['brier_of_truth']:.2f}."
