"""Headless Chromium as pytest fixtures. `tests/conftest.py` loads this as a plugin."""

import pytest
from playwright.sync_api import sync_playwright

from tests.services.fixtures import need
from tests.services.process import find_tool


@pytest.fixture(scope="module")
def browser():
    program = need(find_tool, "chromium", "chromium-browser", "google-chrome")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def page(browser):
    """It fails the test on a dialog, a script error, a refused style or an outside request."""
    page, faults = browser.new_page(), []
    page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda line: "Policy" in line.text and faults.append(line.text))
    page.route(
        lambda url: not url.startswith("http://127.0.0.1:"),
        lambda route: (faults.append(route.request.url), route.abort()),
    )
    yield page
    page.close()
    assert faults == []
