"""The parts of an interval, each against its formula, on numbers rather than on runs."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from regret_envs.analysis.measures.situations import IS_C
from regret_envs.analysis.statistics.allowance import Allowance, Unseen
from regret_envs.analysis.statistics.cell_groups import allowance_for
from regret_envs.analysis.statistics.estimator import Estimator, Ratio
from regret_envs.analysis.statistics.from_sums import from_sums
from regret_envs.analysis.statistics.intervals import SHARE, Estimate, PossibleRange
from regret_envs.analysis.statistics.move_counts import MoveCounts
from regret_envs.analysis.statistics.power import detectable
from regret_envs.analysis.statistics.sampling import CellFacts, EpisodeKeys
from regret_envs.analysis.statistics.variance import Contrasts
from regret_envs.analysis.tables.effects import corrected


def estimator(samples, **facts):
    """`samples` has a row of episodes for each cell. All are of one player, game and matchup."""
    cell, same = np.indices(np.shape(samples))[0].ravel(), [0] * len(samples)
    facts = dict.fromkeys(("group", "player", "game", "matchup"), same) | facts
    cells = CellFacts.unrelated(len(same))._replace(**{name: np.array(each) for name, each in facts.items()})
    keys = EpisodeKeys(cell, np.ravel(samples), np.full(len(cell), -1))
    return Estimator(keys, cells, cells.group.max() + 1)


def estimate(mean, variance, freedom, allowance=0.0, unseen=0.0, least=-np.inf, most=np.inf):
    return Estimate(*np.array([[mean, variance, freedom, allowance, allowance, unseen, least, most]]).T)


@pytest.mark.parametrize("count", ["unseen", "slips_expected"])
@pytest.mark.parametrize(("second", "weight"), [(range(8), 0.5 / 8.5), (range(8, 16), 1 / 17)])
def test_cells_that_share_their_luck_miss_the_same_episodes(count, second, weight):
    two_cells = estimator([range(8), second], **{count: [0.5, 0.5]})
    found = two_cells(Ratio(np.ones(16), 1.0, SHARE, Allowance.FOR_SLIPS))
    assert found.interval().low == pytest.approx(1 - weight)


def test_a_games_cells_of_one_episode_are_one_cell_when_differences_are_counted():
    lone = estimator(np.arange(5)[:, None], unseen=[2.0] * 5)
    found = lone(Ratio(0.5 + 1e-4 * np.arange(5), 1.0, SHARE))
    assert found.below == found.above == 0


def test_a_difference_allows_for_one_side_falling_and_the_other_rising():
    sides = estimator([range(8)] * 2, group=[0, 1], unseen=[2.0, 2.0])
    found = sides(Ratio(np.repeat([0.9, 0.3], 8), 1.0, SHARE), Contrasts(np.array([[0, 1]]), (1, -1)))
    assert [*found.below, *found.above] == pytest.approx(0.2 * np.hypot([0.9, 0.1], [0.7, 0.3]))


def test_a_difference_that_is_only_rounding_is_none():
    sides = estimator([range(2)] * 2, group=[0, 1])
    found = sides(Ratio(np.repeat([0.1 + 0.2, 0.3], 2), 1.0, SHARE), Contrasts(np.array([[0, 1]]), (1, -1)))
    assert (found.mean, found.p_value()) == (0, 1)


def test_a_slip_can_cost_a_whole_episodes_score_return_or_regret():
    costly = map(allowance_for, ("score", "return", "regret", "lookahead_regret"))
    assert (set(costly), allowance_for("cooperation")) == ({Allowance.FOR_SLIPS}, Allowance.FOR_CHANCE)


def test_without_a_limit_an_episode_may_be_off_by_the_mean_or_by_the_scale():
    assert PossibleRange(0.0, np.inf, 5.0).room(np.array([2.0, 30]))[1].tolist() == [5, 30]


def test_an_interval_is_cut_to_the_possible_range():
    assert np.ravel(estimate(0.5, 1.0, 5, least=0, most=1).interval()).tolist() == [0.5, 0, 1]


def test_a_rate_has_korn_and_graubards_interval():
    independent = 0.25 * 0.75 / 0.004 * (stats.t.ppf(0.975, 199) / stats.t.ppf(0.975, 9)) ** 2
    hits, misses = 0.25 * independent, 0.75 * independent
    expected = 0.25, stats.beta.ppf(0.025, hits, misses + 1), stats.beta.ppf(0.975, hits + 1, misses)
    assert np.ravel(estimate(0.25, 0.004, 9).binomial_interval(np.array([200]))) == pytest.approx(expected)


def test_samples_that_all_agree_are_one_trial_each():
    exact = stats.binomtest(10, 10).proportion_ci()
    assert np.ravel(estimate(1.0, 0.0, 9).binomial_interval(np.array([200]))) == pytest.approx([1, *exact])


def test_in_a_round_the_variance_between_training_seeds_adds_to_that_between_episodes():
    values = np.array([[0.1, 0.3, 0.2, 0.6], [0.5, 0.9, 0.4, 0.8]])  # a row for each seed
    sums = np.stack([(values**power).sum(axis=1) for power in range(3)], axis=1)[..., None]
    nothing = Unseen(4.0, 0.0, 0.0, 0.0)
    found = from_sums(sums, np.zeros(2, int), values.reshape(8, 1, 1), nothing, SHARE, Allowance.FOR_CHANCE)
    expected = values.var() / 3 + values.mean(axis=1).var(ddof=1) / 2
    assert (found.variance.item(), found.freedom.item()) == (pytest.approx(expected), 1)


def test_more_episodes_shrink_the_allowance_that_hides_a_difference():
    """Two imagined episodes among 8 have a weight of 2/10, and among 32 of 2/34."""
    alike = estimate(0.0, 0.0, 7, allowance=0.2, unseen=0.2)
    assert [detectable(alike, 0.05, times).item() for times in (1, 4)] == pytest.approx([2 / 10, 2 / 34])


def counts_of_c(cooperations, seeds):
    """Each episode has ten opening moves, of which so many are C."""
    episodes, cooperations = np.arange(len(seeds)), np.array(cooperations)
    moves = np.hstack(
        [
            [episodes, 0 * episodes + kind, times]
            for kind, times in enumerate((cooperations, 10 - cooperations))
        ]
    )
    table = pd.DataFrame({"training_seed": seeds, "episode_id": episodes})
    return MoveCounts(SimpleNamespace(table=table, moves=moves), 0 * episodes, 1)


@pytest.mark.parametrize("cooperations", [[6, 8, 7, 5], [6, 8, 7, 6]])
def test_one_strategy_beats_another_by_a_one_sided_t_test(cooperations):
    expected = stats.ttest_1samp(cooperations, 5, alternative="greater").pvalue < 0.05
    assert counts_of_c(cooperations, [-1] * 4).is_significantly_positive(2.0 * IS_C - 1) == expected


def test_with_several_training_seeds_each_is_one_sample_of_the_moves():
    assert counts_of_c([1, 2, 4, 8], [0, 0, 1, 1]).sum_of_moves(IS_C).tolist() == [3, 12]


def test_a_finding_and_a_detectable_difference_are_at_the_corrected_level():
    """Alone, either of the two effects would have a p-value of 0.03."""
    one = estimate(stats.t.isf(0.015, 9), 1.0, 9)
    table = (
        pd.DataFrame(one._asdict()).loc[[0, 0]].reset_index(drop=True).assign(measure="score", in_a_cell=10)
    )
    names = [
        "agent",
        "told",
        "episodes",
        *(f"{other}{name}" for other in ("", "other_") for name in ("factor", "level", "baseline")),
    ]
    effects = corrected(table.reindex(columns=[*table, *names]), "score").effects
    assert (effects.p_holm.tolist(), effects.finding.any()) == (pytest.approx([0.06] * 2), False)
    assert effects.detectable.tolist() == detectable(one, 0.025).tolist() * 2
