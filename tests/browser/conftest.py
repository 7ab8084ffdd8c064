"""Fixtures for tests in Chromium.

page       a tab, signed in to `server` as the owner; a test fails if its console shows an error
new_page   opens more: new_page(server, signed_in=True, **Playwright's context options)
tolerate   tolerate("409") lets console errors that hold this text pass
axe        axe(page) fails on any serious fault of accessibility
"""

import shutil

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright

from tests.requirements import require

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
PATIENCE_MS = 20_000

expect.set_options(timeout=PATIENCE_MS)


# Playwright keeps an event loop running in this thread, which other folders' tests cannot share.
@pytest.fixture(scope="module")
def browser():
    require(CHROMIUM, "Chromium is not installed.")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def tolerated():
    return []


@pytest.fixture
def tolerate(tolerated):
    return lambda *texts: tolerated.extend(texts)


@pytest.fixture
def new_page(browser, tolerated):
    contexts, errors = [], []

    def note(message):
        if message.type == "error":
            errors.append(f"{message.text} ({message.location['url']})")

    def open_page(server, signed_in=True, **options):
        context = browser.new_context(base_url=server.url, **options)
        contexts.append(context)
        context.set_default_timeout(PATIENCE_MS)
        context.on("console", note)
        context.on("weberror", lambda failure: errors.append(str(failure.error)))
        page = context.new_page()
        if signed_in:
            page.goto(server.sign_in_url)
        return page

    yield open_page
    unexpected = [error for error in errors if not any(text in error for text in tolerated)]
    for context in contexts:
        context.close()
    assert not unexpected


@pytest.fixture
def page(server, new_page):
    return new_page(server)


@pytest.fixture
def axe():
    def check(page):
        faults = [
            (fault["id"], [node["html"][:200] for node in fault["nodes"]])
            for fault in Axe().run(page).response["violations"]
            if fault["impact"] in ("serious", "critical")
        ]
        assert not faults

    return check
