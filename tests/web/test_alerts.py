import pytest

from newsvec.streams.slot import SLOT_LENGTH
from tests.support.alerts import RECALL, STRIKE, breaking, watchlists
from tests.support.news import START, publish
from tests.support.web import Served

pytestmark = pytest.mark.slow

WATCHES = """
[[watch]]
name = "<b>Pellam</b> & Co"
any = ["Pellam Shipping"]
[[watch]]
name = "Example Motors"
"""


@pytest.fixture
def served(tmp_path):
    runtime = {"watchlists": watchlists(tmp_path, WATCHES, sends=False)}

    def add(headlines, time):
        publish(tmp_path / "data", [breaking(headlines, time)], runtime=runtime)

    add(RECALL, START)
    with Served(tmp_path / "data") as served:
        served.strike = lambda: add(STRIKE, START + SLOT_LENGTH)
        yield served


def test_the_api_lists_watches_and_pages_their_alerts_newest_first(served):
    counts = [(each["name"], each["alerts"]) for each in served.get("/api/alerts")["watches"]]
    assert counts == [("Example Motors", 1), ("<b>Pellam</b> & Co", 0)]
    served.strike()
    first = served.get("/api/alerts", limit=1)
    last = served.get("/api/alerts", offset=first["next"])
    assert (first["alerts"][0]["sources"], last["alerts"][0]["sources"]) == (2, 3)
    assert served.get("/api/alerts", watch="Example Motors")["alerts"] == last["alerts"]
    assert served.client.get("/api/alerts?watch=nobody").status_code == 404


@pytest.mark.services
def test_an_alert_appears_without_a_reload_and_leads_to_its_watch_and_story(page, served):
    from playwright.sync_api import expect

    page.goto(served.url + "alerts")
    expect(page.locator(".card")).to_have_count(1)
    served.strike()
    expect(page.locator(".card")).to_have_count(2)
    page.locator(".card").first.get_by_role("link", name="<b>Pellam</b> & Co").click()
    expect(page.locator("h1")).to_have_text("<b>Pellam</b> & Co")
    expect(page.get_by_role("region", name="This watch")).to_contain_text("Pellam Shipping")
    page.locator(".card .headline a").click()
    expect(page.locator("h1")).to_contain_text("strike")
