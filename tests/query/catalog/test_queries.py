import pytest
from msgspec.structs import astuple, replace

from newsvec.query.catalog import articles, stories
from newsvec.query.catalog.filters import Filters
from newsvec.query.catalog.profile import first_to_report, story_detail
from newsvec.query.catalog.timeline import recent_slots
from newsvec.streams.records import (
    EventRecord,
    SlotRecord,
)
from newsvec.streams.slot import SLOT_LENGTH
from tests.support.catalog import CRUE, ENVELOPE, FLOOD, HOUR, RAIN, VOTE, placed, records, story
from tests.support.news import START, article


@pytest.mark.parametrize(
    ("filters", "expected"),
    [
        ({"text": "flooding ZURICH"}, [FLOOD]),
        ({"text": "ada crue"}, [FLOOD]),
        ({"text": "floods 選挙"}, []),
        ({"text": "選挙"}, [VOTE]),
        ({"text": "बारिश"}, [RAIN]),
        ({"text": '" OR * NOT ('}, []),
        ({"text": "?!"}, []),
        ({"include": {"entity": ["ada ng"]}}, [FLOOD]),
        ({"include": {"entity": ["Ada"]}}, []),
        ({"include": {"entity": ["Kano"]}}, [FLOOD]),
        ({"include": {"entity": ["FLOOD"]}}, []),
        ({"include": {"theme": ["FLOOD", "ELECTION"]}}, [FLOOD, VOTE]),
        ({"include": {"theme": ["FLOOD", "ELECTION"], "language": ["jpn"]}}, [VOTE]),
        ({"include": {"source": ["deux.fr"], "country": ["ni"]}}, [FLOOD]),
        ({"exclude": {"source": ["deux.fr"], "language": ["hin"]}}, [VOTE]),
        ({"text": "floods", "exclude": {"country": ["NI"]}}, []),
    ],
)
def test_a_story_has_what_any_of_its_articles_has(news, filters, expected):
    news.publish(records(FLOOD, CRUE, sources=3), records(VOTE, sources=2), records(RAIN))
    assert news.listed(**filters) == [one.title for one in expected]


HEADLINES = {
    "ups": article("UPS drivers vote to strike"),
    "up": article("Prices go up again, and it worries us"),
    "aids": article("New drug slows AIDS"),
    "aid": article("Aid reaches Hama", locations=("Hama, Syria",)),
    "hamas": article("Hamas leader travels", organizations=("Hamas",)),
    "us": article("U.S. quits WHO"),
    "evs": article("Who buys EVs? The news"),
    "y": article("Zelensky visits Kiev", persons=("Volodymyr Zelensky",)),
    "yy": article("Zelenskyy's plan for Kyiv", persons=("Volodymyr Zelenskyy",)),
    "iy": article("Wałęsa meets Zelenskiy"),
    "loud": article("DRIVERS END STRIKES"),
}


def test_a_word_finds_its_other_forms_and_no_other_word(news):
    expected = {
        **dict.fromkeys(("UPS", "ups"), "ups"),
        **dict.fromkeys(("Zelensky", "Zelenskyy", "zelenskiy", "ZELENSKI"), "y yy iy"),
        **dict.fromkeys(("US", "U.S.", "WHO"), "us"),
        **dict.fromkeys(("EV", "EVs", "evs", "news"), "evs"),
        **dict.fromkeys(("striking driver", "STRIKE", "DRIVER STRIKE"), "ups loud"),
        **{"up": "up", "AIDS": "aids", "aid": "aid", "Hamas": "hamas", "new": "aids"},
        **{"us": "up us", "Kyiv": "y yy", "Walesa": "iy"},
    }
    news.publish(*map(records, HEADLINES.values()))
    keys = {one.title: key for key, one in HEADLINES.items()}
    found = {text: {keys[title] for title in news.listed(text=text)} for text in expected}
    assert found == {text: set(stories.split()) for text, stories in expected.items()}
    assert len(news.listed(include={"entity": ["Volodymyr Zelenskiy"]})) == 2


@pytest.mark.parametrize(
    ("theme", "codes"),
    [
        ("Police", ["TAX_FNCACT_POLICE"]),
        ("police officer", ["TAX_FNCACT_POLICE_OFFICER"]),
        ("Armed conflict", ["ARMEDCONFLICT"]),
        ("Education", ["EDUCATION", "WB_470_EDUCATION"]),
        ("EDUCATION", ["EDUCATION"]),
        ("wb_470_education", ["WB_470_EDUCATION"]),
    ],
)
def test_a_theme_is_found_by_its_code_or_as_it_is_shown(news, theme, codes):
    police = "TAX_FNCACT_POLICE", "TAX_FNCACT_POLICE_OFFICER"
    themes = *police, "ARMEDCONFLICT", "EDUCATION", "WB_470_EDUCATION"
    news.publish(*(records(article(code, themes=(code,))) for code in themes))
    assert sorted(news.listed(include={"theme": [theme]})) == codes
    assert set(news.listed(exclude={"theme": [theme]})) == set(themes) - set(codes)


