from contextlib import ExitStack
from functools import cache

import pytest
from support.browser import PROGRAMS, address_of, page_maker, reported


@pytest.fixture(scope="module")
def _page_makers():
    """Each browser starts when a module first asks for it. Playwright must not outlive the module."""
    with ExitStack() as stack:
        yield cache(page_maker(stack))


@pytest.fixture(params=PROGRAMS)
def browser(request):
    return request.param


@pytest.fixture
def opened(browser, _page_makers):
    """Opens a page, and afterwards requires that it logged nothing and fetched nothing."""
    noticed, pages = [], []

    def open_report(folder, fragment="", width=1280, color_scheme="light"):
        pages.append(page := _page_makers(browser, color_scheme)(width))
        page.set_default_timeout(20_000)
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda message: noticed.append(str(message)))
        page.on("request", lambda request: request.is_navigation_request() or noticed.append(request.url))
        page.goto(address_of(folder) + fragment)
        return page

    yield open_report
    for page in pages:
        page.close()
    assert not noticed


@pytest.fixture(scope="session")
def pool_run(tmp_path_factory):
    """A folder, and its results. `fictitious-play` states beliefs, and the other two do not."""
    folder = tmp_path_factory.mktemp("pool") / "run"
    return folder, reported(
        out=folder,
        games=["prisoners-dilemma", "chicken"],
        opponents=["all-c", "all-d", "tft"],
        agents=["all-c", "fictitious-play", "grim"],
        told="pool",
        baselines=True,
        episodes=6,
        rounds=5,
    )


@pytest.fixture(scope="session")
def economic_run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("economic") / "run"
    games = ["public-goods", "trust", "ultimatum"]
    return folder, reported(
        out=folder,
        games=games,
        agents=["fictitious-play", "hedge"],
        opponents="random",
        seats=[0, 1],
        rounds=4,
    )
