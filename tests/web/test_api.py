from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from threading import Event as Signal
from xml.etree import ElementTree

import numpy as np
import pytest

from newsvec.models.article import Article, stable_id
from newsvec.query.codes import country_codes, country_names, describe_event
from newsvec.query.news import News
from newsvec.streams.slot import Event
from newsvec.streams.storage.folder import read_folder
from tests.support.news import START, article, publish, published, slot
from tests.support.services import wait_until
from tests.support.web import MARKUP, Served, first_slot

pytestmark = pytest.mark.slow

ATOM = {"": "http://www.w3.org/2005/Atom"}


@pytest.fixture
def flood(old_news):
    return old_news.get("/api/stories")["stories"][0]


def test_the_story_with_most_sources_leads(flood):
    assert "Marrowby" in flood["headline"]
    assert (flood["sources"], flood["reprints"], flood["coverage"]["counts"]) == (3, 1, [4])


@pytest.mark.parametrize("sort", ["rising", "largest", "newest"])
def test_following_next_gives_every_story_once(old_news, sort):
    pages = [old_news.get("/api/stories", sort=sort, limit=2)]
    while after := pages[-1]["next"]:
        pages.append(old_news.get("/api/stories", sort=sort, limit=2, after=after))
    paged = [story for page in pages for story in page["stories"]]
    assert paged == old_news.get("/api/stories", sort=sort)["stories"]
    assert len(paged) == 5


@pytest.mark.parametrize(
    ("query", "count"),
    [
        ({"language": ["French", "ar"]}, 2),
        ({"not_language": "fra", "not_entity": " orla  VENN "}, 3),
        ({"q": "harbour", "country": "GM", "theme": "natural_disaster_flood"}, 1),
        ({"source": "copy.example", "not_source": "one.example"}, 0),
        ({"source": ["www.vote.example", "https://art.example/", "[", "/"]}, 2),
        ({"source": ["https://news.vote.example/a", "m.art.example/b"]}, 2),
        ({"source": "news.vote.example"}, 0),
        ({"q": ["harbour floods", "Pellam", "harbour mayor", ""]}, 2),
        *(({"country": germany}, 1) for germany in ("Germany", "de", "DEU")),
        ({"not_country": ["Turkey", "USA", "JP", "germany"]}, 4),
        *(({"theme": flood}, 1) for flood in ("Flood", "FLOOD")),
        ({"q": "Pellam", "utm_source": ["mail", "chat"], "fbclid": "7"}, 1),
        ({"entity": ""}, 5),
        ({"q": '"Marrowby harbour" OR Pellam -mayor'}, 1),
        ({"not_q": ["harbour floods", "mayor"], "since": "", "until": "2026-03-02"}, 3),
        ({"min_sources": 2, "since": "2026-03-02T22:00Z"}, 1),
        *((span, 0) for span in ({"since": "2026-03-03"}, {"until": "2026-03-02T22:00Z"})),
        ({"entity": '"\0*'}, 0),
    ],
)
def test_the_list_and_the_atom_feed_take_the_same_filters(old_news, query, count):
    query = {"sort": "largest"} | query
    listed = [story["id"] for story in old_news.get("/api/stories", **query)["stories"]]
    feed = ElementTree.fromstring(old_news.client.get("/feed.atom", params=query).content)
    assert [entry.text[-16:] for entry in feed.findall("entry/id", ATOM)] == listed
    assert len(listed) == count


def test_coverage_takes_the_filters(old_news):
    assert old_news.get("/api/coverage")["articles"] == [8]
    day = old_news.get("/api/coverage", q="harbour", since="2026-03-02", until="2026-03-02")
    assert (day["step_minutes"], day["articles"]) == (15, [*[0] * 88, 4, *[0] * 7])


def test_search_can_leave_out_the_stories_that_have_the_words(old_news, flood):
    def found(**query):
        return [story["id"] for story in old_news.get("/api/search", **query)["stories"]]

    assert found(q="harbour floods")[0] == flood["id"]
    assert flood["id"] not in found(q="harbour floods", not_q="harbour floods")
    assert flood["id"] not in found(q="harbour -river")
    assert found(q='"Marrowby harbour"') == found(q="harbour", min_sources=2) == [flood["id"]]


