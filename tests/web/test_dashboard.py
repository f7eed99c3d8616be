import re

import pytest
from msgspec.structs import replace
from playwright.sync_api import expect

from newsvec.streams.slot import SLOT_LENGTH, Slot
from tests.support.news import publish
from tests.support.web import ARABIC, MARKUP, Served, first_slot, later_slot, this_slot

pytestmark = [pytest.mark.services, pytest.mark.slow]


def test_new_slots_appear_without_a_reload_and_move_nothing(page, tmp_path):
    now = this_slot()
    with Served(tmp_path / "data") as served:
        page.clock.install()
        page.goto(served.url + "?sort=newest")
        expect(page.get_by_text("No stories yet")).to_be_visible()
        page.evaluate("window.loadedOnce = true")
        publish(served.path, [first_slot(now - SLOT_LENGTH)])
        expect(page.locator(".card")).to_have_count(5)
        expect(page.locator("#pulse")).to_have_attribute("data-state", "live")

        page.keyboard.press("j")
        reading = page.locator(".card", has_text="Marrowby harbour")
        place = reading.bounding_box()
        publish(served.path, [later_slot(now)])
        offer = page.get_by_role("button", name="Show 1 new story")
        expect(offer).to_be_visible()
        page.clock.fast_forward(32_000)
        assert reading.bounding_box() == place
        offer.click()
        expect(page.locator(".card").first).to_contain_text("Comet")
        assert page.evaluate("window.loadedOnce")


def test_a_list_that_nobody_is_reading_takes_new_stories_by_itself(page, tmp_path):
    now = this_slot()
    with Served(tmp_path / "data", first_slot(now - SLOT_LENGTH)) as served:
        page.clock.install()
        page.goto(served.wait_for(8).url)
        expect(page.locator(".card")).to_have_count(5)
        page.clock.fast_forward(32_000)
        publish(served.path, [later_slot(now)])
        expect(page.locator(".card")).to_have_count(6)


def test_a_lost_server_shows_and_the_page_catches_up_by_itself(page, tmp_path):
    served = Served(tmp_path / "data")
    with served:
        page.goto(served.url)
        expect(page.get_by_text("No stories yet")).to_be_visible()
    expect(page.locator("#pulse")).to_have_text("Disconnected")
    publish(served.path, [first_slot(this_slot())])
    with served:
        expect(page.locator(".card")).to_have_count(5)
        expect(page.locator("#notices")).to_be_empty()


def test_a_view_first_opened_while_the_server_is_away_loads_once_it_is_back(page, old_news):
    served = Served(old_news.path)
    with served:
        page.goto(served.url)
        expect(page.locator(".card")).to_have_count(5)
    expect(page.locator("#pulse")).to_have_text("Disconnected")
    page.locator(".headline a").first.click()
    expect(page.get_by_text("The server did not answer.")).to_be_visible()
    with served:
        expect(page.locator(".report")).to_have_count(3)


def test_a_stopped_feed_shows_as_stale_with_its_gap(page, tmp_path):
    start = this_slot() - 8 * SLOT_LENGTH
    gap = Slot(origin="english", time=start + SLOT_LENGTH, missing=True)
    slots = first_slot(start), gap, later_slot(start + 2 * SLOT_LENGTH)
    publish(tmp_path, [replace(slot, origin="english") for slot in slots], live=True)
    with Served(tmp_path) as served:
        page.goto(served.url)
        expect(page.get_by_text("The news is stale.")).to_be_visible()
        page.locator("#pulse[data-state=stale]").click()
        expect(page.get_by_text("1 slot, never came")).to_be_visible()
        expect(page.locator("rect[data-kind=missing]")).to_have_count(1)


def test_a_replays_quiet_quarter_hours_are_no_gaps(page, tmp_path):
    start = this_slot() - 8 * SLOT_LENGTH
    with Served(tmp_path, first_slot(start), later_slot(start + 3 * SLOT_LENGTH)) as served:
        page.goto(served.url + "health")
        expect(page.get_by_text("None: no slot is missing")).to_be_visible()


