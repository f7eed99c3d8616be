"""How ingest has the parsers download and parse GDELT's slots.

It sends an order to the topic `downloads`, and leaves a ticket for it in Redis. Whoever takes the
ticket does the work, and a parser leaves its answer in Redis too. Nothing here has to last: if no
answer comes, ingest does the work itself.
"""

import secrets
from collections.abc import Mapping
from datetime import datetime
from itertools import count
from typing import Self

import msgspec
import structlog

from newsvec.errors import NewsvecError
from newsvec.models.article import stable_id
from newsvec.streams.inputs.gdelt.client import (
    AbsentError,
    DamagedError,
    FetchError,
    Mirrors,
    OutageError,
)
from newsvec.streams.inputs.gdelt.download import Checksum, Download, fetch_slot
from newsvec.streams.inputs.parsing.gdelt_tables import Feed, FileName
from newsvec.streams.slot import Slot, TableName
from newsvec.streams.storage.cluster import Cluster
from newsvec.streams.storage.cluster.producer import Message
from newsvec.streams.storage.store import pack
from newsvec.workers.cluster.layout import DOWNLOADS, topic_layout
from newsvec.workers.cluster.payloads import decompress

CLAIM_SECONDS = 2.0
"""How long ingest waits for a parser to take the ticket."""

ANSWER_SECONDS = 45.0
"""How long it then waits for the answer. Tickets and answers expire after as long."""

log = structlog.get_logger(__name__)


class Order(msgspec.Struct, kw_only=True):
    """The arguments of `fetch_slot`. They hold no address: a parser asks only its own `--feed`.

    Attributes:
        mirrors: The `mirrors_id` of ingest's addresses.
    """

    id: str
    mirrors: str
    feed: Feed
    time: datetime
    tables: tuple[TableName, ...]
    checksums: dict[FileName, Checksum]
    first_pause_seconds: float

    @property
    def ticket_key(self) -> str:
        return f"ticket/{self.id}"

    @property
    def answer_key(self) -> str:
        return f"answer/{self.id}"


class PackedDownload(msgspec.Struct):
    """A `Download`, with the messages of each kind of error by table."""

    slot: Slot
    absent: dict[TableName, str]
    damaged: dict[TableName, str]
    outages: dict[TableName, str]

    @classmethod
    def of(cls, download: Download) -> Self:
        absent, damaged, outages = (
            {table: str(error) for table, error in download.errors.items() if type(error) is kind}
            for kind in (AbsentError, DamagedError, OutageError)
        )
        return cls(download.slot, absent, damaged, outages)

    def download(self) -> Download | None:
        """Return None after an outage, which may be that of the parser's network alone."""
        errors: dict[TableName, FetchError] = {}
        for kind, messages in ((AbsentError, self.absent), (DamagedError, self.damaged)):
            errors |= {table: kind(message) for table, message in messages.items()}
        return None if self.outages else Download(self.slot, errors)


def mirrors_id(mirrors: Mirrors) -> str:
    """Return what tells one `--feed` from another."""
    return stable_id(repr([client.address for client in mirrors.clients]))


class Parsers:
    """The parsers, as ingest uses them. Threads may share it."""

    def __init__(self, cluster: Cluster) -> None:
        self._topics, self._store = cluster.topics, cluster.store
        self._orders = count()

    def fetch_slot(
        self,
        mirrors: Mirrors,
        feed: Feed,
        time: datetime,
        tables: tuple[TableName, ...],
        checksums: Mapping[FileName, Checksum],
        first_pause_seconds: float,
    ) -> Download:
        """Do as `fetch_slot` does, in a parser if there is one, and otherwise here."""
        order = Order(
            id=secrets.token_hex(8),
            mirrors=mirrors_id(mirrors),
            feed=feed,
            time=time,
            tables=tables,
            checksums=dict(checksums),
            first_pause_seconds=first_pause_seconds,
        )
        try:
            if self._topics.admin.count_workers("parser"):
                if download := self._ask(order):
                    return download
                log.warning("no parser brought a slot, so ingest fetches it", slot=f"{time:%F %R}")
        except NewsvecError as error:
            log.warning("could not ask the parsers", why=str(error))
        return fetch_slot(mirrors, feed, time, tables, checksums, first_pause_seconds)

    def _ask(self, order: Order) -> Download | None:
        store, partition = self._store, next(self._orders) % topic_layout()[DOWNLOADS][0]
        store.push(order.ticket_key, b"ticket", ANSWER_SECONDS)
        self._topics.send([Message(DOWNLOADS, order.id.encode(), pack(order), partition)])
        answer = store.pop(order.answer_key, CLAIM_SECONDS)
        if not answer and not store.pop(order.ticket_key):
            answer = store.pop(order.answer_key, ANSWER_SECONDS)
        return decompress(answer, PackedDownload).download() if answer else None
