import pytest

from newsvec.query.catalog import articles, pruning
from newsvec.query.catalog import catalog as follower
from newsvec.streams.storage import state
from newsvec.streams.storage.store import pack
from tests.support.catalog import (
    FLOOD,
    HOUR,
    placed,
    records,
    story,
)
from tests.support.news import START, article


def test_it_levels_off_and_a_wrong_date_does_not_empty_it(news, monkeypatch):
    monkeypatch.setattr(pruning, "QUORUM", 2)
    sizes = []
    for day in range(12):
        time = START + day * 24 * HOUR
        news.publish(*(records(article(f"day {day} {n}", time=time)) for n in range(2)))
        tables = ("articles", "members", "stories", "postings", "changes", "pending")
        with news.catalog.reading() as db:
            sizes.append([db.execute(f"SELECT count(*) FROM {t}").fetchone()[0] for t in tables])
    assert sizes[4] == sizes[-1] == [8, 8, 8, 8, 8, 0]
    indexed = "SELECT count(*) FROM search_index('day')"
    assert news.ask(lambda db: db.execute(indexed).fetchone()) == (8,)
    news.publish(records(article("typo", time=START + 200 * 24 * HOUR)))
    assert len(news.listed()) == 9


def test_it_levels_off_during_a_backfill_of_older_news(news, monkeypatch):
    monkeypatch.setattr(pruning, "QUORUM", 1)
    monkeypatch.setattr(follower, "_PRUNE_EVERY_RECORDS", 9)  # those of three articles
    news.publish(records(article("new", time=START + 500 * HOUR)))
    sizes = []
    for n in range(9):
        news.publish(records(article(f"old {n}", time=START + n * HOUR)))
        sizes += news.ask(lambda db: db.execute("SELECT count(*) FROM articles").fetchone())
    assert sizes == [2, 3, 1] * 3
    assert news.listed() == ["new"]


def test_stories_are_pruned_even_when_no_articles_are_published(news, monkeypatch):
    monkeypatch.setattr(pruning, "QUORUM", 1)
    news.publish({"stories": [story(FLOOD), story(article("new", time=START + 99 * HOUR))]})
    assert news.listed() == ["new"]


def test_a_story_that_goes_on_forgets_only_its_oldest_articles(news, monkeypatch):
    monkeypatch.setattr(pruning, "QUORUM", 1)
    days = [article(f"saga part{n}", time=START + n * 24 * HOUR) for n in range(12)]
    for n, day in enumerate(days):
        change = [story(days[0], n, last_seen=day.time)]
        news.publish(records(day) | {"matches": [placed(day, days[0])], "stories": change})
    found = [n for n in range(12) if news.listed(text=f"saga part{n}")]
    assert found == list(range(4, 12))
    assert news.ask(articles.reports, days[0].id, 99).total == 8


@pytest.mark.parametrize(("window_hours", "kept"), [(24, 1), (240, 2)])
def test_what_can_still_be_matched_is_kept(news, monkeypatch, window_hours, kept):
    monkeypatch.setattr(pruning, "QUORUM", 1)
    news.store.commit({state.PROGRESS: pack(state.Progress(window_hours=window_hours))})
    news.publish(records(FLOOD), records(article("new", time=START + 200 * HOUR)))
    assert len(news.listed()) == kept
    assert len(news.listed(text="floods")) == kept - 1
