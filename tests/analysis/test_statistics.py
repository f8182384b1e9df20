import numpy as np
import pandas as pd
import pytest
from scipy import stats
from support.common import played
from support.players import Fixed, Flaky

import regret_envs
from regret_envs.analysis.statistics.estimator import Estimator, Ratio
from regret_envs.analysis.statistics.sampling import CellFacts, EpisodeKeys


def interval(row, name):
    return row[f"{name}_low"], row[f"{name}_high"]


def by_episode(rows, name, agent):
    return (
        rows[rows.agent == agent]
        .groupby(["episode", "game", "opponent"])[name]
        .sum()
        .groupby("episode")
        .mean()
    )


def test_intervals_are_students_over_whole_episodes():
    results = played(
        games=["chicken", "biased"],
        opponents=["random", "generous-tft"],
        agents=["hedge", "wsls"],
        episodes=9,
    )
    returns = {agent: by_episode(results.rounds, "reward", agent) for agent in ("hedge", "wsls")}
    row = results.leaderboard.set_index("agent").loc["hedge"]
    assert interval(row, "return") == pytest.approx(
        stats.ttest_1samp(returns["hedge"], 0).confidence_interval()
    )
    paired = results.compare("hedge", "wsls").loc["return"]
    assert (paired.low, paired.high) == pytest.approx(
        stats.ttest_rel(*returns.values()).confidence_interval()
    )


def test_the_interval_of_a_ratio_is_the_one_that_resampling_episodes_gives():
    results = played(agents="hedge", opponents="generous-tft", episodes=400, continuation=0.8)
    sums = (
        results.rounds.assign(cooperated=lambda rows: rows.action == 0)
        .groupby("episode")
        .cooperated.agg(["sum", "size"])
    )
    drawn = sums.to_numpy()[np.random.default_rng(0).integers(400, size=(5000, 400))].sum(axis=1)
    expected = np.quantile(drawn[:, 0] / drawn[:, 1], [0.025, 0.975])
    assert interval(results.summary.iloc[0], "cooperation") == pytest.approx(expected, abs=0.002)
    assert interval(results.actions.iloc[0], "frequency") == pytest.approx(expected, abs=0.002)


def test_intervals_over_training_seeds_cover_the_truth():
    rng, trials, seeds, episodes = np.random.default_rng(0), 2000, 4, 10
    cell, seed, draw = np.indices((trials, seeds, episodes))
    values = (
        rng.normal(size=(trials, seeds, 1))
        + rng.normal(size=(trials, 1, episodes))
        + rng.normal(size=cell.shape)
    )
    keys = EpisodeKeys(cell.ravel(), draw.ravel(), seed.ravel())
    cells = CellFacts.unrelated(trials)
    _, low, high = Estimator(keys, cells, trials)(Ratio(values.ravel())).interval()
    assert 0.94 <= ((low < 0) & (high > 0)).mean() <= 0.99


def test_one_episode_gives_no_interval():
    results = played(agents="hedge", episodes=1)
    for table in (results.summary, results.leaderboard, results.by_round, results.actions):
        assert set(table.filter(regex="_(low|high)$").isna().to_numpy().flat) == {True}


def test_the_score_divides_sums_and_never_cell_by_cell():
    results = played(
        games=["prisoners-dilemma", "biased"],
        opponents=["random", "tft"],
        agents=["all-d", "oracle", "random"],
        episodes=200,
    )
    cells, scores = results.summary.query("agent == 'all-d'"), results.leaderboard.set_index("agent").score
    # Uniform play earns 45 against random, and 46.75 against tit-for-tat, in the prisoner's dilemma.
    assert cells.gap.tolist()[:3] == pytest.approx([60 - 45, 62 - 46.75, 0])
    assert scores["all-d"] == pytest.approx(
        1 - (cells.lookahead_regret / cells["range"]).sum() / (cells.gap / cells["range"]).sum()
    )
    assert (scores["oracle"], scores["random"]) == pytest.approx((1, 0), abs=0.01)


@pytest.mark.parametrize(
    ("game", "opponent", "agent", "cause"),
    [
        ("chicken", "all-d", Fixed([0, 1], [1, 0]), "belief"),
        ("chicken", "all-d", Fixed([0, 1], [0, 1], reaction=[[0, 1], [0, 1]]), "action"),
        ("chicken", "all-d", Fixed([0, 1]), "unknown"),
        ("prisoners-dilemma", "tft", Fixed([0, 1], [0, 1]), "short-sightedness"),
    ],
)
def test_planted_faults_get_the_whole_share(game, opponent, agent, cause):
    row = played(games=game, opponents=opponent, agents=agent).leaderboard.iloc[0]
    assert row["cause"] == cause
    assert row[f"{cause.replace('-', '_')}_share"] == pytest.approx(1)
    assert row["diagnosis"].startswith(f"Its main cause is {cause}: all of its lookahead regret")
    assert f"against {opponent}, where it gives up {row['lookahead_regret']:.2f} points" in row["diagnosis"]


