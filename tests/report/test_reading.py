"""Sentences and tables that the page and the terminal share."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support.common import ROOT, played

import regret_envs
from regret_envs.agents import Decision
from regret_envs.analysis.tables.percents import shares_in_words
from regret_envs.report.figures.by_round import by_round
from regret_envs.report.words import findings, text_tables


class AlwaysCalls:
    def act(self, view):
        return Decision(action=1)


def transcript(cli, *arguments):
    return " ".join(cli("transcript", *arguments)[1].split())


def test_shares_add_up_to_100_and_each_is_within_a_point():
    for shares in np.random.default_rng(0).dirichlet([3] * 4, 300):
        wholes = [int(text[:-1].replace("<1", "0")) for text in shares_in_words(shares.tolist())]
        assert sum(wholes) == 100
        assert wholes == pytest.approx(100 * shares, abs=1)


def test_a_best_move_from_a_mixed_policy_says_that_the_cost_is_the_policys(cli):
    played(agents="random,p=0.4", opponents="all-d", rounds=12, episodes=1)
    text = transcript(cli, "run")
    assert "a chance of 40% of a worse one. So the cost of 0.40 points is its policy's" in text
    assert "The best move was D. Averaged over its chances of each move, it gave up 0.40 points." in text


def test_points_of_games_of_different_sizes_are_not_averaged_beside_the_ranks():
    results = played(games=["chicken", "ultimatum"], agents=["hedge", "random"], opponents="random", rounds=3)
    for table in (text_tables.standings(results), text_tables.leaderboard(results)):
        assert table.headings[table.words :] == ["score"]
    by_game = text_tables.points_by_game(results)
    assert ("return" in by_game.headings, len(by_game.rows)) == (True, 4)
    assert "return" in text_tables.standings(played("one", agents="hedge", rounds=3)).headings


def test_an_audit_does_not_count_declared_bots_among_its_players():
    log = pd.DataFrame(
        {"agent": "ann", "opponent": "bot", "action": list("DDC"), "opponent_action": list("CCC")}
    )
    log.to_csv("log.csv", index=False)
    results = regret_envs.audit(
        "log.csv", "prisoners-dilemma", out="run", strategies={"bot": "all-c"}, report=False
    )
    assert findings.sentences(results)[1:] == [
        "Players that were declared to be strategies are left out here: bot.",
        "The one-step regret of ann is 2.00 points an episode.",
    ]
    assert [row[0] for row in text_tables.standings(results).rows] == ["ann"]


def test_a_long_title_is_whole_and_inside_its_figure():
    curve, title = played(agents="tft", opponents="tft", rounds=2).by_round, "W" * 200 + " against tft"
    figure = by_round({"m" * 150: curve}, title, True)
    figure.draw_without_rendering()
    above, name = figure.texts[0], figure.axes[0].title
    assert ("".join(above.get_text().split()), name.get_text().count("m")) == (title.replace(" ", ""), 150)
    boxes = [text.get_window_extent() for text in (above, name)]
    assert all(figure.bbox.contains(*corner) for box in boxes for corner in box.corners())
    assert not boxes[0].overlaps(boxes[1])


def test_a_folder_of_format_1_gets_the_games_words(cli):
    text = transcript(cli, ROOT / "tests/fixtures/format-1", "--game", "ultimatum")
    assert "who is the proposer" in text
    assert "of the 100 points, and the" in text


def test_against_a_pool_a_perfect_belief_stands_beside_the_best_prediction(cli):
    pytest.importorskip("pyspiel")
    results = played(
        games="kuhn-poker",
        seats=1,
        agents=["bayes-optimal", "random"],
        opponents=["honest", "raiser"],
        told="pool",
    )
    text = transcript(cli, "run", "--agent", "bayes-optimal", "--opponent", "raiser")
    headings = "What it expected of", "The best prediction of", "The true chances of"
    belief, best, truth = (re.search(rf"{each} [^:]*: (\w+ \S+, \w+ \S+)", text)[1] for each in headings)
    assert belief == best != truth
    causes = text_tables.causes(results)
    assert causes.rows[0][causes.headings.index("short-sightedness")] == "–"  # a hand cannot show it


def test_a_hand_against_a_policy_that_cannot_be_tabulated_is_told_without_a_verdict(cli):
    pytest.importorskip("pyspiel")
    played(games="kuhn-poker", agents="raiser", opponents={"own": AlwaysCalls()}, report=True, max_figures=0)
    text = transcript(cli, "run")
    assert re.search(
        r"against a hidden \w+, the agent bet. Then the other called. The agent (won|lost) 2", text
    )
    of_the_agent, of_the_policy = text.split("own (second seat) decides")
    assert ("best move" in of_the_agent, "best move" in of_the_policy) == (False, True)


@pytest.mark.slow
def test_an_audit_of_hands_speaks_of_one_regret_or_says_that_it_is_not_known(cli):
    pytest.importorskip("pyspiel")
    Path("hands.csv").write_text("agent,opponent,cards,actions\nbot,model,K J,bet call\n")
    known, unknown = (
        " ".join(cli("audit", "hands.csv", "--game", "kuhn-poker", "--out", out, *more)[1].split())
        for out, more in (("known", ["--strategy", "bot=honest,noise=0.1"]), ("unknown", []))
    )
    assert "The lookahead regret of model is 1.00 points" in known
    assert ("only its returns are given" in unknown, "Total" in unknown) == (True, False)
    assert "one-step" not in (known + unknown).lower()
