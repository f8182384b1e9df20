"""The page as it is used: its charts, saving, a phone, dark mode and the keyboard."""

import re
from xml.etree import ElementTree

import pandas as pd
import pytest
from support.browser import saved, unfold, violations


def test_each_entry_leads_to_the_match_whose_number_it_shows(opened, pool_run):
    folder, results = pool_run
    page, truth = opened(folder), results.summary.set_index(["agent", "opponent", "game"]).avoidable_regret
    entries = page.locator("#where details table.grid a")
    assert entries.count() == len(truth)
    for entry in entries.all()[::9]:
        entry.click()
        match = re.fullmatch("(.*) against (.*) in (.*)", page.locator("#match-title").inner_text()).groups()
        assert float(entry.inner_text()) == pytest.approx(truth[match], abs=0.005)
        assert entry.inner_text() in page.locator("#match-facts").inner_text()
        assert 0 <= page.locator("#match-title").bounding_box()["y"] < 800


def test_overlaid_agents_and_values_on_hover(opened, pool_run):
    page = opened(pool_run[0], "#game=prisoners-dilemma&opponent=all-d&agent=all-c&measure=cooperation")
    page.get_by_role("checkbox", name="grim").check()
    chart = page.locator("#curves")
    assert chart.locator(".legend").all_text_contents() == ["all-c", "grim"]
    assert chart.locator("polyline").count() == 2
    assert {"round", "share of moves that are C"} <= set(chart.locator("text").all_text_contents())
    chart.locator("rect[fill=transparent]").nth(1).hover()
    assert chart.locator(".readout").inner_text() == "Round 2: all-c 100%; grim 0%"


def test_each_figure_and_table_can_be_saved(opened, pool_run):
    page = opened(pool_run[0], "#game=chicken&agent=fictitious-play")
    unfold(page)
    assert page.get_by_role("button", name="Save as CSV").count() == page.locator("table").count()
    assert page.get_by_role("button", name="Save as SVG").count() == page.locator("svg").count() == 6

    drawing = ElementTree.parse(saved(page.locator("#standings").get_by_role("button"))).getroot()
    assert drawing.tag == "{http://www.w3.org/2000/svg}svg"
    assert "fictitious-play" in "".join(drawing.itertext())


def test_a_table_is_saved_as_numbers_with_its_interval_in_two_columns(opened, pool_run):
    folder, results = pool_run
    page = opened(folder)
    unfold(page)

    def table(title):
        return pd.read_csv(saved(page.get_by_role("button", name=f"Save as CSV: {title}").first), index_col=0)

    board, truth = table("Leaderboard"), results.leaderboard.set_index("agent")
    for heading in ("score", "score low", "score high", "rank"):
        assert board[heading].to_dict() == pytest.approx(truth[heading.replace(" ", "_")].to_dict())
    shares = table("Sources of regret")
    assert shares.loc["fictitious-play", "belief"] == pytest.approx(truth.belief_share["fictitious-play"])
    cells = results.summary.query("game == 'chicken' and opponent == 'tft'").set_index("agent")
    assert table("chicken: avoidable")["tft high"].to_dict() == pytest.approx(
        cells.avoidable_regret_high.to_dict()
    )
    assert table("Payoffs in prisoners-dilemma").loc["C"].to_dict() == {
        "C (agent)": 3,
        "C (other)": 3,
        "D (agent)": 0,
        "D (other)": 5,
    }


def test_dark_mode_has_a_true_colour_key_and_saves_figures_for_white_paper(opened, pool_run):
    page = opened(pool_run[0], color_scheme="dark")
    colours = "(nodes) => nodes.map((node) => getComputedStyle(node).backgroundColor)"
    least, most = page.locator("#where .swatch").evaluate_all(colours)[:2]
    scores = page.locator("#where table").first
    by_score = dict(
        zip(
            map(float, scores.locator("td").all_inner_texts()),
            scores.locator("td").evaluate_all(colours),
            strict=True,
        )
    )
    assert (by_score[1], by_score[min(by_score)]) == (least, most)

    drawing = ElementTree.parse(saved(page.locator("#standings").get_by_role("button"))).getroot()
    assert drawing[0].get("fill") == "#fff"
    assert max(luminance(text.get("fill")) for text in drawing.findall(".//{*}text")) < 0.15


