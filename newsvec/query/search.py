"""Search by closeness: hits from the window, with their headlines, grouped by story."""

import re
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import msgspec

from newsvec.errors import InputError
from newsvec.models.features.urls import page_key
from newsvec.query.catalog.articles import Headline
from newsvec.query.history import Archive
from newsvec.streams.inputs.parsing.fields import article_id, site_of
from newsvec.streams.storage.connection import Connection

if TYPE_CHECKING:
    from newsvec.query.replica import Hit

MOST_HITS = 200
MAX_QUERY_CHARS = 2000

_BATCHES_A_READ = 48
_URL = re.compile(r"(https?://|www\.[^/\s]+/)\S+", re.IGNORECASE)


class Found(Headline, kw_only=True):
    """An article that a search found. `score` is its closeness, from 0 to 1."""

    score: float


class Group(msgspec.Struct, kw_only=True):
    """The articles found of one story, closest first. `id` is the story's."""

    id: str
    score: float
    articles: list[Found]


class _Address(msgspec.Struct):
    id: str
    url: str


def is_url(query: str) -> bool:
    """Say whether a query names an article by its URL, rather than being words."""
    return bool(_URL.fullmatch(query.strip()))


def id_at(archive: Archive, url: str) -> str:
    """Return the id of the window's article at a URL, or else of the first at a variant of it."""
    exact, key, peek = article_id(url.strip()), page_key(url), msgspec.json.Decoder(_Address).decode
    site = ".".join(site_of(url.strip()).split(".")[-2:]).encode()  # which every variant has
    found = [
        article.id
        for page in archive.pages("matches", archive.window())
        for value in page
        if site in value.lower() and page_key((article := peek(value)).url) == key
    ]
    return exact if exact in found or not found else found[0]


def by_story(hits: Sequence["Hit"], headlines: Mapping[str, Headline]) -> list[Group]:
    """Group hits, which come best first. One that has no headline is left out."""
    groups: dict[str, Group] = {}
    for hit in hits:
        if headline := headlines.get(hit.id):
            fields = msgspec.structs.asdict(msgspec.structs.replace(headline, story=hit.story))
            group = groups.setdefault(hit.story, Group(id=hit.story, score=hit.score, articles=[]))
            group.articles.append(Found(**fields, score=hit.score))
    return list(groups.values())


def search(connection: Connection, query: str) -> list[Group]:
    """Search by words or by a URL. With no catalog at hand, headlines are read from `matches`.

    Raises:
        InputError: The query is empty, or too long.
    """
    from newsvec.query.replica import Replica  # the web server starts without Numba

    if not 0 < len(query) <= MAX_QUERY_CHARS:
        raise InputError(f"Give from 1 to {MAX_QUERY_CHARS:,} characters to search for.")
    replica, archive = Replica(connection.store, connection.topics), Archive(connection)
    like = id_at(archive, query) if is_url(query) else None
    hits = replica.similar(like, MOST_HITS) if like else replica.search(query, MOST_HITS)
    return by_story(hits, _headlines(archive, {hit.id for hit in hits}))


def _headlines(archive: Archive, ids: set[str]) -> dict[str, Headline]:
    peek = msgspec.json.Decoder(_Address).decode
    found: dict[str, bytes] = {}
    batches = archive.batches
    while batches and len(found) < len(ids):  # the last to arrive first, since most hits are there
        for page in archive.pages("matches", batches[-_BATCHES_A_READ:]):
            found |= {id: value for value in page if (id := peek(value).id) in ids}
        batches = batches[:-_BATCHES_A_READ]
    return {id: msgspec.json.decode(value, type=Headline) for id, value in found.items()}