@pytest.mark.parametrize("path", ["articles/x", "stories/12/articles", "search?like=x"])
def test_a_bad_id_is_explained_in_words(old_news, path):
    refusal = old_news.client.get(f"/api/{path}").json()["detail"]
    assert refusal.endswith(": An id is 16 characters, from 0 to 9 and a to f.")


def test_searches_that_wait_for_the_window_hold_up_no_list(old_news, monkeypatch):
    loading, loaded = Signal(), Signal()
    monkeypatch.setattr(News, "search", lambda *_: (loading.set(), loaded.wait(), [])[-1])
    with ThreadPoolExecutor(50) as pool:  # more than the server has threads
        searches = [pool.submit(old_news.get, "/api/search", q="floods") for _ in range(50)]
        try:
            loading.wait()
            for _ in range(50):
                assert old_news.client.get("/api/stories", timeout=30).json()["stories"]
        finally:
            loaded.set()
    assert [search.result()["stories"] for search in searches] == [[]] * 50


def test_a_code_of_two_meanings_is_fips_and_every_answer_names_the_country(old_news):
    note = "GM is taken as Germany, its FIPS 10-4 meaning. For Gambia, give the name."
    listed = old_news.get("/api/stories", country="GM")
    assert (len(listed["stories"]), listed["notes"]) == (1, [note])
    assert old_news.get("/api/search", q="floods", not_country="gm")["notes"] == [note]
    feed = ElementTree.fromstring(old_news.client.get("/feed.atom?country=GM").content)
    assert feed.findtext("title", "", ATOM) == "newsvec: country Germany"
    assert feed.findtext("subtitle", "", ATOM) == note
    with old_news.client.stream("GET", "/api/stream?country=GM") as stream:
        assert note in next(line for line in stream.iter_lines() if line.startswith("data"))
    assert "notes" not in old_news.get("/api/stories", country=["DE", "US", "Gambia"])


@pytest.mark.parametrize(
    ("given", "codes"),
    [
        (("UK", "GBR", "Britain", "the United Kingdom"), ["UK"]),
        (("GB", "Gabon"), ["GB"]),
        (("Turkey", "Türkiye", "turkiye", "TR", "TU"), ["TU"]),
        (("US", "USA", "U.S.", "United States of America"), ["US"]),
        (("Niger", "NG", "NER"), ["NG"]),
        (("St. Kitts & Nevis",), ["SC"]),
        (("Serbia", "RB"), ["RI", "RB"]),
        (("Palestine",), ["WE", "GZ"]),
    ],
)
def test_a_country_is_known_by_its_names_and_codes(given, codes):
    assert [country_codes(text) for text in given] == [codes] * len(given)


def test_every_country_is_known_by_the_name_that_is_shown():
    assert all(set(country_codes(c)) <= set(country_codes(n)) for c, n in country_names().items())


def test_a_tracking_tag_changes_nothing_in_a_feed(old_news):
    plain, tagged = (old_news.client.get(f"/feed.atom?q=floods{t}") for t in ("", "&utm_source=x"))
    assert plain.text == tagged.text


def test_a_watchlist_holds_every_story_and_says_when_it_is_unchanged(tmp_path):
    notes = [article(f"Note {n}", f"{n}.example", themes=("X",)) for n in range(150)]
    with Served(tmp_path / "data", slot(*notes)) as served:
        whole = wait_until(lambda: _entries(served, theme="X").get(len(notes)), "every entry")
        assert list(_entries(served)) == [50]
        feed = ElementTree.fromstring(whole.content)
        related = {link.get("href") for link in feed.findall("entry/link[@rel='related']", ATOM)}
        assert related == {note.url for note in notes}
        again = {"If-None-Match": whole.headers["ETag"]}
        assert served.client.get(whole.url, headers=again).status_code == 304


