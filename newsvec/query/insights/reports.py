"""What is said of topics, of a name and of the map. Importing these loads no model."""

from datetime import datetime

import msgspec
import numpy as np

from newsvec.models.article import Article
from newsvec.models.insights.entities import Neighbour
from newsvec.models.match import Story


class Topic(msgspec.Struct, kw_only=True):
    """A subject that many stories share.

    Attributes:
        id: It mostly stays the same while the topic lasts, and may then go to another.
        terms: The themes, entities and headline words that mark it, strongest first.
        share: Of the sampled articles.
        shares: The same in each step of time, or null where no article was sampled.
        stories: Its leading ones, by their independent sources and how well they fit.
    """

    id: int
    label: str
    terms: list[str]
    share: float
    shares: list[float | None]
    entities: list[str]
    stories: list[Story]


class TopicList(msgspec.Struct, kw_only=True):
    """The topics of the window, largest first. An article that fits none is in no share.

    Attributes:
        as_of: The last slot that they take in.
        sampled: How many articles they were learned from. Reprints are left out.
        start: Where the first of each topic's `shares` begins.
    """

    as_of: datetime | None = None
    sampled: int = 0
    start: datetime | None = None
    step_minutes: int = 15
    topics: list[Topic] = []


class Survey(msgspec.Struct):
    """The topics, with what the next survey and the map are made from.

    Attributes:
        stories: The window's leading stories.
        founders: For each of them, the article that began it.
        blends: For each of them, its cosine with each topic.
    """

    topics: TopicList
    factors: tuple[list[str], np.ndarray] | None
    stories: list[Story]
    founders: list[Article]
    blends: np.ndarray


class Company(msgspec.Struct, kw_only=True):
    """A name in one period.

    Attributes:
        articles: How many of those `read` have it. Over 1,000, it is an estimate.
        neighbours: The steady ones, nearest first.
        gained: The neighbours that it did not have in the last earlier period that names it.
        lost: Those that it had then, and no longer has.
    """

    period: str
    read: int
    articles: int
    neighbours: list[Neighbour]
    gained: list[str] = []
    lost: list[str] = []


class Entity(msgspec.Struct):
    """A person, an organisation or a place.

    Attributes:
        periods: The current one first.
        stories: The window's largest that are about it, then those that mention it.
        suggestions: If no article has the name, others that may have been meant.
    """

    name: str
    found: bool
    periods: list[Company]
    stories: list[Story]
    suggestions: list[str]


class Point(msgspec.Struct):
    """A story on the map. `region` is a place in `regions`, or null where stories are sparse."""

    id: str
    headline: str
    sources: int
    last_seen: datetime
    x: float
    y: float
    region: int | None
    headlines: dict[str, str] = {}


class Region(msgspec.Struct):
    """A dense part of the map, with its middle and its number of stories."""

    label: str
    x: float
    y: float
    stories: int


class NewsMap(msgspec.Struct):
    """The window's leading stories, with like beside like. The axes mean nothing."""

    as_of: datetime | None
    stories: list[Point]
    regions: list[Region]
