"""The register of the batches on the topics: their offsets, and which have expired."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from datetime import datetime
from itertools import takewhile
from typing import NamedTuple, Self, cast

from newsvec.settings import PipelineSettings
from newsvec.streams.ledger import Ledger, OriginLedger, Span
from newsvec.streams.records import SlotRecord
from newsvec.streams.slot import SLOT_LENGTH, Batch, IngestTime, Origin
from newsvec.streams.storage import state
from newsvec.streams.storage.state.clocks import Clocks
from newsvec.streams.storage.store import Changes, Store, load, pack, require, unpack
from newsvec.streams.storage.topics import Receipt, Topics
from newsvec.streams.subscriber import read_records


class KeptBatch(NamedTuple):
    """A batch whose records are on the topics. The value under its key is their `Receipt`.

    Attributes:
        addition: Distinguishes records that were added to the batch later, and expire with it.
    """

    number: int
    ingest_time: IngestTime
    addition: int = 0

    @property
    def key(self) -> str:
        at = self.ingest_time
        name = f"{self.number:012}/{at.origin}/{at.seconds}/{at.wall_time}"
        return state.KEPT_BATCHES + name + (f"/{self.addition}" if self.addition else "")

    @classmethod
    def from_key(cls, key: str) -> Self:
        number, origin, seconds, wall_time, *rest = key.removeprefix(state.KEPT_BATCHES).split("/")
        ingest_time = IngestTime(origin, int(seconds), int(wall_time))
        return cls(int(number), ingest_time, *map(int, rest))


class Retention:
    """The kept batches. A runtime removes the records, and commits `changes()` like a stage's.

    Attributes:
        kept: By origin, in order of arrival.
    """

    def __init__(self, store: Store, topics: Topics) -> None:
        self._store = store
        self._changes: Changes = {}
        self._clocks = Clocks()
        self.kept: dict[Origin, list[KeptBatch]] = defaultdict(list)
        for batch in map(KeptBatch.from_key, store.keys(state.KEPT_BATCHES)):
            self.kept[batch.ingest_time.origin].append(batch)
        articles = load(store, state.KEPT_ARTICLES, dict[Origin, int])
        self._articles = Counter(articles)
        if articles is None and (last := state.read_progress(store).batch):
            self._adopt(topics, last)

    def _adopt(self, topics: Topics, last: int) -> None:
        """Register everything that format 1 published, which listed no batches, as one batch."""
        slots = cast(list[SlotRecord], list(read_records(topics, "slots")))
        if not slots:
            return
        ledgers = (load(self._store, state.LEDGER, Ledger) or Ledger()).origins
        whole, origin = Receipt({"slots": len(slots)}, {"slots": topics.end("slots")}), "english"
        for each in slots:
            whole += Receipt({topic: each.counts[topic] for topic in each.offsets}, each.offsets)
            span = Span(each.slot, each.slot + SLOT_LENGTH)
            if ledgers.get(each.feed, OriginLedger()).uncovered(span):  # so it was replayed
                origin = "files"
        self._keep(KeptBatch(last, IngestTime(origin, 0, _wall_time(slots[-1]))), whole)

    def note(self, batch: Batch, end: SlotRecord, receipt: Receipt) -> None:
        """Register a batch, given its slot's record and the offsets of all of its records."""
        self._clocks = Clocks(batch.clocks)
        ingest_time = batch.ingest_time or IngestTime(
            "files" if batch.origin == "files" else "english", 0, _wall_time(end)
        )
        # Removals never expire, since what they take out may outlive their batch.
        offsets = {topic: ends for topic, ends in receipt.offsets.items() if topic != "removals"}
        self._keep(KeptBatch(batch.number, ingest_time), Receipt(receipt.counts, offsets))

    def add_to(self, batch: KeptBatch, receipt: Receipt) -> None:
        """Make further records expire with a batch, from the next time the store is loaded."""
        place = sum(offset for ends in receipt.offsets.values() for offset in ends.values())
        self._changes[batch._replace(addition=place).key] = pack(receipt)

    def _keep(self, batch: KeptBatch, receipt: Receipt) -> None:
        self.kept[batch.ingest_time.origin].append(batch)
        self._articles[batch.ingest_time.origin] += receipt.counts.get("articles", 0)
        self._changes[batch.key] = pack(receipt)

    def expired(self, settings: PipelineSettings, now: datetime) -> list[KeptBatch]:
        """Return the batches that had expired when the last one that was noted arrived."""

        def has_expired(batch: KeptBatch) -> bool:
            return self._clocks.has_expired(batch.ingest_time, settings, now)

        return [batch for some in self.kept.values() for batch in takewhile(has_expired, some)]

    def receipt(self, batch: KeptBatch) -> Receipt:
        """Return the offsets of a batch's records."""
        unsaved = self._changes.get(batch.key)
        if unsaved:
            return unpack(unsaved, Receipt, batch.key)
        return require(self._store, batch.key, Receipt)

    def forget(self, batches: Iterable[KeptBatch]) -> None:
        """Unregister batches whose records were removed."""
        for batch in batches:
            origin = batch.ingest_time.origin
            self._articles[origin] -= self.receipt(batch).counts.get("articles", 0)
            self.kept[origin].remove(batch)
            self._changes[batch.key] = None

    def changes(self) -> Changes:
        """Return what changed since the last call."""
        changes, self._changes = self._changes, {}
        return changes and changes | {state.KEPT_ARTICLES: pack(dict(self._articles))}


def _wall_time(record: SlotRecord) -> int:
    return int(record.published_at.timestamp())