def test_an_entry_changes_as_its_story_grows_and_names_the_earliest_site(tmp_path):
    headline = "Floods close Marrowby harbour as river bursts its banks"
    earlier = article(headline, "early.example", START - timedelta(hours=1))
    with Served(tmp_path / "data", slot(article(headline, "late.example"))) as served:
        before = served.wait_for(1).client.get("/feed.atom?q=floods")
        publish(served.path, [slot(earlier)])
        known = {"If-None-Match": before.headers["ETag"]}
        after = served.wait_for(2).client.get(before.url, headers=known)
    assert "First at late.example" in before.text
    assert (after.text.count("<entry>"), after.text.count("First at early.example")) == (1, 1)


def _entries(served, **query):
    response = served.client.get("/feed.atom", params=query)
    return {len(ElementTree.fromstring(response.content).findall("entry", ATOM)): response}


def test_markup_and_control_characters_stay_text_in_the_atom_feed(old_news):
    feed = ElementTree.fromstring(old_news.client.get("/feed.atom?source=evil.example").content)
    title = feed.find("entry/title", ATOM)
    assert title.text.startswith(MARKUP[:60])
    assert (len(title), title.attrib) == (0, {})
    assert [link.get("rel") for link in feed.findall("entry/link", ATOM)] == [None]


def test_a_story_has_its_events_in_words_and_its_reprints_folded(old_news, flood):
    [event] = old_news.get(f"/api/stories/{flood['id']}")["events"]
    assert (event["description"], event["mentions"]) == ("Coastguard sent relief to Villager", 4)
    page = old_news.get(f"/api/stories/{flood['id']}/articles")
    assert sorted(len(report["reprints"]) for report in page["articles"]) == [0, 0, 1]
    assert all(report["match"]["kind"] == "same-event" for report in page["articles"])


@pytest.mark.parametrize(
    ("actors", "action", "words"),
    [
        (("POLICE", ""), "173", "Police arrested or charged someone"),
        (("", "ELOVIA"), "1411", "Someone marched or rallied against Elovia"),
        (("ELOVIA", ""), "010", "Elovia spoke"),
        (("A", "B"), "99", "A dealt with B"),
    ],
)
def test_an_event_reads_as_a_sentence_whatever_it_lacks(actors, action, words):
    assert describe_event(Event(id=1, actors=actors, action=action)) == words


def test_articles_and_matches_are_as_published(old_news):
    first = old_news.get("/api/articles", limit=5)
    rest = old_news.get("/api/articles", after=first["next"])
    records = published(old_news.path, "matches")
    assert [a["id"] for a in first["articles"] + rest["articles"]] == [
        record["id"] for record in reversed(records)
    ]
    for record in records:
        assert old_news.get(f"/api/articles/{record['id']}")["story"] == record["story"]
        matches = old_news.get(f"/api/articles/{record['id']}/matches")["matches"]
        assert all(match.pop("article")["id"] == match["id"] for match in matches)
        assert matches == record["matches"]


def test_search_takes_words_a_url_or_an_id(old_news, flood):
    best = old_news.get("/api/search", q="port flooded in Marrowby")["stories"][0]
    assert (best["id"], len(best["articles"])) == (flood["id"], 4)
    known = best["articles"][0]
    by_url = old_news.get("/api/search", q=known["url"])
    assert by_url == old_news.get("/api/search", like=known["id"])
    assert (by_url["article"]["id"], len(by_url["stories"][0]["articles"])) == (known["id"], 3)
    filtered = old_news.get("/api/search", q="Marrowby", not_country="GM")["stories"]
    assert flood["id"] not in [result["id"] for result in filtered]


def test_a_pasted_url_finds_its_article_whichever_has_the_tracking_tag(tmp_path):
    urls = (
        "https://www.one.example/a/?utm_medium=rss",
        "http://one.example/b",
        "http://one.example/b/",
    )
    notes = [Article(id=stable_id(url), url=url, title="Floods", time=START) for url in urls]
    pasted = "http://one.example/a#top", "www.one.example/b/?fbclid=7", urls[2]
    with Served(tmp_path / "data", slot(*notes)) as served, read_folder(served.path) as folder:
        served.wait_for(3)
        assert tuple(served.get("/api/search", q=url)["article"]["url"] for url in pasted) == urls
        assert [News(folder).id_at(url) for url in pasted] == [note.id for note in notes]