def test_calibration():
    results = played(agents=Fixed(belief=[0.75, 0.25]), opponents="alternator")
    assert results.calibration.iloc[0].tolist()[2:] == [40, 0.75, 0.5]
    assert results.summary.brier[0] == (0.25**2 + 0.75**2) / 2


def test_ranks_are_fair():
    agents = {"oracle": "oracle", "often": Flaky(4), "partial": "tft", "hedge": "hedge"}
    board = played(games=["chicken", "biased"], agents=agents, episodes=20).leaderboard.set_index("agent")
    assert board.division.to_dict() == dict.fromkeys(agents, "unseen") | {"oracle": "informed"}
    assert (board["rank"]["oracle"], board["rank"].dropna().size) == (1, 3)
    assert "episodes failed" in board.unranked["often"]
    board = played(games="ultimatum", agents="hedge").leaderboard.set_index("agent")
    assert board.unranked["partial"] == "it has results in 2 of 3 cells"


def test_a_comparison_uses_only_the_episodes_that_both_finished():
    results = played(agents={"flaky": Flaky(3), "steady": Fixed()}, episodes=30)
    compared = results.compare("flaky", "steady")
    assert compared.episodes.iloc[0] == 30 - len(results.failures)
    assert (compared.difference.tolist(), compared.p_value.tolist()) == ([0] * 4, [1] * 4)


def test_a_comparison_uses_every_training_seed():
    grid = {"games": "chicken", "opponents": "random,p=0.3", "rounds": 5, "episodes": 5}
    played(agents="q-learning,steps=20,label=A", training_seeds=range(6), **grid)
    results = played(agents="q-learning,steps=20,label=B", training_seeds=[4, 5], **grid)
    first, second = results.summary["return"]
    assert results.compare("A", "B").difference["return"] == pytest.approx(first - second)


def test_a_failure_counts_against_the_player_that_failed():
    agents = {"tft": "tft", "all-d": "all-d", "bad": Flaky(1)}
    board = regret_envs.tournament(games="chicken", agents=agents, episodes=3, report=False).leaderboard
    counts = board.set_index("agent")[["failed", "spoiled"]]
    assert (counts.loc["tft"].tolist(), counts.loc["bad"].tolist()) == ([0, 6], [15, 3])
    assert set(board.agent[board["rank"].notna()]) == {"tft", "all-d"}


def test_a_sum_that_some_cells_lack_is_left_off_the_leaderboard():
    results = played(games="ultimatum", seats=[0, 1], agents="fictitious-play")
    assert results.summary.belief_regret.notna().tolist() == [True, False]
    assert results.leaderboard.belief_regret.isna().all()
    assert played("other", games="ultimatum", seats=1, agents="random").leaderboard.cause[0] == "action"


def test_merged_runs_count_a_shared_episode_once():
    played("a", agents=["hedge", "tft"], episodes=2)
    played("b", agents="hedge", episodes=3)
    played("c", agents="hedge", episodes=4, seed=1)
    assert regret_envs.load("a", "b", "c").summary.episodes.tolist() == [7, 2]
    played("d", agents="hedge", rounds=5)
    with pytest.raises(ValueError, match=r"cannot be merged.*rounds"):
        regret_envs.load("a", "d")


def test_certifying_again_equals_playing_again():
    grid = {
        "games": ["unfair", "ultimatum"],
        "opponents": ["random,noise=0.1", "hedge"],
        "agents": "fictitious-play",
        "seats": [0, 1],
    }
    played("usual", **grid)
    printed = played("printed", references="printed,temperature=0.5", **grid)
    again = regret_envs.load("usual", reference="printed,temperature=0.5")
    pd.testing.assert_frame_equal(again.rounds, printed.rounds)
    assert not again.summary.bound_valid.any()


@pytest.mark.slow
def test_the_valid_bound_covers_every_round_of_every_ordinal_game():
    summary = regret_envs.run(
        "ordinal", agents="fictitious-play", episodes=2, rounds=8, out="run", report=False
    ).summary
    assert (len(summary), summary.coverage.min()) == (288, 1)
    assert (summary.gap[summary.opponent == "random"] == 0).sum() == 48
