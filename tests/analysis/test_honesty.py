"""Intervals, ranks and p-values that claim no more than the episodes show."""

import numpy as np
import pytest
from scipy import stats
from support.common import played
from support.players import BlackBox

from regret_envs.agents import ChatAgent, Decision
from regret_envs.analysis.statistics.intervals import holm


@pytest.mark.slow
@pytest.mark.parametrize("episodes", [2, 5, 20])
def test_intervals_hold_the_truth_for_an_agent_that_rarely_slips(episodes):
    copies = [f"grim,label=copy {number}" for number in range(40)]  # told, each meets draws of its own
    slips = {"random,p=0.99": 0.01, "random,p=0.997": 0.003}
    cells = played(agents=list(slips), opponents=copies, told="opponent", episodes=episodes).summary

    def expected_return(slip):
        trusted = (1 - slip) ** np.arange(20)
        return (trusted * (3 + 2 * slip) + (1 - trusted) * slip).sum()

    for agent, own in cells.groupby("agent"):
        earned = expected_return(slips[agent])
        truths = {"return": earned, "score": 1 - (62 - earned) / (62 - expected_return(0.5))}
        for name, truth in truths.items():
            assert ((own[f"{name}_low"] <= truth) & (truth <= own[f"{name}_high"])).mean() >= 0.87
        assert (own.score_high - own.score_low).median() < (1.0 if episodes < 20 else 0.3)


def intervals(results):
    for table in (results.summary, results.leaderboard, results.by_game, results.by_round, results.actions):
        lows = table.filter(regex="(?<!rank)_low$")
        assert lows.notna().any(axis=None)
        for low in lows:
            name = low.removesuffix("_low")
            yield name, table[[low, name, f"{name}_high"]].dropna().to_numpy(float)


@pytest.mark.slow
def test_only_certain_play_has_an_interval_of_no_width():
    certain = played("certain", agents=["all-d", "fictitious-play"], opponents=["tft", "alternator"])
    assert all((np.ptp(ends, axis=1) < 1e-9).all() for _, ends in intervals(certain))
    model = ChatAgent(lambda messages: "C", method="sampled", samples=1)
    for number, (agent, opponent) in enumerate(
        [
            ("random", "all-c"),
            ("random,p=0.9999", "grim"),
            ("oracle", "random"),
            (BlackBox(), "tft"),
            (model, "tft"),
        ]
    ):
        results = played(f"uncertain-{number}", agents=agent, opponents=opponent)
        assert all((np.ptp(ends, axis=1) > 0).all() for _, ends in intervals(results)), agent


def test_no_interval_leaves_the_possible_range():
    results = played(agents=["random", "fictitious-play", "hedge"], opponents=["random", "grim"])
    ranges = {"return": (0, 100), "score": (-np.inf, 1), "regret": (0, 100), "lookahead_regret": (0, np.inf)}
    for name, ends in intervals(results):
        is_share = name.endswith("_share") or name in ("cooperation", "frequency", "brier", "policy_error")
        least, most = (0, 1) if is_share else ranges.get(name, (-np.inf, np.inf))
        assert ((least <= ends) & (ends <= most + 1e-12)).all(), name
        assert (np.diff(ends) >= 0).all(), name
    # Against `random` the worst play earns 30, uniform play 45 and the best 60.
    assert results.summary.query("opponent == 'random'").score_low.min() >= -1


def test_a_withheld_interval_says_why():
    assert played(agents="hedge", episodes=1).leaderboard.no_interval[0] == "a cell has only one episode"


class Coin:
    def __init__(self, number):
        self.number = number

    def act(self, view):
        return Decision(np.eye(2)[np.random.default_rng([self.number, view.seed, view.round]).integers(2)])


@pytest.mark.slow
def test_agents_that_cannot_be_told_apart_share_a_range_of_ranks():
    agents = {f"coin {number}": Coin(number) for number in range(30)} | {"best": "all-d", "worst": "all-c"}
    results = played(agents=agents, opponents="random", episodes=12)
    board = results.leaderboard.set_index("agent")
    ranges = board[["rank_low", "rank_high"]]
    assert board["rank"].nunique() > 20
    assert (ranges.loc["best"].tolist(), ranges.loc["worst"].tolist()) == ([1, 1], [32, 32])
    assert ranges.drop(["best", "worst"]).median().tolist() == [2, 31]
    assert (results.comparisons.p_holm < 0.05).sum() <= 2 * 30 + 1 + 1  # at most one pair of coins by chance
    assert len(results.comparisons) == 32 * 31 / 2


def test_a_p_value_is_the_paired_t_tests_where_play_is_well_mixed():
    results = played(agents=["random,p=0.4", "random"], opponents="generous-tft", episodes=30)
    returns = results.rounds.groupby(["agent", "episode"]).reward.sum()
    compared = results.compare("random,p=0.4", "random")
    assert compared.p_value["return"] == pytest.approx(
        stats.ttest_rel(returns["random,p=0.4"], returns["random"]).pvalue
    )
    assert (compared.p_holm >= compared.p_value).all()
    assert results.comparisons.p_value[0] == pytest.approx(compared.p_value["score"])


def test_holms_correction():
    corrected = holm(np.array([0.01, 0.04, np.nan, 0.03, 0.005]))
    assert corrected == pytest.approx([0.03, 0.06, np.nan, 0.06, 0.02], nan_ok=True)


def test_where_a_pool_is_told_variances_add_over_cells():
    results = played(agents="random", opponents=["random", "generous-tft", "wsls"], told="pool", episodes=30)
    returns = results.rounds.groupby(["opponent", "episode"]).reward.sum().unstack()
    parts = returns.var(axis=1) / 30 / 3**2
    margin = stats.t.ppf(0.975, parts.sum() ** 2 / (parts**2 / 29).sum()) * parts.sum() ** 0.5
    assert results.leaderboard.return_high[0] == pytest.approx(returns.mean().mean() + margin)
