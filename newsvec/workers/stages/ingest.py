"""Ingest: keeps what is new in each slot, finds names for what has none, and numbers it."""

import re
import threading
from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime, timedelta
from itertools import chain, compress, islice

import numpy as np
from msgspec.structs import asdict, replace
from xxhash import xxh3_64_intdigest

from newsvec.models.article import Article, stable_id
from newsvec.models.features.publisher import credited
from newsvec.models.match import Removal
from newsvec.models.naming import Namer, Shard
from newsvec.settings import PipelineSettings
from newsvec.streams.inputs.source import Intake, Position, Source
from newsvec.streams.ledger import Ledger
from newsvec.streams.records import ArticleRecord, EventRecord, Records, RejectRecord, RemovalRecord
from newsvec.streams.slot import Batch, Event, Mention, Reject, Slot
from newsvec.streams.storage import state
from newsvec.streams.storage.state.clocks import Clocks
from newsvec.streams.storage.state.seen import SeenIds
from newsvec.streams.storage.store import Changes, Store, load, pack, require
from newsvec.workers.stages import Clock, utc_now

BACKFILL_AGE = timedelta(hours=1)

_NOT_LETTERS = re.compile(r"[\W_]+")
_ASCII_MARKS = bytes(code for code in range(128) if not chr(code).isalnum())


class Ingest:
    """Holds the ledger of slots, and the memory of what was already published."""

    def __init__(self, store: Store, settings: PipelineSettings, clock: Clock = utc_now) -> None:
        self.ledger = load(store, state.LEDGER, Ledger) or Ledger()
        self.batches = load(store, state.BATCHES, int) or 0
        self.settings = settings
        self._clocks = load(store, state.CLOCKS, Clocks) or Clocks()
        self._seen = SeenIds(store, state.SEEN, "english" if self.ledger.origins else "files")
        shards = {int(key.removeprefix(state.SURNAMES)): key for key in store.keys(state.SURNAMES)}
        self._namer = Namer({number: require(store, key, Shard) for number, key in shards.items()})
        self._forgotten = state.read_forgotten(store)
        self._unsaved: Changes = {}
        self._saved = self._position()
        self._clock = clock

    def admit(self, slot: Slot) -> Batch | None:
        """Return what is new in a slot, or None if nothing is."""
        now = self._clock()
        slot = self._after_forgetting(slot)
        noted = slot.live and self.ledger.note(slot, now)
        ingest_time = self._clocks.advance(slot, now)
        self._seen.forget(lambda born: self._clocks.has_expired(born, self.settings, now))
        articles = self._not_of_format_1(slot.articles)
        # Event ids are remembered as one set an article. An article that comes again with other
        # ids is not published again, so those ids go out as mentions.
        linked = [(a.id, a.url, a.events) for a in slot.articles if a.events] + _grouped(slot)
        hashes = (
            [_hash("url", article.id) for article in articles],
            [_hash("title", article.id, _wording(article.title)) for article in articles],
            [_hash(event.id) for event in slot.events],
            [int(reject_id(reject), 16) for reject in slot.rejects],
            [_hash(article, sorted(ids)) for article, _, ids in linked],
        )
        ids = np.fromiter(chain(*hashes), np.uint64)
        memory_seconds = self.settings.retention_days * 86_400
        first = iter(self._seen.add(ids, ingest_time, memory_seconds).tolist())
        urls, titles, new_events, new_rejects, links = (list(islice(first, len(h))) for h in hashes)
        articles = self._namer.named(self._new_or_updated(articles, urls, titles))
        events = list(compress(slot.events, new_events))
        rejects = list(compress(slot.rejects, new_rejects))
        carried = {(article.id, article.events) for article in articles if article.events}
        mentions = [
            Mention(event, article, url)
            for article, url, events_of_it in compress(linked, links)
            if (article, events_of_it) not in carried
            for event in events_of_it
        ]
        if not (noted or articles or events or mentions or rejects or slot.forgettings):
            return None
        self.batches += 1
        fields = {name: getattr(slot, name) for name in Slot.__struct_fields__}
        fields.update(articles=articles, events=events, mentions=mentions, rejects=rejects)
        fields.update(ingest_time=ingest_time, clocks=dict(self._clocks.seconds))
        return Batch(**fields, number=self.batches, backfill=now - slot.time > BACKFILL_AGE)

    def _after_forgetting(self, slot: Slot) -> Slot:
        """Note a slot's new forgettings, and return it without the articles that are forgotten."""
        forgotten = self._forgotten
        if new := [each for each in slot.forgettings if each.id not in forgotten.articles]:
            forgotten.articles |= {each.id: self.batches + 1 for each in new}
            forgotten.pages |= {each.page for each in new}
            forgotten.headlines |= {id: self.batches + 1 for each in new for id in each.headlines}
            self._unsaved[state.FORGOTTEN] = pack(forgotten)
        if not forgotten.pages:
            return slot
        articles = [each for each in slot.articles if not forgotten.has(each.url)]
        mentions = [each for each in slot.mentions if not forgotten.has(each.url)]
        return replace(slot, articles=articles, mentions=mentions, forgettings=new)

    def _not_of_format_1(self, articles: list[Article]) -> list[Article]:
        """Format 1 remembered bare ids. With no headline on record, those can have no update."""
        ids = np.array([int(article.id, 16) for article in articles], np.uint64)
        return list(compress(articles, (~self._seen.has(ids)).tolist()))

    def _new_or_updated(
        self, articles: list[Article], new: list[bool], retitled: list[bool]
    ) -> list[Article]:
        """Return one article for each URL that is new or has a headline that it never had."""
        kept: dict[str, Article] = {}
        for article, is_new, is_retitled in zip(articles, new, retitled, strict=True):
            if is_new or (is_retitled and article.title):
                earlier = kept.get(article.id)
                if earlier and earlier.title and earlier.time > article.time:
                    continue
                revision = earlier.revision if earlier else 0 if is_new else self.batches + 1
                kept[article.id] = replace(article, revision=revision) if revision else article
        return list(map(credited, kept.values()))

    def changes(self) -> Changes:
        saved, self._saved = self._saved, self._position()
        surnames = {
            f"{state.SURNAMES}{n}": pack(shard) for n, shard in self._namer.changes().items()
        }
        unsaved, self._unsaved = self._unsaved | surnames, {}
        return self._seen.changes() | unsaved | ({} if saved == self._saved else self._saved)

    def _position(self) -> Changes:
        return {
            state.LEDGER: pack(self.ledger),
            state.BATCHES: pack(self.batches),
            state.CLOCKS: pack(self._clocks),
        }


