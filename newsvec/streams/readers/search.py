"""Turns a search's hits into stories with headlines."""

from collections.abc import Collection, Mapping, Sequence
from typing import TYPE_CHECKING

import msgspec

from newsvec.errors import FellBehindError
from newsvec.streams.inputs.parsing.fields import article_id
from newsvec.streams.readers.catalog.articles import Headline
from newsvec.streams.records import SlotRecord
from newsvec.streams.storage.topics.base import Position, Topics

if TYPE_CHECKING:
    from newsvec.streams.readers.replica import Hit

MOST_HITS = 200
MAX_QUERY_CHARS = 2000


class Found(Headline, kw_only=True):
    """An article that a search found. `score` is its closeness, from 0 to 1."""

    score: float


class Group(msgspec.Struct, kw_only=True):
    """The articles found of one story, closest first. `id` is the story's."""

    id: str
    score: float
    articles: list[Found]


class _Id(msgspec.Struct):
    id: str


def url_id(query: str) -> str | None:
    """Return the id of the article that a query names by its URL, or None if it is words."""
    first, *others = query.split() or [""]
    is_url = first.lower().startswith(("http://", "https://")) and not others
    return article_id(first) if is_url else None


def by_story(hits: Sequence["Hit"], headlines: Mapping[str, Headline]) -> list[Group]:
    """Group hits, which come best first. One that has no headline is left out."""
    groups: dict[str, Group] = {}
    for hit in hits:
        if headline := headlines.get(hit.id):
            fields = msgspec.structs.asdict(msgspec.structs.replace(headline, story=hit.story))
            group = groups.setdefault(hit.story, Group(id=hit.story, score=hit.score, articles=[]))
            group.articles.append(Found(**fields, score=hit.score))
    return list(groups.values())


def scan_headlines(topics: Topics, ids: Collection[str], window: int) -> dict[str, Headline]:
    """Find articles among the last `window` on `matches`: far quicker than building a catalog."""
    try:
        return _scan(topics, set(ids), _start_of_last(topics, window))
    except FellBehindError:
        return _scan(topics, set(ids), None)


def _scan(topics: Topics, ids: set[str], start: Position | None) -> dict[str, Headline]:
    peek = msgspec.json.Decoder(_Id).decode
    found = {}
    for page in topics.read("matches", start):
        for value in page.values:
            if (id := peek(value).id) in ids:
                found[id] = msgspec.json.decode(value, type=Headline)
        if len(found) == len(ids):
            break
    return found


def _start_of_last(topics: Topics, articles: int) -> Position | None:
    decode = msgspec.json.Decoder(SlotRecord).decode
    slots = {s.revision: s for page in topics.read("slots") for s in map(decode, page.values)}
    for _, slot in sorted(slots.items(), reverse=True):
        if articles <= 0:
            return slot.offsets.get("matches")
        articles -= slot.counts.get("matches", 0)
    return None
