"""What a reader does in the dashboard, in one browser and on one server."""

import re
from datetime import timedelta
from itertools import count

import pytest
from msgspec.structs import replace
from playwright.sync_api import expect

from newsvec.streams.slot import SLOT_LENGTH
from tests.support.insights import CAST, news_with_a_burst, reports
from tests.support.news import START, article, publish, slot
from tests.support.web import Served

pytestmark = [pytest.mark.services, pytest.mark.slow]

PHONE = {"width": 360, "height": 740}
COMET = "Comet Zarvex breaks in two over the Dunmere observatory"
TIED = [article(COMET, f"sky{n}.example", START) for n in range(16)]
BEHIND = article(COMET, "late.example", START + timedelta(hours=1, minutes=45))
VASE = article("Lost Brelle vase found in an attic at Pellam", "art.example", language="eng")

_slots = count(11)


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    slots = news_with_a_burst()
    slots[0].articles += [*TIED, VASE]
    slots[7].articles.append(BEHIND)
    with Served(tmp_path_factory.mktemp("browsing") / "data", *slots) as served:
        yield served.caught_up()


def publish_next(served, make):
    publish(served.path, [slot(*make(START + next(_slots) * SLOT_LENGTH))])


def headlines(page):
    return page.locator(".card .headline a")


def test_a_reload_keeps_the_lists_length_its_place_and_its_focus(page, served):
    page.goto(served.url + "?sort=newest")
    page.get_by_role("button", name="More stories").click()
    expect(headlines(page).nth(30)).to_be_focused()
    headlines(page).nth(50).focus()
    before = headlines(page).nth(50).bounding_box()
    page.reload()
    expect(headlines(page).nth(50)).to_be_focused()
    assert headlines(page).nth(50).bounding_box() == pytest.approx(before, abs=1)


@pytest.mark.parametrize("reloaded", [False, True])
def test_j_goes_on_from_the_story_that_was_opened(page, served, reloaded):
    page.goto(served.url)
    expect(headlines(page)).to_have_count(30)
    for key in [*"j" * 15, "Enter"]:
        page.keyboard.press(key)
    expect(page.locator(".report").first).to_be_visible()
    if reloaded:
        page.reload()
    page.go_back()
    expect(headlines(page).nth(14)).to_be_focused()
    page.keyboard.press("j")
    expect(headlines(page).nth(15)).to_be_focused()


def test_j_starts_from_what_is_on_screen(page, served):
    page.goto(served.url)
    headlines(page).nth(20).evaluate("link => link.scrollIntoView()")
    page.keyboard.press("j")
    expect(headlines(page).nth(20)).to_be_focused()


def test_an_update_of_trends_keeps_the_focus(page, served):
    page.goto(served.url + "trends")
    link, as_of = page.locator(".card").get_by_text("Tomas Quill"), page.locator(".lead .meta")
    link.locator("..").focus()
    before = as_of.inner_text()
    publish_next(served, lambda time: reports(40, time, **CAST))
    expect(as_of).not_to_have_text(before)
    expect(link.locator("..")).to_be_focused()


def add_filter(page, facet, value, mode=None):
    page.get_by_role("button", name="Filter").click()
    page.get_by_label("Filter by").select_option(facet)
    if mode:
        page.get_by_label("Include or exclude").select_option(mode)
    page.get_by_label("Value").fill(value)
    page.keyboard.press("Enter")


def test_a_mistyped_filter_is_told_beside_its_field_and_a_suggestion_mends_it(page, served):
    page.goto(served.url)
    add_filter(page, "Country", "Germny")
    expect(page.locator(".editor").get_by_role("alert")).to_contain_text("no country 'Germny'")
    expect(page.get_by_label("Value")).to_have_attribute("aria-invalid", "true")
    expect(page).to_have_url(served.url)
    expect(headlines(page)).to_have_count(30)
    page.get_by_role("button", name="Germany").click()
    expect(page).to_have_url(served.url + "?country=GM")


def test_values_are_suggested_while_typing_and_chosen_by_keyboard(page, served):
    page.goto(served.url)
    page.get_by_role("button", name="Filter").click()
    page.keyboard.type("tomas qui")
    expect(page.get_by_role("group", name="Suggestions")).to_have_text("Tomas Quill")
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    expect(page).to_have_url(served.url + "?entity=Tomas+Quill")


