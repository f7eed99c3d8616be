"""Follows a feed on loopback, as the ingest stage does."""

import threading
from copy import deepcopy
from time import monotonic

from newsvec.settings import SourceSettings
from newsvec.streams.inputs.gdelt.source import GdeltSource
from newsvec.streams.inputs.source import Context
from newsvec.streams.ledger import Ledger
from newsvec.streams.storage import store as codec
from tests.support.gdelt_rows import START, at, slot_files, stamp

HUNG_SECONDS = 60


class Ingest:
    """Follows a feed as the ingest stage does, and keeps what came."""

    def __init__(self, url, ledger=None, progress=lambda *_: None, **settings):
        self.ledger = codec.unpack(codec.pack(ledger or Ledger()), Ledger, "ledger")
        self.stop = threading.Event()
        self.slots, self.health = [], []
        settings = SourceSettings(
            **{"feed": (url,), "since": START, "poll_seconds": 0.01} | settings
        )
        self.source = source = GdeltSource(settings, progress)
        source.restore(lambda *_: deepcopy(self.ledger))
        self.steps = source.slots(Context(self.stop))

    def until(self, done):
        deadline = monotonic() + HUNG_SECONDS
        for slot in self.steps:
            self.health.append(self.source.health()["english"])
            if slot and slot.abandoned:
                self.ledger.note(slot)
            elif slot:
                assert self.ledger.note(slot), "a slot came twice"
                self.slots.append(slot)
            if done(self):
                break
            assert monotonic() < deadline, "the poller hangs"
        return self

    def until_slots(self, count):
        return self.until(lambda _: len(self.slots) >= count)

    @property
    def seen(self):
        return [(s.time, "missing" if s.missing else len(s.articles)) for s in self.slots]


def catch_up(url, ledger=None, **settings):
    return Ingest(url, ledger, until_idle=True, **settings).until(lambda _: False)


def gkg(index):
    return f"{stamp(at(index))}.gkg.csv.zip"


def whole(*indexes):
    return [(at(index), 2) for index in indexes]


def publish(feed, *indexes, kind="english"):
    for index in indexes:
        feed.publish(slot_files(at(index), kind))
