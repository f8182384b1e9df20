"""Links, Back, and keeping the reader's place."""

from pathlib import Path

from support.browser import is_on_screen, travel


def shown(page):
    """The menus, and all that they govern."""
    menus = page.locator("#happened select").evaluate_all("(menus) => menus.map((menu) => menu.value)")
    return menus, page.locator("#happened").text_content(), page.locator("#happened input:checked").count()


def fragment(address):
    return address[address.index("#") :]


def test_the_state_survives_leaving_a_reload_and_a_shared_link(opened, pool_run):
    page = opened(pool_run[0])
    at_first = shown(page)
    page.select_option("#choose-seat", label="chicken")
    page.select_option("#choose-opponent", "tft")
    page.select_option("#choose-agent", "fictitious-play")
    page.select_option("#choose-episode", index=1)
    page.click("#round-2")
    page.get_by_role("checkbox", name="grim").check()
    page.select_option("#choose-measure", "cooperation")
    chosen, address = shown(page), page.url
    assert "fictitious-play against tft in chicken" in chosen[1]
    assert chosen != at_first

    Path("other.html").write_text("<p>Another page")
    page.goto(Path("other.html").resolve().as_uri())
    travel(page, -1)
    assert shown(page) == chosen
    page.reload()
    assert shown(page) == chosen
    assert shown(opened(pool_run[0], fragment(address))) == chosen


def test_a_link_opens_where_it_was_made(opened, pool_run):
    page = opened(pool_run[0])
    page.select_option("#choose-opponent", "tft")
    assert is_on_screen(opened(pool_run[0], fragment(page.url)).locator("#match-title"))
    page.click("#round-3")
    page.get_by_role("button", name="Copy a link to this round").click()
    copied = page.get_by_label("The link").input_value()
    assert copied.startswith(page.url.split("#")[0])
    for address in (page.url, copied):
        other = opened(pool_run[0], fragment(address))
        assert is_on_screen(other.locator("#round-3"))
        assert (
            other.locator("tr.opened .answer").inner_text() == page.locator("tr.opened .answer").inner_text()
        )


def test_back_and_forward_return_to_the_choice_and_the_place(opened, pool_run):
    page = opened(pool_run[0])
    (entry := page.locator("#where details table.grid a").last).scroll_into_view_if_needed()
    places = [(shown(page), page.evaluate("scrollY"))]
    entry.click()
    places.append((shown(page), page.evaluate("scrollY")))
    assert places[0][0] != places[1][0]
    assert 0 < places[0][1] < places[1][1]
    for steps, place in zip((-1, 1), places, strict=True):
        travel(page, steps)
        assert shown(page) == place[0]
        assert (
            abs(page.evaluate("scrollY") - place[1]) <= 1
        )  # Firefox rounds a fraction of a pixel either way


def test_going_on_to_the_next_round_keeps_the_place(opened, pool_run):
    page = opened(pool_run[0], "#agent=fictitious-play&round=1")
    for button, number in (("#next-round", 2), ("#next-round", 3), ("#round-4", 4), ("#previous-round", 3)):
        page.locator(button).scroll_into_view_if_needed()
        before = page.locator(button).bounding_box()["y"]
        page.focus(button)
        page.keyboard.press("Enter")
        assert page.locator("tr.opened .answer").inner_text().startswith(f"Round {number}.")
        assert abs(page.locator(button).bounding_box()["y"] - before) < 2
        assert page.evaluate("document.activeElement.id") == button[1:]


def test_a_link_to_what_the_page_does_not_hold_says_so_and_shows_nothing_else(opened, pool_run):
    for address, what in (
        ("#game=gone&agent=%3Cb%3E&episode=99&round=x&measure=no&with=nobody&at=%", "matchup"),
        ("#game=chicken&seat=1&opponent=tft&agent=grim&at=match", "matchup"),
        ("#game=chicken&agent=grim&episode=episode+99&round=1", "episode"),
        ("#game=chicken&agent=grim&round=6", "round"),
    ):
        page = opened(pool_run[0], address)
        notice = page.get_by_role("alert")
        assert f"does not hold the {what}" in notice.inner_text()
        assert is_on_screen(notice)
        assert page.locator("table.moves").count() == 0
    notice.get_by_role("link").click()
    assert (page.locator("table.moves").count(), page.get_by_role("alert").count()) == (1, 0)