def test_each_sort_has_its_own_leader(news):
    old, quick = article("old"), article("quick", time=START + 10 * HOUR)
    lone = article("lone", time=START + 11 * HOUR)
    news.publish(records(old, sources=50), records(quick, sources=6), records(lone))
    assert news.listed("rising") == ["quick", "lone", "old"]
    assert news.listed("largest") == ["old", "quick", "lone"]
    assert news.listed("newest") == ["lone", "quick", "old"]
    news.publish({"stories": [story(old, 2, sources=90, last_seen=lone.time)]})
    assert news.listed("rising")[0] == "old"


@pytest.mark.parametrize("sort", ["rising", "largest", "newest"])
def test_pages_hold_every_story_once_despite_ties(news, sort):
    news.publish(*(records(article(f"s{n}"), sources=1 + n % 3) for n in range(20)))
    seen, cursor = [], None
    while not seen or cursor:
        page, cursor, _ = astuple(news.ask(stories.list_stories, Filters(), sort, 3, cursor))
        seen += [card.headline for card in page]
    assert seen == news.listed(sort)
    assert len(set(seen)) == 20


def test_reprints_fold_under_what_they_copy_even_through_each_other(news):
    a, b, lost = (article("Floods", f"{name}.example") for name in ("a", "b", "lost"))
    batch = records(FLOOD, CRUE, a, b, lost)
    batch["matches"][1:] = [
        placed(b, FLOOD, a, "reprint"),
        placed(a, FLOOD, FLOOD, "reprint"),
        placed(CRUE, FLOOD, FLOOD),
        placed(lost, FLOOD, VOTE, "reprint"),
    ]
    news.publish(batch)
    page = news.ask(articles.reports, FLOOD.id, 10).articles
    folded = [(report.id, [copy.id for copy in report.reprints]) for report in page]
    assert folded == [(FLOOD.id, [b.id, a.id]), (CRUE.id, []), (lost.id, [])]
    assert page[1].match == batch["matches"][3].matches[0]


def test_a_profile_counts_late_mentions_and_tells_who_was_first(news):
    early = article("Early", "first.co.uk", START - HOUR, events=(7,))
    event = {"id": 7, "time": START, **ENVELOPE}
    late = EventRecord(**event, revision=2, mentions=(CRUE.id, early.id))
    events = [EventRecord(**event, revision=1, action="042"), late]
    news.publish(records(FLOOD, CRUE, early), {"events": events})
    detail = news.ask(story_detail, FLOOD.id)
    summary, [found] = detail.profile, detail.events
    assert (found.action, found.mentions) == ("042", 2)
    assert summary.first[0].source == "first.co.uk"
    assert [count.value for count in summary.published_in] == ["GB", "FR"]


@pytest.mark.parametrize(
    ("page_minutes", "first"),
    [
        ((None, None), "ab"),
        ((None, -60), "b"),
        ((-60, -16 * 60), "b"),
        ((-60, -60), "ab"),
        ((None, -5), "ba"),  # within the slot that found the other
        ((-60, 90), "a"),  # after it was found
        ((-60, -400 * 24 * 60), "a"),
    ],
)
def test_the_first_site_goes_by_credible_page_times_and_may_be_tied(news, page_minutes, first):
    times = [minutes and START + minutes * HOUR / 60 for minutes in page_minutes]
    pair = [article("Floods", site, page_time=time) for site, time in zip("ab", times, strict=True)]
    news.publish(records(*pair, article("Floods", "c", START + HOUR)), records(VOTE))
    found = news.ask(first_to_report, [pair[0].id, VOTE.id])
    assert [site.source for site in found[pair[0].id]] == list(first)
    assert news.ask(story_detail, pair[0].id).profile.first[0] == found[pair[0].id][0]


def test_gaps_are_told_from_quiet_and_can_be_filled(news):
    def slot(n, feed, count, revision=1):
        status = "missing" if count is None else "complete"
        fields = {"counts": {"articles": count or 0}, "offsets": {}, "model": "m", **ENVELOPE}
        time = START + n * SLOT_LENGTH
        return SlotRecord(
            id=f"{feed}/{n}", revision=revision, feed=feed, slot=time, status=status, **fields
        )

    english = [slot(n, "english", count) for n, count in enumerate([5, None, None, 0, 2])]
    later = [slot(2, "english", 4, 2), slot(4, "translation", None), slot(6, "english", 1)]
    news.publish({"slots": english + later + english})
    assert [(each.status, each.articles) for each in news.ask(recent_slots, 96)] == [
        *[("complete", 5), ("missing", 0), ("complete", 4), ("complete", 0)],
        *[("partial", 2), ("unread", 0), ("complete", 1)],
    ]


def test_a_story_comes_with_the_labels_of_its_place_and_its_informative_themes(news):
    themes = "MEDIA_MSM", "WB_470_EDUCATION", "EDUCATION", "ARMEDCONFLICT"
    first = article("Schools shut in Kano", themes=themes)
    places = "Abuja, FCT, Nigeria", "Kano, Kano, Nigeria"
    news.publish(records(first) | {"stories": [replace(story(first), places=places)]})
    detail = news.ask(story_detail, first.id)
    assert (detail.place.value, detail.place.text) == (places[1], "Kano, Nigeria")
    assert [label.text for label in detail.profile.theme_labels] == ["Education", "Armed conflict"]
