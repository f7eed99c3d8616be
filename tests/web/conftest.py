from urllib.parse import urlsplit

import pytest

from tests.support.news import START
from tests.support.web import Served, chromium, first_slot


@pytest.fixture(scope="package")
def old_news(tmp_path_factory):
    """A server that tests only read."""
    with Served(tmp_path_factory.mktemp("web") / "data", first_slot(START)) as served:
        yield served.wait_for(8)


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture
def page(browser):
    """A page that fails its test on a script error, a breach of the CSP, or a request elsewhere."""
    from playwright.sync_api import expect

    expect.set_options(timeout=60_000)
    faults = []
    with browser.new_context() as context:
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on("console", lambda m: is_fault(m) and faults.append(m.text))
        page.on("request", lambda r: is_local(r.url) or faults.append(r.url))
        yield page
    assert not faults


def is_fault(message):
    return message.type == "error" and "Failed to load resource" not in message.text


def is_local(url):
    return url.startswith("data:") or urlsplit(url).hostname == "127.0.0.1"
