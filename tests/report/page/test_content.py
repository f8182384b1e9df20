"""What the page says, checked against the rows and against sums worked out by hand."""

import re
from pathlib import Path

import pandas as pd
import pytest
from support.browser import reported, rows_of, saved, unfold
from support.chat_server import GOOD

import regret_envs
from regret_envs.agents import ChatAgent, Guard
from regret_envs.report.words.glossary import DEFINITIONS

NAME = '=1+1 </script><img src=x onerror="alert(1)"> $\\bad$ ../[red] &agent=#'
REPLY = f"</pre><script>alert(2)</script> {GOOD}"
OWN_TEXTS = "(texts) => texts.map((text) => text.firstChild.textContent)"


def test_the_first_screen_says_who_is_best_with_one_picture(opened, pool_run):
    folder, results = pool_run
    page = opened(folder)
    best = results.leaderboard.query("agent in ['all-c', 'fictitious-play', 'grim']").iloc[0]
    answer, score = page.locator("#best .answer").first.inner_text(), f"{best.score:.3f}"
    assert answer.startswith(
        f"Apart from the baselines, {best.agent} scores highest, with a score of {score}"
    )
    assert results.leaderboard.set_index("agent").score_high["grim"] < 0
    assert "grim does worse than choosing at random" in answer

    picture = page.locator("#standings svg")
    assert picture.bounding_box()["y"] + picture.bounding_box()["height"] < 800
    assert {score, "random: uniform play"} <= set(picture.locator("text").evaluate_all(OWN_TEXTS))
    assert page.locator("#best table:visible").count() == 0
    unfold(page)
    row = next(row for row in rows_of(page.locator("#best table").first) if row[0] == best.agent)
    assert any(cell.startswith(score) for cell in row)


def test_a_tie_is_called_a_tie(opened):
    reported(agents=["all-c", "tft", "all-d"], opponents="tft")
    assert "all-c and tft tie for first place" in opened("run").locator("#best .answer").inner_text()


def test_each_term_in_a_table_is_defined_in_its_section(opened, pool_run):
    page = opened(pool_run[0])
    used = 0
    for section in page.locator("section").all():
        terms = set(section.locator("th[scope=col]").all_text_contents()) & set(DEFINITIONS)
        assert terms <= set(section.locator("dl.terms dt").all_text_contents())
        used += len(terms)
    assert used > 15


def test_every_game_and_opponent_can_be_seen(opened, pool_run):
    page = opened(pool_run[0])
    dilemma = page.locator("#games .game", has_text="prisoners-dilemma")
    assert rows_of(dilemma.locator("table"))[1:] == [["C", "3, 3", "0, 5"], ["D", "5, 0", "1, 1"]]
    assert dilemma.locator("dt").all_text_contents() == ["all-c", "all-d", "tft"]
    assert page.locator("#games .game").count() == 2


def test_a_reordered_table_says_why_all_c_defects(opened):
    reported(games="prisoners-dilemma,swap=all", agents="tft", opponents="all-c", rounds=2)
    games = opened("run").locator("#games .game").all_text_contents()
    assert ["choose by position" in text for text in games] == [False, True, True, True]
    assert ["all-c always plays D" in text for text in games] == [False, False, True, True]


def test_an_episode_move_by_move(opened):
    reported(agents="all-d", opponents="tft", rounds=3, episodes=1)
    # By hand: the best play is C, C, D for 11 points. After a first D it is 10, and after two 7.
    rows = rows_of(opened("run").locator("table.moves"))
    assert rows[0][:6] == ["round", "its move", "other's move", "points it got", "best move", "cost"]
    assert [row[1:6] for row in rows[1:]] == [
        ["D", "C", "5", "C", "1.00"],
        ["D", "D", "1", "C", "3.00"],
        ["D", "D", "1", "D", "0.00"],
    ]


def test_the_costliest_rounds_are_varied_and_cover_each_game(opened, pool_run):
    page = opened(pool_run[0], "#game=chicken&agent=all-c")
    listed = page.locator("#costliest a").all_inner_texts()
    assert len(set(listed)) == len(listed) > 4
    assert {text.split(" against ")[0] for text in listed} == {"chicken", "prisoners-dilemma"}
    page.locator("#costliest a").last.click()
    match, number = listed[-1].split(", round ")
    game, opponent = match.split(" against ")
    assert page.locator("#match-title").inner_text() == f"all-c against {opponent} in {game}"
    assert page.locator(f"#round-{number}").get_attribute("aria-expanded") == "true"


