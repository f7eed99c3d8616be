import shutil
from datetime import timedelta
from functools import partial

import pytest

from newsvec.errors import InputError, NotFoundError
from newsvec.query import indexes
from newsvec.query.cache import Cache
from newsvec.query.entities import look_up
from newsvec.query.history import History
from newsvec.query.indexes import WindowStories
from newsvec.query.news import News
from newsvec.settings import ClusterSettings, FolderSettings
from newsvec.streams.records import RemovalRecord, SlotRecord
from newsvec.streams.slot import SLOT_LENGTH
from newsvec.streams.storage import state
from newsvec.streams.storage.connection import connect
from newsvec.streams.storage.folder import write_folder
from newsvec.streams.storage.store import pack
from tests.support.catalog import ENVELOPE, records, story
from tests.support.insights import BREAKS_AT, CAST, is_the_wave, news_with_a_burst, reports
from tests.support.news import START, article, generated_slots, publish, published, slot

SLOTS = news_with_a_burst()


def opened(path):
    return connect(FolderSettings(data=path), ClusterSettings())


def entity(connection, name):
    return News(connection).entity(name)


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    path = tmp_path_factory.mktemp("insights")
    publish(path, SLOTS)
    return path


@pytest.fixture
def connection(data):
    with opened(data) as connection:
        yield connection


@pytest.fixture
def copy(data, tmp_path):
    return shutil.copytree(data, tmp_path / "copy", ignore=shutil.ignore_patterns("insights"))


def test_bursts_are_counted_in_their_slot_and_restarts_change_nothing(data, tmp_path):
    bursts = published(data, "bursts")
    assert [each["revision"] for each in bursts if is_the_wave(each["headline"])] == [10, 11]
    assert sum(record["counts"]["bursts"] for record in published(data, "slots")) == len(bursts)
    for end in (6, 9, 10, 11):
        publish(tmp_path, SLOTS[:end])
    assert published(tmp_path, "bursts") == published(data, "bursts")


def test_a_trend_is_active_then_earlier_then_gone(copy):
    seen = []
    for hours in (0.5, 3, 30):
        publish(copy, [slot(article("Calm", time=BREAKS_AT + timedelta(hours=hours)))])
        with opened(copy) as connection:
            trends = News(connection).trends().bursts
        seen.append([(t.active, t.revision) for t in trends if is_the_wave(t.headline)])
    assert seen == [[(True, 11)], [(False, 11)], []]


def test_an_entity_has_neighbours_by_period_their_changes_and_its_stories(connection):
    found = entity(connection, "  orla   VENN ")
    now, before = found.periods
    assert (found.name, now.period, before.period) == ("Orla Venn", "2026-03-03", "2026-03-02")
    assert (now.articles, before.articles) == (80, 6)
    assert now.read == sum(len(each.articles) for each in SLOTS[8:])
    assert set(now.gained) == {each.name for each in now.neighbours}
    assert set(now.gained) == {"Tomas Quill", "Marrowby Coastguard", "Marrowby"}
    assert now.lost == ["Ines Dray"]
    assert "Marrowby" in found.stories[0].headline
    assert all("Orla Venn" in each.entities for each in found.stories)


@pytest.mark.parametrize(("before", "after"), [(40, 8), (8, 40)])
def test_a_name_that_most_articles_have_in_both_periods_is_neither_lost_nor_new(
    tmp_path, before, after
):
    """One site's few articles make no neighbour steady, which is no sign that it has gone."""

    def day(count, time):
        sites = [f"site{n * (count > 8)}.example" for n in range(count)]
        own = [
            article(
                f"Report {time:%d}x{n}", site, time, persons=("Orla Venn", "Ines Dray")[: n + 1]
            )
            for n, site in enumerate(sites)
        ]
        return slot(*own, *reports(60, time, "other", "Calm returns to Dunmere"))

    publish(tmp_path, [day(before, START), day(after, START + timedelta(days=1))])
    with opened(tmp_path) as connection:
        now, then = entity(connection, "Orla Venn").periods
    assert {len(now.neighbours), len(then.neighbours)} == {0, 1}
    assert (now.lost, now.gained) == ([], [])


