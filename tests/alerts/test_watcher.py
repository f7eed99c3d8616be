from datetime import timedelta

import pytest
from msgspec.structs import replace

from newsvec.alerts.digests import Digests
from newsvec.alerts.followed import FollowedStories
from newsvec.alerts.watcher import Watcher
from newsvec.models.match import Burst, Story
from newsvec.streams.slot import SLOT_LENGTH, Batch
from newsvec.streams.storage.folder import write_folder
from newsvec.streams.storage.state.alerts import FOLLOWED, OUTBOX, Message
from newsvec.streams.storage.store import load
from tests.support.alerts import watchlists
from tests.support.news import START, article

WATCH = '[[watch]]\nname = "ExMo"\nnotify = "json://127.0.0.1:9"\n'


def blank_story(number, saga):
    return Story(
        id=f"{number:016x}", saga=saga and f"{saga:016x}", headline="", articles=0, reprints=0,
        sources=0, first_seen=START, last_seen=START, closes_at=START, entities=(), places=(),
        countries=(), languages=(), tone=None,
    )  # fmt: skip


class Stream:
    """Stories that the test forms itself. The watcher is restored from the store for each batch."""

    def __init__(self, folder, store):
        self.store, self.lists = store, watchlists(folder, WATCH)
        self.time, self.number, self.sites, self.stories = START, 0, 0, {}

    def report(self, story, about, others=0, saga=None, bursts=False, article_fields=None, **batch):
        state = self.stories.setdefault(story, blank_story(story, saga))
        originals = []
        for title in ["ExMo recalls cars"] * about + ["Roads close"] * others:
            self.sites += 1
            each = article(title, f"s{self.sites}.example", self.time, **article_fields or {})
            state.sources += 1
            originals.append((each, title, story))
        return self.step(originals, [state], bursts, **batch)

    def merge(self, part, whole):
        self.stories[part].merged_into = self.stories[whole].id
        self.stories[whole].sources += self.stories[part].sources
        return self.step([], [self.stories[part], self.stories[whole]])

    def undo(self, part, whole):
        self.stories[part].merged_into = None
        self.stories[whole].sources -= self.stories[part].sources
        return self.step([], [self.stories[part], self.stories[whole]])

    def step(self, originals, stories, bursts=False, late=timedelta(), live=True):
        self.time, self.number = self.time + SLOT_LENGTH, self.number + 1
        now = self.time + late
        batch = Batch(
            origin="a", time=self.time, number=self.number, backfill=bool(late), live=live
        )
        burst = Burst(
            id="b", headline="", names=(), themes=(), stories=(), sources=9, expected=0,
            surprise=9, first_seen=self.time, last_seen=self.time,
        )  # fmt: skip
        found = [replace(burst, stories=(stories[0].id,))] if bursts else []
        followed = FollowedStories(self.store, self.stories.__contains__)
        watcher = Watcher(self.store, self.lists, followed, now)
        alerts = watcher.add(batch, originals, stories, found, now)
        self.store.commit(watcher.changes() | followed.changes(self.number))
        return [(alert.reason, alert.sources) for alert in alerts]

    def outbox(self):
        return [load(self.store, key, Message) for key in self.store.keys(OUTBOX)]


@pytest.fixture
def stream(tmp_path):
    with write_folder(tmp_path / "data") as folder:
        yield Stream(tmp_path, folder.store)


def test_a_story_alerts_once_as_new_and_then_only_on_a_jump(stream):
    alerts = [alert for _ in range(25) for alert in stream.report(1, 1)]
    assert alerts == [("new", 2), ("growing", 7), ("growing", 21)]
    assert len(stream.outbox()) == 3
    assert len(stream.store.keys(FOLLOWED)) == 1


def test_a_story_that_bursts_again_alerts_again_but_not_soon(stream):
    stream.report(1, 30)
    assert not stream.report(1, 5, bursts=True)
    stream.time += timedelta(days=1)
    assert not stream.report(1, 1)
    assert stream.report(1, 9, bursts=True) == [("growing", 45)]


def test_a_story_that_a_few_of_its_sources_tie_to_the_name_is_not_about_it(stream):
    assert not stream.report(1, 3, others=12)
    assert not stream.report(2, 1, others=1)
    assert stream.report(3, 3, others=3) == [("new", 6)]


def test_one_of_the_articles_must_pass_each_filter(stream, tmp_path):
    stream.lists = watchlists(tmp_path, WATCH + 'any = "ExMo"\ncountry = "France"')
    assert not stream.report(1, 2)
    assert stream.report(1, 1, article_fields={"countries": ("FR",)}) == [("new", 3)]


@pytest.mark.parametrize(("part", "whole"), [(1, 2), (2, 1)])
@pytest.mark.parametrize(("about", "others"), [(1, 0), (0, 1), (6, 0)])
def test_a_merge_and_its_undoing_repeat_nothing(stream, part, whole, about, others):
    assert stream.report(1, 3) == [("new", 3)]
    stream.report(2, about, others)
    assert not stream.merge(part, whole) + stream.report(whole, 1)
    assert not stream.undo(part, whole) + stream.report(part, 2) + stream.report(whole, 2)


def test_two_lone_reports_alert_when_they_merge(stream):
    assert not stream.report(1, 1) + stream.report(2, 1)
    assert stream.merge(1, 2) == [("new", 2)]


def test_after_three_stories_of_a_saga_each_needs_twice_the_sources_for_a_day(stream):
    alerts = [alert for story in range(1, 40) for alert in stream.report(story, 4, saga=1)]
    assert alerts == [("new", 4)] * 4
    assert stream.report(50, 2) == [("new", 2)]
    assert stream.report(39, 4) == [("new", 8)]
    stream.time += timedelta(days=1)
    assert stream.report(51, 2, saga=1) == [("new", 2)]


def test_replays_and_backfills_are_not_sent_but_the_news_of_an_outage_is(stream):
    hours = timedelta(hours=3)
    assert stream.report(1, 2, late=hours) + stream.report(2, 2, live=False) == [("new", 2)] * 2
    stream.time += 2 * hours
    assert stream.report(3, 2, late=10 * hours)
    assert not stream.outbox()
    assert stream.report(4, 2, late=hours)
    assert len(stream.outbox()) == 1


def test_stories_that_leave_the_window_leave_the_store(stream):
    stream.report(1, 2)
    stream.stories.clear()
    stream.time, stream.number = stream.time + timedelta(days=4), 95
    stream.step([], [])
    assert not stream.store.keys(FOLLOWED)


def test_a_digest_comes_once_at_its_local_hour_with_the_stories_that_were_held_back(
    stream, tmp_path
):
    settings = 'instant = false\ndigest = "08:00"\ntimezone = "Asia/Tokyo"'  # 23:00 UTC
    stream.lists = watchlists(tmp_path, WATCH + settings)

    def queued(**after):
        Digests(stream.store).queue(
            stream.lists.current().watches.values(), START + timedelta(**after)
        )
        return stream.outbox()

    assert not queued()
    time = stream.time
    for story, sources in enumerate((3, 5, 4, 2), 1):
        stream.time = time
        assert bool(stream.report(story, sources, saga=1)) == (story < 4)
    assert not queued(minutes=59)
    [digest] = queued(minutes=60)
    assert digest.title == "ExMo: digest of 3 March"
    assert [line for line in digest.body.split("\n") if "ExMo" in line] == [
        f"{sources} sources: ExMo recalls cars" for sources in (5, 4, 3, 2)
    ]
    assert queued(minutes=61) == queued(days=1, hours=2) == [digest]
