"""Tests drive the console in Chromium. Any error in a page fails its test, a CSP violation too."""

import shutil

import pytest
from playwright.sync_api import expect

from scripts.lab.browser import chromium
from scripts.lab.model import ScriptedModel
from tests.console.person import Person

PATIENCE_MILLISECONDS = 30_000


@pytest.fixture(scope="package")
def model():
    with ScriptedModel() as model:
        yield model


@pytest.fixture
def stack(lab, model):
    """One installation for all of these tests: the database has no bearing on a page."""
    return lab.stack("sqlite", **model.settings)


# Not for the session: Playwright's event loop would be in the way of other packages' asyncio.
@pytest.fixture(scope="package")
def browser():
    if not shutil.which("chromium"):
        pytest.skip("needs chromium")
    expect.set_options(timeout=PATIENCE_MILLISECONDS)
    with chromium() as browser:
        yield browser


@pytest.fixture
def visitor(browser, stack):
    """Someone who has not signed in."""
    with browser.new_context(base_url=stack.url, reduced_motion="reduce") as context:
        context.set_default_timeout(PATIENCE_MILLISECONDS)
        visitor = Person(context.new_page(), stack.url)
        yield visitor
    assert visitor.faults() == []


@pytest.fixture
def person(visitor, api):
    visitor.sign_in(api.key)
    return visitor
