"""What is stored of watches: the stories that they follow, the outbox, and how sending goes.

No address is among it. The matcher writes the stories, and adds to the outbox. The courier writes
the rest, and alone changes or deletes what is in the outbox.
"""

from collections.abc import Iterator
from datetime import datetime

import msgspec

from newsvec.streams.storage.store import Store, load

FOLLOWED = "alerts/followed/"
SENDING_SINCE = "alerts/sending-since"
OUTBOX = "alerts/outbox/"
DIGESTS = "alerts/digests"
WATCHES = "alerts/watches"
DELIVERY = "alerts/delivery"


class Interest(msgspec.Struct, omit_defaults=True, gc=False):
    """One watch's state for one story.

    Attributes:
        headline: With `url`, of the first article that counted for the watch.
        publishers: Those of the articles that counted.
        facets: The watch's filters that those articles have met.
        alerted: How many sources the story had at its last alert, or 0 if it had none.
        alert_times: The slots of its alerts, in seconds since 1970.
        due_at: When it first qualified for a digest, by the wall clock.
    """

    headline: str
    url: str
    publishers: list[str] = []
    facets: list[str] = []
    alerted: int = 0
    alert_times: list[float] = []
    due_at: datetime | None = None


class Followed(msgspec.Struct, omit_defaults=True, gc=False):
    """A story that some watches have an interest in, by their names."""

    interests: dict[str, Interest] = {}
    sources: int = 0
    saga: str | None = None
    merged_into: str | None = None


class Message(msgspec.Struct):
    """An entry of the outbox, in plain text. It goes to the addresses that its watch has then.

    Attributes:
        delivered: The ids of the receivers that have taken it.
        quotes: Its headlines and links, by the hash that would say that they were forgotten.
        revision: The batch that raised it, if it is an alert.
    """

    watch: str
    title: str
    body: str
    queued_at: datetime
    delivered: list[str] = []
    quotes: dict[str, list[str]] = {}
    revision: int = 0


class WatchSummary(msgspec.Struct):
    """A watch, without its addresses.

    Attributes:
        filters: The values of each, by its name in the file.
        receivers: How many addresses it is sent to.
        digest: The time of its daily digest, with the zone if one is named.
    """

    name: str
    names: tuple[str, ...]
    exclude: tuple[str, ...]
    filters: dict[str, tuple[str, ...]]
    min_sources: int
    receivers: int
    digest: str | None


class FailingReceiver(msgspec.Struct):
    """A receiver whose last delivery failed.

    Attributes:
        receiver: Its service and its place in the file, never its address.
        waiting: The messages that it has yet to take.
    """

    receiver: str
    since: datetime
    cause: str
    waiting: int


class Delivery(msgspec.Struct):
    """The watchlists, and the sending of their alerts.

    Attributes:
        waiting: The messages in the outbox.
        problem: Why the last edit of the file was not taken. The watches before it still hold.
    """

    watches: int
    waiting: int = 0
    failing: list[FailingReceiver] = []
    problem: str | None = None


def read_followed(store: Store) -> Iterator[tuple[str, dict[str, Followed]]]:
    """Yield each segment's key and its stories, oldest first. A story's last version holds."""
    for key in store.keys(FOLLOWED):
        yield key, load(store, key, dict[str, Followed]) or {}


def read_delivery(store: Store) -> Delivery | None:
    """Return how sending goes, or None if no watchlists were ever given."""
    if delivery := load(store, DELIVERY, Delivery):
        delivery.waiting = len(store.keys(OUTBOX))
    return delivery
