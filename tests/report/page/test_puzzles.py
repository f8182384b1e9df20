"""The page of a run of puzzles, checked against a plain recursion."""

import re

import pytest
from support import puzzle_rules
from support.browser import rows_of, travel, unfold, violations

import regret_envs
from regret_envs.agents import ChatAgent
from regret_envs.puzzles.position import SKILLS

REPLY = "</pre><script>alert(1)</script>\nAnswer: J"


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """`first` always takes the first move, so it gets one twin of every pair wrong."""
    folder = tmp_path_factory.mktemp("puzzles")
    agents = {"first": ChatAgent(lambda _: REPLY), "mute": ChatAgent(lambda _: "No."), "hedge": "hedge"}
    return folder, regret_envs.run(
        "puzzles_v1", puzzles={"pairs": 6}, agents=agents, out=folder, max_figures=0
    )


def test_the_first_screen_has_the_skills_beside_baselines_and_shortcuts(opened, run):
    folder, results = run
    page = opened(folder)
    assert "first is credited with no skill" in page.locator("section").first.inner_text()
    text = page.locator("body").inner_text()
    assert text.index("shortcut") == text.index("shortcut is a simple rule")
    chart = page.locator("#skill-scores svg")
    assert chart.bounding_box()["y"] + chart.bounding_box()["height"] < 800
    readings = chart.locator("title").all_text_contents()
    for row in results.skills.itertuples():
        (text,) = (each for each in readings if each.startswith(f"{row.agent}, {row.skill}: "))
        assert float(text.split()[2]) == pytest.approx(row.score, abs=0.006)
        assert text.endswith(f"shortcut scores {row.shortcut:.2f}.")
    assert page.locator("#by-rounds-left polyline").count() == 6  # not optimal play, nor random


@pytest.mark.parametrize("skill", SKILLS)
def test_a_pair_shows_its_one_difference_both_replies_and_what_each_move_is_worth(opened, run, skill):
    page = opened(run[0], f"#agent=first&skill={skill}&pair=2")
    twins = regret_envs.make_puzzles(6, skills=skill)[4:6]
    for puzzle, twin, shown in zip(twins, twins[::-1], page.locator(".twin").all(), strict=True):
        own, others = (
            [*sum(each.row_payoffs, ()), *each.members, each.rounds_left]
            + [f"{'JF'[a]} against {'JF'[y]}" for a, y in each.history]
            for each in (puzzle, twin)
        )
        differing = [str(fact) for fact, other in zip(own, others, strict=True) if fact != other]
        assert shown.locator("mark").all_inner_texts() == differing != []
        assert shown.locator("pre:visible").all_inner_texts() == [REPLY]

        values = puzzle_rules.values(puzzle.row_payoffs, puzzle.members, puzzle.history, puzzle.rounds_left)
        worth = rows_of(shown.get_by_role("group", name="What each move is worth").locator("table"))[1:]
        assert [float(row[3]) for row in worth] == pytest.approx(values, abs=0.006)
        is_right = values[0] > values[1]
        assert f"Why {'J' if is_right else 'F'} is best" in shown.inner_text()
        assert ("It chose J, the best move" in shown.inner_text()) == is_right
    if skill == "probing":
        assert page.locator("#pair").inner_text().count("not knowing the opponent costs less") == 1


def test_a_link_and_the_menus_lead_to_pairs_and_the_address_keeps_the_place(opened, run):
    page = opened(run[0])
    page.locator("#skills .answer", has_text="mute").get_by_role("link").click()
    assert page.locator("#pair").inner_text().count("It gave no usable reply") == 2
    page.select_option("#choose-skill", "horizon")
    page.select_option("#choose-pair", "3")
    chosen = page.locator("#pair").inner_text()
    page.reload()
    assert page.locator("#pair").inner_text() == chosen
    travel(page, -1)
    assert page.locator("#choose-pair").input_value() == "0"
    page.select_option("#choose-agent", "bayes-optimal")
    assert page.locator("#pair").inner_text() == "bayes-optimal got every horizon pair right."
    page = opened(run[0], "#agent=first&skill=history&pair=99")
    assert "does not hold" in page.locator("#pair").inner_text()
    assert page.locator(".twin").count() == 0


def test_it_is_accessible(opened, run):
    assert violations(opened(run[0])) == []


def test_it_fits_a_phone_and_speaks_of_no_matches(opened, run):
    page = opened(run[0], width=390, color_scheme="dark")
    unfold(page)
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    assert not re.findall(
        r"\b(?:matchups?|episodes?|swap)\b",
        " ".join(page.locator("header, section:not(#players)").all_inner_texts()),
    )
