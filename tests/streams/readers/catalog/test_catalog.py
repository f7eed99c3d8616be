import threading
from contextlib import closing
from datetime import timedelta
from itertools import permutations
from random import Random

import pytest
from msgspec.structs import asdict

from newsvec.models.match import Evidence, Match
from newsvec.streams.readers.catalog import Catalog, Filters, articles, pruning, stories
from newsvec.streams.readers.catalog import catalog as follower
from newsvec.streams.readers.catalog.intake import INTAKE
from newsvec.streams.readers.catalog.profile import profile
from newsvec.streams.readers.catalog.slots import recent_slots
from newsvec.streams.records import (
    ArticleRecord,
    EventRecord,
    MatchesRecord,
    SlotRecord,
    StoryRecord,
)
from newsvec.streams.slot import SLOT_LENGTH
from newsvec.streams.storage.folder import write_folder
from newsvec.streams.storage.topics.kafka import KafkaTopics
from tests.support.catalog import catch_up
from tests.support.news import START, article

HOUR = timedelta(hours=1)
ENVELOPE = {"published_at": START + 30 * 24 * HOUR, "backfill": True}


def story(first, revision=1, sources=1, last_seen=None, merged_into=None):
    return StoryRecord(
        id=first.id,
        headline=first.title,
        articles=sources,
        reprints=0,
        sources=sources,
        first_seen=first.time,
        last_seen=last_seen or first.time,
        closes_at=first.time + 72 * HOUR,
        **dict.fromkeys(("entities", "places", "countries", "languages"), ()),
        tone=None,
        merged_into=merged_into and merged_into.id,
        revision=revision,
        **ENVELOPE,
    )


def placed(one, first, like=None, kind="same-event"):
    return MatchesRecord(
        **{name: getattr(one, name) for name in ("id", "url", "title", "source", "time")},
        story=first.id,
        reprint=kind == "reprint",
        matches=[Match(like.id, like.url, 0.9, kind, Evidence(("Ada",), (), ()))] if like else [],
        **ENVELOPE,
    )


def records(*group, **standing):
    """What the pipeline would publish for articles of one story."""
    return {
        "articles": [ArticleRecord(**asdict(one), **ENVELOPE) for one in group],
        "matches": [placed(one, group[0]) for one in group],
        "stories": [story(group[0], **standing)],
    }


class Deployment:
    def __init__(self, path, topics):
        self.path, self.topics = path, topics
        self.catalog = Catalog(path, topics)

    def publish(self, *batches):
        for batch in batches:
            for topic, some in batch.items():
                self.topics.append(topic, some)
        catch_up(self.catalog)

    def ask(self, query, *arguments):
        with self.catalog.reading() as db:
            return query(db, *arguments)

    def listed(self, sort="largest", **filters):
        page, _ = self.ask(stories.list_stories, Filters(**filters), sort, 100)
        return [card.headline for card in page]

    def restart(self):
        self.catalog.close()
        self.catalog = Catalog(self.path, self.topics)


@pytest.fixture
def news(tmp_path):
    with write_folder(tmp_path) as folder:
        deployment = Deployment(tmp_path / "catalog", folder.topics)
        yield deployment
        deployment.catalog.close()


FLOOD = article("Floods close Zürich", persons=("Ada Ng",), themes=("FLOOD",), language="eng")
CRUE = article("Crue", "deux.fr", locations=("Kano, Kano, Nigeria",), countries=("NI",))
VOTE = article("東京都知事選挙の結果", "three.example", themes=("ELECTION",), language="jpn")
RAIN = article("मुंबई में बारिश", "four.example", language="hin")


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


@pytest.mark.parametrize("order", [*permutations(("articles", "matches", "stories"))])
def test_topics_may_come_in_any_order_and_twice(news, order):
    batch = records(FLOOD, CRUE)
    for topic in (*order, *order):
        news.publish({topic: batch[topic]})
    [card], _ = news.ask(stories.list_stories, Filters("floods crue"), "rising", 10)
    assert card.coverage.counts == [2]


def test_an_old_revision_does_not_undo_a_new_one(news):
    news.publish(records(FLOOD, revision=5, sources=9), records(FLOOD, revision=4, sources=2))
    assert news.ask(stories.cards, [FLOOD.id])[FLOOD.id].sources == 9