def test_related_stories_are_other_stories(old_news, flood):
    related = old_news.get(f"/api/stories/{flood['id']}/related")["stories"]
    assert flood["id"] not in [result["id"] for result in related]


def test_a_callers_article_is_embedded_and_matched_but_not_kept(old_news, flood):
    mine = {"title": "Floods shut Marrowby harbour as river bursts", "persons": ["Orla Venn"]}
    answer = old_news.client.post("/api/embed", json=mine).raise_for_status().json()
    assert answer["model"] == old_news.get("/api/status")["model"]
    assert np.linalg.norm(answer["vector"]) == pytest.approx(1, abs=0.01)
    assert {match["article"]["story"] for match in answer["matches"]} == {flood["id"]}
    assert len(old_news.get("/api/articles")["articles"]) == 8


def test_a_callers_article_may_use_any_key_that_a_file_may(old_news):
    def embed(**fields):
        return old_news.client.post("/api/embed", json=fields)

    url = "https://mine.example/floods-shut-marrowby-harbour"
    assert embed(link=url).json()["vector"] == embed(url=url).json()["vector"]
    assert embed(title="Floods", published="no time at all").status_code == 422


@pytest.mark.parametrize(
    ("path", "status", "words"),
    [
        ("/api/stories?limit=101", 422, "limit"),
        ("/api/stories?sort=loudest", 422, "rising"),
        ("/api/stories?after=nan_1", 422, "after"),
        ("/api/stories?" + "entity=a&" * 51, 422, "entity"),
        ("/api/stories?entities=Orla", 422, "entity"),
        ("/feed.atom?sources=one.example", 422, "source"),
        ("/api/stories?not_country=Germny", 422, "no country"),
        ("/api/stories?country=ZZ", 422, "no country"),
        ("/api/stories?language=Frnch", 422, "no language"),
        ("/api/stories?q=" + "x" * 301, 422, "q:"),
        ("/api/stories?lang=fr", 422, "Did you mean 'language'?"),
        ("/feed.atom?query=police", 422, "Did you mean 'q'?"),
        ("/feed.atom?until=soon", 422, "until: 'soon' is not a time"),
        ("/api/stream?sort=newest", 422, "no parameter 'sort'"),
        ("/api/articles?source=one.example", 422, "takes limit, after"),
        ("/api/trends?country=GM", 422, "takes none"),
        ("/api/stories?sort=newest&sort=largest", 422, "only once"),
        ("/api/search?q=floods&q=mayor", 422, "only once"),
        ("/api/stories/xyz", 422, "id"),
        ("/api/stories/0123456789abcdef", 404, "no such story"),
        ("/api/search", 422, "either"),
        ("/api/search?q=https://unknown.example/", 404, "not among"),
        ("/api/nothing", 404, "/docs"),
    ],
)
def test_a_bad_request_is_told_why(old_news, path, status, words):
    response = old_news.client.get(path)
    assert response.status_code == status
    assert words in response.json()["detail"]


@pytest.mark.parametrize(
    ("body", "status"),
    [
        (b"{}", 422),
        (b"[1]", 422),
        (b"{", 422),
        (b'{"title": true}', 422),
        (b'{"title": "x", "time": "soon"}', 422),
        (b'{"text": "' + b"x" * 300_000 + b'"}', 413),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_article_is_refused(old_news, body, status):
    headers = {"Content-Type": "application/json"}
    assert old_news.client.post("/api/embed", content=body, headers=headers).status_code == status


def test_old_news_is_stale_unless_it_is_being_generated(old_news, tmp_path):
    assert old_news.get("/api/status")["stale"]
    with Served(tmp_path / "data", first_slot(START), generated=True) as demo:
        assert not demo.get("/api/status")["stale"]


def test_before_the_first_slot_everything_is_empty(tmp_path):
    with Served(tmp_path / "data") as served:
        assert served.get("/api/stories") == {"stories": [], "next": None}
        assert served.get("/api/slots") == {"slots": []}
        assert served.get("/api/search", q="floods")["stories"] == []
