import re
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from playwright.sync_api import expect

from newsvec.query.news import News
from newsvec.query.results import TopicList
from tests.support.insights import BREAKS_AT, news_with_a_burst, reports
from tests.support.news import article, publish
from tests.support.web import MARKUP, Served

pytestmark = pytest.mark.slow
in_browser = pytest.mark.services

UNNAMED = article("Wave wrecks Marrowby harbour", "late.example", BREAKS_AT)
HOSTILE = "<img src=x onerror=window.hacked=1>"


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    slots = news_with_a_burst()
    slots[9].articles.append(UNNAMED)
    slots[10].articles += reports(50, slots[10].time, "evil", MARKUP, persons=(HOSTILE,))
    with Served(tmp_path_factory.mktemp("insights") / "data", *slots) as served:
        yield served.caught_up()


def test_the_api_gives_each_insight(served):
    trends = served.get("/api/trends")
    [burst] = [each for each in trends["bursts"] if "Tomas Quill" in each["names"]]
    assert "Marrowby" in trends["stories"][burst["stories"][0]]["headline"]
    assert served.get("/api/topics")["topics"][0]["stories"][0]["coverage"]["counts"]
    assert served.get("/api/entities", name="orla venn")["periods"][0]["lost"] == ["Ines Dray"]
    suggested = served.get(f"/api/articles/{UNNAMED.id}/entities")["suggested"]
    assert "Orla Venn" in [each["name"] for each in suggested[:4]]
    drawn = served.get("/api/map")
    assert {point["region"] for point in drawn["stories"]} >= set(range(len(drawn["regions"])))
    assert served.get("/api/map") == drawn


@pytest.mark.parametrize(
    ("facet", "text", "first"),
    [
        ("entity", "QUILL", "Tomas Quill"),
        ("entity", "Tomas Qill", "Tomas Quill"),
        ("theme", "tsu", "Tsunami"),
        ("source", "evil1", "evil1"),
        ("country", "new z", "New Zealand"),
        ("language", "", "English"),
    ],
)
def test_a_filters_values_are_suggested_as_the_filter_takes_them(served, facet, text, first):
    value = served.get("/api/suggestions", facet=facet, text=text)["values"][0]
    assert value.startswith(first)
    assert served.get("/api/stories", **{facet: value})["stories"] or facet == "country"


@pytest.mark.parametrize(
    ("path", "status"),
    [
        ("/api/entities", 422),
        ("/api/entities?name=%20", 422),
        (f"/api/entities?name={'x' * 5000}", 422),
        (f"/api/articles/{'0' * 16}/entities", 404),
    ],
    ids=["no name", "blank", "too long", "unknown article"],
)
def test_bad_questions_are_refused(served, path, status):
    assert served.client.get(path).status_code == status


def test_a_crowd_that_waits_for_topics_holds_up_nobody_else(served, monkeypatch):
    begun, release = threading.Semaphore(0), threading.Event()

    def slow(*_):
        begun.release()
        release.wait()
        return TopicList()

    monkeypatch.setattr(News, "topics", slow)
    with ThreadPoolExecutor(60) as crowd:  # more than the server has threads
        try:
            waiting = [crowd.submit(served.get, "/api/topics") for _ in range(60)]
            begun.acquire()
            assert served.get("/api/stories")["stories"]
            assert not begun.acquire(blocking=False)
        finally:
            release.set()
    assert all(each.result()["topics"] == [] for each in waiting)


@in_browser
def test_trends_appear_without_a_reload_and_lead_to_their_story(page, tmp_path):
    slots = news_with_a_burst()
    with Served(tmp_path / "data", *slots[:9]) as served:
        page.goto(served.url)
        page.get_by_role("link", name="Trends").click()
        expect(page.get_by_role("region", name="Bursting now")).not_to_contain_text("Marrowby")
        publish(served.path, slots[9:])
        burst = page.get_by_role("region", name="Bursting now").locator(".card", has_text="Wave")
        expect(burst).to_contain_text("Tomas Quill")
        burst.locator(".headline a").click()
        expect(page.locator("h1")).to_contain_text("Wave wrecks Marrowby harbour")


@in_browser
def test_topics_lead_to_stories_and_those_to_an_articles_entities(page, served):
    page.goto(served.url + "topics")
    page.locator(".topic", has_text="Wave wrecks").locator(".headline a").click()
    expect(page.locator(".chart rect")).to_have_count(11)
    page.locator(".card .headline a", has_text="Wave wrecks").first.click()
    page.locator(".report").get_by_role("link", name="Entities").first.click()
    expect(page.get_by_role("region", name="It names")).to_be_visible()
    page.goto(f"{served.url}article/{UNNAMED.id}")
    expect(page.get_by_role("region", name="It probably also")).to_contain_text("Orla Venn")
    page.goto(served.url + "topics/999")
    expect(page.get_by_text("That topic has left the news.")).to_be_visible()


@in_browser
def test_a_misspelt_name_leads_to_its_neighbours(page, served):
    page.goto(served.url + "entity")
    page.get_by_label("Name", exact=True).fill("Orla Ven")
    page.keyboard.press("Enter")
    page.get_by_role("region", name="Did you mean").get_by_text("Orla Venn").click()
    expect(page.get_by_role("row", name="Tomas Quill")).to_contain_text(re.compile("new.*100%"))
    expect(page.locator(".lost")).to_contain_text("Ines Dray")


@in_browser
def test_the_map_picks_out_a_region_and_a_click_opens_a_story(page, served):
    page.goto(served.url + "map")
    page.locator(".regions summary").first.click()
    expect(page.locator(".map a.faded").first).to_be_attached()
    top = page.locator(".map svg a").last
    story = top.get_attribute("href")
    top.hover()
    expect(page.locator(".map figcaption")).to_have_text(top.get_attribute("aria-label"))
    top.click()
    expect(page).to_have_url(served.url + story[1:])


@in_browser
def test_strangers_text_stays_text_and_fits_a_phone(page, served):
    page.set_viewport_size({"width": 360, "height": 800})
    for path in ("trends", "topics", "map", f"entity?name={HOSTILE}"):
        page.goto(served.url + path)
        expect(page.locator("h1")).to_be_visible()
        assert "onerror" in page.locator("main").inner_html()
        assert not page.evaluate("window.hacked || document.querySelector('main img')")
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


@in_browser
def test_each_view_says_when_there_is_no_news_yet(page, tmp_path):
    with Served(tmp_path / "data") as served:
        for path, text in {"trends": "history", "topics": "topics", "map": "map"}.items():
            page.goto(served.url + path)
            expect(page.get_by_text(f"No {text} yet")).to_be_visible()
