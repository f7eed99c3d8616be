"""The source that reads the articles that other programs produce to a cluster's Kafka topic."""

import time
from collections.abc import Iterator

import structlog

from newsvec.errors import FellBehindError, LostRecordsError
from newsvec.models.article import Article
from newsvec.streams.inputs.parsing.posted import read_posted
from newsvec.streams.inputs.source import Context, Load, Source
from newsvec.streams.slot import POSTED, Reject, Slot, slot_of, slots_of
from newsvec.streams.storage.cluster.kafka import KafkaTopics
from newsvec.streams.storage.topics import Bookmark, Page, diverged, fingerprint
from newsvec.workers.cluster.layout import SUBMISSIONS
from newsvec.workers.stages import utc_now

_BEAT_SECONDS = 5.0

log = structlog.get_logger(__name__)


class SubmissionsSource(Source):
    """Yields the topic's messages as slots. Each is one article, as a line of JSON Lines is."""

    daemon = True

    def __init__(self, topics: KafkaTopics) -> None:
        self._topics = topics
        self._bookmark = Bookmark({})

    def restore(self, load: Load) -> None:
        self._bookmark = load(SUBMISSIONS, Bookmark) or self._bookmark

    def slots(self, context: Context) -> Iterator[Slot | None]:
        beat_due = 0.0
        for page in self._pages(context):
            if page.values:
                yield from self._slots_of(page)
                last = page.position[page.partition] - 1, fingerprint(page.values[-1])
                marks = self._bookmark.last | {page.partition: last}
                self._bookmark = Bookmark(page.position, marks)
                context.save(SUBMISSIONS, self._bookmark)
            if page.values or time.monotonic() > beat_due:
                beat_due = time.monotonic() + _BEAT_SECONDS
                yield None

    def _pages(self, context: Context) -> Iterator[Page]:
        """Start again at the oldest message if the bookmark no longer fits the topic."""
        while True:
            try:
                if diverged(self._topics, SUBMISSIONS, self._bookmark):
                    raise LostRecordsError(f"The topic '{SUBMISSIONS}' was replaced.")
                for page in self._topics.read(SUBMISSIONS, self._bookmark.position, follow=True):
                    if context.stop.is_set():
                        break
                    yield page
                yield from self._topics.read(SUBMISSIONS, self._bookmark.position)
                return
            except (FellBehindError, LostRecordsError) as error:
                log.warning("reading submissions from the oldest that is kept", why=str(error))
                self._bookmark = Bookmark({})

    def _slots_of(self, page: Page) -> list[Slot]:
        now, first = utc_now(), page.position[page.partition] - len(page.values)
        texts = (value.decode("utf-8-sig", "replace") for value in page.values)
        name = f"{self._topics.brokers.name(SUBMISSIONS)}/{page.partition}"
        read = read_posted(enumerate(texts, first), name, now)
        slots = slots_of(POSTED, (each for each in read if isinstance(each, Article)), live=True)
        slots = slots or [Slot(origin=POSTED, time=slot_of(now), live=True)]
        slots[-1].rejects = [each for each in read if isinstance(each, Reject)]
        return slots
