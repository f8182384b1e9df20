"""How each agent plays in 2×2 games, whatever that earns. docs/behaviour.md explains the columns."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import betaincinv, stdtrit, xlogy

from regret_envs._checks import Bools, Floats, Ints
from regret_envs._listing import listed
from regret_envs.analysis.measures.cell_key import PLAYER
from regret_envs.analysis.measures.situations import (
    CHANCE,
    IS_C,
    KINDS_OF_MOVE,
    OUTCOME,
    OUTCOMES,
    STRATEGIES,
)
from regret_envs.analysis.measures.sums_by_level import SumsByLevel
from regret_envs.analysis.statistics.estimator import Estimate, columns

_LIKELIHOOD_RATIO = 100  # by which the best strategy must lead, to rule out another
POOR_FIT = 0.2  # an error rate above which no strategy is named
_RANDOM = STRATEGIES.index("random")
_IS_PRESCRIBED, _IS_ERROR = (CHANCE == 0) | (CHANCE == 1), CHANCE == 0


def behaviour(cells: pd.DataFrame, sums_by_level: SumsByLevel, factor: str | None = None) -> pd.DataFrame:
    """A row for each agent and 2×2 game and, with `factor`, for each of its levels."""
    by = cells[[*PLAYER, "family"]].rename(columns={"family": "game"})
    player = by.groupby(list(by), sort=False).ngroup().sort_index().to_numpy()
    level, levels = pd.factorize(
        sums_by_level.levels[factor] if factor else np.zeros(len(sums_by_level.levels))
    )
    level, level_count = level[sums_by_level.table["levels"]], max(len(levels), 1)
    # Each segment joins the group of its player and level, or gets -1 if it has no level or no moves.
    is_used = (level >= 0) & (np.bincount(sums_by_level.moves[0], minlength=len(level)) > 0)
    pairs = player[sums_by_level.table["cell"]] * level_count + level
    group = np.full(len(level), -1)
    found, group[is_used] = np.unique(pairs[is_used], return_inverse=True)
    player_of_group, level_of_group = np.divmod(found, level_count)
    table = by.drop_duplicates().iloc[player_of_group].reset_index(drop=True)
    if factor:
        table = table.assign(factor=factor, level=np.asarray(levels, object)[level_of_group])

    play = _MoveCounts(sums_by_level, group, len(found))
    rates = {
        name: play.rate((place == OUTCOME) & IS_C, place == OUTCOME) for place, name in enumerate(OUTCOMES)
    }
    mean, low, high = rates["after_cd"]
    rates |= {"retaliation": Estimate(1 - mean, 1 - high, 1 - low), "forgiveness": rates["after_dc"]}
    measures: dict[str, Any] = {"moves": play.counts.sum(axis=1).astype(int)}
    for name, rate in rates.items():
        measures |= columns(name, rate)
    table = pd.concat([table, pd.DataFrame(measures | _fitted(play) | _beliefs(play))], axis=1)
    return table.assign(description=list(map(_description, table.to_dict("records"))))


class _MoveCounts:
    """How often each group made each kind of move, split into independent samples for the intervals.

    A sample is all of a group's episodes that share their random draws. Where a group has several training
    seeds, a sample is instead all the episodes of one seed.

    Attributes:
        counts: of shape (groups, kinds of move).
    """

    def __init__(self, sums_by_level: SumsByLevel, group: Ints, groups: int) -> None:
        self._table, self._kept, self._groups = sums_by_level.table, group >= 0, groups
        group = group[self._kept]
        seed, draw = (self._table[name].to_numpy()[self._kept] for name in ("training_seed", "episode_id"))
        trained = pd.Series(seed[seed >= 0]).groupby(group[seed >= 0]).nunique()
        has_seeds = np.isin(group, trained.index[trained > 1])
        unit, units = pd.factorize(np.where(has_seeds, seed, draw))
        unit_count = max(len(units), 1)
        self._sample, samples = pd.factorize(group * unit_count + unit)
        self._group_of_sample = samples // unit_count
        segment, kind, times = sums_by_level.moves
        moves = self._kept[segment]
        self._sample_of_move = self._sample[(self._kept.cumsum() - 1)[segment[moves]]]
        # Each move's position in the flattened `counts`.
        self._slot = self._group_of_sample[self._sample_of_move] * KINDS_OF_MOVE + kind[moves]
        self._times = times[moves]
        self.counts = np.bincount(self._slot, self._times, groups * KINDS_OF_MOVE).reshape(-1, KINDS_OF_MOVE)

    def sum_of_moves(self, weights: Any) -> Any:
        """Each sample's sum, from a weight for each kind of move, or for each group and kind."""
        flat = np.broadcast_to(weights, self.counts.shape).ravel()
        return np.bincount(self._sample_of_move, flat[self._slot] * self._times, len(self._group_of_sample))

    def sum_of_column(self, name: str) -> Any:
        """Each sample's sum of a column of the segments. What is missing counts as 0."""
        if name not in self._table:
            return np.zeros(len(self._group_of_sample))
        values = self._table[name].to_numpy()[self._kept]
        return np.bincount(self._sample, np.nan_to_num(values), len(self._group_of_sample))

    def total(self, by_sample: Any) -> Any:
        """Each group's sum over its samples."""
        return np.bincount(self._group_of_sample, by_sample, self._groups).astype(float)

    def rate(self, hits: Any, trials: Any) -> Estimate:
        return self.share(self.sum_of_moves(hits), self.sum_of_moves(trials))

    @np.errstate(divide="ignore", invalid="ignore")
    def share(self, hits: Floats, trials: Floats) -> Estimate:
        """Korn and Graubard's interval, which is Clopper and Pearson's at the effective sample size."""
        total, samples = self.total(trials), self.total(trials > 0)
        mean = self.total(hits) / total
        residuals = hits - mean[self._group_of_sample] * trials
        variance = self.total(residuals**2) / total**2 * samples / (samples - 1)
        few_samples_correction = (stdtrit(total - 1, 0.975) / stdtrit(samples - 1, 0.975)) ** 2
        effective_trials = mean * (1 - mean) / variance * few_samples_correction
        # KeptEpisodes that all agree do not show whether their moves are independent, so each is one trial.
        effective_trials = np.where(variance > 1e-20, np.clip(effective_trials, samples, total), samples)
        successes = np.where(samples > 1, mean * effective_trials, np.nan)
        failures = effective_trials - successes
        low = np.where(successes == 0, 0.0, betaincinv(successes, failures + 1, 0.025))
        high = np.where(failures == 0, 1.0, betaincinv(successes + 1, failures, 0.975))
        return Estimate(mean, low, high)

    @np.errstate(divide="ignore", invalid="ignore")
    def is_significantly_positive(self, weights: Floats) -> Bools:
        """A one-sided t-test of each group's sum, at 5%. A group with one sample has no test, and passes."""
        values = self.sum_of_moves(weights)
        samples = self.total(np.ones(len(values)))
        mean = self.total(values) / samples
        error = np.sqrt(self.total((values - mean[self._group_of_sample]) ** 2) / (samples * (samples - 1)))
        sure: Bools = (samples == 1) | (mean > stdtrit(samples - 1, 0.95) * error)
        return sure


