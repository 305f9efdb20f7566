import re

import pytest

from tests.server.page.driver import Page, start_browser
from tests.support.server import Server


@pytest.fixture(scope="package")
def browser():
    with start_browser() as browser:
        yield browser


@pytest.fixture(scope="package")
def server(tiny_model):
    with Server(tiny_model, "--threads", 1) as server:
        yield server


@pytest.fixture
def page(browser):
    """Fails the test on anything in the console, such as an exception or a breach of the CSP."""
    yield Page(browser)
    browser.get("about:blank")
    # The browser also logs each failed call to the API, which tests bring about on purpose.
    failed_call = re.compile(r"\S+/v1/\S+ - Failed to load resource")
    assert [
        line for line in browser.get_log("browser") if not failed_call.match(line["message"])
    ] == []
