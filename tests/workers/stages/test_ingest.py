from datetime import timedelta

from msgspec.structs import replace

from newsvec.settings import PipelineSettings
from newsvec.streams.slot import Event, Mention, Reject
from newsvec.streams.storage.store import EmptyStore
from newsvec.workers.stages.ingest import Ingest, ingest_records
from tests.support.news import START, article, slot


def admitter(clock=lambda: START):
    ingest = Ingest(EmptyStore(), PipelineSettings(), clock)
    return lambda slot: ingest.admit(slot)


def test_a_url_is_admitted_once_within_a_slot_and_across_slots():
    admit, one, two = admitter(), article("One"), article("Two")
    assert admit(slot(one, one)).articles == [one]
    second = admit(slot(one, two))
    assert (second.articles, second.number) == ([two], 2)


def test_a_slot_with_nothing_new_makes_no_batch():
    admit, one = admitter(), article("One", events=(5, 6))
    whole = slot(
        one,
        events=[Event(id=5)],
        mentions=[Mention(5, "0" * 16, "https://other.example/")],
        rejects=[Reject(file="f", line=3, reason="short", text="x")],
    )
    assert len(admit(whole).mentions) == 1
    assert admit(whole) is None
    assert admit(slot(mentions=[Mention(n, one.id, one.url) for n in (6, 5)])) is None


def test_event_ids_that_come_after_their_article_become_mentions():
    admit, one = admitter(), article("One")
    admit(slot(one))
    late = admit(slot(replace(one, events=(5,))))
    records = ingest_records(late, START)
    assert not records["articles"]
    assert [(event.id, event.mentions) for event in records["events"]] == [(5, (one.id,))]


def test_no_passing_of_time_makes_it_forget_a_url():
    now = START
    admit, one = admitter(lambda: now), article("One")
    assert not admit(slot(one)).backfill
    now = START + timedelta(days=900)
    assert admit(slot(one)) is None
    assert admit(slot(article("Two"))).backfill
