"""Queries on articles: singly, with their matches, and by story."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import chain
from typing import Literal, NamedTuple

import msgspec
from msgspec.structs import asdict

from newsvec.errors import NotFoundError
from newsvec.models.features.publisher import same_publishers
from newsvec.models.features.urls import page_key
from newsvec.models.match import Evidence, Match
from newsvec.query.catalog.database import Database, select
from newsvec.query.results import UNKNOWN_ARTICLE, CurrentArticle, Headline


class ArticlePage(msgspec.Struct):
    """Some articles. Pass `next` as `after` for more; it is null on the last page."""

    articles: list[Headline]
    next: int | None


class ArticleDetail(CurrentArticle, kw_only=True):
    """An article with its names and themes. `story` is its story after any merges."""

    story: str
    reprint: bool
    publisher: str


class TitledMatch(Match):
    """A match. `article` is null if this server has yet to read the other article."""

    article: Headline | None


class Report(Headline, kw_only=True):
    """An article of a story, with the reprints of it.

    Attributes:
        match: Its best match within the story, which says why it belongs there. It may be
            one that a later article found, and below the threshold.
        matched: The other article of that match.
    """

    match: Match | None
    matched: Headline | None
    reprints: list[Headline]


class ReportPage(msgspec.Struct):
    """Some of a story's articles. Pass `next` as `offset` for more."""

    articles: list[Report]
    total: int
    next: int | None


class _StoredMatch(NamedTuple):
    id: str
    score: float
    kind: Literal["reprint", "same-event"]
    names: tuple[str, ...]
    words: tuple[str, ...]
    events: tuple[int, ...]

    def to(self, other: Headline) -> Match:
        evidence = Evidence(self.names, self.words, self.events)
        return Match(other.id, other.url, self.score, self.kind, evidence)


class _Links(NamedTuple):
    id: str
    joined: list[_StoredMatch]
    matches: list[_StoredMatch]


class Member(NamedTuple):
    """An article of a story. `repeats` has the ids of those that it copies, with spaces."""

    id: str
    reprint: bool
    repeats: str


def articles(db: Database, ids: Sequence[str]) -> dict[str, CurrentArticle]:
    """Return those of the articles that the catalog has."""
    query = "SELECT record item FROM articles WHERE id IN :ids"
    return {each.id: each for each in select(db, CurrentArticle, query, ids=ids)}


def article(db: Database, id: str) -> ArticleDetail:
    """Return all that is known of an article, or raise `NotFoundError`."""
    return ArticleDetail(**asdict(headline(db, id)) | asdict(articles(db, [id])[id]))


def headline(db: Database, id: str) -> Headline:
    """Return an article in brief, or raise `NotFoundError`."""
    if found := headlines(db, [id]):
        return found[id]
    raise NotFoundError(UNKNOWN_ARTICLE)


def headlines(db: Database, ids: Sequence[str]) -> dict[str, Headline]:
    """Return those of the articles that have been matched, in the order of `ids`."""
    rows = select(
        db,
        tuple[str, bool, Headline],
        """SELECT printf('[%s,%d,%s]', json_quote(story), reprint, record) item
           FROM members JOIN articles USING (id)
           WHERE id IN :ids""",
        ids=ids,
    )
    by_id = {
        headline.id: msgspec.structs.replace(headline, story=story, reprint=reprint)
        for story, reprint, headline in rows
    }
    return {id: by_id[id] for id in ids if id in by_id}


def matches(db: Database, id: str) -> list[TitledMatch]:
    """Return an article's published matches, but for those that are no longer kept."""
    query = "SELECT matches item FROM members WHERE id = :id"
    [stored] = select(db, list[_StoredMatch], query, id=headline(db, id).id)
    others = headlines(db, [match.id for match in stored])
    return [_titled(m.to(others[m.id]), others) for m in stored if m.id in others]


def with_headlines(db: Database, matches: Sequence[Match]) -> list[TitledMatch]:
    """Add the other article's headline to each match."""
    others = headlines(db, [match.id for match in matches])
    return [_titled(match, others) for match in matches]


def _titled(match: Match, headlines: dict[str, Headline]) -> TitledMatch:
    return TitledMatch(**asdict(match), article=headlines.get(match.id))


def list_articles(db: Database, limit: int, after: int | None) -> ArticlePage:
    """Return a page of articles, last published first. Those from the archive are left out."""
    rows = select(
        db,
        tuple[int, str],
        """SELECT json_array(n, id) item FROM members WHERE n > 0 AND n < :n
           ORDER BY n DESC LIMIT :limit""",
        n=float("inf") if after is None else after,
        limit=limit + 1,
    )
    page = headlines(db, [id for _, id in rows[:limit]])
    return ArticlePage(list(page.values()), rows[limit - 1][0] if len(rows) > limit else None)