def _fitted(play: _MoveCounts) -> dict[str, Any]:
    """Fit an error rate to each strategy, and compare the strategies by the likelihood of the moves."""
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
    return {
        "strategy": pd.Series(names[best]).where(is_named),
        "best_fit": names[best],
        **columns("error_rate", error),
        "candidates": [
            ", ".join(names[own[kept[own]]]) for own, kept in zip(order, is_candidate, strict=True)
        ],
    }


def _beliefs(play: _MoveCounts) -> dict[str, Floats]:
    """The truth's Brier score is given only if the truth is known in every round that has a belief."""
    believed = play.sum_of_column("believed")
    known = np.where(play.total(play.sum_of_column("truth_known")) == play.total(believed), 1, np.nan)
    found = columns("brier", play.share(play.sum_of_column("brier"), believed))
    for name in ("brier_of_truth", "belief_error"):
        found |= columns(name, Estimate(*(np.array(play.share(play.sum_of_column(name), believed)) * known)))
    return found


def _description(row: dict[str, Any]) -> str:
    candidates, error = row["candidates"].split(", "), f"{row['error_rate']:.0%}"
    if "random" in candidates:
        fit = "No built-in strategy explains these moves clearly better than a coin toss does."
    elif row["error_rate"] > POOR_FIT:
        fit = f"No built-in strategy fits well. The nearest is {row['best_fit']}, with {error} errors."
    elif len(candidates) == 1:
        fit = f"It plays like {row['best_fit']}, with {error} errors."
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