def open_sources(sources: Sequence[Source], store: Store, stop: threading.Event | None) -> Intake:
    """Restore sources from a store, and start to read them."""
    return Intake(sources, lambda key, kind: load(store, state.SOURCES + key, kind), stop)


def source_changes(position: Position) -> Changes:
    """Return what the sources saved, ready to be committed."""
    return {state.SOURCES + key: pack(value) for key, value in position.saved.items()}


def ingest_records(batch: Batch, now: datetime) -> Records:
    """Return a batch's records for `articles`, `events`, `rejects` and `removals`."""
    mentions: dict[int, list[str]] = defaultdict(list)
    for mention in batch.mentions:
        mentions[mention.event].append(mention.article)
    events = {event: Event(id=event) for event in mentions} | {e.id: e for e in batch.events}
    return {
        "articles": [
            ArticleRecord(**asdict(article), published_at=now, backfill=batch.backfill)
            for article in batch.articles
        ],
        "events": [
            EventRecord(
                **asdict(event),
                time=batch.time,
                revision=batch.number,
                mentions=tuple(mentions.get(event.id, ())),
                published_at=now,
                backfill=batch.backfill,
            )
            for event in events.values()
        ],
        "rejects": [reject_record(r, now, backfill=batch.backfill) for r in batch.rejects],
        "removals": [
            RemovalRecord(
                **{name: getattr(each, name) for name in Removal.__struct_fields__},
                revision=batch.number,
                published_at=now,
                backfill=False,
            )
            for each in batch.forgettings
        ],
    }


def reject_record(reject: Reject, now: datetime, *, backfill: bool) -> RejectRecord:
    """Make the record of a row or a message that could not be used."""
    return RejectRecord(**asdict(reject), id=reject_id(reject), published_at=now, backfill=backfill)


def reject_id(reject: Reject) -> str:
    """Return an id that is the same whenever the same input is read again."""
    return stable_id(repr((reject.file, reject.line, reject.text)))


def _grouped(slot: Slot) -> list[tuple[str, str, tuple[int, ...]]]:
    """Return the slot's loose mentions as (article id, URL, event ids)."""
    events: dict[tuple[str, str], dict[int, None]] = defaultdict(dict)
    for mention in slot.mentions:
        events[mention.article, mention.url][mention.event] = None
    return [(article, url, tuple(ids)) for (article, url), ids in events.items()]


def _wording(title: str) -> str:
    """A change of letter case, quotation marks or spacing is no update."""
    letters = title.casefold().encode().translate(None, _ASCII_MARKS).decode()  # most of the work
    return letters if letters.isalnum() else _NOT_LETTERS.sub("", letters)


def _hash(*values: object) -> int:
    return xxh3_64_intdigest(repr(values).encode())
