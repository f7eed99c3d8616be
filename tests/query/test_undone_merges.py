"""What the readers of `stories` make of a merge that is undone, from made-up records."""

from contextlib import contextmanager

import pandas as pd
import pytest
from msgspec import msgpack
from msgspec.structs import replace

from newsvec.models.matching.stories import StoryState
from newsvec.query.export import export_articles
from newsvec.query.history import History
from newsvec.query.indexes import WindowStories
from newsvec.query.news import News
from newsvec.query.rebuild import Migration
from newsvec.streams.records import SlotRecord
from newsvec.streams.slot import SLOT_LENGTH
from newsvec.streams.storage import state
from newsvec.streams.storage.folder import read_folder, write_folder
from newsvec.streams.storage.state.matcher import read_segments, segment_firsts, segment_key
from newsvec.streams.storage.store import pack
from newsvec.streams.subscriber import subscribe
from tests.support.catalog import ENVELOPE, records, story
from tests.support.news import START, article, publish, slot

LARGE = article("Riots spread")
SMALL = article("Visit put off", "two.example", persons=("Orla Venn",))
MERGE = [
    story(SMALL, 2, merged_into=LARGE),
    replace(story(LARGE, 2, sources=4), entities=("Orla Venn",)),
]
UNDO = [story(LARGE, 3, sources=3), story(SMALL, 3)]

histories = pytest.mark.parametrize(
    ("changes", "home"),
    [
        (MERGE, LARGE),
        (MERGE + UNDO, SMALL),
        (MERGE + UNDO + MERGE[:1], SMALL),
        (UNDO, SMALL),
        ([*MERGE, *UNDO, story(SMALL, 4, merged_into=LARGE)], LARGE),
    ],
    ids=["merged", "undone", "an old revision again", "compacted", "merged again"],
)


@contextmanager
def archived(path, changes):
    with write_folder(path) as folder:
        for batch in (records(LARGE), records(SMALL), {"stories": changes}):
            folder.topics.publish(batch)
        offsets = {topic: folder.topics.end(topic) for topic in records(LARGE)}
        whole = {"status": "complete", "counts": {"articles": 2}, "offsets": offsets, "model": ""}
        end = SlotRecord(id="files/1", revision=1, feed="files", slot=START, **whole, **ENVELOPE)
        folder.topics.publish({"slots": [end]})
        folder.store.commit({state.PROGRESS: pack(state.Progress(window_hours=72))})
    with read_folder(path) as folder:
        yield folder


@histories
def test_the_leading_stories_are_those_that_stand(tmp_path, changes, home):
    with archived(tmp_path, changes) as folder:
        assert {each.id for each in WindowStories(History(folder)).largest(5)} == {
            LARGE.id,
            home.id,
        }


@histories
def test_a_name_goes_with_the_story_that_has_its_article(tmp_path, changes, home):
    with archived(tmp_path, changes) as folder:
        assert [each.id for each in News(folder).entity("Orla Venn").stories] == [home.id]


@histories
def test_an_export_names_the_story_that_has_each_article(tmp_path, changes, home):
    publish(tmp_path, [slot(LARGE, SMALL)])
    assert len(list(subscribe("stories", data=tmp_path, follow=False))) == 2
    with write_folder(tmp_path) as folder:
        folder.topics.publish({"stories": changes})
        export_articles(folder.topics, tmp_path / "out.parquet", lambda *_: None)
    assert list(pd.read_parquet(tmp_path / "out.parquet")["story"]) == [LARGE.id, home.id]


def migrated_centroids(path, *changes):
    """Migrate a window of three batches with made-up stories. Return each batch's centroids."""
    with write_folder(path) as folder:
        segments = list(read_segments(folder.store, segment_firsts(folder.store)))
        for segment, named, changed in zip(segments, ([1, 1, 2, 2], 1, 1), changes, strict=True):
            segment.rows = replace(segment.rows, stories=segment.rows.stories.copy())
            segment.rows.stories[:] = named
            segment.stories = {each.id: msgpack.encode(each) for each in changed}
            folder.store.commit({segment_key(segment.first): pack(segment)})
        return [
            {id: msgpack.decode(each, type=StoryState).centroid for id, each in s.stories.items()}
            for s in Migration(folder).segments()
        ]


def test_a_migration_gives_parted_stories_the_centroids_of_their_own_articles(tmp_path):
    def sized(id, articles, **more):
        return StoryState(id, 0, 0, articles, **more)

    titles = ("Riots spread", "Curfew set"), ("Visit put off", "Envoy stays home")
    later = [article(t, time=START + n * SLOT_LENGTH) for n, t in ((1, "Army called"), (2, "Calm"))]
    publish(tmp_path, [slot(*map(article, titles[0] + titles[1])), *map(slot, later)])
    first, last = [sized(1, 2), sized(2, 2)], [sized(1, 4), sized(2, 2)]
    never = migrated_centroids(tmp_path, first, [sized(1, 3)], last)
    undone = migrated_centroids(tmp_path, first, [sized(1, 5), sized(2, 2, merged_into=1)], last)
    assert undone[1][1] != never[1][1]
    assert not undone[1][2]
    assert undone[2] == never[2]
    assert all(undone[2].values())
