"""Finds the stories that are close to some words, to an article or to another story."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import msgspec

from newsvec.errors import InputError
from newsvec.query.catalog.filters import Filters, parse_query
from newsvec.query.catalog.tokens import without_dots
from newsvec.query.results import Found, Hit, StoryHits

if TYPE_CHECKING:
    from newsvec.query.news import News

MAX_QUERY_CHARS = 2000

_MOST_HITS = 200
_STORIES_BY_WORDS = 30
_HEADLINES_SCORED = 10
_URL = re.compile(r"(https?://|www\.[^/\s]+/)\S+", re.IGNORECASE)


def is_url(query: str) -> bool:
    """Say whether a query is an article's URL, rather than words."""
    return bool(_URL.fullmatch(query.strip()))


def search_stories(
    news: "News", query: str, like: str | None, filters: Filters, limit: int | None
) -> list[StoryHits]:
    """Do what `News.search_stories` says."""
    if not like and not 0 < len(query) <= MAX_QUERY_CHARS:
        raise InputError(f"Give from 1 to {MAX_QUERY_CHARS:,} characters to search for.")
    if like := like or (news.id_at(query) if is_url(query) else None):
        return _by_story(news, _passing(news, news.similar(like, _MOST_HITS), filters), limit)
    parsed, worded = parse_query(query), replace(filters, texts=[query])
    if not (parsed.is_plain or parsed.wanted):
        raise InputError("Give a word to search for, beside those to leave out.")
    subject = without_dots(query if parsed.is_plain else parsed.subject)
    hits = _passing(news, news.search(subject, _MOST_HITS), filters if parsed.is_plain else worded)
    if filters.since or filters.until or not parsed.is_plain:
        largest = news.stories(worded, "largest", _STORIES_BY_WORDS).stories
        known = {hit.story for hit in hits}
        hits += _scored(news, subject, [story.id for story in largest if story.id not in known])
    return _by_story(news, hits, limit)


def related_stories(news: "News", story: str, articles: Iterable[str]) -> list[StoryHits]:
    """Return the other stories that are close to some of a story's articles."""
    hits = [hit for id in articles for hit in news.similar(id, _MOST_HITS) if hit.story != story]
    best = {hit.id: hit for hit in sorted(hits, key=lambda hit: hit.score)}
    return _by_story(news, best.values())


def _passing(news: "News", hits: list[Hit], filters: Filters) -> list[Hit]:
    if not filters:  # which needs no catalog
        return hits
    passing = news.stories_by_id(list({hit.story for hit in hits}), filters)
    return [hit for hit in hits if hit.story in passing]


def _scored(news: "News", text: str, stories: Sequence[str]) -> list[Hit]:
    """Score the first headlines of some stories, which may be older than the window."""
    early = [each for id in stories for each in news.earliest(id, _HEADLINES_SCORED)]
    vectors = news.embed([text, *(each.title or each.url for each in early)])
    scores = (vectors[1:] @ vectors[0]).clip(0, 1).tolist()
    return [
        Hit(each.id, each.url, each.story, round(score, 3))
        for each, score in zip(early, scores, strict=True)
    ]


def _by_story(news: "News", hits: Iterable[Hit], limit: int | None = None) -> list[StoryHits]:
    """Group hits, best first. One whose article is no longer kept is left out."""
    groups: dict[str, list[Hit]] = {}
    for hit in sorted(hits, key=lambda hit: -hit.score):
        groups.setdefault(hit.story, []).append(hit)
    found: list[StoryHits] = []
    waiting = list(groups.values())
    # Articles may have to be scanned for, so only those of the stories that are needed are.
    while some := waiting[: limit and limit - len(found)]:
        known = news.articles_by_id([hit.id for group in some for hit in group])
        for group in some:
            if articles := [_found(hit, known[hit.id]) for hit in group if hit.id in known]:
                found.append(
                    StoryHits(id=group[0].story, score=articles[0].score, articles=articles)
                )
        waiting = waiting[len(some) :]
    return sorted(found, key=lambda group: -group.score)


def _found(hit: Hit, article: msgspec.Struct) -> Found:
    placed = {"story": hit.story, "reprint": hit.reprint, "score": hit.score}
    return msgspec.convert(msgspec.structs.asdict(article) | placed, Found)
