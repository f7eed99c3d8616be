"""Finds all that forgetting some URLs must take out, by a scan of the topics."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import TypeVar

import msgspec

from newsvec.errors import InputError
from newsvec.models.article import Article, stable_id
from newsvec.models.features.headline import headline_of
from newsvec.models.features.urls import page_key, unwrapped
from newsvec.models.match import Forgetting
from newsvec.query.history import Member, read_merges
from newsvec.streams.inputs.parsing.validation import article_id, checked_url, site_of
from newsvec.streams.records import MatchesRecord, RejectRecord
from newsvec.streams.storage.topics import Topics

T = TypeVar("T")


class _Titled(msgspec.Struct, gc=False):
    id: str
    url: str
    title: str = ""


def plan_forgetting(topics: Topics, urls: Sequence[str]) -> list[Forgetting]:
    """Return what to do for each URL, and for each kept article at a variant of one.

    Raises:
        InputError: A URL is empty, or too long.
    """
    try:
        given = {article_id(url): url for url in map(checked_url, urls)}
    except ValueError as error:
        raise InputError(f"That cannot be forgotten: {error}.") from None
    scan = _Scan(topics, given)
    ids = dict.fromkeys([*given, *scan.revisions])
    return [scan.forgetting(id, given.get(id) or scan.revisions[id][0].url) for id in ids]


class _Scan:
    """What the topics hold of some articles and their stories.

    Attributes:
        revisions: Of each article that was found, in order.
    """

    def __init__(self, topics: Topics, given: dict[str, str]) -> None:
        self._topics, self._given = topics, given
        self._pages = set(map(page_key, given.values()))
        # Every variant of a URL has the end of its site's name, which is quicker to look for.
        self._sites = {".".join(site_of(unwrapped(url)).split(".")[-2:]) for url in given.values()}
        decode = msgspec.json.Decoder(MatchesRecord).decode
        matched = self._read("matches", _Titled)
        self._placed = {each.id: decode(value) for each, value in matched if self._is(each)}
        self._merges = read_merges(topics)
        self._others = self._other_members()
        self.revisions: dict[str, list[Article]] = defaultdict(list)
        self._staying: dict[str, Article] = {}
        self._shared: set[str] = set()  # the headlines that articles which stay have too
        self._read_articles()
        self._rejects = [
            reject
            for reject, _ in self._read("rejects", RejectRecord)
            if any(url in reject.text.replace("\\/", "/") for url in given.values())
        ]

    def _read(self, topic: str, kind: type[T]) -> Iterator[tuple[T, bytes]]:
        decode = msgspec.json.Decoder(kind).decode
        return ((decode(each), each) for page in self._topics.read(topic) for each in page.values)

    def _is(self, article: _Titled) -> bool:
        """Say whether an article is to be forgotten."""
        url = article.url.lower()
        is_likely = len(self._sites) > 20 or any(site in url for site in self._sites)
        return article.id in self._given or (is_likely and page_key(article.url) in self._pages)

    def _other_members(self) -> dict[str, Member]:
        """Return the articles that stay in the stories of those that go."""
        tops = {self._merges.current(each.story) for each in self._placed.values()}
        stories = {story for top in tops for story in self._merges.family(top)}
        members = (each for each, _ in self._read("matches", Member)) if stories else ()
        return {m.id: m for m in members if m.story in stories and m.id not in self._placed}

    def _read_articles(self) -> None:
        titles = {each.title for each in self._placed.values()}
        decode = msgspec.json.Decoder(Article).decode
        for brief, value in self._read("articles", _Titled):
            if self._is(brief):
                self.revisions[brief.id].append(decode(value))
            elif brief.id in self._others or (brief.title and brief.title in titles):
                article = decode(value)
                self._shared |= {article.title, headline_of(article)}
                if brief.id in self._others:
                    self._staying[article.id] = article

    def forgetting(self, id: str, url: str) -> Forgetting:
        revisions, member = self.revisions.get(id, []), self._placed.get(id)
        first = min(revisions, key=lambda article: article.revision, default=None)
        headlines = {text for each in revisions for text in (each.title, headline_of(each))}
        plan = Forgetting(
            id=id,
            page=page_key(url),
            headlines=tuple(sorted(map(stable_id, headlines - self._shared - {""}))),
            rejects=tuple(r.id for r in self._rejects if url in r.text.replace("\\/", "/")),
            article=first,
        )
        if member:
            family = set(self._merges.family(self._merges.current(member.story)))
            others = [each for each in self._others.values() if each.story in family]
            staying = {story for each in others for story in self._merges.path(each.story)}
            plan.story, plan.reprint = member.story, member.reprint
            path = self._merges.path(member.story)
            plan.stories = tuple(story for story in path if story not in staying)
            kept = _names_in(self._staying[each.id] for each in others if each.id in self._staying)
            own = tuple(sorted(map(stable_id, _names_in(revisions) - kept)))
            plan.names = {story: own for story in path if story in staying and own}
            plan.heir = self._heir(member, first.language if first else "", others)
        return plan

    def _heir(self, gone: MatchesRecord, language: str, members: list[Member]) -> Article | None:
        """Choose an original in the same language: the best match, or else the nearest in time."""
        scores = {match.id: match.score for match in gone.matches}

        def rank(member: Member) -> tuple[object, ...]:
            article = self._staying[member.id]
            closeness = -scores.get(member.id, 0), abs(article.time - gone.time), member.id
            return article.language != language, member.reprint, *closeness

        titled = [m for m in members if m.id in self._staying and self._staying[m.id].title]
        return self._staying[min(titled, key=rank).id] if titled else None


def _names_in(articles: Iterable[Article]) -> set[str]:
    """Return the names that a story may take from some articles."""
    names: set[str] = set()
    for each in articles:
        names.update(each.persons, each.organizations, each.locations)
        names.update(each.names if each.derived_names else ())
    return names
