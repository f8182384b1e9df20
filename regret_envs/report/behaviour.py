"""How each agent plays in 2×2 games, whatever that earns. docs/behaviour.md explains the columns."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import betaincinv, stdtrit, xlogy

from regret_envs._checks import Bools, Floats, Ints
from regret_envs.report.intervals import Estimate, columns
from regret_envs.report.situations import CHANCE, IS_C, KINDS_OF_MOVE, OUTCOME, OUTCOMES, STRATEGIES
from regret_envs.report.stretches import Stretches
from regret_envs.report.tally import PLAYER

_ODDS = 100  # how many times likelier the moves must be under the best strategy, to rule out another
POOR_FIT = 0.2  # an error rate above which no strategy is named
_MOST_NAMED = 4  # in a sentence
_RANDOM = STRATEGIES.index("random")
_IS_PRESCRIBED, _IS_ERROR = (CHANCE == 0) | (CHANCE == 1), CHANCE == 0


def behaviour(cells: pd.DataFrame, stretches: Stretches, factor: str | None = None) -> pd.DataFrame:
    """A row for each agent and 2×2 game and, with `factor`, for each of its levels."""
    by = cells[[*PLAYER, "family"]].rename(columns={"family": "game"})
    player = by.groupby(list(by), sort=False).ngroup().sort_index().to_numpy()
    level, levels = pd.factorize(stretches.levels[factor] if factor else np.zeros(len(stretches.levels)))
    level, width = level[stretches.table["levels"]], max(len(levels), 1)
    counts = (level >= 0) & (np.bincount(stretches.moves[0], minlength=len(level)) > 0)
    group = np.full(len(level), -1)
    found, group[counts] = np.unique(
        (player[stretches.table["cell"]] * width + level)[counts], return_inverse=True
    )
    table = by.drop_duplicates().iloc[found // width].reset_index(drop=True)
    if factor:
        table = table.assign(factor=factor, level=np.asarray(levels, object)[found % width])

    play = _Play(stretches, group, len(found))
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


class _Play:
    """The moves of some groups. Moves that met the same random numbers are one sample.

    Where a group has several training seeds, all the moves of one seed are one sample.
    """

    def __init__(self, stretches: Stretches, group: Ints, groups: int) -> None:
        self._table, self._kept, self._groups = stretches.table, group >= 0, groups
        group = group[self._kept]
        seed, draw = (self._table[name].to_numpy()[self._kept] for name in ("training_seed", "draw"))
        trained = pd.Series(seed[seed >= 0]).groupby(group[seed >= 0]).nunique()
        has_seeds = np.isin(group, trained.index[trained > 1])
        number, numbers = pd.factorize(np.where(has_seeds, -2 - seed, draw))
        self._sample, samples = pd.factorize(group * max(len(numbers), 1) + number)
        self._owner = samples // max(len(numbers), 1)
        stretch, kind, times = stretches.moves
        moves = self._kept[stretch]
        self._sample_of_move = self._sample[(self._kept.cumsum() - 1)[stretch[moves]]]
        self._slot, self._times = (
            self._owner[self._sample_of_move] * KINDS_OF_MOVE + kind[moves],
            times[moves],
        )
        self.counts = np.bincount(self._slot, self._times, groups * KINDS_OF_MOVE).reshape(-1, KINDS_OF_MOVE)

    def of_moves(self, weights: Any) -> Any:
        """Each sample's sum, from a weight for each kind of move, or for each group and kind."""
        flat = np.broadcast_to(weights, self.counts.shape).ravel()
        return np.bincount(self._sample_of_move, flat[self._slot] * self._times, len(self._owner))

    def of_column(self, name: str) -> Any:
        values = self._table[name].to_numpy()[self._kept] if name in self._table else 0.0 * self._sample
        return np.bincount(self._sample, np.nan_to_num(values), len(self._owner))

    def total(self, by_sample: Any) -> Any:
        return np.bincount(self._owner, by_sample, self._groups).astype(float)

    def rate(self, hits: Any, tries: Any) -> Estimate:
        return self.share(self.of_moves(hits), self.of_moves(tries))

    @np.errstate(divide="ignore", invalid="ignore")
    def share(self, hits: Floats, tries: Floats) -> Estimate:
        """Korn and Graubard's interval: Clopper and Pearson's, for as many tries as the samples are worth."""
        total, samples = self.total(tries), self.total(tries > 0)
        mean = self.total(hits) / total
        variance = self.total((hits - mean[self._owner] * tries) ** 2) / total**2 * samples / (samples - 1)
        worth = mean * (1 - mean) / variance * (stdtrit(total - 1, 0.975) / stdtrit(samples - 1, 0.975)) ** 2
        # Samples that all agree do not show whether their moves are independent, so each is one try.
        worth = np.where(variance > 1e-20, np.clip(worth, samples, total), samples)
        successes = np.where(samples > 1, mean * worth, np.nan)
        low = np.where(successes == 0, 0.0, betaincinv(successes, worth - successes + 1, 0.025))
        high = np.where(successes == worth, 1.0, betaincinv(successes + 1, worth - successes, 0.975))
        return Estimate(mean, low, high)

    @np.errstate(divide="ignore", invalid="ignore")
    def is_surely_positive(self, weights: Floats) -> Bools:
        """Student's one-sided test of each group's sum, at 5%. One sample cannot speak against it."""
        values = self.of_moves(weights)
        samples = self.total(np.ones(len(values)))
        mean = self.total(values) / samples
        error = np.sqrt(self.total((values - mean[self._owner]) ** 2) / (samples * (samples - 1)))
        sure: Bools = (samples == 1) | (mean > stdtrit(samples - 1, 0.95) * error)
        return sure


