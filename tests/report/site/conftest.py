"""Each browser test runs in headless Chromium, and as a slow test in Firefox."""

import contextlib

import pytest
from playwright.sync_api import sync_playwright

from tests.support import browser, firefox


@pytest.fixture(
    scope="module", params=["chromium", pytest.param("firefox", marks=pytest.mark.slow)]
)
def opened_browser(request, tmp_path_factory):
    with sync_playwright() as playwright:
        if request.param == "chromium":
            opened = browser.launch(playwright)
        else:
            home = tmp_path_factory.mktemp("firefox")
            opened = firefox.launch(playwright, home, dark=request.param == "dark-firefox")
        with contextlib.closing(opened):
            yield opened
