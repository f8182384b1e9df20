import os
import re
import shutil
from pathlib import Path

import pandas as pd
import pytest
from playwright.sync_api import sync_playwright
from support.chat_server import GOOD
from support.common import played

import regret_envs
from regret_envs.agents import ChatAgent, Guard

NAME = '=1+1 </script><img src=x onerror="alert(1)"> $\\bad$ ../[red]'
REPLY = f"</pre><script>alert(2)</script> {GOOD}"


@pytest.fixture
def opened():
    """Opens a page, and afterwards requires that it logged nothing and fetched nothing."""
    path = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not path and not os.environ.get("CI"):
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        page, noticed = playwright.chromium.launch(executable_path=path).new_page(), []
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda message: noticed.append(str(message)))
        page.on("request", lambda request: request.is_navigation_request() or noticed.append(request.url))

        def open_report(folder):
            page.goto(Path(folder, "report.html").resolve().as_uri())
            return page

        yield open_report
    assert not noticed


def test_the_drill_down_and_names_that_stay_text(opened):
    model = ChatAgent(lambda messages: REPLY)
    agents = {
        NAME: model,
        "guarded": Guard(model, 0),
        "mute": ChatAgent(lambda messages: "<b>no</b>"),
        "oracle": "oracle",
    }
    played(agents=agents, opponents=["all-d", "tft"], rounds=4, report=True)
    page = opened("run")
    page.get_by_role("link", name=NAME).click()
    costliest = page.locator("#costliest details").first
    assert costliest.locator(".chances").all_inner_texts()[1].split() == ["C", "0.80", "D", "0.20"]
    assert costliest.locator("pre").nth(1).inner_text() == REPLY
    assert "choose at the same time" in costliest.locator("pre").first.inner_text()
    page.select_option("#matchup", label="prisoners-dilemma against tft")
    assert page.locator(".card h3").all_inner_texts() == [NAME, "guarded", "oracle"]
    assert "<b>no</b>" in page.locator("#failures").text_content()
    assert NAME in page.locator("#guards").inner_text()
    page.set_viewport_size({"width": 380, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") <= 380

    assert pd.read_csv("run/summary.csv").agent[0] == f"'{NAME}"
    names = [path.name for path in Path("run/figures").iterdir()]
    assert len(names) == 6
    assert all(re.fullmatch(r"[a-z0-9-]+\.(png|pdf)", name) for name in names)


def test_a_tournament_shows_its_matrix(opened):
    regret_envs.tournament(games="prisoners-dilemma", agents=["all-d", "tft"], episodes=1, out="run")
    rows = opened("run").locator(".matrix tr").all_inner_texts()
    assert [row.split() for row in rows[1:]] == [["tft", "60.0", "19.0"], ["all-d", "24.0", "20.0"]]


def test_a_printed_bound_is_labelled_and_its_coverage_is_shown(opened):
    played(
        games="chicken", opponents="all-d", agents="python:support.players:Fixed,policy=[0,1],belief=[1,0]"
    )
    regret_envs.write_report("run", out="printed", reference="printed,temperature=1")
    page = opened("printed")
    assert "bound (no guarantee)" in page.locator("#legend").inner_text()
    assert page.locator("#coverage tr").last.inner_text().split("\t")[1:3] == ["no guarantee", "0.0%"]


def test_a_run_in_which_nothing_finished_has_a_page(opened):
    played(agents=ChatAgent(lambda messages: "no"), report=True)
    assert "It finished no episode" in opened("run").locator("#leaderboard").inner_text()