@pytest.mark.parametrize("order", [*permutations(range(3))])
def test_merges_are_followed_whatever_their_order(news, order):
    news.publish(records(FLOOD), records(CRUE), records(VOTE))
    steps = [
        {"stories": [story(VOTE, 2, merged_into=CRUE)]},
        {"stories": [story(CRUE, 3, merged_into=FLOOD)]},
        {"articles": records(RAIN)["articles"], "matches": [placed(RAIN, VOTE)]},
    ]
    for step in order:
        news.publish(steps[step])
    assert news.listed() == news.listed(text="選挙 बारिश crue") == [FLOOD.title]
    assert news.ask(stories.current_id, VOTE.id) == FLOOD.id
    assert news.ask(articles.reports, FLOOD.id, 10)[1] == 4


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
        page, cursor = news.ask(stories.list_stories, Filters(), sort, 3, cursor)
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
    page, _ = news.ask(articles.reports, FLOOD.id, 10)
    folded = [(report.id, [copy.id for copy in report.reprints]) for report in page]
    assert folded == [(FLOOD.id, [b.id, a.id]), (CRUE.id, []), (lost.id, [])]
    assert page[1].match == batch["matches"][3].matches[0]


def test_a_profile_counts_late_mentions_and_tells_who_was_first(news):
    early = article("Early", "first.co.uk", START - HOUR, events=(7,))
    event = {"id": 7, "time": START, **ENVELOPE}
    late = EventRecord(**event, revision=2, mentions=(CRUE.id, early.id))
    events = [EventRecord(**event, revision=1, action="042"), late]
    news.publish(records(FLOOD, CRUE, early), {"events": events})
    summary, [(found, mentions)] = news.ask(profile, FLOOD.id)
    assert (found.action, mentions) == ("042", 2)
    assert summary.first[0].source == "first.co.uk"
    assert [count.value for count in summary.published_in] == ["GB", "FR"]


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


def test_it_levels_off_and_a_wrong_date_does_not_empty_it(news, monkeypatch):
    monkeypatch.setattr(pruning, "WITNESSES", 2)
    sizes = []
    for day in range(12):
        time = START + day * 24 * HOUR
        news.publish(*(records(article(f"day {day} {n}", time=time)) for n in range(2)))
        tables = ("articles", "members", "stories", "filed", "changes", "unfiled")
        with news.catalog.reading() as db:
            sizes.append([db.execute(f"SELECT count(*) FROM {t}").fetchone()[0] for t in tables])
    assert sizes[4] == sizes[-1] == [8, 8, 8, 8, 8, 0]
    indexed = "SELECT count(*) FROM terms('day')"
    assert news.ask(lambda db: db.execute(indexed).fetchone()) == (8,)
    news.publish(records(article("typo", time=START + 200 * 24 * HOUR)))
    assert len(news.listed()) == 9


def test_it_levels_off_during_a_backfill_of_older_news(news, monkeypatch):
    monkeypatch.setattr(pruning, "WITNESSES", 1)
    monkeypatch.setattr(follower, "_PRUNE_EVERY_RECORDS", 9)  # those of three articles
    news.publish(records(article("new", time=START + 500 * HOUR)))
    sizes = []
    for n in range(9):
        news.publish(records(article(f"old {n}", time=START + n * HOUR)))
        sizes += news.ask(lambda db: db.execute("SELECT count(*) FROM articles").fetchone())
    assert sizes == [2, 3, 1] * 3
    assert news.listed() == ["new"]


def test_stories_are_pruned_even_when_no_articles_are_published(news, monkeypatch):
    monkeypatch.setattr(pruning, "WITNESSES", 1)
    news.publish({"stories": [story(FLOOD), story(article("new", time=START + 99 * HOUR))]})
    assert news.listed() == ["new"]


def test_a_story_that_goes_on_forgets_only_its_oldest_articles(news, monkeypatch):
    monkeypatch.setattr(pruning, "WITNESSES", 1)
    days = [article(f"saga part{n}", time=START + n * 24 * HOUR) for n in range(12)]
    for n, day in enumerate(days):
        change = [story(days[0], n, last_seen=day.time)]
        news.publish(records(day) | {"matches": [placed(day, days[0])], "stories": change})
    found = [n for n in range(12) if news.listed(text=f"saga part{n}")]
    assert found == list(range(4, 12))
    assert news.ask(articles.reports, days[0].id, 99)[1] == 8