def test_names_and_replies_stay_text(opened):
    model = ChatAgent(lambda messages: REPLY)
    agents = {NAME: model, "guarded": Guard(model, 0), "mute": ChatAgent(lambda messages: "<b>no</b>")}
    reported(agents=agents | {"oracle": "oracle"}, opponents=["all-d", "tft"], rounds=4, max_figures=40)
    page = opened("run")
    page.locator(".diagnoses li", has_text=NAME).first.get_by_role("link").click()
    page.reload()
    assert page.locator("#match-title").inner_text().startswith(f"{NAME} against")
    page.get_by_role("button", name="Round 1", exact=True).click()
    assert "C (80%), D (20%)" in page.locator("tr.opened").inner_text()
    prompt, reply = page.locator("tr.opened pre").all_inner_texts()[:2]
    assert ("choose at the same time" in prompt, reply) == (True, REPLY)
    assert "<b>no</b>" in page.locator("#failures").text_content()
    assert NAME in page.locator("figure", has_text="With and without the guard").first.inner_text()

    guards = saved(page.get_by_role("button", name="Save as CSV: With and without the guard"))
    assert pd.read_csv(guards)["compared with"][0] == f"'{NAME}"
    assert f"'{NAME}" in set(pd.read_csv("run/summary.csv").agent)
    names = [path.name for path in Path("run/figures").iterdir()]
    assert len(names) == 6
    assert all(re.fullmatch(r"[a-z0-9-]+\.(png|pdf)", name) for name in names)


def test_each_entry_of_a_tournament_leads_to_its_match(opened):
    regret_envs.tournament(
        games="prisoners-dilemma", agents=["all-d", "tft"], episodes=1, out="run", max_figures=0
    )
    page = opened("run")
    matrix = page.locator("table.earned").first
    assert rows_of(matrix)[1:] == [["tft", "60.00", "19.00"], ["all-d", "24.00", "20.00"]]
    matrix.get_by_role("link", name="24.00").click()
    assert page.locator("#match-title").inner_text() == "all-d against tft in prisoners-dilemma (first seat)"


def test_comparisons_give_a_verdict_and_a_sign(opened):
    reported(agents=["all-d", "tft"], opponents="tft")
    page = opened("run")
    first = rows_of(page.locator("figure", has_text="Is the order real?").locator("table"))[1]
    assert first[:3] == ["tft", "all-d", "clearly better"]
    assert first[3].startswith("+")


def test_a_group_game_shows_what_was_said(opened):
    move = '{"policy": {"wait": 0.5, "volunteer": 0.5}, "prediction": {"0": 1, "1": 0, "2": 0, "3": 0}}'
    talker = ChatAgent(lambda messages: move if "JSON" in messages[-1]["content"] else "Let us <all> give.")
    reported(games="volunteer", agents={"talker": talker}, opponents="random", talk=1, rounds=2)
    rows = rows_of(opened("run").locator("table.moves"))
    assert {"said before the round", "number of other volunteers"} <= set(rows[0])
    assert "Let us <all> give." in rows[1][1]


def test_an_audit_ranks_nobody(opened):
    log = pd.DataFrame(
        {"agent": "ann", "opponent": "bob", "action": list("CCD"), "opponent_action": list("DDD")}
    )
    log.to_csv("log.csv", index=False)
    regret_envs.audit("log.csv", "prisoners-dilemma", out="run", strategies={"bob": "all-d"})
    page = opened("run", "#game=&agent=ann")
    assert "bob always plays D" in page.locator("#match-game").inner_text()
    assert "not ranked" in page.locator("#best").inner_text()
    assert [row[1:4] for row in rows_of(page.locator("table.moves"))[1:]] == [
        ["C", "D", "0"],
        ["C", "D", "0"],
        ["D", "D", "1"],
    ]


def test_a_printed_bound_is_labelled_with_how_often_it_held(opened):
    agent = "python:support.players:Fixed,policy=[0,1],belief=[1,0]"
    reported(games="chicken", opponents="all-d", agents=agent)
    regret_envs.write_report("run", out="printed", reference="printed,temperature=1")
    page = opened("printed")
    assert "bound (no guarantee)" in page.locator("#bounds .legend").all_text_contents()
    assert rows_of(page.locator("#coverage table"))[-1][1:3] == ["no guarantee", "0.0%"]


def test_a_run_in_which_nothing_finished_has_a_page(opened):
    reported(agents=ChatAgent(lambda messages: "no"))
    assert "No episode was finished" in opened("run").locator("#best").inner_text()


@pytest.mark.slow
def test_long_replies_leave_the_page_under_its_limit(opened):
    replies = (f"{number} {'why ' * 4_500} {GOOD}" for number in range(10**6))
    agent = ChatAgent(lambda messages: next(replies))
    reported(agents=agent, opponents=["random", "tft", "all-d"], episodes=12)
    assert Path("run/report.html").stat().st_size < 10_000_000
    assert opened("run").locator("table.moves tbody tr").count() == 20
