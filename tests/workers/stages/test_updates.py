"""A known URL that comes with a new headline."""

from datetime import timedelta

import numpy as np
import pyarrow.parquet as pq
import pytest
from msgspec.structs import replace

import newsvec
from newsvec.query.export import export_articles
from newsvec.settings import PipelineSettings
from newsvec.streams.slot import IngestTime
from newsvec.streams.storage import state
from newsvec.streams.storage.folder import read_folder, write_folder
from newsvec.streams.storage.state.seen import SeenIds
from newsvec.streams.storage.store import EmptyStore
from newsvec.workers.stages.ingest import Ingest
from tests.support.news import START, article, everything, publish, published, slot

FIRST = article("Two hurt in fire at Valdoria quay")
UPDATE = replace(
    FIRST,
    title="Fourteen dead as fuel depot explodes at Valdoria quay",
    time=START + timedelta(hours=3),
)
LATER = START + timedelta(hours=4)
COPIES = article(FIRST.title, "two.example", LATER), article(UPDATE.title, "three.example", LATER)
SLOTS = slot(FIRST), slot(UPDATE), slot(*COPIES)


def admitted(*slots, store=None):
    ingest = Ingest(store or EmptyStore(), PipelineSettings(), lambda: START)
    batches = filter(None, (ingest.admit(each) for each in slots))
    return [(each.title, each.revision) for batch in batches for each in batch.articles]


def test_only_a_headline_that_the_url_never_had_is_an_update():
    others = [replace(FIRST, title=title) for title in (f"“{FIRST.title.upper()}”", "")]
    slots = map(slot, (FIRST, *others, UPDATE, FIRST, UPDATE))
    assert admitted(*slots) == [(FIRST.title, 0), (UPDATE.title, 2)]


@pytest.mark.parametrize("both", [(FIRST, UPDATE), (UPDATE, FIRST)])
def test_one_slot_publishes_only_its_latest_headline(both):
    assert admitted(slot(*both), slot(*both)) == [(UPDATE.title, 0)]


def test_an_id_with_no_headline_on_record_is_not_published_again(tmp_path):
    with write_folder(tmp_path) as folder:
        seen = SeenIds(folder.store, state.SEEN)
        seen.add(np.array([int(FIRST.id, 16)], np.uint64), IngestTime("files", 0, 0), 1)
        folder.store.commit(seen.changes())
        assert admitted(slot(FIRST), slot(UPDATE), store=folder.store) == []


@pytest.fixture(scope="module")
def updated(tmp_path_factory):
    path = tmp_path_factory.mktemp("updates")
    publish(path, SLOTS)
    return path


@pytest.mark.parametrize("topic", ["articles", "vectors", "matches"])
def test_subscribers_see_the_update(updated, topic):
    records = newsvec.subscribe(topic, data=updated, follow=False)
    assert [record.revision for record in records if record.id == FIRST.id] == [0, 2]


def test_the_story_takes_the_headline_and_counts_the_article_once(updated):
    stories = [(s["id"], s["headline"], s["articles"]) for s in published(updated, "stories")]
    assert stories[:2] == [(FIRST.id, FIRST.title, 1), (FIRST.id, UPDATE.title, 1)]


def test_a_copy_of_either_headline_is_a_reprint_that_matches_the_article_once(updated):
    for copy in published(updated, "matches")[2:]:
        assert (copy["story"], copy["reprint"]) == (FIRST.id, True)
        assert [match["id"] for match in copy["matches"]].count(FIRST.id) == 1


def test_the_same_input_again_changes_nothing(updated):
    before = everything(updated)
    publish(updated, SLOTS)
    assert everything(updated) == before


def test_an_export_has_the_last_revision_alone(updated, tmp_path):
    with read_folder(updated) as folder:
        export_articles(folder.topics, tmp_path / "all.parquet", lambda *_: None)
    rows = pq.read_table(tmp_path / "all.parquet").to_pylist()
    assert [(r["title"], r["time"]) for r in rows if r["id"] == FIRST.id] == [
        (UPDATE.title, UPDATE.time)
    ]