def test_generated_news_says_so_and_gdelt_is_credited(page, tmp_path):
    with Served(tmp_path / "data", first_slot(this_slot()), generated=True) as demo:
        page.goto(demo.url)
        expect(page.get_by_text("This news is generated.")).to_be_visible()
        credit = page.get_by_role("link", name="the GDELT Project")
        expect(credit).to_have_attribute("href", "https://www.gdeltproject.org/")


def test_a_story_is_reached_by_keyboard_and_tells_all(page, old_news):
    page.goto(old_news.url)
    expect(page.locator(".card")).to_have_count(5)
    page.keyboard.press("j")
    page.keyboard.press("Enter")
    expect(page).to_have_url(re.compile("/story/[0-9a-f]{16}$"))
    page.reload()
    expect(page.locator(".report")).to_have_count(3)
    expect(page.locator(".why").first).to_contain_text("Shares")
    for region, words in {
        "Who had it first": "two.example",
        "Languages": "English",
        "Countries named": "Germany",
        "Events": re.compile("Machine-coded.*Coastguard sent relief to Villager"),
    }.items():
        expect(page.get_by_role("region", name=region)).to_contain_text(words)
    expect(page.locator(".reprints a")).to_be_hidden()
    page.get_by_text("1 reprint", exact=True).click()
    expect(page.locator(".reprints a")).to_be_visible()


def test_filters_are_in_the_address_and_back_undoes_them(page, old_news):
    page.goto(old_news.url)
    page.get_by_role("button", name="Filter").click()
    page.get_by_label("Filter by").select_option("Country")
    page.get_by_label("Include or exclude").select_option("is not")
    page.get_by_label("Value").fill("germany")
    page.keyboard.press("Enter")
    expect(page).to_have_url(old_news.url + "?not_country=GM")
    expect(page.locator(".card")).to_have_count(4)
    page.get_by_role("link", name="Ines Dray", exact=True).click()
    expect(page.locator(".card")).to_have_count(1)
    atom = page.get_by_role("link", name="Atom", exact=True)
    expect(atom).to_have_attribute("href", "/feed.atom?not_country=GM&entity=Ines+Dray")
    expect(page.locator("link[rel=alternate]")).to_have_attribute(
        "href", atom.get_attribute("href")
    )
    page.go_back()
    page.go_back()
    expect(page.locator(".card")).to_have_count(5)


def test_filters_may_be_typed_as_people_write_them(page, old_news):
    page.goto(old_news.url + "?country=DE&country=Turkey&country=USA&country=GB&utm_source=mail")
    expect(page.locator(".chip bdi")).to_have_text(["Germany", "Turkey", "USA", "Gabon"])
    expect(page.locator(".card")).to_have_count(1)
    page.goto(old_news.url + "?q=Pellam&q=musée")
    for facet, value, cards in (("Words", "harbour", 3), ("Theme", "Flood", 1)):
        page.get_by_role("button", name="Filter").click()
        page.get_by_label("Filter by").select_option(facet)
        page.get_by_label("Value").fill(value)
        page.keyboard.press("Enter")
        expect(page.locator(".card")).to_have_count(cards)
    page.goto(old_news.url + "?lang=fr")
    expect(page.get_by_text("Did you mean 'language'?")).to_be_visible()


def test_search_leads_from_words_to_more_like_this(page, old_news):
    page.goto(old_news.url)
    expect(page.locator(".card")).to_have_count(5)
    page.keyboard.press("/")
    page.keyboard.type("harbour floods\n")
    found = page.get_by_role("region", name="With all these words").locator(".card")
    expect(found).to_have_count(1)
    found.locator(".headline a").click()
    page.locator(".report").get_by_role("link", name="More like this").first.click()
    expect(page).to_have_url(re.compile(r"/search\?like="))
    expect(page.locator(".card").first).to_contain_text("Marrowby")
    page.get_by_role("searchbox").fill("https://unknown.example/a")
    page.keyboard.press("Enter")
    expect(page.get_by_text("That article is not among")).to_be_visible()


