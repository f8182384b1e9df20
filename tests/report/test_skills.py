"""What the report says of puzzles, for agents whose skills are known."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from support import puzzle_rules
from support.puzzle_players import Trivial, best_of, seen

import regret_envs
from regret_envs.agents import ChatAgent, Decision
from regret_envs.analysis.results import analysis_of
from regret_envs.analysis.tables.abilities import abilities
from regret_envs.analysis.tables.by_rounds_left import by_rounds_left
from regret_envs.cli import terminal
from regret_envs.report.words import skills

pytestmark = pytest.mark.slow  # the tests share long runs and their reports

PAIRS = 20


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    agents = {"planner": "never-probes", "trick": Trivial("greedy near the end"), "hedge": "hedge"}
    agents["picky"] = ChatAgent(lambda messages: "No." if "9" in messages[0]["content"] else "Answer: F")
    out = tmp_path_factory.mktemp("skills")
    return regret_envs.run(puzzles={"pairs": PAIRS}, agents=agents, out=out, report=False)


def sentence(results, name):
    return next(each.sentence for each in skills.agents(results, 10) if each.name == name)


def test_a_planner_that_never_probes_is_credited_with_the_other_skills(results):
    can, rest = sentence(results, "planner").split(". ", 1)
    assert all(words in can for words in ("planner can read the payoffs", "each possible opponent"))
    assert "probe" in rest
    assert results.leaderboard.set_index("agent").diagnosis["planner"].endswith(rest)
    assert "probe" not in can


def test_a_shortcut_is_not_credited_though_it_scores_well_above_nothing(results):
    horizon = results.skills.set_index(["agent", "skill"]).loc["trick", "horizon"]
    assert horizon["score_low"] > 0.2
    assert sentence(results, "trick").startswith("trick is credited with no skill.")


class Unsteady:
    """A perfect planner that slips one time in five, and gives up where over `patience` rounds are left."""

    def __init__(self, patience=99):
        self.patience = patience

    def act(self, view):
        if view.rounds - view.round > self.patience:
            raise regret_envs.EpisodeFailed("too hard")
        return Decision(0.2 + 0.6 * best_of(puzzle_rules.values(*seen(view))))


def test_random_slips_and_giving_up_are_named_beside_the_credits(results):
    agents = {"slips": Unsteady(), "quits": Unsteady(patience=4)}
    planted = regret_envs.run(puzzles={"pairs": PAIRS}, agents=agents, out="run", report=False)
    assert "as an agent that slips at random would" in sentence(planted, "slips")
    assert "slips at random" not in sentence(results, "planner")
    assert f"Of {5 * PAIRS} pairs, {planted.failures.shape[0]} failed" in sentence(planted, "quits")


def test_perfect_play_is_not_faulted_where_a_shortcut_happens_to_be_perfect():
    row = {
        "skill": "horizon",
        "score_low": 0.3,
        "score_high": 1.0,
        "shortcut": 1.0,
        "pairs": 2,
        "unusable": 0,
        "failed": 0,
    }
    assert "These pairs do not show whether it can plan" in abilities("It", [row])


def test_unusable_replies_are_counted(results):
    unusable = results.rounds.query("agent == 'picky'")["unusable"].notna().sum()
    assert 0 < unusable < 10 * PAIRS
    assert f"no usable reply in {unusable} of {10 * PAIRS} puzzles" in sentence(results, "picky")


def test_the_score_by_rounds_left_is_the_mean_of_the_pairs_with_so_many(results):
    rows, pairs = results.rounds.query("agent == 'hedge'").set_index(["game", "episode", "round"]), []
    for number, puzzle in enumerate(regret_envs.make_puzzles(PAIRS)):
        values = puzzle_rules.values(puzzle.row_payoffs, puzzle.members, puzzle.history, puzzle.rounds_left)
        policy = rows["policy"][puzzle.skill, puzzle.pair, number % 2]
        pairs.append((number // 2, puzzle.rounds_left, policy[np.argmax(values)] - 0.5))
    by_pair = pd.DataFrame(pairs, columns=["pair", "left", "score"]).groupby("pair")
    expected = by_pair["score"].sum().groupby(by_pair["left"].max())
    found = by_rounds_left(analysis_of(results)).query("agent == 'hedge'").set_index("rounds_left")
    assert found["pairs"].to_dict() == expected.size().to_dict()
    assert found["score"].to_dict() == pytest.approx(expected.mean().to_dict())
    most = found["pairs"].idxmax()
    interval = stats.ttest_1samp(expected.get_group(most), 0).confidence_interval()
    assert found.loc[most, ["score_low", "score_high"]].tolist() == pytest.approx(interval)


def test_the_terminal_is_brief_and_defines_a_shortcut_before_it_speaks_of_one(results, capsys):
    terminal.show_results(results, Path("run"), has_page=False)
    lines = capsys.readouterr().out.splitlines()
    text = " ".join(" ".join(lines).split())
    assert len(lines) < 45
    assert (
        text.index("shortcut")
        == text.index("shortcut is a simple rule")
        < text.index(sentence(results, "hedge"))
    )
    shortcuts = " ".join(f"{each:.2f}" for each in results.skills.query("agent == 'hedge'")["shortcut"][:2])
    assert f"best known shortcut {shortcuts}" in text
    assert f"{results.leaderboard.set_index('agent').score['hedge']:.3f}" in next(
        line for line in lines if line.startswith("hedge  ")
    )


def test_the_transcript_shows_a_pair(results, cli):
    text = cli("transcript", results.folders[0], "--agent", "picky", "--skill", "horizon", "--pair", 3)[1]
    twins = regret_envs.make_puzzles(PAIRS, skills="horizon")[6:8]
    assert f"rounds left are {twins[0].rounds_left} in the first and {twins[1].rounds_left} in" in text
    for puzzle, shown in zip(twins, text.split("=== Puzzle")[1:], strict=True):
        values = puzzle_rules.values(puzzle.row_payoffs, puzzle.members, puzzle.history, puzzle.rounds_left)
        assert f"Why {'JF'[np.argmax(values)]} is best" in shown
        assert f"J is worth {values[0]:.2f}" in shown
        assert f"F against J: {puzzle.row_payoffs[1][0]}, {puzzle.column_payoffs[1][0]}" in shown
        assert "reply:\n    | " in shown
    assert (
        "unknown skill 'probe': did you mean probing"
        in cli("transcript", results.folders[0], "--skill", "probe")[2]
    )
    assert "no such pair" in cli("transcript", results.folders[0], "--pair", PAIRS)[2]


def test_the_report_saves_the_skills_as_a_figure_and_as_tables(results):
    regret_envs.write_report(*results.folders, out="out")
    assert {path.name for path in Path("out/figures").iterdir()} == {"skills.png", "skills.pdf"}
    assert pd.read_csv("out/skills.csv")["score"].tolist() == pytest.approx(results.skills["score"].tolist())
    assert "best known shortcut &" in Path("out/skills.tex").read_text()
