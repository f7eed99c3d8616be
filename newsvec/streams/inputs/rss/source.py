"""RSS and Atom feeds as a source: each is polled on a schedule of its own."""

from collections.abc import Iterator
from concurrent.futures import Future, wait
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from math import inf
from operator import attrgetter
from time import monotonic

import anyio
import msgspec
import structlog
from anyio.from_thread import BlockingPortal, start_blocking_portal
from msgspec.structs import replace

from newsvec.errors import NewsvecError
from newsvec.models.article import Article
from newsvec.models.gist.periods import LATE_DAYS
from newsvec.settings import SourceSettings
from newsvec.streams.inputs.parsing.unpack import UnreadableError
from newsvec.streams.inputs.rss.addresses import Address, read_addresses
from newsvec.streams.inputs.rss.client import RssClient, RssError
from newsvec.streams.inputs.rss.items import RSS, Cursor, Reading, into_slots, read_new, slot_time
from newsvec.streams.inputs.source import Context, Endpoint, Health, HealthReport, Load, Source
from newsvec.streams.slot import Origin, Reject, Slot

log = structlog.get_logger()
_Poll = Future[Reading | None]

_POLLS_APART = 10
_LONGEST_INTERVAL_SECONDS = 1_800.0  # well within the age at which a feed counts as stale
_LONGEST_BACKOFF_SECONDS = 3_600.0
_LONGEST_RETRY_AFTER_SECONDS = 86_400.0
# So many requests start at once. One that is slow stops counting, and so holds up no other.
_REQUESTS_AT_ONCE = 16
_SLOW_SECONDS = 1.0
# Answers that come close together share a batch, since each batch costs a training step.
_GATHER_SECONDS = 10.0
_TICK_SECONDS = 0.5


@dataclass(eq=False)
class _RssFeed:
    """A feed's state. `due` and `started` are by the monotonic clock."""

    address: Address
    health: Endpoint
    cursor: Cursor | None = None
    polls: int = 0
    failures: int = 0
    due: float = 0.0
    started: float = 0.0


class _Clocks(msgspec.Struct):
    """The ingest stage's record of each origin's latest slot."""

    newest: dict[str, datetime] = {}


