"""Playwright on the system's Chromium."""

import os

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.services import find_program

expect.set_options(timeout=20_000)


@pytest.fixture
def browser(monkeypatch):
    program = os.environ.get("CHROMIUM") or find_program(
        "chromium",
        "chromium-browser",
        "google-chrome",
        "Google Chrome",
        also_in=["/Applications/Google Chrome.app/Contents/MacOS"],
    )
    # Playwright keeps an event loop in this thread, which Django takes for async code.
    monkeypatch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "true")
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=program, args=["--disable-gpu"])
        yield chromium
        chromium.close()


@pytest.fixture
def new_page(browser):
    """Opens a page with cookies of its own. A script error or a CSP breach fails the test."""
    faults = []

    def note_breach(message):
        if "Content Security Policy" in message.text:
            faults.append(message.text)

    def open_page(**options):
        page = browser.new_page(**{"viewport": {"width": 1366, "height": 850}, **options})
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("console", note_breach)
        return page

    yield open_page
    assert faults == []


@pytest.fixture
def page(new_page):
    return new_page()
