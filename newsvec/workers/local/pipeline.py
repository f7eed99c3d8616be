"""The four stages in one process, each on its own thread and a slot ahead of the next."""

import time
from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, field

from threadpoolctl import threadpool_limits

from newsvec.errors import NewsvecError
from newsvec.models.model import Embedding, Features
from newsvec.settings import PipelineSettings
from newsvec.streams.records import Records
from newsvec.streams.slot import Batch, Slot
from newsvec.streams.storage.store import Changes, Store
from newsvec.workers.local.reading import PreparedSlot
from newsvec.workers.metrics import STAGE_SECONDS
from newsvec.workers.stages import Clock, utc_now
from newsvec.workers.stages.embedder import embed
from newsvec.workers.stages.ingest import Ingest, ingest_records
from newsvec.workers.stages.learner import Learner
from newsvec.workers.stages.matcher import Matcher
from newsvec.workers.threads import ahead

# While slots are waiting, several share a checkpoint, since saving the model has a fixed cost.
CHECKPOINT_ARTICLES = 12_000
CHECKPOINT_SECONDS = 5.0


@dataclass
class Step:
    """A batch on its way through the stages, with the records that they have made of it."""

    batch: Batch
    features: Features
    records: Records
    embedding: Embedding = field(init=False)


@dataclass
class Checkpoint:
    """The stages' changes since the last checkpoint. They hold with the steps since then."""

    changes: Changes


class Pipeline:
    """The stages, restored from a store. They only read it."""

    def __init__(self, store: Store, settings: PipelineSettings, clock: Clock = utc_now) -> None:
        self._clock = clock
        with ThreadPoolExecutor(1) as pool:
            matcher = pool.submit(Matcher, store, settings, clock)
            self.ingest = Ingest(store, settings, clock)
            self.learner = Learner(store, settings, clock)
            self.matcher = matcher.result()

    def run(
        self, slots: Iterable[Slot | None], *, from_feed: bool
    ) -> Generator[Step | Checkpoint, None, None]:
        """Yield each batch with all of its records but its slot's, and a checkpoint now and then.

        A None among the slots says that the source is waiting, and brings a checkpoint at once.
        So does the end of the slots, even if that is an error in the input.
        """
        with (
            threadpool_limits(1, "blas"),  # idle BLAS threads spin, and take a core from a stage
            closing(ahead(self._ingested(slots, from_feed), "ingest")) as ingested,
            closing(ahead(self._embedded(ingested), "learner")) as embedded,
            closing(ahead(self._matched(embedded), "matcher")) as matched,
        ):
            yield from matched

    def _ingested(
        self, slots: Iterable[Slot | None], from_feed: bool
    ) -> Iterator[Step | Checkpoint]:
        articles, began = 0, time.monotonic()
        try:
            for slot in slots:
                if slot is not None and (step := self._admit(slot, from_feed)):
                    articles += len(step.batch.articles)
                    yield step
                overdue = time.monotonic() - began > CHECKPOINT_SECONDS
                if slot is None or articles >= CHECKPOINT_ARTICLES or overdue:
                    yield Checkpoint(self.ingest.changes())
                    articles, began = 0, time.monotonic()
        except NewsvecError:
            yield Checkpoint(self.ingest.changes())
            raise
        yield Checkpoint(self.ingest.changes())

    def _admit(self, slot: Slot, from_feed: bool) -> Step | None:
        with STAGE_SECONDS.labels("ingest").time():
            batch = self.ingest.admit(slot, from_feed=from_feed)
            if batch is None:
                return None
            unchanged = batch.articles == slot.articles
            prepared = slot.features if isinstance(slot, PreparedSlot) and unchanged else None
            features = prepared or Features(batch.articles)
            return Step(batch, features, ingest_records(batch, self._clock()))

    def _embedded(self, items: Iterator[Step | Checkpoint]) -> Iterator[Step | Checkpoint]:
        for item in items:
            if isinstance(item, Checkpoint):
                item.changes |= self.learner.changes()
            else:
                with STAGE_SECONDS.labels("learner").time():
                    self.learner.learn(item.batch, item.features)
                with STAGE_SECONDS.labels("embedder").time():
                    model, backfill = self.learner.model, item.batch.backfill
                    item.embedding, records = embed(
                        model, item.features, self._clock(), backfill=backfill
                    )
                item.records |= records
            yield item

    def _matched(self, items: Iterator[Step | Checkpoint]) -> Iterator[Step | Checkpoint]:
        for item in items:
            if isinstance(item, Checkpoint):
                item.changes |= self.matcher.changes()
            else:
                with STAGE_SECONDS.labels("matcher").time():
                    item.records |= self.matcher.match(item.batch, item.features, item.embedding)
            yield item
