"""The page as it is used: its address, its charts, saving, a phone, dark mode and the keyboard."""

import re
from pathlib import Path
from xml.etree import ElementTree

import pytest
from support.browser import saved, travel, unfold


def shown(page):
    """The menus, and all that they govern."""
    menus = [menu.input_value() for menu in page.locator("#happened select").all()]
    return menus, page.locator("#happened").text_content(), page.locator("#happened input:checked").count()


def choose(page):
    page.select_option("#choose-seat", label="chicken")
    page.select_option("#choose-opponent", "tft")
    page.select_option("#choose-agent", "fictitious-play")
    page.select_option("#choose-episode", index=1)
    page.get_by_role("button", name="Round 2").click()
    page.get_by_role("checkbox", name="grim").check()
    page.select_option("#choose-measure", "cooperation")


def test_the_state_survives_leaving_a_reload_and_a_shared_link(opened, pool_run):
    page = opened(pool_run[0])
    at_first = shown(page)
    choose(page)
    chosen, address = shown(page), page.url
    assert "fictitious-play against tft in chicken" in chosen[1]
    assert chosen != at_first

    Path("other.html").write_text("<p>Another page")
    page.goto(Path("other.html").resolve().as_uri())
    travel(page, -1)
    assert shown(page) == chosen
    page.reload()
    assert shown(page) == chosen
    assert shown(opened(pool_run[0], address[address.index("#") :])) == chosen


def test_back_and_forward_undo_and_redo_a_choice(opened, pool_run):
    page = opened(pool_run[0])
    at_first = shown(page)
    page.select_option("#choose-agent", "random")
    after = shown(page)
    travel(page, -1)
    assert shown(page) == at_first != after
    travel(page, 1)
    assert shown(page) == after


def test_each_entry_leads_to_the_match_whose_number_it_shows(opened, pool_run):
    folder, results = pool_run
    page, truth = opened(folder), results.summary.set_index(["agent", "opponent", "game"]).avoidable_regret
    entries = page.locator("#where details table.grid a")
    assert entries.count() == len(truth)
    for entry in entries.all()[::5]:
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


def test_on_a_phone_tables_scroll_and_keep_their_row_names(opened, pool_run):
    page = opened(pool_run[0], "#game=chicken&agent=fictitious-play", width=390)
    unfold(page)
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    scrolled = 0
    for region in page.locator(".scroll").all():
        scrolled += region.evaluate("(region) => (region.scrollLeft = 10_000, region.scrollLeft > 0)")
        name = region.locator("th[scope=row]").first.bounding_box()
        assert 0 <= name["x"] < name["x"] + name["width"] < 250
    assert scrolled > 3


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
