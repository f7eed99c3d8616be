"""What the matcher stage finds: matches, the stories that they form, and bursts."""

from collections.abc import Mapping
from datetime import datetime
from typing import Generic, Literal, TypeVar

import msgspec

from newsvec.models.article import Article

Id = TypeVar("Id", str, int)


class Evidence(msgspec.Struct, gc=False):
    """What two articles share, most telling first."""

    names: tuple[str, ...]
    words: tuple[str, ...]
    events: tuple[int, ...]


class Match(msgspec.Struct, gc=False):
    """Another article that reports the same event.

    Attributes:
        score: The probability, from 0 to 1, that it does.
    """

    id: str
    url: str
    score: float
    kind: Literal["reprint", "same-event"]
    evidence: Evidence


class Story(msgspec.Struct, kw_only=True, gc=False):
    """The articles that report one event.

    Attributes:
        id: The id of the article that began the story.
        headline: A representative headline, without its site's name. It is English if any is.
        headlines: One for each of its languages, by their three-letter codes.
        saga: Shared by the stories of one running affair: the id of the story that began it.
        articles: How many articles it has, reprints included.
        sources: How many publishers ran an article that was not a reprint.
        closes_at: The stream time after which it takes no more articles, unless one comes first.
        entities: Its main persons and organisations, or derived names, most mentioned first. The
            same goes for `countries` (FIPS 10-4) and `languages`.
        places: Those in its headline, and then those that over a third of its non-reprints name.
        tone: The mean of its articles' tones.
        merged_into: The story that this one was merged into, which now counts its articles. If
            the merge proves wrong, a later revision has None here again.
    """

    id: str
    headline: str
    headlines: dict[str, str] = {}
    saga: str | None = None
    articles: int
    reprints: int
    sources: int
    first_seen: datetime
    last_seen: datetime
    closes_at: datetime
    entities: tuple[str, ...]
    places: tuple[str, ...]
    countries: tuple[str, ...]
    languages: tuple[str, ...]
    tone: float | None
    merged_into: str | None = None


class Removal(msgspec.Struct, kw_only=True, gc=False):
    """An article that was forgotten. It is named only by hashes.

    Attributes:
        id: The article's id.
        page: The id that the variants of its URL share.
        headlines: The ids, made as a URL's is, of its headlines that no other kept article has.
        names: For each story that counted it, the ids of the names that it alone brought there.
        stories: Those that it leaves with no article, and that are gone with it.
        rejects: The ids of the rejects that quote its URL.
    """

    id: str
    page: str
    headlines: tuple[str, ...] = ()
    names: dict[str, tuple[str, ...]] = {}
    stories: tuple[str, ...] = ()
    rejects: tuple[str, ...] = ()


class Forgetting(Removal, kw_only=True):
    """A removal, with what the matcher needs to take the article out of its story, where known.

    Attributes:
        story: The story that it joined, before any merge.
        heir: An article that stays in the story, and can give it a headline.
    """

    article: Article | None = None
    story: str | None = None
    reprint: bool = False
    heir: Article | None = None


def merge_path(story: Id, merges: Mapping[Id, Id]) -> list[Id]:
    """Return a story, the one that `merges` says it was merged into, and so on to the end."""
    path = [story]
    while story in merges and merges[story] not in path:
        path.append(story := merges[story])
    return path


def after_merges(story: Id, merges: Mapping[Id, Id]) -> Id:
    """Return the story that a story is now part of."""
    return merge_path(story, merges)[-1]


class Merges(Generic[Id]):
    """The merges in force, by each story's latest revision. It holds only stories ever merged."""

    def __init__(self) -> None:
        self._targets: dict[Id, Id] = {}
        self._parts: dict[Id, list[Id]] = {}
        self._revisions: dict[Id, int] = {}

    def __contains__(self, story: Id) -> bool:
        """Say whether a story is merged into another."""
        return story in self._targets

    def note(self, story: Id, merged_into: Id | None, revision: int) -> bool:
        """Take in a revision of a story, unless a later one is known. Say whether it was taken."""
        if revision < self._revisions.get(story, revision):
            return False
        if merged_into is not None or story in self._revisions:
            self._revisions[story] = revision
        if story in self._targets:
            self._parts[self._targets.pop(story)].remove(story)
        if merged_into is not None:
            self._targets[story] = merged_into
            self._parts.setdefault(merged_into, []).append(story)
        return True

    def current(self, story: Id) -> Id:
        """Return the story that a story is now part of."""
        return after_merges(story, self._targets)

    def path(self, story: Id) -> list[Id]:
        """Return a story, the one that it was merged into, and so on."""
        return merge_path(story, self._targets)

    def family(self, story: Id) -> list[Id]:
        """Return a story and all that are part of it, directly or by way of others."""
        family = [story]
        for each in family:
            family.extend(part for part in self._parts.get(each, ()) if part != story)
        return family


class Burst(msgspec.Struct, kw_only=True, gc=False):
    """An event whose sources came improbably fast.

    Attributes:
        headline: That of its first story, at the peak. So are its people, organisations and places
            in `names`, and the `themes` of that story's new articles.
        stories: Its main story, then any of the same saga that burst with it, by their ids then.
        sources: The publishers that ran an article of their own, in up to three hours to the peak.
        expected: How many would have, by the story's past and the size of the stream.
        surprise: Minus log10 of a bound on the chance of so much coverage, at the peak.
        first_seen: The slot in which it was found.
        last_seen: The latest slot in which it was still improbable.
    """

    id: str
    headline: str
    names: tuple[str, ...]
    themes: tuple[str, ...]
    stories: tuple[str, ...]
    sources: int
    expected: float
    surprise: float
    first_seen: datetime
    last_seen: datetime