def test_the_index_stays_right_as_stories_grow_over_many_steps(news):
    random, firsts = Random(0), [article(f"story{n}") for n in range(12)]
    news.publish(*map(records, firsts))
    told = {word: set() for word in ("ant", "bee", "cod", "doe", "elk", "fox")}
    for step in range(80):
        first, word = random.choice(firsts), random.choice(list(told))
        one = article(f"{word} {step}")
        news.publish({"articles": records(one)["articles"], "matches": [placed(one, first)]})
        told[word].add(first.title)
    for a, b in permutations(told, 2):
        assert set(news.listed(text=f"{a} {b}")) == told[a] & told[b]


def test_a_restart_goes_on_where_it_stopped(news):
    news.publish(records(FLOOD))
    build, (change, _) = news.catalog.build, news.ask(stories.last_change)
    news.restart()
    news.publish(records(VOTE))
    assert news.catalog.build == build
    assert [c.story.id for c in news.ask(stories.changes, Filters(), change, 9)] == [VOTE.id]


def test_two_processes_may_share_it(news):
    with closing(Catalog(news.path, news.topics)) as other:
        news.publish(records(FLOOD))
        before = news.ask(stories.last_change)
        catch_up(other)
        assert other.version == 1
    assert news.ask(stories.last_change) == before


def test_a_damaged_file_is_rebuilt_and_another_version_removed(news):
    news.publish(records(FLOOD))
    news.catalog.close()
    [file] = news.path.iterdir()
    file.write_bytes(b"not a database" * 100)
    (news.path / "v0.sqlite").touch()
    news.restart()
    news.publish()
    assert news.listed() == [FLOOD.title]
    assert not (news.path / "v0.sqlite").exists()


def test_it_is_rebuilt_when_the_topics_are_not_those_that_it_read(news, tmp_path):
    news.publish(records(FLOOD))
    with write_folder(tmp_path / "other") as other:
        news.topics = other.topics
        for topic, some in records(VOTE).items():
            other.topics.append(topic, some)
        news.restart()
        news.publish(records(RAIN, sources=2))
        assert news.listed() == [RAIN.title, VOTE.title]


@pytest.mark.services
@pytest.mark.slow
def test_it_follows_kafkas_partitions(cluster_settings, tmp_path, monkeypatch):
    monkeypatch.setattr(follower, "_RECORDS_A_STEP", 5)
    with closing(KafkaTopics(cluster_settings)) as topics:
        topics.admin.create(dict.fromkeys(INTAKE, (3, {})))
        news = Deployment(tmp_path, topics)
        with closing(news.catalog):
            news.publish(*(records(article(f"lone {n}")) for n in range(8)), records(FLOOD, CRUE))
            news.publish(records(VOTE), {"stories": [story(VOTE, 2, merged_into=FLOOD)]})
            assert len(news.listed()) == 9
            assert news.listed(text="crue 選挙") == [FLOOD.title]


def test_it_goes_on_past_removed_and_unreadable_records(news):
    news.publish(records(FLOOD))
    news.topics.append("stories", [story(CRUE)])
    news.topics.remove_before(float("inf"))
    news.publish({"stories": [{"id": 5}]}, records(VOTE))
    assert sorted(news.listed()) == [FLOOD.title, VOTE.title]


class Polls(threading.Event):
    """Stops `follow` after some actions, one at each of its pauses."""

    def __init__(self, *actions):
        super().__init__()
        self.actions = list(actions)

    def wait(self, timeout=None):
        (self.actions.pop(0) if self.actions else self.set)()


@pytest.mark.parametrize(("watched", "behind"), [(False, 1), (True, 0)])
def test_a_backfill_is_followed_only_while_someone_watches(news, monkeypatch, watched, behind):
    monkeypatch.setattr(follower, "_BULK_RECORDS", 1)
    monkeypatch.setattr(follower, "_QUIET_SECONDS", 3600)
    if watched:
        news.listed()
    news.catalog.follow(Polls(lambda: news.topics.append("stories", [story(FLOOD)])))
    assert news.catalog.behind == behind