def test_a_story_is_a_names_when_any_of_its_articles_has_it_even_through_a_merge(tmp_path):
    first, other = article("Riots spread"), article("A fifth night", "two.example")
    naming = article("Visit put off", "three.example", persons=("Orla Venn",))
    batches = records(first), records(other, naming), records(article("Calm"))
    added = {topic: [r for batch in batches for r in batch[topic]] for topic in batches[0]}
    added["stories"] += [story(first, 2, sources=3), story(other, 2, merged_into=first)]
    with write_folder(tmp_path) as folder:
        folder.topics.publish(added)
        offsets = {topic: folder.topics.end(topic) for topic in added}
        whole = {"status": "complete", "counts": {"articles": 4}, "offsets": offsets, "model": ""}
        end = SlotRecord(id="files/1", revision=1, feed="files", slot=START, **whole, **ENVELOPE)
        folder.topics.publish({"slots": [end]})
        folder.store.commit({state.PROGRESS: pack(state.Progress(window_hours=72))})
    with opened(tmp_path) as connection:
        assert [each.id for each in entity(connection, "Orla Venn").stories] == [first.id]


def test_a_name_that_no_article_has_gets_suggestions(connection):
    found = entity(connection, "Orla Ven")
    assert (found.found, found.suggestions[0]) == (False, "Orla Venn")
    with pytest.raises(InputError, match="Give a name"):
        entity(connection, " ")


@pytest.mark.parametrize("name", ["Émile Ångström", 'Al "Ace" O\\Neil', "Иван Петров", "東京"])
def test_a_name_is_found_in_any_script_and_case(tmp_path, name):
    publish(tmp_path, [slot(*reports(3, persons=(name,)))])
    with opened(tmp_path) as connection:
        assert entity(connection, name.upper()).periods[0].articles == 3


def test_topics_have_shares_over_time_entities_and_stories(connection):
    found = News(connection).topics()
    [wave] = [topic for topic in found.topics if "Tomas Quill" in topic.entities]
    assert (found.start, found.step_minutes, len(wave.shares)) == (START, 15, 11)
    assert max(wave.shares[3:9]) < 0.15 < 0.35 < min(wave.shares[9:])
    assert "Marrowby" in wave.stories[0].headline
    assert 0.8 < sum(topic.share for topic in found.topics) <= 1.001


def test_all_of_a_topics_stories_can_be_paged_through_and_are_its_region_of_the_map(connection):
    news = News(connection)
    topic = max(news.topics().topics, key=lambda each: each.story_count)
    first, rest = news.topic_stories(topic.id, 10), news.topic_stories(topic.id, 1000, 10)
    assert (first.stories, first.next, rest.next) == (topic.stories, 10, None)
    drawn = news.map()
    [number] = [n for n, region in enumerate(drawn.regions) if region.topic == topic.id]
    assert (drawn.regions[number].label, drawn.regions[number].stories) == (
        topic.label,
        topic.story_count,
    )
    on_map = {point.id for point in drawn.stories if point.region == number}
    assert on_map == {each.id for each in first.stories + rest.stories}
    with pytest.raises(NotFoundError):
        news.topic_stories(999)


@pytest.mark.parametrize(
    "articles",
    [
        [],
        reports(1),
        [article("", f"{n}.example") for n in range(30)],
        [article("Wave", f"{n}.example") for n in range(9)],
        [article("Wave" * (n < 3), f"{n}.example") for n in range(12)],
    ],
    ids=["none", "one", "blank", "one word", "mostly blank"],
)
def test_scant_news_gives_an_answer_and_no_error(tmp_path, articles):
    publish(tmp_path, [slot(*articles)])
    with opened(tmp_path) as connection:
        assert len(News(connection).topics().topics) <= 1
        drawn = News(connection).map()
        assert all(abs(point.x) + abs(point.y) < 1e6 for point in drawn.stories)
        assert not News(connection).trends().has_history
        assert entity(connection, "Orla Venn").suggestions == []