def _fitted(play: _Play) -> dict[str, Any]:
    """Each strategy slips at the rate that the moves show. The best makes those moves likeliest."""
    rows, strategies = np.arange(len(play.counts)), range(len(STRATEGIES))
    slips = (play.counts @ _IS_ERROR.T / (play.counts @ _IS_PRESCRIBED.T).clip(1)).clip(max=0.5)

    def log_chances(strategy: Any) -> Any:
        slip = slips[rows, strategy][:, None]
        return xlogy(play.counts > 0, CHANCE[strategy] * (1 - slip) + (1 - CHANCE[strategy]) * slip)

    likelihood = np.array([(log_chances(each) * play.counts).sum(axis=1) for each in strategies]).T.round(9)
    order = np.argsort(-likelihood, axis=1, kind="stable")
    best, remains = order[:, 0], likelihood.max(axis=1, keepdims=True) - likelihood < np.log(_ODDS)
    for each in strategies:
        remains[:, each] |= ~play.is_surely_positive(log_chances(best) - log_chances(each))
    # With enough slips any strategy is `random`, so while that remains, the others say nothing.
    is_random = remains[:, _RANDOM]
    error = play.rate(_IS_ERROR[best], _IS_PRESCRIBED[best])
    names = np.array(STRATEGIES, object)
    is_named = (remains.sum(axis=1) == 1) & (error.mean <= POOR_FIT) & ~is_random
    return {
        "strategy": pd.Series(names[best]).where(is_named),
        "best_fit": names[best],
        **columns("error_rate", error),
        "candidates": [", ".join(names[own[kept[own]]]) for own, kept in zip(order, remains, strict=True)],
    }


def _beliefs(play: _Play) -> dict[str, Floats]:
    """Brier scores stand side by side only if they are of the same rounds."""
    believed = play.of_column("believed")
    known = np.where(play.total(play.of_column("truth_known")) == play.total(believed), 1, np.nan)
    found = columns("brier", play.share(play.of_column("brier"), believed))
    for name in ("brier_of_truth", "belief_error"):
        found |= columns(name, Estimate(*(np.array(play.share(play.of_column(name), believed)) * known)))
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
        more = len(candidates) - _MOST_NAMED
        *others, last = [*candidates[:_MOST_NAMED], f"{more} more"] if more > 1 else candidates
        fit = f"These moves cannot tell {', '.join(others)} and {last} apart. The best has {error} errors."
    if np.isnan(row["brier"]):
        return fit
    score = (
        f"Its predictions have a Brier score of {row['brier']:.2f}, where 0 is perfect and a coin gets 0.25."
    )
    if np.isnan(row["brier_of_truth"]):
        return f"{fit} {score}"
    return f"{fit} {score} The true probabilities get {row['brier_of_truth']:.2f}."
