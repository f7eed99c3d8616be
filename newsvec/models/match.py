"""What the matcher says of articles: matches, and the stories that they form."""

from datetime import datetime
from typing import Literal

import msgspec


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
        entities: Its main persons and organisations, most mentioned first. The same goes for
            `places`, `countries` (FIPS 10-4) and `languages`.
        tone: The mean of its articles' tones.
        merged_into: The story that this one proved to be, and that now counts its articles. If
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


def after_merges(story: str, merges: dict[str, str]) -> str:
    """Follow `merges`, from a story's id to the id that it was merged into, to the end."""
    passed = {story}
    while story in merges and merges[story] not in passed:
        passed.add(story := merges[story])
    return story
