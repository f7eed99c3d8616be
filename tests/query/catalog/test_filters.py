from datetime import UTC, date, datetime
from itertools import product
from random import Random

import pytest
from msgspec.structs import replace

from newsvec.errors import InputError
from newsvec.query.catalog import stories
from newsvec.query.catalog.filters import Filters, parse_span
from newsvec.query.catalog.timeline import timeline
from tests.support.catalog import HOUR, records, story
from tests.support.news import START, article

HEADLINES = {
    "a": article("General strike shuts U.S. ports", locations=("U.S.",)),
    "b": article("Strike by the general staff", persons=("Ada Ng",)),
    "c": article("General strikes end in Portland, OR"),
    "d": article("Frost of -5 shuts schools"),
    "e": article("東京都知事 votes"),
}


def test_phrases_or_and_exclusions(news):
    expected = {
        "general strike": "abc",
        **dict.fromkeys(('"general strike"', "“General Strike”", '"general strike'), "a"),
        **dict.fromkeys(('"strike general"', '"general strike by"', '""', "-", '"東京 知都"'), ""),
        **dict.fromkeys(
            ('"Ada Ng"', "strike -ports -Portland", 'general NOT "US ports" NOT end'), "b"
        ),
        **dict.fromkeys(("US", "U.S.", "u.s.", "U.S", '"shuts U.S. ports"', "shuts AND US"), "a"),
        **dict.fromkeys(("shuts ports OR schools", "US OR FROST", '"US ports" OR frost'), "ad"),
        **{"Portland OR": "c", "frost -5": "d", "-general": "de", '"京都知"': "e"},
    }
    news.publish(*map(records, HEADLINES.values()))
    keys = {one.title: key for key, one in HEADLINES.items()}
    found = {text: "".join(sorted(map(keys.get, news.listed(text=text)))) for text in expected}
    assert found == expected
    assert news.listed(text="shuts", not_texts=["general strikes"]) == [HEADLINES["d"].title]
    assert news.listed(include={"entity": ["US"]}) == [HEADLINES["a"].title]


def test_nothing_that_a_user_types_is_the_indexs_syntax(news):
    news.publish(*map(records, HEADLINES.values()))
    pieces = [*"\"'()*^:+-{}_=\0\u0301 ", " OR ", " NOT ", " AND ", "NEAR", "text", "_l_", "strike"]
    random = Random(0)
    for _ in range(500):
        text = "".join(random.choices(pieces, k=random.randint(1, 12)))
        assert len(news.listed(text=text)) + len(news.listed(not_texts=[text])) == len(HEADLINES)
    assert news.listed(text="stri*") == news.listed(text="_") == []
    assert news.listed(text=" -x".join(map(str, range(400)))) == []


@pytest.mark.parametrize("few", [1000, 0])
def test_every_way_to_list_gives_the_same_pages(news, monkeypatch, few):
    monkeypatch.setattr("newsvec.query.catalog.filters.FEW_STORIES", few)
    random, made = Random(1), []
    for n in range(40):
        first = article(f"{random.choice(['red', 'blue'])} n{n}", time=START + n // 2 * HOUR)
        told = story(first, sources=random.randint(1, 4), last_seen=first.time + n % 5 * HOUR)
        made.append(replace(told, saga=random.choice([None, "0" * 16])))
        news.publish(records(first) | {"stories": made[-1:]})
    span = {"since": START + 6 * HOUR, "until": START + 17 * HOUR, "min_sources": 2}
    for sort, per_saga, limits in product(("rising", "largest", "newest"), (None, 2), ({}, span)):
        passing = {
            s.headline: s.saga
            for s in made
            if s.headline.startswith("red")
            and (not limits or (s.last_seen >= span["since"] and s.first_seen < span["until"]))
            and s.sources >= limits.get("min_sources", 1)
        }
        ordered = [headline for headline in news.listed(sort) if headline in passing]
        hidden = [headline for headline in ordered if passing[headline]][per_saga or 99 :]
        seen, cursor = [], None
        while not seen or cursor:
            page = news.ask(
                stories.list_stories, Filters(["red"], **limits), sort, 3, cursor, per_saga
            )
            seen, cursor = seen + [card.headline for card in page.stories], page.next
        assert seen == [headline for headline in ordered if headline not in hidden]


@pytest.mark.parametrize(
    ("until", "day", "hour"),
    [
        *[(day, 21, 0) for day in ("2023-11-20", "20231120", "Nov 20, 2023", date(2023, 11, 20))],
        *[(time, 20, 0) for time in ("2023-11-20T00:00Z", datetime(2023, 11, 20, tzinfo=UTC))],
        ("2023-11-20T10:00:00 02:00", 20, 8),
    ],
)
def test_a_day_in_until_is_included_whole(until, day, hour):
    assert parse_span(None, until) == (None, datetime(2023, 11, day, hour, tzinfo=UTC))


@pytest.mark.parametrize("span", [("soon", None), (None, "03/04/2023"), ("1d", "2d")])
def test_a_span_that_cannot_be_meant_is_refused(span):
    with pytest.raises(InputError, match=r"since|until"):
        parse_span(*span)


def test_coverage_counts_the_articles_of_the_stories_that_pass(news):
    assert news.ask(timeline, Filters()).start is None
    flood = [article(f"flood {n}", time=START + n * HOUR) for n in (0, 0.5, 2, 40)]
    news.publish(records(*flood, sources=4, last_seen=flood[-1].time), records(article("vote")))
    whole = news.ask(timeline, Filters())
    assert (whole.start, whole.step_minutes, whole.articles) == (START, 60, [3, 0, 1, *[0] * 37, 1])
    for filters in (Filters(["flood"]), Filters(min_sources=2)):
        assert news.ask(timeline, filters).articles == [2, *whole.articles[1:]]
    hour = Filters(since=START + HOUR / 4, until=START + HOUR)
    assert news.ask(timeline, hour).articles == [0, 1, 0]
    assert news.ask(timeline, Filters(since=START + 99 * HOUR)).start is None