def earliest(db: Database, story: str, limit: int) -> list[Headline]:
    """Return a story's first articles that are not reprints."""
    query = """SELECT json_quote(id) item FROM members WHERE story = :story AND NOT reprint
               ORDER BY time, n LIMIT :limit"""
    return list(headlines(db, select(db, str, query, story=story, limit=limit)).values())


def first_and_last(db: Database, story: str) -> set[str]:
    """Return the ids of a story's earliest and latest articles."""
    query = "SELECT id FROM members WHERE story = ? ORDER BY time {0}, n {0} LIMIT 1"
    return {id for order in ("ASC", "DESC") for (id,) in db.execute(query.format(order), [story])}


def ids_at(db: Database, url: str) -> list[str]:
    """Return the ids of the articles at a URL or a variant of it, in order of arrival."""
    query = "SELECT id FROM articles WHERE page = ? ORDER BY rowid"
    return [id for (id,) in db.execute(query, [page_key(url)])]


def reports(db: Database, story: str, limit: int, offset: int = 0) -> ReportPage:
    """Return a page of a story's articles, earliest first, with reprints under their originals."""
    members = select(
        db,
        Member,
        """SELECT json_array(id, reprint, repeats) item FROM members
           WHERE story = :story AND id IN (SELECT id FROM articles)
           ORDER BY time, id != story, n""",
        story=story,
    )
    folded = fold_reprints(members)
    page = dict(list(folded.items())[offset : offset + limit])
    links = _links(db, story, page, {member.id for member in members})
    shown = [*page, *chain.from_iterable(page.values()), *(link.id for link in links.values())]
    briefs = headlines(db, shown)
    same = same_publishers([brief.publisher for brief in briefs.values()])
    for brief in briefs.values():
        brief.publisher = same[brief.publisher]
    found = [
        Report(
            **asdict(briefs[id]),
            match=links[id].to(briefs[links[id].id]) if id in links else None,
            matched=briefs[links[id].id] if id in links else None,
            reprints=[briefs[copy] for copy in copies],
        )
        for id, copies in page.items()
    ]
    return ReportPage(found, len(folded), offset + limit if offset + limit < len(folded) else None)


def _links(
    db: Database, story: str, page: dict[str, list[str]], members: set[str]
) -> dict[str, _StoredMatch]:
    """Return each article's best link to a member that is not one of the reprints listed for it.

    A story's first article has none of its own, nor has one that came in by a merge. Those get the
    best that points at them, reversed.
    """
    query = "SELECT printf('[%s,%s,%s]', json_quote(id), joined, matches) item FROM members WHERE "
    copies = {(id, copy) for id in page for copy in page[id]}

    def explains(id: str, other: str) -> bool:
        return other in members and (id, other) not in copies

    links = {}
    own = query + "id IN :ids"
    for id, joined, found in select(db, _Links, own, ids=list(page)):
        if link := next((m for m in joined + found if explains(id, m.id)), None):
            links[id] = link
    if lacking := page.keys() - links.keys():
        pointing = f"""{query} story = :story AND EXISTS (
            SELECT 1 FROM json_each(:ids)
            WHERE instr(joined, CAST(value AS BLOB)) OR instr(matches, CAST(value AS BLOB)))"""
        rows = select(db, _Links, pointing, story=story, ids=list(lacking))
        inward = [(m, id) for id, joined, found in rows for m in joined + found if m.id in lacking]
        for link, id in sorted(inward, key=lambda each: -each[0].score):
            if explains(link.id, id):
                links.setdefault(link.id, link._replace(id=id))
    return links


def fold_reprints(members: list[Member]) -> dict[str, list[str]]:
    """Group each reprint under the article that it copies, perhaps by way of other reprints.

    Where that article is gone, the earliest reprint stands in for it.
    """
    linked = defaultdict(list)
    for member in members:
        for other in member.repeats.split():
            linked[member.id].append(other)
            linked[other].append(member.id)
    leaders = {member.id: member.id for member in members if not member.reprint}
    loose = {member.id for member in members if member.reprint}
    for member in sorted(members, key=lambda member: member.reprint):
        leader = leaders.setdefault(member.id, member.id)
        loose.discard(member.id)
        reached = [member.id]
        while reached:
            copies = loose.intersection(linked[reached.pop()])
            loose -= copies
            leaders.update(dict.fromkeys(copies, leader))
            reached += copies
    groups: dict[str, list[str]] = {m.id: [] for m in members if leaders[m.id] == m.id}
    for member in members:
        if member.id not in groups:
            groups[leaders[member.id]].append(member.id)
    return groups
