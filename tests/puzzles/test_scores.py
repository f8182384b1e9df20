import numpy as np
import pytest
from scipy import stats
from support import puzzle_rules
from support.puzzle_players import TRIVIAL_RULES, Blind, SureOfTheLikeliest, Trivial

import regret_envs
from regret_envs.puzzles.position import SKILLS


def scores(results):
    return results.skills.pivot(index="agent", columns="skill", values="score")[list(SKILLS)]


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    agents = {skill: Blind(skill) for skill in SKILLS} | {"hedge": "hedge", "best": "bayes-optimal"}
    out = tmp_path_factory.mktemp("small")
    return regret_envs.run(puzzles={"pairs": 8}, agents=agents, out=out, report=False)


@pytest.fixture(scope="module")
def suite(tmp_path_factory):
    agents = {rule: Trivial(rule) for rule in TRIVIAL_RULES}
    agents |= {"likeliest": SureOfTheLikeliest(), "fictitious-play": "fictitious-play"}
    return regret_envs.run("puzzles_v1", agents=agents, out=tmp_path_factory.mktemp("suite"), report=False)


@pytest.mark.parametrize("skill", SKILLS)
@pytest.mark.slow
def test_an_agent_that_is_blind_to_one_thing_scores_exactly_nothing_on_it(small, skill):
    own = scores(small).loc[skill]
    assert own[skill] == 0
    assert own.drop(skill).abs().max() > 0


@pytest.mark.slow
def test_the_best_play_scores_one_and_has_no_regret(small):
    best = small.skills.query("agent == 'best'")
    assert (best["score"].tolist(), best["regret"].tolist()) == ([1] * 5, [0] * 5)


@pytest.mark.slow
def test_a_skill_is_the_mean_of_its_pairs_and_the_score_the_mean_of_the_skills(small):
    rows = small.rounds.query("agent == 'hedge'").set_index(["game", "episode", "round"])
    chances, regrets = [], []
    for number, puzzle in enumerate(regret_envs.make_puzzles(8)):
        values = np.array(
            puzzle_rules.values(puzzle.row_payoffs, puzzle.members, puzzle.history, puzzle.rounds_left)
        )
        row = rows.loc[puzzle.skill, puzzle.pair, number % 2]
        assert row["reward"] == puzzle.row_payoffs[row["action"]][row["opponent_action"]]
        chances.append(row["policy"][values.argmax()])
        regrets.append(values.max() - values @ row["policy"])
    pairs = np.reshape(chances, (5, 8, 2)).sum(axis=2) - 1
    skills = small.skills.query("agent == 'hedge'")
    assert skills["skill"].tolist() == list(SKILLS)
    assert skills["score"].to_numpy() == pytest.approx(pairs.mean(axis=1))
    assert skills["regret"].to_numpy() == pytest.approx(np.reshape(regrets, (5, 16)).mean(axis=1))
    assert small.leaderboard.set_index("agent")["score"]["hedge"] == pytest.approx(pairs.mean())
    interval = stats.ttest_1samp(pairs[0], 0).confidence_interval()
    assert skills.iloc[0][["score_low", "score_high"]].tolist() == pytest.approx(interval)


@pytest.mark.slow
def test_puzzles_say_nothing_of_habits(small):
    assert small.behaviour.empty
    assert small.leaderboard["cooperation"].isna().all()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("agent", "mean"),
    [
        ("bayes-optimal", 1),
        ("never-probes", 0.75),
        ("likeliest", 0.61),
        ("bayes-greedy", 0.42),
        ("fictitious-play", 0.15),
        ("larger row sum", 0.10),
        ("random", 0),
    ],
)
def test_the_baselines_score_as_they_did_on_puzzles_that_were_drawn_separately(suite, agent, mean):
    assert suite.leaderboard.set_index("agent")["score"][agent] == pytest.approx(mean, abs=0.06)


@pytest.mark.slow
def test_no_trivial_rule_wins_the_suite_or_beats_a_skills_shortcut(suite):
    trivial = scores(suite).loc[list(TRIVIAL_RULES)]
    assert trivial.mean(axis=1).max() < 0.35
    shortcuts = suite.skills.groupby("skill")["shortcut"].first()
    assert (
        trivial.drop("greedy near the end, else diagonal").max() <= shortcuts[trivial.columns] + 1e-9
    ).all()
    assert shortcuts["horizon"] == pytest.approx(trivial.loc["greedy near the end", "horizon"])
    assert scores(suite).loc["likeliest", "probing"] < shortcuts["probing"]
