import pytest
from support.browser import address_of, chromium, reported


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture
def opened(browser):
    """Opens a page, and afterwards requires that it logged nothing and fetched nothing."""
    noticed, pages = [], []

    def open_report(folder, fragment="", width=1280, **options):
        pages.append(page := browser.new_page(viewport={"width": width, "height": 800}, **options))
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
