import os

import pytest
from playwright.sync_api import sync_playwright

from browsing import Visit, find_chromium, launch, served_app


@pytest.fixture(scope="session")
def browser():
    if not find_chromium():
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop("browser tests need Chromium on PATH")
    with sync_playwright() as playwright:
        launched = launch(playwright)
        yield launched
        launched.close()


@pytest.fixture(scope="session")
def server(browser):
    with served_app() as process:
        yield process


@pytest.fixture
def visit(browser):
    """A blank tab in a fresh profile. Any console error or outside request fails the test."""
    context = browser.new_context(viewport={"width": 1366, "height": 768})
    tab = Visit(context)
    yield tab
    problems = list(tab.problems)
    # Leaving the page, unlike closing it, lets Voilà shut its kernel down.
    for page in context.pages:
        page.goto("about:blank")
    context.close()
    assert problems == []


@pytest.fixture
def app(visit, server):
    """The app, open on the Workbench."""
    return visit.open(server.address)