@pytest.mark.parametrize("rest", ["?q=Zarvex", "search?q=Zarvex"])
def test_a_mistake_in_the_address_is_told_and_does_not_stick(page, served, rest):
    page.goto(f"{served.url}{rest}&not_language=Frenchh")
    expect(page.get_by_role("alert")).to_contain_text("no language 'Frenchh'")
    expect(page.get_by_label("Value")).to_have_value("Frenchh")
    expect(page.get_by_label("Include or exclude")).to_have_value("not_")
    expect(headlines(page).first).to_have_text(COMET)
    expect(page).to_have_url(served.url + rest)


def test_words_can_be_excluded(page, served):
    page.goto(served.url + "?q=Zarvex&q=Brelle+vase")
    expect(headlines(page)).to_have_count(2)
    add_filter(page, "Words", "comet", "is not")
    expect(headlines(page)).to_have_text([re.compile("vase")])


def test_a_search_lists_no_story_twice_however_far_it_is_read(page, served):
    name = served.get("/api/suggestions", facet="entity")["values"][0]
    page.goto(f"{served.url}search?q={name}")
    expect(page.locator("h1")).to_be_visible()
    expect(page.get_by_role("progressbar")).to_have_count(0)
    page.get_by_role("button", name="More stories").first.click()
    expect(page.locator(".list .card").nth(6)).to_be_visible()
    ids = page.locator(".card").evaluate_all("cards => cards.map(card => card.dataset.story)")
    assert len(set(ids)) == len(ids)


def test_dates_are_the_readers_own_and_a_bar_of_the_chart_narrows_them(browser, served):
    with browser.new_context(timezone_id="Asia/Tokyo") as context:
        page = context.new_page()
        page.goto(served.url + "?q=Zarvex")
        page.locator(".coverage a", has_text="3 Mar, 08:45: 1 article").click()
        expect(page.locator(".chip").nth(1)).to_contain_text(re.compile("Since.*08:45"))
        expect(headlines(page)).to_have_text([COMET])
        page.goto(served.url + "?q=Zarvex")
        add_filter(page, "Until", "2026-03-02")  # by UTC, the story began on that day
        expect(page.get_by_text("No story passes")).to_be_visible()
        add_filter(page, "Since", "2026-03-05")
        expect(page.get_by_role("alert")).to_contain_text("earlier than until")


def test_the_least_number_of_sources_has_one_value(page, served):
    page.goto(served.url + "?min_sources=2")
    add_filter(page, "Sources, at least", "30")
    expect(page).to_have_url(served.url + "?min_sources=30")
    expect(headlines(page).first).to_contain_text("Wave wrecks")
    sources = page.locator(".figures b")
    expect(sources.filter(has_text=re.compile(r"^[12]?\d$"))).to_have_count(0)
    expect(sources.first).to_be_visible()


@pytest.mark.parametrize("part", ["", "/related"])
def test_a_story_page_or_a_part_of_it_that_failed_can_be_tried_again(page, served, part):
    failures = [500]
    page.route(
        f"**/api/stories/{VASE.id}{part}",
        lambda route: route.fulfill(status=failures.pop()) if failures else route.continue_(),
    )
    page.goto(f"{served.url}story/{VASE.id}")
    page.get_by_role("button", name="Try again").click()
    expect(page.locator("h1")).to_contain_text("vase")
    expect(page.locator(".failed, .loading")).to_have_count(0)


def test_a_bad_article_id_is_told_in_words(page, served):
    page.goto(served.url + "article/nonsense")
    expect(page.get_by_text("There is no such article.")).to_be_visible()


def test_a_name_that_only_headlines_have_leads_to_their_stories(page, served):
    page.goto(served.url + "entity?name=Zarvex")
    expect(page.locator("h1")).to_have_text("Zarvex")
    expect(headlines(page)).to_have_text([COMET])


def test_an_open_story_shows_new_reprints_and_its_new_headline_under_the_pointer(page, served):
    page.goto(f"{served.url}story/{VASE.id}")
    page.locator("h1").hover()
    publish_next(served, lambda time: [article(VASE.title, "copy1.example", time)])
    page.get_by_text("1 reprint", exact=True).focus()
    page.keyboard.press("Enter")
    title = "Lost Brelle vase found in an attic at Pellam is a fake, say experts"
    publish_next(
        served,
        lambda time: [
            article(VASE.title, "copy2.example", time),
            replace(VASE, title=title, time=time),
        ],
    )
    expect(page.locator(".reprints").get_by_text("copy2.example")).to_be_visible()
    expect(page.locator(".reprints summary")).to_be_focused()
    expect(page.locator("h1")).to_have_text(title)
    expect(page).to_have_title(f"{title} · newsvec")


