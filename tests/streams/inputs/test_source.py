"""What a source can count on, shown with made-up ones."""

import doctest
from queue import SimpleQueue
from threading import Event

import pytest
from prometheus_client import REGISTRY

from newsvec.errors import InputError
from newsvec.query.status import read_status
from newsvec.settings import PipelineSettings
from newsvec.streams.inputs import source
from newsvec.streams.inputs.source import Health, SlotSource, Source
from newsvec.streams.storage.folder import read_folder, write_folder
from newsvec.workers import metrics
from newsvec.workers.local.runtime import LocalRuntime
from newsvec.workers.stages import utc_now
from tests.support.news import numbered, published


class Wire(Source):
    """Sends one slot at a time, and the next only once that is durable."""

    def __init__(self, data, slots):
        self.data, self.all = data, slots
        self.durable, self.answers = [], SimpleQueue()

    def restore(self, load):
        self.start = load("wire", int) or 0

    def slots(self, context):
        for sent, slot in enumerate(self.all[self.start :], self.start + 1):
            yield slot
            context.save("wire", sent)
            yield None
            assert self.answers.get(timeout=300) == 1
            self.durable.append([t for t in titles(self.data) if t.startswith("wire")])

    def acknowledge(self, count):
        self.answers.put(count)


class Idle(Source):
    def slots(self, context):
        while not context.stop.wait(0.05):
            yield None


def titles(data):
    return [record["title"] for record in published(data, "articles")]


def run(data, *sources, **options):
    with write_folder(data) as folder:
        LocalRuntime(folder, PipelineSettings()).run(sources, **options)


def test_the_example_runs():
    assert doctest.testmod(source) == (0, 4)


def test_a_source_hears_when_each_slot_is_durable_even_if_nothing_in_it_was_new(tmp_path):
    wire = Wire(tmp_path, numbered(0, 0, 1, origin="wire", live=True))
    run(tmp_path, wire, SlotSource(numbered(*range(6), origin="files")))
    assert wire.durable == [["wire 0"], ["wire 0"], ["wire 0", "wire 1"]]
    assert [t for t in titles(tmp_path) if "files" in t] == [f"files {n}" for n in range(6)]
    status = read_status(read_folder(tmp_path).store)
    assert (status.kept.articles, status.feeds) == ({"wire": 2, "files": 6}, [])


class Failing(Wire):
    """Loses its server after the first slot, and notes what `status` says before and after."""

    state = Health()

    def health(self):
        return {"wire": self.state}

    def slots(self, context):
        self.seen = []
        down = Health(unreachable_since=utc_now(), cause="HTTP 503")
        for state, slot in zip((Health(read_at=utc_now()), down), self.all, strict=True):
            self.state = state
            yield from (slot, None)
            self.answers.get(timeout=300)
            with read_folder(self.data) as folder:
                [feed] = read_status(folder.store).feeds
                metrics.show_state(folder.store)
            gauge = REGISTRY.get_sample_value("newsvec_feed_unreachable", {"feed": "wire"})
            self.seen.append((feed.feed, feed.state, feed.cause, gauge))


def test_a_sources_health_shows_in_the_status_and_the_metrics(tmp_path):
    run(tmp_path, wire := Failing(tmp_path, numbered(0, 1, origin="wire", live=True)))
    assert wire.seen == [("wire", "live", None, 0), ("wire", "unreachable", "HTTP 503", 1)]
    run(tmp_path, SlotSource(numbered(2, origin="files")))  # a replay leaves the report alone
    assert [each.state for each in read_status(read_folder(tmp_path).store).feeds] == ["stopped"]


def test_a_source_goes_on_from_what_it_saved(tmp_path):
    slots = numbered(0, 1, 2, origin="wire")
    run(tmp_path, Wire(tmp_path, slots[:2]))
    run(tmp_path, again := Wire(tmp_path, slots))
    assert again.durable == [["wire 0", "wire 1", "wire 2"]]


def test_a_waiting_source_holds_up_no_other_and_ends_on_request(tmp_path):
    stop = Event()
    run(tmp_path, Idle(), SlotSource(numbered(0)), stop=stop, on_slot=lambda _: stop.set())
    assert titles(tmp_path) == ["english 0"]


def test_an_error_in_one_source_commits_what_came_and_stops_the_others(tmp_path):
    def slots():
        yield from numbered(0)
        raise InputError("cut off")

    with pytest.raises(InputError, match="cut off"):
        run(tmp_path, Idle(), SlotSource(slots()), stop=(stop := Event()))
    assert (titles(tmp_path), stop.is_set()) == (["english 0"], True)
