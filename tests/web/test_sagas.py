"""Sagas, headlines by language, publishers, updates and reasons, from made-up records."""

from datetime import timedelta

import pytest
from msgspec.structs import asdict, replace
from playwright.sync_api import expect

from newsvec.models.match import Evidence, Match
from newsvec.streams.records import ArticleRecord
from newsvec.streams.storage.folder import write_folder
from tests.support.catalog import ENVELOPE, HOUR, placed, records, story
from tests.support.news import START, article
from tests.support.web import MARKUP, Served

STEPS = [article(f"Board step {n}", time=START + 3 * n * HOUR) for n in range(22)]
SAGA = STEPS[0].id
QUAY = article("Two hurt at the quay", "www.gazette.example", START + timedelta(minutes=1))
UPDATE = replace(QUAY, title=f"Depot explodes {MARKUP}", time=START + 5 * HOUR, revision=2)
POLISH = article("Wybuch w porcie", "m.kurier.example", START + HOUR, language="pol")
LINKED = replace(
    article("Blast at the quay - The Gazette", "news.google.com", START + 2 * HOUR),
    source="The Gazette",
)
HEADLINES = {"eng": "Depot explodes", "pol": "Wybuch w porcie"}


def joined(one, other, score, *words):
    link = Match(other.id, other.url, score, "same-event", Evidence((), words, ()))
    return replace(placed(one, QUAY), joined=link)


def in_saga(first, saga, **standing):
    return replace(story(first, **standing), saga=saga.id)


def serve(path, *batches):
    with write_folder(path) as folder:
        for batch in batches:
            folder.topics.publish(batch)
    return Served(path)


@pytest.fixture(scope="module")
def news(tmp_path_factory):
    steps = [
        records(step) | {"stories": [in_saga(step, STEPS[0], sources=9 + n if n % 2 else 1)]}
        for n, step in enumerate(STEPS)
    ]
    quay = records(QUAY, POLISH, LINKED) | {
        "matches": [
            placed(QUAY, QUAY),
            joined(POLISH, QUAY, 0.3),
            joined(LINKED, QUAY, 0.8, "quay"),
        ],
        "stories": [replace(story(QUAY, sources=2), headline="Main", headlines=HEADLINES)],
    }
    update = {
        "articles": [ArticleRecord(**asdict(UPDATE), **ENVELOPE)],
        "matches": [replace(placed(UPDATE, QUAY), revision=2)],
    }
    with serve(tmp_path_factory.mktemp("sagas"), *steps, quay, update, quay) as served:
        yield served.wait_for(25)


def ids(page):
    return [each["id"] for each in page["stories"]]


def test_a_list_can_hold_only_the_first_of_a_saga_across_its_pages(news):
    assert len(ids(news.get("/api/stories"))) == 23
    first = news.get("/api/stories", sort="largest", per_saga=2, limit=1)
    rest = news.get("/api/stories", sort="largest", per_saga=2, after=first["next"])
    assert ids(first) + ids(rest) == [STEPS[21].id, STEPS[19].id, QUAY.id]
    assert ids(news.get("/api/stories", sort="largest", per_saga=1, q="step 4")) == [STEPS[4].id]
    assert news.client.get("/feed.atom").text.count("<entry>") == 4


def test_a_saga_lists_its_stories_in_order(news):
    saga = news.get(f"/api/sagas/{STEPS[7].id}", min_sources=2, limit=2, offset=1)
    assert (saga["id"], saga["total"], saga["lead"]["id"]) == (SAGA, 22, STEPS[21].id)
    assert (ids(saga), saga["next"]) == ([STEPS[3].id, STEPS[5].id], 3)
    assert news.client.get(f"/api/sagas/{QUAY.id}").status_code == 404


@pytest.mark.parametrize("merges", [False, True])
def test_a_saga_goes_where_its_first_story_goes(merges, tmp_path):
    a, b, c, d, late = STEPS[:5]
    before = [in_saga(a, a), in_saga(b, a), in_saga(c, c), in_saga(d, c)]
    moved = in_saga(c, c, revision=2, merged_into=b) if merges else in_saga(c, a, revision=2)
    batches = [{"stories": each} for each in (before, [moved], [in_saga(late, c)])]
    with serve(tmp_path, *batches, records(QUAY)) as served:
        saga = served.wait_for(1).get(f"/api/sagas/{c.id}")
    assert (saga["id"], saga["total"]) == (a.id, 5 - merges)
    assert {each["saga"] for each in saga["stories"]} == {a.id}


def test_sources_are_named_and_found_as_stories_count_them(news):
    profile = news.get(f"/api/stories/{QUAY.id}")["profile"]
    assert [tuple(each.values()) for each in profile["sources"]] == [
        ("gazette.example", 2),
        ("kurier.example", 1),
    ]
    assert [each["source"] for each in profile["first"]] == ["gazette.example", "kurier.example"]
    assert ids(news.get("/api/stories", source="kurier.example")) == [QUAY.id]


def test_an_update_replaces_the_headline_and_keeps_the_articles_place(news):
    first = news.get(f"/api/stories/{QUAY.id}/articles")["articles"][0]
    assert (first["title"], first["time"]) == (UPDATE.title, "2026-03-02T22:01:00Z")
    assert first["updated"] == "2026-03-03T03:00:00Z"
    assert ids(news.get("/api/stories", q="depot")) == [QUAY.id]


def test_every_article_has_a_match_and_the_first_takes_the_best_that_points_at_it(news):
    reports = news.get(f"/api/stories/{QUAY.id}/articles")["articles"]
    assert [(r["match"]["score"], r["match"]["id"], r["matched"]["id"]) for r in reports] == [
        (0.8, LINKED.id, LINKED.id),
        (0.3, QUAY.id, QUAY.id),
        (0.8, QUAY.id, QUAY.id),
    ]


@pytest.mark.services
@pytest.mark.slow
class TestPages:
    def test_a_saga_takes_three_cards_and_leads_to_its_timeline(self, page, news):
        page.set_viewport_size({"width": 320, "height": 700})
        page.goto(news.url + "?sort=largest")
        expect(page.locator(".card")).to_have_count(4)
        page.locator(".headline a").first.click()
        page.locator(".lead").get_by_role("link", name="Saga of 22 stories").click()
        expect(page.locator(".step .headline")).to_have_text([s.title for s in STEPS[1::2]])
        page.get_by_role("link", name="All stories").click()
        expect(page.locator(".step .headline")).to_have_text([s.title for s in STEPS])
        assert page.evaluate("document.documentElement.scrollWidth") == 320

    def test_a_search_for_a_subject_shows_all_of_its_saga(self, page, news):
        page.goto(news.url + "?q=board")
        expect(page.locator(".card")).to_have_count(22)

    def test_each_article_says_why_it_is_there_in_plain_text(self, page, news):
        page.goto(f"{news.url}story/{QUAY.id}")
        expect(page.locator(".why")).to_contain_text(
            [
                f"Shares quaywith gazette.example: {LINKED.title}",
                "30% matchClose in meaning, with no names or words in common",
                "Depot explodes <img src=x",
            ]
        )
        expect(page.locator(".report").first).to_contain_text("updated")
        assert page.evaluate("window.hacked") is None

    @pytest.mark.parametrize(
        ("locale", "headline"), [("pl-PL", HEADLINES["pol"]), ("ja-JP", "Main")]
    )
    def test_the_headline_is_in_the_readers_language(self, browser, news, locale, headline):
        with browser.new_context(locale=locale) as context:
            page = context.new_page()
            page.goto(f"{news.url}story/{QUAY.id}")
            expect(page.locator("h1")).to_have_text(headline)