class RssSource(Source):
    """Yields the feeds' new items, for ever or, with `until_idle`, from one poll of each.

    Raises:
        InputError: An address or a list of them cannot be used.
    """

    def __init__(self, settings: SourceSettings) -> None:
        self._settings, self._client = settings, RssClient()
        self._feeds = [
            _RssFeed(each, Endpoint(name=each.name)) for each in read_addresses(settings.rss)
        ]
        interval = settings.rss_seconds or _POLLS_APART * settings.poll_seconds
        self._interval = min(interval, _LONGEST_INTERVAL_SECONDS)
        self._newest_slot: datetime | None = None
        self._health = self._overall_health()

    def restore(self, load: Load) -> None:
        report: HealthReport | None = load(f"health/{RSS}", HealthReport)
        self._newest_slot = max(
            (load("clocks", _Clocks) or _Clocks()).newest.values(), default=None
        )
        for feed in self._feeds:
            feed.cursor = load(f"rss/cursors/{feed.address.key}", Cursor)
            if report and (health := report.health.endpoints.get(feed.address.key)):
                feed.health = replace(health, name=feed.address.name)
        self._health = self._overall_health()

    def health(self) -> dict[Origin, Health]:
        return {RSS: self._health}

    def slots(self, context: Context) -> Iterator[Slot | None]:
        with start_blocking_portal(name="rss") as portal:
            try:
                yield from self._follow(portal, context)
            finally:
                portal.call(portal.stop, True)
        settings, first = self._settings, self._feeds[0].health
        failed = all(feed.failures for feed in self._feeds)
        if settings.until_idle and settings.no_gdelt and failed:
            raise NewsvecError(f"No feed could be read. {first.name}: {first.cause}.")

    def _follow(self, portal: BlockingPortal, context: Context) -> Iterator[Slot | None]:
        polling: dict[_RssFeed, _Poll] = {}
        answers: dict[_RssFeed, _Poll] = {}
        gathered_by = inf
        while not context.stop.is_set():
            now = monotonic()
            for feed in [feed for feed, poll in polling.items() if poll.done()]:
                answers[feed] = polling.pop(feed)
                gathered_by = min(gathered_by, now + _GATHER_SECONDS)
            quick = [poll for feed, poll in polling.items() if now < feed.started + _SLOW_SECONDS]
            due = sorted((f for f in self._feeds if f.due <= now), key=attrgetter("failures"))
            for feed in due[: _REQUESTS_AT_ONCE - len(quick)]:
                feed.due, feed.started = inf, now
                polling[feed] = portal.start_task_soon(self._poll, feed.address, self._cursor(feed))
                quick.append(polling[feed])
            if answers and (not quick or now >= gathered_by):
                yield from self._take(answers, context)
                answers, gathered_by = {}, inf
            elif quick:
                wait(quick, _TICK_SECONDS / 5)
            elif not polling and self._settings.until_idle:
                return
            else:
                context.stop.wait(min(_TICK_SECONDS, *(feed.due - now for feed in self._feeds)))
            yield None

    def _cursor(self, feed: _RssFeed) -> Cursor:
        """Return where to read a feed from.

        A feed that joins a stream leaves out what is older than the learner takes as merely late.
        """
        cursor, since = feed.cursor, self._settings.since
        if since and not (cursor and cursor.since == since):
            return Cursor(seen=cursor.seen if cursor else [], since=since)
        newest = datetime.now(UTC) if feed.polls else self._newest_slot
        return cursor or Cursor(since=newest - timedelta(LATE_DAYS) if newest else None)

    async def _poll(self, address: Address, cursor: Cursor) -> Reading | None:
        document = await self._client.fetch(address.url, cursor.conditions)
        if document is None:
            return None
        arguments = document, address.name, cursor, datetime.now(UTC).replace(microsecond=0)
        return await anyio.to_thread.run_sync(read_new, *arguments, abandon_on_cancel=True)

    def _take(self, polls: dict[_RssFeed, _Poll], context: Context) -> Iterator[Slot]:
        """Yield the answers' articles, and only then save the cursors that lie after them."""
        now = datetime.now(UTC).replace(microsecond=0)
        placed: list[tuple[datetime, Article]] = []
        rejects: list[Reject] = []
        moved = []
        for feed, poll in polls.items():
            feed.polls += 1
            if error := poll.exception():
                self._note_failure(feed, error, now)
                continue
            if reading := poll.result():
                goes_on = feed.cursor and feed.cursor.since == reading.cursor.since
                read_at = feed.health.read_at if goes_on else None
                placed += [(slot_time(a.time, read_at, now), a) for a in reading.articles]
                rejects += reading.rejects
                if reading.too_old and not feed.cursor:
                    message = "Old items are left out. To take them, give --since."
                    log.info(message, feed=feed.address.name, items=reading.too_old)
                if reading.cursor != feed.cursor:
                    feed.cursor = reading.cursor
                    moved.append(feed)
            self._note_success(feed, reading, now)
        if self._settings.until_idle:
            for feed in polls:
                feed.due = inf
        if not all(feed.failures for feed in polls):
            yield from into_slots(placed, rejects, now)
        for feed in moved:
            context.save(f"rss/cursors/{feed.address.key}", feed.cursor)
        self._health = self._overall_health()

    def _note_success(self, feed: _RssFeed, reading: Reading | None, now: datetime) -> None:
        health = feed.health
        if health.cause:
            log.info("An RSS feed can be read again.", feed=health.name)
        feed.failures, feed.due = 0, feed.started + self._interval
        feed.health = Endpoint(
            name=health.name,
            title=reading.title if reading else health.title,
            state="ok",
            read_at=now,
            items=reading.size if reading else health.items,
            last_new_at=now if reading and reading.articles else health.last_new_at,
        )

    def _note_failure(self, feed: _RssFeed, error: BaseException, now: datetime) -> None:
        """Back off. Not even a library's fault, set off by one feed, may stop the others."""
        is_known = isinstance(error, RssError | UnreadableError)
        cause = str(error) if is_known else f"cannot be read ({type(error).__name__})"
        if not feed.failures:
            log.warning("An RSS feed cannot be read.", feed=feed.address.name, cause=cause)
        feed.failures += 1
        pause = min(self._interval * 2 ** min(feed.failures, 30), _LONGEST_BACKOFF_SECONDS)
        if isinstance(error, RssError):
            pause = max(pause, min(error.retry_seconds, _LONGEST_RETRY_AFTER_SECONDS))
        feed.due = monotonic() + pause
        feed.health = replace(
            feed.health,
            state="failing",
            failing_since=feed.health.failing_since or now,
            cause=cause,
            retry_at=now + timedelta(seconds=pause),
        )

    def _overall_health(self) -> Health:
        """The origin is unreachable only if every feed fails."""
        endpoints = {feed.address.key: feed.health for feed in self._feeds}
        read_at = max((each.read_at for each in endpoints.values() if each.read_at), default=None)
        failing = [each.failing_since for each in endpoints.values() if each.failing_since]
        health = Health(read_at=read_at, endpoints=endpoints)
        if len(failing) < len(endpoints):
            return health
        return replace(health, unreachable_since=max(failing), cause=self._feeds[0].health.cause)