# For each table: whether it is too wide, whether it says so, and the headings that stay out of view.
REACH = """() => [...document.querySelectorAll(".scroll")].filter((box) => box.clientWidth).map((box) => {
  const [names, ...others] = box.querySelector("tr").cells;
  const hidden = others.filter((cell) => {
    box.scrollLeft += cell.getBoundingClientRect().right - box.getBoundingClientRect().right;
    const { left, right } = cell.getBoundingClientRect();
    return left < names.getBoundingClientRect().right - 2 || right > box.getBoundingClientRect().right + 2;
  });
  const hint = box.previousElementSibling;
  const isWide = box.scrollWidth > box.clientWidth + 1;
  return [isWide, !!hint?.matches(".wide:not([hidden])"), hidden.map((cell) => cell.textContent)];
})"""


@pytest.mark.parametrize("run", ["pool_run", "economic_run"])
def test_on_a_phone_every_column_can_be_reached(opened, request, run):
    page = opened(request.getfixturevalue(run)[0], "#agent=fictitious-play&round=1", width=360)
    unfold(page)
    page.wait_for_timeout(500)
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    is_wide, says_so, hidden = zip(*page.evaluate(REACH), strict=True)
    assert sum(is_wide) > 3
    assert says_so == is_wide
    assert not any(hidden)


@pytest.mark.parametrize(
    ("run", "scheme", "width"), [("pool_run", "dark", 1280), ("economic_run", "light", 390)]
)
def test_it_is_accessible(opened, request, run, scheme, width):
    page = opened(request.getfixturevalue(run)[0], "#agent=fictitious-play&round=2", width, scheme)
    assert violations(page) == []


def luminance(colour):
    shares = [float(part) / 255 for part in re.findall(r"[\d.]+", colour)[:3]]
    linear = [each / 12.92 if each < 0.04045 else ((each + 0.055) / 1.055) ** 2.4 for each in shares]
    return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2]


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_text_has_contrast_in_both_schemes(opened, pool_run, scheme):
    page = opened(pool_run[0], color_scheme=scheme)

    def style(selector, name):
        return luminance(page.locator(selector).first.evaluate(f"(node) => getComputedStyle(node).{name}"))

    paper = style("body", "backgroundColor")
    assert (paper < 0.1) == (scheme == "dark")
    inks = [style(each, "color") for each in ("body", ".quiet", "nav a")] + [style("svg .faint", "fill")]
    assert all((max(ink, paper) + 0.05) / (min(ink, paper) + 0.05) >= 4.5 for ink in inks)


def test_the_keyboard_reaches_a_round_and_a_chart_s_values(opened, pool_run):
    page = opened(pool_run[0])

    def tab_to(selector):
        for _ in range(60):
            page.keyboard.press("Tab")
            if page.evaluate("(selector) => document.activeElement.matches(selector)", selector):
                return
        pytest.fail(f"Tab does not reach {selector}")

    tab_to("#standings svg")
    page.keyboard.press("ArrowDown")
    assert re.match(r"\S+: [−-]?\d\.\d{3}", page.locator("#standings .readout").inner_text())
    tab_to(".diagnoses a")
    page.keyboard.press("Enter")
    tab_to("#choose-agent")
    before = page.locator("#match-title").inner_text()
    page.keyboard.press("ArrowDown")
    assert page.locator("#match-title").inner_text() != before
    tab_to("#round-2")
    page.keyboard.press("Enter")
    assert page.locator("tr.opened").count() == 1
    assert page.evaluate("document.activeElement.id") == "round-2"