def test_markup_stays_text_and_a_script_url_is_no_link(page, old_news):
    page.goto(old_news.url + "?source=evil.example")
    expect(page.locator(".entities")).to_contain_text("<b>")
    page.get_by_role("link", name=MARKUP[:60]).click()
    expect(page.locator(".report .headline")).to_contain_text(MARKUP[:60])
    expect(page.locator("main img, main script, a[href^=javascript]")).to_have_count(0)
    assert page.evaluate("window.hacked") is None


def test_a_phone_shows_right_to_left_headlines_and_needs_no_sideways_scroll(page, old_news):
    page.set_viewport_size({"width": 340, "height": 700})
    page.goto(old_news.url)
    expect(page.locator(".headline", has_text=ARABIC)).to_have_css("direction", "rtl")
    story = page.locator(".headline a").first.get_attribute("href")
    for path in ("/", story, "/health", "/search?q=floods"):
        page.goto(old_news.url + path[1:])
        expect(page.locator("h1")).to_be_attached()
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), path


def test_no_view_needs_a_sideways_scroll_in_a_wide_font(page, old_news):
    widen = """() => {
        const { style } = document.documentElement;
        for (const font of ["--sans", "--serif"]) style.setProperty(font, "monospace");
        document.styleSheets[0].insertRule("* { letter-spacing: 0.12em !important }");
    }"""
    page.set_viewport_size({"width": 320, "height": 700})
    story = old_news.get("/api/stories")["stories"][0]["id"]
    views = "?not_country=GM", "trends", "topics", "map", "health", "entity?name=Orla+Venn"
    overflows = {}
    for path in ("", "search?q=floods", f"story/{story}", f"article/{story}", *views):
        page.goto(old_news.url + path)
        expect(page.locator("main :is(h1, h2)").first).to_be_attached()
        expect(page.get_by_role("progressbar")).to_have_count(0)
        page.evaluate(widen)
        for opener in page.locator("button.add, summary").all():
            opener.click()
        overflows[path] = page.evaluate("document.documentElement.scrollWidth - innerWidth")
    name = page.locator(".wordmark")
    assert name.bounding_box()["height"] < 2 * name.locator("img").bounding_box()["height"]
    assert {path: pixels for path, pixels in overflows.items() if pixels > 0} == {}


def test_the_chosen_theme_is_remembered(page, old_news):
    page.goto(old_news.url)
    page.get_by_role("button", name="Switch between light and dark").click()
    page.reload()
    expect(page.locator("html")).to_have_css("color-scheme", "dark")


def test_an_unknown_page_says_so(page, old_news):
    assert page.goto(old_news.url + "nowhere").status == 404
    expect(page.get_by_text("There is no such page.")).to_be_visible()


@pytest.mark.parametrize(
    ("token", "operation", "answer"),
    [(None, "Get Status", "last_slot"), ("secret", "Stream", "event: status")],
)
def test_the_api_docs_work_from_this_server_alone(page, old_news, token, operation, answer):
    with Served(old_news.path, token=token) as served:
        page.goto(served.url.replace("//", f"//me:{token}@" if token else "//") + "docs")
        page.get_by_text(operation, exact=True).click()
        page.get_by_role("button", name="Try it out").click()
        page.get_by_role("button", name="Execute").click()
        expect(page.locator(".live-responses-table")).to_contain_text(answer)


def test_a_theme_that_the_address_gives_by_its_code_is_shown_by_name(page, old_news):
    page.goto(old_news.url + "?theme=WB_137_WATER&not_theme=ARMEDCONFLICT")
    expect(page.locator(".chip bdi")).to_have_text(["Water", "Armed conflict"])
