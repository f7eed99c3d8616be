"""The four stages in one process. The matcher has a thread, and those before it share another."""

import time
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, field
from threading import Event

from threadpoolctl import threadpool_limits

from newsvec.alerts.watchlists import Watchlists
from newsvec.errors import NewsvecError
from newsvec.models.features.terms import Features, cut_together
from newsvec.models.matching.hits import Hits
from newsvec.models.matching.rows import Rows
from newsvec.settings import PipelineSettings
from newsvec.streams.inputs.source import Intake, Position, Source
from newsvec.streams.records import Records
from newsvec.streams.slot import Batch, Slot
from newsvec.streams.storage.store import Changes, Store
from newsvec.threads import ahead
from newsvec.workers.metrics import STAGE_SECONDS
from newsvec.workers.stages import Clock, utc_now
from newsvec.workers.stages.embedder import embed
from newsvec.workers.stages.ingest import Ingest, ingest_records, open_sources, source_changes
from newsvec.workers.stages.learner import Learner
from newsvec.workers.stages.matcher import Matcher

# While slots are waiting, several share a checkpoint, since saving the model has a fixed cost.
CHECKPOINT_ARTICLES = 12_000
CHECKPOINT_SECONDS = 5.0

# Small batches pass from stage to stage in groups of about so many rows. A stage then keeps its
# tables in the processor's cache, and threads seldom wait for each other.
_GROUP_ROWS = 500
_GROUPS_TO_WRITE = 2  # so that the matcher goes on during a commit


@dataclass
class Step:
    """A batch on its way through the stages, with the records that they have made of it.

    Attributes:
        model: The name of the version that embedded it.
        changes: What it adds to the window. They hold with the next checkpoint.
    """

    batch: Batch
    features: Features
    records: Records
    model: str = field(init=False)
    rows: Rows = field(init=False)
    changes: Changes = field(init=False)


@dataclass
class Checkpoint:
    """The stages' changes since the last checkpoint. They hold with the steps since then.

    Attributes:
        position: To be acknowledged once the changes are committed.
    """

    changes: Changes
    position: Position


class Pipeline:
    """The stages, restored from a store. They only read it."""

    def __init__(
        self,
        store: Store,
        settings: PipelineSettings,
        clock: Clock = utc_now,
        watchlists: Watchlists | None = None,
    ) -> None:
        self._store, self._clock = store, clock
        pool = ThreadPoolExecutor(1, thread_name_prefix="restore")
        self._matcher = pool.submit(Matcher, store, settings, clock, watchlists)
        pool.shutdown(wait=False)
        self.ingest = Ingest(store, settings, clock)
        self.learner = Learner(store, settings, clock)

    @property
    def matcher(self) -> Matcher:
        """Wait for the matcher. The other stages begin their work while its window is read."""
        return self._matcher.result()

    def run(
        self, sources: Sequence[Source], stop: Event | None = None
    ) -> Generator[Step | Checkpoint, None, None]:
        """Yield each batch with all of its records but its slot's, and a checkpoint now and then.

        A checkpoint comes at once when the sources wait or end, even if they end with an error in
        the input. Setting `stop` asks them to end.
        """
        intake = open_sources(sources, self._store, stop)
        groups = map(self._embedded, _groups(self._ingested(intake)))
        with (
            threadpool_limits(1, "blas"),  # idle BLAS threads spin, and take a core from a stage
            closing(ahead(groups, "embedder")) as embedded,
            closing(
                ahead(_groups(self._matched(_items(embedded))), "matcher", _GROUPS_TO_WRITE)
            ) as matched,
            closing(intake),
        ):
            for item in _items(matched):  # noqa: UP028 - `yield from` would close it too soon
                yield item

    def _ingested(self, intake: Intake) -> Iterator[Step | Checkpoint]:
        def checkpoint() -> Checkpoint:
            position = intake.position()
            return Checkpoint(self.ingest.changes() | source_changes(position), position)

        articles, began = 0, time.monotonic()
        try:
            for slot in intake:
                if slot is not None and (step := self._admit(slot)):
                    articles += len(step.batch.articles)
                    yield step
                overdue = time.monotonic() - began > CHECKPOINT_SECONDS
                if slot is None or articles >= CHECKPOINT_ARTICLES or overdue:
                    yield checkpoint()
                    articles, began = 0, time.monotonic()
        except NewsvecError:
            yield checkpoint()
            raise
        yield checkpoint()

    def _admit(self, slot: Slot) -> Step | None:
        with STAGE_SECONDS.labels("ingest").time():
            batch = self.ingest.admit(slot)
            if batch is None:
                return None
            return Step(batch, Features(batch.articles), ingest_records(batch, self._clock()))

    def _embedded(self, group: list[Step | Checkpoint]) -> list[Step | Checkpoint]:
        if batches := [item.features for item in group if isinstance(item, Step)]:
            with STAGE_SECONDS.labels("terms").time():
                cut_together(batches)
        for item in group:
            if isinstance(item, Checkpoint):
                item.changes |= self.learner.changes()
            else:
                with STAGE_SECONDS.labels("learner").time():
                    self.learner.learn(item.batch, item.features)
                with STAGE_SECONDS.labels("embedder").time():
                    model, backfill = self.learner.model, item.batch.backfill
                    embedding, records = embed(
                        model, item.features, self._clock(), backfill=backfill
                    )
                    item.rows = Rows.of(item.features, embedding, item.batch.time)
                item.model = embedding.model
                item.records |= records
        return group

    def _matched(self, items: Iterator[Step | Checkpoint]) -> Iterator[Step | Checkpoint]:
        """While the cores search for one batch's candidates, make the stories of the one before."""
        searched: list[tuple[Step, list[Hits]]] = []
        for item in items:
            if isinstance(item, Checkpoint):
                if searched:
                    yield self._match(*searched.pop())
                item.changes |= self.matcher.changes()
                yield item
            else:
                end_search = self.matcher.search(item.batch, item.rows)
                if searched:
                    yield self._match(*searched.pop())
                with STAGE_SECONDS.labels("search").time():
                    searched.append((item, end_search()))

    def _match(self, step: Step, hits: list[Hits]) -> Step:
        with STAGE_SECONDS.labels("matcher").time():
            step.records |= self.matcher.match(
                step.batch, step.features, step.rows, step.model, hits
            )
        step.changes = self.matcher.window_changes()
        del step.features, step.rows  # several steps may wait for the writer
        return step


def _groups(items: Iterator[Step | Checkpoint]) -> Iterator[list[Step | Checkpoint]]:
    """A checkpoint ends a group, so no batch waits for later ones to be committed."""
    group, rows = [], 0
    for item in items:
        group.append(item)
        if isinstance(item, Step):
            rows += 1 + len(item.batch.articles) + len(item.batch.rejects)
            rows += len(item.batch.events) + len(item.batch.mentions)
        if isinstance(item, Checkpoint) or rows >= _GROUP_ROWS:
            yield group
            group, rows = [], 0


def _items(groups: Iterator[list[Step | Checkpoint]]) -> Iterator[Step | Checkpoint]:
    for group in groups:
        group.reverse()
        while group:
            yield group.pop()  # and so let go of it
