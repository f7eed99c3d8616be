"""The unit of work: all that one input holds for one quarter of an hour."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import Literal, Self

import msgspec

from newsvec.models.article import Article
from newsvec.models.match import Forgetting
from newsvec.streams.limits import MAX_EVENTS

SLOT_LENGTH = timedelta(minutes=15)

Origin = str
"""Where a slot comes from, in lower-case letters. Each origin has a clock of its own.

GDELT's two feeds are `english` and `translation`, all RSS feeds together are `rss`, and replayed
files are `files`. Records, metrics and the HTTP API call it `feed`.
"""

POSTED: Origin = "posted"
"""The origin of the articles that are sent to a running newsvec, over HTTP or Kafka."""

TableName = Literal["gkg", "mentions", "export"]


class Event(msgspec.Struct, kw_only=True, gc=False):
    """A row of GDELT's Events table, which is coded by machine.

    Attributes:
        action: The CAMEO code, with its leading zeros.
        goldstein: The action's score, from -10 (conflict) to 10 (cooperation).
        url: An article that reported the event.
    """

    id: int
    actors: tuple[str, str] = ("", "")
    action: str = ""
    goldstein: float | None = None
    place: str = ""
    latitude: float | None = None
    longitude: float | None = None
    url: str = ""


class Mention(msgspec.Struct, gc=False):
    """An event id for an article that did not come with it."""

    event: int
    article: str
    url: str


class Reject(msgspec.Struct, kw_only=True, gc=False):
    """A row or a message that could not be used.

    Attributes:
        file: The file's name, or the topic and partition.
        line: The line, from 1, or the message's offset.
        text: What stood there, cut short if it is long.
    """

    file: str
    line: int
    reason: str
    text: str


Item = Article | Mention | Event | Reject


class Slot(msgspec.Struct, kw_only=True):
    """One slot as it was read, duplicates and all.

    Attributes:
        time: The quarter hour's start, in UTC.
        live: Its source is followed, so it ages by its origin's clock, and enters the ledger if
            that covers its origin. Otherwise it counts as replayed.
        abandoned: It holds nothing, and only says that the slot's hole is no longer retried.
        missing: GDELT should have had this slot, and it could not be fetched.
        lacking: GDELT's tables that are still to come for this slot.
        listed: The newest slot that GDELT listed when this one was fetched.
        mentions: Those whose article is not in `articles`. The others are in `Article.events`.
        forgettings: The articles to remove, in a slot that has nothing else.
    """

    origin: Origin = msgspec.field(name="feed")
    time: datetime
    live: bool = False
    abandoned: bool = False
    missing: bool = False
    lacking: tuple[TableName, ...] = ()
    listed: datetime | None = None
    articles: list[Article] = []
    events: list[Event] = []
    mentions: list[Mention] = []
    rejects: list[Reject] = []
    forgettings: list[Forgetting] = []

    def add(self, item: Item) -> None:
        """Put an item in the list for its kind."""
        if isinstance(item, Mention):
            self.mentions.append(item)
        elif isinstance(item, Article):
            self.articles.append(item)
        elif isinstance(item, Event):
            self.events.append(item)
        else:
            self.rejects.append(item)

    def join_mentions(self) -> Self:
        """Move each mention into its article's `events`. The others stay, each once."""
        events: defaultdict[str, dict[int, Mention]] = defaultdict(dict)
        for mention in self.mentions:
            events[mention.article][mention.event] = mention
        for article in self.articles:
            if article.id in events:
                article.events = tuple(events[article.id])[:MAX_EVENTS]
        for article in self.articles:
            events.pop(article.id, None)
        self.mentions = [mention for mentions in events.values() for mention in mentions.values()]
        return self


class IngestTime(msgspec.Struct, frozen=True, array_like=True):
    """The time from which a slot's records age.

    Attributes:
        origin: The slot's, or `files` for anything that was replayed.
        seconds: By that origin's clock; see `storage.state.clocks`.
        wall_time: In seconds since 1970.
    """

    origin: Origin
    seconds: int
    wall_time: int


class Batch(Slot, kw_only=True):
    """What is new in a slot, numbered by the ingest stage.

    Attributes:
        number: Counts from 1 in order of arrival. It is also the version of the model that embeds
            the batch, and the revision of the records that the batch changes.
        backfill: The slot was already old when it arrived.
        ingest_time: None in a batch that was sent before batches had one.
        clocks: Each origin's clock, in seconds, once this slot is counted.
    """

    number: int
    backfill: bool
    ingest_time: IngestTime | None = msgspec.field(default=None, name="birth")
    clocks: dict[Origin, int] = {}


def slot_of(time: datetime) -> datetime:
    """Return the start of the quarter hour that holds `time`, which must be in UTC."""
    return time.replace(minute=time.minute - time.minute % 15, second=0, microsecond=0)


def slots_of(origin: Origin, articles: Iterable[Article], *, live: bool = False) -> list[Slot]:
    """Group articles into slots, in time order."""
    groups: defaultdict[datetime, list[Article]] = defaultdict(list)
    for article in articles:
        groups[slot_of(article.time)].append(article)
    return [Slot(origin=origin, time=t, live=live, articles=groups[t]) for t in sorted(groups)]