def test_a_result_is_made_again_only_for_new_slots_and_goes_on_from_the_last(copy):
    def ask(stale_seconds=0, key=""):
        with opened(copy) as connection:
            cache = Cache(copy / "cache", connection.store, stale_seconds)
            return cache.get("count", int, lambda before: (before or 0) + 1, key)

    assert [ask(), ask()] == [1, 1]
    publish(copy, [slot(*reports(1, BREAKS_AT + 2 * SLOT_LENGTH, **CAST))])
    assert [ask(stale_seconds=3600), ask(), ask()] == [1, 2, 2]
    assert ask(key="another") == 1
    [file] = (copy / "cache").iterdir()
    file.write_bytes(b"damaged")
    assert ask() == 1
    shutil.rmtree(copy / "cache")
    (copy / "cache").touch()  # so that nothing can be written there
    assert ask() == 1


def test_a_map_is_never_drawn_from_topics_that_are_out_of_date(copy):
    with opened(copy) as connection, (news := News(connection)).following():
        before = news.topics()
        publish(copy, [slot(*reports(1, BREAKS_AT + 2 * SLOT_LENGTH, **CAST))])
        assert news.topics().as_of == before.as_of
        assert news.map().as_of == News(connection).topics().as_of > before.as_of


def test_the_window_is_read_by_stream_time_whatever_the_order_of_arrival(tmp_path):
    old, new, newest = generated_slots(3, size=10, step=timedelta(hours=50))
    publish(tmp_path, [new, old, newest])
    with opened(tmp_path) as connection:
        window = History(connection).window()
    assert [batch.slot for batch in window] == [newest.time, new.time]


def test_what_retention_has_removed_is_passed_over(copy):
    with write_folder(copy) as folder:
        first_slots = sum(len(each.articles) for each in SLOTS[:9])
        folder.database.query(
            "DELETE FROM pages WHERE topic = 'articles' AND end <= ?", first_slots
        )
    with opened(copy) as connection:
        assert [each.articles for each in entity(connection, "Orla Venn").periods] == [80, 0]


def test_leading_stories_are_the_largest_as_they_now_stand(data, connection):
    latest = {record["id"]: record for record in published(data, "stories")}
    sizes = sorted((r["sources"] for r in latest.values() if not r["merged_into"]), reverse=True)
    assert [story.sources for story in WindowStories(History(connection)).largest(5)] == sizes[:5]


@pytest.mark.parametrize("least", [40, 6000])
def test_a_sample_is_the_lowest_ids_and_any_other_article_can_be_added(copy, monkeypatch, least):
    monkeypatch.setattr(indexes, "_LEAST_SAMPLE", least)
    times = dict(sorted((each.id, each.time) for slot in SLOTS for each in slot.articles))
    ids = list(times)
    with opened(copy) as connection:
        history = History(connection, Cache(copy / "cache", connection.store))
        for id in ids[-2:]:  # the second is in no part that the first left in the cache
            sample, others = indexes.read_sample(history, 20, also={id: times[id]})
            assert [each.id for each in sample + others] == [*ids[:20], id]


def test_an_index_is_made_again_when_a_removal_is_published(copy):
    """In a cluster, a removal reaches the topic some time after the stored state."""
    gone = next(each for each in SLOTS[-1].articles if "Orla Venn" in each.persons)
    with opened(copy) as connection:
        history = partial(History, connection, Cache(copy / "cache", connection.store))
        assert look_up(history(), "Orla Venn").periods[0].articles == 80
        with write_folder(copy) as folder:
            removal = RemovalRecord(id=gone.id, page=gone.id, revision=12, **ENVELOPE)
            folder.topics.publish({"removals": [removal]})
        assert look_up(history(), "Orla Venn").periods[0].articles == 79


def test_names_are_indexed_once_and_new_slots_are_added(copy, monkeypatch):
    monkeypatch.setattr(indexes, "_BATCHES_A_PART", 4)
    with opened(copy) as connection:
        entity(connection, "Orla Venn")
        publish(copy, [slot(*reports(3, BREAKS_AT + 2 * SLOT_LENGTH, **CAST))])
        with write_folder(copy) as folder:  # the first part can no longer be made
            folder.database.query("DELETE FROM pages WHERE topic = 'articles' AND start = 0")
        assert [each.articles for each in entity(connection, "Orla Venn").periods] == [83, 6]
