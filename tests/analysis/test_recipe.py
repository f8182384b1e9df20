"""The allowance for episodes that did not come up, and the variance that a lone episode borrows."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from support.common import played

from regret_envs.agents import Decision
from regret_envs.analysis.statistics.allowance import Allowance, ValueSets
from regret_envs.analysis.statistics.estimator import Estimator, Ratio
from regret_envs.analysis.statistics.intervals import SHARE, PossibleRange
from regret_envs.analysis.statistics.sampling import CellFacts, EpisodeKeys
from regret_envs.analysis.statistics.variance import Contrasts
from regret_envs.errors import EpisodeFailed


def estimator(sizes, group=None, shared=False, **facts):
    """Cells of these sizes, of one player in one game unless `facts` say otherwise."""
    cell, none = np.repeat(np.arange(len(sizes)), sizes), np.zeros(len(sizes), int)
    sample = np.concatenate(list(map(np.arange, sizes))) if shared else np.arange(len(cell))
    facts = {"group": none if group is None else group, "player": none, "game": none, "matchup": none} | facts
    cells = CellFacts.unrelated(len(sizes))._replace(**{name: np.array(each) for name, each in facts.items()})
    return Estimator(EpisodeKeys(cell, sample, np.full(len(cell), -1)), cells, cells.group.max() + 1)


@pytest.mark.parametrize(
    ("differing", "unseen", "expected", "seen", "allowance", "imagined"),
    [
        (0, 2.0, 0.0, 0, Allowance.FOR_SLIPS, 2.0),
        (1, 2.0, 0.0, 0, Allowance.FOR_SLIPS, 1.5),
        (3, 2.0, 0.0, 0, Allowance.FOR_SLIPS, 0.5),
        (4, 2.0, 0.0, 0, Allowance.FOR_SLIPS, 0.0),
        (1, 0.3, 0.0, 0, Allowance.FOR_SLIPS, 0.3),
        (6, 2.0, 0.8, 1, Allowance.FOR_SLIPS, 0.6),
        (6, 2.0, 5.0, 2, Allowance.FOR_SLIPS, 1.0),
        (6, 2.0, 5.0, 4, Allowance.FOR_SLIPS, 0.0),
        (6, 2.0, 5.0, 0, Allowance.FOR_CHANCE, 0.0),
        (0, 2.0, 5.0, 0, Allowance.NONE, 0.0),
    ],
)
def test_the_imagined_episodes_follow_the_recipe(differing, unseen, expected, seen, allowance, imagined):
    values = 0.6 + 1e-4 * (np.arange(20) < differing) + 1e-14 * np.arange(20)
    estimate = estimator([20], unseen=[unseen], slips_expected=[expected], slips_seen=[seen])
    _, (low,), (high,) = estimate(Ratio(values, 1.0, SHARE, allowance)).interval()
    student = stats.ttest_1samp(values, 0).confidence_interval()
    worst, best = ((values.sum() + imagined * end) / (20 + imagined) for end in (0, 1))
    assert (low, high) == pytest.approx((min(student.low, worst), max(student.high, best)), abs=1e-10)


def test_the_count_of_values_that_differ_is_exact_up_to_four():
    random = np.random.default_rng(0)
    owner = random.integers(300, size=3000)
    values = random.geometric(random.uniform(0.4, 1, 300)[owner]) * 1.0
    expected = [
        len(own := values[owner == each]) - max(Counter(own).values(), default=0) for each in range(300)
    ]
    assert (
        ValueSets(owner, 300).differing(values, np.full(300, 1e-9)).clip(max=4).tolist()
        == np.clip(expected, 0, 4).tolist()
    )


def test_a_paired_comparison_counts_on_the_differences():
    luck, pair = np.linspace(0.2, 0.6, 10), Contrasts(np.array([[0, 1]]), (1, -1))
    estimate = estimator([10, 10], [0, 1], shared=True, unseen=[2.0, 2.0])
    alike = estimate(Ratio(np.append(luck + 0.01, luck), 1.0, SHARE), pair)
    assert alike.p_value()[0] > 0.5  # though each side varies, and the t-test gives 0
    more = luck + np.linspace(0.01, 0.02, 10)
    varied = estimate(Ratio(np.append(more, luck), 1.0, SHARE), pair)
    assert varied.p_value()[0] == pytest.approx(stats.ttest_rel(more, luck).pvalue)


def test_a_p_value_is_below_5_percent_exactly_when_the_interval_leaves_out_0():
    random, cells = np.random.default_rng(0), 60
    values = (random.random((cells, 6)) < random.random((cells, 1))) * 0.9 + random.random((cells, 1)) / 10
    estimate = estimator([6] * cells, np.arange(cells), shared=True, unseen=random.uniform(0, 2, cells))
    found = estimate(
        Ratio(values.ravel(), 1.0, SHARE), Contrasts(np.transpose(np.triu_indices(cells, 1)), (1, -1))
    )
    _, low, high = found.interval()
    assert ((found.p_value() < 0.05) == ((low > 0) | (high < 0))).all()
    assert 0.1 < (found.p_value() < 0.05).mean() < 0.9


def test_a_lone_episode_borrows_the_mean_variance_of_its_game_and_its_freedom():
    values = np.array([1.0, 2, 6, 10, 14, 7, 0, 100])
    found = estimator([3, 2, 1, 2], np.arange(4), game=[0, 0, 0, 1])(Ratio(values))
    assert (found.variance[2], found.freedom[2]) == pytest.approx(((7 + 8) / 2, 3))
    together = estimator([2, 1])(Ratio(values[3:6]))
    assert (together.variance[0], together.freedom[0]) == pytest.approx(((8 / 2 + 8) / 4, 1))


def test_cells_that_all_have_one_episode_give_the_t_interval_between_them():
    values = np.array([1.0, 2, 6, 10, 14])
    _, low, high = estimator([1] * 5)(Ratio(values)).interval()
    assert (*low, *high) == pytest.approx(stats.ttest_1samp(values, 0).confidence_interval())
    assert estimator([1] * 5, shared=True)(Ratio(values)).variance[0] == pytest.approx(values.var(ddof=1))
    assert np.isnan(estimator([1, 3], [0, 1], player=[0, 1])(Ratio(values[:4])).variance[0])


def test_a_games_only_episode_borrows_from_other_games_at_its_own_scale():
    sizes = PossibleRange(size=np.array([5.0, 5, 100]))
    found = estimator([2, 1], [0, 1], game=[0, 1])(Ratio(np.array([1.0, 3, 50]), 1.0, sizes))
    assert found.variance[1] == pytest.approx(2 * 20**2)


def test_episodes_of_one_sample_count_once_in_a_cell():
    values = np.random.default_rng(0).normal(size=(9, 2))
    keys = EpisodeKeys(np.zeros(18, int), np.arange(9).repeat(2), np.full(18, -1))
    _, low, high = Estimator(keys, CellFacts.unrelated(1), 1)(Ratio(values.ravel())).interval()
    assert (*low, *high) == pytest.approx(stats.ttest_1samp(values.mean(axis=1), 0).confidence_interval())


class CoinAtTheEnd:
    """It cooperates but for rare slips, and tosses a coin in the last round."""

    def act(self, view):
        return Decision([0.5, 0.5] if view.round == 19 else [0.997, 0.003])


def test_harmless_variation_does_not_hide_the_slips_that_did_not_come_up():
    results = played(agents=CoinAtTheEnd(), opponents="grim", episodes=12, seed=1)
    row, returns = results.summary.iloc[0], results.episodes["return"]
    assert (set(returns), returns.value_counts().min() >= 4) == ({60, 62}, True)
    imagined = 12 * 0.003 * np.arange(20, 1, -1).sum() / 20
    assert row.return_low == pytest.approx(returns.sum() / (12 + imagined))
    student = stats.ttest_1samp(results.episodes.cooperation, 0).confidence_interval()
    assert (row.cooperation_low, row.cooperation_high) == pytest.approx(student)


class FailsOnce:
    def __init__(self):
        self.has_failed = False

    def act(self, view):
        if not self.has_failed:
            self.has_failed = True
            raise EpisodeFailed("the server was down")
        return Decision([0.3, 0.7])


def test_a_failed_episode_leaves_the_intervals_the_tests_and_the_ranges_of_ranks():
    games, agents = "prisoners-dilemma,swap=all", {"flaky": FailsOnce(), "best": "bayes-optimal"}
    results = played(games=games, opponents=["tft", "all-d", "random"], agents=agents, told="pool", rounds=4)
    board = results.leaderboard.set_index("agent")
    assert (board.failed["flaky"], results.summary.episodes.min()) == (1, 1)
    assert results.summary.return_low.notna().all()
    assert board[["rank_low", "rank_high"]].to_numpy().tolist() == [[1, 1], [2, 2]]
    assert results.compare("best", "flaky").p_value["score"] < 0.001


def test_a_round_gets_the_interval_that_its_episodes_would():
    results = played(agents="hedge", opponents="generous-tft", episodes=8, rounds=6)
    rows, curve = results.rounds.query("round == 5"), results.by_round.iloc[5]
    assert rows.regret.nunique() > 4
    expected = stats.ttest_1samp(rows.regret, 0).confidence_interval()
    assert pd.Series([curve.regret_low, curve.regret_high]).tolist() == pytest.approx(expected)
