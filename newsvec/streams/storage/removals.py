"""Takes forgotten articles out of the topics as they are read.

Topics are append-only, so an article's records stay until retention removes them. The topic
`removals` says what readers must not see of them.
"""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import groupby
from typing import Any

import msgspec

from newsvec.errors import UnavailableError
from newsvec.models.article import stable_id
from newsvec.models.features.urls import page_key
from newsvec.streams.records import RemovalRecord
from newsvec.streams.storage.topics import Page, Position, RedactedPage, Topics

_REFRESH_SECONDS = 1.0


class _Named(msgspec.Struct, gc=False):
    id: str


class _Matched(_Named):
    matches: list[_Named] = []
    joined: _Named | None = None


class _Event(msgspec.Struct, gc=False):
    url: str = ""
    mentions: list[str] = []


class _Headed(_Named):
    headline: str
    headlines: dict[str, str] = {}
    revision: int = 0
    articles: int = 0


_named = msgspec.json.Decoder(_Named).decode
_matched = msgspec.json.Decoder(_Matched).decode
_event = msgspec.json.Decoder(_Event).decode
_headed = msgspec.json.Decoder(_Headed).decode


class Removals:
    """What some removals take out. A method for each kind of record applies them to its JSON.

    It returns None if the record is gone. One that loses nothing comes back as the same object.
    """

    def __init__(self, records: Iterable[RemovalRecord] = ()) -> None:
        # Each with the revision from which the pipeline itself has left it out.
        self._articles: dict[str, int] = {}
        self._headlines: dict[str, int] = {}
        self._stories: dict[str, int] = {}
        self._names: dict[str, dict[str, int]] = {}  # by story
        self._pages: set[str] = set()
        self._rejects: set[str] = set()
        for record in records:
            self._articles[record.id] = record.revision
            self._headlines |= dict.fromkeys(record.headlines, record.revision)
            self._stories |= dict.fromkeys(record.stories, record.revision)
            for story, names in record.names.items():
                self._names.setdefault(story, {}).update(dict.fromkeys(names, record.revision))
            self._pages.add(record.page)
            self._rejects.update(record.rejects)

    def __bool__(self) -> bool:
        return bool(self._articles)

    def has_page(self, url: str) -> bool:
        """Say whether a URL, or a variant of it, was forgotten."""
        return bool(url) and page_key(url) in self._pages

    def article(self, value: bytes) -> bytes | None:
        return None if _named(value).id in self._articles else value

    def reject(self, value: bytes) -> bytes | None:
        return None if _named(value).id in self._rejects else value

    def matches(self, value: bytes) -> bytes | None:
        seen, gone = _matched(value), self._articles
        if seen.id in gone:
            return None
        joined = None if seen.joined and seen.joined.id in gone else seen.joined
        if joined is seen.joined and not any(match.id in gone for match in seen.matches):
            return value
        record = msgspec.json.decode(value)
        record["matches"] = [match for match in record["matches"] if match["id"] not in gone]
        return msgspec.json.encode(record | ({} if joined else {"joined": None}))

    def event(self, value: bytes) -> bytes | None:
        seen = _event(value)
        url = "" if self.has_page(seen.url) else seen.url
        mentions = [id for id in seen.mentions if id not in self._articles]
        if (url, mentions) == (seen.url, seen.mentions):
            return value
        return msgspec.json.encode(msgspec.json.decode(value) | {"url": url, "mentions": mentions})

    def story(self, value: bytes) -> bytes | None:
        seen = _headed(value)
        is_alone = seen.articles == 1 and seen.revision < self._articles.get(seen.id, 0)
        if is_alone or seen.revision < self._stories.get(seen.id, 0):
            return None
        return self._reworded(value, seen, ("entities", "places"), self._names.get(seen.id, {}))

    def burst(self, value: bytes) -> bytes | None:
        return self._reworded(value, _headed(value), ("names", "themes"), {})

    def alert(self, value: bytes) -> bytes | None:
        record = msgspec.json.decode(value)
        gone = {"url": ""} if self.has_page(record["url"]) else {}
        if record["revision"] < self._headlines.get(stable_id(record["headline"]), 0):
            gone["headline"] = record["watch"]
        return msgspec.json.encode(record | gone) if gone else value

    def _reworded(
        self, value: bytes, seen: _Headed, lists: tuple[str, ...], names: dict[str, int]
    ) -> bytes:
        """Drop headlines, and `names` from some lists.

        A headline falls back on another language's, or else on the first items of those lists.
        """

        def stays(text: str, gone: dict[str, int] = self._headlines) -> bool:
            return seen.revision >= gone.get(stable_id(text), 0)

        def first_items() -> str:
            return "; ".join([item for field in lists for item in record[field]][:3])

        if not names and all(map(stays, {seen.headline, *seen.headlines.values()})):
            return value
        record: dict[str, Any] = msgspec.json.decode(value)
        needs_headline = not stays(seen.headline) or seen.headline == first_items()
        for field in lists:
            record[field] = [item for item in record[field] if stays(item, names)]
        headlines = {code: text for code, text in seen.headlines.items() if stays(text)}
        if seen.headlines:
            record["headlines"] = headlines
        if needs_headline:
            record["headline"] = next(iter(headlines.values()), first_items())
        return msgspec.json.encode(record)


_REDACTIONS: dict[str, Callable[[Removals, bytes], bytes | None]] = {
    "articles": Removals.article,
    "vectors": Removals.article,
    "matches": Removals.matches,
    "events": Removals.event,
    "stories": Removals.story,
    "bursts": Removals.burst,
    "alerts": Removals.alert,
    "rejects": Removals.reject,
}


class RemovalFilter:
    """Applies a deployment's removals to the pages of its topics. Threads may share it.

    Args:
        end: Returns the end of `removals`, or an empty position if that cannot be read.
    """

    def __init__(self, topics: Topics, end: Callable[[], Position]) -> None:
        self._topics, self._end = topics, end
        self._known: tuple[Position, Removals] = {}, Removals()

    def apply(self, topic: str, pages: Iterator[Page]) -> Iterator[Page]:
        """Yield pages without what was removed. A page is cut where a record is taken out."""
        redact = _REDACTIONS.get(topic)
        removals, refresh_due = None, 0.0
        for page in pages:
            if redact and page.values and time.monotonic() > refresh_due:
                if removals is None:
                    removals = self._current()
                else:
                    with suppress(UnavailableError):  # a reader that follows outlasts an outage
                        removals = self._current()
                refresh_due = time.monotonic() + _REFRESH_SECONDS
            if redact and removals and page.values:
                yield from _cut(page, [redact(removals, value) for value in page.values])
            else:
                yield page

    def _current(self) -> Removals:
        read_to, removals = self._known
        if (end := self._end()) != read_to:
            pages = self._topics.read("removals") if any(end.values()) else ()
            decode = msgspec.json.Decoder(RemovalRecord).decode
            removals = Removals(decode(value) for page in pages for value in page.values)
            self._known = end, removals
        return removals


def _cut(page: Page, shown: list[bytes | None]) -> Iterator[Page]:
    """Split a page into runs of records that are whole, changed, or taken out."""
    offset = page.position[page.partition] - len(shown)
    pairs = zip(page.values, shown, strict=True)
    for (is_whole, _), run in groupby(pairs, lambda pair: (pair[0] is pair[1], pair[1] is None)):
        values = [value for _, value in run]
        offset += len(values)
        position = page.position | {page.partition: offset}
        kind = Page if is_whole else RedactedPage
        yield kind([value for value in values if value], position, page.partition)
