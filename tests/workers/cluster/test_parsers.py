"""Ingest gets the same slots with parsers as without, whatever becomes of them."""

import signal
from contextlib import closing
from threading import Event

import pytest

from newsvec.settings import SourceSettings
from newsvec.streams.inputs.gdelt.client import OutageError
from newsvec.streams.inputs.gdelt.download import TRIES, fetch_listing, fetch_slot
from newsvec.streams.inputs.gdelt.source import mirrors_of
from newsvec.streams.inputs.generated import World, serve, write_feed, write_slot
from newsvec.streams.ledger import ALL_TABLES
from newsvec.workers.cluster import downloads
from newsvec.workers.cluster.downloads import Parsers
from newsvec.workers.cluster.roles.parser import ParserWorker
from tests.support.cluster import Deployment, assert_same_as_folder, gauges
from tests.support.faulty_feed import FaultyFeed
from tests.support.news import START, newsvec
from tests.support.services import wait_until

pytestmark = pytest.mark.services

WORLD = World(seed=5, articles_per_slot=30)


@pytest.fixture
def feed(tmp_path):
    write_slot(WORLD, START, tmp_path / "slot", listed=False)
    with FaultyFeed() as feed:
        feed.publish({file.name: file for file in (tmp_path / "slot").iterdir()})
        yield feed


@pytest.fixture
def fetch(cluster, feed, monkeypatch):
    """Fetch the slot through a parser that is driven by hand. Say too if ingest had to do it."""
    monkeypatch.setattr(cluster.topics.admin, "count_workers", lambda _: 1)
    monkeypatch.setattr(downloads, "CLAIM_SECONDS", 1.0)
    by_ingest = []
    monkeypatch.setattr(downloads, "fetch_slot", lambda *a: by_ingest.append(a) or fetch_slot(*a))

    def fetch(parser_feed=feed.url):
        parser = ParserWorker(cluster, Event(), SourceSettings(feed=(parser_feed,)))
        with closing(mirrors_of(SourceSettings(feed=(feed.url,)))) as mirrors:
            checksums = fetch_listing(mirrors, "english").checksums
            arguments = mirrors, "english", START, ALL_TABLES, checksums, 0.0
            take_orders(cluster, parser, monkeypatch)
            download = Parsers(cluster).fetch_slot(*arguments)
            alone = fetch_slot(*arguments)
        assert (download.slot, repr(download.errors)) == (alone.slot, repr(alone.errors))
        assert not parser.failure
        return download, bool(by_ingest)

    return fetch


def take_orders(cluster, parser, monkeypatch):
    """Hand the parser each order as it is sent, after a foreign message."""

    def send(messages):
        for message in messages:
            assert parser.take(0, 0, b"poison")
            assert parser.take(0, 1, bytes(message.value))

    monkeypatch.setattr(cluster.topics, "send", send)


@pytest.mark.parametrize(
    ("files", "fault", "lacking"),
    [("none", "404", ()), ("*.mentions.*", "404", ("mentions",)), ("*.gkg.*", "html", ALL_TABLES)],
)
def test_a_parser_brings_what_there_is_of_a_slot(fetch, feed, files, fault, lacking):
    feed.fail(files, fault)
    download, by_ingest = fetch()
    assert (download.slot.lacking, by_ingest) == (lacking, False)


def test_an_outage_that_only_the_parser_meets_makes_no_hole(fetch, feed):
    feed.fail("*.gkg.*", "reset", times=TRIES[OutageError])
    download, by_ingest = fetch()
    assert (bool(download.slot.articles), by_ingest) == (True, True)


def test_a_parser_with_another_feed_is_not_used(fetch):
    with FaultyFeed() as other:
        download, by_ingest = fetch(other.url)
    assert (bool(download.slot.articles), by_ingest, other.requests) == (True, True, [])


def test_ingest_does_not_wait_for_ever_for_a_parser_that_took_the_ticket(fetch, monkeypatch):
    monkeypatch.setattr(downloads, "ANSWER_SECONDS", 0.5)
    monkeypatch.setattr(ParserWorker, "_carry_out", lambda *_: None)
    download, by_ingest = fetch()
    assert (bool(download.slot.articles), by_ingest) == (True, True)


@pytest.mark.slow
def test_parsers_share_a_backlog_and_ingest_goes_on_without_them(cluster_settings, tmp_path):
    def parsed(worker):
        return gauges(worker).get("newsvec_stage_seconds_count/parser", 0)

    def is_sharing(worker):
        return [len(event["partitions"]) for event in worker.events("active")][-1:] == [2]

    write_feed(WORLD, tmp_path / "feed", START, 4)
    with serve(tmp_path / "feed") as url, Deployment(cluster_settings, tmp_path) as deployment:
        parsers = [deployment.start("parser", "--feed", url) for _ in range(2)]
        deployment.start_all()
        wait_until(lambda: all(map(is_sharing, parsers)), "the parsers to share the partitions")
        following = ["--feed", url, "--since", START.isoformat()]
        deployment.start("ingest", *following, "--poll-seconds", 0.2)
        deployment.wait_for_batch(4)
        assert list(map(parsed, parsers)) == [2, 2]
        assert parsers[0].terminate() == 0
        parsers[1].process.send_signal(signal.SIGSTOP)
        write_feed(WORLD, tmp_path / "feed", START, 6)
        deployment.wait_for_batch(6)
        newsvec("run", *following, "--until-idle", "--port", 0, "--data", tmp_path / "alone")
        assert_same_as_folder(deployment.cluster, tmp_path / "alone")
