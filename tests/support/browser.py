import io
import os
import shutil
import sys
from contextlib import suppress
from pathlib import Path

import pytest
from playwright.sync_api import Error, sync_playwright

from support.common import played

PROGRAMS = {
    "chromium": ("chromium", "chromium-browser", "google-chrome"),
    "firefox": ("firefox-esr", "firefox"),
}
AXE = Path(sys.prefix, "node_modules/axe-core/axe.min.js")
# Playwright's profile turns off updates, safe browsing and usage reports. These turn off the rest.
_QUIET_FIREFOX = {
    "app.normandy.enabled": False,
    "browser.region.network.url": "",
    "browser.region.update.enabled": False,
    "browser.topsites.contile.enabled": False,
    "dom.push.connection.enabled": False,
    "extensions.blocklist.enabled": False,
    "extensions.systemAddon.update.enabled": False,
    "network.captive-portal-service.enabled": False,
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "network.trr.mode": 5,
    "services.settings.server": "data:,#remote-settings-dummy/v1",
    "toolkit.telemetry.server": "",
    "toolkit.telemetry.unified": False,
}


def require(found, name):
    """CI installs everything, so there a test may not skip."""
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(
            f"{name} is not installed: see docs/testing.md"
        )
    return found


def page_maker(stack):
    """From a browser's name and a colour scheme, to a function that opens a page of a given width.

    These are the system's own browsers. Playwright downloads nothing, and Firefox needs no driver.
    """
    playwright = stack.enter_context(sync_playwright())

    def launched(name, scheme):
        path = require(next(filter(None, map(shutil.which, PROGRAMS[name])), None), name.capitalize())
        if name == "chromium":
            browser, options = playwright.chromium.launch(executable_path=path), {"color_scheme": scheme}
        else:
            # Firefox takes its scheme only as it starts. With the variable it connects to no other machine.
            preferences = _QUIET_FIREFOX | {
                "layout.css.prefers-color-scheme.content-override": int(scheme == "light")
            }
            quiet = os.environ | {"MOZ_DISABLE_NONLOCAL_CONNECTIONS": "1"}
            browser, options = (
                playwright.firefox.launch(
                    channel="moz-firefox", executable_path=path, firefox_user_prefs=preferences, env=quiet
                ),
                {},
            )
        stack.callback(browser.close)
        return lambda width: browser.new_page(viewport={"width": width, "height": 800}, **options)

    return launched


def reported(**settings):
    """A run with its page, but without the figure files, which take most of a report's time."""
    return played(**{"report": True, "max_figures": 0} | settings)


def address_of(folder):
    return Path(folder, "report.html").resolve().as_uri()


def travel(page, steps):
    """Back, or forward. Playwright's own `go_back` waits in Firefox for a load that never comes."""
    before = page.url
    page.evaluate("(steps) => setTimeout(() => history.go(steps))", steps)
    for _ in range(400):
        page.wait_for_timeout(50)
        with suppress(Error):  # another document is loading
            if page.evaluate("(old) => location.href !== old && document.readyState === 'complete'", before):
                return
    pytest.fail("the address did not change")


def saved(button):
    """The file that a button saves. Playwright sees no download in Firefox, so there we take its Blob."""
    page = button.page
    if page.context.browser.browser_type.name == "chromium":
        with page.expect_download() as download:
            button.click()
        return download.value.path()
    page.evaluate("() => { URL.createObjectURL = (blob) => ((window.savedBlob = blob), '#'); }")
    page.evaluate("() => { HTMLAnchorElement.prototype.click = () => {}; }")
    button.click()
    return io.StringIO(page.evaluate("savedBlob.text()"))


def violations(page):
    """What axe-core finds, by all its default rules, once every section is open."""
    unfold(page)
    page.evaluate(require(AXE.exists() and AXE, "axe-core").read_text("utf-8") + "; 0")
    found = page.evaluate("axe.run({ resultTypes: ['violations'] }).then(({ violations }) => violations)")
    return [(each["id"], each["nodes"][0]["html"][:200]) for each in found]


def is_on_screen(element):
    return 0 <= element.evaluate("(element) => element.getBoundingClientRect().top") + 1 < 400


def unfold(page):
    page.evaluate("document.querySelectorAll('details').forEach((each) => (each.open = true))")


def rows_of(table):
    return table.evaluate(
        "(table) => [...table.rows].map((row) => [...row.cells].map((cell) => cell.textContent.trim()))"
    )