def test_who_had_it_first_tells_of_ties_to_the_minute_on_a_phones_first_screen(page, served):
    page.set_viewport_size(PHONE)
    page.goto(f"{served.url}story/{TIED[0].id}")
    first = page.get_by_role("region", name="Who had it first")
    expect(first).to_contain_text("16 sites are tied for first")
    assert first.bounding_box()["y"] < PHONE["height"]
    first.get_by_text("11 more sites").click()
    expect(first.get_by_role("link")).to_have_count(17)
    expect(first.get_by_role("listitem").last).to_have_text("late.example+1 h 45 min")


def test_a_phone_shows_every_section(page, served):
    page.set_viewport_size(PHONE)
    page.goto(served.url)
    expect(page.locator("#nav a").last).to_be_in_viewport(ratio=1)


def test_all_of_a_topics_and_a_regions_stories_can_be_reached(page, served):
    topic = max(served.get("/api/topics")["topics"], key=lambda each: each["story_count"])
    assert topic["story_count"] > 10
    page.goto(served.url + "map")
    region = page.locator(f"details[data-region='{topic['id']}']")
    region.locator("summary").click()
    while (more := region.get_by_role("button", name="More stories")).is_visible():
        more.click()
    expect(region.locator("li")).to_have_count(int(region.locator("summary b").inner_text()))
    region.get_by_role("link", name="Open the topic").click()
    expect(headlines(page)).to_have_count(10)
    page.get_by_role("button", name="More stories").click()
    expect(headlines(page).nth(10)).to_be_focused()


_HIDDEN_DOTS = """() => [...document.querySelectorAll(".map circle")].filter((dot) => {
    const { x, y, width } = dot.getBoundingClientRect();
    const [cx, cy] = [x + width / 2, y + width / 2];
    const covers = (label) => {
        const box = label.getBoundingClientRect();
        return box.left < cx && cx < box.right && box.top < cy && cy < box.bottom;
    };
    const labels = [...document.querySelectorAll(".map text")];
    return document.elementFromPoint(cx, cy) !== dot || labels.some(covers);
}).length"""


@pytest.mark.parametrize("size", [PHONE, {"width": 1280, "height": 900}], ids=["phone", "wide"])
def test_no_dot_or_label_of_the_map_hides_a_dot(page, served, size):
    page.set_viewport_size(size)
    page.goto(served.url + "map")
    expect(page.locator(".map text").nth(2)).to_be_attached()
    page.locator(".map").scroll_into_view_if_needed()
    assert page.evaluate(_HIDDEN_DOTS) == 0
    largest = page.locator(".map svg a").first
    story = largest.get_attribute("href")
    largest.click()
    expect(page).to_have_url(served.url + story[1:])


def test_the_map_zooms_and_a_drag_moves_it_and_opens_nothing(page, served):
    page.goto(served.url + "map")
    dot = page.locator(".map circle[cx]").first
    whole = dot.get_attribute("cx")
    page.get_by_role("button", name="Zoom in").click()
    expect(dot).not_to_have_attribute("cx", whole)
    zoomed = float(dot.get_attribute("cx"))
    page.locator(".map svg").hover(position={"x": 300, "y": 300})
    page.mouse.down()
    page.locator(".map svg").hover(position={"x": 360, "y": 300})
    page.mouse.up()
    expect(dot).to_have_attribute("cx", re.compile(rf"^{int(zoomed + 60)}\."))
    page.get_by_role("button", name="Show the whole map").click()
    expect(dot).to_have_attribute("cx", whole)


def test_zooming_keeps_the_chosen_region_in_sight(page, served):
    page.goto(served.url + "map")
    for region in page.locator(".regions summary").all()[:3]:
        region.click()
        page.get_by_role("button", name="Zoom in").click()
        expect(page.locator(".map text")).to_have_count(1)
        label = region.locator("bdi").inner_text().partition(",")[0]
        expect(page.locator(".map text")).to_contain_text([label])


def test_one_tap_names_a_dot_and_a_second_opens_it(browser, served):
    with browser.new_context(viewport=PHONE, has_touch=True) as context:
        page = context.new_page()
        page.goto(served.url + "map")
        largest = page.locator(".map svg a").first
        largest.tap()
        expect(page.locator(".map figcaption")).to_have_text(largest.get_attribute("aria-label"))
        largest.tap()
        expect(page).to_have_url(re.compile("/story/"))
