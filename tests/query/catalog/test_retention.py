import pytest

from newsvec.query.catalog import retention
from newsvec.streams.storage import state
from newsvec.streams.storage.store import pack
from tests.support.catalog import FLOOD, HOUR, records, story
from tests.support.news import START, article


def test_it_levels_off_with_the_topics(news, monkeypatch):
    monkeypatch.setattr(retention, "QUORUM", 2)
    sizes = []
    for day in range(12):
        pair = [article(f"day {day} {n}", time=START + day * 24 * HOUR) for n in range(2)]
        news.publish(*(records(each, revision=day) for each in pair))
        news.release(day - 5)
        tables = ("articles", "members", "stories", "postings", "changes", "pending")
        with news.catalog.reading() as db:
            sizes.append([db.execute(f"SELECT count(*) FROM {t}").fetchone()[0] for t in tables])
    assert sizes[4] == sizes[-1] == [10, 10, 10, 10, 10, 0]
    indexed = "SELECT count(*) FROM search_index('day')"
    assert news.ask(lambda db: db.execute(indexed).fetchone()) == (10,)


def test_a_story_stays_for_as_long_as_its_records_do(news, monkeypatch):
    monkeypatch.setattr(retention, "QUORUM", 1)
    news.publish(records(FLOOD), records(article("new", time=START + 5000 * HOUR), revision=2))
    news.release(2)
    assert news.listed(text="floods") == [FLOOD.title]


def test_stories_are_pruned_even_when_no_articles_are_published(news, monkeypatch):
    monkeypatch.setattr(retention, "QUORUM", 1)
    news.publish({"stories": [story(FLOOD), story(article("new", time=START + 99 * HOUR))]})
    news.release(1)
    assert news.listed() == ["new"]


@pytest.mark.parametrize(("window_hours", "kept"), [(24, 1), (240, 2)])
def test_what_can_still_be_matched_is_kept(news, monkeypatch, window_hours, kept):
    monkeypatch.setattr(retention, "QUORUM", 1)
    news.store.commit({state.PROGRESS: pack(state.Progress(window_hours=window_hours))})
    news.publish(records(FLOOD), records(article("new", time=START + 200 * HOUR)))
    news.release(1)
    assert len(news.listed()) == kept
    assert len(news.listed(text="floods")) == kept - 1
